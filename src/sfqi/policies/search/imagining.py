"""Steps of the learned model, for every allowed action in each of many states.

Logs show one action in a state, so errors in Q differ between actions and swamp small differences
in their worth. Imagined steps show all actions in the same states, where those errors cancel.
"""

from dataclasses import replace

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Experience
from sfqi.rl.value.rollouts import hazards
from sfqi.rl.value.world import World

LEAST_ROWS = 8000


def imagine(world: World, visited: Array, visited_tasks: Array) -> Experience:
    """Two thirds of the states are logged ones. A step outside the logs may end, and badly."""
    logged, rng = world.experience, np.random.default_rng(0)
    count = max(LEAST_ROWS, len(logged)) // logged.points.n_actions
    own = np.resize(rng.permutation(len(logged)), 2 * count // 3 + 1)
    others = np.resize(rng.permutation(len(visited)), count // 3)
    states = np.vstack([logged.points.states[own], visited[others]])
    tasks = np.append(logged.points.tasks[own], visited_tasks[others])
    order = np.argsort(tasks, kind="stable")
    nearest, strangeness = world.coverage.locate(states[order])
    allowed = logged.allowed[nearest]
    rows, actions = np.nonzero(allowed)
    points = replace(
        logged.points, states=states[order][rows], actions=actions, tasks=tasks[order][rows]
    )
    luck = rng.random(len(states))[rows]
    outcome = world.simulator.step(points.states, actions, points.tasks, luck)
    hazard = hazards(world, nearest[rows], strangeness[rows], actions)
    return replace(
        logged,
        points=points,
        rewards=(1 - hazard) * outcome.rewards + hazard * world.worst(logged.discount),
        next_states=outcome.next_states,
        survival=(1 - hazard) * outcome.survival,
        allowed=allowed[rows],
        next_allowed=logged.allowed[world.coverage.locate(outcome.next_states)[0]],
        episodes=np.arange(len(rows)) // logged.lengths.max(),
        propensities=None,
    )
