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


def located(files):
    return [file if file.startswith("<") else f"<results>/{file}" for file in files]


def published(files):
    """With each table's copy. Asking for both makes a clone recompute what reports/ already has."""
    return located(files) + [f"<reports>/{file}" for file in files if file.startswith("tables/")]


def constrained(step):
    """The rule's outputs, whose wildcards match only the values of its jobs."""
    columns = zip(step.fields, zip(*step.arguments))
    either = {name: "|".join(map(re.escape, sorted(set(values)))) for name, values in columns}
    wildcards = {name: f"{{{name},{values}}}" for name, values in either.items()}
    return located([pattern.format(**wildcards) for pattern in step.patterns])


def arguments(step, wildcards):
    return step.arguments[tuple(wildcards[name] for name in step.fields)]


def step_call(step, wildcards):
    given, left_out = arguments(step, wildcards), ("inputs", *step.labels)
    return call(step.name, step.function, **{k: v for k, v in given.items() if k not in left_out})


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
