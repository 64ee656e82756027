# The checked config, and what every stage uses to declare its jobs, tables and figures.

import json
import shlex
import shutil
import sys

from snakemake.settings.types import DeploymentMethod

sys.path.insert(0, str(Path(workflow.basedir, "workflow", "lib")))
import provenance
import warm
from fingerprint import fingerprint
from settings import check, log_grid

SCALE = config["scale"]
if SCALE in ("quick", "extended"):

    configfile: f"config/{SCALE}.yaml"


check(config, Path("workflow/schemas/config.yaml"))
RESULTS = f"results/{SCALE}"
REPORTS = "reports" if SCALE == "paper" else f"reports/{SCALE}"
ENV = str(Path(workflow.basedir, "envs", "sfqi.yaml"))
HAS_TEX = shutil.which("pdflatex") is not None
FORMATS = ["pdf", "png", "pgf"] if HAS_TEX else ["pdf", "png"]
THIS_RUN = provenance.describe(config)
RECORD = Path(RESULTS, "runs", THIS_RUN["started"].replace(":", "") + ".json")

# Under its default limit of 100 jobs a second, Snakemake 9.27 starts one more polling timer for
# every finished job, and after some hundreds they take most of a core. No flag turns it off.
LIMIT = getattr(workflow.scheduling_settings, "max_jobs_per_timespan", None)
if LIMIT and (LIMIT.max_jobs, LIMIT.timespan) == (100, 1):
    workflow.scheduling_settings.max_jobs_per_timespan = None

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON = f"PYTHONPATH=src {'python' if USES_CONDA else shlex.quote(sys.executable)}"
RUN = (
    f"{PYTHON} -m sfqi.replication.runner"
    " {params.call:q} --inputs {input:q} --outputs {output:q}"
    " 2> {log:q} || {{ tail -n 25 {log:q} >&2; false; }}"
)
RUN_WARM = RUN.replace("-m sfqi.replication.runner", "workflow/lib/warm.py")
SERVERS = []

# What the stages declare: figures, tables, and other files that the default target builds.
FIGURES, TABLES, EXTRAS = [], [], []


pathvars:
    results=RESULTS,
    logs=f"{RESULTS}/logs",
    reports=REPORTS,


wildcard_constraints:
    method="[a-z_]+",
    n_tasks=r"\d+",
    log_noise=r"\d+",
    seed=r"\d+",


def job(function, settings=lambda wildcards: {}, package="sfqi.replication.experiments"):
    """The `call` parameter of a rule. Snakemake reruns the job when it changes.

    It names the function and its settings, and holds a hash of all the code that they import.
    """
    home = f"{package}.{function}".rpartition(".")[0]

    def call(wildcards):
        values = settings(wildcards)
        modules = [home, "sfqi.replication.runner"]
        if function == "figures.render.render":
            modules.append(f"sfqi.replication.figures.{values['name']}")
        code = fingerprint(Path("src"), *modules)
        return json.dumps({"function": f"{package}.{function}", "settings": values, "code": code})

    return call


def start_run():
    provenance.save(THIS_RUN, "started", RECORD)
    if sys.platform == "linux" and not (USES_CONDA or workflow.non_local_exec):
        SERVERS.append(warm.Server())


def end_run(outcome):
    for server in SERVERS:
        server.stop()
    provenance.save(THIS_RUN, outcome, RECORD)


def seeds(most=None):
    return range(min(config["seeds"], most or config["seeds"]))


def table(name):
    """Publish <results>/tables/NAME.csv."""
    TABLES.append(name)


def figure(name):
    """Publish the table, draw it with figures/NAME.py, and make NAME a target."""
    table(name)
    FIGURES.append(name)


def table_files(name):
    # Asking for the copy in results/ makes a fresh clone recompute what reports/ already has.
    return [f"<results>/tables/{name}.csv", f"<reports>/tables/{name}.csv"]


def figure_files(name):
    return [f"<reports>/figures/{name}.{extension}" for extension in FORMATS]
