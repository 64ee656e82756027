"""The kinds of log: a family, the policy that acted in it, and how much was written down."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sfqi.domains.families.control import CartPole, MountainCar, Pendulum
from sfqi.domains.families.decisions import Dosing, Offers, TwoStages
from sfqi.domains.families.family import Family, Policy, Situation
from sfqi.domains.families.grids import CliffWalk, FrozenLake
from sfqi.domains.families.inventory import Inventory
from sfqi.domains.families.sepsis import Sepsis
from sfqi.regression.arrays import Array

N_TASKS = 5


@dataclass(frozen=True)
class LogKind:
    """`rule` acts, but for a share `randomness` of the steps. `size` is the rows of each task.

    If `whole_episodes`, `size` counts episodes instead.
    """

    label: str
    family: Family
    rule: Policy
    randomness: float
    size: int
    whole_episodes: bool = False

    def logging_policy(self, now: Situation) -> Array:
        return (1 - self.randomness) * self.rule(now) + self.randomness * self.family.random(now)

    def log(self, seed: int, n_tasks: int = N_TASKS, size: int | None = None) -> pd.DataFrame:
        """Episodes one after another. The time limit, or the log's end, sets `truncated`."""
        size, rng = size or self.size, np.random.default_rng([seed, 2])
        n_episodes = size if self.whole_episodes else max(size // 10, 1)
        while True:
            rows = self._episodes(n_tasks, n_episodes, rng)
            if self.whole_episodes or rows["task"].value_counts().min() >= size:
                break
            n_episodes *= 4
        if not self.whole_episodes:
            rows = rows.groupby("task").head(size).reset_index(drop=True)
        is_last = ~rows.duplicated(["task", "episode"], keep="last")
        return rows.assign(truncated=is_last & ~rows["terminal"])

    def _episodes(self, n_tasks: int, n_episodes: int, rng: np.random.Generator) -> pd.DataFrame:
        family = self.family
        steps = family.play(self.logging_policy, n_tasks, n_episodes, family.time_limit, rng)
        parts = [
            (episodes, np.full(len(episodes), now.step), now.states, actions, *outcome)
            for episodes, now, actions, outcome in steps
        ]
        episodes, step, states, actions, after, rewards, terminal = map(
            np.concatenate, zip(*parts, strict=True)
        )
        columns = {
            "task": episodes // n_episodes,
            "episode": episodes % n_episodes,
            "step": step,
            "action": np.take(family.actions, actions),
            "reward": rewards,
            "terminal": terminal,
            "truncated": False,
            **family.columns(states),
            **family.columns(after, "next_"),
        }
        return pd.DataFrame(columns).sort_values(["task", "episode", "step"], ignore_index=True)

    def score(self, policy: Policy, n_tasks: int = N_TASKS) -> float:
        """The mean return, on a scale where random actions have 0 and the controller 1."""
        family = self.family
        own, low, high = (
            family.returns(each, n_tasks).mean()
            for each in (policy, family.random, family.controller)
        )
        return float((own - low) / (high - low))


def _kinds() -> dict[str, LogKind]:
    pole, noisy, car, lake = CartPole(), CartPole(n_noise=40), MountainCar(), FrozenLake()
    stages, pendulum, cliff, shop = TwoStages(), Pendulum(), CliffWalk(), Inventory()
    dosing, offers, sepsis = Dosing(), Offers(), Sepsis()
    return {
        "cartpole_random": LogKind("CartPole, random", pole, pole.random, 1, 400),
        "cartpole_noise": LogKind("CartPole, 40 noise columns", noisy, noisy.random, 1, 400),
        "cartpole_good": LogKind("CartPole, controller", pole, pole.controller, 0.5, 400),
        "cartpole_poor": LogKind("CartPole, poor rule", pole, pole.poor_rule, 0.3, 400),
        "mountain_car": LogKind("MountainCar, controller", car, car.controller, 0.2, 1000),
        "lake_random": LogKind("FrozenLake, random", lake, lake.random, 1, 1000),
        "lake_good": LogKind("FrozenLake, optimal", lake, lake.controller, 0.2, 1000),
        "two_stages": LogKind("Two stages, random", stages, stages.random, 1, 200),
        "pendulum": LogKind("Pendulum, random", pendulum, pendulum.random, 1, 1000),
        "cliff": LogKind("Cliff walk, optimal", cliff, cliff.controller, 0.5, 500),
        "inventory": LogKind("Inventory, overstocking", shop, shop.overstock, 0.4, 300),
        "dosing": LogKind("Dosing, random", dosing, dosing.random, 1, 200),
        "offers": LogKind("Offers, one favourite", offers, offers.always_discount, 0.6, 300),
        "sepsis": LogKind("ICU-Sepsis, clinicians", sepsis, sepsis.clinicians, 0, 100, True),
    }


LOGS = _kinds()
