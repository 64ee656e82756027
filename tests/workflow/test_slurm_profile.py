import re
from pathlib import Path

import yaml

from sfqi.replication import catalogue

WORKFLOW = Path(__file__).parents[2] / "workflow"


def test_the_profile_names_only_rules_that_exist():
    # Snakemake ignores the others, so a renamed rule would lose its limits without a word.
    profile = yaml.safe_load((WORKFLOW / "profiles/slurm/config.yaml").read_text())
    source = "".join(path.read_text("utf-8") for path in WORKFLOW.glob("rules/*.smk"))
    rules = set(re.findall(r"^rule (\w+):", source, re.MULTILINE))
    rules |= {step.name for step in catalogue.plan(catalogue.load({}))}
    assert {*profile["set-resources"], *profile["groups"]} <= rules
    assert set(profile["groups"].values()) == set(profile["group-components"])
