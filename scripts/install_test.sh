#!/usr/bin/env bash
# Install from a git URL, then from a wheel with each reading extra alone, and use each install.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export NUMBA_CACHE_DIR=$scratch/numba MINARI_DATASETS_PATH=$scratch/minari PYTHONPATH=

# --exact removes whatever the last install needed and this one does not.
uv venv --quiet --python 3.11 environment
install() {
    uv pip install --quiet --python environment --exact --reinstall-package sfqi "$1"
    test ! -e environment/bin/snakemake
}

install "git+file://$project"
environment/bin/python "$project/examples/greenhouses.py" demo
environment/bin/sfqi fit demo/logs.csv --gamma 0.9 --method lasso --lam 5 --out model.json
environment/bin/sfqi predict model.json demo/states.csv | grep -c ,
environment/bin/sfqi report model.json --out report.html

uv build --quiet --wheel --out-dir wheel "$project"
wheel=$(echo wheel/*.whl)

install "${wheel}[excel]"
environment/bin/sfqi check "$project/tests/logs/two_rows.xlsx" | grep "2 transitions"

install "${wheel}[gymnasium]"
environment/bin/python - <<'PYTHON'
import sfqi

assert sfqi.check(sfqi.collect("CartPole-v1", 50)).counts.sum(axis=None) == 50
PYTHON

install "${wheel}[minari]"
environment/bin/python -W ignore - <<'PYTHON'
import minari
import sfqi
from minari.data_collector import EpisodeBuffer

episode = EpisodeBuffer(
    observations=[0, 1, 2],
    actions=[2, 2],
    rewards=[0, 1],
    terminations=[False, True],
    truncations=[False, False],
    infos={},
)
minari.create_dataset_from_buffers("lake-v0", [episode], env="FrozenLake-v1")
assert sfqi.check(minari.load_dataset("lake-v0")).counts.sum(axis=None) == 2
PYTHON
