# The checked config, the command that runs a job, and the functions that the rules use.

import json
import os
import re
import shlex
import shutil
import sys

from pydantic_core import to_jsonable_python
from snakemake.settings.types import DeploymentMethod

# A relative path lets a project move without rerunning its jobs.
PROJECT = Path(os.path.relpath(workflow.basedir))
# The working folder is where a config's `module:Name` is looked for.
CODE = (PROJECT / "src", Path("."))
sys.path[:0] = [str(folder.resolve()) for folder in (PROJECT / "workflow/lib", *CODE)]
import messages
import provenance
import warm
from fingerprint import fingerprint
from sfqi.replication import catalogue, plan, runner

try:
    CONFIG = catalogue.load(config)
except ValueError as error:
    raise WorkflowError(str(error)) from None

NAME = CONFIG.run or CONFIG.scale
RESULTS = Path("results", NAME)
REPORTS = Path("reports") if NAME == "paper" else Path("reports", NAME)
ENV = str(Path(workflow.basedir, "envs", "sfqi.yaml"))
HAS_TEX = shutil.which("pdflatex") is not None
FORMATS = ["pdf", "png", "pgf"] if HAS_TEX else ["pdf", "png"]
TEMPLATES, NOTEBOOK_FOLDER = PROJECT / "workflow/report", PROJECT / "workflow/notebooks"

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON_PATH = os.pathsep.join(map(str, CODE))
PYTHON = f"PYTHONPATH={shlex.quote(PYTHON_PATH)} "
PYTHON += "python" if USES_CONDA else shlex.quote(sys.executable)
RUN = (
    f"{PYTHON} -S {shlex.quote(str(PROJECT/ 'workflow/lib/submit.py'))}"
    " {params.call:q} --inputs {input:q} --outputs {output:q}"
    " 2> {log:q} || {{ tail -n 25 {log:q} >&2; false; }}"
)


pathvars:
    results=str(RESULTS),
    logs=str(RESULTS / "logs"),
    reports=str(REPORTS),


def call(rule, function, **settings):
    """A job's `call` parameter, with a hash of all the code that it names as `module:name`.

    Snakemake reruns the job when this changes.
    """
    job = {"rule": rule, "function": function, "settings": settings}
    job = to_jsonable_python(job, fallback=lambda code: f"{code.__module__}:{code.__name__}")
    named = re.findall(r'"([\w.]+:\w+)"', json.dumps(job))
    return json.dumps(job | {"code": fingerprint(CODE, "sfqi.replication.runner", *named)})


def located(files):
    return [file if file.startswith("<") else f"<results>/{file}" for file in files]


def published(files):
    """With each table's copy. Asking for both makes a clone recompute what reports/ already has."""
    return located(files) + [f"<reports>/{file}" for file in files if file.startswith("tables/")]


def constrained(step):
    """The rule's outputs, whose wildcards match only the values of its jobs."""
    columns = zip(step.fields, zip(*step.arguments))
    either = {name: "|".join(map(re.escape, sorted(set(values)))) for name, values in columns}
    wildcards = {name: f"{{{name},{values}}}" for name, values in either.items()}
    return located([pattern.format(**wildcards) for pattern in step.patterns])


def arguments(step, wildcards):
    return step.arguments[tuple(wildcards[name] for name in step.fields)]


def step_call(step, wildcards):
    given, left_out = arguments(step, wildcards), ("inputs", *step.labels)
    return call(step.name, step.function, **{k: v for k, v in given.items() if k not in left_out})


def figure_files(name):
    return [f"<reports>/figures/{name}.{extension}" for extension in FORMATS]


def with_caption(path, name):
    """The PNG goes into Snakemake's report."""
    if not path.endswith(".png"):
        return path
    caption = (TEMPLATES / f"captions/{name}.rst").resolve()
    caption = str(caption) if caption.exists() else None
    return report(path, caption=caption, category="Figures", labels={"figure": name})


def notebook_code(wildcards):
    """A hash of the modules that a notebook imports."""
    text = (NOTEBOOK_FOLDER / f"{wildcards.name}.ipynb").read_text("utf-8")
    return fingerprint(CODE, *re.findall(r"(?:from|import) (sfqi[\w.]*)", text))
