"""Write a small example: logs from twelve greenhouses, for trying the sfqi command.

    python examples/greenhouses.py [FOLDER]

Every hour a greenhouse either heats or idles, at random. Growth is worth more in the sun and when
it is warm; heating costs the price of power. The greenhouses differ in their heaters and in how
fast they cool. Of the 23 logged features only temperature, sun and price matter.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

FEATURES = ["temperature", "sun", "price", *(f"sensor_{j}" for j in range(1, 21))]


def simulate(number: int, days: int, seed: int) -> pd.DataFrame:
    """Days of eight hours in one greenhouse. Features are deviations from their usual values."""
    heater, retention = np.random.default_rng(number).uniform([0.7, 0.5], [1.3, 0.7])
    rng = np.random.default_rng([seed, number])
    rows = []
    for day in range(days):
        state = rng.normal(size=len(FEATURES))
        for _ in range(8):
            (temperature, sun, price), heat = state[:3], rng.integers(2)
            following = rng.normal(size=len(FEATURES))
            warmth = retention * temperature + heater * (heat - 0.5)
            following[0] = warmth + 0.3 * following[0]
            reward = 0.5 * temperature + 0.5 * sun + heat * (0.6 * sun - price - 1)
            reward += 0.3 * rng.normal()
            action = "heat" if heat else "idle"
            rows.append([f"house_{number}", day, action, reward, *state, *following])
            state = following
    names = ["task", "episode", "action", "reward", *FEATURES, *(f"next_{f}" for f in FEATURES)]
    return pd.DataFrame(rows, columns=names).round(3)


def as_exported(log: pd.DataFrame) -> pd.DataFrame:
    """As a grower keeps them: other names, a clock, and no next values."""
    hours = 24 * log.episode + 9 + log.groupby(["task", "episode"]).cumcount()
    time = pd.Timestamp("2025-03-01") + pd.to_timedelta(hours, unit="h")
    kept = {"house": log.task, "day": log.episode + 1, "time": time, "heater": log.action}
    return pd.DataFrame(kept | {"profit": log.reward} | dict(log[FEATURES]))


def main(folder: Path) -> None:
    houses = range(1, 13)
    logs = pd.concat((simulate(number, 5, seed=0) for number in houses), ignore_index=True)
    later = pd.concat((simulate(number, 40, seed=1) for number in houses), ignore_index=True)
    tables = {
        "logs.csv": logs,
        "later.csv": later,
        "states.csv": later.groupby("task").head(1)[["task", *FEATURES]],
        "new_house.csv": simulate(13, 2, seed=0),
        "raw.csv": as_exported(logs),
        "raw_later.csv": as_exported(later),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
        print(f"wrote {folder / name}: {len(table)} rows")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "greenhouses"))
