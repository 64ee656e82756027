# Figures 6.1 and 6.4, and the runs behind the sensitivity table.

CHAIN = config["chain_walk"]
WALK_KEYS = ["step", "discount", "terminal_goal", "horizon"]
FQI_KEYS = ["bias", "max_iterations", "tol", "solver_tol"]
VARIANTS = {"reference": {}} | {
    "_".join(f"{key}_{value}".lower() for key, value in change.items()): change
    for change in config["sensitivity"]["changes"]
}


rule chain_batch:
    output:
        "<results>/chain_walk/T{n_tasks}_seed{seed}.npz",
    log:
        "<logs>/chain_walk/T{n_tasks}_seed{seed}.log",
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
        RUN_WARM


rule chain_fit:
    input:
        rules.chain_batch.output,
    output:
        "<results>/{experiment,fig_6_[14]}/{method}/T{n_tasks}_k{log_noise}_seed{seed}.csv",
    log:
        "<logs>/{experiment}/{method}/T{n_tasks}_k{log_noise}_seed{seed}.log",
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
        RUN_WARM


rule chain_table:
    input:
        chain_fits,
    output:
        "<results>/tables/{experiment,fig_6_[14]}.csv",
        "<results>/tables/{experiment,fig_6_[14]}_seeds.csv",
    log:
        "<logs>/{experiment}/table.log",
    conda:
        ENV
    params:
        call=job("chain_tables.summarise"),
    shell:
        RUN


rule sensitivity_fit:
    output:
        "<results>/sensitivity/{setting}/seed{seed}.csv",
    log:
        "<logs>/sensitivity/{setting}/seed{seed}.log",
    conda:
        ENV
    params:
        call=job("chain_walk.score_setting", sensitivity_settings),
    shell:
        RUN_WARM


rule sensitivity_scores:
    input:
        expand(
            rules.sensitivity_fit.output[0],
            setting=VARIANTS,
            seed=seeds(config["sensitivity"]["max_seeds"]),
        ),
    output:
        "<results>/tables/sensitivity_seeds.csv",
    log:
        "<logs>/sensitivity/scores.log",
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
