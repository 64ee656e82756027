"""Choose how to cluster the tasks, by the marginal likelihood of a random-effects model.

A task's weights are its cluster's centre plus a deviation of its own, with the variances 1 − α and
α. The noise has the variance λ. A common scale of the three is fitted.
"""

from functools import cache

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design
from sfqi.regression.solvers.loss_prox import check_side, kernel_of

MOST_CLUSTERS = 12
OWN_SHARES = (0.005, 0.04, 0.2)  # α


class TaskClusters:
    """For a design whose tasks each have orthogonal rows, of the squared lengths `squares`."""

    def __init__(self, design: Design, squares: Array) -> None:
        check_side(min(design.n_rows, design.n_features), "in all")
        self.squares, self.tasks = squares, np.arange(design.n_tasks).repeat(design.lengths)
        self.is_wide = design.n_rows <= design.n_features
        self.matrix = kernel_of(design) if self.is_wide else design.columns(slice(None))

    def best(
        self, products: Array, targets: Array, lam: float, unexplained: float, n_rows: int
    ) -> tuple[Array, float]:
        """Each task's cluster, and α.

        `products` is WWᵀ for a guess of the weights. `unexplained` is the squared norm of the
        part of all `n_rows` targets that no weights could fit.
        """

        @cache
        def terms(members: bytes, own: float) -> tuple[float, float]:
            rows = np.frombuffer(members, bool)[self.tasks].nonzero()[0]
            return self._terms(rows, targets, lam, own)

        def surprise(labels: Array, own: float) -> float:
            clusters = labels == np.arange(labels.max() + 1)[:, None]
            squares, volume = map(
                sum, zip(*(terms(c.tobytes(), own) for c in clusters), strict=True)
            )
            return n_rows * np.log(max(squares + unexplained / lam, 1e-300)) + volume

        choices = [(labels, own) for labels in _partitions(products) for own in OWN_SHARES]
        alone = np.arange(len(products)), 1.0
        return min([alone, *choices], key=lambda choice: surprise(*choice))

    def _terms(self, rows: Array, targets: Array, lam: float, own: float) -> tuple[float, float]:
        """yᵀC⁻¹y and log det C, where C is the covariance of one cluster's rows."""
        from scipy.linalg.lapack import dposv

        variances = own * self.squares[rows] + lam
        whitened, scales = targets[rows] / np.sqrt(variances), np.sqrt((1 - own) / variances)
        if own == 1 or not len(rows):
            return float(whitened @ whitened), np.log(variances).sum()
        is_wide = self.is_wide or len(rows) <= self.matrix.shape[1]
        if self.is_wide:
            system = self.matrix[np.ix_(rows, rows)] * np.outer(scales, scales)
        else:
            scaled = self.matrix[rows] * scales[:, None]
            system = scaled @ scaled.T if is_wide else scaled.T @ scaled
        system.flat[:: len(system) + 1] += 1 + 1e-13 * system.diagonal()
        vector = whitened if is_wide else whitened @ scaled
        root, solved, _ = dposv(system.T, vector, lower=True, overwrite_a=True)
        squares = vector @ solved if is_wide else whitened @ whitened - vector @ solved
        return squares, np.log(variances).sum() + 2 * np.log(root.diagonal()).sum()


def cosines(products: Array) -> Array:
    """Between vectors, from their inner products. A zero vector is at right angles to all."""
    lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    cosines = products / np.outer(lengths, lengths)
    np.fill_diagonal(cosines, 1)
    return cosines


def _partitions(products: Array) -> list[Array]:
    """The top cuts of two trees: by the angles between the tasks, and by their distances."""
    from scipy.cluster.hierarchy import fcluster, linkage

    pairs, squares = np.triu_indices(len(products), 1), products.diagonal()
    distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))
    angles = np.maximum(1 - cosines(products), 0)
    trees = linkage(angles[pairs], "average"), linkage(distances[pairs], "ward")
    counts = range(1, min(len(products) - 1, MOST_CLUSTERS) + 1)
    return [fcluster(tree, count, "maxclust") - 1 for count in counts for tree in trees]
