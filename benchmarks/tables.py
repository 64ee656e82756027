"""The results as Markdown."""

import pandas as pd
from cases import CASES

LEADS = {"sfqi_certified": "Lead at the default tolerance", "sfqi": "Lead at equal accuracy"}


def markdown(rows: list[dict]) -> str:
    table = pd.DataFrame(rows).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def milliseconds(row: pd.Series) -> str:
    if row.status == "crash":
        return "crashed"
    prefix = {"accurate": "", "limit": "> ", "inaccurate": "missed after "}[row.status]
    return prefix + number(1000 * row.seconds)


def speed_tables(speed: pd.DataFrame) -> str:
    """The lead over the best peer, then every solver's time."""
    summary, times = [], []
    for name, rows in speed.groupby("case", sort=False):
        case, rows = CASES[name], rows.set_index("solver")
        times.append({"Case (ms)": case} | {s: milliseconds(row) for s, row in rows.iterrows()})
        if "sfqi" not in rows.index:
            continue
        ours, line = rows.loc["sfqi"], {"Case": case}
        peers = rows[rows.index.isin(case.peers) & rows.status.isin(["accurate", "limit"])]
        if len(peers):
            best = peers.loc[peers.seconds.idxmin()]
            line["Best peer"], bound = best.name, "> " if best.status == "limit" else ""
            for solver, title in LEADS.items():
                if solver in rows.index:
                    line[title] = f"{bound}{number(best.seconds / rows.seconds[solver])}×"
            if pd.notna(ours.get("least_ratio")):
                line["In single rounds"] = f"{ours.least_ratio:.0f} to {ours.most_ratio:.0f}"
        if case.n_solves > 1:
            line["Passes per warm solve"] = f"{ours.warm_passes:.2g}"
        summary.append(line)
    return "\n\n".join(markdown(table) for table in (summary, times) if table)


def leads(speed: pd.DataFrame) -> pd.Series:
    """For each case, the best peer's time over sfqi's at its default tolerance."""
    times = speed[speed.status.isin(["accurate", "limit"])]
    seconds = times.pivot(index="case", columns="solver", values="seconds")
    return seconds.drop(columns=list(LEADS)).min(axis=1) / seconds["sfqi_certified"]


def scaling_table(scaling: pd.DataFrame) -> str:
    return markdown(
        [
            {
                "Case": row.case,
                "ms": number(1000 * row.seconds) + ("" if row.converged else " (not converged)"),
                "Design, MB": number(row.design_mb),
                "Allocated, MB": number(row.allocated_mb),
                "Both / design": f"{row.total_over_design:.1f}",
            }
            for row in scaling.itertuples()
        ]
    )
