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
  lams: {low: 0.001, high: 10, count: 7}

fig_6_4:
  methods: [lasso, gl, fl]
  n_tasks: [3, 10]
  log_noise: [2, 4, 6, 8]
  lams: {low: 0.001, high: 10, count: 7}
  many_tasks:
    n_tasks: [100, 200]
    log_noise: [2, 4, 6]
    lams: {low: 0.001, high: 10, count: 5}
    max_seeds: 3

sensitivity:
  max_seeds: 6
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

# The regression experiment of Figures 6.2 and 6.3.
synthetic:
  methods: [ridge, lasso, group, trace]
  max_seeds: 10
  rows: {train: 10, validation: 100, test: 200}
  noise_variance: 0.01
  rotation_range: [0, 1]
  lams: {low: 0.001, high: 100, count: 16}
  tol: 1.0e-4

fig_6_2:
  n_tasks: [10, 25, 50, 100, 200]
  n_features: [5, 25, 100]

fig_6_3:
  n_tasks: [100]
  n_features: [5, 10, 25, 50, 100, 200]

# Each sweep varies one setting of `base`, and skips points whose rate is above `max_rate`.
fig_rates:
  max_seeds: 10
  sigma: 0.25
  base: {n_rows: 200, n_features: 50, n_tasks: 16, sparsity: 4}
  sweeps:
    n_rows: [100, 200, 400, 800]
    n_features: [12, 25, 50, 100, 400, 1600]
    n_tasks: [4, 8, 16, 32, 64]
    sparsity: [1, 2, 4, 8]
  max_rate: 0.25
  transfer: {n_rows: 50, n_features: 200, n_tasks: 10, sparsity: 4, unions: [4, 8, 12, 16, 24, 40]}

# Only `snakemake outside` reads this folder: see docs/outside-data.md.
outside_data: data

school:
  folds: 5
  methods:
    pooled_ridge: {penalty: ridge, pooled: true, lams: {low: 0.01, high: 1000, count: 11}}
    ridge: {penalty: ridge, lams: {low: 0.1, high: 100, count: 13}}
    group: {penalty: group, lams: {low: 100, high: 1000, count: 7}}
    trace: {penalty: trace, lams: {low: 100, high: 1000, count: 7}}
    ridge_with_mean: {penalty: ridge, shared_mean: 0.1, lams: {low: 10, high: 10000, count: 10}}
    trace_with_mean: {penalty: trace, shared_mean: 0.1, lams: {low: 300, high: 30000, count: 9}}

car_on_hill:
  folds: 3
  grids: [[24], [4, 8, 16, 32]]
  widths: [0.5, 0.7]
  shared_means: [null, 0.1]
  lams: [0.3, 1, 3]

blackjack:
  # Each size of shoe has eight tasks, one per dealer's rule.
  decks: [2, 4, 6, 8]
  # -1 makes a tie lose the stake.
  tie_payoff: 0
  reshuffle_at: 0.25
  share_edges: [0.85, 1.15]
  methods: [lasso, gl, fl]
  episodes: [500, 1000, 2000, 5000]
  max_seeds: 5
  # Shares of the first iteration's largest useful lambda.
  lam_shares: {low: 0.001, high: 1, count: 7}
  # Per task and seed.
  evaluation_hands: 16000
  bias: mean
  max_iterations: 30
  tol: 1.0e-3
  solver_tol: 1.0e-4

baselines:
  # On the chain walk.
  n_tasks: 10
  log_noise: [2, 6]
  max_seeds: 6
  lams: {low: 0.001, high: 10, count: 7}
  kernel_widths: {low: 0.1, high: 10, count: 3}
  max_policies: 6
  # In blackjack.
  step_power: [0.4, 0.7, 1.0]
  exploration: [10, 300, 10000]
  trace_decay: [0.3, 0.6, 0.9]

# Shares are of lambda_max. The thesis's algorithms run at those that are also in thesis_shares.
audit:
  max_seeds: 2
  problems: [wide, tall, ragged, ill_conditioned, fqi_early, fqi_late]
  shares: [0.5, 0.1, 0.01, 0.001]
  thesis_shares: [0.5, 0.1, 0.01]

solver_claims:
  max_seeds: 10

# A solver stops at a relative gap of tol, or after this many seconds of CPU time.
fig_solvers:
  tol: 1.0e-6
  seconds: 2
  wide: {n_tasks: 10, n_rows: 15, n_features: 200}
  tall: {n_tasks: 10, n_rows: 100, n_features: 30}

# Our own methods. They were developed on seeds from 1000, and are reported on seeds from 0.
beyond:
  n_tasks: 10
  log_noise: [2, 3, 4, 5, 6, 7, 8, 9, 10]
  # The convex form keeps a dense d x T matrix, so it runs only up to this k.
  convex_up_to: 4
  max_seeds: 6
  # GL-FQI's oracle picks among these.
  lams: {low: 0.01, high: 3.16227766, count: 6}

auto:
  problems: [plain, rotated, blackjack]
  n_tasks: 10
  log_noise: {plain: 6, rotated: 4}
  episodes: 500
  max_seeds: {plain: 4, rotated: 4, blackjack: 2}
  singles:
    - {method: ridge}
    - {method: lasso}
    - {method: gl}
    - {method: fl}
    - {method: gl_fl}
    - {method: gl_then_fl}
    - {method: pooled}
    - {method: ridge, shared_mean: 0.1}
    - {method: fl, shared_mean: 1.0}

negative_transfer:
  n_tasks: 12
  n_features: 20
  n_rows: [30, 100]
  spread: 0.2
  max_seeds: 20
  methods:
    - {method: pooled}
    - {method: ridge, shared_mean: 0.1}

new_tasks:
  n_tasks: 10
  log_noise: 6
  n_new: 4
  samples: [2, 4, 8, 16, 32, 64]
  max_seeds: 6
