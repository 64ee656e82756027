"""The paper's text, filled in from the committed tables."""

import re
from pathlib import Path

import pandas as pd
import pytest

from sfqi.replication.paper.build import typeset, write_source

ROOT = Path(__file__).parents[2]
TABLES = [*ROOT.glob("reports/tables/*.csv"), *ROOT.glob("reports/policies/fig_leaderboard*.csv")]
SOURCE, PAGE, BIBLIOGRAPHY = (
    ROOT / "workflow/report" / name
    for name in ("replication.md", "template.html", "references.bib")
)


@pytest.fixture
def turned(tmp_path):
    """The tables, with the pooled fit's house edge ten points higher."""
    edges = pd.read_csv(ROOT / "reports/tables/fig_blackjack.csv")
    edges.loc[edges["method"] == "pooled", "house_edge"] += 10
    edges.to_csv(tmp_path / "fig_blackjack.csv", index=False)
    return [*TABLES, tmp_path / "fig_blackjack.csv"]


def test_a_result_that_turns_stops_the_build_and_names_its_sentence(turned):
    with pytest.raises(ValueError, match="Ignoring the task beats"):
        write_source([SOURCE, *turned], {})


def test_with_other_settings_that_sentence_is_marked_instead(turned):
    source = write_source([SOURCE, *turned], {"seeds": 3})
    assert re.search(r"Does not hold in this run:\W+Ignoring the task", source)


def test_the_committed_page_is_that_of_the_committed_tables(tmp_path):
    (source := tmp_path / "replication.md").write_text(write_source([SOURCE, *TABLES], {}), "utf-8")
    page = typeset([source, PAGE, BIBLIOGRAPHY, *ROOT.glob("reports/[fp]*/*.png")], "html").decode()
    is_current = page == (ROOT / "reports/replication.html").read_text("utf-8")
    assert is_current, "run snakemake, or restore reports/"
    targets = set(re.findall(r'href="#([^"]+)"', page))
    assert targets and targets <= set(re.findall(r'id="([^"]+)"', page))
