from snakemake.utils import min_version

min_version("9.10")


configfile: "config/paper.yaml"


report: "workflow/report/overview.rst"


include: "workflow/rules/common.smk"


for stage in sorted(Path("workflow/rules").glob("*.smk")):
    if stage.stem not in ("common", "publish"):

        include: stage


include: "workflow/rules/publish.smk"


rule all:
    default_target: True
    input:
        EVERYTHING,


onstart:
    provenance.save(THIS_RUN, "started", RECORD)


onerror:
    provenance.save(THIS_RUN, "failed", RECORD)


onsuccess:
    provenance.save(THIS_RUN, "finished", RECORD)
    if provenance.made_during(THIS_RUN, Path(rules.paper_source.output[0])):
        shutil.copy(RECORD, Path(REPORTS, "provenance.json"))
    if not HAS_TEX:
        print("There is no pdflatex, so the PGF figures and replication.pdf were skipped.")
