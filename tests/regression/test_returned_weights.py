"""What a solution reports must be true of the weights that the caller gets."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import sfqi
from sfqi.regression.penalties import NORMS, PENALTIES

uncertified = pytest.mark.filterwarnings("ignore::sfqi.ConvergenceWarning")


def omega(weights, penalty, relations=None):
    entries, rows = np.abs(weights).sum(), np.linalg.norm(weights, axis=1).sum()
    if relations is not None:
        return np.vdot(weights.T, np.linalg.solve(relations, weights.T))
    trace, squares = np.linalg.norm(weights, "nuc"), np.sum(weights**2)
    mixes = {"sparse_group": (rows + entries) / 2, "group_trace": (rows + trace) / 2}
    plain = {"none": 0, "ridge": squares, "relations": squares, "lasso": entries, "group": rows}
    return (plain | mixes | {"trace": trace})[penalty]


def objective(designs, targets, penalty, solution, **options):
    counts = options.get("sample_weights") or [1] * len(designs)
    tasks = zip(designs, targets, solution.weights.T, solution.intercepts, counts, strict=True)
    loss = sum(np.sum(count * (y - x @ w - b) ** 2) for x, y, w, b, count in tasks)
    penalised = np.ones((len(solution.weights), 1))
    penalised[options.get("unpenalized", [])] = 0
    mean = 0 * penalised if solution.mean is None else penalised * solution.mean[:, None]
    size = omega(penalised * solution.weights - mean, penalty, solution.relations)
    return loss + solution.lam * (size + (options.get("shared_mean") or 0) * omega(mean, penalty))


@st.composite
def crossed_problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    rows, n_features = draw(st.sampled_from([((60, 45), 30), ((6, 9, 4), 15), ((5, 8), 120)]))
    scales = 10 ** rng.uniform(-draw(st.sampled_from([0, 2, 6])), 0, n_features)
    options = {"intercept": draw(st.booleans())}
    if draw(st.booleans()):
        options["unpenalized"], scales[1] = [1], draw(st.sampled_from([1e-6, 1, 1e6]))
    if draw(st.booleans()):
        options["sample_weights"] = [rng.lognormal(size=n) * (np.arange(n) > 0) for n in rows]
    if draw(st.booleans()):
        options["shared_mean"] = draw(st.sampled_from([0.1, 2]))
    designs = [rng.normal(0.5, 1, (n, n_features)) for n in rows]
    targets = [x[:, :3].sum(axis=1) + rng.normal(size=len(x)) for x in designs]
    return [x * scales for x in designs], targets, options


@uncertified
@pytest.mark.parametrize("penalty", [name for name in PENALTIES if name != "graph"])
@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(problem=crossed_problems(), lam=st.sampled_from([1e-3, 1, 30]))
def test_objective_and_gap_hold_across_options_scales_and_layouts(penalty, problem, lam):
    designs, targets, options = problem
    values, bounds = [], []
    for layout in (np.asarray, csr_array):
        regression = sfqi.prepare([layout(x) for x in designs], penalty, **options)
        for vectors in ([y[::-1] for y in targets], targets):
            solution = regression.solve(vectors, lam, max_iterations=60)
            value = objective(designs, vectors, penalty, solution, **options)
            assert solution.objective == pytest.approx(value, rel=1e-7, abs=1e-11)
        values.append(value)
        bounds.append(solution.objective * (1 - solution.gap))
    assert max(bounds) <= min(values) * (1 + 1e-7) + 1e-11


@uncertified
@pytest.mark.parametrize("penalty", ["none", "trace"])
@pytest.mark.parametrize("seed", range(3))
def test_a_huge_unpenalised_column_beside_tiny_ones(penalty, seed):
    rng = np.random.default_rng(seed)
    scales = rng.permutation(np.geomspace(1e-6, 1, 30))
    scales[7] = 1e6
    designs, targets = list(rng.normal(size=(2, 60, 30)) * scales), rng.normal(size=(2, 60))
    solution = sfqi.solve(designs, targets, penalty, 1e-6, unpenalized=[7], max_iterations=300)
    value = objective(designs, targets, penalty, solution, unpenalized=[7])
    assert solution.objective == pytest.approx(value, rel=1e-8)


def near_twins(shape, spread, distance, seed):
    """A design, its targets, and their least loss, found while the columns are of one size."""
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=shape) * (rng.random(shape) < 0.5), rng.normal(size=shape[0])
    least = np.sum((y - x @ np.linalg.lstsq(x, y)[0]) ** 2)
    x[:, 1] = x[:, 0] + distance * x[:, 1]
    return x * np.geomspace(1 / spread, spread, shape[1]), y, least


@pytest.mark.parametrize("layout", [np.asarray, csr_array])
@pytest.mark.parametrize("spread", [1e2, 1e8])
@pytest.mark.parametrize("seed", range(3))
def test_least_squares_sees_near_twins_among_larger_columns(layout, spread, seed):
    x, y, least = near_twins((60, 12), spread, 1e-3, seed)
    solution = sfqi.solve([layout(x)], [y], "none")
    assert np.sum((y - x @ solution.weights[:, 0]) ** 2) == pytest.approx(least, rel=1e-8)


@uncertified
@pytest.mark.parametrize("shape", [(60, 12), (12, 12)])
@pytest.mark.parametrize("distance", [1e-5, 1e-7, 1e-9])
@pytest.mark.parametrize("largest_direct", [0, 2000])
def test_sparse_least_squares_is_least_or_uncertified(shape, distance, largest_direct, monkeypatch):
    monkeypatch.setattr("sfqi.regression.solvers.task_ridge.LARGEST_DIRECT", largest_direct)
    for seed in range(4):
        x, y, least = near_twins(shape, 100, distance, seed)
        solution = sfqi.solve([csr_array(x)], [y], "none")
        assert not solution.converged or solution.objective <= least * (1 + 1e-5) + 1e-9


def problem(n_rows=10, n_features=150):
    rng = np.random.default_rng(0)
    return list(rng.normal(size=(3, n_rows, n_features))), rng.normal(size=(8, 3, n_rows))


@pytest.mark.parametrize("penalty", list(PENALTIES)[1:])
@pytest.mark.parametrize("shape", [(10, 150), (50, 5)], ids=["wide", "tall"])
@pytest.mark.parametrize(("size", "lam"), [(1, 1e200), (1e-50, 1e300), (1e50, 1e300)])
def test_a_huge_lambda_leaves_the_targets_unexplained(penalty, shape, size, lam):
    designs, (targets, *_) = problem(*shape)
    solution = sfqi.solve(designs, size * targets, penalty, lam)
    assert solution.objective / size**2 == pytest.approx(np.sum(targets**2))


@pytest.mark.parametrize("penalty", ["lasso", "group", "trace", "sparse_group"])
def test_threads_may_share_a_prepared_problem(penalty):
    designs, sequence = problem()
    regression = sfqi.prepare(designs, penalty)
    with ThreadPoolExecutor(4) as threads:
        solutions = list(threads.map(lambda y: regression.solve(y, 3), sequence))
    for targets, solution in zip(sequence, solutions, strict=True):
        alone = sfqi.solve(designs, targets, penalty, 3).objective
        assert objective(designs, targets, penalty, solution) == pytest.approx(alone, rel=2e-6)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("layout", [np.asarray, csr_array])
def test_a_used_problem_can_be_pickled_and_copied(penalty, layout):
    designs, (first, second, *_) = problem()
    regression = sfqi.prepare([layout(x) for x in designs], penalty, intercept=True)
    regression.solve(first, 0)
    regression.solve(first, 5)
    copies = pickle.loads(pickle.dumps(regression)), copy.deepcopy(regression)
    expected = regression.solve(second, 5).weights
    for other in copies:
        np.testing.assert_allclose(other.solve(second, 5).weights, expected, atol=1e-6)


@pytest.mark.parametrize("penalty", [name for name in NORMS if name != "graph"])
def test_single_precision_leaves_no_trace_in_the_answer(penalty, monkeypatch):
    monkeypatch.setattr("sfqi.regression.solvers.loss_prox.FEWEST_SINGLES", 0)
    rng = np.random.default_rng(0)
    designs = [rng.normal(size=(n, 40)) for n in rng.integers(0, 20, 30)]
    targets = [x[:, :2] @ rng.normal(size=2) for x in designs]
    solution = sfqi.solve(designs, targets, penalty, 8, tol=1e-10)
    assert solution.objective == pytest.approx(
        objective(designs, targets, penalty, solution), 1e-12
    )
    assert len(solution.factors()[1]) < 20
