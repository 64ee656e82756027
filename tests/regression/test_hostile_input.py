"""Every input ends in a certified optimum, a warning that it is not one, or a clear error."""

import tracemalloc
import warnings
from itertools import chain

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import sfqi
from sfqi.regression.penalties import NORMS, PENALTIES, SparseGroup
from sfqi.regression.penalties.relations import Relations
from sfqi.replication.reference import Reference

SHAPES = pytest.mark.parametrize(
    "shape", [((5, 7, 4), 12), ((30, 20, 40), 6)], ids=["wide", "tall"]
)


def problem(rows=(5, 7, 4), n_features=12):
    """Small whole numbers, which every type holds exactly."""
    rng = np.random.default_rng(0)
    designs = [rng.integers(-3, 4, (n, n_features)).astype(float) for n in rows]
    return designs, [x[:, 0] + x[:, 1] + rng.integers(-2, 3, len(x)) for x in designs]


def with_column(make):
    return lambda xs, ys: ([np.column_stack([x, make(x)]) for x in xs], ys)


def with_first_task(change):
    return lambda xs, ys: ([change(xs[0]), *xs[1:]], [change(ys[0]), *ys[1:]])


DEGENERATE = {
    "zero column": with_column(lambda x: 0 * x[:, 0]),
    "duplicated columns": with_column(lambda x: x[:, :2]),
    "task with one row": with_first_task(lambda a: a[:1]),
    "task with no rows": with_first_task(lambda a: a[:0]),
    "task of zeros": with_first_task(np.zeros_like),
    "duplicated rows": with_first_task(lambda a: np.repeat(a, 2, axis=0)),
    "one feature": lambda xs, ys: ([x[:, :1] for x in xs], ys),
    "one task": lambda xs, ys: (xs[:1], ys[:1]),
}
BADLY_SCALED = {
    "columns": lambda xs, ys: ([x * np.geomspace(1e-4, 1e4, x.shape[1]) for x in xs], ys),
    "one task": with_first_task(lambda a: 1e4 * a),
    "only lambda": lambda xs, ys: (xs, ys),
}


@SHAPES
@pytest.mark.parametrize("penalty", ["none", "ridge", *NORMS])
@pytest.mark.parametrize("kind", DEGENERATE)
def test_degenerate_designs_are_certified(shape, penalty, kind):
    designs, targets = DEGENERATE[kind](*problem(*shape))
    reference = Reference(designs, targets, penalty, 3)
    for layout in (np.asarray, sparse.csr_array):
        solution = sfqi.solve(list(map(layout, designs)), targets, penalty, 3)
        assert (
            abs(reference.relative(reference.objective(solution.weights) - reference.optimum))
            < 1e-6
        )


@SHAPES
@pytest.mark.parametrize("penalty", NORMS)
@pytest.mark.parametrize("kind", BADLY_SCALED)
def test_bad_scaling_is_certified_or_warned_of(shape, penalty, kind):
    designs, targets = BADLY_SCALED[kind](*problem(*shape))
    lam = 1e-4 * sfqi.lambda_max(designs, targets, penalty)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        solution = sfqi.solve(designs, targets, penalty, lam, max_iterations=500)
    expected = [] if solution.converged else [sfqi.ConvergenceWarning]
    assert [warning.category for warning in caught] == expected
    reference = Reference(designs, targets, penalty, lam)
    assert reference.objective(solution.weights) * (1 - solution.gap - 1e-8) <= reference.optimum


@SHAPES
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("zeroed", ["designs", "targets"])
@pytest.mark.filterwarnings("error")
def test_all_zeros_give_zero_weights_quietly(shape, penalty, zeroed):
    arguments = dict(zip(("designs", "targets"), problem(*shape), strict=True))
    arguments[zeroed] = [0 * array for array in arguments[zeroed]]
    solution = sfqi.solve(**arguments, penalty=penalty, lam=1)
    assert solution.converged
    assert not solution.weights.any()


@SHAPES
@pytest.mark.parametrize("penalty", NORMS)
def test_stopping_early_warns(shape, penalty):
    with pytest.warns(sfqi.ConvergenceWarning, match="not a certified optimum"):
        solution = sfqi.solve(*problem(*shape), penalty, 1, tol=1e-15, max_iterations=1)
    assert not solution.converged


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


DENSE_FORMS = {
    "float32": lambda a: a.astype(np.float32),
    "int8": lambda a: a.astype(np.int8),
    "big-endian": lambda a: a.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "read-only": read_only,
    "lists": np.ndarray.tolist,
}
SPARSE_FORMS = {
    "csr": sparse.csr_array,
    "csc matrix": sparse.csc_matrix,
    "int8 coo": lambda a: sparse.coo_array(a.astype(np.int8)),
    "mixed": lambda a: sparse.lil_array(a) if len(a) in (5, 30) else a,
}


@SHAPES
@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso", "group", "trace"])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_form_of_the_input_is_immaterial_and_kept(shape, penalty, intercept):
    designs, targets = problem(*shape)
    settings = {"penalty": penalty, "lam": 3, "intercept": intercept, "tol": 1e-10}
    expected = sfqi.solve(designs, targets, **settings).weights
    for name, form in (DENSE_FORMS | SPARSE_FORMS).items():
        xs, ys = list(map(form, designs)), list(map(DENSE_FORMS.get(name, np.copy), targets))
        assert_allclose(sfqi.solve(xs, ys, **settings).weights, expected, atol=1e-4, err_msg=name)
        for given, original in zip(xs + ys, chain(*problem(*shape)), strict=True):
            assert_array_equal(given.toarray() if sparse.issparse(given) else given, original)


@SHAPES
@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_prepared_problem_shares_no_arrays_with_its_caller(shape, penalty):
    designs, targets = problem(*shape)
    regression = sfqi.prepare(designs, penalty)
    designs[0][:] = 0
    first = regression.solve(targets, 3)
    kept = first.coefficients.copy()
    regression.solve(targets, 1)
    assert_array_equal(first.coefficients, kept)
    assert first.objective == pytest.approx(sfqi.solve(*problem(*shape), penalty, 3).objective)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_sparse_designs_are_never_made_dense(penalty):
    rng = np.random.default_rng(0)
    designs = [sparse.random_array((200, 20_000), density=2e-4, rng=rng) for _ in range(2)]
    targets = [rng.normal(size=200) for _ in designs]
    lam = 0.7 * sfqi.lambda_max(designs, targets, penalty) if penalty in NORMS else 1
    sfqi.solve(*problem(), penalty, 1)  # Compiling a kernel takes memory too.
    tracemalloc.start()
    try:
        sfqi.solve(designs, targets, penalty, lam, intercept=True, tol=1e-3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * 20_000 * 8


def spoil(arrays, value):
    arrays[1].flat[2] = value
    return arrays


DESIGNS, TARGETS = problem()
REFUSED = [
    ({"lam": -1}, "lam"),
    ({"lam": np.nan}, "lam"),
    ({"lam": np.inf}, "lam"),
    ({"lam": None}, "lam"),
    ({"tol": -1}, "tol"),
    ({"max_iterations": 0}, "max_iterations"),
    ({"penalty": "groop"}, "penalty.*groop"),
    ({"solver": "newton"}, "solver.*newton"),
    ({"solver": "mtfl", "penalty": "lasso"}, "mtfl.*lasso"),
    ({"mix": 1.5}, "mix"),
    ({"groups": [0, 0, 1]}, "groups has 3 labels"),
    ({"groups": [[0, 12]]}, "groups names feature 12"),
    ({"groups": [[0, -1]]}, "groups: each must list whole numbers"),
    ({"groups": [[0], 1]}, "groups mixes"),
    ({"groups": [0.0] * 11 + [np.nan]}, "groups has a missing label"),
    ({"groups": "ab"}, "groups must be"),
    ({"groups": [[0, 1], [1, 2]]}, "overlap in feature 1.*graph"),
    ({"groups": [[0, 1]], "penalty": "trace"}, "groups needs the penalty"),
    ({"groups": [[0, 1]], "solver": "mtfl"}, "takes no groups"),
    ({"mix": 0.2, "penalty": SparseGroup()}, "carries its own"),
    ({"penalty": Relations(np.eye(2))}, "relation matrix has 2 tasks"),
    ({"shared_mean": 0}, "shared_mean"),
    ({"unpenalized": [12]}, "unpenalized"),
    ({"tikhonov": np.eye(12)}, "tikhonov.*ridge"),
    ({"tikhonov": np.eye(3), "penalty": "ridge"}, "tikhonov"),
    ({"designs": [], "targets": []}, "designs.*at least one task"),
    ({"designs": DESIGNS[0], "targets": TARGETS[0]}, "one matrix per task"),
    ({"designs": spoil(problem()[0], np.nan)}, "designs: task 1 contains NaN"),
    ({"designs": list(map(sparse.csr_array, spoil(problem()[0], np.inf)))}, "task 1 contains inf"),
    ({"designs": spoil(problem()[0], 1e200)}, "designs: task 1.*rescale"),
    ({"designs": [DESIGNS[0], DESIGNS[1][:, 1:], DESIGNS[2]]}, "designs: task 1 has 11 features"),
    ({"designs": [1j * x for x in DESIGNS]}, "designs: task 0 must hold real"),
    ({"targets": spoil(problem()[1], -np.inf)}, "targets: task 1 contains inf"),
    ({"targets": TARGETS[:2]}, "targets has 2 tasks"),
    ({"targets": [*TARGETS[:2], TARGETS[2][1:]]}, "targets: task 2 has 3 values"),
    ({"targets": [y[:, None] for y in TARGETS]}, "targets: task 0.*dimension"),
    ({"sample_weights": spoil([y * 0 + 1 for y in TARGETS], -1)}, "sample_weights: task 1"),
    ({"sample_weights": spoil([y * 0 + 1 for y in TARGETS], np.nan)}, "sample_weights: task 1"),
]


@pytest.mark.parametrize(("change", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        sfqi.solve(**{"designs": DESIGNS, "targets": TARGETS, "lam": 1} | change)


@SHAPES
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_an_intercept_absorbs_features_with_a_large_mean(shape, penalty, layout):
    designs, targets = problem(*shape)
    shifted = [layout(x + 1e7 * (np.arange(x.shape[1]) < 2)) for x in designs]
    expected = sfqi.solve(designs, targets, penalty, 3, intercept=True, tol=1e-10)
    solution = sfqi.solve(shifted, targets, penalty, 3, intercept=True, tol=1e-10)
    assert solution.objective == pytest.approx(expected.objective, rel=1e-7)
    assert_allclose(solution.weights, expected.weights, atol=1e-3)


@pytest.mark.filterwarnings("ignore::sfqi.ConvergenceWarning")
def test_huge_weights_that_cancel_have_their_true_objective():
    rng = np.random.default_rng(0)
    x = np.exp(-((rng.random((60, 1)) - np.linspace(0, 1, 30)) ** 2) / 0.02)
    y = rng.normal(size=60)
    solution = sfqi.solve([x], [y], "none")
    residual = y - x @ solution.weights[:, 0]
    assert solution.objective == pytest.approx(residual @ residual, rel=1e-3)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_least_squares_cannot_tell_repeated_rows_apart(layout):
    """Rounding in the projection of a large mean must not pass for a feature."""
    x = np.repeat(np.random.default_rng(0).normal(1e5, 1, (3, 10)), 2, axis=0)
    solution = sfqi.solve([layout(x)], [[0, 2, 5, 7, 1, 3]], "none", intercept=True)
    assert_allclose(x @ solution.weights[:, 0] + solution.intercepts, [1, 1, 6, 6, 2, 2], atol=1e-6)
    assert solution.objective == pytest.approx(6)


@pytest.mark.parametrize("penalty", NORMS)
def test_a_barely_penalised_mean_is_certified(penalty):
    designs, targets = problem((20, 20, 20, 20), 12)
    assert sfqi.solve(designs, targets, penalty, 0.25, shared_mean=0.005, intercept=True).converged


def test_a_lambda_lost_in_rounding_ends_early_with_a_warning():
    with pytest.warns(sfqi.ConvergenceWarning):
        solution = sfqi.solve(*problem((30, 20, 40), 6), "trace", 1e-16)
    assert solution.iterations < 1000


def test_unpenalised_features_may_be_a_mask():
    by_mask, by_index = (
        sfqi.solve(*problem(), "group", 50, unpenalized=free) for free in (np.arange(12) == 3, [3])
    )
    assert by_mask.weights[3].all()
    assert_array_equal(by_mask.weights, by_index.weights)


@pytest.mark.parametrize("lam", [0, 2])
def test_large_sparse_least_squares_equals_the_dense_answer(lam, monkeypatch):
    monkeypatch.setattr("sfqi.regression.solvers.task_ridge.LARGEST_DIRECT", 0)
    designs, targets = problem()
    dense, thin = (
        sfqi.solve(given, targets, "ridge", lam, intercept=True)
        for given in (designs, [sparse.csr_array(x) for x in designs])
    )
    assert_allclose(thin.weights, dense.weights, atol=1e-9)


def test_a_problem_too_large_to_decompose_is_refused():
    with pytest.raises(ValueError, match="at most 8000"):
        sfqi.solve([sparse.eye_array(9000)], [np.ones(9000)], "trace", 1)
