"""Step tables: which rows are joined, and which are not."""

import pytest

from sfqi.logs.errors import LogError
from sfqi.logs.log import read_logs


@pytest.fixture
def read(write):
    return lambda text: read_logs(write(text.replace(" ", "\n")))


def steps(task):
    """(state, next state or 'end', reward) for each transition."""
    rows = zip(
        task.features[:, 0], task.next_features[:, 0], task.terminal, task.rewards, strict=True
    )
    return [(x, "end" if terminal else following, r) for x, following, terminal, r in rows]


def test_steps_are_joined_within_task_and_episode(read):
    log = read(
        "task,episode,step,action,reward,x "
        "a,1,2,,,2 b,1,0,0,3,20 a,1,0,0,5,0 a,2,0,0,9,10 a,1,1,0,7,1 b,1,1,0,4,21 a,2,1,0,8,11"
    )
    assert steps(log.transitions[0]) == [(0, 1, 5), (1, 2, 7), (10, 11, 9)]
    assert steps(log.transitions[1]) == [(20, 21, 3)]
    assert log.transitions[0].episodes.tolist() == [0, 0, 1]
    assert "dropped 2 last rows" in log.notes[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # A terminal row keeps its reward; a row cut off by time has no next state.
        (
            "action,reward,terminal,truncated,x 0,5,0,0,0 0,7,1,0,1 0,1,0,0,8 0,2,0,1,9 0,3,1,0,4",
            [(0, 1, 5), (1, "end", 7), (8, 9, 1), (4, "end", 3)],
        ),
        # The flag may be on a row that holds only the final state.
        ("action,reward,terminal,x 0,5,0,0 ,,1,1 0,7,0,8 ,,0,9", [(0, "end", 5), (8, 9, 7)]),
        ("action,reward,truncated,x 0,5,1,0 ,,0,1 0,7,1,8 ,,0,9", [(0, 1, 5), (8, 9, 7)]),
        ("action,reward,step,x 0,5,0,0 0,6,1,1 0,7,0,8 0,8,1,9", [(0, 1, 5), (8, 9, 7)]),
        # Steps that never repeat give the order, with or without episodes.
        ("action,reward,step,x 0,7,2,2 0,5,0,0 0,8,3,3 0,6,1,1", [(0, 1, 5), (1, 2, 6), (2, 3, 7)]),
        # Nothing is joined across a missing step.
        ("action,reward,step,x 0,5,0,0 0,6,10,1 0,7,30,3 0,8,40,4", [(0, 1, 5), (3, 4, 7)]),
    ],
)
def test_where_episodes_end(text, expected, read):
    assert steps(read(text).transitions[0]) == expected


def test_the_next_row_says_what_is_allowed_next(read):
    log = read("action,reward,x,allowed_b b,0,0,1 a,0,1,0 a,0,2,1")
    assert log.transitions[0].next_allowed.tolist() == [[True, False], [True, True]]
    log = read("action,reward,x,next_allowed_b b,0,0,1 a,0,1,0 ,,2,")
    assert log.transitions[0].next_allowed.tolist() == [[True, True], [True, False]]


def test_transitions_are_grouped_into_episodes(read):
    log = read("episode,step,action,reward,x,next_x p,1,0,6,1,2 q,0,0,7,8,9 p,0,0,5,0,1")
    assert steps(log.transitions[0]) == [(0, 1, 5), (1, 2, 6), (8, 9, 7)]
    assert log.transitions[0].episodes.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("episode,step,action,reward,x 1,0,0,0,0 1,0,0,0,1", "row 3, column 'step'.*twice"),
        ("step,action,reward,x 0,0,0,0 0,0,0,8 1,0,0,9 1,0,0,1", "row 5, column 'step'.*order"),
        ("episode,action,reward,x 1,0,0,0 1,,0,1 1,0,0,2", "row 3, column 'action'"),
        ("action,reward,truncated,x 0,0,1,0 0,0,1,1", "no episode has a second step.*one_step"),
    ],
)
def test_bad_step_tables(text, message, read):
    with pytest.raises(LogError, match=message):
        read(text)
