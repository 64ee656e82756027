"""The tests by which a log is checked against itself. They know nothing of columns."""

from statistics import NormalDist

import numpy as np
import pandas as pd

# A pattern counts if chance would give it less often than this.
UNLIKELY = 1e-4
FEW = 10


def terms(values: np.ndarray, is_category: bool = False) -> np.ndarray:
    """Rows × terms: a number's rank and its distance from the middle, or the common categories."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    if is_category or codes.max() < 2:
        return 1.0 * (codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:FEW])
    ranks = pd.Series(values).rank(pct=True).fillna(0.5).to_numpy()
    return np.column_stack([ranks, np.abs(ranks - 0.5), np.isnan(values)])


def centred(terms: np.ndarray, strata: np.ndarray) -> np.ndarray:
    return terms - pd.DataFrame(terms).groupby(strata).transform("mean").to_numpy()


def score(
    residuals: np.ndarray, variances: np.ndarray, terms: np.ndarray, units: np.ndarray | None = None
) -> float:
    """The largest |z| of Rao's score test over `terms`.

    Each has the larger of its null variance and the one that is robust to clustering in `units`.
    """
    products = residuals * terms.T
    sums = products if units is None else np.array([np.bincount(units, p) for p in products])
    variance = np.maximum((variances * terms.T**2).sum(axis=1), (sums**2).sum(axis=1))
    return float((np.abs(products.sum(axis=1)) / np.sqrt(variance + 1e-9)).max())


def critical(n_tests: int) -> float:
    """The |z| that is UNLIKELY, with Bonferroni's correction."""
    return -NormalDist().inv_cdf(UNLIKELY / 2 / max(n_tests, 1))


def binomial_tail(hits: np.ndarray, chance: float) -> float:
    """Chernoff's bound on the probability of so many hits."""
    share, chance = np.clip([hits.mean(), chance], 1e-6, 1 - 1e-6)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return float(np.exp(-len(hits) * divergence)) if share > chance else 1.0


def is_associated(events: np.ndarray, terms: np.ndarray, strata: np.ndarray) -> bool:
    """Whether any of the 0/1 `events` (rows × kinds) goes with a term, within strata."""
    residuals, terms = centred(1.0 * events, strata), centred(terms, strata)
    variances = (events - residuals) * (1 - events + residuals)
    largest = max(score(*each, terms) for each in zip(residuals.T, variances.T, strict=True))
    return largest > critical(events.shape[1] * terms.shape[1])


def last_rewards_differ(
    rewards: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    ranks: np.ndarray,
    ends: np.ndarray,
) -> bool:
    """Whether neither the states nor the trend account for the rewards at the `ends` of episodes.

    Rows are in order, and `ranks` are their places in their episodes. Each last row is paired with
    the one before it, on the errors of a ridge regression that is cross-fitted to the inner rows.
    """
    inner = np.append(ranks[1:] > 0, False)
    if not (inner.any() and ends.any()):
        return False
    low, high = rewards[inner].min(), rewards[inner].max()
    beyond = (np.abs(rewards[ends] - (low + high) / 2) > high - low).sum()
    is_flat = low == high and (low == 0 or inner.sum() >= FEW)
    if beyond and (is_flat or ends.mean() ** beyond < 10 * UNLIKELY):
        return True
    lasts = np.flatnonzero(ends & (ranks > 0))
    if len(lasts) < FEW:
        return False
    design = (states - states[inner].mean(axis=0)) / np.maximum(states.std(axis=0), 1e-9)
    # Far from the inner rows, an error says more of the regression than of the reward.
    reach = (design[:, states[inner].std(axis=0) > 0] ** 2).sum(axis=1)
    near = lasts[reach[lasts] <= np.quantile(reach[inner], 0.95)]
    lasts = near if len(near) >= max(FEW, len(lasts) / 4) else lasts
    design = np.column_stack([design, np.ones(len(design))])
    errors, folds = rewards - rewards[inner].mean(), np.cumsum(ranks == 0) % 2
    for parts in (folds, 2 * np.minimum(actions, FEW) + folds):
        targets = errors.copy()
        for part in np.unique(parts):
            x, y = (each[inner & (parts == part ^ 1)] for each in (design, targets))
            weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]) * x.shape[1] / 10, x.T @ y)
            errors[parts == part] -= design[parts == part] @ weights
    spread, steps, longer = rewards.std(), np.diff(rewards, prepend=0), lasts[ranks[lasts] > 1]
    off_trend = len(longer) < FEW or _grows(steps[longer], steps[longer - 1], spread, 2)
    return off_trend and _grows(errors[lasts], errors[lasts - 1], spread, critical(2))


def _grows(last: np.ndarray, before: np.ndarray, spread: float, z: float) -> bool:
    """Paired tests of a shift and of a wider spread, which must also be large enough to matter."""
    noise, shift = before.var() + 0.1 * spread**2, last - before
    pairs = (shift * np.sign(shift.mean()), 0.3 * noise**0.5), (last**2 - before**2, 0.6 * noise)
    return any(d.mean() > max(least, z * d.std() / len(d) ** 0.5) for d, least in pairs)


def separates(values: np.ndarray, actions: np.ndarray, is_category: bool) -> str | None:
    """Whether one "value" of a column means one action, or "all" values or ranges have theirs."""
    sizes, codes = np.bincount(actions), pd.factorize(values, use_na_sentinel=False)[0]
    if (sizes >= FEW).sum() < 2:
        return None
    for code in np.argsort(-np.bincount(codes), kind="stable")[:3]:
        own = actions[codes == code]
        action = np.bincount(own).argmax()
        slips = len(own) + sizes[action] - 2 * (own == action).sum()
        # An amount that is 0 without the treatment may have a few slips.
        if (
            len(own) >= FEW
            and slips <= (codes.max() > 2) * min(len(own), len(codes) - len(own)) / 100
        ):
            return "value"
        # So may one that only some of the arms have.
        if codes.max() > 2 * FEW and len(own) == sizes[np.unique(own)].sum() >= 2 * FEW <= len(
            codes
        ) - len(own):
            return "value"
    if len(pd.unique(codes * len(sizes) + actions)) > codes.max() + 1:
        return None
    n_runs = np.count_nonzero(np.diff(actions[np.argsort(values, kind="stable")])) + 1
    in_ranges = n_runs == np.count_nonzero(sizes) and not is_category
    return "all" if in_ranges or codes.max() < len(codes) / FEW else None


def alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two columns differ in nothing but their labels, of which each has several rows."""
    codes, others = (pd.factorize(each, use_na_sentinel=False)[0] for each in (first, second))
    return 0 < codes.max() < len(codes) / 5 and np.array_equal(codes, others)


def is_return(values: np.ndarray, rewards: np.ndarray, ids: np.ndarray) -> bool:
    """Whether a column tells what each episode pays in all, or from each row on at any discount."""
    totals = np.bincount(ids, rewards)[ids]
    if ids[-1] + 1 < FEW or ids[-1] + 1 == len(ids) or not np.ptp(totals):
        return False
    if len(set(totals)) <= (ids[-1] + 1) / 5 and alike(values, totals):
        return True
    rest, following = values - rewards, np.append(values[1:] * (np.diff(ids) == 0), 0)
    discount, tolerance = rest @ following / (following @ following or 1), 1e-3 * np.ptp(values)
    is_to_go = 0.1 < discount < 1.01 and np.abs(rest - discount * following).max() < tolerance
    return bool(is_to_go or np.abs(values - totals).max() < tolerance)
