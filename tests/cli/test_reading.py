"""The command's flags for reading tables, what it says of them, and the CSV that it prints."""

import csv
import io
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from sfqi import Columns, LogError, fit
from sfqi.cli import main
from sfqi.cli.column_options import columns_of
from sfqi.cli.parser import parse

FIT = "fit log.csv --gamma 0 --lam 1 --no-stability --out model.json"


@pytest.fixture
def sfqi(tmp_path, monkeypatch, capsys):
    def run(line):
        main(line.split())
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def test_each_field_of_columns_is_a_flag():
    flags = "--rename a=b --features c --categorical d,e --ignore f --next-name {}2 --propensity p"
    flags += " --cluster g --minimize --keep k --skip-blank --terminal s=1 --truncated s=2"
    flags += " --autoreset --no-sort"
    flags += " --action-grid 5 --one-step --no-arrival --last-is-terminal --drop-cut-off"
    flags += " --decimal , --encoding l1 --sep tab --skip-rows 0 --sheet May"
    given = columns_of(parse(f"check log.csv {flags}".split()))
    assert all(getattr(given, f.name) != getattr(Columns(), f.name) for f in fields(Columns))
    assert (given.categorical, given.arrival, given.separator) == (("d", "e"), False, "\t")


def test_check_and_fit_give_the_roles(sfqi, frame):
    frame.assign(sex=np.resize(["f", "m"], 120), order_id=range(120)).to_csv("log.csv", index=False)
    table = " ".join(sfqi("check log.csv").out.split())
    assert "sex category feature with 2 values" in table and "order_id identifier left out" in table
    lines = sfqi(FIT).out.splitlines()
    assert {"category: 'sex'", "left out (identifier): 'order_id'"} <= set(lines)


def test_messages_name_flags_here_and_arguments_in_python(sfqi, frame):
    frame.assign(reward="1,250").to_csv("log.csv", sep=";")
    assert "use --decimal ," in sfqi(FIT).err
    with pytest.raises(LogError, match=r"use Columns\(decimal=','\)"):
        fit("log.csv", discount=0)
    with pytest.raises(LogError, match=r"^discount must"):
        fit(frame, discount=2)


def test_no_message_of_the_library_spells_a_flag():
    package = Path(sys.modules["sfqi"].__file__).parent
    for folder in ("logs", "features", "policies"):
        for path in (package / folder).glob("*.py"):
            assert " --" not in path.read_text(encoding="utf-8"), path


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        (["=1+1", "@SUM(A1)", "+2+3", "-1"], ["'=1+1", "'@SUM(A1)", "'+2+3", "-1"]),
        (["a\rb", "c\nd", "-", "-1.5e3"], ["a\rb", "c\nd", "-", "-1.5e3"]),
    ],
)
def test_labels_stay_text_and_rows_stay_whole(sfqi, frame, labels, shown):
    frame = frame.assign(task=np.resize(labels, 120), action=labels[0])
    frame.to_csv("log.csv", index=False, quoting=csv.QUOTE_ALL)
    sfqi(FIT)
    printed = sfqi("predict model.json log.csv").out
    rows = list(csv.reader(io.StringIO(printed, newline="")))[1:]
    assert [row[:2] for row in rows] == [[task, shown[0]] for task in shown * 30]
    printed = sfqi("evaluate model.json log.csv --csv").out
    assert {row["task"] for row in csv.DictReader(io.StringIO(printed, newline=""))} == set(shown)


def test_predict_imports_only_what_it_needs():
    script = "import sys; from sfqi.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "predict", "shared_mean.json", "states.csv"]
    folder = Path(__file__).parents[1] / "release" / "version_1"
    words = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.split()
    assert words[0] == "task,action,q_cool,q_heat"
    assert not {"scipy", "sklearn", "numba", "matplotlib", "jinja2", "tqdm"} & set(words)


def test_one_refusal_has_every_question_and_each_command_runs(sfqi, frame, capsys):
    frame = frame.rename(columns={"reward": "net cost", "terminal": "done"})
    frame.loc[5:9, "net cost"] = np.nan
    frame.to_csv("my log.csv", index=False)
    assert main(["check", "my log.csv", "--rename", "net cost=reward"]) == 1
    message = capsys.readouterr().err
    assert all(part in message for part in ("3 questions", "'done'", "5 of 120", "a cost"))
    commands = [shlex.split(line.partition(": sfqi ")[2]) for line in message.splitlines()[1:]]
    assert sum(map(bool, commands)) == 6
    for arguments in filter(None, commands):
        assert main(arguments) == 0
        assert "skipped 5 rows" in capsys.readouterr().out
