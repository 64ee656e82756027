#!/usr/bin/env bash
# Install from a wheel and from a git URL, each into an empty environment, and fit a model there.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

uv build --quiet --wheel --out-dir wheel "$project"
for source in wheel/*.whl "git+file://$project"; do
    uv venv --quiet --clear --python 3.11 environment
    uv pip install --quiet --python environment "$source"
    test ! -e environment/bin/snakemake
    environment/bin/python "$project/examples/greenhouses.py" demo
    environment/bin/sfqi fit demo/logs.csv --gamma 0.9 --lam 20 --out model.json
    environment/bin/sfqi predict model.json demo/states.csv | grep -c ,
    environment/bin/sfqi report model.json --out report.html
done
