"""The penalties that are no norms, and are solved directly."""

from dataclasses import dataclass

from sfqi.regression.penalties.base import Penalty, Terms


@dataclass(frozen=True)
class NoPenalty(Penalty):
    """Least squares, with the weights of least norm (§3.1.3)."""

    name, method = "none", "ols"
    summary = "least squares for each task alone"
    ignores_rotation = True

    def terms(self) -> Terms:
        return []


@dataclass(frozen=True)
class Ridge(Penalty):
    """Σ w² (§3.2.1)."""

    name, method = "ridge", "ridge"
    summary = "ridge regression for each task alone"
    ignores_rotation = True

    def terms(self) -> Terms:
        return []
