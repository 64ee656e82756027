#!/usr/bin/env bash
# Run a tiny grid through a one-node Slurm cluster, and compare its tables with a local run's.
#
# Usage: scripts/slurm_test.sh [TARGET...] [--configfile /ABSOLUTE/PATH]
# The scale is quick, and the default target is fig_6_1.
# Needs root on Debian, and the project with its `slurm` extra in the active environment.
#
# The cluster lives in a scratch folder and in a network namespace that has only a loopback
# interface. It neither reads nor writes /etc/slurm or /etc/munge, and cannot reach a real cluster.
set -euo pipefail

fail() {
    echo "slurm_test: $*" >&2
    exit 1
}

install_slurm() {
    local packages=(slurmctld slurmd slurm-client munge iproute2) missing=() package
    for package in "${packages[@]}"; do
        dpkg-query -Wf '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    (
        # Debian would start the system's own daemons, on every interface.
        if [[ ! -e /usr/sbin/policy-rc.d ]]; then
            trap 'rm /usr/sbin/policy-rc.d' EXIT
            printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
            chmod +x /usr/sbin/policy-rc.d
        fi
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
            -o Dpkg::Options::=--force-confold "${missing[@]}"
    )
}

configure() {
    mkdir "$scratch"/{bin,state,spool}
    cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
AccountingStorageType=accounting_storage/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MinJobAge=3600
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=main Nodes=localhost Default=YES State=UP
EOF
    # Snakemake clears SLURM_* inside a job, after which srun would look for another cluster.
    printf '#!/bin/sh\nSLURM_CONF=%q exec /usr/bin/srun "$@"\n' "$SLURM_CONF" >"$scratch/bin/srun"
    chmod +x "$scratch/bin/srun"
    PATH="$scratch/bin:$PATH"
}

start() {
    "$@" >"$scratch/$1.log" 2>&1 &
    started=("$!" "${started[@]}")
}

await() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "still false after a minute: $*"
        sleep 1
    done
}

node_is_idle() { [[ $(sinfo -h -o %t 2>/dev/null) == idle ]]; }

queue_is_empty() { [[ -z $(squeue -h -o %i) ]]; }

stop() {
    local status=$? pid
    if [[ -n ${cluster_is_up:-} ]]; then
        squeue -h -o %i | xargs -r scancel || true
        (await queue_is_empty) || true
    fi
    for pid in "${started[@]}"; do
        kill "$pid" 2>/dev/null && wait "$pid" || true
    done
    if ((status)); then echo "slurm_test: the logs are in $scratch" >&2; else rm -r "$scratch"; fi
}

run_in() {
    local copy="$scratch/$1"
    shift
    (cd "$copy" && PYTHONPATH="$copy/src" snakemake "$@" --config scale=quick)
}

if [[ ${1:-} != --isolated ]]; then
    ((EUID == 0)) || fail "run this as root: it installs packages and makes a network namespace"
    python -c 'import sfqi, snakemake_executor_plugin_slurm' 2>/dev/null ||
        fail "activate an environment with the slurm extra: pip install -e '.[slurm]'"
    install_slurm
    exec unshare --net --uts bash "$0" --isolated "$@"
fi
shift
(($#)) || set -- fig_6_1

project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
started=()
trap stop EXIT
trap 'fail interrupted' INT TERM
unset "${!SLURM_@}" "${!SBATCH_@}"
export SLURM_CONF="$scratch/slurm.conf"

mkdir "$scratch/cluster"
cp -r "$project"/{Snakefile,config,envs,profiles,src,workflow} "$scratch/cluster"
cp -r "$scratch"/{cluster,local}

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, glibc resolves no IPv4 name for Slurm
hostname localhost
configure
chmod 711 "$scratch" # munged refuses a socket that not every user can reach
mungekey --create --keyfile "$scratch/munge.key"
start munged --foreground --socket "$scratch/munge.socket" --key-file "$scratch/munge.key" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed"
await test -S "$scratch/munge.socket"
start slurmctld -D
start slurmd -D
await node_is_idle
cluster_is_up=yes

run_in cluster "$@" --profile workflow/profiles/slurm \
    --slurm-no-account --slurm-status-command squeue --slurm-init-seconds-before-status-checks 5
run_in local "$@" --cores 1

squeue --states all --format '%.4i %.10T %.10l %.10m %.4C'
jobs=$(squeue -h --states COMPLETED -o %i | wc -l)
((jobs)) || fail "no job went through Slurm"
diff -r "$scratch"/{cluster,local}/reports/quick/tables || fail "the tables differ"
echo "slurm_test: $jobs Slurm jobs gave the same tables as the local run:" \
    "$(ls -m "$scratch/local/reports/quick/tables")"
