"""`evaluate` does not judge on training rows, and takes no fresh row for one."""

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi.policies.recognition import Digests, row_hashes, training_rows

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.LogWarning")


def rows(seed, count=600):
    rng = np.random.default_rng(seed)
    x, action = rng.normal(size=count), rng.integers(2, size=count)
    columns = {"task": rng.integers(2, size=count), "x": x, "action": action}
    return pd.DataFrame(columns | {"reward": rng.normal(x * action)})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    sfqi.fit(rows(0), discount=0, method="ridge", lam=1, verdict=False).save(path)
    return sfqi.Model.load(path)


def test_only_the_new_rows_are_judged_on(model):
    with pytest.warns(sfqi.LogWarning, match="fitted on these rows.*600 rows"):
        mixed = sfqi.evaluate(model, pd.concat([rows(0), rows(1)]))
    pd.testing.assert_frame_equal(mixed, sfqi.evaluate(model, rows(1)))
    assert mixed.attrs["overall"]["verdict"] == "better"


@pytest.mark.parametrize(
    "log",
    [
        rows(0).sample(frac=1, random_state=0),
        rows(0).head(400),
        pd.concat([rows(0), rows(1, 1)]),
        pd.concat([rows(0)[:300], rows(1, 1), rows(0)[300:]]),
        pd.concat([rows(0), rows(1, 1)]).sample(frac=1, random_state=0),
        pd.concat([rows(0), rows(1)]).sample(frac=1, random_state=0),
    ],
)
def test_training_rows_in_any_disguise_give_no_verdict(model, log):
    overall = sfqi.evaluate(model, log).attrs["overall"]
    assert overall["verdict"] == "unclear"
    assert overall["rows"] <= 1 or "fitted on some of these rows" in overall["doubts"]


@pytest.mark.parametrize("actions", [np.arange(4000) % 2, np.arange(4000) // 2000])
def test_a_fresh_log_of_few_distinct_rows_is_fresh(actions):
    def log(seed):
        successes = 1.0 * (np.random.default_rng(seed).random(4000) < 0.01)
        return sfqi.read_logs({"action": actions, "reward": successes}, discount=0)

    digests = [Digests.of(log(0))]
    assert training_rows(log(0), digests, {})[0].all()
    for seed in range(1, 6):
        seen, has_more = training_rows(log(seed), digests, {})
        assert not seen.any() and not has_more


def test_the_sketch_says_little_about_one_row():
    own, other = (sfqi.read_logs(rows(seed, 4000), discount=0) for seed in (0, 1))
    sketch = np.array(Digests.of(own).sketch)

    def share_flagged(log):
        hashes = np.concatenate(row_hashes(log))
        return np.mean(sketch[hashes // 2 % len(sketch)] * np.where(hashes % 2, 1, -1) > 0)

    assert 0 < share_flagged(own) - share_flagged(other) < 0.18
