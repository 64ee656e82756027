# The targets, settings and columns that released docs show.
targets: [all, audit, auto, auto_methods, auto_times, claim_parts, claims, fig_3_1, fig_3_2, fig_5_1, fig_6_1,
  fig_6_1_seeds, fig_6_2, fig_6_2_seeds, fig_6_3, fig_6_3_seeds, fig_6_4, fig_6_4_seeds, fig_baselines, fig_beyond,
  fig_blackjack, fig_blackjack_seeds, fig_new_tasks, fig_rates, fig_rates_seeds, fig_solvers, fig_strategy,
  iteration_times, lambda_from_logs, negative_transfer, notebooks, outside, outside_car_on_hill, outside_school,
  paper, sensitivity, sensitivity_seeds, solver_claims, verify]
config_keys: [scale, seeds, chain_walk.n_rows, chain_walk.step, chain_walk.discount, chain_walk.terminal_goal,
  chain_walk.horizon, chain_walk.bias, chain_walk.max_iterations, chain_walk.tol, chain_walk.solver_tol,
  fig_6_1.methods, fig_6_1.n_tasks, fig_6_1.log_noise, fig_6_1.lams.low, fig_6_1.lams.high, fig_6_1.lams.count,
  fig_6_4.methods, fig_6_4.n_tasks, fig_6_4.log_noise, fig_6_4.lams.low, fig_6_4.lams.high, fig_6_4.lams.count,
  fig_6_4.many_tasks.n_tasks, fig_6_4.many_tasks.log_noise, fig_6_4.many_tasks.lams.low, fig_6_4.many_tasks.lams.high,
  fig_6_4.many_tasks.lams.count, fig_6_4.many_tasks.max_seeds, sensitivity.max_seeds, sensitivity.changes,
  sensitivity.grids, sensitivity.lams.low, sensitivity.lams.high, sensitivity.lams.count, verify.absolute,
  verify.relative, verify.tables, synthetic.methods, synthetic.max_seeds, synthetic.rows.train,
  synthetic.rows.validation, synthetic.rows.test, synthetic.noise_variance, synthetic.rotation_range,
  synthetic.lams.low, synthetic.lams.high, synthetic.lams.count, synthetic.tol, fig_6_2.n_tasks, fig_6_2.n_features,
  fig_6_3.n_tasks, fig_6_3.n_features, fig_rates.max_seeds, fig_rates.sigma, outside_data, school.folds,
  school.methods.pooled_ridge.penalty, school.methods.pooled_ridge.pooled, school.methods.pooled_ridge.lams.low,
  school.methods.pooled_ridge.lams.high, school.methods.pooled_ridge.lams.count, school.methods.ridge.penalty,
  school.methods.ridge.lams.low, school.methods.ridge.lams.high, school.methods.ridge.lams.count,
  school.methods.group.penalty, school.methods.group.lams.low, school.methods.group.lams.high,
  school.methods.group.lams.count, school.methods.trace.penalty, school.methods.trace.lams.low,
  school.methods.trace.lams.high, school.methods.trace.lams.count, school.methods.ridge_with_mean.penalty,
  school.methods.ridge_with_mean.shared_mean, school.methods.ridge_with_mean.lams.low,
  school.methods.ridge_with_mean.lams.high, school.methods.ridge_with_mean.lams.count,
  school.methods.trace_with_mean.penalty, school.methods.trace_with_mean.shared_mean,
  school.methods.trace_with_mean.lams.low, school.methods.trace_with_mean.lams.high,
  school.methods.trace_with_mean.lams.count, car_on_hill.folds, car_on_hill.grids, car_on_hill.widths,
  car_on_hill.shared_means, car_on_hill.lams, blackjack.decks, blackjack.tie_payoff, blackjack.reshuffle_at,
  blackjack.share_edges, blackjack.methods, blackjack.episodes, blackjack.max_seeds, blackjack.lam_shares.low,
  blackjack.lam_shares.high, blackjack.lam_shares.count, blackjack.evaluation_hands, blackjack.bias,
  blackjack.max_iterations, blackjack.tol, blackjack.solver_tol, baselines.n_tasks, baselines.log_noise,
  baselines.max_seeds, baselines.lams.low, baselines.lams.high, baselines.lams.count, baselines.kernel_widths.low,
  baselines.kernel_widths.high, baselines.kernel_widths.count, baselines.max_policies, baselines.step_power,
  baselines.exploration, baselines.trace_decay, audit.max_seeds, audit.problems, audit.shares, audit.thesis_shares,
  solver_claims.max_seeds, fig_solvers.tol, fig_solvers.seconds, fig_solvers.wide.n_tasks, fig_solvers.wide.n_rows,
  fig_solvers.wide.n_features, fig_solvers.tall.n_tasks, fig_solvers.tall.n_rows, fig_solvers.tall.n_features,
  beyond.n_tasks, beyond.log_noise, beyond.convex_up_to, beyond.max_seeds, beyond.lams.low, beyond.lams.high,
  beyond.lams.count, auto.problems, auto.n_tasks, auto.log_noise.plain, auto.log_noise.rotated, auto.episodes,
  auto.max_seeds.plain, auto.max_seeds.rotated, auto.max_seeds.blackjack, auto.singles, negative_transfer.n_tasks,
  negative_transfer.n_features, negative_transfer.n_rows, negative_transfer.spread, negative_transfer.max_seeds,
  negative_transfer.methods, new_tasks.n_tasks, new_tasks.log_noise, new_tasks.n_new, new_tasks.samples,
  new_tasks.max_seeds]
columns:
  outside/car_on_hill.csv: [grid, width, shared_mean, lam, bellman_error, q_error, status, flags]
  outside/car_on_hill_candidates.csv: [grid, width, shared_mean, lam, bellman_error]
  outside/school.csv: [method, explained_variance, ci_low, ci_high, validation, lam_on_edge, selected]
  outside/school_by_split.csv: [method, split, lam, lam_on_edge, validation, explained_variance, selected]
  tables/audit.csv: [problem, seed, share, penalty, options, solver, objective_error, prediction_error,
    gap, converged, iterations, tolerance, passed]
  tables/auto.csv: [problem, auto, best_method, best, ratio, ratio_low, ratio_high, picks, seeds]
  tables/auto_methods.csv: [method, plain, rotated, blackjack]
  tables/auto_times.csv: [problem, n_tasks, n_features, median, longest]
  tables/claim_parts.csv: [claim, part, either, seeds, test, effect, ci_low, ci_high, verdict]
  tables/claims.csv: [claim, source, statement, test, effect, ci_low, ci_high, verdict]
  tables/fig_3_1.csv: [penalty, ring, spoke, w1, w2, w3]
  tables/fig_3_2.csv: [matrix, feature, task, size, row_norm, l1, l21]
  tables/fig_5_1.csv: [matrix, feature, task, size]
  tables/fig_6_1.csv: [method, n_tasks, log_noise, n_features, regret, ci_low, ci_high, relative_regret,
    relative_ci_low, relative_ci_high, held_out_regret, held_out_relative_regret, lam, lam_on_edge,
    seeds, fqi_converged, fqi_diverged, uncertified_runs]
  tables/fig_6_1_seeds.csv: [method, n_tasks, log_noise, n_features, seed, lam, regret, relative_regret]
  tables/fig_6_2.csv: [method, n_tasks, n_features, test_error, ci_low, ci_high, lam, lam_on_edge, converged,
    seeds]
  tables/fig_6_2_seeds.csv: [method, n_tasks, n_features, seed, lam, lam_on_edge, converged, test_error]
  tables/fig_6_3.csv: [method, n_tasks, n_features, test_error, ci_low, ci_high, lam, lam_on_edge, converged,
    seeds]
  tables/fig_6_3_seeds.csv: [method, n_tasks, n_features, seed, lam, lam_on_edge, converged, test_error]
  tables/fig_6_4.csv: [method, n_tasks, log_noise, n_features, regret, ci_low, ci_high, relative_regret,
    relative_ci_low, relative_ci_high, held_out_regret, held_out_relative_regret, lam, lam_on_edge,
    seeds, fqi_converged, fqi_diverged, uncertified_runs]
  tables/fig_6_4_seeds.csv: [method, n_tasks, log_noise, n_features, seed, lam, regret, relative_regret]
  tables/fig_baselines.csv: [domain, method, size, loss, ci_low, ci_high, held_out, setting, on_edge,
    seeds]
  tables/fig_beyond.csv: [method, log_noise, n_features, relative_regret, ci_low, ci_high, seeds, ratio,
    ratio_low, ratio_high, ratio_to_intercept, median_lam, lam_on_edge, fqi_diverged]
  tables/fig_blackjack.csv: [variant, method, episodes, house_edge, ci_low, ci_high, held_out, lam_share,
    on_edge, seeds, standard_error, fqi_unconverged, uncertified_runs]
  tables/fig_blackjack_seeds.csv: [variant, method, episodes, seed, lam_share, house_edge, standard_error]
  tables/fig_new_tasks.csv: [method, samples, relative_regret, ci_low, ci_high, seeds]
  tables/fig_rates.csv: [method, sweep, ci_low, ci_high]
  tables/fig_rates_seeds.csv: [method, sweep, seed, error]
  tables/fig_solvers.csv: [problem, n_tasks, n_rows, n_features, penalty, solver, seconds, gap]
  tables/fig_strategy.csv: [soft, total, up_card, method, episodes, action, optimal_action]
  tables/iteration_times.csv: [variant, seed, method, seconds]
  tables/lambda_from_logs.csv: [log_noise, from_logs, oracle, ratio, ratio_low, ratio_high, seeds]
  tables/negative_transfer.csv: [method, n_rows, caught, false_alarms, helped, own_error, shared_error,
    final_error, harmed, seeds]
  tables/sensitivity.csv: [setting, claim, part, test, effect, ci_low, ci_high, verdict]
  tables/sensitivity_seeds.csv: [setting, rotated, method, n_tasks, log_noise, n_features, seed, lam,
    regret, relative_regret]
  tables/solver_claims.csv: [claim, variant, seed, value]
