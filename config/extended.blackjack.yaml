blackjack:
  episodes: [500, 1000, 2000, 5000, 20000]
  max_seeds: 20

baselines:
  log_noise: [2, 4, 6, 8]
  max_seeds: 50
