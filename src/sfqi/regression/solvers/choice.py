"""Choose a solver by name, or the fastest for the penalty and the design's shape."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Fit, Solver, Stopping, certify
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties import Lasso, Penalty, Ridge, SparseGroup
from sfqi.regression.penalties.block_norm import BlockNorm
from sfqi.regression.penalties.graph import LatentNorm
from sfqi.regression.penalties.group import FeatureNorm
from sfqi.regression.penalties.relations import Relations
from sfqi.regression.solvers.loss_prox import LARGEST_COPY
from sfqi.regression.solvers.related_ridge import RelatedRidgeSolver
from sfqi.regression.solvers.ridge import RidgeSolver, SharedRidgeSolver
from sfqi.regression.solvers.row_space import RowSpaceSolver
from sfqi.regression.solvers.selecting import SelectingSolver
from sfqi.regression.solvers.splitting import SplittingSolver

THESIS_ITERATIONS = 100_000
# Up to this many features, a working set saves nothing.
FEW_FEATURES = 100
# Newton's method factors a matrix for each task, whose side is the task's rows.
MOST_NEWTON_ROWS = 64


def fastest_solver(design: Design, penalty: Penalty, shared_mean: float | None) -> Solver:
    """For a penalty from `Penalty.bind`."""
    if type(penalty) is Ridge:
        return SharedRidgeSolver(design, shared_mean) if shared_mean else RidgeSolver(design)
    if isinstance(penalty, Relations):
        return RelatedRidgeSolver(design, penalty.matrix, shared_mean)
    # Numba is slow to import, so only the solvers that need it do.
    mix = _mix_by_feature(penalty)
    if not shared_mean and (mix == 1 or (mix is not None and design.n_tasks == 1)):
        from sfqi.regression.solvers.lasso import lasso_solver

        return lasso_solver(design)
    is_plain = mix == 0 and not shared_mean
    if is_plain or (mix is not None and mix < 1 and max(design.lengths) <= MOST_NEWTON_ROWS):
        from sfqi.regression.solvers.group.solver import GroupSolver

        return GroupSolver(design, mix or 0.0, shared_mean)
    if isinstance(penalty, LatentNorm):
        return SelectingSolver(design, penalty.norm.terms(), shared_mean, penalty.origins)
    terms = penalty.terms()
    if terms[0][1].selects_features and design.n_features > FEW_FEATURES and design.grams is None:
        return SelectingSolver(design, terms, shared_mean)
    # With more rows, a basis and the coordinates in it would take twice the design's memory.
    excess = 1.5 if design.n_rows * design.n_features <= LARGEST_COPY else 3
    is_wide = 0 < excess * design.n_rows < design.n_features
    if penalty.ignores_rotation and design.is_dense and is_wide:
        return RowSpaceSolver(design, terms, shared_mean)
    return SplittingSolver(design, terms, shared_mean)


def _mix_by_feature(penalty: Penalty) -> float | None:
    """α, if the penalty is (1 − α)‖W‖₂,₁ + α Σ|w| with each feature a group of its own."""
    if type(penalty) is BlockNorm and len(penalty.scales) == len(penalty.labels):
        return penalty.mix
    return {FeatureNorm: 0.0, Lasso: 1.0}.get(type(penalty))


def thesis_algorithm(name: str, penalty: Penalty) -> Callable[..., Iterator[Array]]:
    from sfqi.regression.thesis.catalogue import SOLVERS

    if name not in SOLVERS:
        raise ValueError(f"solver must be one of auto, {', '.join(SOLVERS)}, not {name!r}")
    if penalty.name not in SOLVERS[name]:
        raise ValueError(
            f"solver {name!r} handles the penalty {' or '.join(SOLVERS[name])}, "
            f"not {penalty.name!r}"
        )
    if getattr(penalty, "groups", None) is not None:
        raise ValueError(f"solver {name!r} takes no groups")
    algorithm = SOLVERS[name][penalty.name]
    return partial(algorithm, mix=penalty.mix) if isinstance(penalty, SparseGroup) else algorithm


class ThesisSolver:
    """Runs one of the thesis's algorithms from its own start, and stops it on the gap."""

    def __init__(self, algorithm: Callable[..., Iterator[Array]], norm: Penalty) -> None:
        self.algorithm, self.norm = algorithm, norm

    def reset(self) -> None:
        """The thesis's algorithms have no warm start."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        design = loss.design
        iterates = self.algorithm(
            [block.columns(slice(None)) for block in design.blocks],
            [loss.targets[rows] for rows in design.rows],
            lam,
        )
        limit = stopping.max_iterations or THESIS_ITERATIONS
        zero = np.zeros((design.n_features, design.n_tasks))
        for iteration, weights in enumerate(chain([zero], islice(iterates, limit))):
            certificate = certify(loss, self.norm, lam, weights.T)
            if stopping.reached(certificate) or iteration == limit:
                break
        return Fit.from_dense(weights.T, certificate, iteration)
