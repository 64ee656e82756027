import os

# BLAS reads these as it loads. On problems this small its threads only fight the other workers.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pytest  # noqa: E402


def pytest_collection_modifyitems(items):
    """The files that take longest go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "docs"))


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
