"""d3rlpy's DiscreteCQL on the first eight kinds of log, in an environment of its own.

    python -m venv benchmarks/.environments/cql
    benchmarks/.environments/cql/bin/pip install -r benchmarks/environments/cql.txt
    PYTHONPATH=src benchmarks/.environments/cql/bin/python benchmarks/cql.py

It is untuned: two layers of 64 units and 4,000 steps, on all tasks' rows with the task as a one-hot
feature, a learning rate of 0.001 and batches of 64. It is told the stages, and that the
lake's state is a code.
"""

import argparse
import time
from pathlib import Path

import d3rlpy
import numpy as np
import pandas as pd
import torch

from sfqi.domains.families import peers
from sfqi.domains.families.grids import FrozenLake
from sfqi.domains.families.logbook import LOGS, N_TASKS

STEPS = 4000


def encode(family, features, tasks):
    if isinstance(family, FrozenLake):
        features = np.eye(len(family.cells))[features[:, 0].astype(int)]
    return peers.with_task(features, tasks, N_TASKS).astype(np.float32)


def dataset(family, log):
    """d3rlpy takes a row's successor from the row after it, so a cut-off episode gets one more."""
    episodes = []
    for task, (rows, (_, table)) in enumerate(
        zip(peers.transitions(family, log), log.groupby("task"), strict=True)
    ):
        for indices in table.groupby("episode").indices.values():
            part = rows.take(indices)
            extra = int(not part.terminal[-1])
            states = np.vstack([part.features, part.next_features[-1:][:extra]])
            actions, rewards = (
                np.pad(x, (0, extra))[:, None] for x in (part.actions, part.rewards)
            )
            episodes.append(
                d3rlpy.dataset.Episode(
                    encode(family, states, task), actions, rewards.astype(np.float32), not extra
                )
            )
    return d3rlpy.dataset.ReplayBuffer(
        d3rlpy.dataset.InfiniteBuffer(),
        episodes=episodes,
        action_space=d3rlpy.ActionSpace.DISCRETE,
        action_size=len(family.actions),
    )


def run(name, seed, steps):
    kind = LOGS[name]
    family, started = kind.family, time.process_time()
    d3rlpy.seed(seed)
    learner = d3rlpy.algos.DiscreteCQLConfig(
        gamma=family.discount,
        learning_rate=1e-3,
        batch_size=64,
        target_update_interval=100,
        encoder_factory=d3rlpy.models.VectorEncoderFactory([64, 64]),
        observation_scaler=d3rlpy.preprocessing.StandardObservationScaler(),
    ).create(device=False)
    learner.fit(
        dataset(family, kind.log(seed)),
        n_steps=steps,
        n_steps_per_epoch=steps,
        show_progress=False,
        logger_adapter=d3rlpy.logging.NoopAdapterFactory(),
    )
    seconds = time.process_time() - started

    def policy(now):
        return family.surely(
            learner.predict(encode(family, peers.features(family, now), now.tasks))
        )

    return {"log": name, "seed": seed, "score": kind.score(policy), "seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--output", default=Path(__file__).parent / "results" / "cql.csv")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = [run(name, s, arguments.steps) for name in [*LOGS][:8] for s in range(arguments.seeds)]
    pd.DataFrame(rows).round({"score": 3, "seconds": 1}).to_csv(arguments.output, index=False)
