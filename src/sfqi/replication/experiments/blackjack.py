"""The blackjack job: fit one seed's batches at every λ, and score the policies."""

from typing import Any

import numpy as np

from sfqi.domains.blackjack.exact import optimal_q
from sfqi.domains.blackjack.game import Blackjack
from sfqi.domains.blackjack.judge import BlackjackJudge, HouseEdge
from sfqi.domains.blackjack.rules import N_STATES, task_rules
from sfqi.rl.fqi import FittedQ


def make_game(variant: str, share_edges: list[float], **rules: Any) -> Blackjack:
    return Blackjack(variant, task_rules(**rules), share_edges)


def _describe(edge: HouseEdge, chart: np.ndarray) -> dict[str, Any]:
    return {
        "house_edge": edge.mean,
        "standard_error": edge.standard_error,
        "strategy": "".join("SHD"[action] for action in chart.argmax(axis=1)),
    }


def score_fits(
    game: dict[str, Any],
    seed: int,
    methods: list[str],
    episodes: list[int],
    lam_shares: list[float],
    evaluation_hands: int,
    bias: str,
    **stopping: Any,
) -> list[dict[str, Any]]:
    """One row per batch size, method and share of λ_max. `stopping` goes to `FittedQ.run`.

    `strategy` is the first action in each state with no card counted, at the usual table: the
    largest shoe, with a dealer who stands on every 17.
    """
    blackjack = make_game(**game)
    judge = BlackjackJudge(blackjack, evaluation_hands, seed)
    hands = blackjack.hands(max(episodes), seed)
    usual = max(
        (rules for rules in blackjack.tasks if rules.threshold == 17 and not rules.hits_soft),
        key=lambda rules: rules.decks,
    )
    charted, states = blackjack.tasks.index(usual), blackjack.features(np.arange(N_STATES))
    optimal = _describe(judge.optimal_edge(), optimal_q(usual, blackjack.n_actions))

    rows = []
    for size in episodes:
        cell = {"variant": blackjack.variant, "episodes": size, "seed": seed}
        rows.append(cell | optimal | {"method": "optimal", "on_edge": False})
        tasks = [blackjack.transitions(task.head(size)) for task in hands]
        for method in methods:
            fitted = FittedQ(tasks, method, discount=1.0, bias=bias, clip=blackjack.bounds)
            lambda_max = fitted.lambda_max()
            for share in lam_shares:
                result = fitted.run(share * lambda_max, **stopping)
                rows.append(
                    cell
                    | _describe(judge.house_edge(result.q), result.q.values(charted, states))
                    | {
                        "method": method,
                        "lam_share": share,
                        "on_edge": share in (min(lam_shares), max(lam_shares)),
                        "unconverged": int(not result.converged),
                        "uncertified": int(not result.solver_converged),
                    }
                )
    return rows
