# snakemake --profile workflow/profiles/slurm; see docs/running.md. Run times are in minutes.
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
  study_fit:
    mem_mb: 4000
    runtime: "15 if int(wildcards.n_tasks) < 100 else 180"
  study_seed: {mem_mb: 2000, runtime: 20}
  synthetic_fit: {mem_mb: 2000, runtime: 15}
  audit_cases: {mem_mb: 2000, runtime: 60}
  publish_table: {mem_mb: 500, runtime: 3}

# A submission costs seconds, which is more than most jobs take.
groups:
  chain_batch: batches
  study_fit: fits
  study_seed: studies
  synthetic_fit: studies
  publish_table: copies

group-components:
  batches: 50
  fits: 10
  studies: 5
  copies: 50
