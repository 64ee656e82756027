from snakemake.utils import min_version

min_version("9.27")


configfile: "config/paper.yaml"


report: "workflow/report/overview.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/arguments.smk"
include: "workflow/rules/chain_walk.smk"
include: "workflow/rules/synthetic.smk"
include: "workflow/rules/blackjack.smk"
include: "workflow/rules/baselines.smk"
include: "workflow/rules/solvers.smk"
include: "workflow/rules/claims.smk"
include: "workflow/rules/beyond.smk"
include: "workflow/rules/outside.smk"
include: "workflow/rules/notebooks.smk"
include: "workflow/rules/publish.smk"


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
    if provenance.made_during(THIS_RUN, Path(rules.paper_source.output[0])):
        shutil.copy(RECORD, Path(REPORTS, "provenance.json"))
    if not HAS_TEX:
        print("There is no pdflatex, so the PGF figures and replication.pdf were skipped.")
