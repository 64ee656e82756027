import numpy as np
import pytest

import sfqi
from sfqi.domains.chain_walk import ChainFeatures, ChainWalk
from sfqi.tuning.row_space import row_space_fqi


def wide_tasks():
    return ChainFeatures(5, seed=0).transitions(ChainWalk().sample(3, 12, seed=0))


@pytest.mark.parametrize("options", [{"bias": "mean"}, {"shared_mean": 0.5}])
def test_a_run_in_the_row_space_equals_one_in_the_features(options):
    fitted = sfqi.FittedQ(wide_tasks(), "fl", discount=0.9, **options)
    assert row_space_fqi(fitted.batch, fitted.learner)
    stopping = {"max_iterations": 5, "solver_tol": 1e-10}
    result = fitted.run(0.3, **stopping)
    # A start of the caller's own need not lie in the span, so it runs in the features.
    expected = fitted.run(0.3, start=fitted.batch.zero_q(), **stopping)
    np.testing.assert_allclose(result.q.weights, expected.q.weights, atol=1e-6)
    np.testing.assert_allclose(result.q.biases, expected.q.biases, atol=1e-6)
    if "shared_mean" in options:
        np.testing.assert_allclose(result.solutions[1].mean, expected.solutions[1].mean, atol=1e-4)


def test_rows_that_nearly_repeat_stay_in_the_features():
    tasks = wide_tasks()
    tasks[0].features[1] = tasks[0].features[0] + 1e-6 * tasks[0].features[1]
    fitted = sfqi.FittedQ(tasks, "fl", discount=0.9)
    assert row_space_fqi(fitted.batch, fitted.learner) is None
