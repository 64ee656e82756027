"""A way to make a policy from logs, and the policy that it makes."""

from dataclasses import dataclass, replace

import numpy as np

from sfqi.features.guide import supported
from sfqi.nonlinear.averages import LeafAverages
from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.leaves import Leaves
from sfqi.nonlinear.points import Smoother, Surface
from sfqi.nonlinear.ridge import LevelledRidge
from sfqi.policies.search.imagining import imagine
from sfqi.regression.arrays import Array
from sfqi.rl.value.bellman import Bellman, FixedPoint, best_of
from sfqi.rl.value.experience import Experience
from sfqi.rl.value.world import World

# An action is well supported if it is logged this often, beside the usual one (Fujimoto et al.).
SUPPORT = 0.3


@dataclass(frozen=True, eq=False)
class Recipe:
    """Fitted Q iteration on some features.

    Attributes:
        kind: "linear", "smooth", "forest" or "table".
        share: Only actions that `rule`, or else the logging policy, rates this high beside its
            favourite are taken. At 1 the policy is that rule, or a copy of the logs.
        visited: If given, Q is fitted to the learned model's steps from the logged states and
            from these states and tasks, and not to the logged steps.
    """

    kind: str
    features: Bumps | Leaves
    share: float = 0.0
    rule: Surface | None = None
    visited: tuple[Array, Array] | None = None

    @property
    def name(self) -> str:
        if self.share == 1:
            return "rule" if self.rule else "copy"
        return self.kind + "+planned" * bool(self.visited) + "+supported" * bool(self.share)

    def smoother(self, experience: Experience) -> Smoother:
        points = experience.points
        if isinstance(self.features, Leaves):
            return LeafAverages(points, self.features)
        # Linear terms beside bumps would let an iteration run away, but one step cannot.
        loops = self.kind == "smooth" and experience.is_sequential
        return LevelledRidge(points, self.features, linear=not loops, pessimistic=loops)

    def prepare(self, world: World) -> Bellman:
        experience = imagine(world, *self.visited) if self.visited else world.experience
        return Bellman(experience, self.smoother(experience))

    def cook(
        self, world: World, start: Surface | None = None, bellman: Bellman | None = None
    ) -> "Candidate":
        """`bellman` may come from a recipe that differs only in `share`."""
        bellman = bellman or self.prepare(world)
        guide = self.rule or (world.behaviour.surface if self.share else None)
        experience = bellman.experience
        allowed = narrowed(
            guide,
            self.share,
            experience.next_states,
            experience.points.tasks,
            experience.next_allowed,
        )
        return Candidate(self, bellman.solve(best_of(allowed), start), guide)

    def held_to(self, share: float, rule: Surface | None = None) -> "Recipe":
        return replace(self, share=share, rule=rule)


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    point: FixedPoint
    guide: Surface | None

    def act(self, states: Array, tasks: Array, allowed: Array) -> Array:
        allowed = narrowed(self.guide, self.recipe.share, states, tasks, allowed)
        return np.where(allowed, self.point.surface.values(states, tasks)[:, :, 0], -np.inf).argmax(
            1
        )


def narrowed(
    guide: Surface | None, share: float, states: Array, tasks: Array, allowed: Array
) -> Array:
    return supported(guide.values(states, tasks)[:, 0], allowed, share) if guide else allowed
