# The notebooks, executed into pages.

NOTEBOOKS = [
    f"<results>/notebooks/{path.stem}.html" for path in sorted(NOTEBOOK_FOLDER.glob("*.ipynb"))
]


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
