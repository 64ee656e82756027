import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi.domains.families.logbook import LOGS
from sfqi.policies import report
from sfqi.policies.portraying import portray

MARKUP = '</td></svg>--><script>document.title="x"</script><img src=x>{{ 7*7 }}$\\frac{$ 漢\u202e'
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SURVEY = """<script>addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    title: document.title,
    foreign: all("body script, img, link, iframe").length,
    fetched: performance.getEntriesByType("resource").length,
    overflow: document.documentElement.scrollWidth - innerWidth,
    height: document.body.scrollHeight,
    pictures: all("body > svg").map((each) => each.getBoundingClientRect().height),
    labels: all("bdi").map((each) => each.textContent),
    drawn: all("svg text").map((each) => each.textContent),
    maps: all("#tasks .map").length,
  });
})</script>"""


def in_chromium(page, folder):
    """What the browser makes of the page, without the policy that would stop stray scripts."""
    path = folder / "page.html"
    path.write_text(re.sub("<meta http-equiv.*>", lambda _: SURVEY, page), "utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={folder}", "--window-size=900,700", "--dump-dom"]
    run = subprocess.run([CHROMIUM, *flags, path.as_uri()], capture_output=True, check=True)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", run.stdout.decode(), re.S)[1]))


def thermostats(n_tasks, n_rows):
    """Heating pays below 0 in even tasks, and above 0 in odd ones. The logs mostly cool."""
    rng = np.random.default_rng(0)
    task = np.arange(n_tasks).repeat(n_rows)
    noise, temp = rng.uniform(-1, 1, (2, len(task)))
    heats = np.arange(len(task)) % 4 == 0
    reward = heats * temp * (2 * (task % 2) - 1)
    columns = {"task": task, "action": np.where(heats, "heat", "cool"), "reward": reward}
    return pd.DataFrame(columns | {"noise": noise, "temp": temp})


def linear(logs):
    return sfqi.fit(logs, discount=0, method="ridge", lam=1e-6, verdict=False)


@pytest.fixture
def with_verdicts(monkeypatch):
    """The page's tests are about the page, so they are given their evaluation."""

    def evaluate(model, log):
        row = {
            "value": 1.0,
            "logging_value": 3.5,
            "gain": -2.5,
            "gain_low": -3.0,
            "gain_high": -2.0,
        }
        row |= {"rows": 40, "verdict": "worse", "doubts": "few rows"}
        frame = pd.DataFrame([row | {"task": task} for task in log.tasks])
        frame.attrs["overall"] = row
        return frame

    monkeypatch.setattr(report, "evaluate", evaluate)


def test_the_portrait_shows_the_known_policy():
    logs = thermostats(3, 400)
    model = linear(logs)
    portrait, heat = portray(model, model.read(logs)), model.actions.index("heat")
    temp, noise = portrait.influences
    assert (temp.name, noise.name, noise.importance) == ("temp", "noise", 0)
    assert temp.importance == pytest.approx(0.5, abs=0.1)
    is_cold = np.array(temp.bins, dtype=float) < 0
    for index, task in enumerate(portrait.tasks):
        heats = np.reshape(task.chosen, portrait.shape) == heat
        assert (heats == (is_cold ^ bool(index % 2))).all()
        assert 5 <= min(set(task.rows) - {0}) <= max(task.rows) < 40
    assert np.array(temp.shares)[[0, -1], heat] == pytest.approx([2 / 3, 1 / 3], abs=0.08)
    agrees = model.predict(logs)["action"] == logs["action"]
    assert np.trace(portrait.switches) == pytest.approx(agrees.mean(), abs=1e-3)
    assert np.sum(portrait.switches[heat]) == pytest.approx(0.25, abs=1e-3)


def test_one_variable_among_hundreds_is_found_and_forbidden_actions_stay_off_the_map():
    logs = thermostats(1, 400)
    extra = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 150))).add_prefix("x")
    logs = logs.join(extra).assign(allowed_heat=(logs["temp"] > -0.6) | (logs["action"] == "heat"))
    model = sfqi.fit(logs, discount=0, method="lasso", lam=8, verdict=False)
    portrait = portray(model, model.read(logs[logs["action"] == "cool"]))
    assert portrait.influences[0].name == "temp"
    heats = np.reshape(portrait.tasks[0].chosen, portrait.shape) == model.actions.index("heat")
    assert heats[:, 4].all() and not heats[:, 0].any()


def test_a_saved_default_fit_shows_its_verdict_and_its_stages_without_the_logs(tmp_path):
    sfqi.fit(LOGS["two_stages"].log(1000), discount=1).save(tmp_path / "model.json")
    model = sfqi.Model.load(tmp_path / "model.json")
    assert {each.name for each in model.training.portrait.influences[:2]} == {"x1", "step"}
    page = report.render(model)
    assert f'class="verdict {model.training.overall["verdict"]}"' in page
    assert "rows that they never saw" in page
    assert "Policies compared" in page and "Choice of λ" not in page


def test_the_page_leads_with_the_verdict_and_groups_the_tasks(with_verdicts):
    logs = thermostats(4, 40)
    text = " ".join(re.sub("<[^>]*>", "", report.render(linear(logs), logs)).split())
    order = ["Worse than the logged", "-2.5 (-3 to -2)", "few rows", "chosen where", "was fitted"]
    assert sorted(order, key=text.index) == order
    assert "Group 1: 0, 2 Group 2: 1, 3" in text


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_hostile_labels_stay_text(frame, with_verdicts, tmp_path):
    frame = frame.rename(columns={"temp": f"f{MARKUP}", "next_temp": f"next_f{MARKUP}"})
    frame = frame.replace({"NA": f"t{MARKUP}", "007": "$a_$<b>", "heat": f"a{MARKUP}"})
    model = sfqi.fit(frame, discount=0.5, method="gl_fl", verdict=False)
    seen = in_chromium(report.render(model, frame), tmp_path)
    assert (seen["title"], seen["foreign"], seen["fetched"]) == ("sfqi policy report", 0, 0)
    assert {f"f{MARKUP}", f"t{MARKUP}", f"a{MARKUP}"} <= set(seen["labels"])
    assert "Task $a_$<b>" in seen["drawn"]
    assert len(seen["pictures"]) == 4 and min(seen["pictures"]) > 100
    assert seen["overflow"] <= 0


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
@pytest.mark.filterwarnings("ignore:action .heat. has under")
def test_a_thousand_tasks_make_a_page_of_a_few_screens(with_verdicts, tmp_path):
    logs = thermostats(1000, 16)
    page = report.render(linear(logs), logs)
    seen = in_chromium(page, tmp_path)
    assert seen["maps"] == 1000
    assert {"Task 0", "Task 1"} <= set(seen["drawn"])
    assert seen["height"] < 6000 and seen["overflow"] <= 0
    assert len(page) < 3_000_000


@pytest.mark.parametrize("name", ["rbf", "added_tasks"])
def test_a_version_1_model_gets_a_report_with_or_without_logs(name, with_verdicts, tmp_path):
    folder, path = Path(__file__).parents[1] / "release/version_1", tmp_path / "report.html"
    model = sfqi.Model.load(folder / f"{name}.json")
    sfqi.write_report(model, path)
    assert "has not been evaluated" in path.read_text() and "Kept features" in path.read_text()
    sfqi.write_report(model, path, folder / "logs.csv")
    assert "Which action is chosen where" in path.read_text()


def test_added_tasks_have_no_part_in_the_directions(frame):
    new = frame.task == "NA"
    model = sfqi.fit(frame[~new], discount=0.5, method="fl", lam=0.1, verdict=False)
    more = sfqi.extend(model, frame[new].assign(reward=frame.noise))
    before, after = (
        report.render(each).split('id="directions"')[1].split("<h3>")[0] for each in (model, more)
    )
    assert "temp" in before and after == before
