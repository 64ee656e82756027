# The notebooks, executed into pages.

NOTEBOOK_FOLDER = PROJECT / "workflow/notebooks"
NOTEBOOKS = [
    f"<results>/notebooks/{path.stem}.html" for path in sorted(NOTEBOOK_FOLDER.glob("*.ipynb"))
]


def notebook_code(wildcards):
    """A hash of the modules that a notebook imports."""
    text = (NOTEBOOK_FOLDER / f"{wildcards.name}.ipynb").read_text("utf-8")
    return fingerprint(CODE, *re.findall(r"(?:from|import) (sfqi[\w.]*)", text))


rule execute_notebook:
    input:
        NOTEBOOK_FOLDER / "{name}.ipynb",
    output:
        "<results>/notebooks/{name}.html",
    log:
        "<logs>/notebooks/{name}.log",
    conda:
        ENV
    params:
        call=lambda _: call("execute_notebook", "sfqi.replication.notebooks:execute"),
        code=notebook_code,
    shell:
        RUN


rule notebooks:
    input:
        NOTEBOOKS,
