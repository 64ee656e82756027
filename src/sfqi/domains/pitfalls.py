"""Small logs on which a verdict can go wrong, with each policy's true gain."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from sfqi.regression.arrays import Array

VARIABLES = ["x1", "x2", "x3"]
# From a frame with the `VARIABLES` to whether to push in each row.
Rule = Callable[[pd.DataFrame], Array]


@dataclass(frozen=True)
class Pitfall:
    """Whether to push, in a state of three standard normal variables that keep 0.6 of their value.

    A step pays x₁ + sin 2x₂ / 2, noise of unit variance, and for a push `effect` + `slope` · x₂.

    Attributes:
        kick: A push adds this to the next x₁.
        costs: A push costs these in the following steps, and no column shows it.
        confounding: The log-odds of a logged push are this times x₁.
        drift: The rewards rise by this over the log, while pushes go from 5% to 95%.
        schools: The rows fall into this many, each with its own level. Only half of them push.
        rate: If given, the reward is a success, with this probability where it would have been 0.
    """

    label: str
    effect: float = 0.0
    slope: float = 0.0
    kick: float = 0.0
    costs: tuple[float, ...] = ()
    confounding: float = 0.0
    drift: float = 0.0
    schools: int = 0
    rate: float | None = None
    n_steps: int = 1
    n_rows: int = 600

    @property
    def discount(self) -> float:
        return 0.8 * (self.n_steps > 1)

    def tempting(self) -> "Pitfall":
        """A problem whose logs teach a policy to push, in most states."""
        return replace(self, effect=0.8, slope=0.8, kick=0, costs=(), drift=0, schools=0, rate=None)

    def log(self, seed: int) -> pd.DataFrame:
        count, rng = self.n_rows // self.n_steps, np.random.default_rng([seed, 7])
        rows = self._play(None, count, self.n_steps, rng)
        if self.drift:
            rows["timestamp"] = pd.Timestamp("2020") + pd.to_timedelta(rows["episode"], "h")
        if self.schools:
            rows["school_id"] = "school " + (rows["episode"] % self.schools).astype(str)
        if self.n_steps == 1:
            return rows.drop(columns=["episode", "step", *rows.filter(like="next_")])
        return rows.sort_values(["episode", "step"], ignore_index=True)

    def values(self, rule: Rule | None) -> float:
        """The mean discounted return of a rule, or of the logging policy, on the same draws."""
        count, n_steps = (6000, 30) if self.discount else (60_000, 1)
        rows = self._play(rule, count, n_steps, np.random.default_rng(0), exact=True)
        return float(rows["reward"] @ self.discount ** rows["step"] / count)

    def _play(
        self,
        rule: Rule | None,
        count: int,
        n_steps: int,
        rng: np.random.Generator,
        exact: bool = False,
    ) -> pd.DataFrame:
        """If `exact`, the rewards have no noise, and the schools no levels."""
        episodes, x, steps = np.arange(count), rng.standard_normal((count, 3)), []
        time, school = episodes / count - 0.5, episodes % max(self.schools, 1)
        levels = (
            0.5 * rng.standard_normal(school.max() + 1)[school] * bool(self.schools) * (not exact)
        )
        past = np.zeros((len(self.costs), count))
        for step in range(n_steps):
            chances = 0.5 + 0.9 * time if self.drift else expit(self.confounding * x[:, 0])
            logged = rng.random(count) < (school % 2 if self.schools else chances)
            state = pd.DataFrame(x, columns=VARIABLES).assign(step=step)
            push = 1 * logged if rule is None else rule(state)
            mean = x[:, 0] + np.sin(2 * x[:, 1]) / 2 + push * (self.effect + self.slope * x[:, 1])
            mean += self.drift * time + levels - np.array(self.costs) @ past
            reward = mean + rng.standard_normal(count) * (not exact)
            if self.rate:
                chances = expit(np.log(self.rate / (1 - self.rate)) + mean)
                reward = chances if exact else 1.0 * (rng.random(count) < chances)
            x = 0.6 * x + 0.8 * rng.standard_normal(x.shape) + np.outer(push, [self.kick, 0, 0])
            past = np.vstack([push, past])[:-1]
            following = {
                f"next_{name}": column for name, column in zip(VARIABLES, x.T, strict=True)
            }
            steps.append(state.assign(episode=episodes, action=push, reward=reward, **following))
        return pd.concat(steps, ignore_index=True)


PITFALLS = {
    "nothing": Pitfall("No effect"),
    "rare": Pitfall("No effect, on a rare success", rate=0.02),
    "confounded": Pitfall("Harm, to those who do well anyway", effect=-0.1, confounding=1.5),
    "drift": Pitfall("Harm, rolled out while rewards rise", effect=-0.3, drift=3),
    "schools": Pitfall("No effect, in 12 schools treated whole", schools=12),
    "tailored": Pitfall("A gain for some", effect=0.2, slope=0.6, confounding=1),
    "success": Pitfall("A gain in a rate of success", effect=1, slope=0.5, rate=0.3),
    "idle": Pitfall("No effect, in sequences", n_steps=10, confounding=1),
    "delay": Pitfall("A gain now, and a hidden cost a step later", 0.5, costs=(1,), n_steps=10),
    "slow": Pitfall(
        "A gain now, and a hidden cost over six steps", 0.5, costs=(0.3,) * 6, n_steps=10
    ),
    "shown": Pitfall("A gain now, and a cost that the state shows", 0.5, kick=-0.6, n_steps=10),
    "patient": Pitfall(
        "A cost now, and a gain later", -0.2, 0.3, 0.7, confounding=-0.5, n_steps=10
    ),
}
