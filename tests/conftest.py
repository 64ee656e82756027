import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Three tasks in which 'heat' pays −temp, 'cool' pays temp, and `noise` is irrelevant."""
    rng = np.random.default_rng(0)
    temp, noise, next_temp, next_noise = rng.normal(size=(4, 120)).round(3)
    action = rng.choice(["heat", "cool"], 120)
    return pd.DataFrame(
        {
            "task": np.resize(["Zürich", "NA", "007"], 120),
            "action": action,
            "reward": np.where(action == "heat", -temp, temp),
            "terminal": np.arange(120) % 7 == 0,
            "temp": temp,
            "noise": noise,
            "next_temp": next_temp,
            "next_noise": next_noise,
        }
    )


@pytest.fixture
def write(tmp_path):
    def write(text, name="log.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write
