"""The tunables of kernel regression."""

from dataclasses import dataclass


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
        most_groups: The most groups of tasks that are tried.
        most_rotated: The most variables that a full metric is learned for.
    """

    select: bool = True
    rotate: bool = True
    group: bool = True
    nonlinear: bool = True
    batch_rows: int = 500
    n_steps: int = 16
    learning_rate: float = 0.7
    n_centres: int = 150
    centres_per_root: float = 3.0
    n_weights: int = 1000
    centre_rows: int = 5
    least_noise: float = 1e-4
    most_groups: int = 4
    most_rotated: int = 50
