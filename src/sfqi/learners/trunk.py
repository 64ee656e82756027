"""A trunk that all tasks and actions share, under one linear head for each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from sfqi.learners.learner import Learner
from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.rl.batch import Designs, Targets, flatten, logged_actions, stack_rows
from sfqi.rl.fitter import Fitter
from sfqi.rl.q_function import QFunction, masked


@dataclass(frozen=True, eq=False)
class SharedTrunk(Learner):
    """Q_t(x, a) = h(Uᵀx + c)ᵀ v_{a,t} + b_{a,t}, fitted to the loss plus λ(‖U‖² + ‖V‖²) / 2.

    If `nonlinear`, h is the rectifier, and this is neural FQI with a shared hidden layer (D'Eramo
    et al. 2020). Otherwise h is the identity, and the weights have at most the rank `width` (Hu et
    al. 2021). Each fit takes up to `n_steps` of L-BFGS from the last one.
    """

    width: int = 32
    nonlinear: bool = True
    n_steps: int = 30
    couples_tasks: bool = True

    def prepare(self, designs: Designs) -> "TrunkFitter":
        return TrunkFitter(self, designs)


@dataclass(frozen=True, eq=False)
class TrunkQ(QFunction):
    """`trunk` is (d + 1) × width and `heads` actions × T × (width + 1), with the constants last."""

    trunk: Array
    heads: Array
    nonlinear: bool
    known: Array

    def hidden(self, features: Matrix) -> Array:
        sums = features @ self.trunk[:-1] + self.trunk[-1]
        return np.maximum(sums, 0) if self.nonlinear else sums

    def values(self, task: int, features: Matrix, allowed: Array | None = None) -> Array:
        heads = self.heads[:, task].T
        biases = np.where(self.known[:, task], heads[-1], -np.inf)
        return masked(self.hidden(features) @ heads[:-1] + biases, allowed)


class TrunkFitter(Fitter):
    plateau = 30.0

    def __init__(self, learner: SharedTrunk, designs: Designs) -> None:
        from scipy.sparse import csr_array

        self.learner, self.known = learner, logged_actions(designs)
        self.inputs = stack_rows([design for action in designs for design in action])
        sizes = np.array([design.shape[0] for action in designs for design in action])
        self.cells, self.sizes = np.arange(len(sizes)).repeat(sizes), np.maximum(sizes, 1)
        # Cells × rows, to sum over the rows of each action and task.
        self.sums = csr_array(np.arange(len(sizes))[:, None] == self.cells, dtype=float)
        self.restart(0)

    def restart(self, tol: float, max_iterations: int | None = None) -> None:
        rng, width, x = np.random.default_rng(0), self.learner.width, self.inputs
        size = np.sqrt((x * x).sum() / x.shape[0]) or 1
        trunk = rng.normal(0, 1 / size, (x.shape[1] + 1, width))
        trunk[-1] = -np.mean(x @ trunk[:-1], axis=0)
        heads = rng.normal(0, 0.1 / np.sqrt(width), (*self.known.shape, width + 1))
        self.initial = self.q = TrunkQ(trunk, heads, self.learner.nonlinear, self.known)
        self.lam: float | None = None

    def largest_lam(self, targets: Targets) -> float:
        """The λ that zeroes the linear model, whose penalty is the trace norm."""
        y = flatten(targets)
        correlations = (
            self.sums.multiply(y - (self.sums @ y / self.sizes)[self.cells]) @ self.inputs
        )
        return 2 * float(
            np.linalg.norm(correlations.toarray() if is_sparse(correlations) else correlations, 2)
        )

    def fit(self, targets: Targets, lam: float | None) -> TrunkQ:
        # Zero weights are a saddle point, so a fit at another λ must not start from shrunken ones.
        start, self.lam = self.q if lam == self.lam else self.initial, lam
        y, options = flatten(targets), {"maxiter": self.learner.n_steps}
        # The constants start where they are best, and a constant target needs no step.
        heads = start.heads.reshape(len(self.sizes), -1).copy()
        fitted = np.einsum("nw,nw->n", start.hidden(self.inputs), heads[self.cells, :-1])
        heads[:, -1] = self.sums @ (y - fitted) / self.sizes
        first = np.concatenate([start.trunk.ravel(), heads.ravel()])
        best = minimize(self.objective, first, (y, lam or 0), "L-BFGS-B", True, options=options)
        self.q = self._unpacked(best.x)
        return self.q

    def _unpacked(self, parameters: Array) -> TrunkQ:
        trunk, heads = np.split(parameters, [self.q.trunk.size])
        return replace(
            self.q, trunk=trunk.reshape(self.q.trunk.shape), heads=heads.reshape(self.q.heads.shape)
        )

    def objective(self, parameters: Array, y: Array, lam: float) -> tuple[float, Array]:
        """Its value and its gradient."""
        q = self._unpacked(parameters)
        hidden, heads = q.hidden(self.inputs), q.heads.reshape(len(self.sizes), -1)
        u, v, own = q.trunk[:-1], heads[:, :-1], heads[self.cells]
        errors = np.einsum("nw,nw->n", hidden, own[:, :-1]) + own[:, -1] - y
        back = 2 * errors[:, None] * own[:, :-1] * ((hidden > 0) if q.nonlinear else 1)
        for_trunk = np.vstack([self.inputs.T @ back + lam * u, back.sum(axis=0)])
        for_heads = [self.sums @ (2 * errors[:, None] * hidden) + lam * v, self.sums @ (2 * errors)]
        gradient = np.concatenate([for_trunk.ravel(), np.column_stack(for_heads).ravel()])
        return errors @ errors + lam * (np.sum(u**2) + np.sum(v**2)) / 2, gradient
