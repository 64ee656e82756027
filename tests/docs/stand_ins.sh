# What the docs' commands mean in a test. PROJECT is the clone, and DONE a folder of markers.
set -eo pipefail

uv() { [ "$1" = run ] && shift && [ "$1" = --locked ] && shift; "$@"; }

sfqi() { command python -m sfqi.cli "$@"; }

# A dry run, once for all pages. Only a cluster has the plugin that a profile needs.
snakemake() {
    if [ "$1" = --profile ]; then
        test -f "$PROJECT/$2/config.yaml"
        shift 2
    fi
    # Planning thousands of jobs would take most of the tests' time.
    case "$*" in
    *scale=extended*) set -- fig_3_1 "$@" ;;
    *--config*) ;;
    *) set -- "$@" --config scale=quick ;;
    esac
    marker=$DONE/$(echo "$*" | cksum | tr -d ' ')
    [ -e "$marker" ] || command python -m snakemake -s "$PROJECT/Snakefile" --dry-run "$@" >/dev/null
    touch "$marker"
}

# The arguments of a long program are parsed, and it stops there.
python() {
    case "$*" in
    benchmarks/* | examples/cartpoles.py*) command python "$PROJECT/tests/docs/parse_only.py" "$@" ;;
    scripts/*) test -f "$1" ;; # they write into the project
    *) command python "$@" ;;
    esac
}

# scripts/install_test.sh installs; here the extras must exist.
pip() {
    for extra in $(echo "$*" | sed -n 's/.*\[\(.*\)\].*/\1/p' | tr , ' '); do
        grep -q "^$extra = \[" "$PROJECT/pyproject.toml"
    done
}

pytest() { command python -m pytest --version "$@"; }

mkdocs() { command python -m mkdocs "$@" --help >/dev/null; } # test_site.py builds it

scripts/slurm_test.sh() { bash -n scripts/slurm_test.sh; }
