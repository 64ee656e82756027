"""`verify` passes another machine's rounding, and fails a real change."""

from dataclasses import replace

import pandas as pd
import pytest

from sfqi.replication import catalogue
from sfqi.replication.experiments import chain_walk, probes
from sfqi.replication.study.study import Study
from sfqi.replication.verify import differences

EXACT = probes.rules(catalogue.load({}))[1].studies[0]
# Other rounding ends each regression at another point within its gap, as another gap does.
ROUNDED = 0.3


def faults(fresh, committed, stable):
    tables = (table.reset_index(drop=True) for table in (fresh, committed))
    return differences(*tables, stable, absolute=0.001, relative=0.01)


@pytest.fixture(scope="module")
def first_iterations():
    return probes.every_run(EXACT.run())


def test_runs_that_magnify_rounding_pass_by_their_intervals():
    axes = {"n_tasks": [3], "n_rows": [30], "log_noise": [6]}
    study = Study("chain_walk", ["lasso"], axes, range(6), fqi={"bias": "mean"})
    # The Lasso is solved exactly, so a tiny change in λ stands for the rounding.
    ours, theirs = (chain_walk.summarise(replace(study, lams=[x]).run()) for x in (0.1, 0.10001))
    assert faults(ours[1], theirs[1], stable=True), "these runs should differ"
    assert not any(faults(*pair, stable=False) for pair in zip(ours, theirs, strict=True))
    worse = ours[0].assign(ci_low=ours[0].ci_high + 0.1)
    assert faults(worse, theirs[0], stable=False)


def test_the_first_iterations_do_not_magnify_it(first_iterations):
    rounded = replace(EXACT, fqi=EXACT.fqi | {"solver_tol": EXACT.fqi["solver_tol"] * ROUNDED})
    assert not faults(probes.every_run(rounded.run()), first_iterations, stable=True)


@pytest.mark.parametrize("method", ["lasso", "gl", "fl"])
def test_a_solver_whose_lambda_is_a_tenth_off_fails(first_iterations, method):
    off = replace(EXACT, methods=[method], lams=[1.1 * lam for lam in EXACT.lams])
    fresh = first_iterations.copy()
    fresh.loc[fresh.method == method, "regret"] = probes.every_run(off.run()).regret.to_numpy()
    assert "regret differs" in faults(fresh, first_iterations, stable=True)[0]


@pytest.mark.parametrize(("verdict", "fails"), [("inconclusive", False), ("not supported", True)])
def test_no_verdict_may_be_reversed(verdict, fails):
    committed = pd.DataFrame({"claim": range(1, 40), "verdict": "supported"})
    fresh = committed.assign(verdict=committed.verdict.mask(committed.claim == 1, verdict))
    assert bool(faults(fresh, committed, stable=False)) == fails
