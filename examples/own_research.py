"""A method and a domain of your own, which `own_research.yaml` names.

snakemake --cores 2 fig_compare --configfile examples/own_research.yaml
"""

from dataclasses import dataclass

import numpy as np

from sfqi import LinearQ, Transitions
from sfqi.domains.domain import Problem
from sfqi.learners.learner import Learner
from sfqi.rl.fitter import Fitter


class Thresholded(Learner):
    """Least squares on the features whose correlation with the targets, over all tasks, beats λ."""

    def prepare(self, designs):
        return ThresholdedFitter(designs)


@dataclass
class ThresholdedFitter(Fitter):
    designs: list  # designs[action][task] holds the features of the rows that took that action

    def fit(self, targets, lam):
        n_actions, n_tasks = len(targets), len(targets[0])
        weights = np.zeros((n_actions, self.designs[0][0].shape[1], n_tasks))
        for action in range(n_actions):
            pairs = list(zip(self.designs[action], targets[action], strict=True))
            kept = np.linalg.norm([x.T @ y for x, y in pairs], axis=0) > lam
            for task, (x, y) in enumerate(pairs):
                weights[action, kept, task] = np.linalg.lstsq(x[:, kept], y)[0]
        return LinearQ.from_weights(weights, np.zeros((n_actions, n_tasks)))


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
