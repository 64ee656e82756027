# A verdict on each claim of the sources, and how the verdicts depend on our settings.

EVIDENCE = [f"fig_{name}_seeds" for name in ("6_1", "6_2", "6_3", "6_4", "rates")]
EVIDENCE += ["solver_claims", "iteration_times"]


rule judge_claims:
    input:
        expand(RESULTS + "/tables/{name}.csv", name=EVIDENCE),
    output:
        RESULTS + "/tables/claims.csv",
        RESULTS + "/tables/claim_parts.csv",
    log:
        LOGS + "/claims.log",
    conda:
        ENV
    params:
        call=job("claims.verdicts"),
    shell:
        RUN


rule judge_sensitivity:
    input:
        RESULTS + "/tables/sensitivity_seeds.csv",
    output:
        RESULTS + "/tables/sensitivity.csv",
    log:
        LOGS + "/sensitivity/verdicts.log",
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
