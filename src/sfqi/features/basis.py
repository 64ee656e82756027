"""From a log's state variables to the features that the regression sees."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sfqi.logs.columns import matches
from sfqi.logs.errors import FEWEST_ROWS, LogError, option, quoted
from sfqi.logs.limits import check_limit
from sfqi.logs.log import Log
from sfqi.rl.transitions import Transitions

NEGLIGIBLE = 1e-6
BLOCK = 2_000_000
FAR_FROM_ZERO = 1e4


@dataclass(frozen=True)
class Rbf:
    """Gaussian bumps on an even grid over the logged range of a few state variables.

    Args:
        grid: Centres along each variable; several sizes give several grids side by side.
            By default, up to 10, and no more than makes 256 bumps.
        width: A bump's standard deviation, in grid spacings.
        normalize: Make each grid's bumps sum to 1 at every state.
        over: The variables to expand (all by default). The others stay as linear features.
    """

    grid: int | Sequence[int] = ()
    width: float = 0.5
    normalize: bool = False
    over: Sequence[str] = ()

    def __post_init__(self) -> None:
        sizes = np.atleast_1d(self.grid)
        if (sizes < 2).any() or (sizes % 1).any():
            raise LogError(f"an RBF grid needs a whole number of 2 or more, not {self.grid}")
        if not 0.01 <= self.width <= 100:
            raise LogError(f"the RBF width must be from 0.01 to 100 spacings, not {self.width}")
        object.__setattr__(self, "grid", tuple(map(int, sizes)))
        over = (self.over,) if isinstance(self.over, str) else tuple(self.over)
        object.__setattr__(self, "over", over)


@dataclass(frozen=True)
class Basis:
    """The variables' names, and each one's (x - offset) / scale.

    That maps a variable under `rbf` onto [0, 1]. The others are standardised or keep their scale.
    """

    variables: list[str]
    offsets: list[float]
    scales: list[float]
    rbf: Rbf | None = None
    kind: Literal["grid"] = "grid"

    def __post_init__(self) -> None:
        if not len(self.offsets) == len(self.scales) == len(self.variables) or 0 in self.scales:
            raise ValueError(
                "offsets and scales need a number for each variable, and no scale is 0"
            )
        if self.rbf and not (self.rbf.grid and set() < set(self.rbf.over) <= set(self.variables)):
            raise ValueError("rbf needs a grid, over some of the variables")

    @classmethod
    def learn(cls, log: Log, rbf: Rbf | str | None = None, standardize: bool = False) -> "Basis":
        if isinstance(rbf, str):
            if rbf not in ("linear", "rbf"):
                raise LogError(f"the basis must be 'linear', 'rbf' or an Rbf, not {quoted(rbf)}")
            rbf = Rbf() if rbf == "rbf" else None
        low, high = extent(log)
        # The solvers would take the spread of a timestamp for rounding. Others are spared the copy.
        far = np.abs(low) > FAR_FROM_ZERO * np.where(high > low, high - low, 1)
        least, most = _ends(log) if rbf or far.any() else (low, high)
        offsets, scales = np.where(far, least, 0), np.ones(len(low))
        if standardize:
            offsets, scales = moments(log)
        if rbf:
            numbers = np.array([column.kind == "number" for column in log.encoder.columns])
            rbf = _settled(rbf, log.features, numbers & (high > low))
            expanded = np.isin(log.features, rbf.over)
            offsets, scales = np.where(expanded, [least, most - least], [offsets, scales])
        scales = np.where((high > low) & (scales > 0), scales, 1)
        basis = cls(log.features, offsets.tolist(), scales.tolist(), rbf)
        basis._check_size(log)
        if rbf and standardize:
            # At unit variance the linear features would be far cheaper to use than the bumps.
            scales = np.where(
                expanded, basis.scales, np.divide(basis.scales, basis.bump_spread(log))
            )
            basis = replace(basis, scales=scales.tolist())
        return basis

    def bump_spread(self, log: Log) -> float:
        """The root mean square of the bumps' standard deviations over the logged states."""
        assert self.rbf
        n_rows = sum(map(len, log.transitions))
        stride = 1 + n_rows * self.n_features // (5 * BLOCK)
        states = np.vstack([task.features[::stride] for task in log.transitions])
        bumps = self._expand((states - self.offsets) / self.scales, self.rbf)[:, len(self.linear) :]
        return float(np.sqrt(bumps.var(axis=0).mean())) or 1.0

    @property
    def uses_step(self) -> bool:
        return False

    @property
    def linear(self) -> list[int]:
        expanded = self.rbf.over if self.rbf else ()
        return [j for j, name in enumerate(self.variables) if name not in expanded]

    @property
    def n_features(self) -> int:
        return len(self.linear) + sum(size ** len(self._expanded) for size in self._grids)

    def names(self) -> list[str]:
        """Each feature's name; a bump is named after its centre."""
        names = [self.variables[j] for j in self.linear]
        for size in self._grids:
            axes = [
                [
                    f"{self.variables[j]}={self.offsets[j] + self.scales[j] * place:.4g}"
                    for place in np.linspace(0, 1, size)
                ]
                for j in self._expanded
            ]
            names += [f"rbf{size}({', '.join(centre)})" for centre in itertools.product(*axes)]
        return names

    def features(self, states: np.ndarray, steps: np.ndarray | None = None) -> Any:
        """Rows × features: sparse where most bumps are negligible at any one state."""
        if any(self.offsets) or set(self.scales) != {1}:
            states = (states - self.offsets) / self.scales
        if not self.rbf:
            return states
        blocks = np.array_split(states, 1 + len(states) * self.n_features // BLOCK)
        centre = self._expand(np.full((1, len(self.variables)), 0.5), self.rbf)
        if np.count_nonzero(centre) > 0.1 * centre.size:
            return np.vstack([self._expand(block, self.rbf) for block in blocks])
        import scipy.sparse  # only here, since it would slow down every command's start

        return scipy.sparse.vstack(
            [scipy.sparse.csr_array(self._expand(block, self.rbf)) for block in blocks], "csr"
        )

    def transitions(self, log: Log) -> list[Transitions]:
        self._check_size(log)
        return [
            replace(
                t, features=self.features(t.features), next_features=self.features(t.next_features)
            )
            for t in log.transitions
        ]

    @property
    def _expanded(self) -> list[int]:
        return [self.variables.index(name) for name in self.rbf.over] if self.rbf else []

    @property
    def _grids(self) -> list[int]:
        return np.atleast_1d(self.rbf.grid).tolist() if self.rbf else []

    def _expand(self, states: np.ndarray, rbf: Rbf) -> np.ndarray:
        parts = [states[:, self.linear]]
        for size in self._grids:
            bumps = np.ones((len(states), 1))
            for j in self._expanded:
                exponents = (
                    -0.5 * ((states[:, [j]] * (size - 1) - np.arange(size)) / rbf.width) ** 2
                )
                # A grid's bumps are products, so normalising each factor normalises the grid.
                if rbf.normalize:
                    exponents -= np.logaddexp.reduce(exponents, axis=1, keepdims=True)
                factor = np.exp(exponents)
                bumps = np.einsum("ni,nj->nij", bumps, factor).reshape(-1, bumps.shape[1] * size)
            parts.append(np.where(bumps < NEGLIGIBLE, 0, bumps))
        return np.hstack(parts)

    def _check_size(self, log: Log) -> None:
        advice = f"; use a smaller {option('Rbf.grid')}, or fewer variables in {option('Rbf.over')}"
        n_rows = sum(len(task.rewards) for task in log.transitions)
        check_limit("the RBF basis", "features", self.n_features, advice)
        check_limit("the RBF basis", "feature values", n_rows * self.n_features, advice)


def extent(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest logged value of each state variable."""
    low = np.min([task.features.min(axis=0) for task in log.transitions], axis=0)
    return low, np.max([task.features.max(axis=0) for task in log.transitions], axis=0)


def _ends(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """As `extent`, by the means of five rows, so that a model stores nobody's own value."""
    ordered = np.sort(np.vstack([task.features for task in log.transitions]), axis=0)
    return ordered[:FEWEST_ROWS].mean(axis=0), ordered[-FEWEST_ROWS:].mean(axis=0)


def moments(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """Each state variable's mean and standard deviation over all tasks."""
    sizes = [len(task.rewards) for task in log.transitions]
    means = np.array([task.features.mean(axis=0) for task in log.transitions])
    variances = np.array([task.features.var(axis=0) for task in log.transitions])
    mean = np.average(means, axis=0, weights=sizes)
    return mean, np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=sizes))


def _settled(rbf: Rbf, variables: list[str], varies: np.ndarray) -> Rbf:
    """The same basis with its wildcards and defaults spelt out."""
    for pattern in rbf.over:
        if not any(matches(name, [pattern]) for name in variables):
            raise LogError(f"{option('Rbf.over')}: no feature matches {quoted(pattern)}")
    wanted = rbf.over or ["*"]
    over = [name for j, name in enumerate(variables) if varies[j] and matches(name, wanted)]
    if not 1 <= len(over) <= 8:
        raise LogError(
            f"an RBF basis expands 1 to 8 variables that vary, not {len(over):,}; "
            f"choose them with {option('Rbf.over')}"
        )
    default = max(size for size in range(2, 11) if size ** len(over) <= 256)
    return replace(rbf, grid=rbf.grid or default, over=over)
