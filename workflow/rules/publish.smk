# What reaches reports/: the tables, the figures drawn from them, and the paper.


rule publish_table:
    input:
        "<results>/tables/{name}.csv",
    output:
        report(r"<reports>/tables/{name,\w+}.csv", category="Tables", labels={"table": "{name}"}),
    log:
        "<logs>/publish/{name}.log",
    conda:
        ENV
    shell:
        "(cp {input:q} {log:q}.csv && mv {log:q}.csv {output:q}) 2> {log:q}"


for name in FIGURES:

    rule:
        name:
            f"draw_{name}"
        input:
            f"<reports>/tables/{name}.csv",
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
        log:
            f"<logs>/figures/{name}.log",
        conda:
            ENV
        params:
            call=job(
                "figures.render.render",
                lambda w, name=name: dict(name=name, formats=FORMATS),
                package="sfqi.replication",
            ),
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


rule paper_source:
    input:
        "workflow/report/replication.tex",
        sorted(Path("workflow/report/sections").glob("*.tex")),
        expand("<reports>/tables/{name}.csv", name=TABLES),
        sorted(Path("reports/outside").glob("*.csv")),
        "<results>/audit.passed",
    output:
        "<results>/replication.tex",
    log:
        "<logs>/paper_source.log",
    conda:
        ENV
    params:
        call=job("report.write_source", lambda w: dict(config=config), package="sfqi.replication"),
    shell:
        RUN


rule paper:
    input:
        rules.paper_source.output,
        expand("<reports>/figures/{name}.pdf", name=FIGURES),
    output:
        report("<reports>/replication.pdf", category="Paper", labels={"file": "replication.pdf"}),
    log:
        "<logs>/paper.log",
    conda:
        ENV
    params:
        call=job("report.typeset", package="sfqi.replication"),
    shell:
        RUN


rule verify:
    input:
        expand("<results>/tables/{name}.csv", name=config["verify"]["tables"] or TABLES),
    log:
        "<logs>/verify.log",
    conda:
        ENV
    params:
        python=PYTHON,
        committed=f"{REPORTS}/tables",
        absolute=config["verify"]["absolute"],
        relative=config["verify"]["relative"],
    shell:
        "{params.python} -m sfqi.replication.verify {input:q} --committed {params.committed:q}"
        " --absolute {params.absolute} --relative {params.relative} 2>&1 | tee {log:q}"


EVERYTHING = [
    *map(table_files, TABLES),
    *map(figure_files, FIGURES),
    *EXTRAS,
    rules.paper_source.output,
    rules.paper.output if HAS_TEX else [],
]
