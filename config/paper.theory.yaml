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
