# Snakemake looks for its default flags beside the Snakefile.
# A run holds a lock of its own, which ends with it, so a killed run resumes with no unlocking.
nolock: true
rerun-incomplete: true
# The default scheduler solves an integer programme for every job, which takes longer than most.
scheduler: greedy
# Even the greedy one weighs every waiting job each time.
scheduler-subsample: 20
