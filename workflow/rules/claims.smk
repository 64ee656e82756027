# A verdict on each claim of the sources, and how the verdicts depend on our settings.

EVIDENCE = [f"fig_{name}_seeds" for name in ("6_1", "6_2", "6_3", "6_4", "rates")]
EVIDENCE += ["solver_claims", "iteration_times"]


rule judge_claims:
    input:
        expand("<results>/tables/{name}.csv", name=EVIDENCE),
    output:
        "<results>/tables/claims.csv",
        "<results>/tables/claim_parts.csv",
    log:
        "<logs>/claims.log",
    conda:
        ENV
    params:
        call=job("claims.verdicts"),
    shell:
        RUN


rule judge_sensitivity:
    input:
        "<results>/tables/sensitivity_seeds.csv",
    output:
        "<results>/tables/sensitivity.csv",
    log:
        "<logs>/sensitivity/verdicts.log",
    conda:
        ENV
    params:
        call=job("claims.sensitivity"),
    shell:
        RUN


rule claims:
    input:
        table_files("claims"),
        table_files("claim_parts"),


table("claims")
table("claim_parts")
table("sensitivity")
