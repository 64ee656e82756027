"""For importers that have not moved to `sfqi.learners.registry.resolve` yet."""

from dataclasses import dataclass

from sfqi.learners.learner import title
from sfqi.learners.registry import learners


@dataclass(frozen=True)
class Candidate:
    method: str
    shared_mean: float | None = None

    @property
    def name(self) -> str:
        return title(self.method, self.shared_mean)

    @property
    def shares(self) -> bool:
        return self.shared_mean is not None or learners()[self.method].shares
