"""The weights that make logged rows stand for another policy's."""

import numpy as np
from scipy.optimize import isotonic_regression

from sfqi.kernels.nystrom import Nystrom, matern
from sfqi.kernels.ridge import by_label
from sfqi.regression.arrays import Array

# The prior scale of the constant feature: large, so that the weights' total is as it must be.
CONSTANT = 30.0


def calibrated(scores: Array, outcomes: Array) -> Array:
    """P(outcome | score) for each row, by isotonic regression (van der Laan et al. 2025).

    As a propensity it is above 0 wherever the outcome occurred, and its inverse has mean 1 there.
    """
    index, counts = np.unique(scores, return_inverse=True, return_counts=True)[1:]
    return isotonic_regression(np.bincount(index, outcomes) / counts, weights=counts).x[index]


def balancing_features(nystrom: Nystrom, states: Array) -> Array:
    """Features whose inner product is the sum of a constant, a linear and a Matérn kernel."""
    x = nystrom.standardise(states)
    places = x @ nystrom.metric
    values, vectors = np.linalg.eigh(matern(nystrom.centres, nystrom.centres))
    kept = values > 1e-8 * values.max(initial=0)
    smooth = matern(places, nystrom.centres) @ (vectors[:, kept] / np.sqrt(values[kept]))
    linear = x / max(x.shape[1], 1) ** 0.5
    return np.hstack([np.full((len(states), 1), CONSTANT), linear, smooth])


def density_ratios(
    ratios: Array, now: Array, ahead: Array, tasks: Array, starts: Array, ridge: float
) -> Array:
    """T × features: the coefficients of ω(s), by minimax weight learning (Uehara et al. 2020).

    The marginal density ratio ω is linear in the features φ. With the weights w = ω π / π_b it
    solves the balance equation of the discounted occupancy, Σ w (φ(s) − γ φ(s′)) = E φ(s₀).
    That is solved for all tasks together, then corrected in each, and then for all again.

    Args:
        ratios: n, π / π_b, over the number of rows in the task. All are above 0.
        now: n × features, φ(s).
        ahead: n × features, γ φ(s′), which is 0 where the episode ends.
        tasks: n.
        starts: T × features, E φ(s₀). It is 0 for a task that is left out.
        ridge: The price of large weights, against that of imbalance.
    """
    coefficients, flows = np.zeros(starts.shape), now - ahead

    def correct(rows: Array | slice, among: int | slice) -> None:
        mean = ratios[rows].mean()
        weighted = now[rows].T * (ratios[rows] / mean)
        gram = weighted @ now[rows] + ridge * np.eye(len(weighted))
        whitening = np.linalg.inv(np.linalg.cholesky(gram)).T
        moments = whitening.T @ (weighted @ flows[rows])
        weights = ratios[rows] * np.einsum("ij,ij->i", now[rows], coefficients[tasks[rows]])
        imbalance = np.atleast_2d(starts[among]).sum(axis=0) - weights @ flows[rows]
        system = moments @ moments.T + ridge * np.eye(len(moments))
        coefficients[among] += whitening @ np.linalg.solve(system, moments @ imbalance) / mean

    every = slice(None)
    correct(every, every)
    if len(starts) > 1:
        for task, rows in by_label(tasks):
            correct(rows, task)
        correct(every, every)
    return coefficients
