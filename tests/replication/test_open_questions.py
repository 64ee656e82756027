"""The map of winning penalties, and active sampling."""

from itertools import product

import numpy as np
import pytest

from sfqi.domains.chain_walk import ChainWalk
from sfqi.domains.structures import STRUCTURES
from sfqi.replication.experiments import active_sampling, phases
from sfqi.replication.runner import write


def test_each_family_has_the_structure_that_it_names():
    weights = {name: draw(30, 12, 3, np.random.default_rng(0)) for name, draw in STRUCTURES.items()}
    assert weights["sparsity"].any(axis=1).sum() == 3
    assert list(np.flatnonzero(weights["runs"].any(axis=1))) == [0, 1, 2, 10, 11, 12, 20, 21]
    assert weights["rank"].all() and np.linalg.matrix_rank(weights["rank"]) == 3
    assert set((weights["overlap"] != 0).sum(axis=0)) == {4}
    assert weights["overlap"].all(axis=1).sum() == 3
    assert set((np.corrcoef(weights["clusters"].T) > 0.9).sum(axis=0)) == {4}


@pytest.mark.parametrize(
    ("structure", "winner"), [("sparsity", "group"), ("rank", "trace"), ("clusters", "pooled")]
)
def test_the_matching_penalty_wins_a_plain_case(structure, winner):
    rows = phases.scores(structure, [1], [(12, 8)], ["group", "trace"], 20, 0.1, [0.03, 0.3], 0)
    assert min(rows, key=lambda row: row["error"])["method"] == winner


def test_a_rival_within_the_paired_interval_is_tied(tmp_path):
    errors = {"best": [0.01, 0.11, 0.06], "close": [0.03, 0.10, 0.07], "worse": [0.06, 0.16, 0.12]}
    cell = {"structure": "rank", "level": 1, "n_tasks": 4, "n_rows": 6, "on_edge": False}
    rows = [
        cell | {"method": method, "seed": seed, "error": errors[method][seed]}
        for method, seed in product(errors, range(3))
    ]
    write(tmp_path / "scores.csv", rows)
    table = phases.summarise([tmp_path / "scores.csv"], base_tasks=4, base_rows=12)
    assert table[["wins", "tied", "recovered"]].to_numpy().tolist() == [
        [True, True, True],
        [False, True, True],
        [False, False, False],
    ]


def test_each_chosen_row_raises_the_determinant_most():
    pool = ChainWalk().sample(1, 60, seed=0)
    candidates = active_sampling.design(pool.states[0], pool.actions[0])
    chosen = active_sampling.d_optimal_rows(candidates, 12)

    def volume(rows):
        prior = active_sampling.PRIOR_PRECISION * np.eye(candidates.shape[1])
        return np.linalg.slogdet(prior + candidates[rows].T @ candidates[rows])[1]

    assert chosen[:2] == [0, 1]
    for count in range(2, 12):
        others = set(range(60)) - set(chosen[:count])
        best = max(volume([*chosen[:count], row]) for row in others)
        assert volume(chosen[: count + 1]) == pytest.approx(best)
    batch = active_sampling.take(pool, np.array([chosen]))
    np.testing.assert_array_equal(batch.next_states[0], pool.next_states[0, chosen])
