$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false

$defs:
  count: {type: integer, minimum: 1}
  positive: {type: number, exclusiveMinimum: 0}
  counts: {type: array, minItems: 1, uniqueItems: true, items: {$ref: "#/$defs/count"}}
  log_noise: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 0, maximum: 12}}
  # A rotation takes 8 d^2 bytes.
  rotated_log_noise: {$ref: "#/$defs/log_noise", items: {maximum: 9}}
  methods:
    type: array
    minItems: 1
    uniqueItems: true
    items: {enum: [ols, ridge, lasso, gl, fl, sgl, gl_fl, pooled]}
  lams:
    type: object
    additionalProperties: false
    properties:
      low: {$ref: "#/$defs/positive"}
      high: {$ref: "#/$defs/positive"}
      count: {$ref: "#/$defs/count"}
  chain_walk:
    type: object
    additionalProperties: false
    minProperties: 1
    properties:
      n_rows: {type: integer, minimum: 2}
      step: {type: number, minimum: 0.1, maximum: 2}
      discount: {type: number, minimum: 0, maximum: 1}
      terminal_goal: {type: boolean}
      horizon: {$ref: "#/$defs/count"}
      bias: {enum: [mean, intercept, none]}
      max_iterations: {$ref: "#/$defs/count"}
      tol: {$ref: "#/$defs/positive"}
      solver_tol: {$ref: "#/$defs/positive"}

properties:
  scale: {enum: [paper, quick, extended]}
  seeds: {$ref: "#/$defs/count"}
  chain_walk: {$ref: "#/$defs/chain_walk"}
  fig_6_1:
    type: object
    additionalProperties: false
    properties:
      methods: {$ref: "#/$defs/methods"}
      n_tasks: {$ref: "#/$defs/counts"}
      log_noise: {$ref: "#/$defs/log_noise"}
      lams: {$ref: "#/$defs/lams"}
  fig_6_4:
    type: object
    additionalProperties: false
    properties:
      methods: {$ref: "#/$defs/methods"}
      n_tasks: {$ref: "#/$defs/counts"}
      log_noise: {$ref: "#/$defs/rotated_log_noise"}
      lams: {$ref: "#/$defs/lams"}
      many_tasks:
        type: object
        additionalProperties: false
        properties:
          n_tasks: {type: array, items: {$ref: "#/$defs/count"}}
          log_noise: {$ref: "#/$defs/rotated_log_noise"}
          lams: {$ref: "#/$defs/lams"}
          max_seeds: {$ref: "#/$defs/count"}
  sensitivity:
    type: object
    additionalProperties: false
    properties:
      max_seeds: {$ref: "#/$defs/count"}
      changes: {type: array, items: {$ref: "#/$defs/chain_walk"}}
      lams: {$ref: "#/$defs/lams"}
      grids:
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [rotated, methods, n_tasks, log_noise]
          properties:
            rotated: {type: boolean}
            methods: {$ref: "#/$defs/methods"}
            n_tasks: {$ref: "#/$defs/counts"}
            log_noise: {$ref: "#/$defs/rotated_log_noise"}
  verify:
    type: object
    additionalProperties: false
    properties:
      absolute: {type: number, minimum: 0}
      relative: {type: number, minimum: 0}
      tables: {type: array, items: {type: string, pattern: '^\w+$'}}
  synthetic:
    type: object
    additionalProperties: false
    properties:
      methods:
        type: array
        minItems: 1
        uniqueItems: true
        items: &penalty {enum: [none, ridge, lasso, group, trace, sparse_group, group_trace]}
      max_seeds: {$ref: "#/$defs/count"}
      rows:
        propertyNames: {enum: [train, validation, test]}
        type: object
        additionalProperties: {$ref: "#/$defs/count"}
      noise_variance: {type: number, minimum: 0}
      rotation_range: {type: array, minItems: 2, maxItems: 2, uniqueItems: true, items: {type: number}}
      lams: {$ref: "#/$defs/lams"}
      tol: {$ref: "#/$defs/positive"}
  fig_6_2: &synthetic_grid
    type: object
    additionalProperties: false
    properties:
      n_tasks: {$ref: "#/$defs/counts"}
      n_features: {$ref: "#/$defs/counts", items: {minimum: 5}}
  fig_6_3: *synthetic_grid
  fig_rates:
    type: object
    additionalProperties: false
    properties:
      max_seeds: {$ref: "#/$defs/count"}
      sigma: {$ref: "#/$defs/positive"}
      max_rate: {$ref: "#/$defs/positive"}
      base:
        type: object
        propertyNames: &sizes {enum: [n_rows, n_features, n_tasks, sparsity]}
        additionalProperties: {$ref: "#/$defs/count"}
      sweeps:
        type: object
        propertyNames: *sizes
        additionalProperties: {$ref: "#/$defs/counts"}
      transfer:
        type: object
        additionalProperties: false
        properties:
          n_rows: {$ref: "#/$defs/count"}
          n_features: {$ref: "#/$defs/count"}
          n_tasks: {$ref: "#/$defs/count"}
          sparsity: {$ref: "#/$defs/count"}
          unions: {$ref: "#/$defs/counts"}
  outside_data: {type: string, minLength: 1}
  school:
    type: object
    additionalProperties: false
    properties:
      folds: {type: integer, minimum: 2}
      methods:
        type: object
        propertyNames: {pattern: "^[a-z_]+$"}
        additionalProperties:
          type: object
          additionalProperties: false
          required: [penalty, lams]
          properties:
            penalty: *penalty
            pooled: {type: boolean}
            shared_mean: {$ref: "#/$defs/positive"}
            lams: {$ref: "#/$defs/lams", required: [low, high, count]}
  car_on_hill:
    type: object
    additionalProperties: false
    properties:
      folds: {type: integer, minimum: 2}
      grids: {type: array, minItems: 1, items: {$ref: "#/$defs/counts", items: {minimum: 2}}}
      widths: &positives {type: array, minItems: 1, items: {$ref: "#/$defs/positive"}}
      shared_means: {type: array, minItems: 1, items: {type: [number, "null"], exclusiveMinimum: 0}}
      lams: *positives
  blackjack:
    type: object
    additionalProperties: false
    properties:
      decks: {$ref: "#/$defs/counts", items: {minimum: 2, maximum: 100}}
      tie_payoff: {type: number, minimum: -1, maximum: 1}
      reshuffle_at: {type: number, minimum: 0.2, maximum: 1}
      share_edges: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/$defs/positive"}}
      methods: {$ref: "#/$defs/methods", items: {enum: [lasso, gl, fl, sgl, gl_fl]}}
      episodes: {$ref: "#/$defs/counts"}
      max_seeds: {$ref: "#/$defs/count"}
      lam_shares: {$ref: "#/$defs/lams"}
      evaluation_hands: {type: integer, minimum: 1000}
      bias: {enum: [mean, intercept, none]}
      max_iterations: {$ref: "#/$defs/count"}
      tol: {$ref: "#/$defs/positive"}
      solver_tol: {$ref: "#/$defs/positive"}
  baselines:
    type: object
    additionalProperties: false
    properties:
      n_tasks: {$ref: "#/$defs/count"}
      log_noise: {$ref: "#/$defs/log_noise", items: {maximum: 9}}
      max_seeds: {$ref: "#/$defs/count"}
      lams: {$ref: "#/$defs/lams"}
      kernel_widths: {$ref: "#/$defs/lams"}
      max_policies: {$ref: "#/$defs/count"}
      step_power: {type: array, minItems: 1, uniqueItems: true, items: {type: number, minimum: 0}}
      exploration: {type: array, minItems: 1, uniqueItems: true, items: {$ref: "#/$defs/positive"}}
      trace_decay:
        {type: array, minItems: 1, uniqueItems: true, items: {type: number, minimum: 0, maximum: 1}}
  audit:
    type: object
    additionalProperties: false
    properties:
      max_seeds: {$ref: "#/$defs/count"}
      problems:
        type: array
        minItems: 1
        uniqueItems: true
        items: {enum: [wide, tall, ragged, ill_conditioned, fqi_early, fqi_late]}
      shares: &shares
        type: array
        minItems: 1
        uniqueItems: true
        items: {$ref: "#/$defs/positive"}
      thesis_shares: *shares
  solver_claims:
    type: object
    additionalProperties: false
    properties:
      max_seeds: {$ref: "#/$defs/count"}
  fig_solvers:
    type: object
    additionalProperties: false
    properties:
      tol: {$ref: "#/$defs/positive"}
      seconds: {$ref: "#/$defs/positive"}
      wide: &regression_shape
        type: object
        additionalProperties: false
        properties:
          n_tasks: {$ref: "#/$defs/count"}
          n_rows: {$ref: "#/$defs/count"}
          n_features: {type: integer, minimum: 3}
      tall: *regression_shape
  beyond:
    type: object
    additionalProperties: false
    properties:
      n_tasks: {$ref: "#/$defs/count"}
      log_noise: {$ref: "#/$defs/log_noise"}
      convex_up_to: {type: integer, minimum: 0}
      max_seeds: {$ref: "#/$defs/count"}
      lams: {$ref: "#/$defs/lams"}
  auto:
    type: object
    additionalProperties: false
    properties:
      n_tasks: {$ref: "#/$defs/count"}
      log_noise:
        type: object
        propertyNames: {enum: [plain, rotated]}
        additionalProperties: {type: integer, minimum: 0, maximum: 9}
      problems:
        type: array
        uniqueItems: true
        contains: {const: plain}
        items: {enum: [plain, rotated, blackjack]}
      episodes: {$ref: "#/$defs/count"}
      max_seeds:
        type: object
        propertyNames: {enum: [plain, rotated, blackjack]}
        additionalProperties: {$ref: "#/$defs/count"}
      singles:
        type: array
        minItems: 1
        uniqueItems: true
        items:
          type: object
          additionalProperties: false
          required: [method]
          properties:
            method: {enum: [ols, ridge, lasso, gl, fl, sgl, gl_fl, gl_then_fl, pooled]}
            shared_mean: {$ref: "#/$defs/positive"}
  negative_transfer:
    type: object
    additionalProperties: false
    properties:
      n_tasks: {type: integer, minimum: 2}
      n_features: {$ref: "#/$defs/count"}
      n_rows: {$ref: "#/$defs/counts", items: {minimum: 5}}
      spread: {type: number, minimum: 0}
      max_seeds: {$ref: "#/$defs/count"}
      methods:
        $ref: "#/properties/auto/properties/singles"
        items:
          anyOf:
            - required: [shared_mean]
            - properties: {method: {not: {enum: [ols, ridge, lasso]}}}
  new_tasks:
    type: object
    additionalProperties: false
    properties:
      n_tasks: {$ref: "#/$defs/count"}
      log_noise: {type: integer, minimum: 0, maximum: 12}
      n_new: {$ref: "#/$defs/count"}
      samples: {$ref: "#/$defs/counts", items: {minimum: 2}}
      max_seeds: {$ref: "#/$defs/count"}
