# The audit against CVXPY, and the comparison of the thesis's algorithms.


CLAIM_SEEDS = list(seeds(config["solver_claims"]["max_seeds"]))


rule audit_cases:
    output:
        "<results>/tables/audit.csv",
    log:
        "<logs>/solvers/audit.log",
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
        "<results>/audit.passed",
    log:
        "<logs>/solvers/audit_gate.log",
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
        "<results>/tables/solver_claims.csv",
    log:
        "<logs>/solvers/solver_claims.log",
    conda:
        ENV
    params:
        call=job("solvers.solver_claims", lambda w: dict(seeds=CLAIM_SEEDS)),
    shell:
        RUN


rule solver_iteration_times:
    output:
        "<results>/tables/iteration_times.csv",
    log:
        "<logs>/solvers/iteration_times.log",
    conda:
        ENV
    params:
        call=job("solvers.iteration_times", lambda w: dict(seeds=CLAIM_SEEDS)),
    shell:
        RUN


rule solver_convergence:
    output:
        "<results>/tables/fig_solvers.csv",
    log:
        "<logs>/solvers/convergence.log",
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
