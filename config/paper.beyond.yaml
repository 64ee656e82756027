# Our own methods. They were developed on seeds from 1000, and are reported on seeds from 0.
beyond:
  n_tasks: 10
  log_noise: [2, 3, 4, 5, 6, 7, 8, 9, 10]
  # The convex form keeps a dense d x T matrix, so it runs only up to this k.
  convex_up_to: 4
  max_seeds: 10
  # GL-FQI's oracle picks among these.
  lams: {low: 0.01, high: 3.16227766, count: 6}

auto:
  problems: [plain, rotated, blackjack]
  n_tasks: 10
  log_noise: {plain: 6, rotated: 4}
  episodes: 500
  max_seeds: {plain: 5, rotated: 5, blackjack: 3}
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
