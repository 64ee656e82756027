"""Hierarchical kernel ridge regression on Nyström features, at a cost linear in the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sfqi.kernels.kernel import ALL, CONSTANT, GROUP, MATERN, TASK, Inputs, Kernel
from sfqi.kernels.nystrom import Nystrom, matern
from sfqi.regression.arrays import Array

# A component of the Matérn kernel is left out if, on all rows, it is this share of the noise.
UNSEEN = 0.02
# Or if its eigenvalue is this share of the largest, since its weights would lose their digits.
SINGULAR = 1e-10


@dataclass(frozen=True, eq=False)
class KernelFit:
    """f_t(s, a) = φ(s)ᵀ weights[t, a], with `weights` of shape T × actions × features."""

    features: Nystrom
    weights: Array

    def predict(self, states: Array, actions: Array, tasks: Array) -> Array:
        """One value for each row."""
        features = self.features.transform(states)
        return np.einsum("ij,ij->i", features, self.weights[tasks, actions])

    def values(self, states: Array, tasks: Array) -> Array:
        """Rows × actions."""
        features = self.features.transform(states)
        values = np.empty((len(states), self.weights.shape[1]))
        for task, rows in by_label(tasks):
            values[rows] = features[rows] @ self.weights[task].T
        return values


class _Task(NamedTuple):
    """A task's rows, reduced by QR to no more for an action than there are features."""

    number: int
    cells: list[tuple[Array, Array | None]]  # each action's rows, and their Q if they were reduced
    design: Array
    taken: Array  # actions × rows, one-hot
    precision: Array  # of the rows, given the shared weights


class HierarchicalRidge:
    """The posterior mean under `kernel`, prepared for fixed rows and any targets.

    A task's weights are those of all tasks, plus its group's, plus its own. Each level is
    integrated out in turn, from the tasks up, and then solved from the top down, as in the
    hierarchical linear model of Lindley and Smith (1972). The fit is linear in the targets.
    A given `noise` replaces the kernel's.
    """

    def __init__(
        self, kernel: Kernel, features: Nystrom, inputs: Inputs, noise: float | None = None
    ) -> None:
        self.kernel, self.features, self.n_rows = kernel, features, len(inputs.tasks)
        self.whitening, kinds = _whitening(kernel, features, self.n_rows)
        if MATERN not in kinds:
            self.features = features = replace(features, centres=features.centres[:0])
            self.whitening = self.whitening[: features.n_features]
        design = features.transform(inputs.states) @ self.whitening
        covariances = kernel.action_covariances()
        # What the centres miss of the Matérn kernel counts as noise (Snelson and Ghahramani 2006).
        missed = 1 - (design[:, kinds == MATERN] ** 2).sum() / max(self.n_rows, 1)
        if MATERN not in kinds:
            # With no direction to vary along, the Matérn kernel is one more constant.
            flat = np.exp(-3 * kernel.relevance[0].sum())
            covariances[:, CONSTANT] += flat * covariances[:, MATERN]
            missed = 1 - flat
        variance = covariances[:, MATERN].sum(axis=0).diagonal().mean()
        self.noise = noise or kernel.noise + max(missed, 0) * variance
        # Levels × features × actions × actions: the whitened weights are independent by feature.
        self.priors = covariances[:, kinds]
        self.shape = covariances.shape[-1], len(kinds)
        size, self.log_det = self.shape[0] * self.shape[1], 0.0
        self.precisions = np.zeros((kernel.groups.max() + 1, size, size))
        self.tasks = [
            self._eliminate(task, rows, design, inputs.actions[rows], kinds, covariances[TASK])
            for task, rows in by_label(inputs.tasks)
        ]
        top, self.group_covariances = self.precisions.sum(axis=0), []
        for precision in self.precisions if kernel.variances[GROUP].any() else ():
            self.group_covariances.append(self._posterior_covariance(GROUP, precision))
            top -= precision @ self.group_covariances[-1] @ precision
        self.covariance = self._posterior_covariance(ALL, top)

    def fit(self, targets: Array) -> KernelFit:
        """From one target for each row. The prior mean is their mean."""
        mean = targets.mean() if len(targets) else 0.0
        weights = self._solve(targets - mean)[0] @ self.whitening.T
        weights[..., 0] += mean
        return KernelFit(self.features, weights)

    def log_evidence(self, targets: Array) -> float:
        """log p(y) up to a constant, with the scale profiled out. y is n, or n × outputs."""
        outputs = (targets - targets.mean(axis=0)).reshape(len(targets), -1).T
        misfit = max(sum(self._solve(y)[1] for y in outputs), np.finfo(float).tiny)
        return float(-len(outputs) * (self.n_rows * np.log(misfit) + self.log_det) / 2)

    def _eliminate(
        self, task: int, rows: Array, design: Array, actions: Array, kinds: Array, own: Array
    ) -> _Task:
        """Integrate the task's own weights out, and add what it tells of the shared ones."""
        cells, parts, labels = [], [], []
        for action, some in by_label(actions):
            basis, part = None, design[rows[some]]
            if len(part) > part.shape[1]:
                basis, part = np.linalg.qr(part)
            cells.append((rows[some], basis))
            parts.append(part)
            labels.append(action)
        reduced, sizes = np.vstack(parts), [len(part) for part in parts]
        taken = np.repeat(labels, sizes)
        covariance = self.noise * np.eye(len(taken))
        for kind in np.unique(kinds):
            part = reduced[:, kinds == kind]
            covariance += own[kind][taken][:, taken] * (part @ part.T)
        precision, log_det = _inverse(covariance)
        self.log_det += log_det + (len(rows) - len(taken)) * np.log(self.noise)
        spans = np.split(np.arange(len(taken)), np.cumsum(sizes)[:-1])
        right = np.hstack(
            [precision[span].T @ part for span, part in zip(spans, parts, strict=True)]
        )
        shared = self.precisions[self.kernel.groups[task]].reshape(*self.shape, *self.shape)
        for action, span, part in zip(labels, spans, parts, strict=True):
            shared[action][:, labels] += (part.T @ right[span]).reshape(len(kinds), len(labels), -1)
        return _Task(task, cells, reduced, np.eye(self.shape[0])[:, taken], precision)

    def _posterior_covariance(self, level: int, precision: Array) -> Array:
        """(S⁻¹ + P)⁻¹ = R (I + R P R)⁻¹ R with R = S^½, which allows a singular prior S."""
        values, vectors = np.linalg.eigh(self.priors[level])
        root = (vectors * np.sqrt(values.clip(0))[:, None]) @ vectors.swapaxes(1, 2)

        def both_sides(matrix: Array) -> Array:
            for _ in range(2):
                by_feature = matrix.reshape(*self.shape, -1).swapaxes(0, 1)
                matrix = (root @ by_feature).swapaxes(0, 1).reshape(matrix.shape).T
            return matrix

        inverse, log_det = _inverse(np.eye(len(precision)) + both_sides(precision))
        self.log_det += log_det
        return both_sides(inverse)

    def _solve(self, targets: Array) -> tuple[Array, float]:
        """The whitened weights, T × actions × features, and yᵀK⁻¹y."""
        groups, reduced = self.kernel.groups, []
        scores: Array = np.zeros((len(self.precisions), *self.shape))
        for task in self.tasks:
            parts = [targets[rows] if q is None else targets[rows] @ q for rows, q in task.cells]
            reduced.append(np.concatenate(parts))
            scores[groups[task.number]] += (
                task.taken * (task.precision @ reduced[-1])
            ) @ task.design
        scores = scores.reshape(len(scores), -1)
        top = scores.sum(axis=0)
        for group, covariance in enumerate(self.group_covariances):
            top -= self.precisions[group] @ (covariance @ scores[group])
        shared = np.tile(self.covariance @ top, (len(scores), 1))
        for group, covariance in enumerate(self.group_covariances):
            shared[group] += covariance @ (scores[group] - self.precisions[group] @ shared[group])
        weights = shared.reshape(-1, *self.shape)[groups]
        own, misfit = np.zeros(weights.shape), targets @ targets / self.noise
        for task, y in zip(self.tasks, reduced, strict=True):
            expected = (weights[task.number] @ task.design.T * task.taken).sum(axis=0)
            alpha = task.precision @ (y - expected)
            own[task.number] = (task.taken * alpha) @ task.design
            misfit += y @ alpha - y @ y / self.noise
        return weights + (self.priors[TASK] @ own.T).T, misfit


def _whitening(kernel: Kernel, features: Nystrom, n_rows: int) -> tuple[Array, Array]:
    """W, such that each state kernel is an inner product of some columns of φW; and which."""
    from scipy.linalg import block_diag

    values, vectors = np.linalg.eigh(matern(features.centres, features.centres))
    signal = kernel.variances[..., MATERN].sum() * n_rows * values / max(len(values), 1)
    kept = (signal > UNSEEN * kernel.noise) & (values > SINGULAR * values.max(initial=0))
    linear = kernel.roots(features.columns)[:-1]
    blocks = np.ones((1, 1)), *linear, vectors[:, kept] / np.sqrt(values[kept])
    # The two linear kernels take the same features.
    diagonal = blocks[0], np.hstack(linear), blocks[-1]
    return block_diag(*diagonal), np.repeat(range(4), [block.shape[1] for block in blocks])


def _inverse(matrix: Array) -> tuple[Array, float]:
    """Of a positive definite matrix, with the logarithm of its determinant."""
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dpotri

    root = cholesky(matrix, lower=True, check_finite=False)
    half = dpotri(root, lower=True)[0]
    return half + np.tril(half, -1).T, 2 * np.log(root.diagonal()).sum()


def by_label(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label that occurs, with its rows."""
    order = np.argsort(labels, kind="stable")
    firsts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return zip(labels[order[firsts]].tolist(), np.split(order, firsts[1:]), strict=False)
