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
