"""The results as Markdown."""

import pandas as pd


def markdown(rows: list[dict]) -> str:
    table = pd.DataFrame(rows).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def milliseconds(status: str, seconds: float) -> str:
    prefix = {"accurate": "", "limit": "> "}.get(status)
    return status if prefix is None else prefix + number(1000 * seconds)


def leads(results: pd.DataFrame) -> pd.DataFrame:
    """For each case, the best peer's time over sfqi's. It is a lower bound if no peer finished."""
    results = results.set_index("case")
    ours = results[results.solver == "sfqi"]
    peers = results[(results.solver != "sfqi") & results.seconds.notna()]
    best = peers.sort_values(["is_best_peer", "seconds"], ascending=[False, True])
    best = best.groupby("case").head(1).reindex(ours.index)
    lead, is_bound = best.seconds / ours.seconds, ~best.is_best_peer
    return ours.assign(peer=best.solver, peer_seconds=best.seconds, lead=lead, is_bound=is_bound)


def summary_table(cells: pd.DataFrame) -> str:
    """From `leads`."""
    return markdown(
        [
            {
                "Penalty": penalty,
                "Cells": len(rows),
                "Median lead": f"{rows.lead.median():.1f}×",
                "Smallest": f"{rows.lead.min():.1f}×",
                "Cells with 5× or more": (rows.lead >= 5).sum(),
            }
            for penalty, rows in [*cells.groupby("penalty"), ("all", cells)]
        ]
    )


def lead_table(results: pd.DataFrame) -> str:
    rows = []
    for row in leads(results).itertuples():
        line = {"Penalty": row.penalty, "T": row.n_tasks, "n": f"{row.n_rows:,}"}
        line |= {"d": f"{row.n_features:,}", "Solves": row.n_solves}
        bound = "> " * row.is_bound
        line |= {"sfqi, ms": number(1000 * row.seconds)}
        line |= {"Best peer": "none finished" if bound else row.peer}
        rows.append(line | {"Lead": f"{bound}{row.lead:.1f}×"})
    return markdown(rows)
