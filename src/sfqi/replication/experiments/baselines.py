"""The methods that the thesis describes and does not run, at their best settings.

A row's `size` is the number of features on the chain walk and of episodes in blackjack, and its
`loss` is the regret or the house edge.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import (
    NonNegativeFloat,
)

from sfqi.domains.blackjack.exact import hit_stay_mdp
from sfqi.domains.blackjack.judge import BlackjackJudge
from sfqi.domains.blackjack.online import ADDITIVE, TABULAR, BlackjackLanes
from sfqi.domains.chain_walk import NOISE_DRAWS, ChainFeatures, ChainJudge, ChainWalk
from sfqi.replication.experiments.blackjack import Casino, make_game
from sfqi.replication.experiments.chain_walk import RotatedLogNoise, Walk
from sfqi.replication.oracle import tune
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    LogGrid,
    Method,
    Positive,
    Settings,
    Several,
    Share,
)
from sfqi.rl.baselines.kernel_fqi import gaussian_kernel, kernel_fqi, squared_distances
from sfqi.rl.baselines.lasso_td import lasso_td
from sfqi.rl.baselines.lspi import lspe_q, lspi, lstd_q
from sfqi.rl.baselines.online import OnlineLearner
from sfqi.rl.batch import Batch
from sfqi.rl.tabular import FiniteMDP, policy_iteration, q_iteration
from sfqi.tuning.fitted_q import FittedQ

Row = dict[str, Any]
# Name: features, whether it is SARSA, whether it has traces.
ONLINE = {
    "q_learning": (TABULAR, False, False),
    "q_learning_linear": (ADDITIVE, False, False),
    "sarsa": (TABULAR, True, False),
    "sarsa_lambda": (TABULAR, True, True),
}
POINT = ["domain", "method", "size"]


class Baselines(Settings):
    """Batch methods on the chain walk, and online ones in blackjack."""

    key = "baselines"
    quick = {
        "n_tasks": 3,
        "log_noise": [2],
        "lams": {"low": 0.1, "high": 1, "count": 2},
        "kernel_widths": {"low": 1, "high": 1, "count": 1},
        "max_policies": 3,
        "step_power": [0.7],
        "exploration": [300],
        "trace_decay": [0.6],
    }
    extended = {"log_noise": [2, 4, 6, 8], "max_seeds": 50}

    methods: Several[Method] = ["ridge", "pooled", "lasso", "gl", "fl"]
    """The methods of FQI that stand beside the baselines on the chain walk."""
    n_tasks: Count = 10
    """T on the chain walk."""
    log_noise: Several[RotatedLogNoise] = [2, 6]
    """The values of k."""
    max_seeds: Count = 3
    """Seeds of each baseline."""
    lams: LogGrid = LogGrid(low=0.001, high=10, count=7)
    """The oracle picks each batch method's λ among these."""
    kernel_widths: LogGrid = LogGrid(low=0.1, high=10, count=3)
    """Kernel FQI's widths, as multiples of the median squared distance."""
    max_policies: Count = 6
    """The policies that LSPI and Lasso-TD may try."""
    step_power: Several[NonNegativeFloat] = [0.4, 0.7, 1.0]
    """Online, a weight's n-th step is n to the minus this."""
    exploration: Several[Positive] = [10, 300, 10000]
    """τ in ε = 1 / (1 + episodes / τ)."""
    trace_decay: Several[Share] = [0.3, 0.6, 0.9]
    """The decay of SARSA's traces."""


def rules(config: Config) -> list[Rule]:
    setup, walk, casino = config[Baselines], config[Walk], config[Casino]
    batch = Rule(
        "baselines_chain_walk",
        score_chain_walk,
        "baselines/chain_walk_seed{seed}.csv",
        combinations(seed=config.seed_range(setup.max_seeds)),
        {"chain": walk.domain, **walk.pick("n_rows", "bias"), **walk.stopping}
        | setup.pick("methods", "n_tasks", "log_noise", "max_policies")
        | {"lams": setup.lams.values, "kernel_widths": setup.kernel_widths.values},
    )
    online = Rule(
        "baselines_blackjack",
        score_blackjack,
        "baselines/blackjack_seed{seed}.csv",
        combinations(seed=config.seed_range(min(casino.max_seeds, setup.max_seeds))),
        {"game": casino.game("hit_stay"), **casino.pick("episodes", "evaluation_hands")}
        | setup.pick("step_power", "exploration", "trace_decay"),
    )
    scores = [*tables("fig_blackjack"), *batch.files(), *online.files()]
    return [batch, online, gather("baselines_table", summarise, scores, tables("fig_baselines"))]


def _grid(**axes: list[float]) -> Iterator[tuple[dict[str, float], Row]]:
    """Each combination of values, with the columns that describe it."""
    for values in product(*axes.values()):
        setting = dict(zip(axes, values, strict=True))
        label = " ".join(f"{name}={value:g}" for name, value in setting.items())
        on_edge = any(setting[name] in (min(axis), max(axis)) for name, axis in axes.items())
        yield setting, {"setting": label, "on_edge": on_edge}


def _exact(mdps: Iterable[FiniteMDP]) -> dict[str, np.ndarray]:
    """Q*[task, state, action] by both kinds of dynamic programming, which have to agree."""
    first, second = np.stack([(policy_iteration(mdp), q_iteration(mdp)) for mdp in mdps], axis=1)
    if (difference := np.abs(first - second).max()) > 1e-8:
        raise RuntimeError(f"policy iteration and Q-iteration differ by {difference:.3g}")
    return {"policy_iteration": first, "q_iteration": second}


def _kernel_regrets(
    batch: Batch, judge: ChainJudge, widths: list[float], lams: list[float], iterations: int
) -> Iterator[tuple[Row, np.ndarray]]:
    """Kernel FQI with a Gaussian kernel, whose `width` scales the median squared distance."""
    grid = list(_grid(width=widths, lam=lams))
    # This policy is not linear in the noise features, so its chances are found by sampling them.
    right = np.zeros((len(grid), len(batch.tasks), len(judge.grid)))
    for t, task in enumerate(batch.tasks):
        typical = np.median(squared_distances(task.features, task.features))
        distances = squared_distances(judge.visits, task.features)
        similarities = {width: np.exp(-distances / (width * typical)) for width in widths}
        for i, (setting, _) in enumerate(grid):
            alpha = kernel_fqi(
                task,
                gaussian_kernel(setting["width"] * typical),
                setting["lam"],
                discount=batch.discounts[t],
                n_actions=2,
                bounds=batch.bounds[t],
                iterations=iterations,
            )
            prefers_right = similarities[setting["width"]] @ (alpha[:, 1] - alpha[:, 0]) > 0
            right[i, t] = prefers_right.reshape(-1, NOISE_DRAWS).mean(axis=1)
    for (_, columns), chances in zip(grid, right, strict=True):
        yield columns, judge.policy_regrets(chances)


def _chain_regrets(
    judge: ChainJudge,
    methods: list[str],
    lams: list[float],
    kernel_widths: list[float],
    max_policies: int,
    bias: str,
    **stopping: Any,
) -> Iterator[tuple[str, Row, np.ndarray]]:
    tasks, discount = judge.features.transitions(judge.sample), judge.walk.discount
    q = FittedQ(tasks, "ols", discount=discount, bias=bias).run(**stopping).q
    yield "ols", {}, judge.regrets(q)
    for method in methods:
        fitted = FittedQ(tasks, method, discount=discount, bias=bias)
        for setting, columns in _grid(lam=lams):
            yield method, columns, judge.regrets(fitted.run(setting["lam"], **stopping).q)
    batch = Batch(tasks, discount)
    for setting, columns in _grid(lam=lams):
        lam = setting["lam"]
        yield "lspi_lstd", columns, judge.regrets(lspi(batch, lam, lstd_q, max_policies))
        yield "lspi_lspe", columns, judge.regrets(lspi(batch, lam, lspe_q, max_policies))
        yield "lasso_td", columns, judge.regrets(lasso_td(batch, lam, max_policies))
    iterations = stopping["max_iterations"]
    for columns, regrets in _kernel_regrets(batch, judge, kernel_widths, lams, iterations):
        yield "kernel_fqi", columns, regrets


def score_chain_walk(
    chain: ChainWalk, n_tasks: int, n_rows: int, log_noise: list[int], seed: int, **fits: Any
) -> list[Row]:
    """The batch methods, on the batches of Figure 6.1."""
    sample = chain.sample(n_tasks, n_rows, seed)
    judges = [ChainJudge(chain, sample, ChainFeatures(k, seed)) for k in log_noise]
    references: list[tuple[str, Row, np.ndarray]] = [("random", {}, judges[0].random_regrets)]
    if chain.discount < 1:  # otherwise the infinite-horizon values need not exist
        for method, q in _exact(map(judges[0].mdp, range(n_tasks))).items():
            references.append((method, {}, judges[0].policy_regrets(q.argmax(axis=2))))
    return [
        _row("chain_walk", method, judge.features.n_features, seed, regrets.mean(), columns)
        for judge in judges
        for method, columns, regrets in (*references, *_chain_regrets(judge, **fits))
    ]


def score_blackjack(
    game: dict[str, Any],
    seed: int,
    episodes: list[int],
    evaluation_hands: int,
    trace_decay: list[float],
    **axes: list[float],
) -> list[Row]:
    """The online methods. They are dealt the hands of the batches, and choose their own actions."""
    blackjack = make_game(**game)
    judge = BlackjackJudge(blackjack, evaluation_hands, seed)
    hands = blackjack.hands(max(episodes), seed)
    rows = []
    for method, q in _exact(map(hit_stay_mdp, blackjack.tasks)).items():
        edge = judge.table_edge(q).mean
        rows += [_row("blackjack", method, size, seed, edge, {}) for size in episodes]
    for method, (active, on_policy, traces) in ONLINE.items():
        grid = list(_grid(**axes, **({"trace_decay": trace_decay} if traces else {})))
        by_lane = {name: np.repeat([s[name] for s, _ in grid], len(hands)) for name in grid[0][0]}
        learner = OnlineLearner(
            BlackjackLanes(hands, copies=len(grid)),
            active,
            np.random.default_rng([seed, 2]),
            discount=1.0,
            on_policy=on_policy,
            **by_lane,
        )
        for size in sorted(episodes):
            tables = np.split(learner.learn(size - learner.episodes), len(grid))
            for (_, columns), q in zip(grid, tables, strict=True):
                rows.append(
                    _row("blackjack", method, size, seed, judge.table_edge(q).mean, columns)
                )
    return rows


def _row(domain: str, method: str, size: int, seed: int, loss: float, columns: Row) -> Row:
    scores = {"domain": domain, "method": method, "size": size, "seed": seed, "loss": loss}
    return scores | {"setting": "", "on_edge": False} | columns


def summarise(inputs: list[Path]) -> list[dict[str, Any]]:
    """`inputs` are the table of `fig_blackjack`, then the baselines' scores."""
    points = [
        dict(zip(POINT, point, strict=True)) | tune(runs, "loss", "setting")[0]
        for point, runs in pd.concat(map(pd.read_csv, inputs[1:])).groupby(POINT)
    ]
    fitted = pd.read_csv(inputs[0]).query(
        "variant == 'hit_stay' and method not in ('optimal', 'ols', 'pooled')"
    )
    fitted = fitted.assign(
        domain="blackjack",
        size=fitted["episodes"],
        loss=fitted["house_edge"],
        setting=fitted["lam_share"].map("lam_share={:g}".format),
    )
    return points + fitted[list(points[0])].to_dict("records")
