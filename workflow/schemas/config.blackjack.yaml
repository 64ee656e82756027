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
