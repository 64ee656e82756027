"""The behaviour policy: the one that wrote the logs."""

from dataclasses import replace

import numpy as np

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.kernel import Inputs, Kernel
from sfqi.kernels.ridge import KernelFit
from sfqi.kernels.structure import regress
from sfqi.rl.batch import Batch


def behaviour_policy(data: Batch, config: KernelConfig, rng: np.random.Generator) -> KernelFit:
    """Least-squares classification (Rifkin et al. 2003). Its `values` estimate π_b(a | s).

    They sum to 1 over the actions, but may stray a little outside [0, 1].
    """
    inputs = Inputs(data.states, 0 * data.actions, data.task_index)
    taken = np.eye(data.n_actions)[data.actions]
    kernel = Kernel.initial(data.states, 1, len(data.tasks), data.schema.variables)
    config = replace(
        config.auxiliary(),
        rotate=False,
        group=False,
        n_steps=2 * config.n_steps,
        n_weights=max(config.n_weights // data.n_actions, 8),
    )
    ridge = regress(kernel, inputs, taken, config, rng)
    weights = [ridge.fit(column).weights for column in taken.T]
    return KernelFit(ridge.features, np.concatenate(weights, axis=1))
