"""The baselines' jobs: score one seed under every setting of every method.

A row's `size` is the number of features on the chain walk and of episodes in blackjack, and its
`loss` is the regret or the house edge.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np

from sfqi.domains.blackjack.exact import hit_stay_mdp
from sfqi.domains.blackjack.judge import BlackjackJudge
from sfqi.domains.blackjack.online import ADDITIVE, TABULAR, BlackjackLanes
from sfqi.domains.chain_walk import ChainFeatures, ChainJudge, ChainWalk
from sfqi.replication.experiments.blackjack import make_game
from sfqi.rl.baselines.kernel_fqi import gaussian_kernel, kernel_fqi, squared_distances
from sfqi.rl.baselines.lasso_td import lasso_td
from sfqi.rl.baselines.lspi import lspe_q, lspi, lstd_q
from sfqi.rl.baselines.online import OnlineLearner
from sfqi.rl.batch import Batch
from sfqi.rl.fqi import FittedQ
from sfqi.rl.tabular import FiniteMDP, policy_iteration, q_iteration

Row = dict[str, Any]
# Name: features, whether it is SARSA, whether it has traces.
ONLINE = {
    "q_learning": (TABULAR, False, False),
    "q_learning_linear": (ADDITIVE, False, False),
    "sarsa": (TABULAR, True, False),
    "sarsa_lambda": (TABULAR, True, True),
}
NOISE_DRAWS = 32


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
    rng = np.random.default_rng([judge.features.seed, 3])
    visits = judge.features.draw(judge.grid.repeat(NOISE_DRAWS), rng)
    right = np.zeros((len(grid), len(batch.tasks), len(judge.grid)))
    for t, task in enumerate(batch.tasks):
        typical = np.median(squared_distances(task.features, task.features))
        distances = squared_distances(visits, task.features)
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
    lams: list[float],
    kernel_widths: list[float],
    max_policies: int,
    bias: str,
    **stopping: Any,
) -> Iterator[tuple[str, Row, np.ndarray]]:
    tasks, discount = judge.features.transitions(judge.sample), judge.walk.discount
    q = FittedQ(tasks, "ols", discount=discount, bias=bias).run(**stopping).q
    yield "ols", {}, judge.regrets(q)
    for method in ("ridge", "pooled", "lasso", "gl", "fl"):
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
    walk: dict[str, Any], n_tasks: int, n_rows: int, log_noise: list[int], seed: int, **fits: Any
) -> list[Row]:
    """The batch methods, on the batches of Figure 6.1."""
    chain = ChainWalk(**walk)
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
