"""Tables into reports/, figures from them, and a target for each."""


rule publish_table:
    input:
        RESULTS + "/tables/{name}.csv",
    output:
        report(REPORTS + r"/tables/{name,\w+}.csv", category="Tables", labels={"table": "{name}"}),
    log:
        LOGS + "/publish/{name}.log",
    conda:
        ENV
    shell:
        "cp {input:q} {output:q} 2> {log:q}"


for name in FIGURES:

    rule:
        name:
            f"draw_{name}"
        input:
            f"{REPORTS}/tables/{name}.csv",
            "src/sfqi/replication/figures/matplotlibrc",
        output:
            [
                (
                    report(
                        path,
                        caption=f"../report/captions/{name}.rst",
                        category="Figures",
                        labels={"figure": name},
                    )
                    if path.endswith(".png")
                    else path
                )
                for path in figure_files(name)
            ],
        params:
            call=job(
                "figures.render.render",
                lambda w, name=name: dict(name=name, formats=FORMATS),
                package="sfqi.replication",
            ),
        log:
            f"{LOGS}/figures/{name}.log",
        conda:
            ENV
        shell:
            RUN


for name in TABLES:
    if not workflow.is_rule(name):

        rule:
            name:
                name
            input:
                table_files(name),
                figure_files(name) if name in FIGURES else [],


EVERYTHING = [*map(table_files, TABLES), *map(figure_files, FIGURES), EXTRAS]
