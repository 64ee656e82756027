# Synthetic regression: Figures 6.2 and 6.3, the theorems' rates, and the illustrations.

ILLUSTRATIONS = ["fig_3_1", "fig_3_2", "fig_5_1"]
SYNTHETIC, RATES = dict(config["synthetic"]), dict(config["fig_rates"])
SYNTHETIC_SEEDS, RATES_SEEDS = seeds(SYNTHETIC.pop("max_seeds")), seeds(RATES.pop("max_seeds"))
SYNTHETIC["lams"] = log_grid(**SYNTHETIC["lams"])


rule synthetic_fit:
    output:
        "<results>/{experiment,fig_6_[23]}/seed{seed}.csv",
    log:
        "<logs>/{experiment}/seed{seed}.log",
    conda:
        ENV
    params:
        call=job(
            "synthetic.scores", lambda w: dict(SYNTHETIC, **config[w.experiment], seed=int(w.seed))
        ),
    shell:
        RUN


rule synthetic_table:
    input:
        expand(
            "<results>/{{experiment}}/seed{seed}.csv",
            seed=SYNTHETIC_SEEDS,
        ),
    output:
        "<results>/tables/{experiment,fig_6_[23]}.csv",
        "<results>/tables/{experiment,fig_6_[23]}_seeds.csv",
    log:
        "<logs>/{experiment}/table.log",
    conda:
        ENV
    params:
        call=job("synthetic_tables.summarise_errors"),
    shell:
        RUN


rule rates_fit:
    output:
        "<results>/fig_rates/seed{seed}.csv",
    log:
        "<logs>/fig_rates/seed{seed}.log",
    conda:
        ENV
    params:
        call=job("rates.scores", lambda w: dict(RATES, seed=int(w.seed))),
    shell:
        RUN


rule rates_table:
    input:
        expand(rules.rates_fit.output, seed=RATES_SEEDS),
    output:
        "<results>/tables/fig_rates.csv",
        "<results>/tables/fig_rates_seeds.csv",
    log:
        "<logs>/fig_rates/table.log",
    conda:
        ENV
    params:
        call=job("synthetic_tables.summarise_rates"),
    shell:
        RUN


rule illustration_tables:
    output:
        expand("<results>/tables/{name}.csv", name=ILLUSTRATIONS),
    log:
        "<logs>/illustrations.log",
    conda:
        ENV
    params:
        call=job("explanatory.tables"),
    shell:
        RUN


for name in ILLUSTRATIONS:
    figure(name)

for name in ["fig_6_2", "fig_6_3", "fig_rates"]:
    figure(name)
    table(f"{name}_seeds")
