import io
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from sfqi.cli import main
from sfqi.features.basis import Rbf
from sfqi.policies.fitting import fit
from sfqi.policies.model import Model

OLD_MODEL = '{"format": "sfqi-model"}'
EXAMPLE = Path(__file__).parents[2] / "examples" / "greenhouses.py"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("greenhouses")
    runpy.run_path(str(EXAMPLE))["main"](folder)
    return folder


@pytest.fixture
def sfqi(folder, monkeypatch, capsys):
    def run(line):
        capsys.readouterr()
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    monkeypatch.chdir(folder)
    return run


def test_the_example_from_logs_to_report(sfqi):
    status, out, _ = sfqi("check logs.csv")
    assert status == 0 and "480 transitions, 12 tasks, 2 actions, 23 features" in out

    status, out, err = sfqi("fit logs.csv --gamma 0.9 --out model.json")
    model = Model.load("model.json")
    assert (status, err) == (0, "")
    assert (
        f"method: {model.training.method} " in out and "picked from" in out and "verdict: " in out
    )
    assert {"temperature", "sun", "price"} <= set(model.kept_features)

    chosen = pd.read_csv(io.StringIO(sfqi("predict model.json later.csv")[1]))
    assert list(chosen) == ["task", "action", "q_heat", "q_idle"]
    later = pd.read_csv("later.csv")
    # Heating pays 0.6 sun − price − 1 now, and from 0.6 to 1.6 in warmth later.
    assert ((chosen.action == "heat") == (0.6 * later.sun > later.price)).mean() > 0.8

    values = pd.read_csv(io.StringIO(sfqi("evaluate model.json later.csv --csv")[1]))
    assert (values.value > values.logging_value).all() and values.doubts.isna().all()
    assert "verdict: better" in sfqi("evaluate model.json later.csv")[1]

    assert "house_13" in sfqi("extend model.json new_house.csv --out more.json")[1]
    assert sfqi("report more.json --out report.html --logs later.csv")[0] == 0
    assert "house_13" in Path("report.html").read_text(encoding="utf-8")


def test_a_fresh_process_predicts_what_the_api_fitted(sfqi):
    options = "--basis rbf --rbf-over sun,price --rbf-grid 3,4 --rbf-normalize --standardize"
    options += " --method ridge --lam 3 --shared-mean 0.1 --clip -4 4 --no-stability"
    assert sfqi(f"fit logs.csv --gamma 0.9 {options} --out rbf.json")[0] == 0
    command = [sys.executable, "-m", "sfqi.cli", "predict", "rbf.json", "states.csv"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    model = fit(
        "logs.csv",
        discount=0.9,
        basis=Rbf((3, 4), normalize=True, over=["sun", "price"]),
        standardize=True,
        method="ridge",
        lam=3,
        shared_mean=0.1,
        clip=(-4, 4),
        stability=False,
    )
    assert printed == model.predict("states.csv").to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv --gamma 0.9", "missing.csv: No such file"),
        (". --gamma 0.9", "folder"),
        ("states.csv --gamma 0.9", "no column 'action'"),
        ("logs.csv", "--gamma"),
        ("logs.csv --gamma 90", "from 0 to 1"),
        ("logs.csv --gamma nan", "from 0 to 1"),
        ("logs.csv --gamma 1", "needs terminal rows"),
        ("logs.csv --gamma 0.9 --lam -1", "--lam"),
        ("logs.csv --gamma 0.9 --method ols --lam 1", "takes no --lam"),
        ("logs.csv --gamma 0.9 --method best", "one of auto"),
        ("logs.csv --gamma 0.9 --clip 1 0", "lower first"),
        ("logs.csv --gamma 0.9 --clip -1e3 -2e3", "not (-1000.0, -2000.0)"),
        ("logs.csv --gamma 0.9 --method pooled --shared-mean 1", "takes no --shared-mean"),
        ("logs.csv --gamma 0.9 --rename reward", "OLD=NEW"),
        ("logs.csv --gamma 0.9 --features wind", "matches 'wind'"),
        ("logs.csv --gamma 0.9 --encoding klingon", "not a text encoding"),
        ("logs.csv --gamma 0.9 --rbf-grid 5", "needs --basis rbf"),
        ("logs.csv --gamma 0.9 --basis rbf --lam 1", "--rbf-over"),
        ("logs.csv --gamma 0.9 --horizon 0", "--horizon must be a whole number"),
        ("logs.csv --gamma 0.9 --basis rbf --rbf-over sun,price --rbf-grid 9999", "over the limit"),
        ("logs.csv --gamma 0.9 --out logs.csv", "not an sfqi model"),
        ("logs.csv --gamma 0.9 --out nowhere/model.json", "folder is missing"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(arguments, message, sfqi):
    Path("old.json").write_text(OLD_MODEL)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = sfqi(f"fit --out old.json {arguments}")
    assert status != 0 and out == "" and err.count("\n") == 1 and message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_report_never_replaces_a_model(sfqi):
    Path("old.json").write_text(OLD_MODEL)
    sfqi("fit logs.csv --gamma 0 --method ridge --lam 1 --no-verdict --out quick.json")
    status, _, err = sfqi("report quick.json --out old.json")
    assert status == 1 and "not an sfqi report" in err and Path("old.json").read_text() == OLD_MODEL


def test_an_interrupt_is_quiet(sfqi, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sfqi.cli.commands.run", interrupt)
    assert sfqi("check logs.csv") == (130, "", "")


def test_labels_cannot_send_commands_to_the_terminal(sfqi):
    Path("odd.csv").write_text('task,action,reward,x,next_x\n"a\x1b[2J\nb",0,1,2,3\n')
    out = sfqi("check odd.csv")[1]
    assert "\x1b" not in out and r"a\x1b[2J\nb" in out


def test_progress_is_shown_on_a_terminal(sfqi, monkeypatch):
    terminal = io.StringIO()
    monkeypatch.setattr(terminal, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stderr", terminal)
    assert sfqi("fit logs.csv --gamma 0.5 --method gl --no-stability --out gl.json")[0] == 0
    assert len(set(terminal.getvalue().split("\r"))) > 4


def test_a_linear_method_may_compete_in_the_default_fit(sfqi):
    assert sfqi("fit logs.csv --gamma 0.5 --candidate ridge --no-verdict --out more.json")[0] == 0
    assert "ridge" in [trial["name"] for trial in Model.load("more.json").training.trials]
