"""The commands, flags and output columns of the first release, which scripts rely on."""

import io
from pathlib import Path

import pandas as pd
import pytest

from sfqi import Model
from sfqi.cli import main
from sfqi.cli.parser import parse

FILES = Path(__file__).with_name("version_1")
READING = ["--rename a=b,c=d", "--ignore a,b*", "--next-name {}2", "--decimal ,", "--encoding l1"]
FEATURES = ["--features a,b*", "--standardize", "--basis linear", "--basis rbf", "--rbf-over a,b"]
FEATURES += ["--rbf-grid 3,4", "--rbf-width 0.7", "--rbf-normalize"]
METHODS = ["auto", "gl", "fl", "gl_then_fl", "gl_fl", "sgl", "lasso", "ridge", "ols", "pooled"]
FITTING = ["--lam 1", "--shared-mean 0.1", "--clip -1e3 0", "--stability", "--no-stability"]
FITTING += ["--seed 3", "--method GL", *(f"--method {method}" for method in METHODS)]
FLAGS = {
    "check a.csv b.csv": READING + FEATURES,
    "fit a.csv b.csv --gamma 0.9 --out m.json": READING + FEATURES + FITTING,
    "predict m.json s.csv": READING,
    "evaluate m.json a.csv b.csv": [*READING, "--csv"],
    "extend m.json a.csv b.csv --out n.json": READING,
    "report m.json --out r.html": [""],
}


@pytest.fixture
def sfqi(monkeypatch, capsys):
    def run(line, *paths):
        assert main([*line.split(), *map(str, paths)]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(FILES)
    return run


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_is_taken(command):
    for flag in FLAGS[command]:
        assert parse(f"{command} {flag}".split()).command == command.split()[0]


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_the_command_describes_itself(flag, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([flag])
    assert "sfqi " in capsys.readouterr().out


def test_the_flags_of_fit_reach_the_model(sfqi, tmp_path):
    flags = "--gamma 0.5 --method ridge --lam 2 --shared-mean 0.1 --clip -1e3 0 --no-stability"
    flags += " --basis rbf --rbf-over temp --rbf-grid 3,4 --rbf-width 0.7 --rbf-normalize --seed 3"
    sfqi(f"fit logs.csv {flags} --ignore wind --out", tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    training, rbf = model.training, model.basis.rbf
    assert (model.discount, model.clip, model.variables) == (0.5, (-1000, 0), ["temp"])
    assert (training.method, training.lam, training.keep_rates) == ("ridge", 2, None)
    assert (training.settings["shared_mean"], training.settings["seed"]) == (0.1, 3)
    assert (rbf.grid, rbf.width, rbf.normalize, rbf.over) == ((3, 4), 0.7, True, ("temp",))


def test_output_columns(sfqi):
    assert sfqi("predict rbf.json states.csv").startswith("task,action,q_cool,q_heat\n")
    assert "task cool heat total" in " ".join(sfqi("check logs.csv").split())
    estimates = pd.read_csv(io.StringIO(sfqi("evaluate rbf.json logs.csv --csv")), dtype=str)
    columns = "task rows value low high logging_value logging_low logging_high agreement doubts"
    assert list(estimates)[:10] == columns.split()
    assert estimates.task.tolist() == ["007", "north", "Zürich"]
