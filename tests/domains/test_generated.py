import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi.domains.generated import DYNAMICS, RELATIONS, RandomProblem


def test_the_seeds_cover_all_dynamics_and_relations():
    problems = [RandomProblem(seed) for seed in range(1000, 1040)]
    assert {each.dynamics for each in problems} == set(DYNAMICS)
    assert {each.relation for each in problems} == set(RELATIONS)


def test_a_seed_gives_one_log():
    (one, n_tasks), (two, _) = sfqi.random_problem(1001), sfqi.random_problem(1001)
    pd.testing.assert_frame_equal(one.log(0, n_tasks), two.log(0, n_tasks))


@pytest.mark.parametrize("seed", [1100, 1102])
def test_no_single_action_beats_the_controller(seed):
    kind, n_tasks = sfqi.random_problem(seed)
    for action in kind.family.actions:
        always = lambda now, a=action: kind.family.surely(np.full(len(now.tasks), a))  # noqa: E731
        assert kind.score(always, n_tasks) < 0.9
