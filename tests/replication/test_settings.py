from pathlib import Path

import pytest

from sfqi.replication import catalogue, config_reference
from sfqi.replication.plan import Rule, combinations

ROOT = Path(__file__).parents[2]


def jobs(rule, **changes):
    (step,) = (step for step in catalogue.plan(catalogue.load(changes)) if step.name == rule)
    return list(step.arguments.values())


def draws(table, **changes):
    (job,) = jobs(f"{table}_table", **changes)
    return [(each.runs[0].method, each.runs[0].draw) for s in job["studies"] for each in s.jobs]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"sedes": 2}, "config.sedes"),
        ({"seeds": 0}, "config.seeds"),
        ({"scale": "huge"}, "config.scale"),
        ({"run": "../elsewhere"}, "config.run"),
        ({"run": "tables"}, "config.run"),
        ({"chain_walk": {"discount": "high"}}, "config.chain_walk.discount"),
        ({"chain_walk": {"tol": "nan"}}, "config.chain_walk.tol"),
        ({"fig_6_1": {"methods": ["gl", "gl"]}}, "config.fig_6_1.methods: a value is listed twice"),
        ({"fig_6_1": {"methods": ["gll"]}}, "config.fig_6_1.methods.0: .*lasso, gl"),
        ({"compare": {"domain": "nowhere:Domain"}}, "config.compare.domain.0: cannot load"),
        ({"compare": {"options": {"noise": 3}}}, "config.compare: .*noise"),
        ({"sensitivity": {"changes": [{"stpe": 1}]}}, "config.sensitivity.changes.0.stpe"),
        ({"negative_transfer": {"methods": [{"method": "ridge"}]}}, "needs a shared_mean"),
    ],
)
def test_a_bad_setting_is_named(changes, named):
    with pytest.raises(ValueError, match=named):
        catalogue.load(changes)


def test_text_becomes_numbers_mappings_merge_and_the_user_comes_last():
    changes = {"scale": "quick", "fig_6_1": {"lams": {"low": "1e-3"}, "n_tasks": ["4"]}}
    config = catalogue.load(changes | {"car_on_hill": {"shared_means": ["null"]}})
    assert dict(config.fig_6_1.lams) == {"low": 0.001, "high": 3, "count": 4}
    assert config.car_on_hill.shared_means == [None]
    assert catalogue.changed_keys(config) == [
        "car_on_hill.shared_means",
        "fig_6_1.lams.low",
        "fig_6_1.n_tasks",
    ]


def test_seeds_sets_the_figures_seeds_and_caps_the_others():
    fits = draws("fig_6_1", seeds=30, first_seed=1000)
    assert {draw.seed for _, draw in fits} == set(range(1000, 1030))
    assert len({draw.seed for _, draw in draws("fig_rates", seeds=2)}) == 2


def test_the_paper_scale_has_ten_seeds_of_many_tasks_and_three_at_the_largest_noise():
    fits = [draw for method, draw in draws("fig_6_4") if draw.n_tasks == 200 and method == "fl"]
    counts = {k: sum(draw.settings["log_noise"] == k for draw in fits) for k in (2, 4, 6, 8)}
    assert min(counts[k] for k in (2, 4, 6)) >= 10 and counts[8] >= 3


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({}, "paper"),
        ({"chain_walk": {"discount": "0.9"}, "verify": {"relative": 0}}, "paper"),
        ({"chain_walk": {"discount": 0.95}}, "custom"),
        ({"figures": {"width": 3}}, "custom"),
        ({"first_seed": 1}, "custom"),
        ({"scale": "quick", "seeds": 3}, "quick"),
        ({"run": "mine"}, "mine"),
    ],
)
def test_only_the_published_settings_are_named_paper(changes, name):
    assert catalogue.run_name(catalogue.load(changes)) == name


def test_two_jobs_may_not_share_a_file():
    rule = Rule("fit", print, "{seed}.csv", combinations(seed=[0], method=["gl", "fl"]))
    with pytest.raises(ValueError, match=r"two jobs of fit would write 0\.csv"):
        rule.files()


@pytest.mark.parametrize(("path", "text"), config_reference.GENERATED.items())
def test_the_reference_and_the_schema_are_up_to_date(path, text):
    assert (ROOT / path).read_text("utf-8") == text(), f"run {config_reference.COMMAND}"
