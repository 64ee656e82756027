"""Every penalty with every option, wide and tall, dense and sparse."""

import numpy as np
import pytest
from scipy import sparse

import sfqi
from sfqi.regression.penalties import PENALTIES
from sfqi.regression.penalties.relations import Relations
from sfqi.replication.reference import Reference

OPTIONS = {
    "plain": [],
    "intercept": ["intercept"],
    "sample_weights": ["sample_weights"],
    "unpenalized": ["unpenalized"],
    "shared_mean": ["shared_mean"],
    "all": ["intercept", "sample_weights", "unpenalized", "shared_mean", "mix"],
}


def check(rows, n_features, penalty, names, layouts=(np.asarray, sparse.csr_array), **options):
    rng = np.random.default_rng(0)
    designs = [
        rng.normal(1, 1, (n, n_features)) * (rng.random((n, n_features)) < 0.7) for n in rows
    ]
    targets = [x[:, :3] @ rng.normal(1, 0.5, 3) + rng.normal(2, 0.5, len(x)) for x in designs]
    values = {
        "intercept": True,
        "sample_weights": [rng.exponential(size=n) * (np.arange(n) > 0) for n in rows],
        "unpenalized": [1, 4],
        "shared_mean": 0.7,
        "mix": 0.2,
    }
    chosen = {name: values[name] for name in names} | options
    expected = (
        {**chosen, "tikhonov": np.diag(g)} if np.ndim(g := chosen.get("tikhonov")) == 1 else chosen
    )
    reference = None
    for layout in layouts:
        solution = sfqi.solve(list(map(layout, designs)), targets, penalty, 2, **chosen)
        if penalty == "relations":
            reference = Reference(designs, targets, Relations(solution.relations), 2, **expected)
        reference = reference or Reference(designs, targets, penalty, 2, **expected)
        mean = np.zeros(n_features) if penalty == "none" else solution.mean
        objective = reference.objective(solution.weights, solution.intercepts, mean)
        assert abs(reference.relative(objective - solution.objective)) < 1e-9
        assert -1e-7 < reference.relative(objective - reference.optimum) < solution.gap + 1e-9
        assert reference.prediction_error(solution.weights, solution.intercepts) < 1e-3


SHAPES = pytest.mark.parametrize(
    "shape", [((6, 8, 5), 14), ((30, 20, 45), 6)], ids=["wide", "tall"]
)


@SHAPES
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("option", OPTIONS)
def test_penalties_and_options(shape, penalty, option):
    check(*shape, penalty, OPTIONS[option])


@pytest.mark.parametrize("option", ["plain", "all"])
def test_trace_with_far_more_features_than_rows(option):
    check((5, 5), 22, "trace", OPTIONS[option])


@SHAPES
@pytest.mark.parametrize("penalty", ["sparse_group", "group_trace"])
@pytest.mark.parametrize("mix", [0, 1])
def test_the_ends_of_a_mix(shape, penalty, mix):
    check(*shape, penalty, [], mix=mix)


@pytest.mark.parametrize("penalty", ["group", "sparse_group", "group_trace", "graph"])
@pytest.mark.parametrize("groups", [list("aabcbb"), [[5, 0], [1, 2, 3]]], ids=["labels", "lists"])
@pytest.mark.parametrize("option", ["plain", "all"])
def test_groups_of_features(penalty, groups, option):
    check((4, 20, 9), 6, penalty, OPTIONS[option], groups=groups)


@SHAPES
def test_overlapping_groups(shape):
    check(*shape, "graph", OPTIONS["all"], groups=[(0, 1), (0, 2), (0, 3, 5), (1, 2), (2, 1)])


@pytest.mark.parametrize("option", ["plain", "all"])
@pytest.mark.parametrize("penalty", ["lasso", "group", "sparse_group", "group_trace", "graph"])
def test_working_sets(penalty, option, monkeypatch):
    monkeypatch.setattr("sfqi.regression.solvers.choice.FEW_FEATURES", 0)
    monkeypatch.setattr("sfqi.regression.solvers.selecting.FEWEST_NEWCOMERS", 2)
    groups = {} if penalty == "lasso" else {"groups": np.arange(24) // 3}
    check((6, 8, 5), 24, penalty, OPTIONS[option], **groups)


@SHAPES
@pytest.mark.parametrize("option", OPTIONS)
def test_tikhonov(shape, option):
    n_features = shape[1]
    differences = np.diff(np.eye(n_features), axis=0)
    check(*shape, "ridge", OPTIONS[option], [np.asarray], tikhonov=differences)
    check(*shape, "ridge", OPTIONS[option], tikhonov=np.arange(n_features) / 3)
