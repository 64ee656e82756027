"""A method and a domain of your own, which `own_research.yaml` names.

snakemake --cores 2 fig_compare --configfile examples/own_research.yaml
"""

from dataclasses import dataclass

import numpy as np

from sfqi import Fitter, Learner, LinearQ, Problem, Transitions


class Thresholded(Learner):
    """Least squares on the features whose covariance with the targets, over all tasks, beats λ.

    It fits an intercept, as the built-in methods do in a comparison.
    """

    def prepare(self, designs):
        return ThresholdedFitter(designs)


@dataclass
class ThresholdedFitter(Fitter):
    designs: list  # designs[action][task] holds the features of the rows that took that action

    def scores(self, action, targets):
        pairs = zip(self.designs[action], targets[action], strict=True)
        return np.linalg.norm([x.T @ (y - y.mean()) for x, y in pairs], axis=0)

    def largest_lam(self, targets):
        """Where a search for λ from the logs starts."""
        return max(self.scores(action, targets).max() for action in range(len(targets)))

    def fit(self, targets, lam):
        n_actions, n_tasks = len(targets), len(targets[0])
        weights = np.zeros((n_actions, self.designs[0][0].shape[1], n_tasks))
        biases = np.zeros((n_actions, n_tasks))
        for action in range(n_actions):
            kept = self.scores(action, targets) > lam
            for task, (x, y) in enumerate(zip(self.designs[action], targets[action], strict=True)):
                centre = x[:, kept].mean(axis=0)
                slopes = np.linalg.lstsq(x[:, kept] - centre, y - y.mean())[0]
                weights[action, kept, task] = slopes
                biases[action, task] = y.mean() - centre @ slopes
        return LinearQ.from_weights(weights, biases)


@dataclass
class Offers:
    """Accept or decline one offer. Its profit depends on two features, differently in each task."""

    n_features: int = 20

    def draw(self, n_tasks, n_rows, seed):
        rng = np.random.default_rng(seed)
        slopes = rng.normal(size=(n_tasks, 2))
        tasks = []
        for slope in slopes:
            offers, accepted = rng.normal(size=(n_rows, self.n_features)), np.arange(n_rows) % 2
            rewards = accepted * (offers[:, :2] @ slope + rng.normal(0, 0.5, n_rows))
            tasks.append(Transitions(offers, accepted, rewards, offers, terminal=np.ones(n_rows)))
        unseen = rng.normal(size=(2000, self.n_features))
        profits = slopes @ unseen[:, :2].T

        def regret(q):
            accepted = np.array([q.act(task, unseen) for task in range(n_tasks)])
            return np.mean(np.maximum(profits, 0) - accepted * profits)

        return Problem(tasks, discount=0, regret=regret)
