"""The targets, config keys and published columns of release 0.1.0 are all still there."""

import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import pandas as pd
import pytest
import yaml

from sfqi.replication import catalogue

ROOT = Path(__file__).parents[2]
RELEASE = yaml.safe_load(Path(__file__).with_name("pipeline.yaml").read_text())


def test_targets(tmp_path):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--list-target-rules"]
    listed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert set(RELEASE["targets"]) - set(listed.stdout.split()) == set()


def test_config_keys():
    defaults = catalogue.load({}).model_dump()
    for key in RELEASE["config_keys"]:
        *sections, name = key.split(".")
        assert name in reduce(getitem, sections, defaults), key


@pytest.mark.parametrize(("table", "columns"), RELEASE["columns"].items())
def test_published_columns(table, columns):
    published = pd.read_csv(ROOT / "reports" / table, nrows=0)
    assert [name for name in published if name in columns] == columns
