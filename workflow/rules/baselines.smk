# The methods that the thesis describes and does not run, on the data of the papers' methods.

BASELINES = config["baselines"]


rule baselines_chain_walk:
    output:
        "<results>/baselines/chain_walk_seed{seed}.csv",
    log:
        "<logs>/baselines/chain_walk_seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "baselines.score_chain_walk",
            lambda w: dict(
                walk=pick(CHAIN, WALK_KEYS),
                seed=int(w.seed),
                lams=log_grid(**BASELINES["lams"]),
                kernel_widths=log_grid(**BASELINES["kernel_widths"]),
                **pick(BASELINES, ["n_tasks", "log_noise", "max_policies"]),
                **pick(CHAIN, ["n_rows", *FQI_KEYS]),
            ),
        ),
    shell:
        RUN


rule baselines_blackjack:
    output:
        "<results>/baselines/blackjack_seed{seed}.csv",
    log:
        "<logs>/baselines/blackjack_seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "baselines.score_blackjack",
            lambda w: dict(
                game=blackjack_game("hit_stay"),
                seed=int(w.seed),
                **pick(BLACKJACK, ["episodes", "evaluation_hands"]),
                **pick(BASELINES, ["step_power", "exploration", "trace_decay"]),
            ),
        ),
    shell:
        RUN


rule baselines_table:
    input:
        "<results>/tables/fig_blackjack.csv",
        expand(rules.baselines_chain_walk.output[0], seed=seeds(BASELINES["max_seeds"])),
        expand(rules.baselines_blackjack.output[0], seed=seeds(config["blackjack"]["max_seeds"])),
    output:
        "<results>/tables/fig_baselines.csv",
    log:
        "<logs>/baselines/table.log",
    conda:
        ENV
    params:
        call=job("baselines_tables.summarise"),
    shell:
        RUN


figure("fig_baselines")
