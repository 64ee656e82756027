import numpy as np
import pytest

from sfqi.domains.blackjack.exact import hit_stay_mdp, optimal_q, optimal_return
from sfqi.domains.blackjack.rules import STATE, STAY, Rules, task_rules
from sfqi.rl.tabular import policy_iteration, q_iteration


def test_standing_against_a_two_has_the_published_values():
    # Wizard of Odds, blackjack appendix 1: infinite deck, standing on soft 17, totals 16 to 21.
    published = [-0.2928, -0.1530, 0.1217, 0.3863, 0.6400, 0.8820]
    states = STATE[2 * np.arange(16, 22), 1]
    np.testing.assert_allclose(optimal_q(Rules(), 2)[states, STAY], published, atol=5e-5)


def test_optimal_returns_match_an_independent_programme():
    assert optimal_return(Rules(), 2) == pytest.approx(-0.046556, abs=5e-7)
    dealers = [rules for rules in task_rules() if rules.decks == 2]
    means = [np.mean([optimal_return(rules, n) for rules in dealers]) for n in (2, 3)]
    assert means == pytest.approx([-0.0133, -0.0011], abs=5e-5)


def test_policy_iteration_agrees_with_q_iteration():
    mdp = hit_stay_mdp(Rules(threshold=16, hits_soft=True))
    np.testing.assert_allclose(policy_iteration(mdp), q_iteration(mdp), atol=1e-12)


def test_losing_ties_costs_the_chance_of_a_tie():
    # 21 against a 2 wins or ties, so it is worth 1 - P(tie), or 1 - 2 P(tie) if ties lose.
    worth = optimal_q(Rules(tie_payoff=-1.0), 2)[STATE[2 * 21, 1], STAY]
    assert worth == pytest.approx(2 * 0.8820 - 1, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"decks": 1}, "run out"),
        ({"decks": 0}, "run out"),
        ({"threshold": 22}, "threshold"),
        ({"reshuffle_at": 0}, "reshuffle_at"),
    ],
)
def test_unplayable_rules_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Rules(**settings)
