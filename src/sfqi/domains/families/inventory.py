"""Inventory control: ordered actions, random demand, and no end."""

import numpy as np
from scipy.special import pdtrc

from sfqi.domains.families.family import Situation
from sfqi.domains.families.finite import FiniteFamily, Tables
from sfqi.regression.arrays import Array

CAPACITY = 15
PRICE, UNIT_COST, ORDER_COST, HOLDING_COST = 3.0, 1.0, 2.0, 0.3


class Inventory(FiniteFamily):
    """An order arrives at once. Demand is Poisson with a mean of 2 + 0.5 t, and unmet is lost."""

    variables, actions, discount, time_limit = ("stock",), (0, 2, 4, 6, 8), 0.9, 30
    starts, ends = np.full(CAPACITY + 1, 1 / (CAPACITY + 1)), np.zeros(CAPACITY + 1, dtype=bool)

    def observe(self, states: Array) -> Array:
        return states[:, None]

    def tables(self, level: float) -> Tables:
        stock, order, left = np.ix_(range(CAPACITY + 1), self.actions, range(CAPACITY + 1))
        sold = np.minimum(stock + order, CAPACITY) - left

        def demand_reaches(amount: Array) -> Array:
            return np.where(amount > 0, pdtrc(np.maximum(amount - 1, 0), 2 + 0.5 * level), 1)

        costs = UNIT_COST * order + ORDER_COST * (order > 0) + HOLDING_COST * left
        chances = demand_reaches(sold) - (left > 0) * demand_reaches(sold + 1)
        return Tables(chances, PRICE * sold - costs)

    def overstock(self, now: Situation) -> Array:
        """Order up to 12 every day."""
        return self.surely(np.clip((13 - now.states) // 2, 0, len(self.actions) - 1))
