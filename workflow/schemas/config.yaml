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
