audit:
  max_seeds: 1
  problems: [wide, ragged, ill_conditioned, fqi_late]
  shares: [0.1]

fig_solvers:
  seconds: 0.2
