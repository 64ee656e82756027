# Results on data that the user supplies. Nothing here is part of the default target.

OUTSIDE = RESULTS + "/outside"
DATA = Path(config["outside_data"]).expanduser()


def data_versions(wildcards):
    files = sorted(filter(Path.is_file, DATA.glob("*")))
    return [(path.name, path.stat().st_size, path.stat().st_mtime) for path in files]


def school_settings(wildcards):
    model = config["school"]["methods"][wildcards.method]
    model = model | {"lams": log_grid(**model["lams"])}
    return dict(method=wildcards.method, model=model, folds=config["school"]["folds"])


rule school_data:
    output:
        OUTSIDE + "/data/school.csv",
        OUTSIDE + "/data/school_splits.csv",
    log:
        LOGS + "/outside/school_data.log",
    conda:
        ENV
    params:
        call=job("outside.convert", lambda w: dict(folder=str(DATA), name="school")),
        data=data_versions,
    shell:
        RUN


rule school_fit:
    input:
        rules.school_data.output,
    output:
        OUTSIDE + "/school/{method}.csv",
    log:
        LOGS + "/outside/school_{method}.log",
    conda:
        ENV
    params:
        call=job("outside.school_scores", school_settings),
    shell:
        RUN


rule school_table:
    input:
        expand(rules.school_fit.output, method=config["school"]["methods"]),
    output:
        OUTSIDE + "/school.csv",
        OUTSIDE + "/school_by_split.csv",
    log:
        LOGS + "/outside/school.log",
    conda:
        ENV
    params:
        call=job("outside.school_tables"),
    shell:
        RUN


rule car_data:
    output:
        OUTSIDE + "/data/car_on_hill_transitions.csv",
        OUTSIDE + "/data/car_on_hill_qstar.csv",
    log:
        LOGS + "/outside/car_data.log",
    conda:
        ENV
    params:
        call=job("outside.convert", lambda w: dict(folder=str(DATA), name="car_on_hill")),
        data=data_versions,
    shell:
        RUN


rule car_candidates:
    input:
        rules.car_data.output[0],
    output:
        OUTSIDE + "/car_on_hill_candidates.csv",
    log:
        LOGS + "/outside/car_candidates.log",
    conda:
        ENV
    params:
        call=job("outside.car_candidates", lambda w: config["car_on_hill"]),
    shell:
        RUN


rule car_table:
    input:
        rules.car_data.output,
        rules.car_candidates.output,
    output:
        OUTSIDE + "/car_on_hill.csv",
    log:
        LOGS + "/outside/car_on_hill.log",
    conda:
        ENV
    params:
        call=job("outside.car_scores"),
    shell:
        RUN


SCHOOL_TABLES = rules.school_table.output
CAR_TABLES = [rules.car_table.output, rules.car_candidates.output]

# The copies are not declared as outputs: the report reads them, and must not need the data.
for target, tables in {
    "outside": [SCHOOL_TABLES, CAR_TABLES],
    "outside_school": SCHOOL_TABLES,
    "outside_car_on_hill": CAR_TABLES,
}.items():

    rule:
        name:
            target
        input:
            tables,
        log:
            f"{LOGS}/outside/{target}.log",
        conda:
            ENV
        params:
            folder=f"{REPORTS}/outside",
        shell:
            "mkdir -p {params.folder:q} && cp {input:q} {params.folder:q} 2> {log:q}"
