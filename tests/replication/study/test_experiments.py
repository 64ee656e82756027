"""The paper's studies, each on a tiny grid."""

import numpy as np
import pandas as pd
import pytest

from sfqi import FQIResult
from sfqi.replication import catalogue
from sfqi.replication.experiments import baselines, blackjack, families, settling, thesis_solver
from sfqi.replication.study.running import is_cycling, run_all
from sfqi.replication.study.study import collect


def tables_of(module, keep=lambda study: True, **changes):
    step = module.rules(catalogue.load({"scale": "quick", "seeds": 1, **changes}))[0]
    studies = list(filter(keep, step.studies))
    outputs = [pd.DataFrame(run_all(job.runs)) for study in studies for job in study.jobs]
    return collect(studies, outputs), step.function


def test_the_blackjack_tables():
    casino = {"methods": ["fl"], "episodes": [1500], "evaluation_hands": 1000, "max_iterations": 5}
    casino["lam_shares"] = {"low": 0.1, "high": 1}
    results, summarise = tables_of(
        blackjack, lambda study: study.axes["variant"] == ["double"], blackjack=casino
    )
    points, _, charts = summarise(results)
    learned, optimal = points.to_dict("records")
    assert (learned["lam_share"], optimal["method"]) == (0.1, "optimal")
    assert optimal["house_edge"] < learned["house_edge"]

    chart = charts[charts["method"] == "optimal"].set_index(["soft", "total", "up_card"])["action"]
    # Plays that every book of basic strategy agrees on.
    assert "".join(chart[False, 12][range(2, 8)]) == "HHSSSH"
    assert "".join(chart[False, 10][range(2, 11)]) == "DDDDDDDDH"
    assert (chart[True, 18, 6], chart[True, 18, 8], chart[True, 18, 9]) == ("D", "S", "H")


@pytest.mark.parametrize("terminal_goal", [False, True])
def test_the_exact_references_have_no_regret_on_the_chain_walk(terminal_goal):
    results, _ = tables_of(
        baselines,
        lambda study: study.domain == "chain_walk",
        chain_walk={"terminal_goal": terminal_goal, "n_rows": 120, "max_iterations": 5},
        baselines={
            "methods": ["gl"],
            "n_tasks": 2,
            "log_noise": [0],
            "lams": {"low": 0.3, "count": 1},
        },
    )
    regrets = results.points().set_index("method")["regret"]
    np.testing.assert_allclose(
        regrets[["policy_iteration", "q_iteration", "random"]], [0, 0, 1], atol=1e-6
    )
    assert regrets[["lspi_lstd", "lspi_lspe", "lasso_td", "kernel_fqi"]].between(0, 0.5).all()


@pytest.mark.parametrize(
    ("status", "changes", "expected"),
    [
        ("converged", [1, 0], False),
        ("max_iterations", [9] * 10 + [0.1, 0.001] * 45, True),
        ("max_iterations", list(0.97 ** np.arange(100)), False),
        ("diverged", [1] * 100, False),
    ],
)
def test_a_run_cycles_if_its_changes_stop_shrinking(status, changes, expected):
    assert is_cycling(FQIResult(None, status, len(changes), changes, True, 0, [])) == expected


def test_every_long_run_has_one_outcome():
    results, summarise = tables_of(settling, seeds=2, settling={"max_seeds": 2})
    assert list(summarise(results)[settling.OUTCOMES].sum(axis=1)) == [2, 2, 2]


def test_the_thesis_solver_gives_the_same_policy():
    results, _ = tables_of(
        thesis_solver,
        lambda study: study.tags["solver_tol"] == 1e-4,
        chain_walk={"max_iterations": 4},
        thesis_solver={"n_tasks": 2, "log_noise": 0, "lam": 0.3},
    )
    (row,) = results.runs.to_dict("records")
    assert row["agreement"] > 0.99
    assert 0 < row["q_difference"] < 0.01


def test_each_peer_of_the_default_fit_is_a_job_of_its_own():
    changes = {"scale": "quick", "seeds": 1, "families": {"logs": ["offers"], "swept": []}}
    (study,) = families.rules(catalogue.load(changes))[0].studies
    jobs = {job.labels[0]["method"]: job for job in study.jobs}
    assert list(jobs) == ["default", *families.PEERS]
    scores = {name: run_all(jobs[name].runs)[0]["score"] for name in families.PEERS}
    assert 0 < scores["logging"] < scores["copy"] < scores["forest"] < 1
