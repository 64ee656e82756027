# The notebooks, executed into pages.

NOTEBOOKS = expand(
    "<results>/notebooks/{name}.html",
    name=sorted(path.stem for path in Path("workflow/notebooks").glob("*.ipynb")),
)
EXTRAS.extend(NOTEBOOKS)


rule execute_notebook:
    input:
        "workflow/notebooks/{name}.ipynb",
    output:
        "<results>/notebooks/{name}.html",
    log:
        "<logs>/notebooks/{name}.log",
    conda:
        ENV
    params:
        call=job("notebooks.execute"),
        code=notebook_code,
    shell:
        RUN


rule notebooks:
    input:
        NOTEBOOKS,
