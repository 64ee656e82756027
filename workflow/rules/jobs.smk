# One Snakemake rule for each `Rule`: those of the experiments, the figures and the paper.

for step in JOB_RULES + PUBLISHING:

    rule:
        name:
            step.name
        input:
            files=lambda wildcards, step=step: step_inputs(step, values(step, wildcards)),
            marker=lambda wildcards, step=step: step_marker(step, values(step, wildcards)),
        output:
            list(map(reported, constrained(step))),
        log:
            step_log(step),
        conda:
            ENV
        params:
            call=lambda wildcards, step=step: step_call(step, values(step, wildcards)),
        shell:
            RUN
