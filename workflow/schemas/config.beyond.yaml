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
