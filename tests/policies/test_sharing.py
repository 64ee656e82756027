"""A model and its report are safe to share: values planted in a log appear in neither."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import sfqi

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.LogWarning")
FITS = {
    "default": {},
    "linear": {"method": "ridge", "lam": 1, "standardize": True},
    "rbf": {"method": "ridge", "lam": 1, "basis": sfqi.Rbf(3, over="income")},
}


def people(n_rows, seed):
    """Every planted text has 'secret' in it, and every income is one person's own."""
    rng = np.random.default_rng(seed)
    action, income = rng.choice(["call", "mail"], n_rows), rng.uniform(1e4, 9e4, n_rows)
    frame = pd.DataFrame({"task": f"north{seed}", "action": action, "income": income})
    frame["reward"] = (action == "call") * (income - 5e4) / 1e4 + rng.normal(size=n_rows)
    frame["next_income"], frame["terminal"] = income, True
    frame["patient_id"] = [f"secret{row}" for row in range(n_rows)]
    frame["remark"] = [f"a secret about number {row}" for row in range(n_rows)]
    frame["town"] = [*rng.choice(["Pisa", "Lille"], n_rows - 4), *[f"secret{seed}"] * 4]
    frame["fee"] = [*rng.integers(9, size=n_rows - 1), "ask secret"][:: 1 - 2 * seed]
    frame["propensity"] = [0.5] * (n_rows - 1) + ["secret"]
    frame["bonus"] = [np.nan] * (n_rows - 1) + [income[0] + 1]
    return frame


@pytest.mark.parametrize("options", FITS.values(), ids=FITS)
def test_planted_values_are_in_no_output(options, tmp_path):
    folder = tmp_path / "secret"
    folder.mkdir()
    logs, new = people(200, 0), people(60, 1).assign(fee=1)
    logs.to_csv(folder / "logs.csv")
    new.to_csv(folder / "new.csv")
    model = sfqi.extend(sfqi.fit(folder / "logs.csv", discount=0.5, **options), folder / "new.csv")
    model.save(tmp_path / "model.json")
    sfqi.write_report(model, tmp_path / "alone.html")
    sfqi.write_report(model, tmp_path / "with.html", folder / "new.csv")
    planted = np.concatenate([logs.income, logs.bonus.dropna(), new.income, logs.reward])
    for name in ("model.json", "alone.html", "with.html"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "secret" not in text and tmp_path.name not in text
        assert not re.search(r"\b[1-4] (\w+ )?(row|value)", text)
        numbers = np.array(re.findall(r"-?\d+\.\d+", text), dtype=float)
        assert not np.isclose(numbers[:, None], planted, rtol=1e-9, atol=0).any()


def test_no_stored_count_is_under_five(tmp_path):
    rng = np.random.default_rng(0)
    logs = pd.DataFrame(rng.integers(12, size=(120, 2)), columns=["a", "b"])
    logs["task"], logs["action"] = ["big"] * 117 + ["small"] * 3, [2, *rng.integers(2, size=119)]
    logs["reward"] = (logs.action == 1) * (logs.a - logs.b)
    logs.loc[0, "a"] = 97
    sfqi.fit(logs, discount=0, method="ridge", lam=1).save(tmp_path / "model.json")
    training = json.loads((tmp_path / "model.json").read_bytes())["training"]
    portrait, (big, small) = training["portrait"], training["portrait"]["tasks"]
    counts = [*big["rows"], *(row["rows"] for row in training["verdicts"])]
    counts += [count for row in training["counts"] for count in row if count]
    counts += np.round(np.ravel(portrait["switches"]) * 120).tolist()
    assert min(set(counts) - {0}) >= 5 and any(big["rows"])
    assert not any(small["rows"]) and small["agreement"] is None
    assert 2 not in portrait["logged"]
    assert "97" not in [label for each in portrait["influences"] for label in each["bins"]]


@pytest.mark.parametrize("n_rows", [15, 200])
def test_addresses_and_notes_are_no_categories(n_rows, tmp_path):
    logs = people(200, 0)[["action", "reward", "income"]][:n_rows]
    logs["contact"] = [f"secret{row // 8}@example.org" for row in range(n_rows)]
    logs["note"] = ["secret"] * 3 + [None] * (n_rows - 3)
    sfqi.fit(logs, discount=0, method="ridge", lam=1, verdict=False).save(tmp_path / "model.json")
    assert "secret" not in (tmp_path / "model.json").read_text(encoding="utf-8")
