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
