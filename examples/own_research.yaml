# Writes results/own/ and reports/own/. config/README.md lists the settings.
run: own
compare:
  domain: examples.own_research:Offers
  options: {n_features: 30}
  methods: [lasso, gl, examples.own_research:Thresholded]
  n_tasks: [3, 10]
  n_rows: [20, 40, 80]
  lams: {low: 1, high: 100, count: 9}
  baseline: gl
  max_seeds: 5
