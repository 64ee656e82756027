"""Small files in the publishers' formats."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from sfqi.replication.experiments.outside import convert
from sfqi.replication.outside import files

CARS = ["1_4", "0.800_4.000", "1.000_4.500", "1.200_4.500"]


@pytest.fixture
def folder(tmp_path):
    designs, scores = np.empty((1, 2), object), np.empty((1, 2), object)
    designs[0, 0], designs[0, 1] = np.full((2, 28), 7, np.uint8), np.full((3, 28), 9, np.uint8)
    scores[0, 0], scores[0, 1] = [[10], [20]], [[30], [40], [50]]
    savemat(tmp_path / "school.mat", {"X": designs, "Y": scores})
    for split in range(1, 11):
        savemat(tmp_path / f"school_{split}_indexes.mat", {"tr": [[1, 4]], "tst": [[2, 3, 5]]})
    for task, car in enumerate(CARS):
        step = (
            np.array([0.5, task]),
            np.array([1]),
            np.float64(-1),
            np.array([2.0, 3]),
            True,
            False,
        )
        (tmp_path / f"dataset_{car}.pkl").write_bytes(pickle.dumps([step], protocol=3))
        np.save(tmp_path / f"test_q_{car}.npy", 1000.0 * task + np.arange(200))
    return tmp_path


def test_school_matlab_files(folder):
    pupils, splits = convert(folder, "school")
    assert pupils.task.tolist() == [0, 0, 1, 1, 1]
    assert pupils.x28.tolist() == [7, 7, 9, 9, 9]
    assert pupils.y.tolist() == [10, 20, 30, 40, 50]
    assert splits.train10.tolist() == [1, 0, 0, 1, 0]


def test_car_pickles_and_arrays(folder):
    log, optimum = convert(folder, "car_on_hill")
    assert log.iloc[2].tolist() == [2, 0.5, 2, 1, -1, 2, 3, 1, 0]
    point = optimum.set_index("q_star").loc[2000 + 100 + 9]
    assert point.to_dict() == {"task": 2, "action": 1, "position": -1, "velocity": 3}


def test_the_untouched_cars_are_read_if_they_are_there(folder):
    for car in ("1_4.125", "1.000_4.250", "1_4.375", "0.85_4"):
        (folder / f"dataset_{car}.pkl").write_bytes((folder / "dataset_1_4.pkl").read_bytes())
        np.save(folder / f"test_q_{car}.npy", np.zeros(200))
    for table in convert(folder, "car_on_hill"):
        assert set(table.task) == set(range(8))


@pytest.mark.parametrize(
    ("name", "stems"),
    [
        ("school", ["school", "school_splits"]),
        ("car_on_hill", ["car_on_hill_transitions", "car_on_hill_qstar"]),
    ],
)
def test_csv_as_a_spreadsheet_saves_it_gives_the_same_tables(folder, name, stems):
    tables = convert(folder, name)
    (folder / "csv").mkdir()
    for stem, table in zip(stems, tables, strict=True):
        shuffled = table.iloc[:, ::-1].assign(note="é")
        options = {"index": False, "encoding": "utf-8-sig", "lineterminator": "\r\n"}
        shuffled.to_csv(folder / "csv" / f"{stem}.csv", **options)
    for again, table in zip(convert(folder / "csv", name), tables, strict=True):
        pd.testing.assert_frame_equal(again, table, check_like=True)


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("school", "school.mat", None, "Get school.mat from .*MALSAR"),
        ("school", "school_7_indexes.mat", None, "school_7_indexes.mat from .*PyMTL"),
        ("school", "school.mat", "<html>" * 50, "school.mat"),
        ("school", "school_2_indexes.mat", "", "school_2_indexes.mat"),
        ("school", "school.csv", "task,y\n0,1", r"school.csv.*x1"),
        ("school", "school_splits.csv", ",".join(files.SPLITS) + "\n" + "1," * 9 + "1", "5 pupils"),
        ("school", "school_splits.csv", ",".join(files.SPLITS) + "\n1", "empty"),
        ("car_on_hill", "test_q_1.200_4.500.npy", None, "test_q_1.200_4.500.npy from .*shared"),
        ("car_on_hill", "test_q_1_4.npy", "<html>", "test_q_1_4.npy"),
        ("car_on_hill", "dataset_1_4.pkl", "<html>", "dataset_1_4.pkl"),
        ("car_on_hill", "car_on_hill_qstar.csv", "task,position,velocity,action,q_star", "task 0"),
    ],
)
def test_a_missing_or_damaged_file_is_named(folder, name, file, content, message):
    if content is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(content)
    with pytest.raises(SystemExit, match=message):
        convert(folder, name)


def test_a_pickle_cannot_call_functions(folder):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "made"),)

    (folder / "dataset_1_4.pkl").write_bytes(pickle.dumps([MakesFolder()]))
    with pytest.raises(SystemExit, match="only numbers and arrays"):
        convert(folder, "car_on_hill")
    assert not (folder / "made").exists()
