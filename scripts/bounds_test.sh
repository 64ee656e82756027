#!/usr/bin/env bash
# Run the kernels' tests with every array index checked. Start it in the project's environment.
set -euo pipefail
cd "$(dirname "$0")/.."

# Numba's cache does not tell checked kernels from unchecked ones.
NUMBA_CACHE_DIR=$(mktemp -d)
trap 'rm -rf "$NUMBA_CACHE_DIR"' EXIT
export NUMBA_CACHE_DIR NUMBA_BOUNDSCHECK=1
python -m pytest --quiet tests/regression/solvers --ignore tests/regression/solvers/test_compiling.py
