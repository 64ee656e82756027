import numpy as np
import pytest

import sfqi

SMALL = {"problems": ["tall"], "shares": [0.1]}


def proximal_gradient(designs, targets, penalty, lam, iterations=500):
    """A researcher's own Group Lasso, which spoils its inputs when it is done."""
    step = 0.5 / max(np.linalg.norm(x, 2) ** 2 for x in designs)
    weights = np.zeros((designs[0].shape[1], len(designs)))
    for _ in range(iterations):
        tasks = zip(designs, targets, weights.T, strict=True)
        weights = weights + 2 * step * np.transpose([x.T @ (y - x @ w) for x, y, w in tasks])
        weights *= np.maximum(1 - step * lam / np.linalg.norm(weights, axis=1, keepdims=True), 0)
    designs[0][:] = 0
    return weights


def test_a_right_solver_passes_only_its_own_penalty():
    table = sfqi.audit(proximal_gradient, ["group", "lasso"], **SMALL | {"shares": [0.5, 0.1]})
    assert list(table.passed) == [True, True, False, False]


@pytest.mark.parametrize(
    ("solver", "fault"),
    [
        (lambda x, y, p, lam: proximal_gradient(x, y, p, lam / 2), ""),
        (lambda *problem: proximal_gradient(*problem, iterations=2), ""),
        (lambda *problem: proximal_gradient(*problem).T, "ValueError: the weights must be d × T"),
        (lambda *problem: proximal_gradient(*problem) * np.nan, "ValueError: the weights are not"),
        (lambda *problem: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_wrong_solver_fails_with_its_reason(solver, fault):
    (case,) = sfqi.audit(solver, **SMALL).itertuples()
    assert not case.passed
    assert case.fault.startswith(fault) and bool(case.fault) == bool(fault)


def exact(factor=1.0, **options):
    def solver(designs, targets, penalty, lam):
        return sfqi.solve(designs, targets, penalty, factor * lam, **options).weights

    return solver


def test_the_default_solver_passes_every_case():
    table = sfqi.audit(exact(), ["group", "ridge"])
    assert table.passed.all() and set(table.diagnosis) == {""}
    assert set(table.reference_status) <= {"optimal", "optimal_inaccurate"}


@pytest.mark.parametrize(("penalty", "factor"), [("group", 1.01), ("lasso", 0.99), ("ridge", 1.01)])
def test_a_lambda_that_is_one_per_cent_off_is_named_in_every_case(penalty, factor):
    table = sfqi.audit(exact(factor, tol=1e-10), penalty, problems=["wide", "tall", "fqi_late"])
    assert not table.passed.any()
    assert set(table.diagnosis) == {f"solves for {factor} λ"}


@pytest.mark.parametrize(
    ("solver", "diagnosis"),
    [
        (exact(2), "solves for 2 λ: another scale of the loss, such as half the sum of squares"),
        (exact(400), "every weight is zero"),
        (lambda *problem: exact()(*problem) + 1e-9, "its weights are never exactly zero"),
        (lambda *problem: proximal_gradient(*problem, iterations=10), "stops early"),
    ],
)
def test_the_diagnosis_names_the_fault(solver, diagnosis):
    (case,) = sfqi.audit(solver, **SMALL).itertuples()
    assert not case.passed and case.diagnosis.startswith(diagnosis)
