"""What an experiment declares its settings with. The schema and the reference come from these."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from sfqi.regression.penalties import PENALTIES

# In inches: the text of the paper, and that of a plain two-column article.
TEXT_WIDTH = 6.48
FRESH = 70_000
Item = TypeVar("Item")
Section = TypeVar("Section", bound="Settings")


def _distinct(values: Sequence[Item]) -> Sequence[Item]:
    if any(value in values[:index] for index, value in enumerate(values)):
        raise ValueError("a value is listed twice")
    return values


def typed(value: Any) -> Any:
    """A value of no declared type. `--config` passes it as text, and YAML so reads 1e-3."""
    if isinstance(value, list):
        return list(map(typed, value))
    if isinstance(value, dict):
        return {key: typed(each) for key, each in value.items()}
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return {"true": True, "false": False, "null": None}.get(value.lower(), value)


def _penalty(name: str) -> str:
    if name not in PENALTIES:
        raise ValueError(f"the penalties are {', '.join(PENALTIES)}")
    return name


Several = Annotated[list[Item], Field(min_length=1), AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Bias = Literal["mean", "intercept", "none"]
Penalty = Annotated[str, AfterValidator(_penalty)]


class Settings(BaseModel):
    """A group of settings. A field's default is its paper scale, and its docstring is its help.

    With a `key` it is a section of the config, and `quick` and `extended` say what those scales
    change. Mappings are merged and lists are replaced.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    key: ClassVar[str] = ""
    quick: ClassVar[dict[str, Any]] = {}
    extended: ClassVar[dict[str, Any]] = {}

    def pick(self, *names: str) -> dict[str, Any]:
        """Some settings as a job's arguments, so that a change to the others does not rerun it."""
        return {name: getattr(self, name) for name in names}


class LogGrid(Settings):
    """`count` values from `low` to `high`, in equal ratios."""

    low: Positive
    high: Positive
    count: Count

    @property
    def values(self) -> list[float]:
        """Rounded, to be the same on every machine."""
        steps = max(self.count - 1, 1)
        exact = (self.low * (self.high / self.low) ** (i / steps) for i in range(self.count))
        return sorted({float(f"{value:.4g}") for value in exact})


class Iteration(Settings):
    """How fitted Q iteration runs."""

    bias: Bias = "mean"
    """The thesis's bias is the mean of the targets."""
    max_iterations: Count = 30
    """Iterations of FQI."""
    tol: Positive = 1e-4
    """FQI stops sooner once the targets move by less."""
    solver_tol: Positive = 1e-4
    """The relative duality gap of each regression."""

    @property
    def fqi(self) -> dict[str, Any]:
        """These settings alone, for a `Study`."""
        return self.pick(*Iteration.model_fields)


class Figures(Settings):
    """The look of every figure."""

    key = "figures"

    width: Annotated[float, Field(ge=2, le=20)] = TEXT_WIDTH
    """In inches. A column of LaTeX's two-column article takes 3.17."""


def _free_folder(name: str) -> str:
    if name.lower() in ("paper", "tables", "figures", "outside", "policies", "notebooks"):
        raise ValueError("the committed reports use that name")
    return name


class Config(Settings):
    """The settings of a whole run. Each experiment adds its sections."""

    quick = {"seeds": 2}
    extended = {"seeds": 100}

    scale: Literal["paper", "quick", "extended"] = "paper"
    """The full replication, a small grid that supports no conclusion, or a cluster's."""
    run: Annotated[str, Field(pattern=r"^\w[\w-]*$"), AfterValidator(_free_folder)] | None = None
    """Write to `results/RUN/` and `reports/RUN/`, which git ignores. Without it, a run of the
    paper scale with any changed setting is named `custom`."""
    seeds: Count | None = None
    """If set, the seeds of Figures 6.1 and 6.4. No other experiment then uses more."""
    first_seed: Annotated[int, Field(ge=0)] = 0
    """Pilots start from 1000. The seeds that decide the verdicts start 70,000 later."""
    outside_data: Annotated[str, Field(min_length=1)] = "data"
    """The folder that `snakemake outside` reads."""

    def __getitem__(self, section: type[Section]) -> Section:
        return getattr(self, section.key)

    def seed_range(self, most: int) -> range:
        return range(self.first_seed, self.first_seed + min(most, self.seeds or most))

    def fresh_seeds(self, most: int) -> range:
        """Those that decide the verdicts, and that no test or setting was chosen on."""
        seeds = self.seed_range(most)
        return range(seeds.start + FRESH, seeds.stop + FRESH)
