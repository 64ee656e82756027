"""The tunables of the learned model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelConfig:
    """
    Attributes:
        most_regressions: The most state variables whose next value gets a regression of its own.
        donor_ranges: How far the search for a donor strays at random. One of them is picked by
            the energy score of the next states that it gives.
        caliper: For a whole number, two expected changes that differ by this much are as far apart
            as two states that differ by 1 (predictive mean matching, Little 1988).
        pessimism: Penalise steps that the logs do not cover (Kidambi et al. 2020).
        neighbours: A step is compared with this many rows that have its action.
        margin: It is wholly unknown once they lie this many usual distances further away than is
            usual. It was chosen on development logs of the inventory and the families.
        avoided: The fewest nearest rows that must lack an action for it to count as avoided. Its
            probability there is then below 3 in as many, with 95% confidence (the rule of three).
            Small logs ask about an eighth of their rows.
        far_out: A change is a jump if it is this many times as unusual as four in five of them.
    """

    most_regressions: int = 8
    donor_ranges: tuple[float, ...] = (3, 30, 300)
    caliper: float = 0.125
    pessimism: bool = True
    neighbours: int = 3
    margin: float = 8.0
    avoided: int = 100
    far_out: float = 5.0
