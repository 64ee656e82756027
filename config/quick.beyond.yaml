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
