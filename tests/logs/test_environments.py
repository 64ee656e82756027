import numpy as np
import pytest

from sfqi.logs.environments import collect
from sfqi.logs.errors import LogError
from sfqi.logs.log import read_logs

gymnasium = pytest.importorskip("gymnasium")


def test_collected_transitions_follow_the_environment():
    environments = {"short": gymnasium.make("CartPole-v1", max_episode_steps=5)}
    environments["long"] = gymnasium.make("CartPole-v1")
    frame = collect(environments, 100, seed=1)
    assert frame.equals(collect(environments, 100, seed=1))
    log = read_logs(frame)
    long, short = log.transitions
    assert not short.terminal.any() and short.episodes.max() == 19
    # The cart moves by 0.02 s of its velocity, and falls at 12 degrees.
    moved = long.features[:, 0] + 0.02 * long.features[:, 1]
    going = ~long.terminal
    np.testing.assert_allclose(long.next_features[going, 0], moved[going], atol=1e-6)
    fallen = frame[frame.task == "long"].next_state_2.abs() > np.radians(12)
    assert fallen.any() and long.terminal.tolist() == fallen.tolist()


def test_a_list_of_environments_is_a_source():
    log = read_logs([gymnasium.make("FrozenLake-v1") for _ in range(2)])
    assert (log.tasks, len(log.actions), len(log.features)) == (["0", "1"], 4, 16)
    assert (log.transitions[0].features.sum(axis=1) == 1).all()
    worded = gymnasium.make("CartPole-v1")
    worded.action_space = gymnasium.spaces.Text(5)
    with pytest.raises(LogError, match="must be Discrete"):
        read_logs([worded])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1"])
def test_a_minari_dataset(name, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    environment = gymnasium.make(name)
    space, buffers, expected = environment.observation_space, [], []
    for episode in range(3):
        seen, rewards, done = [environment.reset(seed=episode)[0]], [], False
        while not done:
            observation, reward, done, _, _ = environment.step(1)
            expected.append([*gymnasium.spaces.flatten(space, seen[-1]), reward, done])
            seen.append(observation)
            rewards.append(reward)
        n_steps = len(rewards)
        buffers.append(
            EpisodeBuffer(
                observations=tuple(np.array(seen).T) if name == "Blackjack-v1" else np.array(seen),
                actions=np.ones(n_steps, dtype=int),
                rewards=rewards,
                terminations=[False] * (n_steps - 1) + [True],
                truncations=[False] * n_steps,
                infos={},
            )
        )
    minari.create_dataset_from_buffers("test/data-v0", buffers, env=environment)
    [task] = read_logs({"site": minari.load_dataset("test/data-v0")}).transitions
    np.testing.assert_allclose(
        np.column_stack([task.features, task.rewards, task.terminal]), expected
    )
    going = ~task.terminal[:-1]
    np.testing.assert_array_equal(task.next_features[:-1][going], task.features[1:][going])
    assert task.episodes.max() == 2
