# The steps that the modules in src/sfqi/replication/experiments/ ask for, and their targets.

STEPS = catalogue.plan(CONFIG)
JOB_RULES = [step for step in STEPS if isinstance(step, plan.Rule) and step.jobs]
TARGETS = [step for step in STEPS if isinstance(step, plan.Target)]
TABLE_RULES = {
    Path(file).stem: step
    for step in JOB_RULES
    for file in step.files()
    if file.startswith("tables/") and file.endswith(".csv")
}
TABLES = [name for name, step in TABLE_RULES.items() if not step.on_request]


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
