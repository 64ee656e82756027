import numpy as np
import pytest

import sfqi


def sell_or_keep(discount):
    """Selling pays a little less than keeping, which pays 0 and then 1 a step for ever."""
    states, worth = np.eye(2), discount / (1 - discount)
    rewards = [worth * 98.5 / 99, 0, 1, 1]
    task = sfqi.Transitions(
        states[[0, 0, 1, 1]], [0, 1, 0, 1], rewards, states[[0, 1, 1, 1]], [1, 0, 0, 0]
    )
    return task, worth


@pytest.mark.parametrize("discount", [0.5, 0.99, 0.999, 0.9999])
@pytest.mark.parametrize(("method", "lam"), [("ols", None), ("gl", 1e-7), ("fl", 1e-7)])
def test_patience_pays_at_any_discount(discount, method, lam):
    task, worth = sell_or_keep(discount)
    plain = sfqi.fitted_q_iteration([task], method, lam, discount=discount, solver_tol=1e-4)
    for result in (plain, sfqi.learn([task], method, lam, discount=discount).result):
        assert result.converged
        assert result.q.act(0, np.eye(2)[:1]) == [1]
        assert result.q.values(0, np.eye(2))[0, 1] == pytest.approx(worth, rel=1e-3)


@pytest.mark.parametrize("discount", [0.9, 0.995])
def test_a_long_cycle_is_within_tol_of_its_closed_form(discount):
    states, length = np.eye(25), 25
    task = sfqi.Transitions(states, np.zeros(length), states[-1], np.roll(states, -1, axis=0))
    exact = discount ** np.arange(length)[::-1] / (1 - discount**length)
    fit = sfqi.learn([task], "ols", discount=discount)
    assert fit.result.converged
    assert np.abs(fit.q.values(0, states)[:, 0] - exact).max() <= 1e-4 * exact.max()


@pytest.mark.parametrize("stopping", [{"stop_on": "change"}, {"tol": 0}])
def test_a_fixed_number_of_iterations_gives_that_iterate(stopping):
    task, _ = sell_or_keep(0.99)
    result = sfqi.fitted_q_iteration([task], "ols", discount=0.99, max_iterations=150, **stopping)
    assert result.status == "max_iterations"
    assert result.q.values(0, np.eye(2))[1, 0] == pytest.approx(100 * (1 - 0.99**150))


def test_extrapolation_does_not_pass_off_an_unstable_fixed_point():
    task = sfqi.Transitions([[1], [2]], [0, 0], [1, 1], [[2], [2]])
    fitted = sfqi.FittedQ([task], "ols", discount=0.84, bias="none", clip=False)
    assert fitted.run().status == "diverged"  # w ← 0.6 + 1.008 w
