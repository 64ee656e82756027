from snakemake.utils import min_version

min_version("9.27")


configfile: Path(workflow.basedir, "config", "paper.yaml")


report: "workflow/report/overview.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/hooks.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/jobs.smk"


rule all:
    default_target: True
    input:
        EVERYTHING,


onstart:
    start_run()


onerror:
    end_run("failed")


onsuccess:
    end_run("finished")
    sum_up()
