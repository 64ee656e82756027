# Written by python -m sfqi.replication.config_reference
$defs:
  Active:
    additionalProperties: false
    properties:
      candidates: {minimum: 1, type: integer}
      lams: {$ref: '#/$defs/LogGrid'}
      log_noise: {maximum: 12, minimum: 0, type: integer}
      max_seeds: {minimum: 1, type: integer}
      method: {}
      n_rows:
        items: {minimum: 2, type: integer}
        minItems: 1
        type: array
      n_tasks: {minimum: 1, type: integer}
    type: object
  Audit:
    additionalProperties: false
    properties:
      max_seeds: {minimum: 1, type: integer}
      problems:
        items:
          enum: [wide, tall, ragged, ill_conditioned, fqi_early, fqi_late]
          type: string
        minItems: 1
        type: array
      shares:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
      thesis_shares:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
    type: object
  Auto:
    additionalProperties: false
    properties:
      episodes: {minimum: 1, type: integer}
      log_noise:
        additionalProperties: {maximum: 9, minimum: 0, type: integer}
        propertyNames:
          enum: [plain, rotated]
        type: object
      max_seeds:
        additionalProperties: {minimum: 1, type: integer}
        propertyNames:
          enum: [plain, rotated, blackjack]
        type: object
      n_tasks: {minimum: 1, type: integer}
      problems:
        items:
          enum: [plain, rotated, blackjack]
          type: string
        minItems: 1
        type: array
      singles:
        items: {}
        minItems: 1
        type: array
    type: object
  Baselines:
    additionalProperties: false
    properties:
      exploration:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
      kernel_widths: {$ref: '#/$defs/LogGrid'}
      lams: {$ref: '#/$defs/LogGrid'}
      log_noise:
        items: {maximum: 9, minimum: 0, type: integer}
        minItems: 1
        type: array
      max_policies: {minimum: 1, type: integer}
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      n_tasks: {minimum: 1, type: integer}
      step_power:
        items: {minimum: 0, type: number}
        minItems: 1
        type: array
      trace_decay:
        items: {maximum: 1, minimum: 0, type: number}
        minItems: 1
        type: array
    type: object
  Beyond:
    additionalProperties: false
    properties:
      convex_up_to: {minimum: 0, type: integer}
      lams: {$ref: '#/$defs/LogGrid'}
      log_noise:
        items: {maximum: 12, minimum: 0, type: integer}
        minItems: 1
        type: array
      max_seeds: {minimum: 1, type: integer}
      n_tasks: {minimum: 1, type: integer}
    type: object
  ByFeatures:
    additionalProperties: false
    properties:
      n_features:
        items: {minimum: 5, type: integer}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
    type: object
  ByTasks:
    additionalProperties: false
    properties:
      n_features:
        items: {minimum: 5, type: integer}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
    type: object
  CarOnHill:
    additionalProperties: false
    properties:
      folds: {minimum: 2, type: integer}
      grids:
        items:
          items: {minimum: 2, type: integer}
          minItems: 1
          type: array
        minItems: 1
        type: array
      lams:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
      shared_means:
        items:
          anyOf:
          - {exclusiveMinimum: 0, type: number}
          - {type: 'null'}
        minItems: 1
        type: array
      widths:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
    type: object
  Casino:
    additionalProperties: false
    properties:
      bias:
        enum: [mean, intercept, none]
        type: string
      decks:
        items: {maximum: 100, minimum: 2, type: integer}
        minItems: 1
        type: array
      episodes:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      evaluation_hands: {minimum: 1000, type: integer}
      history_shares: {$ref: '#/$defs/LogGrid'}
      lam_shares: {$ref: '#/$defs/LogGrid'}
      max_iterations: {minimum: 1, type: integer}
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      reshuffle_at: {maximum: 1, minimum: 0.2, type: number}
      share_edges:
        items: {exclusiveMinimum: 0, type: number}
        maxItems: 2
        minItems: 2
        type: array
      solver_tol: {exclusiveMinimum: 0, type: number}
      tie_payoff: {maximum: 1, minimum: -1, type: number}
      tol: {exclusiveMinimum: 0, type: number}
    type: object
  Compare:
    additionalProperties: false
    properties:
      baseline:
        anyOf:
        - {type: string}
        - {type: 'null'}
      bias:
        enum: [mean, intercept, none]
        type: string
      discount:
        anyOf:
        - items: {maximum: 1, minimum: 0, type: number}
          minItems: 1
          type: array
        - {type: 'null'}
      domain:
        items: {type: string}
        minItems: 1
        type: array
      lams: {$ref: '#/$defs/LogGrid'}
      max_iterations: {minimum: 1, type: integer}
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      n_rows:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      options: {additionalProperties: true, type: object}
      overlay:
        anyOf:
        - {type: string}
        - {type: 'null'}
      solver_tol: {exclusiveMinimum: 0, type: number}
      tol: {exclusiveMinimum: 0, type: number}
      tuning:
        items:
          enum: [oracle, held_out, logs]
          type: string
        minItems: 1
        type: array
      x: {type: string}
    type: object
  Confirmation:
    additionalProperties: false
    properties:
      blackjack_seeds: {minimum: 1, type: integer}
      episodes:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      grids:
        items: {$ref: '#/$defs/Grid'}
        minItems: 1
        type: array
      lam_shares: {$ref: '#/$defs/LogGrid'}
      lams: {$ref: '#/$defs/LogGrid'}
      max_seeds: {minimum: 1, type: integer}
    type: object
  Convergence:
    additionalProperties: false
    properties:
      seconds: {exclusiveMinimum: 0, type: number}
      tall: {$ref: '#/$defs/Shape'}
      tol: {exclusiveMinimum: 0, type: number}
      wide: {$ref: '#/$defs/Shape'}
    type: object
  Distractors:
    additionalProperties: false
    properties:
      lam_shares: {$ref: '#/$defs/LogGrid'}
      log_noise: {maximum: 12, minimum: 0, type: integer}
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      strengths:
        items: {exclusiveMinimum: 0, maximum: 1, type: number}
        minItems: 1
        type: array
    type: object
  Entrant:
    additionalProperties: false
    properties:
      domain: {type: string}
      n_rows: {minimum: 1, type: integer}
      options: {additionalProperties: true, type: object}
    type: object
  Evaluate:
    additionalProperties: false
    properties:
      effort: {minimum: 1, type: integer}
      logs:
        items: {type: string}
        type: array
      max_seeds: {minimum: 1, type: integer}
      models:
        items:
          enum: [default, linear, reversed]
          type: string
        minItems: 1
        type: array
      pitfall_seeds: {minimum: 1, type: integer}
      problems: {minimum: 0, type: integer}
    type: object
  Families:
    additionalProperties: false
    properties:
      logs:
        items: {type: string}
        minItems: 1
        type: array
      max_seeds: {minimum: 1, type: integer}
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      shares:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
      swept:
        items: {type: string}
        type: array
    type: object
  Figures:
    additionalProperties: false
    properties:
      width: {maximum: 20, minimum: 2, type: number}
    type: object
  Grid:
    additionalProperties: false
    properties:
      log_noise:
        items: {maximum: 12, minimum: 0, type: integer}
        minItems: 1
        type: array
      max_seeds:
        anyOf:
        - {minimum: 1, type: integer}
        - {type: 'null'}
      methods:
        items: {}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      rotated: {type: boolean}
    type: object
  Leaderboard:
    additionalProperties: false
    properties:
      domains:
        additionalProperties: {$ref: '#/$defs/Entrant'}
        type: object
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      n_tasks: {minimum: 1, type: integer}
    type: object
  LogGrid:
    additionalProperties: false
    properties:
      count: {minimum: 1, type: integer}
      high: {exclusiveMinimum: 0, type: number}
      low: {exclusiveMinimum: 0, type: number}
    type: object
  ManyTasks:
    additionalProperties: false
    properties:
      lams: {$ref: '#/$defs/LogGrid'}
      log_noise:
        items: {maximum: 9, minimum: 0, type: integer}
        minItems: 1
        type: array
      max_seeds: {minimum: 1, type: integer}
      max_seeds_at:
        additionalProperties: {minimum: 1, type: integer}
        type: object
      n_tasks:
        items: {minimum: 1, type: integer}
        type: array
      narrowed_lams:
        anyOf:
        - additionalProperties:
            additionalProperties:
              items: {exclusiveMinimum: 0, type: number}
              minItems: 1
              type: array
            type: object
          type: object
        - {type: 'null'}
    type: object
  NegativeTransfer:
    additionalProperties: false
    properties:
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      n_features: {minimum: 1, type: integer}
      n_rows:
        items: {minimum: 5, type: integer}
        minItems: 1
        type: array
      n_tasks: {minimum: 2, type: integer}
      spread: {minimum: 0, type: number}
    type: object
  NewTasks:
    additionalProperties: false
    properties:
      log_noise: {maximum: 12, minimum: 0, type: integer}
      max_seeds: {minimum: 1, type: integer}
      n_new: {minimum: 1, type: integer}
      n_tasks: {minimum: 1, type: integer}
      samples:
        items: {minimum: 2, type: integer}
        minItems: 1
        type: array
    type: object
  Phases:
    additionalProperties: false
    properties:
      base_rows: {minimum: 1, type: integer}
      base_tasks: {minimum: 1, type: integer}
      lams: {$ref: '#/$defs/LogGrid'}
      levels:
        additionalProperties:
          items: {minimum: 0, type: integer}
          minItems: 1
          type: array
        propertyNames:
          enum: [sparsity, runs, rank, overlap, clusters]
        type: object
      max_seeds: {minimum: 1, type: integer}
      n_features: {minimum: 8, type: integer}
      n_rows:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      penalties:
        items: {type: string}
        minItems: 1
        type: array
      sigma: {exclusiveMinimum: 0, type: number}
    type: object
  Plain:
    additionalProperties: false
    properties:
      default_seeds: {minimum: 1, type: integer}
      default_seeds_at:
        additionalProperties: {minimum: 1, type: integer}
        type: object
      extra_lams:
        items: {exclusiveMinimum: 0, type: number}
        type: array
      lams: {$ref: '#/$defs/LogGrid'}
      log_noise:
        items: {maximum: 12, minimum: 0, type: integer}
        minItems: 1
        type: array
      methods:
        items: {}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
    type: object
  PolicyRates:
    additionalProperties: false
    properties:
      discount: {exclusiveMaximum: 1, exclusiveMinimum: 0, type: number}
      factors:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
      iterations: {minimum: 1, type: integer}
      lam_shares: {$ref: '#/$defs/LogGrid'}
      low_rank:
        additionalProperties: {minimum: 1, type: integer}
        propertyNames:
          enum: [n_rows, n_features, n_tasks, sparsity]
        type: object
      low_rank_seeds: {minimum: 1, type: integer}
      max_seeds: {minimum: 1, type: integer}
      sparse:
        additionalProperties: {minimum: 1, type: integer}
        propertyNames:
          enum: [n_rows, n_features, n_tasks, sparsity]
        type: object
    type: object
  Rates:
    additionalProperties: false
    properties:
      factors:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
      lam_shares: {$ref: '#/$defs/LogGrid'}
      low_rank:
        additionalProperties: {minimum: 1, type: integer}
        propertyNames:
          enum: [n_rows, n_features, n_tasks, sparsity]
        type: object
      low_rank_seeds: {minimum: 1, type: integer}
      max_seeds: {minimum: 1, type: integer}
      sigma: {exclusiveMinimum: 0, type: number}
      sparse:
        additionalProperties: {minimum: 1, type: integer}
        propertyNames:
          enum: [n_rows, n_features, n_tasks, sparsity]
        type: object
      unions:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
    type: object
  Rotated:
    additionalProperties: false
    properties:
      default_seeds: {minimum: 1, type: integer}
      default_seeds_at:
        additionalProperties: {minimum: 1, type: integer}
        type: object
      extra_lams:
        items: {exclusiveMinimum: 0, type: number}
        type: array
      lams: {$ref: '#/$defs/LogGrid'}
      log_noise:
        items: {maximum: 9, minimum: 0, type: integer}
        minItems: 1
        type: array
      many_tasks: {$ref: '#/$defs/ManyTasks'}
      methods:
        items: {}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
    type: object
  RowCounts:
    additionalProperties: false
    properties:
      test: {minimum: 1, type: integer}
      train: {minimum: 1, type: integer}
      validation: {minimum: 1, type: integer}
    type: object
  Run:
    additionalProperties: false
    properties:
      lam: {exclusiveMinimum: 0, type: number}
      method: {}
      rotated: {type: boolean}
    type: object
  Scale:
    additionalProperties: false
    properties:
      lam_shares: {$ref: '#/$defs/LogGrid'}
      log_noise: {maximum: 12, minimum: 0, type: integer}
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
      noise_scale:
        items: {exclusiveMinimum: 0, type: number}
        minItems: 1
        type: array
    type: object
  School:
    additionalProperties: false
    properties:
      folds: {minimum: 2, type: integer}
      methods:
        additionalProperties: {$ref: '#/$defs/SchoolModel'}
        type: object
    type: object
  SchoolModel:
    additionalProperties: false
    properties:
      lams: {$ref: '#/$defs/LogGrid'}
      penalty: {type: string}
      pooled: {type: boolean}
      shared_mean:
        anyOf:
        - {exclusiveMinimum: 0, type: number}
        - {type: 'null'}
    type: object
  Sensitivity:
    additionalProperties: false
    properties:
      changes:
        items: {additionalProperties: true, minProperties: 1, type: object}
        type: array
      grids:
        items: {$ref: '#/$defs/Grid'}
        minItems: 1
        type: array
      lams: {$ref: '#/$defs/LogGrid'}
      max_seeds: {minimum: 1, type: integer}
    type: object
  Settling:
    additionalProperties: false
    properties:
      log_noise:
        items: {maximum: 9, minimum: 0, type: integer}
        minItems: 1
        type: array
      max_iterations: {minimum: 1, type: integer}
      max_seeds: {minimum: 1, type: integer}
      n_tasks: {minimum: 1, type: integer}
      runs:
        items: {$ref: '#/$defs/Run'}
        minItems: 1
        type: array
      solver_tol: {exclusiveMinimum: 0, type: number}
    type: object
  Shape:
    additionalProperties: false
    properties:
      n_features: {minimum: 3, type: integer}
      n_rows: {minimum: 1, type: integer}
      n_tasks: {minimum: 1, type: integer}
    type: object
  Sharing:
    additionalProperties: false
    properties:
      budget: {minimum: 2, type: integer}
      lam_shares: {$ref: '#/$defs/LogGrid'}
      log_noise: {maximum: 12, minimum: 0, type: integer}
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {}
        minItems: 1
        type: array
      n_tasks:
        items: {minimum: 1, type: integer}
        minItems: 1
        type: array
    type: object
  SolverClaims:
    additionalProperties: false
    properties:
      max_seeds: {minimum: 1, type: integer}
    type: object
  Synthetic:
    additionalProperties: false
    properties:
      lams: {$ref: '#/$defs/LogGrid'}
      max_seeds: {minimum: 1, type: integer}
      methods:
        items: {type: string}
        minItems: 1
        type: array
      noise_variance: {minimum: 0, type: number}
      rotation_range:
        items: {type: number}
        maxItems: 2
        minItems: 2
        type: array
      rows: {$ref: '#/$defs/RowCounts'}
      tol: {exclusiveMinimum: 0, type: number}
    type: object
  ThesisSolver:
    additionalProperties: false
    properties:
      lam: {exclusiveMinimum: 0, type: number}
      log_noise: {maximum: 12, minimum: 0, type: integer}
      max_seeds: {minimum: 1, type: integer}
      n_tasks: {minimum: 1, type: integer}
      tight_tol: {exclusiveMinimum: 0, type: number}
    type: object
  Verify:
    additionalProperties: false
    properties:
      absolute: {minimum: 0, type: number}
      relative: {minimum: 0, type: number}
      tables:
        items: {type: string}
        type: array
    type: object
  Walk:
    additionalProperties: false
    properties:
      bias:
        enum: [mean, intercept, none]
        type: string
      discount: {maximum: 1, minimum: 0, type: number}
      goal_spread: {maximum: 3, minimum: 0, type: number}
      horizon: {minimum: 1, type: integer}
      max_iterations: {minimum: 1, type: integer}
      n_rows: {minimum: 2, type: integer}
      noise_correlation: {maximum: 1, minimum: 0, type: number}
      noise_persistence: {maximum: 1, minimum: 0, type: number}
      noise_scale: {exclusiveMinimum: 0, type: number}
      normalised: {type: boolean}
      solver_tol: {exclusiveMinimum: 0, type: number}
      step: {maximum: 2, minimum: 0.1, type: number}
      step_noise: {maximum: 2, minimum: 0.02, type: number}
      terminal_goal: {type: boolean}
      tol: {exclusiveMinimum: 0, type: number}
    type: object
$schema: https://json-schema.org/draft/2020-12/schema
additionalProperties: false
properties:
  active_sampling: {$ref: '#/$defs/Active'}
  audit: {$ref: '#/$defs/Audit'}
  auto: {$ref: '#/$defs/Auto'}
  baselines: {$ref: '#/$defs/Baselines'}
  beyond: {$ref: '#/$defs/Beyond'}
  blackjack: {$ref: '#/$defs/Casino'}
  car_on_hill: {$ref: '#/$defs/CarOnHill'}
  chain_walk: {$ref: '#/$defs/Walk'}
  compare: {$ref: '#/$defs/Compare'}
  confirmation: {$ref: '#/$defs/Confirmation'}
  evaluate: {$ref: '#/$defs/Evaluate'}
  families: {$ref: '#/$defs/Families'}
  fig_6_1: {$ref: '#/$defs/Plain'}
  fig_6_2: {$ref: '#/$defs/ByTasks'}
  fig_6_3: {$ref: '#/$defs/ByFeatures'}
  fig_6_4: {$ref: '#/$defs/Rotated'}
  fig_distractors: {$ref: '#/$defs/Distractors'}
  fig_leaderboard: {$ref: '#/$defs/Leaderboard'}
  fig_phases: {$ref: '#/$defs/Phases'}
  fig_policy_rates: {$ref: '#/$defs/PolicyRates'}
  fig_rates: {$ref: '#/$defs/Rates'}
  fig_scale: {$ref: '#/$defs/Scale'}
  fig_sharing: {$ref: '#/$defs/Sharing'}
  fig_solvers: {$ref: '#/$defs/Convergence'}
  figures: {$ref: '#/$defs/Figures'}
  first_seed: {minimum: 0, type: integer}
  negative_transfer: {$ref: '#/$defs/NegativeTransfer'}
  new_tasks: {$ref: '#/$defs/NewTasks'}
  outside_data: {minLength: 1, type: string}
  run:
    anyOf:
    - {pattern: '^\w[\w-]*$', type: string}
    - {type: 'null'}
  scale:
    enum: [paper, quick, extended]
    type: string
  school: {$ref: '#/$defs/School'}
  seeds:
    anyOf:
    - {minimum: 1, type: integer}
    - {type: 'null'}
  sensitivity: {$ref: '#/$defs/Sensitivity'}
  settling: {$ref: '#/$defs/Settling'}
  solver_claims: {$ref: '#/$defs/SolverClaims'}
  synthetic: {$ref: '#/$defs/Synthetic'}
  thesis_solver: {$ref: '#/$defs/ThesisSolver'}
  verify: {$ref: '#/$defs/Verify'}
type: object
