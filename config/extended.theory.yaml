synthetic:
  max_seeds: 100

fig_rates:
  max_seeds: 100
