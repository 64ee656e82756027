"""Every container of the same table gives the same transitions, and no file outgrows the limits."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

from sfqi import Columns, LogError, read_logs
from sfqi.logs import limits


@pytest.fixture
def table(frame):
    frame["sky"] = frame["next_sky"] = np.resize(["sun", "rain", None, "fog"], 120)
    frame.loc[3, "noise"] = np.nan
    return frame


def assert_same(log, table):
    expected = read_logs(table)
    assert (log.tasks, log.actions) == (["007", "NA", "Zürich"], expected.actions)
    assert log.features == expected.features
    for ours, theirs in zip(log.transitions, expected.transitions, strict=True):
        for name in ("features", "actions", "rewards", "next_features", "terminal"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-14)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_csv(table, suffix, tmp_path):
    table.to_csv(tmp_path / f"log.csv.{suffix}", index=False)
    assert_same(read_logs(tmp_path / f"log.csv.{suffix}"), table)
    table.drop(columns="task").to_csv(tmp_path / f"north.csv.{suffix}")
    assert read_logs(tmp_path / f"north.csv.{suffix}").tasks == ["north"]


def test_zstandard(table, tmp_path):
    with pyarrow.output_stream(tmp_path / "log.csv.zst", "zstd") as file:
        file.write(table.to_csv(index=False).encode())
    assert_same(read_logs(tmp_path / "log.csv.zst"), table)


@pytest.mark.parametrize(("sep", "written"), [("space", " "), ("^", "^"), (r"\t", "\t")])
def test_a_separator_and_a_header_can_be_named(table, sep, written, write):
    text = "task,action,reward\n" * 60 + table.to_csv(index=False, sep=written, na_rep='""')
    assert_same(
        read_logs(write(text.replace('"' * 6, '""')), Columns(sep=sep, skip_rows=60)), table
    )


def test_workbooks(table, tmp_path):
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["reward", "in euros"]}).to_excel(book, sheet_name="notes")
        table.to_excel(book, sheet_name="May", index=False, startrow=2, startcol=1)
    assert_same(read_logs(path), table)
    with pd.ExcelWriter(path, mode="a") as book:
        table.assign(reward="?!").to_excel(book, sheet_name="June", index=False, startrow=2)
    with pytest.raises(LogError, match=r"'May', 'June'.*sheet="):
        read_logs(path)
    assert_same(read_logs(path, Columns(sheet="May")), table)
    with pytest.raises(LogError, match="row 4, column 'reward'"):
        read_logs(path, Columns(sheet="June"))


def test_partitioned_parquet(table, tmp_path):
    for task, rows in table.groupby("task"):
        (tmp_path / f"task={task}").mkdir()
        for k, part in ((2, rows[:20]), (10, rows[20:])):
            part.drop(columns="task").to_parquet(tmp_path / f"task={task}/part-{k}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_same(read_logs(tmp_path), table)
    files = [*tmp_path.glob("*/part-2.parquet"), *tmp_path.glob("*/part-10.parquet")]
    assert_same(read_logs(files), table)
    assert read_logs(tmp_path / "task=007").tasks == ["007"]


def test_a_folder_of_named_files_is_not_taken_for_one_task(table, tmp_path):
    for name in ("north", "south"):
        table.drop(columns="task").to_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(LogError, match="name the files"):
        read_logs(tmp_path)


def test_arrow_and_polars(table):
    polars = pytest.importorskip("polars")
    arrow = pyarrow.Table.from_pandas(table)
    frame = polars.from_arrow(arrow)
    by_task = {task: rows.drop("task") for (task,), rows in frame.group_by("task")}
    coded = frame.with_columns(polars.col("task", "sky").cast(polars.Categorical))
    backed = arrow.to_pandas(types_mapper=pd.ArrowDtype)
    for source in (
        arrow,
        frame,
        by_task,
        coded,
        backed,
        table.convert_dtypes(),
        table.to_dict("records"),
    ):
        assert_same(read_logs(source), table)


def test_lists_and_structs_are_spread():
    x = [[1.0, 2.0], [3.0, 4.0]]
    arrow = pyarrow.table({"action": [0, 1], "reward": [1, 2], "x": x, "next_x": [[1, None], x[0]]})
    for source in (arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype)):
        [task] = read_logs(source).transitions
        assert task.features[:, :2].tolist() == x and task.next_features[0, 2] == 1
    nested = pyarrow.table({"action": [0], "reward": [1], "s": [{"a": 1}], "next_s": [{"a": 2}]})
    assert read_logs(nested).features == ["s.a"]


def test_the_entries_of_parquet_lists_are_counted_before_they_are_read(tmp_path, monkeypatch):
    lists = pyarrow.table({"action": [0] * 10, "reward": [0] * 10, "x": [[0] * 100] * 10})
    pyarrow.parquet.write_table(lists, tmp_path / "log.parquet")
    monkeypatch.setitem(limits.LIMITS, "cells", 1000)
    monkeypatch.setattr("pyarrow.dataset.dataset", None)
    with pytest.raises(LogError, match="1,020 cells, over the limit"):
        read_logs(tmp_path / "log.parquet")


def test_the_columns_of_all_arrays_are_counted_before_they_are_read(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "log.npz", *np.zeros((10, 1, 59_000), bool))
    monkeypatch.delattr(np, "load")
    with pytest.raises(LogError, match="118,000 columns, over the limit"):
        read_logs(tmp_path / "log.npz")


def test_a_workbook_is_measured_before_it_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", '<worksheet><dimension ref="A1:XFD1048576"/>')
    with pytest.raises(LogError, match="17,179,869,184 cells, over the limit"):
        read_logs(tmp_path / "log.xlsx")


def test_a_packed_file_is_unpacked_no_further_than_the_limit(tmp_path):
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(b"0\n" * 2**20, 1) * 5000)
    with pytest.raises(LogError, match="rows, over the limit"):
        read_logs(tmp_path / "log.csv.gz")


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt"])
def test_the_files_of_statistical_programs(suffix, tmp_path):
    writer, path = pytest.importorskip("pyreadstat"), tmp_path / f"trial.{suffix}"
    codes = pd.DataFrame({"action": [1, 2] * 3, "reward": [0, 1, 1] * 2, "age": [-9, 0, 30] * 2})
    if suffix == "xpt":
        frame = codes.assign(action=["drug", "rest"] * 3)
        writer.write_xport(frame, path, file_format_version=5)
    else:
        labels = {"action": {1: "drug", 2: "rest"}, "reward": {0: "ill", 1: "well"}}
        labels["age"] = {-9: "refused"}
        getattr(writer, f"write_{suffix}")(codes, path, variable_value_labels=labels)
    log = read_logs(path, discount=0)
    assert (log.tasks, log.actions, log.features) == (["trial"], ["drug", "rest"], ["age"])
    assert log.transitions[0].rewards.tolist() == codes.reward.tolist()
    assert log.transitions[0].features[:, 0].tolist() == codes.age.tolist()
