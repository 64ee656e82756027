# The full replication. docs/departures.md says which of these settings are ours.
scale: paper
# An experiment with `max_seeds` uses no more than that many.
seeds: 20

chain_walk:
  n_rows: 30
  step: 1.0
  discount: 0.9
  terminal_goal: false
  horizon: 50
  bias: mean
  max_iterations: 30
  tol: 1.0e-4
  solver_tol: 1.0e-4

# There are round(e^k) noise features for each k in `log_noise`.
fig_6_1:
  methods: [lasso, gl]
  n_tasks: [3, 5, 7, 10]
  log_noise: [2, 4, 6, 8, 10, 11]
  lams: {low: 0.001, high: 10, count: 9}

fig_6_4:
  methods: [lasso, gl, fl]
  n_tasks: [3, 10]
  log_noise: [2, 4, 6, 8]
  lams: {low: 0.001, high: 10, count: 9}
  many_tasks:
    n_tasks: [100, 200]
    log_noise: [2, 4, 6]
    lams: {low: 0.001, high: 10, count: 5}
    max_seeds: 3

sensitivity:
  max_seeds: 10
  changes:
    - {step: 0.5}
    - {discount: 0.95}
    - {terminal_goal: true}
    - {bias: intercept}
  grids:
    - {rotated: false, methods: [lasso, gl], n_tasks: [3, 10], log_noise: [2, 6]}
    - {rotated: false, methods: [gl], n_tasks: [7], log_noise: [2, 6, 8]}
    - {rotated: true, methods: [gl, fl], n_tasks: [3, 10], log_noise: [2, 6]}
  lams: {low: 0.03162, high: 10, count: 6}

# `snakemake verify` accepts a number within absolute + relative * |committed|. No tables means all.
verify: {absolute: 0.001, relative: 0.01, tables: []}
