beyond:
  convex_up_to: 8
  max_seeds: 50

auto:
  max_seeds: {plain: 50, rotated: 50, blackjack: 20}

negative_transfer:
  max_seeds: 50

new_tasks:
  max_seeds: 50
