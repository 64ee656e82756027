# snakemake --profile workflow/profiles/slurm; see docs/cluster.md. Run times are in minutes.
executor: slurm
jobs: 200
latency-wait: 60
# The cores of one submission. With one, a group runs its jobs in turn, and their run times add up.
cores: 1

default-resources:
  mem_mb: 4000
  runtime: 60

set-resources:
  chain_batch: {mem_mb: 1000, runtime: 3}
  chain_fit:
    mem_mb: 4000
    runtime: "10 if int(wildcards.n_tasks) < 100 else 30 if int(wildcards.log_noise) < 8 else 180"
  sensitivity_fit: {mem_mb: 2000, runtime: 15}
  settling_fit: {mem_mb: 2000, runtime: 15}
  compare_fit: {mem_mb: 4000, runtime: 10}
  synthetic_fit: {mem_mb: 2000, runtime: 15}
  rates_fit: {mem_mb: 2000, runtime: 15}
  blackjack_fit: {mem_mb: 2000, runtime: 20}
  baselines_chain_walk: {mem_mb: 2000, runtime: 15}
  baselines_blackjack: {mem_mb: 2000, runtime: 15}
  beyond_fit: {mem_mb: 2000, runtime: 15}
  auto_chain_fit: {mem_mb: 2000, runtime: 15}
  auto_blackjack_fit: {mem_mb: 2000, runtime: 15}
  new_tasks_fit: {mem_mb: 2000, runtime: 15}
  audit_cases: {mem_mb: 2000, runtime: 60}
  publish_table: {mem_mb: 500, runtime: 3}

# A submission costs seconds, which is more than most jobs take.
groups:
  chain_batch: batches
  chain_fit: fits
  compare_fit: fits
  sensitivity_fit: studies
  settling_fit: studies
  synthetic_fit: studies
  rates_fit: studies
  baselines_chain_walk: studies
  baselines_blackjack: studies
  beyond_fit: studies
  auto_chain_fit: studies
  auto_blackjack_fit: studies
  new_tasks_fit: studies
  publish_table: copies

group-components:
  batches: 50
  fits: 10
  studies: 5
  copies: 50
