# The notebooks, executed into pages.

import re

NOTEBOOKS = expand(
    RESULTS + "/notebooks/{name}.html",
    name=sorted(path.stem for path in Path("workflow/notebooks").glob("*.ipynb")),
)
EXTRAS.extend(NOTEBOOKS)


def notebook_code(wildcards):
    """A hash of the modules that a notebook imports."""
    text = Path(f"workflow/notebooks/{wildcards.name}.ipynb").read_text("utf-8")
    return fingerprint(Path("src"), *re.findall(r"(?:from|import) (sfqi[\w.]*)", text))


rule execute_notebook:
    input:
        "workflow/notebooks/{name}.ipynb",
    output:
        RESULTS + "/notebooks/{name}.html",
    log:
        LOGS + "/notebooks/{name}.log",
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
