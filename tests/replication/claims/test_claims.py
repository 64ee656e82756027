"""Made-up results, in a world where every claim holds and in worlds where one fails."""

from itertools import product
from math import log, sqrt

import numpy as np
import pandas as pd
import pytest

from sfqi.replication.claims.judging import verdicts
from sfqi.replication.experiments import chain_walk, rates, sensitivity, solvers, synthetic
from sfqi.replication.experiments.solvers import IDENTITIES
from sfqi.replication.theorems import RATES, SWEEPS

CLAIMS = [*chain_walk.CLAIMS, *synthetic.CLAIMS, *solvers.CLAIMS, *rates.CLAIMS[:2]]
NOISE = [2, 4, 6, 8, 10]
REGRESSIONS = ["ridge", "lasso", "group", "trace"]
VARIANTS = {variant: claim for claim in IDENTITIES for variant in IDENTITIES[claim]}


def plain(method, tasks, k):
    return 0.8 if method == "lasso" else 0.6 / sqrt(tasks) + 0.02 * max(k - 6, 0)


def rotated(method, tasks, k):
    return 0.9 if method == "gl" else 0.1 * k / sqrt(tasks)


def error(method, tasks, d):
    return sqrt(d / tasks) if method == "trace" else d


def weight_error(method, sweep, factor):
    sizes = dict.fromkeys(SWEEPS, 8) | {sweep: factor}
    return (
        {"gl": factor}.get(method, 8)
        if sweep == "union"
        else RATES[method][0].formula(*sizes.values())
    )


CHAIN = {"n_tasks": [3, 7, 10], "log_noise": NOISE}
SIZES = {"method": REGRESSIONS, "n_tasks": [10, 100], "n_features": [25, 100, 400]}
WORLD = {
    "confirm_plain": ("relative_regret", plain, {"method": ["lasso", "gl"], **CHAIN}),
    "confirm_rotated": ("relative_regret", rotated, {"method": ["gl", "fl"], **CHAIN}),
    "fig_6_2_seeds": ("test_error", error, SIZES),
    "fig_6_3_seeds": ("test_error", error, SIZES),
    "fig_rates_seeds": (
        "error",
        weight_error,
        {"method": RATES, "sweep": [*SWEEPS, "union"], "factor": [2, 4, 32]},
    ),
    "solver_claims": ("value", lambda variant: 1e-8, {"variant": VARIANTS}),
    "iteration_times": (
        "seconds",
        lambda method, variant: 3 if method == "mtfl_gl" else 1,
        {"method": ["mtfl", "mtfl_gl"], "variant": ["diagonal", "full"]},
    ),
}


def made_up(name, formula=None):
    column, default, settings = WORLD[name]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(product(*settings.values(), range(4)), columns=[*settings, "seed"])
    cells = table[list(settings)].itertuples(index=False)
    table[column] = [(formula or default)(*cell) * rng.uniform(0.995, 1.005) for cell in cells]
    if "sweep" in table:
        table = table.assign(
            **{size: table.factor.where(table.sweep == size, 8) for size in SWEEPS}
        )
    return table.assign(claim=table.get("variant", table.seed).map(VARIANTS))


@pytest.fixture
def judge(tmp_path):
    def run(edit=lambda table: table, which=0, **formulas):
        for name in WORLD:
            edit(made_up(name, formulas.get(name))).to_csv(tmp_path / f"{name}.csv", index=False)
        return (
            pd.DataFrame(verdicts(list(tmp_path.iterdir()), CLAIMS)[which])
            .set_index("claim")
            .sort_index()
        )

    return run


def test_true_claims_are_supported_with_their_planted_effects(judge):
    claims = judge()
    assert claims.verdict.to_dict() == dict.fromkeys(range(1, 13), "supported")
    assert claims.effect[1] == pytest.approx(0.6 / sqrt(3) - 0.6 / sqrt(10), abs=0.005)
    assert claims.effect[12] == pytest.approx(log(4) * np.sign(claims.effect[12]), abs=0.01)
    assert claims.loc[10, ["effect", "ci_low", "ci_high"]].isna().all()


@pytest.mark.parametrize(
    ("claim", "name", "formula"),
    [
        (1, "confirm_plain", lambda m, t, k: plain(m, t, k) - 0.05 * t * (m == "lasso")),
        (2, "confirm_plain", lambda m, t, k: plain(m, t, k) + 0.03 * k),
        (3, "fig_6_2_seeds", lambda m, t, d: 0.01 if m == "ridge" else error(m, t, d)),
        (4, "fig_6_3_seeds", lambda m, t, d: sqrt(log(d)) / t),
        (5, "confirm_rotated", lambda m, t, k: 0.9 if m == "gl" else 0.001 * k * t),
        (6, "confirm_rotated", lambda m, t, k: rotated(m, t, k) - 0.02 * t * (m == "gl")),
        (7, "solver_claims", lambda variant: 1e-3 * (variant == "fast")),
        (8, "solver_claims", lambda variant: 1e-3 * (variant == "mapping_full")),
        (9, "solver_claims", lambda variant: 0.06 * (variant == "full_many_features")),
        (10, "iteration_times", lambda method, variant: 1.5 if method == "mtfl_gl" else 1),
        (10, "iteration_times", lambda method, variant: 15 if method == "mtfl_gl" else 1),
        (
            11,
            "fig_rates_seeds",
            lambda m, s, v: weight_error(m, s, v) * (sqrt(v) if s == "n_tasks" else 1),
        ),
        (
            12,
            "fig_rates_seeds",
            lambda m, s, v: weight_error(m, s, min(v, 2) if s == "union" else v),
        ),
    ],
)
def test_a_false_claim_is_the_only_one_not_supported(judge, claim, name, formula):
    claims = judge(**{name: formula})
    assert claims.verdict[claims.verdict != "supported"].to_dict() == {claim: "not supported"}


def test_each_reading_of_claim_6_has_its_own_verdict(judge):
    claims = judge(confirm_plain=lambda m, t, k: plain(m, t, k) + 1).loc[6].set_index("reading")
    assert claims.verdict.to_dict() == {"a": "supported", "b": "not supported", "c": "supported"}
    assert set(claims.seeds) == {4}


def test_errors_that_follow_the_rates_refute_every_wrong_rate(judge):
    wrong = judge(which=1).loc[11].query("not decides")
    assert list(wrong.verdict) == ["not supported"] * 3


def test_one_seed_decides_nothing(judge):
    assert set(judge(lambda table: table[table.seed == 0]).verdict) == {"inconclusive"}


@pytest.mark.parametrize(
    ("column", "kept", "undecided"),
    [
        ("method", ["gl", "trace"], [1, 3, 5, 6, 10, 11, 12]),
        ("method", ["lasso"], [1, 2, 3, 4, 5, 6, 10, 11, 12]),
        ("n_tasks", [10], [1, 2, 4, 5, 6, 11, 12]),
        ("log_noise", [2], [2, 5]),
        ("log_noise", [8, 10], [2]),
        ("n_features", [25], [4, 11, 12]),
        ("factor", [2], [11, 12]),
    ],
)
def test_a_partial_grid_leaves_only_its_own_claims_open(judge, column, kept, undecided):
    claims = judge(lambda table: table[table[column].isin(kept)] if column in table else table)
    open_claims = claims.verdict[claims.verdict != "supported"]
    assert open_claims.to_dict() == dict.fromkeys(undecided, "inconclusive")


def test_a_corner_with_few_seeds_does_not_decide_claim_5(judge):
    claims = judge(lambda table: table[(table.get("log_noise", 0) != 10) | (table.seed < 2)])
    assert (claims.verdict[5], claims.seeds[5]) == ("supported", 4)


def test_a_cell_with_fewer_seeds_is_paired_on_those_seeds(judge):
    claims = judge(lambda table: table[(table.get("n_tasks", 0) != 10) | (table.seed < 3)])
    assert set(claims.verdict) == {"supported"}


def test_sensitivity_judges_each_setting_apart(tmp_path):
    reversed_lead = made_up("confirm_plain", lambda m, t, k: plain(m, t, k) - (m == "lasso"))
    parts = [
        reversed_lead.assign(setting="other", rotated=False),
        made_up("confirm_plain").assign(setting="reference", rotated=False),
        made_up("confirm_rotated").assign(setting="reference", rotated=True),
    ]
    pd.concat(parts).to_csv(tmp_path / "seeds.csv")
    table = pd.DataFrame(sensitivity.judge([tmp_path / "seeds.csv"]))
    assert table.groupby("setting", sort=False).verdict.agg(list).to_dict() == {
        "reference": ["supported"] * 6,
        "other": ["not supported", "supported", *["inconclusive"] * 4],
    }
