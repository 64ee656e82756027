"""The tunables of the default fit, all in one place."""

from dataclasses import dataclass, field

from sfqi.kernels.config import KernelConfig
from sfqi.nuisance.config import ModelConfig


@dataclass(frozen=True)
class FitConfig:
    """
    Attributes:
        kernels: For every regression.
        model: For the learned model.
        candidates: The policy learners. Of two that tie, the earlier wins.
        linear: The sources' methods, which are candidates too where there are `many_variables`.
            They are made for such states (thesis, chapters 4 and 5).
        threshold: The batch constraint's τ, as in Fujimoto et al. (2019).
        tol: FQI stops when its error is within this share of the largest value.
        synthetic_rows: How many pairs of a state and an action planning asks the model about. A
            larger log gets one for each row.
        n_draws: The next states that the model draws for each pair. With too few, their noise hides
            small differences between the actions (Munos and Szepesvári 2008). A larger log gets
            fewer for each pair, so that their total stays the same, but at least one.
        trial_draws: The same while the candidates are only compared, to save time.
        generations: Of the cross-entropy method, in which the best fifth of a `population`
            sets the next one (de Boer et al. 2005).
        population: See `generations`.
        most_parameters: The largest rule that policy search tunes.
        rollout_steps: The model's steps that judge one candidate in one fold and round.
        rounds: Candidates race for up to this many rounds (Maron and Moore 1994).
        longest_rollout: The most steps of one rollout.
        tie: Values tie if they differ by less than this share of the candidates' range.
        selection_rows: Larger logs choose their candidate on a sample of this many rows.
        most_rows: Larger logs are sampled for the final fit too, whose memory is 10 kB a row.
        fewest_rows: Smaller logs cannot spare half their rows to choose by, and get plain FQI.
        many_variables: See `linear` and `thin`.
        thin: With `many_variables`, and under this many rows for each, only the sources' linear
            methods have guarantees (thesis, Theorem 4.2), and they are used.
    """

    kernels: KernelConfig = field(default_factory=KernelConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    candidates: tuple[str, ...] = ("single", "cloning", "search", "constrained", "fqi", "planning")
    linear: tuple[str, ...] = ("gl_then_fl", "fl")
    threshold: float = 0.3
    tol: float = 1e-3
    synthetic_rows: int = 6000
    n_draws: int = 12
    trial_draws: int = 4
    generations: int = 4
    population: int = 25
    most_parameters: int = 8
    rollout_steps: int = 8000
    rounds: int = 5
    longest_rollout: int = 150
    tie: float = 0.02
    selection_rows: int = 12_000
    most_rows: int = 80_000
    fewest_rows: int = 40
    many_variables: int = 20
    thin: float = 2.0
