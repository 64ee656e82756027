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
