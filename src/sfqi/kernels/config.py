"""The tunables of kernel regression."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class KernelConfig:
    """What the marginal likelihood does not set. Most are budgets of time, not of fit.

    Attributes:
        select: Learn a diagonal metric, by automatic relevance determination (Neal 1996).
        rotate: Then learn a full one, by the MTFL update (Argyriou et al. 2008; thesis §5.3).
        group: Let the tasks fall into groups (Bakker and Heskes 2003).
        nonlinear: Add a Matérn 3/2 kernel to the linear one (Rasmussen and Williams 2006, §4.2).
        batch_rows: The rows of one stochastic gradient of the likelihood (Chen et al. 2020).
        n_steps: Steps of Adam (Kingma and Ba 2015) on the logarithms of the hyperparameters.
        learning_rate: Adam's first step, which falls to a fifth by the last.
        n_centres: The most Nyström centres (Williams and Seeger 2001). Large logs get √n times
            `centres_per_root` if that is more, the order that Rudi et al. (2015) show to suffice.
        centres_per_root: See `n_centres`.
        n_weights: The most weights that all tasks share. The solve is cubic in them.
        centre_rows: A centre is the mean of at least this many rows, so that it discloses none.
        least_noise: The least noise, as a share of the targets' variance. It keeps solves stable.
        least_gain: A variable must also cut the unexplained variance by this share.
        most_groups: The most groups of tasks that are tried.
        most_rotated: The most variables that a full metric is learned for.
    """

    select: bool = True
    rotate: bool = True
    group: bool = True
    nonlinear: bool = True
    batch_rows: int = 400
    n_steps: int = 16
    learning_rate: float = 0.7
    n_centres: int = 100
    centres_per_root: float = 2.0
    n_weights: int = 1000
    centre_rows: int = 5
    least_noise: float = 1e-4
    least_gain: float = 0.0
    most_groups: int = 4
    most_rotated: int = 50

    def draft(self) -> Self:
        """With half the centres, for fits that are only compared or only supply targets."""
        halved = self.n_centres // 2, self.centres_per_root / 2
        return replace(self, n_centres=halved[0], centres_per_root=halved[1])

    def auxiliary(self) -> Self:
        """For the many regressions of a model, in which faint effects are not worth their cost."""
        return replace(self.draft(), batch_rows=2 * self.batch_rows // 3, least_gain=0.01)
