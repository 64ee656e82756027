"""From the tidy table of a study's runs to choices of λ, summaries and paired differences."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sfqi.replication.statistics import mean_interval

# Only some kinds of method record these.
OPTIONAL = ["lam", "setting", "status", "certified"]


@dataclass(frozen=True)
class Results:
    """What a study found.

    Attributes:
        runs: One row for each point, method, seed and λ. `loss` is the study's metric.
        keys: The columns that name a point.
        tunings: The ways to choose λ that the study asked for.
    """

    runs: pd.DataFrame
    keys: list[str]
    tunings: list[str]

    @property
    def _names(self) -> list[str]:
        return ["method", *self.keys, "tuning"]

    def _groups(self, table: pd.DataFrame) -> Any:
        return table.groupby(self._names, dropna=False, sort=False)

    @cached_property
    def _runs(self) -> pd.DataFrame:
        return self.runs.reindex(columns=self.runs.columns.union(OPTIONAL, sort=False))

    @cached_property
    def _chosen(self) -> pd.DataFrame:
        parts = []
        for (*_, tuning), runs in self._groups(self._runs):
            best, held_out = choose(runs)
            parts += [best] if tuning == "logs" else [best, held_out.assign(tuning="held_out")]
        return pd.concat(parts, ignore_index=True)

    def seeds(self, *tunings: str) -> pd.DataFrame:
        """One row for each method, point, tuning and seed: the run at the λ that was chosen."""
        return self._chosen[self._chosen["tuning"].isin(tunings or self.tunings)]

    def points(self, measure: str = "regret", **extras: Any) -> pd.DataFrame:
        """One row for each method, point and tuning: the mean over seeds, and its 95% interval.

        `held_out` is the mean when each seed's λ is chosen on the others. `edge_gain` is what a λ
        on the grid's edge saves over the next one. `extras` are pandas's named aggregations.
        """
        runs, rows = self._runs, []
        sources = runs.assign(tuning=runs["tuning"].replace("oracle", "held_out"))
        grids = {
            str(name): group for table in (sources, runs) for name, group in self._groups(table)
        }
        others = {str(name): group for name, group in self._groups(self._chosen)}
        for name, seeds in self._groups(self.seeds()):
            mean, low, high = mean_interval(seeds[measure])
            grid, lam = grids[str(name)], seeds["lam"].dropna().median()
            held_out = others.get(str((*name[:-1], "held_out")), seeds[:0])[measure].mean()
            by_lam, is_oracle = grid.groupby("lam")[measure].mean(), name[-1] == "oracle"
            has_edge = is_oracle and len(by_lam) > 1 and lam in by_lam.index[[0, -1]]
            gain = by_lam.iloc[1 if lam == by_lam.index[0] else -2] - mean if has_edge else np.nan
            rows.append(
                dict(zip(self._names, name, strict=True))
                | {measure: mean, "ci_low": low, "ci_high": high}
                | {"held_out": held_out if is_oracle else np.nan, "lam": lam}
                | {"lam_on_edge": seeds["lam_on_edge"].any(), "edge_gain": gain}
                | {"seeds": len(seeds), "fqi_converged": seeds["status"].eq("converged").sum()}
                | {"fqi_diverged": seeds["status"].eq("diverged").sum()}
                | {"uncertified_runs": grid["certified"].eq(False).sum()}
                | {"note": seeds["note"].iloc[0]}
                | {key: seeds[column].agg(how) for key, (column, how) in extras.items()}
            )
        return pd.DataFrame(rows)

    def paired(self, baseline: str, measure: str = "regret") -> pd.DataFrame:
        """Each other method less the baseline, seed by seed, with Student's 95% interval.

        `probability_of_improvement` is the share of seeds in which the method has the lower
        value, with a tie as half.
        """
        seeds, on = self.seeds(), [*self.keys, "tuning", "seed"]
        is_baseline = seeds["method"] == baseline
        theirs = seeds.loc[is_baseline, [*on, measure, "note"]]
        both, rows = seeds[~is_baseline].merge(theirs, on=on, suffixes=("", "_baseline")), []
        for name, pairs in self._groups(both):
            differences = pairs[measure] - pairs[f"{measure}_baseline"]
            wins = np.mean((1 - np.sign(differences)) / 2)
            notes = pairs["note"].iloc[0], pairs["note_baseline"].iloc[0]
            note = "; ".join(filter(None, [notes[0], notes[1] and f"baseline: {notes[1]}"]))
            rows.append([*name, baseline, *mean_interval(differences), wins, len(pairs), note])
        columns = ["baseline", "difference", "low", "high", "probability_of_improvement"]
        return pd.DataFrame(rows, columns=[*self._names, *columns, "seeds", "note"])


def choose(runs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each seed's run at the setting with the least mean loss, and at the best for the other seeds.

    With one seed there are no others, and the second table is empty.
    """
    runs = runs.sort_values(["seed", "setting", "lam"])
    losses = runs["loss"].fillna(np.inf).to_numpy().reshape(runs["seed"].nunique(), -1)
    firsts = np.arange(len(losses)) * losses.shape[1]
    others = [np.delete(losses, seed, axis=0).sum(axis=0).argmin() for seed in range(len(losses))]
    held_out = runs.iloc[firsts + others]
    return runs.iloc[firsts + losses.sum(axis=0).argmin()], held_out[
        : len(runs) * (len(losses) > 1)
    ]


def laid_out(table: pd.DataFrame, keys: list[str], columns: list[str]) -> pd.DataFrame:
    """A published table: sorted by its keys, with these columns after them."""
    return table.sort_values(keys, kind="stable").reindex(columns=[*keys, *columns])
