# The checked config, the command that runs a job, and what happens around a run.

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
THIS_RUN, SERVERS = {}, []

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


def start_run():
    if NAME == "paper" and (changed := catalogue.changed_keys(CONFIG)):
        logger.warning(messages.overwriting(changed))
    if NAME != "paper":
        runner.write(REPORTS / ".gitignore", "*\n")
    if not (workflow.output_settings.verbose or workflow.output_settings.printshellcmds):
        messages.show_progress(logger)
    THIS_RUN.update(provenance.describe(CONFIG.model_dump(mode="json"), PROJECT))
    provenance.save(THIS_RUN, "started", record())
    # Under its default limit of 100 jobs a second, Snakemake 9.27 starts one more polling timer
    # for every finished job, until they take most of a core. No flag lifts the limit.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
    if sys.platform == "linux" and not (USES_CONDA or workflow.non_local_exec):
        SERVERS.append(warm.Server(PYTHON_PATH))


def record():
    return RESULTS / "runs" / f"{THIS_RUN['started'].replace(':', '')}.json"


def end_run(outcome):
    for server in SERVERS:
        server.stop()
    if THIS_RUN:
        provenance.save(THIS_RUN, outcome, record())


def sum_up():
    if not THIS_RUN:
        return
    if provenance.made_during(THIS_RUN, Path(rules.paper_source.output[0])):
        shutil.copy(record(), REPORTS / "provenance.json")
        runner.write(REPORTS / "tables/resources.csv", provenance.resources(RESULTS / "logs"))
    files = [*REPORTS.glob("*.*"), *REPORTS.glob("*/*.*")]
    made = [file for file in files if provenance.made_during(THIS_RUN, file)]
    for line in messages.closing(REPORTS, made, CONFIG.scale):
        print(line, file=sys.stderr)
    if not HAS_TEX:
        print("There is no pdflatex, so the PGF figures and replication.pdf were skipped.")
