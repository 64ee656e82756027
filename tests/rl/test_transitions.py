import numpy as np
import pytest

from sfqi.rl.transitions import Transitions

ROWS = (np.eye(3), [0, 1, 0], [1, 2, 3], np.eye(3))


def test_propensities_and_steps_follow_their_rows():
    taken = Transitions(*ROWS, propensities=[0.1, 0.2, 1], steps=[0, 1, 0]).take(np.array([2, 1]))
    assert (taken.propensities.tolist(), taken.steps.tolist()) == ([1, 0.2], [0, 1])


@pytest.mark.parametrize("column", [{"propensities": [0, 1, 1]}, {"steps": [0, 0.5, 1]}])
def test_impossible_values_are_refused(column):
    with pytest.raises(ValueError, match=next(iter(column))):
        Transitions(*ROWS, **column)
