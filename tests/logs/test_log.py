"""Every way of saving the same transitions must read as the same transitions."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from sfqi.logs import limits
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError
from sfqi.logs.log import read_logs


def assert_holds(log, frame):
    assert log.tasks == ["007", "NA", "Zürich"]
    assert log.actions == ["cool", "heat"]
    assert [name.lower() for name in log.features] == ["noise", "temp"]
    for name, task in zip(log.tasks, log.transitions, strict=True):
        rows = frame[frame.task == name]
        going = ~rows.terminal.to_numpy()
        np.testing.assert_array_equal(task.actions, rows.action == "heat")
        np.testing.assert_array_equal(task.terminal, rows.terminal)
        np.testing.assert_allclose(task.rewards, rows.reward, rtol=1e-14)
        np.testing.assert_allclose(task.features, rows[["noise", "temp"]], rtol=1e-14)
        following = rows[["next_noise", "next_temp"]][going]
        np.testing.assert_allclose(task.next_features[going], following, rtol=1e-14)


def with_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVED = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "blank rows": lambda text: text.replace("\n", "\n\n  \n,,,,,,,\n", 3),
    "title": lambda text: "Reward log, by task\nreward\n\n" + text,
    "title of two lines": lambda text: '"Logs\nof May"\n' + text,
    "header case": with_header(str.upper),
    "header words": with_header(lambda line: line.replace("_", " ").title()),
    "commented header": with_header(lambda line: "# " + line),
    "spaces": lambda text: text.replace(",", " , "),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "one decomposed accent": lambda text: text.replace("ü", unicodedata.normalize("NFD", "ü"), 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_as_people_save_it(form, frame, write):
    assert_holds(read_logs(write(SAVED[form](frame.to_csv(index=False)))), frame)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("sep", [";", "\t", ","])
def test_european_files_need_no_flag(sep, encoding, frame, write):
    assert_holds(read_logs(write(frame.to_csv(sep=sep, decimal=","), encoding=encoding)), frame)


def test_what_could_be_thousands_or_another_encoding_is_declared(frame, write):
    path = write("action;reward;x;next_x\n0;1,250;1;2\n")
    with pytest.raises(LogError, match=r"thousands separators.*decimal=','"):
        read_logs(path)
    assert read_logs(path, Columns(decimal=",")).transitions[0].rewards.tolist() == [1.25]
    path = write(frame.to_csv(), encoding="mac_roman")
    assert_holds(read_logs(path, Columns(encoding="mac_roman")), frame)
    with pytest.raises(LogError, match="does not fit"):
        read_logs(path, Columns(encoding="utf-8"))


def test_other_containers(frame, tmp_path):
    arrays = {name: np.array(column.tolist()) for name, column in frame.items()}
    np.savez(tmp_path / "log.npz", **arrays)
    frame.set_index("task").to_parquet(tmp_path / "log.parquet")
    by_task = {task: rows.drop(columns="task") for task, rows in frame.groupby("task")}
    for task, rows in by_task.items():
        rows[rows.columns[:: -1 if task == "NA" else 1]].to_csv(
            tmp_path / f"{task}.csv", index=False
        )
    files = [tmp_path / "log.npz", tmp_path / "log.parquet", list(tmp_path.glob("*.csv"))]
    for source in (frame, arrays, by_task, [frame[:50], frame[50:]], *files):
        assert_holds(read_logs(source), frame)


def test_vectors_become_numbered_features(tmp_path):
    states = np.arange(24.0).reshape(2, 12)
    arrays = {"actions": [0, 1], "rewards": [5, 7], "x": states, "next_x": states + 1}
    pd.DataFrame({name: list(each) for name, each in arrays.items()}).to_parquet(tmp_path / "a.pq")
    for source in (arrays, tmp_path / "a.pq"):
        log = read_logs(source)
        assert log.features == [f"x_{j}" for j in range(12)]
        np.testing.assert_array_equal(log.transitions[0].next_features, states + 1)


def test_renaming_and_selecting(frame):
    names = {"reward": "Gain [€]", "next_temp": "temp2", "next_noise": "noise2"}
    other = frame.rename(columns=names).assign(reward=0, junk="?", junk2="?")
    rename = {"gain [€]": "reward"}
    assert_holds(read_logs(other, Columns(rename=rename, ignore="junk", next_name="{}2")), frame)
    assert_holds(
        read_logs(other, Columns(rename=rename, features=["t*", "noise"], next_name="{}2")), frame
    )
    assert read_logs(frame, Columns(ignore="noise")).features == ["temp"]
    with pytest.raises(LogError, match="no column 'absorbin'"):
        read_logs(frame, Columns(rename={"absorbin": "truncated"}))


@pytest.mark.parametrize(
    ("names", "columns", "message"),
    [
        ({}, Columns(ignore="nosie"), "no column matches 'nosie'"),
        ({}, Columns(next_name="{}_after"), "like 'x' and 'x_after'"),
        ({"temp": "t", "noise": "n"}, Columns(), "'next_temp' has no column for its present"),
    ],
)
def test_a_slip_does_not_turn_transitions_into_a_step_table(names, columns, message, frame):
    with pytest.raises(LogError, match=message):
        read_logs(frame.rename(columns=names), columns)


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("next_x,next_allowed_b", None),
        ("Next X,Next Allowed B", None),
        ("x_next,allowed_b_next", "{}_next"),
    ],
)
def test_a_mask_of_next_actions_may_stand_alone(header, pattern, write):
    path = write(f"action,reward,terminal,x,{header}\na,0,0,0,1,0\nb,0,0,1,2,1\na,0,1,2,,")
    log = read_logs(path, Columns(next_name=pattern))
    assert log.transitions[0].next_allowed[:2].tolist() == [[True, False], [True, True]]
    assert log.features == ["x"] and not log.notes


def test_an_empty_mask_cell_is_not_guessed_at(write):
    with pytest.raises(LogError, match="row 3, column 'next_allowed_a': the cell is empty"):
        read_logs(write("action,reward,x,next_x,next_allowed_a\na,0,0,1,1\nb,0,1,2,"))


def test_matrices_are_renamed_and_ignored_whole(tmp_path):
    states = np.arange(6.0).reshape(3, 2)
    arrays = {"action": [0, 1, 0], "reward": [1, 2, 3], "obs": states, "obs2": states + 10}
    np.savez(tmp_path / "log.npz", **arrays, info=np.array([{}, {}]))
    lists = pd.DataFrame({name: list(values) for name, values in arrays.items()})
    lists.assign(info=[[1, 2]] * 3).to_parquet(tmp_path / "log.parquet")
    for name in ("log.npz", "log.parquet"):
        log = read_logs(tmp_path / name, Columns(rename={"obs2": "next_obs"}, ignore="info"))
        assert log.features == ["obs_0", "obs_1"] and not log.notes
        assert log.transitions[0].next_features.tolist() == (states + 10).tolist()


def test_labels_stored_as_bytes_are_text(frame, tmp_path):
    frame.assign(task=frame.task.map(str.encode)).to_parquet(tmp_path / "log.parquet")
    assert_holds(read_logs(tmp_path / "log.parquet"), frame)


def test_a_rounded_zero_is_one_action(write):
    log = read_logs(write("action,reward,x,next_x\n-0.0,0,0,1\n0.0,0,1,2\n-1.0,0,1,2"))
    assert log.counts().iloc[0].to_dict() == {"-1": 1, "0": 2}


def test_features_that_differ_only_in_case_stay_apart(write):
    log = read_logs(write("action,reward,v,V,next_v,next_V\n0,0,1,2,3,4\n"))
    assert dict(zip(log.features, log.transitions[0].next_features[0], strict=True)) == {
        "v": 3,
        "V": 4,
    }


def test_labels_keep_their_spelling_but_whole_numbers_are_one(write):
    rows = [f"{task},{action},0,0,0" for task, action in [(1.1, 10), ("1.10", 2.0), ("01", 2)]]
    log = read_logs(write("\n".join(["task,action,reward,x,next_x", *rows])))
    assert (log.tasks, log.actions) == (["01", "1.1", "1.10"], ["2", "10"])


def test_files_of_one_name_are_different_tasks(write):
    paths = [write("action,reward,x,next_x\n0,1,2,3\n", f"{site}/log.csv") for site in "ab"]
    assert read_logs(paths).tasks == ["a/log", "b/log"]
    with pytest.raises(LogError, match="given 2 times"):
        read_logs([paths[0], paths[0]])


def test_a_terminal_row_needs_no_next_state(write):
    [task] = read_logs(write("action,reward,terminal,x,next_x\n0,2,yes,1,\n0,3,,1,4\n")).transitions
    assert task.terminal.tolist() == [True, False] and task.rewards.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,0,oops,0,1,2", "row 5, column 'reward': 'oops' is not a finite number"),
        ("a,0,1,0,inf,2", "row 5, column 'x': 'inf' is not a finite number"),
        ("a,0,1,0,1e200,2", r"row 5, column 'x': '1e\+200' is too large"),
        ("a,0,,0,1,2", "row 5, column 'reward': the cell is empty"),
        ("a,0,1,0,oops,2", "row 5, column 'x': 'oops' is not a finite number"),
        ("a,,1,0,1,2", "row 5, column 'action': the cell is empty"),
        ("a,0,1,2,1,2", "row 5, column 'terminal': '2' is not true, false"),
        ('a,0,1,0,"1,234.5",2', "row 5, column 'x'.*thousands separators"),
        ("a,0,1,5,0,1,2", "row 5: 7 cells, not 6"),
        ('"a,0,1,0,1,2', "quote left open"),
    ],
)
def test_a_bad_cell_is_placed(row, message, write):
    path = write(f"Title\ntask,action,reward,terminal,x,next_x\na,0,1,0,1,2\n\n{row}\n")
    with pytest.raises(LogError, match=f"log.csv.*{message}"):
        read_logs(path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "action,reward,x,next_x\n", "no rows"),
        ("a.csv", "1,2,3\n", "lines is a header"),
        ("a.csv", "action,gain,x,next_x\n0,1,2,3\n", "no column 'reward'.*rename="),
        ("a.bin", "\x89HDF\r\n\0\0", "a binary file"),
        ("a.dta", "text", "not a readable Stata"),
        ("a.xpt", "text", "not a readable SAS"),
        ("a.csv", "action,reward,x,x,next_x\n0,1,2,3,4\n", "more than one column is named 'x'"),
        ("a.csv", "action,reward,x,next_x,next_y\n0,1,2,3,4\n", "'next_y' has no column"),
        ("a.csv", "action,reward,x,next_x\n0,1,5,2,3\n", "row 2: more cells"),
        ("a.parquet", "text", "not a readable Parquet"),
        ("a.npz", "text", "not an NPZ"),
        ("a.xlsx", "text", "not a readable workbook"),
        ("a.json.gz", "text", "save it as CSV"),
        ("a.csv.gz", "text", "Not a gzipped file"),
        ("a.csv.xz", "text", "cannot be unpacked"),
    ],
)
def test_a_bad_file_is_explained(name, text, message, write):
    with pytest.raises(LogError, match=f"{name}.*{message}"):
        read_logs(write(text, name))


def test_a_point_is_never_guessed_at_beside_decimal_commas(write):
    with pytest.raises(LogError, match=r"row 3, column 'x': '1\.234'"):
        read_logs(write("action;reward;x;next_x\n0;1;0,5;1\n0;1;1.234;1\n"), Columns(decimal=","))


def test_decimal_commas_in_labels_and_flags(write):
    path = write("action;reward;terminal;x;next_x\n0,5;1;1,0;0;0\n2,0;1;0,0;0;0\n")
    log = read_logs(path, Columns(decimal=","))
    assert log.actions == ["0.5", "2"] and log.transitions[0].terminal.tolist() == [True, False]


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", action=np.array([{}], dtype=object))
    with pytest.raises(LogError, match="plain number and text arrays"):
        read_logs(tmp_path / "a.npz")


@pytest.mark.parametrize("limit", limits.LIMITS)
def test_limits(limit, frame, write, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, limit, 1)
    with pytest.raises(LogError, match=f"{limit}, over the limit of 1"):
        read_logs(write(frame.to_csv(index=False)))


def test_too_many_rows_are_refused_before_parsing(write, monkeypatch):
    monkeypatch.delattr(pd, "read_csv")
    with pytest.raises(LogError, match="5,000,001 rows"):
        read_logs(write("action,reward,x\n" + "0,0,0\n" * 5_000_001))


def test_a_word_in_another_case_or_width_is_the_same_label(frame):
    other = frame.copy()
    other.loc[0, "task"] = "ZÜRICH"
    other.loc[frame.index[frame.action == "heat"][:3], "action"] = ["Heat", "heat.", "ｈｅａｔ"]
    assert_holds(read_logs(other), frame)


def test_flags_as_a_german_excel_writes_them(write):
    path = write("action;reward;terminal;x;next_x\na;0,5;FALSCH;0;1\nb;1;WAHR;1;2")
    assert read_logs(path).transitions[0].terminal.tolist() == [False, True]
