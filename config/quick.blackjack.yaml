blackjack:
  decks: [6]
  episodes: [200, 1000]
  lam_shares: {low: 0.03, high: 0.15, count: 2}
  evaluation_hands: 2000

baselines:
  n_tasks: 3
  log_noise: [2]
  lams: {low: 0.1, high: 1, count: 2}
  kernel_widths: {low: 1, high: 1, count: 1}
  max_policies: 3
  step_power: [0.7]
  exploration: [300]
  trace_decay: [0.6]
