blackjack:
  # Each size of shoe has eight tasks, one per dealer's rule.
  decks: [2, 4, 6, 8]
  # -1 makes a tie lose the stake.
  tie_payoff: 0
  reshuffle_at: 0.25
  share_edges: [0.85, 1.15]
  methods: [lasso, gl, fl]
  episodes: [500, 1000, 2000, 5000]
  max_seeds: 5
  # Shares of the first iteration's largest useful lambda.
  lam_shares: {low: 0.001, high: 1, count: 7}
  # Per task and seed.
  evaluation_hands: 16000
  bias: mean
  max_iterations: 30
  tol: 1.0e-3
  solver_tol: 1.0e-4

baselines:
  # On the chain walk.
  n_tasks: 10
  log_noise: [2, 6]
  max_seeds: 10
  lams: {low: 0.001, high: 10, count: 9}
  kernel_widths: {low: 0.1, high: 10, count: 3}
  max_policies: 6
  # In blackjack.
  step_power: [0.4, 0.7, 1.0]
  exploration: [10, 300, 10000]
  trace_decay: [0.3, 0.6, 0.9]
