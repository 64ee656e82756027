# What happens before the first job and after the last.

THIS_RUN, SERVERS, LOCKS = {}, [], []


def lift_rate_limit():
    """Under its default of 100 jobs a second, Snakemake 9.27 adds a polling timer for every job
    that ends, until they take most of a core. Its `SchedulingSettings` can lift the limit, but no
    flag can, and a Snakefile first sees those settings while its input functions run.
    """
    settings = workflow.scheduling_settings
    limit = settings and settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        settings.max_jobs_per_timespan = None


def start_run():
    try:
        LOCKS.append(guard.lock(RESULTS))
    except RuntimeError as error:
        raise WorkflowError(str(error)) from None
    if NAME == "custom" and not CONFIG.run:
        logger.warning(messages.redirected(catalogue.changed_keys(CONFIG), REPORTS))
    runner.write(LAST_RUN, json.dumps(config))
    if NAME != "paper":
        runner.write(REPORTS / ".gitignore", "*\n")
        runner.write(REPORTS / "config.json", json.dumps(config))
    if not (workflow.output_settings.verbose or workflow.output_settings.printshellcmds):
        messages.show_progress(logger)
    THIS_RUN.update(provenance.describe(CONFIG.model_dump(mode="json"), PROJECT))
    provenance.save(THIS_RUN, "started", record())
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
    # A run that only sets the paper again keeps the record of the run that made its tables.
    if provenance.made_during(THIS_RUN, RESULTS / "tables/claims.csv"):
        shutil.copy(record(), REPORTS / "provenance.json")
        runner.write(REPORTS / "tables/resources.csv", provenance.resources(RESULTS / "logs"))
    files = [*REPORTS.glob("*.*"), *REPORTS.glob("*/*.*")]
    made = [file for file in files if provenance.made_during(THIS_RUN, file)]
    for line in messages.closing(REPORTS, made, CONFIG.scale):
        print(line, file=sys.stderr)
    if not HAS_TEX:
        print("There is no pdflatex, so the PGF figures and replication.pdf were skipped.")
