"""A way to make a policy from logs, and the policy that it makes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sfqi.features.guide import supported
from sfqi.nonlinear.averages import LeafAverages
from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.leaves import Leaves
from sfqi.nonlinear.points import Surface
from sfqi.nonlinear.ridge import LevelledRidge
from sfqi.policies.search.habit import usual_action
from sfqi.policies.search.imagining import imagine
from sfqi.regression.arrays import Array
from sfqi.rl.value.bellman import Bellman, FixedPoint, best_of
from sfqi.rl.value.experience import Experience
from sfqi.rl.value.world import World

# An action is well supported if it is logged this often, beside the usual one (Fujimoto et al.).
SUPPORT = 0.3


@dataclass(frozen=True, eq=False)
class Recipe:
    """Fitted Q iteration on the logged steps, among the actions that a guide leaves open.

    Attributes:
        kind: "linear", "smooth", "forest" or "table".
        share: Only actions that the guide rates this high beside its favourite are open. At 0
            there is no guide, and at 1 the guide is the policy. It is the logging policy, unless:
        rule: A guide that is given.
        visited: The guide is planned in the learned model, on these states and tasks too.
    """

    kind: str
    features: Bumps | Leaves
    share: float = 0.0
    rule: Surface | None = None
    visited: tuple[Array, Array] | None = None

    @property
    def name(self) -> str:
        if self.share == 1:
            return "planned" if self.visited else "rule" if self.rule else "copy"
        return self.kind + "+supported" * bool(self.share)

    def prepare(self, experience: Experience) -> Bellman:
        if isinstance(self.features, Leaves):
            return Bellman(experience, LeafAverages(experience.points, self.features))
        # Linear terms beside bumps would let an iteration run away, but one step cannot.
        loops = self.kind == "smooth" and experience.is_sequential
        ridge = LevelledRidge(experience.points, self.features, linear=not loops, pessimistic=loops)
        return Bellman(experience, ridge)

    def guide(self, world: World, start: Surface | None = None) -> Surface | None:
        """Scores, as a surface with one output for each action."""
        if self.name == "copy":
            return usual_action(world)
        if not self.visited:
            return self.rule or (world.behaviour.surface if self.share else None)
        imagined = imagine(world, *self.visited)
        q = self.prepare(imagined).solve(best_of(imagined.next_allowed), start).surface
        offsets = np.repeat(q.offset, imagined.points.n_actions)
        return Surface(q.feature_map, q.weights.swapaxes(2, 3), offsets)

    def solve(self, bellman: Bellman, guide: Surface | None, start: Surface | None) -> "Candidate":
        experience = bellman.experience
        ahead = experience.next_states, experience.points.tasks, experience.next_allowed
        point = bellman.solve(best_of(narrowed(guide, self.share, *ahead)), start)
        return Candidate(self, point, guide)


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    point: FixedPoint
    guide: Surface | None

    def act(self, states: Array, tasks: Array, allowed: Array) -> Array:
        allowed = narrowed(self.guide, self.recipe.share, states, tasks, allowed)
        if (allowed.sum(axis=1) == 1).all():
            return allowed.argmax(axis=1)
        values = self.point.surface.values(states, tasks)[:, :, 0]
        return np.where(allowed, values, -np.inf).argmax(axis=1)

    def led_by(self, world: World, **guidance: Any) -> "Candidate":
        """A guide as the whole policy. Its Q is needed only if it wins, so this one's stands in."""
        recipe = replace(self.recipe, share=1, **guidance)
        return Candidate(recipe, self.point, recipe.guide(world, self.point.surface))


def narrowed(
    guide: Surface | None, share: float, states: Array, tasks: Array, allowed: Array
) -> Array:
    return supported(guide.values(states, tasks)[:, 0], allowed, share) if guide else allowed
