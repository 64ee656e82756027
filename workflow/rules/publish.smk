# What reaches reports/: the tables, the figures drawn from them, and the paper. Also the notebooks.

DRAWN = catalogue.figures(CONFIG, STEPS)
FIGURES = [name for name in DRAWN if name in TABLES]
NOTEBOOKS = sorted((PROJECT / "workflow/notebooks").glob("*.ipynb"))
PAPER = "sfqi.replication.paper.build"
PAPER_INPUTS = [
    TEMPLATES / "replication.md",
    *sorted(TEMPLATES.glob("sections/*.md")),
    *expand("<reports>/tables/{name}.csv", name=TABLES),
    *sorted(PROJECT.glob("reports/policies/fig_leaderboard*.csv")),
    "audit.passed",
]

DRAWINGS = [
    plan.gather(
        f"draw_{name}",
        "sfqi.replication.figures.render:render",
        [f"<reports>/tables/{name}.csv", PROJECT / "src/sfqi/replication/figures/matplotlibrc"],
        figure_files(name),
        formats=FORMATS,
        **arguments,
    )
    for name, arguments in DRAWN.items()
]
PAGES = plan.Rule(
    "execute_notebook",
    "sfqi.replication.notebooks:execute",
    ["notebooks/{name}.html", "<reports>/notebooks/{name}.html"],
    [{"name": path.stem, "inputs": [path], "imports": imported(path)} for path in NOTEBOOKS],
    labels=["name", "imports"],
)
PUBLISHING = [
    *DRAWINGS,
    PAGES,
    plan.gather(
        "paper_source", f"{PAPER}:write_source", PAPER_INPUTS, "replication.md", config=config
    ),
    *(
        plan.gather(
            name,
            f"{PAPER}:typeset",
            ["replication.md", TEMPLATES / template, TEMPLATES / "references.bib"]
            + pictures(FIGURES, picture),
            f"<reports>/replication.{to}",
            to=to,
        )
        for name, template, picture, to in (
            ("page", "template.html", "png", "html"),
            ("paper", "template.tex", "pdf", "pdf"),
        )
    ),
]


rule publish_table:
    input:
        "<results>/tables/{name}",
    output:
        report("<reports>/tables/{name}", category="Tables", labels={"table": "{name}"}),
    log:
        "<logs>/publish/{name}.log",
    wildcard_constraints:
        name=r"\w+\.(csv|tex)",
    conda:
        ENV
    shell:
        "(cp {input:q} {log:q}.copy && mv {log:q}.copy {output:q}) 2> {log:q}"


for name in sorted(TABLE_RULES.keys() - {step.name for step in STEPS}):

    rule:
        name:
            name
        input:
            built_with(name),


rule notebooks:
    input:
        located(PAGES.files()),


rule verify:
    input:
        expand("<results>/tables/{name}.csv", name=CONFIG.verify.tables or TABLES),
    log:
        "<logs>/verify.log",
    conda:
        ENV
    params:
        python=PYTHON,
        # A run that was only moved aside is still compared with the published tables.
        committed=str(Path("reports" if NAME == "custom" else REPORTS, "tables")),
        absolute=CONFIG.verify.absolute,
        relative=CONFIG.verify.relative,
    shell:
        "{params.python} -m sfqi.replication.verify {input:q} --committed {params.committed:q}"
        " --absolute {params.absolute} --relative {params.relative} 2>&1 | tee {log:q}"


EVERYTHING = [
    *(file for name in TABLES for file in built_with(name)),
    *located([*PAGES.files(), "<reports>/replication.html"]),
    *["<reports>/replication.pdf"] * HAS_TEX,
]
if REPORTING and NAME != "paper":
    MADE = [*EVERYTHING, *(file for name in TABLE_RULES for file in built_with(name))]
    EVERYTHING = [file for file in MADE if on_disk(file).exists()]
