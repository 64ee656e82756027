"""Groups of features, relations among tasks, and a user's own penalty, on known weights."""

from dataclasses import dataclass

import numpy as np
import pytest

import sfqi
from sfqi.regression.penalties import Penalty, SparseGroup
from sfqi.regression.penalties.relations import Relations
from sfqi.replication.reference import Reference


def sample(weights, n_rows, noise, rng):
    designs = [rng.normal(size=(n_rows, len(w))) for w in weights]
    return designs, [
        x @ w + rng.normal(0, noise, n_rows) for x, w in zip(designs, weights, strict=True)
    ]


def test_a_group_is_kept_whole_and_a_graph_keeps_a_union_of_its_groups():
    weights = np.zeros((4, 300))
    weights[:, [10, 11, 12]] = 2
    problem = sample(weights, 25, 0.1, np.random.default_rng(0))

    def support(penalty, groups):
        lam = 0.5 * sfqi.lambda_max(*problem, penalty, groups=groups)
        return sfqi.solve(*problem, penalty, lam, groups=groups).support.tolist()

    assert support("group", np.arange(300) // 5) == [10, 11, 12, 13, 14]
    assert support("graph", [(10, 11, 12, 200), (200, 201, 202), (0, 1, 200)]) == [10, 11, 12, 200]


@pytest.mark.parametrize(("n_rows", "n_features"), [(12, 20), (8, 10), (15, 12)])
def test_relations_find_clusters_and_beat_a_mean_and_the_trace_norm(n_rows, n_features):
    rng, clusters = np.random.default_rng(7), np.arange(18) % 3
    weights = rng.normal(size=(3, n_features))[clusters] + rng.normal(0, 0.1, (18, n_features))
    problem = sample(weights, n_rows, 0.7, rng)

    def best(penalty, **options):
        path = sfqi.solve_path(*problem, penalty, np.geomspace(0.1, 30, 6), tol=1e-4, **options)
        return min(((np.sum((s.weights.T - weights) ** 2), s) for s in path), key=lambda p: p[0])

    error, solution = best("relations")
    assert error < 0.7 * min(best("trace")[0], best("ridge", shared_mean=0.1)[0])
    np.testing.assert_array_equal(solution.relations > 0.75, clusters[:, None] == clusters)


def test_opposite_tasks_are_related_negatively_and_unrelated_ones_hardly():
    rng = np.random.default_rng(0)
    opposite = np.outer([1, 1, 1, -1, -1, -1], rng.normal(size=30))
    assert sfqi.solve(*sample(opposite, 25, 0.3, rng), "relations", 0.1).relations[0, -1] < -0.8
    unrelated = sfqi.solve(*sample(rng.normal(size=(6, 30)), 25, 0.3, rng), "relations", 0.1)
    assert np.abs(unrelated.relations - np.eye(6)).max() < 0.3


@pytest.mark.parametrize("matrix", [np.ones((2, 2)), [[1, 0.5], [0, 1]], np.ones((2, 3))])
def test_a_relation_matrix_must_be_a_covariance(matrix):
    with pytest.raises(ValueError, match="positive definite"):
        Relations(matrix)


@dataclass(frozen=True)
class Weighted(Penalty):
    """The Lasso, dearer for each later feature."""

    growth: float

    def costs(self, weights):
        return self.growth ** np.arange(weights.shape[1])

    def value(self, weights):
        return float(np.sum(np.abs(weights) * self.costs(weights)))

    def dual_norm(self, correlations):
        return float(np.max(np.abs(correlations) / self.costs(correlations)))

    def prox(self, weights, step):
        return np.sign(weights) * np.maximum(np.abs(weights) - step * self.costs(weights), 0)

    def in_cvxpy(self, weights):
        import cvxpy as cp

        return cp.sum(cp.abs(weights) @ self.costs(weights))


@pytest.mark.parametrize("penalty", [Weighted(1.2), SparseGroup(0.2, [[0, 3]])], ids=repr)
@pytest.mark.parametrize("options", [{}, {"shared_mean": 2, "unpenalized": [2], "intercept": True}])
def test_a_penalty_object_is_solved_and_audited(penalty, options):
    rng = np.random.default_rng(0)
    problem = sample(rng.normal(size=(3, 8)), 10, 1, rng)
    optimum = Reference(*problem, penalty, 3, **options).optimum
    assert sfqi.solve(*problem, penalty, 3, **options).objective == pytest.approx(optimum, 2e-6)
