# Our own methods, which are no part of the replication.


def chain_tasks(section):
    return dict(
        walk=pick(CHAIN, WALK_KEYS), n_rows=CHAIN["n_rows"], n_tasks=config[section]["n_tasks"]
    )


def auto_settings(problem, wildcards):
    return dict(problem=problem, seed=int(wildcards.seed), singles=config["auto"]["singles"])


rule beyond_fit:
    output:
        RESULTS + "/beyond/seed{seed}.csv",
    log:
        LOGS + "/beyond/seed{seed}.log",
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
        RESULTS + "/tables/fig_beyond.csv",
        RESULTS + "/tables/lambda_from_logs.csv",
    log:
        LOGS + "/beyond/table.log",
    conda:
        ENV
    params:
        call=job("beyond_tables.against_oracle"),
    shell:
        RUN


rule auto_chain_fit:
    output:
        RESULTS + "/auto/{problem,plain|rotated}_seed{seed}.csv",
    log:
        LOGS + "/auto/{problem}_seed{seed}.log",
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
        RESULTS + "/auto/blackjack_seed{seed}.csv",
    log:
        LOGS + "/auto/blackjack_seed{seed}.log",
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
            f"{RESULTS}/auto/{problem}_seed{seed}.csv"
            for problem in ("plain", "rotated", "blackjack")
            for seed in seeds(config["auto"]["max_seeds"][problem])
        ],
    output:
        RESULTS + "/tables/auto.csv",
        RESULTS + "/tables/auto_methods.csv",
        RESULTS + "/tables/auto_times.csv",
    log:
        LOGS + "/auto/table.log",
    conda:
        ENV
    params:
        call=job("beyond_tables.auto"),
    shell:
        RUN


rule negative_transfer_fit:
    output:
        RESULTS + "/negative_transfer/scores.csv",
    log:
        LOGS + "/negative_transfer/scores.log",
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
        RESULTS + "/tables/negative_transfer.csv",
    log:
        LOGS + "/negative_transfer/table.log",
    conda:
        ENV
    params:
        call=job("beyond_tables.negative_transfer"),
    shell:
        RUN


rule new_tasks_fit:
    output:
        RESULTS + "/new_tasks/seed{seed}.csv",
    log:
        LOGS + "/new_tasks/seed{seed}.log",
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
        RESULTS + "/tables/fig_new_tasks.csv",
    log:
        LOGS + "/new_tasks/table.log",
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
