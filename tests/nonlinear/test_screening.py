import numpy as np
import pytest

from sfqi.nonlinear.points import Points
from sfqi.nonlinear.screening import Screening

TARGETS = {
    "a size": (lambda x, a, t: abs(x[:, 3]), {3}),
    "only with the action": (lambda x, a, t: (2 * a - 1) * x[:, 7], {7}),
    "only together": (lambda x, a, t: x[:, 1] * x[:, 2], {1, 2}),
    "with a sign for each task": (lambda x, a, t: (-1) ** t * x[:, 5], {5}),
    "a rare event": (lambda x, a, t: 20 * (x[:, 9] > 1.8), {9}),
    "nothing": (lambda x, a, t: a + t, set()),
}


@pytest.mark.parametrize(("function", "expected"), TARGETS.values(), ids=TARGETS)
def test_it_finds_the_variables_of_a_target_among_thirty(function, expected):
    rng = np.random.default_rng(0)
    states, actions, tasks = rng.normal(size=(1500, 30)), *rng.integers([[2], [12]], size=(2, 1500))
    target = function(states, actions, tasks) + rng.normal(size=1500)
    screening = Screening(Points(states, actions, tasks, 2, 12), list(range(30)))
    assert set(screening.explain(target)[0]) == expected
