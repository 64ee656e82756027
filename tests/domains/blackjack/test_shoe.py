import numpy as np
import pytest

from sfqi.domains.blackjack.exact import optimal_q, optimal_return
from sfqi.domains.blackjack.rules import DECK, STATE_UP_CARD, TOTAL, Rules
from sfqi.domains.blackjack.shoe import deal

# The dealer's chances of 17, 18, 19, 20, 21 and bust from one deck, with only the up-card removed.
# Standing on soft 17: wizardofodds.com, blackjack appendix 2b. Hitting it: blackjackinfo.com.
PUBLISHED = {
    False: {
        1: [0.126128, 0.131003, 0.129486, 0.131553, 0.0515646 + 0.313726, 0.11654],
        6: [0.166948, 0.106454, 0.107192, 0.100705, 0.0978785, 0.420823],
    },
    True: {6: [0.1161, 0.1138, 0.1161, 0.1096, 0.1067, 0.4378]},
}


@pytest.mark.parametrize("hits_soft", PUBLISHED)
def test_dealer_totals_have_the_published_probabilities(hits_soft):
    rules = Rules(decks=1, hits_soft=hits_soft, reshuffle_at=1.0)
    hands = deal(rules, 2, 400_000, np.random.default_rng(0))
    first = hands.decisions[hands.starts]
    for up_card, published in PUBLISHED[hits_soft].items():
        totals = TOTAL[first["dealer"][STATE_UP_CARD[first["state"]] == up_card - 1]]
        expected = len(totals) * np.array(published)
        chi_squared = ((np.bincount(totals - 17) - expected) ** 2 / expected).sum()
        assert chi_squared < 20.5  # the 0.999 quantile


def test_cards_leave_the_shoe_until_a_quarter_is_left():
    hands = deal(Rules(decks=2), 3, 5000, np.random.default_rng(0))
    rows = hands.decisions
    unseen = rows["shares"] * (104 - rows["dealt"][:, None])
    np.testing.assert_allclose(unseen, unseen.round(), atol=1e-4)
    assert (unseen.round() <= 2 * DECK).all()
    within_hand = np.diff(unseen.round(), axis=0)[~rows["first"][1:]]
    assert (np.sort(within_hand) == [-1] + [0] * 9).all()
    left_before_hand = 104 - (rows["dealt"][hands.starts] - 3)
    assert (left_before_hand.min(), left_before_hand.max()) == (27, 104)


@pytest.mark.parametrize("tie_payoff", [0.0, -1.0])
def test_luck_has_mean_zero_and_takes_most_of_the_variance(tie_payoff):
    hands = deal(Rules(decks=2, tie_payoff=tie_payoff), 3, 300_000, np.random.default_rng(1))
    actions = hands.decisions["random_action"]
    stops = hands.stops(actions)
    luck, payoff = (hands.decisions[name][stops, actions[stops]] for name in ("luck", "payoff"))
    assert abs(luck.mean()) < 3.3 * luck.std() / np.sqrt(len(luck))
    assert (payoff - luck).var() < 0.4 * payoff.var()


def test_a_huge_shoe_pays_the_infinite_deck_optimum():
    rules = Rules(threshold=16, decks=400, hits_soft=True)
    hands, q = deal(rules, 3, 100_000, np.random.default_rng(2)), optimal_q(rules, 3)
    rows = hands.decisions
    actions = np.where(rows["first"], q.argmax(1)[rows["state"]], q[:, :2].argmax(1)[rows["state"]])
    stops = hands.stops(actions)
    payoff, luck = (rows[name][stops, actions[stops]] for name in ("payoff", "luck"))
    assert payoff.mean() == pytest.approx(optimal_return(rules, 3), abs=0.012)
    assert (payoff - luck).mean() == pytest.approx(optimal_return(rules, 3), abs=1e-3)


def test_more_hands_extend_the_same_ones():
    few, many = (deal(Rules(decks=2), 3, n, np.random.default_rng(0)) for n in (100, 2000))
    assert (len(few.starts), len(many.starts)) == (100, 2000)
    np.testing.assert_array_equal(few.decisions, many.head(100).decisions)
