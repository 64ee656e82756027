# Synthetic regression: Figures 6.2 and 6.3, the theorems' rates, and the illustrations.

ILLUSTRATIONS = ["fig_3_1", "fig_3_2", "fig_5_1"]


def one_seed(section, wildcards):
    settings = {key: value for key, value in config[section].items() if key != "max_seeds"}
    return settings | {"seed": int(wildcards.seed)}


def synthetic_settings(wildcards):
    lams = log_grid(**config["synthetic"]["lams"])
    return one_seed("synthetic", wildcards) | config[wildcards.experiment] | {"lams": lams}


rule synthetic_fit:
    output:
        RESULTS + "/{experiment,fig_6_[23]}/seed{seed}.csv",
    log:
        LOGS + "/{experiment}/seed{seed}.log",
    conda:
        ENV
    params:
        call=job("synthetic.scores", synthetic_settings),
    shell:
        RUN


rule synthetic_table:
    input:
        expand(
            RESULTS + "/{{experiment}}/seed{seed}.csv",
            seed=seeds(config["synthetic"]["max_seeds"]),
        ),
    output:
        RESULTS + "/tables/{experiment,fig_6_[23]}.csv",
        RESULTS + "/tables/{experiment,fig_6_[23]}_seeds.csv",
    log:
        LOGS + "/{experiment}/table.log",
    conda:
        ENV
    params:
        call=job("synthetic_tables.summarise_errors"),
    shell:
        RUN


rule rates_fit:
    output:
        RESULTS + "/fig_rates/seed{seed}.csv",
    log:
        LOGS + "/fig_rates/seed{seed}.log",
    conda:
        ENV
    params:
        call=job("rates.scores", lambda w: one_seed("fig_rates", w)),
    shell:
        RUN


rule rates_table:
    input:
        expand(rules.rates_fit.output, seed=seeds(config["fig_rates"]["max_seeds"])),
    output:
        RESULTS + "/tables/fig_rates.csv",
        RESULTS + "/tables/fig_rates_seeds.csv",
    log:
        LOGS + "/fig_rates/table.log",
    conda:
        ENV
    params:
        call=job("synthetic_tables.summarise_rates"),
    shell:
        RUN


rule illustration_tables:
    output:
        expand(RESULTS + "/tables/{name}.csv", name=ILLUSTRATIONS),
    log:
        LOGS + "/illustrations.log",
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
