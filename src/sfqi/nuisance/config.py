"""The tunables of the learned model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelConfig:
    """
    Attributes:
        most_regressions: The most state variables whose next value gets a regression of its own.
        donor_ranges: How far the search for a donor strays at random. One of them is picked by
            the energy score of the next states that it gives.
        pessimism: Penalise steps that the logs do not cover (Kidambi et al. 2020).
        neighbours: An action is unsupported where this many nearest rows lack it. If so, its
            probability there is below 3 in as many, with 95% confidence (the rule of three).
            Small logs ask an eighth of their rows.
        far_out: A change is a jump if it is this many times as unusual as four in five of them.
    """

    most_regressions: int = 8
    donor_ranges: tuple[float, ...] = (3, 30, 300)
    caliper: float = 0.125
    pessimism: bool = True
    neighbours: int = 3
    margin: float = 8.0
    far_out: float = 5.0
