"""The domains and diagnoses behind the studies of when sharing works."""

import numpy as np
import pytest

import sfqi
from sfqi.domains.chain_walk import ChainDomain
from sfqi.replication.experiments.settling import jacobian
from sfqi.replication.experiments.sharing import MovedFeatures
from sfqi.rl.batch import Batch


def regret(domain, method):
    problem = domain.draw(4, 40, 0)
    fit = sfqi.FittedQ(problem.tasks, method, discount=0.9)
    return problem.regret(fit.run(0.3, max_iterations=5, solver_tol=1e-10).q)


def test_moving_features_changes_nothing_for_separate_tasks_and_hurts_a_shared_support():
    plain, moved = ChainDomain(log_noise=4), MovedFeatures(log_noise=4, overlap=0)
    assert regret(moved, "lasso") == pytest.approx(regret(plain, "lasso"), abs=1e-4)
    assert regret(moved, "gl") > regret(plain, "gl")


def test_identical_tasks_have_one_goal():
    assert set(ChainDomain(goal_spread=0).walk.sample(3).goals) == {4}


def test_correlated_noise_keeps_its_size_and_its_regret_agrees_with_rollouts():
    problem = ChainDomain(log_noise=4, noise_correlation=0.7).draw(4, 60, 0)
    judge, task = problem.simulator, problem.tasks[0]
    noise, waves = task.features[:, 17:], judge.features.waves(judge.sample.states[0])
    assert np.mean(noise**2) == pytest.approx(0.25**2 / 3, rel=0.1)
    assert np.corrcoef(noise.ravel(), waves.ravel())[0, 1] == pytest.approx(0.7, abs=0.05)
    q = sfqi.FittedQ(problem.tasks, "ridge", discount=0.9).run(1, max_iterations=10).q
    right = [q.act(t, judge.visits).reshape(len(judge.grid), -1).mean(axis=1) for t in range(4)]
    sampled = judge.policy_regrets(np.array(right)).mean()
    assert judge.regrets(q).mean() == pytest.approx(sampled, rel=0.05)


def test_the_jacobian_agrees_with_finite_differences():
    (task,) = tasks = ChainDomain().draw(1, 30, 0).tasks
    batch, fitted = Batch(tasks, 0.9), sfqi.FittedQ(tasks, "lasso", discount=0.9, bias="mean")
    fitter = fitted.learner.prepare(batch.designs)
    fitter.restart(1e-13)
    y = batch.as_column(batch.bellman_targets(fitted.run(0.2, max_iterations=5).q))

    def step(targets):
        return batch.as_column(batch.bellman_targets(fitter.fit(batch.as_targets(targets), 0.2)))

    numerical = np.transpose([(step(y + 1e-4 * unit) - step(y)) / 1e-4 for unit in np.eye(30)])
    exact = jacobian(task, fitter.fit(batch.as_targets(y), 0.2), 0, 0.9, 10)
    np.testing.assert_allclose(exact, numerical, atol=1e-2)
