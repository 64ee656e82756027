"""Paired differences as a table for a paper."""

import pandas as pd

SYMBOLS = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": "$<$", ">": "$>$", "|": "$|$", "§": r"$\mathsection$", "λ": r"$\lambda$",
    "γ": r"$\gamma$", "ε": r"$\varepsilon$", "ρ": r"$\rho$", "σ": r"$\sigma$", "κ": r"$\kappa$",
    "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$", "−": "$-$", "±": r"$\pm$", "[": "{[}",
    **{character: "\\" + character for character in "&%$#_{}"},
}  # fmt: skip
HEADINGS = {"n_tasks": "$T$", "n_rows": "$n$", "discount": r"$\gamma$"}


def _escaped(value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return "".join(SYMBOLS.get(character, character) for character in text)


def booktabs(paired: pd.DataFrame, keys: list[str]) -> str:
    """A `tabular` of `Results.paired`, which needs the package booktabs. Notes stand below it."""
    names, notes = ["method", *keys, "tuning"], list(dict.fromkeys(filter(None, paired["note"])))
    baseline = _escaped(paired["baseline"].iloc[0]) if len(paired) else "baseline"
    head = [HEADINGS.get(name) or _escaped(name.replace("_", " ").capitalize()) for name in names]
    lines = [[*head, f"Regret less {baseline}'s", r"95\% interval", "$P$(better)"]]
    for row in paired.to_dict("records"):
        cells = [_escaped(row[name]) for name in names]
        cells[0] += f"$^{{{notes.index(row['note']) + 1}}}$" if row["note"] else ""
        interval = f"$[{row['low']:.3f}, {row['high']:.3f}]$" if row["seeds"] > 1 else "--"
        chance = f"{row['probability_of_improvement']:.2f}"
        lines.append([*cells, f"${row['difference']:.3f}$", interval, chance])
    heading, *body = (" & ".join(cells) + r" \\" for cells in lines)
    feet = [
        rf"\multicolumn{{{len(lines[0])}}}{{l}}{{\footnotesize $^{{{n}}}${_escaped(note)}}} \\"
        for n, note in enumerate(notes, 1)
    ]
    start = rf"\begin{{tabular}}{{{'l' * len(names)}rcr}}"
    rows = [start, r"\toprule", heading, r"\midrule", *body, r"\bottomrule", *feet]
    return "\n".join([*rows, r"\end{tabular}", ""])
