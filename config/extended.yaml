# For a cluster: more seeds, and the large rotated corners. Overrides paper.yaml.
seeds: 100

fig_6_4:
  many_tasks: {log_noise: [2, 4, 6, 8], lams: {count: 9}, max_seeds: 20}

sensitivity:
  max_seeds: 50
