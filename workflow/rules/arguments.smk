# From the config and the wildcards to the settings and inputs of jobs.

import re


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


def blackjack_game(variant):
    game = pick(BLACKJACK, ["decks", "tie_payoff", "reshuffle_at", "share_edges"])
    return dict(variant=variant, **game)


def notebook_code(wildcards):
    """A hash of the modules that a notebook imports."""
    text = Path(f"workflow/notebooks/{wildcards.name}.ipynb").read_text("utf-8")
    return fingerprint(Path("src"), *re.findall(r"(?:from|import) (sfqi[\w.]*)", text))


def chain_tasks(section):
    return dict(
        walk=pick(CHAIN, WALK_KEYS), n_rows=CHAIN["n_rows"], n_tasks=config[section]["n_tasks"]
    )


def auto_settings(problem, wildcards):
    return dict(problem=problem, seed=int(wildcards.seed), singles=config["auto"]["singles"])
