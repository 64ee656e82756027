# Shares are of lambda_max. The thesis's algorithms run at those that are also in thesis_shares.
audit:
  max_seeds: 2
  problems: [wide, tall, ragged, ill_conditioned, fqi_early, fqi_late]
  shares: [0.5, 0.1, 0.01, 0.001]
  thesis_shares: [0.5, 0.1, 0.01]

solver_claims:
  max_seeds: 10

# A solver stops at a relative gap of tol, or after this many seconds of CPU time.
fig_solvers:
  tol: 1.0e-6
  seconds: 2
  wide: {n_tasks: 10, n_rows: 15, n_features: 200}
  tall: {n_tasks: 10, n_rows: 100, n_features: 30}
