# Every figure on a grid that is too small to support conclusions. Overrides paper.yaml.
seeds: 2

chain_walk:
  max_iterations: 15

fig_6_1:
  n_tasks: [3, 10]
  log_noise: [2, 6]
  lams: {low: 0.01, high: 3, count: 4}

fig_6_4:
  n_tasks: [10]
  log_noise: [2, 6]
  many_tasks: {n_tasks: []}
  lams: {low: 0.01, high: 3, count: 4}

sensitivity:
  changes:
    - {bias: intercept}
  grids:
    - {rotated: false, methods: [lasso, gl], n_tasks: [3, 10], log_noise: [2]}
  lams: {low: 0.01, high: 3, count: 4}

synthetic:
  lams: {low: 0.01, high: 10, count: 5}

fig_6_2:
  n_tasks: [10, 40]
  n_features: [5, 25]

fig_6_3:
  n_tasks: [20]
  n_features: [5, 15, 40]

fig_rates:
  sweeps:
    n_rows: [100, 400]
    n_features: [25, 100]
    n_tasks: [8, 32]
    sparsity: [2, 8]
  transfer: {n_features: 100, unions: [4, 16, 40]}

blackjack:
  decks: [6]
  episodes: [200, 1000]
  lam_shares: {low: 0.03, high: 0.15, count: 2}
  evaluation_hands: 2000

baselines:
  n_tasks: 3
  log_noise: [2]
  lams: {low: 0.1, high: 1, count: 2}
  kernel_widths: {low: 1, high: 1, count: 1}
  max_policies: 3
  step_power: [0.7]
  exploration: [300]
  trace_decay: [0.6]

audit:
  max_seeds: 1
  problems: [wide, ragged, ill_conditioned, fqi_late]
  shares: [0.1]

fig_solvers:
  seconds: 0.2

beyond:
  n_tasks: 5
  log_noise: [2, 4]
  convex_up_to: 2
  max_seeds: 1
  lams: {low: 0.1, high: 1, count: 3}

auto:
  problems: [plain]
  n_tasks: 3
  log_noise: {plain: 2}
  max_seeds: {plain: 1}
  singles:
    - {method: gl}
    - {method: pooled}

negative_transfer:
  n_rows: [100]
  methods:
    - {method: pooled}

new_tasks:
  n_tasks: 5
  log_noise: 2
  n_new: 2
  samples: [4, 16]
  max_seeds: 1
