"""The audit against CVXPY, and the comparison of the thesis's algorithms."""


def solver_claim_seeds(wildcards):
    return dict(seeds=list(seeds(config["solver_claims"]["max_seeds"])))


rule audit_cases:
    output:
        RESULTS + "/tables/audit.csv",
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
    log:
        LOGS + "/solvers/audit.log",
    conda:
        ENV
    shell:
        RUN


# The gate is a rule of its own, and follows publishing, so that the table survives a failure.
rule audit_gate:
    input:
        table_files("audit"),
    output:
        RESULTS + "/audit.passed",
    params:
        call=job("audit.gate"),
    log:
        LOGS + "/solvers/audit_gate.log",
    conda:
        ENV
    shell:
        RUN


rule audit:
    input:
        rules.audit_gate.input,
        rules.audit_gate.output,


rule solver_errors:
    output:
        RESULTS + "/tables/solver_claims.csv",
    params:
        call=job("solvers.solver_claims", solver_claim_seeds),
    log:
        LOGS + "/solvers/solver_claims.log",
    conda:
        ENV
    shell:
        RUN


rule solver_iteration_times:
    output:
        RESULTS + "/tables/iteration_times.csv",
    params:
        call=job("solvers.iteration_times", solver_claim_seeds),
    log:
        LOGS + "/solvers/iteration_times.log",
    conda:
        ENV
    shell:
        RUN


rule solver_convergence:
    output:
        RESULTS + "/tables/fig_solvers.csv",
    params:
        call=job("solvers.convergence", lambda w: config["fig_solvers"]),
    log:
        LOGS + "/solvers/convergence.log",
    conda:
        ENV
    shell:
        RUN


figure("fig_solvers")
table("audit")
table("solver_claims")
table("iteration_times")
EXTRAS.append(rules.audit_gate.output[0])
