"""The options of a fit, checked."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from sfqi.features.basis import Rbf
from sfqi.learners.linear import Linear
from sfqi.learners.registry import learners, resolve
from sfqi.logs.errors import LogError, option, quoted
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
        learner = _linear_learner("gl" if self.method == "auto" else self.method)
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
        if shared_mean is not None and not learner.takes_shared_mean:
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


def _linear_learner(method: Any) -> Linear:
    if isinstance(method, str) and ":" not in method and method not in learners():
        known = ", ".join(("auto", *learners()))
        raise LogError(f"the method must be one of {known}, not {quoted(method)}")
    try:
        learner = resolve(method)
    except ValueError as error:
        raise LogError(str(error)) from None
    if not isinstance(learner, Linear):
        raise LogError(
            f"a model file holds a linear Q, which {quoted(learner.name)} does not give; "
            "pass it to sfqi.learn, with the transitions from sfqi.read_logs"
        )
    return learner
