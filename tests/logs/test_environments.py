import numpy as np
import pytest

import sfqi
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


def test_an_environment_may_be_given_alone_or_by_name():
    expected = collect([gymnasium.make("CartPole-v1")], 20)
    for given in (gymnasium.make("CartPole-v1"), "CartPole-v1", ["CartPole-v1"]):
        assert collect(given, 20).equals(expected)
    with pytest.raises(LogError, match="CartPol"):
        collect("CartPol-v1")


def test_a_box_of_actions_is_put_on_a_grid():
    log = read_logs(collect("Pendulum-v1", 200))
    assert log.amounts.tolist() == np.arange(-2, 2.5, 0.5).tolist()


def taxi():
    return gymnasium.make(max(name for name in gymnasium.registry if name.startswith("Taxi")))


def assert_masks_are_taxis(log):
    [task], masks = log.transitions, taxi().unwrapped.action_mask
    logged = log.amounts.astype(int)
    for states, allowed in ((task.features, task.allowed), (task.next_features, task.next_allowed)):
        assert allowed.tolist() == [masks(s)[logged].tolist() for s in states.argmax(axis=1)]


def test_masks_are_kept_and_obeyed():
    log = read_logs(collect(taxi(), 60))
    assert_masks_are_taxis(log)
    [task] = log.transitions
    assert task.allowed[np.arange(60), task.actions].all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_masks", [4, 5])
def test_minari_keeps_masks(n_masks, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    environment = taxi()
    seen, actions = [environment.reset(seed=0)], []
    for _ in range(4):
        actions.append(int(seen[-1][1]["action_mask"].argmax()))
        seen.append(environment.step(actions[-1])[::4])
    masks = np.array([info["action_mask"] for _, info in seen])
    episode = minari.data_collector.EpisodeBuffer(
        observations=[observation for observation, _ in seen],
        actions=actions,
        rewards=[-1] * 4,
        terminations=[False] * 4,
        truncations=[False] * 3 + [True],
        infos={"action_mask": masks[:n_masks]},
    )
    log = read_logs(minari.create_dataset_from_buffers("test/taxi-v0", [episode], env=environment))
    [task], masks = log.transitions, masks[:, log.amounts.astype(int)]
    assert task.allowed.tolist() == masks[:4].tolist() and not task.allowed.all()
    assert task.next_allowed[: n_masks - 1].tolist() == masks[1:n_masks].tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1", "CartPole-v1"])
@pytest.mark.parametrize("saved", [False, True])
def test_a_model_acts_on_raw_observations(name, saved, tmp_path):
    logs = collect(name, 150)
    if saved and name == "FrozenLake-v1":
        logs.to_csv(tmp_path / "logs.csv")
        logs = tmp_path / "logs.csv"
    elif saved:
        logs.to_parquet(tmp_path / "logs.parquet")
        logs = tmp_path / "logs.parquet"
    sfqi.fit(logs, discount=0.5, method="ridge", lam=1).save(tmp_path / "model.json")
    model, environment = sfqi.Model.load(tmp_path / "model.json"), gymnasium.make(name)
    for seed in range(3):
        observation = environment.reset(seed=seed)[0]
        flat = gymnasium.spaces.flatten(environment.observation_space, observation)
        assert model.encoder.observe(observation).tolist() == [flat.tolist()]
        assert model.act(0, observation) == model.act(0, flat)
