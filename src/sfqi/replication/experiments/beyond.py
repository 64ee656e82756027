"""Jobs for our own methods. Each takes one seed, and chooses its settings from the logs alone."""

import time
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import numpy as np

from sfqi.domains.chain_walk import ChainFeatures, ChainJudge, ChainSample, ChainWalk
from sfqi.replication.experiments.chain_walk import score_fits
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.fits import Candidate
from sfqi.tuning.learn import learn
from sfqi.tuning.new_task import fit_new_task

Rows = list[dict[str, Any]]
Score = Callable[[LinearQ], float]


def _chain_problem(
    walk: ChainWalk, sample: ChainSample, features: ChainFeatures
) -> tuple[list[Transitions], Score]:
    judge = ChainJudge(walk, sample, features)
    return features.transitions(sample), lambda q: float(
        judge.regrets(q).mean() / judge.random_regrets.mean()
    )


def against_oracle(
    walk: dict[str, Any],
    n_tasks: int,
    n_rows: int,
    log_noise: list[int],
    convex_up_to: int,
    seed: int,
    **oracle: Any,
) -> Rows:
    """GL-FQI at every λ of a grid, with either bias, and our methods with λ from the logs."""
    chain, rows = ChainWalk(**walk), []
    sample = chain.sample(n_tasks, n_rows, seed)
    for k in log_noise:
        for bias in ("mean", "intercept"):
            runs = score_fits(
                chain,
                sample,
                method="gl",
                log_noise=k,
                rotated=False,
                seed=seed,
                bias=bias,
                **oracle,
            )
            rows += [run | {"method": f"gl_oracle_{bias}"} for run in runs]
        cell = {key: runs[0][key] for key in ("log_noise", "n_features", "seed")}
        tasks, score = _chain_problem(chain, sample, ChainFeatures(k, seed))
        for method in ["gl", "gl_then_fl"] + ["gl_fl"] * (k <= convex_up_to):
            fit = learn(tasks, method, discount=chain.discount, check_transfer=False)
            outcome = {"lam": fit.lam, "relative_regret": score(fit.q), "status": fit.result.status}
            rows.append(cell | {"method": method} | outcome)
    return rows


def auto_on_chain(
    walk: dict[str, Any], n_tasks: int, n_rows: int, log_noise: int, rotated: bool, **shared: Any
) -> Rows:
    chain, seed = ChainWalk(**walk), shared["seed"]
    features = ChainFeatures(log_noise, seed, rotated)
    tasks, score = _chain_problem(chain, chain.sample(n_tasks, n_rows, seed), features)
    return _auto_and_singles(tasks, score, discount=chain.discount, **shared)


def auto_on_blackjack(
    game: dict[str, Any], episodes: int, evaluation_hands: int, **shared: Any
) -> Rows:
    """The regret is the house edge, in %, above that of the infinite-deck optimal strategy."""
    from sfqi.domains.blackjack.judge import BlackjackJudge
    from sfqi.replication.experiments.blackjack import make_game

    blackjack = make_game(**game)
    judge = BlackjackJudge(blackjack, evaluation_hands, shared["seed"])
    least = judge.optimal_edge().mean
    return _auto_and_singles(
        blackjack.sample(episodes, shared["seed"]),
        lambda q: judge.house_edge(q).mean - least,
        discount=1.0,
        clip=blackjack.bounds,
        **shared,
    )


def _auto_and_singles(
    tasks: list[Transitions],
    score: Score,
    problem: str,
    seed: int,
    singles: list[dict[str, Any]],
    **options: Any,
) -> Rows:
    rows = []
    for entry in [{"method": "auto"}, *singles]:
        started = time.process_time()
        fit = learn(tasks, **entry, check_transfer=entry["method"] == "auto", **options)
        rows.append(
            {
                "problem": problem,
                "n_tasks": len(tasks),
                "n_features": fit.q.n_features,
                "seed": seed,
                "method": Candidate(**entry).name,
                "picked": Candidate(fit.method, fit.settings["shared_mean"]).name,
                "seconds": time.process_time() - started,
                "regret": score(fit.q),
            }
        )
    return rows


def mixed_tasks(
    n_tasks: int, n_rows: int, n_features: int, spread: float, seed: int
) -> tuple[list[Transitions], np.ndarray]:
    """One-step tasks with unit noise, and their weights (T × d). The last task is unrelated.

    Weights have norm about 2. The others' lie within about `spread` of a common vector.
    """
    rng = np.random.default_rng([seed, n_rows])
    common, unrelated, *deviations = rng.normal(0, n_features**-0.5, (n_tasks + 1, n_features))
    weights = np.vstack([2 * common + spread * np.array(deviations), 2 * unrelated])
    tasks = []
    for x, w in zip(rng.standard_normal((n_tasks, n_rows, n_features)), weights, strict=True):
        rewards = x @ w + rng.standard_normal(n_rows)
        tasks.append(Transitions(x, np.zeros(n_rows), rewards, x, np.ones(n_rows)))
    return tasks, weights


def negative_transfer(
    n_rows: list[int], methods: list[dict[str, Any]], seeds: list[int], **mix: Any
) -> Rows:
    """The verdicts, and the unrelated task's weight error when shared, alone, and as delivered."""
    rows = []
    for size in n_rows:
        for seed in seeds:
            tasks, weights = mixed_tasks(n_rows=size, seed=seed, **mix)
            fits = {"own": learn(tasks[-1:], discount=0)}
            for entry in methods:
                fits["shared"] = learn(tasks, **entry, discount=0, check_transfer=False)
                fits["final"] = learn(tasks, **entry, discount=0)
                *related, unrelated = (row["verdict"] for row in fits["final"].transfer or [])
                rows.append(
                    {
                        "method": Candidate(**entry).name,
                        "n_rows": size,
                        "caught": unrelated == "hurt",
                        "false_alarms": related.count("hurt") / len(related),
                        "helped": related.count("helped") / len(related),
                    }
                    | {
                        f"{name}_error": np.linalg.norm(fit.q.weights[0, :, -1] - weights[-1])
                        for name, fit in fits.items()
                    }
                )
    return rows


def new_tasks(
    walk: dict[str, Any],
    n_tasks: int,
    n_rows: int,
    log_noise: int,
    n_new: int,
    samples: list[int],
    seed: int,
) -> Rows:
    """Regret on unseen goals, from the first few rows of their batches."""
    chain, features = ChainWalk(**walk), ChainFeatures(log_noise, seed)
    old = features.transitions(chain.sample(n_tasks, n_rows, seed))
    model = learn(old, "gl_then_fl", discount=chain.discount).q
    # Tasks are numbered, so those after the model's own have new goals and new noise.
    everyone = chain.sample(n_tasks + n_new, max(samples), seed)
    unseen = features.transitions(everyone)[n_tasks:]
    _, score = _chain_problem(
        chain, ChainSample(*(part[n_tasks:] for part in astuple(everyone))), features
    )
    average = LinearQ.from_weights(
        model.weights.mean(axis=2, keepdims=True), model.biases.mean(axis=1, keepdims=True)
    )
    learners: dict[str, Callable[[Transitions], LinearQ]] = {
        "representation": lambda task: fit_new_task(model, task, discount=chain.discount),
        "scratch": lambda task: learn([task], discount=chain.discount).q,
        "average": lambda _: average,
    }
    rows = []
    for size in samples:
        for name, learner in learners.items():
            fits = [learner(task.take(slice(size))) for task in unseen]
            q = LinearQ.from_weights(
                np.dstack([fit.weights for fit in fits]), np.hstack([fit.biases for fit in fits])
            )
            rows.append(
                {"method": name, "samples": size, "seed": seed, "relative_regret": score(q)}
            )
    return rows
