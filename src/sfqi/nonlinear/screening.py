"""Find the few variables that a target depends on, among many.

Forward selection builds a model of products of simple terms: a variable, its size, its tails, an
action, a task. A product enters if its correlation with the residual passes a test that allows for
the number of products tried, and for noise that differs between rows.
"""

from collections import Counter

import numpy as np
from scipy.special import chdtri, ndtri

from sfqi.nonlinear.bumps import code_values
from sfqi.nonlinear.points import Points
from sfqi.regression.arrays import Array

FALSE_ALARM = 0.02
MOST_TERMS = 40
TERMS_A_PASS = 4
# The search ends once no more than this share of the variance is left.
EXPLAINED = 2e-4
MOST_INDICATORS = 16
# A column, and the variables that it is made of.
Term = tuple[Array, frozenset[int]]


class Screening:
    """If `staged`, the last variable is a stage, with which any effect may change."""

    def __init__(self, points: Points, variables: list[int], staged: bool = False) -> None:
        self.points = points
        terms = [
            (atom, j) for j in variables for atom in _atoms(points.states[:, j], j in points.codes)
        ]
        self.atoms = _standardised(np.reshape([atom for atom, _ in terms], (-1, len(points))))
        self.squares, self.owners = self.atoms**2, np.array([j for _, j in terms], dtype=int)
        self.linear = np.flatnonzero(np.diff(self.owners, prepend=-1))
        self.contrasts = _contrasts(points.actions, points.amounts if points.is_ordered else None)
        ones, tasks = np.ones((1, len(points)), np.float32), _contrasts(points.tasks, None)
        self.contexts = np.vstack([ones, self.contrasts, tasks[:8]])
        self.parents: list[Term] = [(context, frozenset()) for context in self.contexts]
        for atom in self.atoms[self.owners == variables[-1]][:5] if staged else ():
            products = atom * self.contexts[: 1 + len(self.contrasts)]
            self.parents += [(product, frozenset(variables[-1:])) for product in products]
        self.cells = points.tasks * points.n_actions + points.actions

    def explain(self, target: Array) -> tuple[dict[int, float], Array]:
        """The share of the variance that each selected variable explains, and the residual."""
        shares: Counter = Counter()
        if not np.ptp(target) or not len(self.atoms):
            return {}, target - target.mean()
        model = _Model(target)
        for context in self.contexts:
            model.add(context)
        start = model.left
        parents = list(self.parents)
        for _ in range(MOST_TERMS // TERMS_A_PASS):
            if model.left < EXPLAINED * start:
                break
            found = self._best(parents, model.residual) or self._best(self._pairs(), model.residual)
            if not found:
                break
            for (parent, sources), atom in found:
                sources, term = sources | {int(self.owners[atom])}, parent * self.atoms[atom]
                # An earlier term of this pass may have explained what this one would.
                if (gain := model.add(term, self._threshold(self.contexts))) > 0:
                    shares.update(dict.fromkeys(sources, gain / start))
                    own = self.atoms[atom], frozenset({int(self.owners[atom])})
                    parents += [own, (term, sources)]
                    parents += [(own[0] * contrast, own[1]) for contrast in self.contrasts[:2]]
        shares.update(self._differing_slopes(model.residual, start))
        return dict(shares.most_common()), model.residual

    def _pairs(self) -> list[Term]:
        """Parents for a last look: two variables that matter only together."""
        return [
            (self.atoms[atom] * context, frozenset({int(self.owners[atom])}))
            for context in self.contexts[: 2 if len(self.contrasts) else 1]
            for atom in self.linear
        ]

    def _threshold(self, parents: list[Term] | Array) -> float:
        return float(-ndtri(FALSE_ALARM / (2 * len(parents) * len(self.atoms))))

    def _best(self, parents: list[Term], residual: Array) -> list[tuple[Term, int]]:
        columns = np.array([column for column, _ in parents])
        weighted = columns * residual
        sums = weighted @ self.atoms.T
        sizes = columns**2 @ self.squares.T + 1e-9
        # Rows that happen to hold none of some rare event would seem to have no noise.
        noise = np.maximum(weighted**2 @ self.squares.T, sizes * residual.var())
        significant = sums**2 > self._threshold(parents) ** 2 * noise
        places = np.argwhere(significant)[np.argsort(-(sums**2 / sizes)[significant])]
        _, firsts = np.unique(self.owners[places[:, 1]], return_index=True)
        return [(parents[row], atom) for row, atom in places[np.sort(firsts)[:TERMS_A_PASS]]]

    def _differing_slopes(self, residual: Array, variance: float) -> dict[int, float]:
        """Variables whose slope differs by task and action, as the Group Lasso would find them."""
        found = {}
        for atom in self.linear:
            products = self.atoms[atom] * residual
            sums, noise = np.bincount(self.cells, products), np.bincount(self.cells, products**2)
            scores = sums[noise > 0] ** 2 / noise[noise > 0]
            if scores.sum() > chdtri(len(scores), FALSE_ALARM / len(self.linear) / 5):
                explained = (scores.sum() - len(scores)) * residual.var()
                found[int(self.owners[atom])] = float(explained / variance)
        return found


class _Model:
    """Least squares that grows by one column at a time."""

    def __init__(self, target: Array) -> None:
        self.residual = _standardised(target[None])[0]
        self.basis = np.zeros((0, len(target)), np.float32)

    @property
    def left(self) -> float:
        return float(self.residual @ self.residual)

    def add(self, column: Array, least_score: float = 0.0) -> float:
        """The fall in the squared error; 0 if the column is left out."""
        new = column - (self.basis @ column) @ self.basis
        if new @ new <= 1e-6 * (column @ column):
            return 0.0
        new /= np.linalg.norm(new)
        products = new * self.residual
        if abs(slope := products.sum()) < least_score * np.linalg.norm(products):
            return 0.0
        self.basis, self.residual = np.vstack([self.basis, new]), self.residual - slope * new
        return float(slope**2)


def _atoms(values: Array, is_code: bool) -> list[Array]:
    """Simple functions of one variable, the linear one first."""
    distinct = np.unique(values)
    if len(distinct) <= 2:
        return [values][: len(distinct) - 1]
    if is_code:
        return [values == value for value in code_values(values, True)]
    if len(distinct) <= MOST_INDICATORS:
        return [values, *(values == value for value in distinct)]
    least, low, lower, middle, upper, high, most = np.quantile(
        values, [0.002, 0.05, 0.3, 0.5, 0.7, 0.95, 0.998]
    )
    atoms = [values.clip(least, most), np.abs(values.clip(least, most) - middle), values <= low]
    atoms += [values >= high, values > middle, np.sign(values - middle) * (values > lower)]
    atoms[-1] = atoms[-1] * (values < upper)
    return [atom for atom in atoms if atom.min() != atom.max()]


def _contrasts(labels: Array, amounts: Array | None) -> Array:
    if amounts is not None:
        linear = _standardised(amounts[labels][None])
        return _standardised(np.vstack([linear, linear**2]))
    present, counts = np.unique(labels, return_counts=True)
    common = present[np.argsort(-counts, kind="stable")][:MOST_INDICATORS]
    # Of two labels, one tells all.
    return _standardised(common[: len(common) - (len(common) <= 2), None] == labels)


def _standardised(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True)
    spreads = centred.std(axis=1, keepdims=True)
    return (centred / np.where(spreads > 0, spreads, 1)).astype(np.float32)
