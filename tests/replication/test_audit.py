from dataclasses import replace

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
