# The checked config, the command that runs a job, and the functions that the rules use.

import json
import os
import re
import shlex
import shutil
import sys
from functools import cache

from pydantic_core import to_jsonable_python
from snakemake.settings.types import DeploymentMethod

# A relative path lets a project move without rerunning its jobs.
PROJECT = Path(os.path.relpath(workflow.basedir))
# The working folder is where a config's `module:Name` is looked for.
CODE = (PROJECT / "src", Path("."))
sys.path[:0] = [str(folder.resolve()) for folder in (PROJECT / "workflow/lib", *CODE)]
import guard
import messages
import provenance
import warm
from fingerprint import fingerprint
from sfqi.replication import catalogue, plan, runner

# `snakemake --report` with no settings shows the last run that was made in this folder.
LAST_RUN = Path("results", "last_config.json")
REPORTING = any(word.partition("=")[0] == "--report" for word in sys.argv)
if REPORTING and LAST_RUN.exists() and not any(w.startswith(("--config", "-C")) for w in sys.argv):
    config.update(json.loads(LAST_RUN.read_text("utf-8")))

try:
    CONFIG = catalogue.load(config)
except ValueError as error:
    raise WorkflowError(str(error)) from None

NAME = catalogue.run_name(CONFIG)
RESULTS = Path("results", NAME)
REPORTS = Path("reports") if NAME == "paper" else Path("reports", NAME)
ENV = str(Path(workflow.basedir, "envs", "sfqi.yaml"))
HAS_TEX = shutil.which("pdflatex") is not None
FORMATS = ["pdf", "png", "pgf"] if HAS_TEX else ["pdf", "png"]
TEMPLATES = PROJECT / "workflow/report"

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON_PATH = os.pathsep.join(map(str, CODE))
PYTHON = f"PYTHONPATH={shlex.quote(PYTHON_PATH)} "
PYTHON += "python" if USES_CONDA else shlex.quote(sys.executable)
RUN = (
    f"{PYTHON} -S {shlex.quote(str(PROJECT/ 'workflow/lib/submit.py'))}"
    " {params.call:q} --inputs {input.files:q} --outputs {output:q}"
    " 2> {log:q} || {{ tail -n 25 {log:q} >&2; false; }}"
)


pathvars:
    results=str(RESULTS),
    logs=str(RESULTS / "logs"),
    reports=str(REPORTS),


# Snakemake forgets each job's parameters with .snakemake/. So every job also has this input, which
# is newer than its outputs if its log names another call, and is otherwise ignored.
MARKER = Path(".snakemake", "sfqi_outdated")
if not MARKER.exists():
    runner.write(MARKER, "")


def located(files):
    """A `Path` is a file of the project, and text that names no folder is in the results."""
    return [f if isinstance(f, Path) or f.startswith("<") else f"<results>/{f}" for f in files]


def on_disk(file):
    for name, folder in {"results": RESULTS, "logs": RESULTS / "logs", "reports": REPORTS}.items():
        file = file.replace(f"<{name}>", str(folder))
    return Path(file)


def published(files):
    """With each table's copy. Asking for both makes a clone recompute what reports/ already has."""
    return located(files) + [f"<reports>/{file}" for file in files if file.startswith("tables/")]


def figure_files(name):
    return [f"<reports>/figures/{name}.{extension}" for extension in FORMATS]


def built_with(table):
    """A table, those whose names start with its name and come from the same job, and its figure."""
    tables = [file for file in TABLE_RULES[table].files() if file.startswith(f"tables/{table}")]
    return published(tables) + figure_files(table) * (table in DRAWN)


def pictures(names, extension):
    ours = [f"<reports>/figures/{name}.{extension}" for name in names]
    return ours + sorted(PROJECT.glob(f"reports/policies/fig_leaderboard.{extension}"))


def imported(notebook):
    return re.findall(r"(?:from|import) (sfqi[\w.]*)", notebook.read_text("utf-8"))


def reported(path):
    """The paper and each PNG figure go into Snakemake's report."""
    if path == "<reports>/replication.pdf":
        return report(path, category="Paper", labels={"file": "replication.pdf"})
    if not (path.startswith("<reports>") and path.endswith(".png")):
        return path
    caption = (TEMPLATES / f"captions/{Path(path).stem}.rst").resolve()
    caption = str(caption) if caption.exists() else None
    return report(path, caption=caption, category="Figures", labels={"figure": Path(path).stem})


def constrained(step):
    """The rule's outputs, whose wildcards match only the values of its jobs."""
    columns = zip(step.fields, zip(*step.arguments))
    either = {name: "|".join(map(re.escape, sorted(set(values)))) for name, values in columns}
    wildcards = {name: f"{{{name},{values}}}" for name, values in either.items()}
    return located([pattern.format(**wildcards) for pattern in step.patterns])


def values(step, wildcards):
    return tuple(wildcards[name] for name in step.fields)


def step_inputs(step, values):
    return located(step.arguments[values].get("inputs", []))


def step_log(step):
    return f"<logs>/{step.patterns[0].removeprefix('<reports>/')}.log"


@cache
def step_call(step, values):
    """A job's arguments, with hashes of its inputs' names and of the code named as `module:name`.

    The job is rerun when this changes.
    """
    given = step.arguments[values]
    settings = {key: given[key] for key in given if key not in ("inputs", *step.labels)}
    job = {"rule": step.name, "function": step.function, "settings": settings}
    job = to_jsonable_python(job, fallback=lambda code: f"{code.__module__}:{code.__name__}")
    named = {*re.findall(r'"([\w.]+:[\w.]+)"', json.dumps(job)), *given.get("imports", [])}
    code = fingerprint(CODE, "sfqi.replication.runner", *sorted(named))
    return json.dumps(job | {"code": code, "inputs": runner.digest(str(step_inputs(step, values)))})


def step_marker(step, values):
    lift_rate_limit()
    files = [step_log(step), *located(step.patterns)]
    log, *outputs = (on_disk(file.format(**dict(zip(step.fields, values)))) for file in files)
    if guard.is_current(log, step_call(step, values)):
        return ancient(str(MARKER))
    guard.outdate(outputs, MARKER)
    return str(MARKER)
