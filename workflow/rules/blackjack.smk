# The talk's blackjack experiment, and the strategy charts.

BLACKJACK = config["blackjack"]


rule blackjack_fit:
    output:
        "<results>/blackjack/{variant}_seed{seed}.csv",
    log:
        "<logs>/blackjack/{variant}_seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "blackjack.score_fits",
            lambda w: dict(
                game=blackjack_game(w.variant),
                seed=int(w.seed),
                lam_shares=log_grid(**BLACKJACK["lam_shares"]),
                **pick(BLACKJACK, ["methods", "episodes", "evaluation_hands", *FQI_KEYS]),
            ),
        ),
    shell:
        RUN


rule blackjack_table:
    input:
        expand(
            rules.blackjack_fit.output[0],
            variant=["hit_stay", "double"],
            seed=seeds(BLACKJACK["max_seeds"]),
        ),
    output:
        "<results>/tables/fig_blackjack.csv",
        "<results>/tables/fig_blackjack_seeds.csv",
        "<results>/tables/fig_strategy.csv",
    log:
        "<logs>/blackjack/table.log",
    conda:
        ENV
    params:
        call=job("blackjack_tables.summarise"),
    shell:
        RUN


figure("fig_blackjack")
figure("fig_strategy")
table("fig_blackjack_seeds")
