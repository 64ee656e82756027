"""The options of a fit, checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from sfqi.features.basis import Rbf
from sfqi.learners.kernel import KernelLearner
from sfqi.learners.learner import Learner
from sfqi.learners.linear import Linear
from sfqi.learners.registry import learners, resolve
from sfqi.logs.errors import LogError, option, quoted
from sfqi.policies.config import FitConfig
from sfqi.rl.batch import Clip
from sfqi.tuning.search import Progress


@dataclass(frozen=True)
class FitSettings:
    """As the arguments of `fit`."""

    discount: float
    method: Any
    lam: float | None
    basis: Rbf | str | None
    standardize: bool
    shared_mean: float | None
    clip: Clip
    stability: bool | None
    seed: int
    horizon: int | None
    jobs: int
    progress: Progress
    candidates: Sequence[Any] = ()
    config: FitConfig = field(default_factory=FitConfig)

    @cached_property
    def learner(self) -> Learner:
        return _storable_learner("gl" if self.method == "auto" else self.method)

    @cached_property
    def extra_learners(self) -> dict[str, Learner]:
        return {each.name: each for each in map(_storable_learner, self.candidates)}

    def naming(self, method: Any) -> "FitSettings":
        return replace(self, method=method, candidates=())

    @property
    def wants_bumps(self) -> bool:
        """Whether RBFs were asked for, with their scales left open."""
        return self.basis in ("rbf", Rbf())

    @property
    def searches(self) -> bool:
        """Whether the features are ours to choose."""
        is_open = self.method == "auto" and self.lam is None and self.shared_mean is None
        return is_open and (self.basis is None or self.wants_bumps)

    def __post_init__(self) -> None:
        lam, shared_mean, clip = self.lam, self.shared_mean, self.clip
        if not 0 <= self.discount <= 1:
            raise LogError(f"{option('discount')} must be from 0 to 1, not {self.discount}")
        learner = self.learner
        if self.candidates and not self.searches:
            raise LogError(f"{option('candidates')} add to the default fit, so name no method")
        if not all(isinstance(each, Linear) for each in self.extra_learners.values()):
            raise LogError(f"{option('candidates')} must be linear; the default has the kernel")
        if isinstance(learner, KernelLearner) and self.basis is not None:
            raise LogError(f"the method {learner.name} builds its features: drop {option('basis')}")
        if lam is not None and not 0 <= lam < np.inf:
            raise LogError(f"{option('lam')} must be a finite number of 0 or more, not {lam}")
        if lam and not learner.takes_lam:
            raise LogError(
                f"the method {learner.name} has no penalty, so it takes no {option('lam')}"
            )
        if shared_mean is not None and not 0 < shared_mean < np.inf:
            raise LogError(
                f"{option('shared_mean')} must be a finite number above 0, not {shared_mean}"
            )
        if shared_mean is not None and not getattr(learner, "takes_shared_mean", False):
            raise LogError(f"the method {learner.name} takes no {option('shared_mean')}")
        if isinstance(clip, tuple) and not -np.inf < clip[0] < clip[1] < np.inf:
            raise LogError(
                f"{option('clip')} needs two finite numbers, the lower first, not {clip}"
            )
        if self.seed < 0:
            raise LogError(f"{option('seed')} must be 0 or more, not {self.seed}")
        for name, count in (("horizon", self.horizon), ("jobs", self.jobs)):
            if count is not None and not (isinstance(count, Integral) and count >= 1):
                raise LogError(f"{option(name)} must be a whole number of 1 or more, not {count}")


def _storable_learner(method: Any) -> Learner:
    if isinstance(method, str) and ":" not in method and method not in learners():
        known = ", ".join(("auto", *learners()))
        raise LogError(f"the method must be one of {known}, not {quoted(method)}")
    try:
        learner = resolve(method)
    except ValueError as error:
        raise LogError(str(error)) from None
    if not isinstance(learner, Linear | KernelLearner):
        raise LogError(
            f"a model file holds a linear Q, which {quoted(learner.name)} does not give; "
            "pass it to sfqi.learn, with the transitions from sfqi.read_logs"
        )
    return learner
