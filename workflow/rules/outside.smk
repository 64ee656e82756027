# Results on data that the user supplies. Nothing here is part of the default target.

DATA = Path(config["outside_data"]).expanduser()
SCHOOL_MODELS = {
    method: model | {"lams": log_grid(**model["lams"])}
    for method, model in config["school"]["methods"].items()
}


rule school_data:
    output:
        "<results>/outside/data/school.csv",
        "<results>/outside/data/school_splits.csv",
    log:
        "<logs>/outside/school_data.log",
    conda:
        ENV
    params:
        call=job("outside.convert", lambda w: dict(folder=str(DATA), name="school")),
        versions=lambda w: {path.name: path.lstat().st_mtime for path in sorted(DATA.glob("*"))},
    shell:
        RUN


rule school_fit:
    input:
        rules.school_data.output,
    output:
        "<results>/outside/school/{method}.csv",
    log:
        "<logs>/outside/school_{method}.log",
    conda:
        ENV
    params:
        call=job(
            "outside.school_scores",
            lambda w: dict(
                method=w.method, model=SCHOOL_MODELS[w.method], folds=config["school"]["folds"]
            ),
        ),
    shell:
        RUN


rule school_table:
    input:
        expand(rules.school_fit.output, method=SCHOOL_MODELS),
    output:
        "<results>/outside/school.csv",
        "<results>/outside/school_by_split.csv",
    log:
        "<logs>/outside/school.log",
    conda:
        ENV
    params:
        call=job("outside.school_tables"),
    shell:
        RUN


rule car_data:
    output:
        "<results>/outside/data/car_on_hill_transitions.csv",
        "<results>/outside/data/car_on_hill_qstar.csv",
    log:
        "<logs>/outside/car_data.log",
    conda:
        ENV
    params:
        call=job("outside.convert", lambda w: dict(folder=str(DATA), name="car_on_hill")),
        versions=lambda w: {path.name: path.lstat().st_mtime for path in sorted(DATA.glob("*"))},
    shell:
        RUN


rule car_candidates:
    input:
        rules.car_data.output[0],
    output:
        "<results>/outside/car_on_hill_candidates.csv",
    log:
        "<logs>/outside/car_candidates.log",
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
        "<results>/outside/car_on_hill.csv",
    log:
        "<logs>/outside/car_on_hill.log",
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
            f"<logs>/outside/{target}.log",
        conda:
            ENV
        params:
            folder=f"{REPORTS}/outside",
        shell:
            "mkdir -p {params.folder:q} && cp {input:q} {params.folder:q} 2> {log:q}"
