# For a cluster: more seeds, and the large rotated corners. Overrides paper.yaml.
seeds: 100

fig_6_4:
  many_tasks: {log_noise: [2, 4, 6, 8], lams: {count: 7}, max_seeds: 20}

sensitivity:
  max_seeds: 50

synthetic:
  max_seeds: 100

fig_rates:
  max_seeds: 100

blackjack:
  episodes: [500, 1000, 2000, 5000, 20000]
  max_seeds: 20

baselines:
  log_noise: [2, 4, 6, 8]
  max_seeds: 50

audit:
  max_seeds: 10

fig_solvers:
  seconds: 60
  wide: {n_features: 2981}
  tall: {n_tasks: 32, n_rows: 2000, n_features: 212}

beyond:
  convex_up_to: 8
  max_seeds: 50

auto:
  max_seeds: {plain: 50, rotated: 50, blackjack: 20}

negative_transfer:
  max_seeds: 50

new_tasks:
  max_seeds: 50
