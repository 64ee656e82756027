"""Matching later logs and states to a model's tasks and columns."""

import numpy as np
import pandas as pd
import pytest

from sfqi.features.basis import Rbf
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, LogWarning
from sfqi.logs.log import read_logs
from sfqi.policies.checks import check
from sfqi.policies.evaluation import evaluate
from sfqi.policies.extending import extend
from sfqi.policies.fitting import fit

SETTINGS = {"discount": 0.5, "lam": 0.1, "stability": False}
pytestmark = pytest.mark.filterwarnings("ignore:the model was fitted on these rows")


@pytest.fixture
def halves(frame):
    frame = frame.drop(columns="task")
    return frame[:60], frame[60:]


def test_a_table_without_tasks_is_not_taken_for_task_0(halves):
    model = fit(list(halves), **SETTINGS)
    for use in (model.predict, lambda table: evaluate(model, table)):
        with pytest.raises(LogError, match="no column 'task'"):
            use(halves[1])
    assert set(model.predict({1: halves[1]}).task) == {1}


def test_a_model_of_one_task_takes_a_file_of_any_name(halves, write):
    model = fit(write(halves[0].to_csv(), "monday.csv"), **SETTINGS)
    values = evaluate(model, write(halves[1].to_csv(), "tuesday.csv"))
    assert values.task.tolist() == ["monday"]
    assert values.value[0] == pytest.approx(evaluate(model, {"monday": halves[1]}).value[0])


def test_a_file_keeps_the_task_that_its_folder_gave_it(halves, write):
    paths = [write(halves[0].to_csv(), "north/log.csv"), write(halves[1].to_csv(), "south/log.csv")]
    assert evaluate(fit(paths, **SETTINGS), paths[1]).task.tolist() == ["south/log"]


def test_an_unknown_task_is_placed(frame, write):
    later = write(frame.replace({"NA": "Oslo"}).to_csv())
    with pytest.raises(LogError, match="row 3, column 'task': the model has no task 'Oslo'"):
        evaluate(fit(frame, **SETTINGS), later)


def test_a_remembered_next_name_can_be_set_back(frame):
    other = frame.rename(columns={"next_temp": "temp2", "next_noise": "noise2"})
    model = fit(other, columns=Columns(next_name="{}2"), **SETTINGS)
    values = evaluate(model, frame, columns=Columns(next_name="next_{}"))
    assert values.equals(evaluate(model, other))


def test_a_timestamp_sized_offset_changes_nothing(frame):
    frame = frame.round(2)
    far = frame.assign(temp=frame.temp + 1e13, next_temp=frame.next_temp + 1e13)
    results = []
    for table in (frame, far):
        new = table.task == "NA"
        model = extend(fit(table[~new], **SETTINGS), table[new])
        results.append([*model.predict(table).q_heat, *evaluate(model, table).value])
    assert results[1] == pytest.approx(results[0], abs=0.01)  # 1e13 is stored to within 0.001


@pytest.mark.filterwarnings("ignore:.*more widely than the RBFs")
def test_a_new_task_is_indifferent_to_offsets_beside_sparse_rbfs(frame):
    values = []
    for offset in (0, 300):
        table = frame.assign(temp=frame.temp + offset, next_temp=frame.next_temp + offset)
        new = table.task == "NA"
        model = fit(table[~new], basis=Rbf(60, over="noise"), discount=0, lam=1)
        values.append(extend(model, table[new]).predict(table).q_heat.tolist())
    assert values[1] == pytest.approx(values[0], abs=1e-4)


def test_one_row_gives_a_value_but_no_interval_and_no_lambda():
    log = {"action": [0], "reward": [2.0], "x": [1.0], "next_x": [1.0]}
    with pytest.warns(LogWarning):
        model = fit(log, discount=0.5, basis="linear")
    assert any("only a guess" in warning for warning in model.training.warnings)
    [row] = evaluate(model, log | {"reward": [3.0]}).itertuples()
    assert row.value == pytest.approx(6) and np.isnan([row.low, row.high]).all()


def test_a_misspelt_mask_in_states_is_named(frame):
    with pytest.raises(LogError, match="name 'haet', but the actions are"):
        fit(frame, **SETTINGS).predict(frame.assign(allowed_haet=0))


def test_two_spellings_of_a_number_are_pointed_out(frame):
    warnings = check(frame.replace({"heat": "0.50", "cool": "0.5"})).warnings
    assert warnings == ["'0.5', '0.50' look like one label, but are read as different actions"]


@pytest.mark.parametrize(
    ("labels", "retyped"),
    [
        (["007", "010"], [7, 10]),
        (["1.10", "1e3"], [1.1, 1000.0]),
        (["0.1", "0.7"], np.float32([0.1, 0.7]).astype(float)),
        (["TRUE", "false"], [True, False]),
        (["NA", "EU"], [np.nan, "EU"]),
        (["2024-01-31", "2024-02-01"], pd.to_datetime(["2024-01-31", "2024-02-01"])),
        (["=a", "b\rc"], ["'=a", "b\nc"]),
    ],
)
def test_a_label_that_another_reader_has_retyped(labels, retyped, frame):
    model = fit(frame.assign(task=np.resize(labels, 120)), **SETTINGS)
    states = frame[:2]
    expected = model.predict(states.assign(task=labels))
    assert model.predict(states.assign(task=retyped)).equals(expected)
    assert model.act(retyped[0], states.iloc[0]) == expected.action[0]


def test_a_retyped_label_that_fits_two_is_refused(frame):
    model = fit(frame.assign(task=np.resize(["07", "007"], 120)), **SETTINGS)
    with pytest.raises(LogError, match="no task '7'"):
        model.predict(frame.assign(task=7))


def test_logs_that_were_read_already_are_matched_to_the_model(frame):
    frame = frame.assign(sky=np.resize(["sun", "rain", "fog", "fog"], 120))
    model, later = fit(frame[frame.task != "NA"], **SETTINGS), frame[frame.sky != "fog"]
    old, new = later[later.task != "NA"], later[later.task == "NA"]
    assert model.read(read_logs(old)).features == model.basis.variables
    assert evaluate(model, read_logs(old)).equals(evaluate(model, old))
    assert extend(model, read_logs(new)).predict(new).equals(extend(model, new).predict(new))
