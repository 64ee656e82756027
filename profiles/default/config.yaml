# Snakemake looks for its default flags beside the Snakefile.
# Outputs are renamed into place, so a killed run can resume without being unlocked first.
nolock: true
rerun-incomplete: true
# The default scheduler solves an integer programme for every job, which takes longer than most.
scheduler: greedy
# Even the greedy one weighs every waiting job each time.
scheduler-subsample: 20
