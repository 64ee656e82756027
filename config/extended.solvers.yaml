audit:
  max_seeds: 10

fig_solvers:
  seconds: 60
  wide: {n_features: 2981}
  tall: {n_tasks: 32, n_rows: 2000, n_features: 212}
