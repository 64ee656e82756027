"""The regression step of fitted Q iteration: from Bellman targets to a Q function."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from sfqi.regression.solution import Solution
from sfqi.rl.batch import Targets
from sfqi.rl.q_function import QFunction


class Fitter(ABC):
    """A regression, prepared for fixed designs and fitted to one set of targets after another.

    Attributes:
        solutions: The certified regressions behind the last fit, if it has any.
        plateau: The search for λ goes on down to `largest_lam` divided by this, even if the
            held-out error has not yet improved.
        is_exact: Whether a fit is a smooth function of the targets, as extrapolation needs.
    """

    solutions: Sequence[Solution] = ()
    plateau: float = 1.0

    @property
    def is_exact(self) -> bool:
        return bool(self.solutions)

    @abstractmethod
    def fit(self, targets: Targets, lam: float | None) -> QFunction:
        """`targets[a][t]` belongs to the rows of `designs[a][t]`."""

    def restart(self, tol: float, max_iterations: int | None = None) -> None:  # noqa: B027
        """Forget the earlier fits, and solve the coming ones to this accuracy."""

    def largest_lam(self, targets: Targets) -> float:
        """A λ that leaves little or nothing of the weights. The search for λ starts there."""
        raise ValueError("this method does not say where a search for lam starts: give lam")
