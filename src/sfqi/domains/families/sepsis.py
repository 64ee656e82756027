"""ICU-Sepsis (Choudhary, Gupta and Thomas 2024): a finite MDP estimated from intensive care."""

from functools import cached_property
from typing import Any

import numpy as np

from sfqi.domains.families.family import Situation
from sfqi.domains.families.finite import FiniteFamily, Tables
from sfqi.regression.arrays import Array
from sfqi.rl.tabular import FiniteMDP


class Sepsis(FiniteFamily):
    """Survival pays 1. The tasks are sites that do not differ. It needs the package icu-sepsis."""

    variables, actions = [f"vital_{index}" for index in range(47)], tuple(range(25))
    discount, time_limit = 1.0, 500
    ends = np.arange(716) >= 713

    @cached_property
    def _environment(self) -> Any:
        from icu_sepsis import ICUSepsisEnv

        return ICUSepsisEnv()

    @property
    def starts(self) -> Array:  # type: ignore[override]
        return self._environment.dynamics["d_0"]

    def observe(self, states: Array) -> Array:
        return self._environment.state_cluster_centers[states]

    def tables(self, level: float) -> Tables:
        dynamics = self._environment.dynamics
        return Tables(dynamics["tx_mat"], dynamics["r_mat"])

    def solved(self, level: float) -> tuple[Tables, FiniteMDP, Array]:
        return super().solved(0)

    def clinicians(self, now: Situation) -> Array:
        return self._environment.expert_policy[now.states]
