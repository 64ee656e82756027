"""A user's own study: its settings, its fairness, its tables and its figure."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml

import sfqi
from sfqi.replication import catalogue
from sfqi.replication.experiments import compare
from sfqi.replication.figures import curves
from sfqi.replication.figures.render import render
from sfqi.replication.runner import write

EXAMPLE = yaml.safe_load("""
methods: [lasso, gl, {method: "sklearn.linear_model:Ridge", label: Mine, pooled: true, lam_parameter: alpha}]
n_tasks: [2, 6]
n_rows: [30]
x: n_tasks
tuning: [oracle, logs]
baseline: gl
lams: {low: 0.03, high: 3, count: 3}
max_seeds: 3
""")  # noqa: E501
SMALL = {"n_tasks": 2, "n_rows": 30, "max_seeds": 2, "max_iterations": 5, "lams": {"count": 2}}
RIDGE = "sklearn.linear_model:Ridge"
OWN = """
import numpy as np, sfqi

class Fitter(sfqi.Fitter):
    def __init__(self, designs, intercept):
        self.ridges = [sfqi.prepare(action, "ridge", intercept=intercept) for action in designs]

    def fit(self, targets, lam):
        fits = [ridge.solve(y, lam) for ridge, y in zip(self.ridges, targets)]
        return sfqi.LinearQ.from_weights([f.weights for f in fits], [f.intercepts for f in fits])

class With(sfqi.Learner):
    def prepare(self, designs):
        return Fitter(designs, True)

class Without(sfqi.Learner):
    def prepare(self, designs):
        return Fitter(designs, False)
"""


@pytest.fixture(scope="module", autouse=True)
def own_methods(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("own")).joinpath("own_ridges.py").write_text(OWN)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


def declared(**settings):
    (step,) = compare.rules(catalogue.load({"compare": settings}))
    return step


def run(**settings):
    step = declared(**settings)
    return step.function(step.studies[0].run(), **step.arguments)


def test_the_example_has_a_row_for_each_method_point_tuning_and_seed():
    points, seeds, paired, latex = run(**EXAMPLE | {"max_seeds": 2, "max_iterations": 5})
    assert (len(points), len(seeds), len(paired)) == (12, 24, 8)
    assert not seeds[["tuning", "lam", "status", "regret"]].isna().any(axis=None)
    assert set(seeds.query("tuning == 'oracle'")["lam"]) <= {0.03, 0.3, 3}
    assert set(points["note"]) == {""} and set(paired["method"]) == {"lasso", "Mine"}
    means = points.set_index(["method", "n_tasks", "tuning"])["regret"]
    for row in paired.itertuples():
        expected = means[row.method, row.n_tasks, row.tuning] - means["gl", row.n_tasks, row.tuning]
        assert row.low <= row.difference == pytest.approx(expected)
    assert latex.count(r"\\") == 9


@pytest.mark.parametrize(
    ("bias", "notes"),
    [
        ("intercept", ["", "", "", "no intercept"]),
        ("none", ["", "", "fits an intercept", ""]),
        ("mean", ["", "fits an intercept", "fits an intercept", "no intercept"]),
    ],
)
def test_one_regression_ties_with_itself_unless_the_table_says_why(bias, notes):
    ridges = ["ridge", {"method": RIDGE, "lam_parameter": "alpha"}]
    points, _, paired, _ = run(
        **SMALL,
        domain="sparse_mdp",
        bias=bias,
        methods=[*ridges, "own_ridges:With", "own_ridges:Without"],
    )
    assert list(points["note"]) == notes
    assert list(paired["difference"].abs() < 1e-6) == [not note for note in notes[1:]]


def test_a_method_with_another_budget_or_no_fqi_is_noted():
    own_grid = {"method": "gl", "label": "Lavish", "lams": {"low": 0.1, "high": 1, "count": 3}}
    methods = ["gl", own_grid, "ols", {"method": RIDGE, "lams": None}, "lspi_lstd"]
    points, seeds, *_ = run(**SMALL, methods=methods)
    assert list(points["note"].str[:13]) == ["", "3 values of λ", "no λ", "no λ", "not FQI: own "]
    assert seeds.query("method == 'ols'")["lam"].isna().all()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"methods": [RIDGE], "lams": {"count": 3}}, "Ridge would ignore lams"),
        ({"methods": [{"method": "ols", "lams": dict(compare.LAMS)}]}, "would ignore lams"),
        ({"methods": [{"method": "gl", "lams": None}]}, "needs a grid"),
        ({"tuning": ["logs"], "lams": {"count": 3}}, "would ignore lams"),
        ({"methods": [{"method": RIDGE, "lam_parameter": "alfa"}]}, "no parameter alfa"),
        ({"methods": [{"method": RIDGE, "lam_parameter": "alpha", "alpha": 1}]}, "ignored"),
        ({"methods": [{"method": RIDGE, "poled": True}]}, "methods.0: .*poled"),
        ({"methods": [{"method": "gl", "pooled": True}]}, "methods.0: .*pooled"),
        ({"methods": [{"method": "gl", "clip": False}]}, "for all methods at once"),
        ({"methods": [{"method": "gl", "bias": "some"}]}, "methods.0"),
        ({"methods": [{"label": "gl"}]}, "needs its name"),
        ({"methods": [3]}, "methods.0"),
        ({"methods": ["gl", {"method": "fl", "label": "gl"}]}, "two methods are called gl"),
        ({"methods": ["auto"]}, r"tuning: \[logs\]"),
        ({"methods": ["own_ridges:With"], "tuning": "logs"}, "needs largest_lam"),
        ({"methods": ["lspi_lstd"], "tuning": "logs"}, "not FQI"),
        ({"tuning": ["best"]}, "compare.tuning.0"),
        ({"tuning": ["held_out"], "max_seeds": 1}, "two seeds"),
        ({"baseline": "sgl"}, "baseline must be one of ridge, lasso"),
        ({"x": "log_noise"}, "x must be an axis"),
        ({"options": {"noise": 1}}, "noise: .*it has log_noise"),
        ({"options": {"step_noise": [0.1, -1]}}, "step_noise"),
        ({"options": {"log_noise": [2, 2]}}, "each value of log_noise once"),
        ({"options": {"n_tasks": 2}}, "a setting of the study"),
        ({"discount": [0.9, 1.1]}, "compare.discount.1"),
        ({"n_rows": [1]}, "needs 2 rows"),
        ({"domain": "blackjack", "n_tasks": [40]}, "has 32 tasks"),
        ({"domain": "maze"}, "there is no domain 'maze'"),
        ({"domain": "gymnasium", "options": {"environment": "Pendulum-v1"}}, "not Discrete"),
        ({"overlay": "fig_6_1"}, "has log_noise 2, 4, 6, 8, 10, 11, not 3"),
        ({"overlay": "fig_6_1", "domain": "cliff"}, "of the chain walk"),
    ],
)
def test_a_wrong_setting_is_named_before_any_job(settings, named):
    with pytest.raises(ValueError, match=named):
        catalogue.load({"compare": settings})


def test_any_setting_of_the_domain_is_an_axis_and_text_becomes_numbers():
    options = {"noise_scale": ["0.1", "5e-1"], "rotated": "True"}
    (study,) = declared(**SMALL, options=options, discount=[0.5, 0.9], x="noise_scale").studies
    settings = [job.runs[0].draw.settings for job in study.jobs[:16:4]]
    assert settings == [
        {"rotated": True, "noise_scale": scale} | gamma
        for gamma in ({"discount": 0.5}, {})
        for scale in (0.1, 0.5)
    ]
    (study,) = declared(domain="blackjack", options={"decks": [2, 4]}).studies
    assert "decks" not in study.axes


def test_a_domain_with_no_discount_of_its_own_is_learned_at_the_studys():
    (study,) = declared(**SMALL, domain="inventory", discount=[0.2]).studies
    assert study.jobs[0].runs[0].draw.problem().discount == 0.2


def test_studies_with_a_run_in_common_share_its_job():
    lams = {"low": 0.1, "high": 1, "count": 2}
    point = {"methods": ["gl"], "n_tasks": [3], "lams": lams}
    mine = point | {"n_rows": [30], "bias": "mean", "options": {"log_noise": [2.0, 3]}}
    changes = {"seeds": 2, "fig_6_1": point | {"log_noise": [2]}, "compare": mine}
    steps = {step.name: step for step in catalogue.plan(catalogue.load(changes))}
    theirs, ours = (set(steps[f"fig_{n}_table"].shared["inputs"]) for n in ("6_1", "compare"))
    assert (len(theirs), len(ours), len(theirs & ours)) == (2, 4, 2)


def test_inspect_repeats_the_job_and_draws_it(tmp_path):
    config = {"compare": SMALL | {"methods": ["lasso", "gl"]}}
    found = sfqi.inspect("fig_compare", config, method="gl", seed="1")
    runs = declared(**config["compare"]).studies[0].run().runs.query("method == 'gl' and seed == 1")
    assert list(found.table["regret"]) == list(runs["regret"])
    for fit in found.fits:
        assert fit.regrets[fit.result.iterations] == found.problem.regret(fit.q)
    for _ in ("new", "replaced"):
        found.write(tmp_path / "run.html", task=1)
    assert (tmp_path / "run.html").read_text("utf-8").count("<img") == 3
    (tmp_path / "notes.html").write_text("mine")
    with pytest.raises(ValueError, match="would be overwritten"):
        found.write(tmp_path / "notes.html")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["fig_9"], "there are active_sampling"),
        (["fig_6_1", "method=gl", "seed=0", "n_tasks=3"], "add log_noise=2|4|6|8|10|11"),
        (["fig_6_1", "n_tasks=4"], "n_tasks=4: use 3, 5, 7, 10"),
        (["fig_6_1", "tasks=3"], "no axis tasks"),
    ],
)
def test_inspect_says_how_to_name_one_run(words, named, capsys):
    from sfqi.cli import main

    assert main(["inspect", *words]) == 1
    assert named in capsys.readouterr().err


def points_table(**columns):
    rows = {"method": ["gl", "a_b & 100% λ #1 {$x"], "n_tasks": 3, "n_rows": 30, "log_noise": 2}
    return pd.DataFrame(rows).assign(regret=0.5, ci_low=0.4, ci_high=0.6, **columns)


def test_the_figure_marks_edges_divergence_and_notes_and_overlays_the_published_point():
    plot = declared(n_tasks=3, n_rows=30, options={"log_noise": 2}, overlay="fig_6_1").plot
    table = points_table(lam_on_edge=[True, False], fqi_diverged=[0, 2], note=["no λ", None])
    figure = curves.draw(table, plot["x"], plot["panels"], overlay=plot["overlay"])
    (axes,) = figure.axes
    lines = {line.get_label(): line for line in axes.lines}
    assert (
        lines[r"$\lambda$ on the grid's edge"].get_xdata() < lines["Some runs diverged"].get_xdata()
    )
    assert r"GL-FQI (no $\lambda$)" in lines
    published = pd.read_csv(compare.PUBLISHED / "fig_6_1.csv").set_index(
        ["method", "n_tasks", "log_noise"]
    )
    assert lines["GL-FQI, published"].get_ydata()[0] == published["relative_regret"]["gl", 3, 2]
    assert [np.ptp(bar.get_segments()[0][:, 1]) for bar in axes.collections] == pytest.approx(
        [0.2] * 2
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_the_figure_and_the_table_fit_a_plain_two_column_article(tmp_path):
    table = pd.concat([points_table(n_features=d) for d in (20, 20_000)])
    write(tmp_path / "points.csv", table)
    for name, width in (("column", 3.17), ("page", catalogue.load({}).figures.width)):
        options = {"x": "n_features", "panels": ["n_tasks"]}
        (pgf,) = render([tmp_path / "points.csv"], curves.draw, ["pgf"], width, options)
        write(tmp_path / f"{name}.pgf", pgf)
    methods = ["gl", {"method": "ols", "label": table["method"].iloc[1]}]
    write(tmp_path / "paired.tex", run(**SMALL, methods=methods)[3])
    (tmp_path / "paper.tex").write_text(
        r"""\documentclass[twocolumn]{article}\usepackage{pgf,booktabs}\begin{document} Text.
        \begin{figure}\input{column.pgf}\end{figure}\begin{figure*}\input{page.pgf}\end{figure*}
        \begin{table*}\input{paired.tex}\end{table*}\end{document}"""
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    tex = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert tex.returncode == 0 and "Overfull" not in tex.stdout, tex.stdout[-1500:]
