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
