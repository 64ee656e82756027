import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(Path(__file__).parents[2] / "scripts/refresh_docs.py")
filled = SCRIPT["filled"]


@pytest.mark.parametrize("path", SCRIPT["PAGES"], ids=lambda path: path.name)
def test_a_page_quotes_the_tables(path):
    page = path.read_text("utf-8")
    assert page == filled(page), "run python scripts/refresh_docs.py"


@pytest.mark.parametrize(
    ("stale", "expression", "fresh"),
    [
        ("0.00", "1 / 3", "0.33"),
        ("1.0", "-2", "−2.0"),
        ("−2.0", "-0.01", "0.0"),
        ("of 7", "1464", "of 1,464"),
        ("5.0%", "0.273", "27.3%"),
        ("1.0e-3", "7.61e-7", "7.6e-7"),
        ("1-2", "3", "1-3"),
    ],
)
def test_a_number_keeps_its_format(stale, expression, fresh):
    comment = f"<!--= {expression} -->."
    assert filled(stale + comment) == fresh + comment


def test_a_block_becomes_a_table():
    comment = '<!--= table(pd.DataFrame({"a": [1], "b": [0.126], "c": [0]}),\n a="A", b="B") -->\n'
    fresh = "| A | B |\n| --- | --- |\n| 1 | 0.13 |\n"
    assert filled(f"{comment}stale\n<!-- end -->") == f"{comment}{fresh}<!-- end -->"


@pytest.mark.parametrize(
    "page",
    ["many<!--= 3 -->", "<!--= 'a' -->\nno end", "1<!--= np.nan -->", "1<!--= row(audit).gap -->"],
)
def test_a_quotation_that_cannot_be_filled_is_an_error(page):
    with pytest.raises(ValueError):
        filled(page)


def test_the_readme_quotes_the_tables():
    value, readme = SCRIPT["value_of"], SCRIPT["PAGES"][0].read_text("utf-8")
    verdicts = value("claims[claims.source != 'ours'].verdict.value_counts()")
    lead = -value("rows(fig_scale_paired, tuning='oracle', n_tasks=10).set_index('columns')")[
        "difference"
    ]
    scores = value("rows(held_out, variant='default').score")
    useless = value("evaluate_cases.query('true_gain <= 1e-9').verdict")
    speed = value("benchmarks.leads(map).lead")
    phrases = [
        f"Of {verdicts.sum()} tests of the sources' claims, {verdicts['supported']} are supported,",
        f"{verdicts['not supported']} is not, and {verdicts['inconclusive']} are inconclusive",
        f"has {lead['0.25']:.2f} less regret",
        f"the lead is {lead['normalised']:.2f},",
        f"scores {scores.mean():.2f} on {len(scores)} [random problems]",
        f"Of {len(useless)} verdicts",
        f"do harm, {(useless == 'better').sum()} were",
        f"All {value('audit.passed.sum()'):,} audited cases",
        f"Over {len(speed)} shapes",
        f"is {speed.median():.1f} times, and the smallest {speed.min():.1f}",
    ]
    assert value("audit.passed.all()") and "<!--" not in readme
    assert [phrase for phrase in phrases if phrase not in " ".join(readme.split())] == []
