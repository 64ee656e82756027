"""A program written against release 0.1 keeps working. api_0_1.txt lists what it may use."""

import ast
import inspect
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

import sfqi

RELEASED = Path(__file__).with_name("api_0_1.txt").read_text().splitlines()
POSITIONAL = inspect.Parameter.POSITIONAL_OR_KEYWORD


def released_parameters(arguments):
    """Each parameter's kind and default; `...` stands for a default that is made afresh."""
    tree = ast.parse(f"lambda {arguments}: None", mode="eval")
    return inspect.signature(eval(compile(tree, "api", "eval"))).parameters


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line.partition("(")[0])
def test_a_released_name_keeps_its_parameters_and_defaults(line):
    path, is_callable, arguments = line.partition("(")
    *owners, name = path.split(".")
    assert path.split(".")[0] in sfqi.__all__
    owner = reduce(getattr, owners, sfqi)
    if not is_callable:
        assert hasattr(owner, name) or name in inspect.signature(owner).parameters
        return
    now = dict(inspect.signature(getattr(owner, name)).parameters)
    now.pop("self", None)
    then = released_parameters(arguments[:-1])
    positional = [key for key, parameter in then.items() if parameter.kind is POSITIONAL]
    assert list(now)[: len(positional)] == positional
    for key, old in then.items():
        if old.kind is old.VAR_KEYWORD:
            assert any(new.kind is old.kind for new in now.values())
            continue
        assert now[key].kind in (old.kind, POSITIONAL)
        if old.default is not old.empty:
            assert now[key].default is not old.empty
            assert old.default in (..., now[key].default)
    for new in (parameter for key, parameter in now.items() if key not in then):
        assert new.default is not new.empty or new.kind is new.VAR_KEYWORD


@pytest.mark.parametrize(
    ("name", "base"),
    [("ConvergenceWarning", UserWarning), ("LogWarning", UserWarning), ("LogError", ValueError)],
)
def test_a_released_exception_is_caught_as_before(name, base):
    assert name in sfqi.__all__
    assert issubclass(getattr(sfqi, name), base)


def test_the_chain_walk_runs_as_documented():
    chain = import_module("sfqi.domains.chain_walk")
    walk, features = chain.ChainWalk(), chain.ChainFeatures(1)
    sample = walk.sample(2, n_rows=200)
    q = sfqi.fitted_q_iteration(features.transitions(sample), "ridge", 0.1, discount=0.9).q
    judge = chain.ChainJudge(walk, sample, features)
    assert judge.regrets(q).mean() < 0.3 * judge.random_regrets.mean()
