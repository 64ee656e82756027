# The audit against CVXPY, and the comparison of the thesis's algorithms.


CLAIM_SEEDS = list(seeds(config["solver_claims"]["max_seeds"]))


rule audit_cases:
    output:
        RESULTS + "/tables/audit.csv",
    log:
        LOGS + "/solvers/audit.log",
    conda:
        ENV
    params:
        call=job(
            "audit.audit",
            lambda w: dict(
                seeds=list(seeds(config["audit"]["max_seeds"])),
                problems=config["audit"]["problems"],
                shares=config["audit"]["shares"],
                thesis_shares=config["audit"]["thesis_shares"],
            ),
        ),
    shell:
        RUN


# The gate is a rule of its own, and follows publishing, so that the table survives a failure.
rule audit_gate:
    input:
        table_files("audit"),
    output:
        RESULTS + "/audit.passed",
    log:
        LOGS + "/solvers/audit_gate.log",
    conda:
        ENV
    params:
        call=job("audit.gate"),
    shell:
        RUN


rule audit:
    input:
        rules.audit_gate.input,
        rules.audit_gate.output,


rule solver_errors:
    output:
        RESULTS + "/tables/solver_claims.csv",
    log:
        LOGS + "/solvers/solver_claims.log",
    conda:
        ENV
    params:
        call=job("solvers.solver_claims", lambda w: dict(seeds=CLAIM_SEEDS)),
    shell:
        RUN


rule solver_iteration_times:
    output:
        RESULTS + "/tables/iteration_times.csv",
    log:
        LOGS + "/solvers/iteration_times.log",
    conda:
        ENV
    params:
        call=job("solvers.iteration_times", lambda w: dict(seeds=CLAIM_SEEDS)),
    shell:
        RUN


rule solver_convergence:
    output:
        RESULTS + "/tables/fig_solvers.csv",
    log:
        LOGS + "/solvers/convergence.log",
    conda:
        ENV
    params:
        call=job("solvers.convergence", lambda w: config["fig_solvers"]),
    shell:
        RUN


figure("fig_solvers")
table("audit")
table("solver_claims")
table("iteration_times")
EXTRAS.append(rules.audit_gate.output[0])
