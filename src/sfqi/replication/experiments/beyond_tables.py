"""From the per-seed scores of our own methods to their tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from sfqi.replication.statistics import mean_interval

Rows = list[dict[str, Any]]


def _read(inputs: list[Path]) -> pd.DataFrame:
    return pd.concat(map(pd.read_csv, inputs))


def _regret(values: pd.Series) -> dict[str, Any]:
    mean, low, high = mean_interval(values)
    return {"relative_regret": mean, "ci_low": low, "ci_high": high, "seeds": len(values)}


def ratio(ours: pd.Series, theirs: pd.Series) -> dict[str, float]:
    """The ratio of two means over the same seeds, with a 95% interval by the delta method."""
    value = ours.mean() / theirs.mean()
    _, low, high = mean_interval(value + (ours - value * theirs) / theirs.mean())
    return {"ratio": value, "ratio_low": low, "ratio_high": high}


def against_oracle(inputs: list[Path]) -> tuple[Rows, Rows]:
    """`fig_beyond`, whose ratios are to the thesis's GL-FQI, and `lambda_from_logs`."""
    points, choices, pairs = [], [], []
    for (k, d), cell in _read(inputs).groupby(["log_noise", "n_features"]):
        chosen, on_edge = {}, {}
        for method, runs in cell.groupby("method"):
            on_edge[method] = False
            if str(method).startswith("gl_oracle"):
                lam = runs.groupby("lam")["relative_regret"].mean().idxmin()
                on_edge[method] = lam in (runs["lam"].min(), runs["lam"].max())
                runs = runs[runs["lam"] == lam]
            chosen[method] = runs.set_index("seed")
        regrets = pd.DataFrame({name: runs["relative_regret"] for name, runs in chosen.items()})
        points += [
            {"method": method, "log_noise": k, "n_features": d}
            | _regret(regrets[method])
            | ratio(regrets[method], regrets["gl_oracle_mean"])
            | {
                "ratio_to_intercept": regrets[method].mean()
                / regrets["gl_oracle_intercept"].mean(),
                "median_lam": runs["lam"].median(),
                "lam_on_edge": on_edge[method],
                "fqi_diverged": (runs["status"] == "diverged").sum(),
            }
            for method, runs in chosen.items()
        ]
        pairs.append(regrets[["gl", "gl_oracle_intercept"]])
        choices.append(_choice(k, pairs[-1]))
    return points, [*choices, _choice("all", pd.concat(pairs).groupby("seed").mean())]


def _choice(log_noise: object, regrets: pd.DataFrame) -> dict[str, Any]:
    logs, oracle = regrets["gl"], regrets["gl_oracle_intercept"]
    means = {"from_logs": logs.mean(), "oracle": oracle.mean()}
    return {"log_noise": log_noise, **means, **ratio(logs, oracle), "seeds": len(logs)}


def auto(inputs: list[Path]) -> tuple[Rows, pd.DataFrame, pd.DataFrame]:
    """Auto against the best single method; every method's regret; and auto's CPU time."""
    scores, rows = _read(inputs), []
    for problem, runs in scores.groupby("problem", sort=False):
        regrets = runs.pivot(index="seed", columns="method", values="regret")
        best = regrets.drop(columns="auto").mean().idxmin()
        picks = runs.loc[runs["method"] == "auto", "picked"].value_counts().sort_index()
        rows.append(
            {"problem": problem, "auto": regrets["auto"].mean(), "best_method": best}
            | {"best": regrets[best].mean(), **ratio(regrets["auto"], regrets[best])}
            | {
                "picks": ", ".join(f"{name} {n}" for name, n in picks.items()),
                "seeds": len(regrets),
            }
        )
    means = scores.pivot_table("regret", "method", "problem", sort=False).reset_index()
    timed = scores[scores["method"] == "auto"].groupby(["problem", "n_tasks", "n_features"])
    return rows, means, timed["seconds"].agg(median="median", longest="max").reset_index()


def negative_transfer(inputs: list[Path]) -> pd.DataFrame:
    """Rates and mean errors over seeds. `harmed` is how often sharing truly raised the error."""
    scores = _read(inputs).assign(harmed=lambda s: s["shared_error"] > s["own_error"])
    groups = scores.groupby(["method", "n_rows"])
    return groups.mean().assign(seeds=groups.size()).reset_index()


def new_tasks(inputs: list[Path]) -> Rows:
    return [
        {"method": method, "samples": samples} | _regret(runs["relative_regret"])
        for (method, samples), runs in _read(inputs).groupby(["method", "samples"])
    ]
