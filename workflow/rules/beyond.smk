# Our own methods, which are no part of the replication.


rule beyond_fit:
    output:
        "<results>/beyond/seed{seed}.csv",
    log:
        "<logs>/beyond/seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "beyond.against_oracle",
            lambda w: dict(
                seed=int(w.seed),
                lams=log_grid(**config["beyond"]["lams"]),
                **chain_tasks("beyond"),
                **pick(config["beyond"], ["log_noise", "convex_up_to"]),
                **pick(CHAIN, ["max_iterations", "tol", "solver_tol"]),
            ),
        ),
    shell:
        RUN


rule beyond_table:
    input:
        expand(rules.beyond_fit.output[0], seed=seeds(config["beyond"]["max_seeds"])),
    output:
        "<results>/tables/fig_beyond.csv",
        "<results>/tables/lambda_from_logs.csv",
    log:
        "<logs>/beyond/table.log",
    conda:
        ENV
    params:
        call=job("beyond_tables.against_oracle"),
    shell:
        RUN


rule auto_chain_fit:
    output:
        "<results>/auto/{problem,plain|rotated}_seed{seed}.csv",
    log:
        "<logs>/auto/{problem}_seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "beyond.auto_on_chain",
            lambda w: dict(
                log_noise=config["auto"]["log_noise"][w.problem],
                rotated=w.problem == "rotated",
                **chain_tasks("auto"),
                **auto_settings(w.problem, w),
            ),
        ),
    shell:
        RUN


rule auto_blackjack_fit:
    output:
        "<results>/auto/blackjack_seed{seed}.csv",
    log:
        "<logs>/auto/blackjack_seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "beyond.auto_on_blackjack",
            lambda w: dict(
                game=blackjack_game("hit_stay"),
                episodes=config["auto"]["episodes"],
                evaluation_hands=BLACKJACK["evaluation_hands"],
                **auto_settings("blackjack", w),
            ),
        ),
    shell:
        RUN


rule auto_table:
    input:
        [
            f"<results>/auto/{problem}_seed{seed}.csv"
            for problem in config["auto"]["problems"]
            for seed in seeds(config["auto"]["max_seeds"][problem])
        ],
    output:
        "<results>/tables/auto.csv",
        "<results>/tables/auto_methods.csv",
        "<results>/tables/auto_times.csv",
    log:
        "<logs>/auto/table.log",
    conda:
        ENV
    params:
        call=job("beyond_tables.auto"),
    shell:
        RUN


rule negative_transfer_fit:
    output:
        "<results>/negative_transfer/scores.csv",
    log:
        "<logs>/negative_transfer/scores.log",
    conda:
        ENV
    params:
        call=job(
            "beyond.negative_transfer",
            lambda w: dict(
                seeds=list(seeds(config["negative_transfer"]["max_seeds"])),
                **pick(
                    config["negative_transfer"],
                    ["n_tasks", "n_features", "n_rows", "spread", "methods"],
                ),
            ),
        ),
    shell:
        RUN


rule negative_transfer_table:
    input:
        rules.negative_transfer_fit.output,
    output:
        "<results>/tables/negative_transfer.csv",
    log:
        "<logs>/negative_transfer/table.log",
    conda:
        ENV
    params:
        call=job("beyond_tables.negative_transfer"),
    shell:
        RUN


rule new_tasks_fit:
    output:
        "<results>/new_tasks/seed{seed}.csv",
    log:
        "<logs>/new_tasks/seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "beyond.new_tasks",
            lambda w: dict(
                seed=int(w.seed),
                **chain_tasks("new_tasks"),
                **pick(config["new_tasks"], ["log_noise", "n_new", "samples"]),
            ),
        ),
    shell:
        RUN


rule new_tasks_table:
    input:
        expand(rules.new_tasks_fit.output[0], seed=seeds(config["new_tasks"]["max_seeds"])),
    output:
        "<results>/tables/fig_new_tasks.csv",
    log:
        "<logs>/new_tasks/table.log",
    conda:
        ENV
    params:
        call=job("beyond_tables.new_tasks"),
    shell:
        RUN


figure("fig_beyond")
figure("fig_new_tasks")
table("lambda_from_logs")
table("auto")
table("auto_methods")
table("auto_times")
table("negative_transfer")
