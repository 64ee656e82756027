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
