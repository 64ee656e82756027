"""Ten cart-poles with different physics and 40 noise features, scored by real rollouts.

    python examples/cartpoles.py [--steps 200] [--seeds 1]

Needs the gymnasium extra. The default fit and the sources' methods see the same randomly driven
steps; the latter are also told which variables to expand. A score is the mean number of steps that
the pole stays up, out of 200.
"""

import argparse
import warnings
from collections.abc import Callable

import gymnasium
import numpy as np

import sfqi

N_TASKS, N_NOISE, N_ROLLOUTS = 10, 40, 5
# Q peaks where the pole is upright and still, which no linear function of the state can do.
BASIS = sfqi.Rbf(grid=3, over=["state_2", "state_3"])
FITS = {"default": {}} | {
    method: {"method": method, "basis": BASIS, "standardize": True, "stability": False}
    for method in ("gl", "lasso")
}


class WithNoise(gymnasium.ObservationWrapper):
    """Appends features that mean nothing, drawn from the environment's own seeded generator."""

    def __init__(self, environment: gymnasium.Env) -> None:
        super().__init__(environment)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4 + N_NOISE,), np.float64)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return np.append(observation, self.np_random.normal(size=N_NOISE))


def cartpole(rng: np.random.Generator) -> gymnasium.Env:
    environment = gymnasium.make("CartPole-v1", max_episode_steps=200)
    physics = environment.unwrapped
    physics.length, physics.force_mag, physics.gravity = rng.uniform([0.3, 7, 7], [0.8, 13, 13])
    physics.polemass_length = physics.masspole * physics.length
    return WithNoise(environment)


def score(environments: list[gymnasium.Env], act: Callable[[int, np.ndarray], int]) -> float:
    steps = 0
    for task, environment in enumerate(environments):
        for rollout in range(N_ROLLOUTS):
            (state, _), over = environment.reset(seed=1000 * task + rollout), False
            while not over:
                state, _, fell, timed_out, _ = environment.step(act(task, state))
                steps, over = steps + 1, fell or timed_out
    return steps / (len(environments) * N_ROLLOUTS)


def compare(steps: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    environments = [cartpole(rng) for _ in range(N_TASKS)]
    logs = sfqi.collect(environments, steps, seed=seed)
    scores = {"random": score(environments, lambda task, state: rng.integers(2))}
    for method, options in FITS.items():
        model = sfqi.fit(logs, discount=0.9, verdict=False, **options)
        scores[method] = score(environments, model.act)
        print(
            f"seed {seed}, {method}: {scores[method]:.0f} steps, "
            f"with {model.training.method} on {len(model.kept_features)} features"
        )
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200, help="logged steps in each task")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("once", sfqi.LogWarning)
    results = [compare(options.steps, seed) for seed in range(options.seeds)]
    for name in results[0]:
        scores = [result[name] for result in results]
        print(f"{name:>7}: {np.mean(scores):.0f} steps ({min(scores):.0f} to {max(scores):.0f})")
