"""Properties that hold for every problem, on examples that Hypothesis draws reproducibly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

import sfqi
from sfqi.regression.penalties import NORMS, Group, Lasso, SparseGroup, Trace
from sfqi.regression.penalties.base import WithMean
from sfqi.replication.reference import Reference

seeded = settings(max_examples=20, derandomize=True, database=None, deadline=None)
lams = st.floats(-1.5, 1.5).map(lambda power: 10**power)
seeds = st.integers(0, 2**16).map(np.random.default_rng)


@st.composite
def problems(draw, max_tasks=4):
    """Gaussian designs, or ones of −1, 0 and 1, which are full of ties and dependent columns."""
    rng, n_features = draw(seeds), draw(st.integers(1, 10))
    rows = draw(st.lists(st.integers(1, 16), min_size=1, max_size=max_tasks))
    designs = [rng.normal(size=(n, n_features)) for n in rows]
    targets = [x[:, 0] + rng.normal(size=len(x)) for x in designs]
    if draw(st.booleans()):
        return [np.trunc(x.clip(-1, 1)) for x in designs], [np.ceil(abs(y)) for y in targets]
    return designs, targets


def assert_same_predictions(designs, weights, other_designs, other_weights):
    for x, w, other_x, other_w in zip(
        designs, weights.T, other_designs, other_weights.T, strict=True
    ):
        np.testing.assert_allclose(x @ w, other_x @ other_w, atol=1e-3)


def weights_of(*arguments):
    return sfqi.solve(*arguments, tol=1e-9).weights


@pytest.mark.parametrize("penalty", NORMS)
@pytest.mark.filterwarnings("ignore::sfqi.ConvergenceWarning")
@seeded
@given(
    problem=problems(), lam=lams, limit=st.sampled_from([1, 3, 10, None]), intercept=st.booleans()
)
def test_the_gap_bounds_the_suboptimality(penalty, problem, lam, limit, intercept):
    solution = sfqi.solve(*problem, penalty, lam, max_iterations=limit, intercept=intercept)
    reference = Reference(*problem, penalty, lam, intercept=intercept)
    objective = reference.objective(solution.weights, solution.intercepts)
    assert objective - reference.optimum <= solution.gap * objective + 1e-9
    assert solution.converged or limit


matrices = arrays(float, (3, 4), elements=st.integers(-40, 40).map(lambda k: k / 8))
EVERY_NORM = pytest.mark.parametrize(
    "norm",
    [
        Lasso(),
        Group(),
        SparseGroup(0.3),
        Group(["a", "b", "a", "c"]),
        SparseGroup(0.6, [[0, 3]]),
        Trace(),
        WithMean(Group()),
    ],
    ids=lambda n: type(n).__name__,
)


@EVERY_NORM
@seeded
@given(point=matrices, other=matrices, step=lams)
def test_the_prox_inequality(norm, point, other, step):
    """p is the prox of z exactly if ⟨z − p, u − p⟩ ≤ step · (Ω(u) − Ω(p)) for every u."""
    prox = norm.prox(point, step)
    for u in (other, 0 * prox, 2 * prox, prox + 1e-3 * other):
        assert np.vdot(point - prox, u - prox) <= step * (norm.value(u) - norm.value(prox)) + 1e-6


@EVERY_NORM
@seeded
@given(point=matrices.filter(np.any))
def test_the_dual_norm_is_the_least_step_whose_prox_is_zero(norm, point):
    dual_norm = norm.dual_norm(point)
    assert not norm.prox(point, dual_norm * (1 + 1e-9)).any()
    assert norm.prox(point, dual_norm * (1 - 1e-6)).any()


@pytest.mark.parametrize("penalty", NORMS)
@seeded
@given(problem=problems(), lam=lams, powers=st.tuples(st.integers(-8, 8), st.integers(-8, 8)))
def test_scaling(penalty, problem, lam, powers):
    (designs, targets), (a, b) = problem, 10.0 ** np.array(powers)
    scaled = weights_of([a * x for x in designs], [b * y for y in targets], penalty, a * b * lam)
    assert_same_predictions(designs, weights_of(*problem, penalty, lam), designs, scaled * a / b)


@pytest.mark.parametrize("penalty", [name for name in NORMS if name != "graph"])
@seeded
@given(problem=problems(), lam=lams, rng=seeds)
def test_permuting_tasks_rows_and_features(penalty, problem, lam, rng):
    designs, targets = problem
    tasks, features = rng.permutation(len(designs)), rng.permutation(designs[0].shape[1])
    shuffled = [designs[t][::-1, features] for t in tasks], [targets[t][::-1] for t in tasks]
    restored = weights_of(*shuffled, penalty, lam)[np.ix_(features.argsort(), tasks.argsort())]
    assert_same_predictions(designs, weights_of(*problem, penalty, lam), designs, restored)


@seeded
@given(problem=problems(max_tasks=1), lam=lams, penalty=st.sampled_from(["group", "sparse_group"]))
def test_one_task_makes_a_group_penalty_the_lasso(problem, lam, penalty):
    grouped, lasso = weights_of(*problem, penalty, lam), weights_of(*problem, "lasso", lam)
    assert_same_predictions(problem[0], grouped, problem[0], lasso)


@seeded
@given(problem=problems(), lam=lams, rng=seeds)
def test_rotating_the_features_keeps_the_trace_predictions(problem, lam, rng):
    designs, targets = problem
    rotation = np.linalg.qr(rng.normal(size=2 * designs[0].shape[1:])).Q
    rotated = [x @ rotation for x in designs]
    weights = weights_of(*problem, "trace", lam)
    assert_same_predictions(designs, weights, rotated, weights_of(rotated, targets, "trace", lam))


@pytest.mark.parametrize("penalty", ["group", "lasso"])
@seeded
@given(
    rng=seeds,
    most_rows=st.sampled_from([4, 15, 60]),
    layout=st.sampled_from([np.asarray, csr_array]),
)
def test_screening_misses_no_feature_as_targets_drift(penalty, rng, most_rows, layout):
    """With far more features than a working set, check the optimality conditions on all of them."""
    scales = rng.lognormal(0, 0.3, 1500)
    designs = [rng.normal(size=(n, 1500)) * scales for n in rng.integers(1, most_rows, 3)]
    targets = [rng.normal(size=len(x)) for x in designs]
    regression = sfqi.prepare(list(map(layout, designs)), penalty)
    lam = rng.choice([0.7, 0.1, 0.01]) * regression.lambda_max(targets)
    for drift in (0, 0.3, 0.03, 0.003, 0.01, 0.1, 0, 2):
        targets = [y + drift * rng.normal(size=len(y)) for y in targets]
        weights = regression.solve(targets, lam, tol=1e-9).weights
        tasks = zip(designs, targets, weights.T, strict=True)
        pull = 2 / lam * np.array([(y - x @ w) @ x for x, y, w in tasks]).T
        if penalty == "lasso":
            pull, weights = pull.reshape(-1, 1), weights.reshape(-1, 1)
        assert np.linalg.norm(pull, axis=1).max() <= 1 + 1e-5
        assert np.vdot(pull, weights) == pytest.approx(np.linalg.norm(weights, axis=1).sum(), 1e-5)
