# What reaches reports/: the tables, the figures drawn from them, and the paper.

DRAWING = PROJECT / "src/sfqi/replication/figures"
DRAWN = [name for name in TABLE_RULES if (DRAWING / f"{name}.py").exists()]
FIGURES = [name for name in DRAWN if name in TABLES]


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


for name in DRAWN:

    rule:
        name:
            f"draw_{name}"
        input:
            f"<reports>/tables/{name}.csv",
            DRAWING / "matplotlibrc",
        output:
            [with_caption(path, name) for path in figure_files(name)],
        log:
            f"<logs>/figures/{name}.log",
        conda:
            ENV
        params:
            call=lambda _, name=name: call(
                f"draw_{name}",
                "sfqi.replication.figures.render:render",
                draw=f"sfqi.replication.figures.{name}:draw",
                formats=FORMATS,
            ),
        shell:
            RUN


for name in TABLE_RULES:
    if not workflow.is_rule(name):

        rule:
            name:
                name
            input:
                published(plan.tables(name)),
                figure_files(name) if name in DRAWN else [],


PAPER = "sfqi.replication.paper.build"
PAPER_INPUTS = [
    *sorted(TEMPLATES.rglob("*.md")),
    *expand("<reports>/tables/{name}.csv", name=TABLES),
    *sorted(PROJECT.glob("reports/outside/*.csv")),
    *sorted(PROJECT.glob("reports/policies/*.csv")),
    "<results>/audit.passed",
]


rule paper_source:
    input:
        TEMPLATES / "replication.tex",
        PAPER_INPUTS,
    output:
        "<results>/replication.tex",
    log:
        "<logs>/paper_source.log",
    conda:
        ENV
    params:
        call=lambda _: call("paper_source", f"{PAPER}:write_source", config=config),
    shell:
        RUN


rule page:
    input:
        TEMPLATES / "replication.html",
        PAPER_INPUTS,
        expand("<reports>/figures/{name}.png", name=FIGURES),
        sorted(PROJECT.glob("reports/policies/*.png")),
    output:
        "<reports>/replication.html",
    log:
        "<logs>/page.log",
    conda:
        ENV
    params:
        call=lambda _: call("page", f"{PAPER}:write_page", config=config),
    shell:
        RUN


rule paper:
    input:
        rules.paper_source.output,
        expand("<reports>/figures/{name}.pdf", name=FIGURES),
        sorted(PROJECT.glob("reports/policies/*.pdf")),
    output:
        report("<reports>/replication.pdf", category="Paper", labels={"file": "replication.pdf"}),
    log:
        "<logs>/paper.log",
    conda:
        ENV
    params:
        call=lambda _: call("paper", f"{PAPER}:typeset"),
    shell:
        RUN


rule verify:
    input:
        expand("<results>/tables/{name}.csv", name=CONFIG.verify.tables or TABLES),
    log:
        "<logs>/verify.log",
    conda:
        ENV
    params:
        python=PYTHON,
        committed=str(REPORTS / "tables"),
        absolute=CONFIG.verify.absolute,
        relative=CONFIG.verify.relative,
    shell:
        "{params.python} -m sfqi.replication.verify {input:q} --committed {params.committed:q}"
        " --absolute {params.absolute} --relative {params.relative} 2>&1 | tee {log:q}"


EVERYTHING = [
    published(plan.tables(*TABLES)),
    *map(figure_files, FIGURES),
    NOTEBOOKS,
    rules.paper_source.output,
    rules.page.output,
    rules.paper.output if HAS_TEX else [],
]
