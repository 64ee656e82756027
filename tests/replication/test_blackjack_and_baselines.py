import numpy as np
import pandas as pd
import pytest

from sfqi.domains.chain_walk import ChainWalk
from sfqi.replication.experiments import baselines, blackjack
from sfqi.replication.oracle import tune
from sfqi.replication.runner import write

STOPPING = {"bias": "mean", "max_iterations": 5, "tol": 1e-3, "solver_tol": 1e-4}


def test_the_oracle_and_the_held_out_choice():
    # Setting b is best on average, but seed 0 is the only reason, so that seed is given a.
    losses = {(0, "a"): 9, (0, "b"): 1, (1, "a"): 2, (1, "b"): 3, (2, "a"): 2, (2, "b"): 5}
    runs = pd.DataFrame(
        {"seed": seed, "setting": setting, "loss": loss, "on_edge": setting == "b"}
        for (seed, setting), loss in reversed(losses.items())
    )
    summary, chosen = tune(runs, "loss", "setting")
    assert (summary["setting"], summary["on_edge"], summary["loss"]) == ("b", True, 3)
    assert summary["held_out"] == pytest.approx((9 + 3 + 5) / 3)
    assert list(chosen["loss"]) == [1, 3, 5]


def test_the_blackjack_tables(tmp_path):
    game = {"variant": "double", "share_edges": [0.85, 1.15], "decks": [6]}
    rows = blackjack.score_fits(game, 0, ["fl"], [1500], [0.1, 1.0], 1000, **STOPPING)
    write(tmp_path / "scores.csv", rows)
    points, _, charts = blackjack.summarise([tmp_path / "scores.csv"])
    learned, optimal = points
    assert (learned["lam_share"], optimal["method"]) == (0.1, "optimal")
    assert optimal["house_edge"] < learned["house_edge"]

    chart = charts[charts["method"] == "optimal"].set_index(["soft", "total", "up_card"])["action"]
    # Plays that every book of basic strategy agrees on.
    assert "".join(chart[False, 12][range(2, 8)]) == "HHSSSH"
    assert "".join(chart[False, 10][range(2, 11)]) == "DDDDDDDDH"
    assert (chart[True, 18, 6], chart[True, 18, 8], chart[True, 18, 9]) == ("D", "S", "H")


@pytest.mark.parametrize("terminal_goal", [False, True])
def test_the_exact_references_have_no_regret_on_the_chain_walk(terminal_goal):
    fits = {"methods": [], "lams": [0.3], "kernel_widths": [1.0], "max_policies": 3, **STOPPING}
    rows = baselines.score_chain_walk(
        ChainWalk(terminal_goal=terminal_goal), 2, 120, [0], 0, **fits
    )
    regrets = {row["method"]: row["loss"] for row in rows}
    exact = [regrets.pop(method) for method in ("policy_iteration", "q_iteration")]
    np.testing.assert_allclose(exact, 0, atol=1e-6)
    for method in ("lspi_lstd", "lspi_lspe", "lasso_td", "kernel_fqi"):
        assert 0 <= regrets[method] < regrets["random"] / 2
