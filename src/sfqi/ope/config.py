"""The tunables of off-policy evaluation."""

from dataclasses import dataclass

from sfqi.kernels.config import KernelConfig

NUISANCES = KernelConfig(batch_rows=300, n_centres=100, centres_per_root=0.6)


@dataclass(frozen=True)
class EvaluationConfig:
    """
    Attributes:
        kernels: The nuisance regressions. They only reduce noise and bias, and get a small budget.
        level: The confidence of an interval.
        n_folds: Folds for cross-fitting (Chernozhukov et al. 2018).
        cuts: In sequential evaluation, the rows are dealt into as many folds as the last number.
            A policy is learned on the folds below each cut, and judged on those up to the next.
        fewest_episodes: A task with fewer has its episodes cut into runs, to have enough units.
        ridge: That of the density ratios is this times the noise's share of the Bellman targets,
        least_ridge: plus this. Both were chosen for coverage, on seeds that no study uses.
        undersmoothing: FQE takes the noise to be this share of what it is, to shed its bias.
        rarest: An action is not covered where its propensity is below this share of uniform.
        most_uncovered: The verdict is withheld if a larger share of decisions is not covered,
        fewest_matches: or if the weights' effective sample size (Kish 1965) is below this.
        lags: The past steps that can be added to a state that is not Markov.
        markov_level: The false alarm rate of a Markov test: at the short lags, and over all lags.
        suspicion: That of the test for a delayed effect which would turn the verdict.
        single_actions: In sequences, the most actions that are tried as the best single one.
        n_rollouts: For the model-based estimate.
        longest_rollout: In steps.
    """

    kernels: KernelConfig = NUISANCES
    level: float = 0.95
    n_folds: int = 4
    cuts: tuple[int, ...] = (1, 2, 3)
    fewest_episodes: int = 5
    ridge: float = 4.0
    least_ridge: float = 0.05
    undersmoothing: float = 0.03
    rarest: float = 0.02
    most_uncovered: float = 0.05
    fewest_matches: int = 10
    lags: int = 3
    markov_level: float = 0.02
    suspicion: float = 0.1
    single_actions: int = 3
    n_rollouts: int = 2000
    longest_rollout: int = 500
