# One rule for each `Rule` and `Target` of the modules in src/sfqi/replication/experiments/.

STEPS = catalogue.plan(CONFIG)
JOB_RULES = [step for step in STEPS if isinstance(step, plan.Rule) and step.jobs]
TARGETS = [step for step in STEPS if isinstance(step, plan.Target)]
TABLE_RULES = {
    Path(file).stem: step
    for step in JOB_RULES
    for file in step.files()
    if file.startswith("tables/")
}
TABLES = [name for name, step in TABLE_RULES.items() if not step.on_request]


for step in JOB_RULES:

    rule:
        name:
            step.name
        input:
            lambda wildcards, step=step: located(arguments(step, wildcards).get("inputs", [])),
        output:
            constrained(step),
        log:
            f"<logs>/{Path(step.patterns[0]).with_suffix('.log')}",
        conda:
            ENV
        params:
            call=lambda wildcards, step=step: step_call(step, wildcards),
        shell:
            RUN


for target in TARGETS:
    if not target.copy_to:

        rule:
            name:
                target.name
            input:
                published(target.files),

    else:

        # The copies are not declared as outputs: the paper reads them, and must not rebuild them.
        rule:
            name:
                target.name
            input:
                located(target.files),
            log:
                f"<logs>/{target.name}.log",
            conda:
                ENV
            params:
                folder=str(REPORTS / target.copy_to),
            shell:
                "mkdir -p {params.folder:q} && cp {input:q} {params.folder:q} 2> {log:q}"
