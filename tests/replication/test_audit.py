from dataclasses import replace

import cvxpy as cp
import pandas as pd
import pytest

import sfqi
from sfqi.replication.experiments import audit as module


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Audit a solver on one group problem, and return the table's path."""
    monkeypatch.setattr(module, "formulations", lambda *_: [("group", "plain", {})])

    def run(solve):
        rows = module.audit(["tall"], seeds=[0], shares=[0.1], thesis_shares=[], solve=solve)
        pd.DataFrame(rows).to_csv(tmp_path / "audit.csv")
        return tmp_path / "audit.csv"

    return run


def test_the_real_solver_passes(run):
    assert module.gate([run(sfqi.solve)]) == [{"cases_passed": 2}]


def break_clarabel_below(monkeypatch, reach):
    solve = cp.Problem.solve

    def breaking(problem, solver, **tolerances):
        if tolerances["tol_gap_rel"] < reach:
            raise cp.SolverError("failed")
        return solve(problem, solver, **tolerances)

    monkeypatch.setattr(cp.Problem, "solve", breaking)


def test_the_audit_goes_on_where_clarabel_breaks_at_its_tightest(run, monkeypatch):
    break_clarabel_below(monkeypatch, 1e-9)
    assert module.gate([run(sfqi.solve)]) == [{"cases_passed": 2}]


def test_no_case_passes_without_an_accurate_reference(run, monkeypatch):
    break_clarabel_below(monkeypatch, 1e-7)
    with pytest.raises(cp.SolverError, match="no reference optimum"):
        run(sfqi.solve)


def test_a_reference_that_ran_out_of_iterations_is_refused(run, monkeypatch):
    solve = cp.Problem.solve
    monkeypatch.setattr(cp.Problem, "solve", lambda *a, **k: solve(*a, max_iter=2, **k))
    with pytest.raises(cp.SolverError, match="user_limit"):
        run(sfqi.solve)


def test_the_table_records_an_inaccurate_reference(run, monkeypatch):
    monkeypatch.setattr("sfqi.replication.reference.TOLERANCES", (1e-30,))
    assert set(pd.read_csv(run(sfqi.solve)).reference_status) == {"optimal_inaccurate"}


def wrong_lambda(designs, targets, penalty, lam, **options):
    return sfqi.solve(designs, targets, penalty, 1.02 * lam, **options)


def stops_early(*problem, **options):
    return sfqi.solve(*problem, **options | {"max_iterations": 1})


def misreports_its_objective(*problem, **options):
    solution = sfqi.solve(*problem, **options)
    return replace(solution, objective=0.999 * solution.objective)


def understates_its_gap(*problem, **options):
    solution = sfqi.solve(*problem, **options | {"solver": "mtfl"})
    return replace(solution, gap=0.0)


@pytest.mark.parametrize(
    "solve", [wrong_lambda, stops_early, misreports_its_objective, understates_its_gap]
)
def test_a_wrong_solver_fails_the_gate(run, solve):
    with pytest.raises(RuntimeError, match="1 of 2 cases"):
        module.gate([run(solve)])
