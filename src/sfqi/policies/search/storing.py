"""Between a log and the search's arrays, and from its winner to a model."""

from dataclasses import replace

import numpy as np

from sfqi.features.guide import Guide
from sfqi.features.learned import LearnedBasis
from sfqi.logs.errors import counted, listing
from sfqi.logs.log import Log
from sfqi.nonlinear.layout import Layout
from sfqi.nonlinear.points import Points, Surface, are_ordered
from sfqi.policies.model import Model
from sfqi.policies.sampling import experience_of
from sfqi.policies.search.recipes import Candidate
from sfqi.policies.settings import FitSettings
from sfqi.policies.training import record, spreads
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Clip
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.value.experience import Experience

# Larger logs are sampled for the final fit, whose memory grows by about 25 kB a row.
REFIT_ROWS = 80_000
POLICIES = {
    "copy": "The policy takes the logging policy's usual action, going by {}.",
    "rule": "The policy is one linear rule in {}, tuned in a model of the logs.",
    "planned": "The policy was planned in a model of the logs, and goes by {}.",
}
SHAPES = {
    "linear": "a linear function of {}",
    "smooth": "a smooth function of {}",
    "forest": "an average over similar logged states, told apart by {}",
    "table": "a table with a row for each value of {}",
}


def known_actions(log: Log) -> Array:
    """Tasks × actions. An amount that a task never logged is known from its neighbours."""
    return (log.counts().to_numpy() > 0) | are_ordered(log.amounts)


def restricted(log: Log, layout: Layout, discount: float, clip: Clip, known: Array) -> Experience:
    """The log's rows, in which only known actions count as allowed."""
    experience = experience_of(log, layout, discount, clip)
    usable = known[experience.points.tasks]
    allowed = experience.allowed & usable
    allowed[np.arange(len(experience)), experience.points.actions] |= ~allowed.any(axis=1)
    return replace(experience, allowed=allowed, next_allowed=experience.next_allowed & usable)


def as_linear_q(surface: Surface, known: Array) -> LinearQ:
    biases = np.full(known.T.shape, surface.offset[0])
    return LinearQ.from_weights(surface.weights[..., 0].T, biases, known.T)


def as_model(
    candidate: Candidate, log: Log, settings: FitSettings, layout: Layout, points: Points
) -> Model:
    recipe, point = candidate.recipe, candidate.point
    basis, guide = LearnedBasis.of(log.features, layout, point.surface.feature_map), None
    if candidate.guide:
        imitates = not (recipe.rule or recipe.visited)
        guide = Guide.of(log.features, layout, candidate.guide, recipe.share, imitates)
    unsettled = "fitted Q iteration had not settled when it stopped, so Q is approximate"
    clip = settings.clip if isinstance(settings.clip, bool) else list(settings.clip)
    training = record(
        log,
        method=recipe.name,
        lam=0.0,
        settings={"shared_mean": None, "clip": clip, "standardize": True, "seed": settings.seed},
        status="converged" if point.settled else "max_iterations",
        changes=point.changes,
        solver_converged=True,
        spreads=spreads([basis.feature_map.features(points.states[:: 1 + len(points) // 2000])]),
        warnings=[unsettled] * (not point.settled),
        description=_describe(candidate, basis, guide, points),
    )
    q = as_linear_q(point.surface, known_actions(log))
    model = Model.of(log, settings.discount, settings.clip, settings.horizon, basis, q, training)
    return replace(model, guide=guide)


def _describe(
    candidate: Candidate, basis: LearnedBasis, guide: Guide | None, points: Points
) -> str:
    recipe, sentences = candidate.recipe, []
    if guide and guide.share == 1:
        goes_by = listing(guide.basis.used) or "the task alone"
        sentences.append(POLICIES[recipe.name].format(goes_by))
    shape = SHAPES[recipe.kind].format(listing(basis.used) or "the task and the action alone")
    unused = len(basis.widths) + basis.uses_step - len(basis.used)
    others = f" ({counted(unused, 'other variable')} left out)" * bool(unused)
    sentences.append(f"Q is {shape}{others}.")
    if points.is_ordered and recipe.kind in ("linear", "smooth"):
        sentences.append("Neighbouring amounts of the action share what they learn.")
    if guide and guide.share < 1:
        sentences.append("The policy keeps to actions that the logs often take in similar states.")
    return " ".join(sentences)
