# Figures 6.1 and 6.4, and the runs behind the sensitivity table.

CHAIN = config["chain_walk"]
WALK_KEYS = ["step", "discount", "terminal_goal", "horizon"]
FQI_KEYS = ["bias", "max_iterations", "tol", "solver_tol"]
VARIANTS = {"reference": {}} | {
    "_".join(f"{key}_{value}".lower() for key, value in change.items()): change
    for change in config["sensitivity"]["changes"]
}


def pick(settings, keys):
    return {key: settings[key] for key in keys}


def chain_grids(wildcards):
    experiment = config[wildcards.experiment]
    return [experiment, *filter(None, [experiment.get("many_tasks")])]


def chain_lams(wildcards):
    grids = chain_grids(wildcards)
    grid, *_ = [grid for grid in grids if int(wildcards.n_tasks) in grid["n_tasks"]] or grids
    return log_grid(**grid["lams"])


def chain_fits(wildcards):
    return sorted(
        {
            path
            for grid in chain_grids(wildcards)
            for path in expand(
                rules.chain_fit.output[0],
                experiment=wildcards.experiment,
                method=config[wildcards.experiment]["methods"],
                n_tasks=grid["n_tasks"],
                log_noise=grid["log_noise"],
                seed=seeds(grid.get("max_seeds")),
            )
        }
    )


def sensitivity_settings(wildcards):
    study = config["sensitivity"]
    changed = CHAIN | VARIANTS[wildcards.setting]
    return dict(
        setting=wildcards.setting,
        walk=pick(changed, WALK_KEYS),
        n_rows=CHAIN["n_rows"],
        seed=int(wildcards.seed),
        lams=log_grid(**study["lams"]),
        cells=[
            dict(method=method, n_tasks=n_tasks, log_noise=k, rotated=grid["rotated"])
            for grid in study["grids"]
            for method in grid["methods"]
            for n_tasks in grid["n_tasks"]
            for k in grid["log_noise"]
        ],
        **pick(changed, FQI_KEYS),
    )


rule chain_batch:
    output:
        RESULTS + "/chain_walk/T{n_tasks}_seed{seed}.npz",
    log:
        LOGS + "/chain_walk/T{n_tasks}_seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "chain_walk.draw_batch",
            lambda w: dict(
                walk=pick(CHAIN, WALK_KEYS),
                n_tasks=int(w.n_tasks),
                n_rows=CHAIN["n_rows"],
                seed=int(w.seed),
            ),
        ),
    shell:
        RUN


rule chain_fit:
    input:
        rules.chain_batch.output,
    output:
        RESULTS + "/{experiment,fig_6_[14]}/{method}/T{n_tasks}_k{log_noise}_seed{seed}.csv",
    log:
        LOGS + "/{experiment}/{method}/T{n_tasks}_k{log_noise}_seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "chain_walk.fit_batch",
            lambda w: dict(
                walk=pick(CHAIN, WALK_KEYS),
                method=w.method,
                log_noise=int(w.log_noise),
                rotated=w.experiment == "fig_6_4",
                seed=int(w.seed),
                lams=chain_lams(w),
                **pick(CHAIN, FQI_KEYS),
            ),
        ),
    shell:
        RUN


rule chain_table:
    input:
        chain_fits,
    output:
        RESULTS + "/tables/{experiment,fig_6_[14]}.csv",
        RESULTS + "/tables/{experiment,fig_6_[14]}_seeds.csv",
    log:
        LOGS + "/{experiment}/table.log",
    conda:
        ENV
    params:
        call=job("chain_tables.summarise"),
    shell:
        RUN


rule sensitivity_fit:
    output:
        RESULTS + "/sensitivity/{setting}/seed{seed}.csv",
    log:
        LOGS + "/sensitivity/{setting}/seed{seed}.log",
    conda:
        ENV
    params:
        call=job("chain_walk.score_setting", sensitivity_settings),
    shell:
        RUN


rule sensitivity_scores:
    input:
        expand(
            rules.sensitivity_fit.output[0],
            setting=VARIANTS,
            seed=seeds(config["sensitivity"]["max_seeds"]),
        ),
    output:
        RESULTS + "/tables/sensitivity_seeds.csv",
    log:
        LOGS + "/sensitivity/scores.log",
    conda:
        ENV
    params:
        call=job("chain_tables.summarise_settings"),
    shell:
        RUN


figure("fig_6_1")
figure("fig_6_4")
table("fig_6_1_seeds")
table("fig_6_4_seeds")
table("sensitivity_seeds")
