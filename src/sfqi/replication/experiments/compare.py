"""A user's own study: any methods on any domain, declared in the config."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, model_validator

from sfqi.domains.suite import locate
from sfqi.replication.plan import combinations, tables
from sfqi.replication.settings import Bias, Config, Count, Iteration, LogGrid, Several, Share, typed
from sfqi.replication.study.latex import booktabs
from sfqi.replication.study.methods import Entry, Methods, check_grid_is_used
from sfqi.replication.study.results import Results
from sfqi.replication.study.study import Study, Tuning, defaults, domain_of
from sfqi.replication.study.workflow import Tables

LAMS = LogGrid(low=0.001, high=100, count=11)
PUBLISHED = Path(__file__).parents[4] / "reports/tables"
# What the study adds to a domain's own measures, and of that what no table shows.
SHOWN = ["lam", "lam_on_edge", "status", "iterations", "note"]
HIDDEN = ["loss", "seconds", "setting", "bias", "cycling", "picked", "transfer", "strategy"]


def _domain(name: str) -> str:
    defaults(locate(name)[0])
    return name


DomainName = Annotated[str, AfterValidator(_domain)]
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Compare(Iteration):
    """Your own study. The default run includes it once you change it."""

    key = "compare"

    domain: Annotated[Several[DomainName], OneOrMore] = ["chain_walk"]
    """A name of the suite, or a class with `draw` as `module:Name`. A list makes it an axis."""
    options: dict[str, Annotated[Any, BeforeValidator(typed)]] = {}
    """The domain's settings. A list makes one an axis."""
    methods: Methods = ["ridge", "lasso", "gl", "fl"]
    """Names, `module:Name` for your own, or mappings with `method`, `label` and its options."""
    n_tasks: Annotated[Several[Count], OneOrMore] = [3, 10]
    """The values of T."""
    n_rows: Annotated[Several[Count], OneOrMore] = [15, 30, 60]
    """Rows a task."""
    discount: Annotated[Several[Share], OneOrMore] | None = None
    """The values of γ, if not the domain's own."""
    x: str = "n_rows"
    """The axis that the figure runs along. The others make its panels."""
    tuning: Annotated[Several[Tuning], OneOrMore] = ["oracle"]
    """How λ is chosen: `oracle`, `held_out` (on the other seeds) or `logs`."""
    baseline: str | None = None
    """The method that the others are paired with. By default, the first."""
    overlay: str | None = None
    """Published curves to draw too: `fig_6_1`, `fig_6_4`, or a CSV file."""
    lams: LogGrid = LAMS
    """The grid of λ, for `oracle` and `held_out`."""
    max_seeds: Count = 10
    """Seeds of each point."""
    bias: Bias = "intercept"
    """Every method's: a fitted `intercept`, the thesis's `mean` of the targets, or `none`."""

    def study(self, seeds: range) -> Study:
        axes: dict[str, Any] = {"domain": self.domain} if len(self.domain) > 1 else {}
        axes |= self.pick("n_tasks", "n_rows", *["discount"] * bool(self.discount))
        settings, known = {}, defaults(locate(self.domain[0])[0])
        for name, value in self.options.items():
            if name in (*axes, "domain", "method", "seed", "tuning", "lam", "regret"):
                raise ValueError(f"options: {name} is a setting of the study, not of the domain")
            # A setting whose value is itself a list varies only as a list of lists.
            takes_list = isinstance(known.get(name), list)
            if isinstance(value, list) and (not takes_list or list in map(type, value)):
                if not value or any(each in value[:index] for index, each in enumerate(value)):
                    raise ValueError(f"options: list each value of {name} once")
                axes[name] = value
            elif name == self.x:
                axes[name] = [value]
            else:
                settings[name] = value
        grid = self.lams.values
        return Study(
            self.domain[0], self.methods, axes, seeds, grid, self.tuning, settings, self.fqi
        )

    @property
    def baseline_label(self) -> str:
        entries = list(map(Entry.of, self.methods))
        for field in ("label", "method"):
            found = [e.label for e in entries if self.baseline in (None, getattr(e, field))]
            if len(found) == 1 or not self.baseline:
                return found[0]
        raise ValueError(f"baseline must be one of {', '.join(entry.label for entry in entries)}")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        study = self.study(range(self.max_seeds))
        study.check()
        if self.x not in study.axes:
            raise ValueError(f"x must be an axis: {', '.join(study.axes)}, or one of the options")
        if self.lams != LAMS:
            if self.tuning == ["logs"]:
                raise ValueError(
                    "tuning from the logs searches for λ itself, and would ignore lams"
                )
            check_grid_is_used(self.methods)
        _ = self.baseline_label, published(self, study)
        return self


def published(setup: Compare, study: Study) -> list[dict[Any, Any]]:
    """The overlay's rows that match the study's settings, within its range of `x`."""
    if not setup.overlay:
        return []
    is_ours = setup.overlay in ("fig_6_1", "fig_6_4")
    path = PUBLISHED / f"{setup.overlay}.csv" if is_ours else Path(setup.overlay)
    if not path.is_file():
        raise ValueError(f"overlay: there is no file {path}; give fig_6_1, fig_6_4 or a CSV file")
    if is_ours and {locate(name)[0] for name in setup.domain} != {locate("chain_walk")[0]}:
        raise ValueError(f"overlay: {setup.overlay} is of the chain walk")
    table = pd.read_csv(path, dtype={"method": str})
    table["regret"] = table.get("relative_regret", table.get("regret"))
    if "method" not in table or table["regret"].dtype.kind not in "if":
        raise ValueError(f"overlay: {path} needs the columns method and regret")
    fixed = defaults(locate(study.domain)[0]) | dict(study.settings)
    wanted = {name: [value] for name, value in fixed.items()} | dict(study.axes)
    shared = [name for name in wanted if name in table]
    for name in shared:
        rows = table[name].isin(wanted[name])
        if name == setup.x and table[name].dtype.kind in "if":
            rows = table[name].between(min(wanted[name]), max(wanted[name]))
        if not rows.any():
            has = ", ".join(map(str, sorted(set(table[name]))))
            raise ValueError(f"overlay: {setup.overlay} has {name} {has}, not {wanted[name][0]}")
        table = table[rows]
    return table[["method", *shared, "regret"]].to_dict("records")


def rules(config: Config) -> list[Tables]:
    setup = config[Compare]
    study = setup.study(config.seed_range(setup.max_seeds))
    replace(study, methods=[]).check()
    domains = [domain_of(study.draw(point, 0)) for point in combinations(**study.axes)]
    is_relative = all(getattr(domain, "relative", False) for domain in domains)
    plot = {
        "x": setup.x,
        "panels": [name for name in study.axes if name != setup.x],
        "ylabel": "Relative regret" if is_relative else "Regret",
        "overlay": published(setup, study),
    }
    outputs = tables("fig_compare", "fig_compare_seeds", "fig_compare_paired")
    outputs.append("tables/fig_compare_paired.tex")
    arguments = {"baseline": setup.baseline_label}
    return [Tables([study], summarise, outputs, arguments, plot, on_request=setup == Compare())]


def summarise(
    results: Results, baseline: str, latex: bool = True
) -> tuple[pd.DataFrame | str, ...]:
    """The points, the seeds, and the paired differences as a table and as LaTeX."""
    seeds, paired = results.seeds().drop(columns=HIDDEN, errors="ignore"), results.paired(baseline)
    first = ["method", *results.keys, "tuning", "seed", "regret", *SHOWN]
    seeds = seeds.reindex(
        columns=pd.Index(first).union(seeds.dropna(axis=1, how="all").columns, sort=False)
    )
    return results.points(), seeds, paired, *[booktabs(paired, results.keys)] * latex
