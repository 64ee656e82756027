"""The settings that all experiments on the chain walk share."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from sfqi.domains.chain_walk.domain import MOST_LOG_NOISE, MOST_ROTATED_LOG_NOISE, Step, StepNoise
from sfqi.replication.settings import (
    Count,
    Iteration,
    LogGrid,
    Positive,
    Settings,
    Several,
    Share,
)
from sfqi.replication.study.methods import Methods
from sfqi.replication.study.study import Study

LogNoise = Annotated[int, Field(ge=0, le=MOST_LOG_NOISE)]
RotatedLogNoise = Annotated[int, Field(ge=0, le=MOST_ROTATED_LOG_NOISE)]


class Walk(Iteration):
    """The chain walk, and FQI on it, in every experiment that uses them."""

    key = "chain_walk"
    quick = {"max_iterations": 15}

    n_rows: Annotated[int, Field(ge=2)] = 30
    """Transitions a task."""
    step: Step = 1.0
    """The length of a step."""
    step_noise: StepNoise = 0.1
    """The standard deviation of a step."""
    noise_scale: Positive = 0.25
    """A noise feature is uniform on plus and minus this."""
    noise_persistence: Share = 0.0
    """The chance that a noise feature keeps its value for a step."""
    noise_correlation: Share = 0.0
    """Its correlation with a smooth random function of the state."""
    goal_spread: Annotated[float, Field(ge=0, le=3)] = 2.0
    """Goals are uniform within this distance of the middle."""
    normalised: bool = False
    """Whether every feature is scaled to a mean square of 1."""
    discount: Share = 0.9
    """γ."""
    terminal_goal: bool = False
    """Whether the walk ends at the goal."""
    horizon: Count = 50
    """The steps over which regret is summed."""

    def study(
        self, methods: Sequence[Any], axes: dict[str, Any], seeds: range, **others: Any
    ) -> Study:
        """A `Study` with these settings, and then those among `others`."""
        settings = self.model_dump(exclude=set(self.fqi)) | others.pop("settings", {})
        fqi, domain = self.fqi | others.pop("fqi", {}), others.pop("domain", "chain_walk")
        return Study(domain, methods, axes, seeds, settings=settings, fqi=fqi, **others)


class Grid(Settings):
    """Some cells of Figure 6.1 or 6.4."""

    rotated: bool
    methods: Methods
    n_tasks: Several[Count]
    log_noise: Several[LogNoise]
    max_seeds: Count | None = None

    def study(self, walk: Walk, seeds: range, lams: LogGrid, **others: Any) -> Study:
        axes = {"rotated": [self.rotated], **self.pick("n_tasks", "log_noise")}
        others |= {"lams": lams.values, "metric": "absolute_regret", "together": True}
        return walk.study(self.methods, axes, seeds, **others)
