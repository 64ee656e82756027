"""Every method's name, help, traits and look. Whatever takes a method asks `resolve`."""

import sys
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from sfqi.kernels.config import KernelConfig
from sfqi.learners.kernel import KernelLearner
from sfqi.learners.learner import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    Learner,
    Style,
)
from sfqi.learners.linear import BIASES, Linear
from sfqi.learners.pooled import Pooled
from sfqi.learners.regressor import Regressor
from sfqi.learners.select_then_learn import SelectThenLearn
from sfqi.regression.penalties import PENALTIES, Penalty

# A penalty is a method by itself. These have traits or a look of their own.
TRAITS: dict[str, dict[str, Any]] = {
    "ols": {"couples_tasks": False, "takes_lam": False},
    "ridge": {"couples_tasks": False},
    "lasso": {"couples_tasks": False, "sparse": True},
    "gl": {"sparse": True},
    "sgl": {"sparse": True},
    "gl_fl": {"sparse": True},
    "graph": {"sparse": True},
}
STYLES = {
    "ols": Style("LinFQI", GREY, "x", "Least squares"),
    "ridge": Style("Ridge FQI", PURPLE, "D", "Ridge"),
    "lasso": Style("LASSO-FQI", VERMILION, "s", "Lasso"),
    "gl": Style("GL-FQI", BLUE, "o", "Group Lasso"),
    "fl": Style("FL-FQI", GREEN, "^", "Feature learning"),
    "sgl": Style("SGL-FQI", SKY, "v", "Sparse Group Lasso"),
    "graph": Style("Graph-FQI", BLACK, "h", "Graph Lasso"),
    "relations": Style("Relations FQI", ORANGE, "*", "Learned relations"),
}
OTHERS: list[Learner] = [
    Pooled("pooled", "ridge", "one ridge regression on the rows of all tasks"),
    SelectThenLearn("gl_then_fl", "trace", "select features with gl, then fit fl", sparse=True),
    KernelLearner(
        "kernel_gl",
        "a kernel on the few variables that all tasks share",
        Style("Kernel GL-FQI", SKY, "o"),
        KernelConfig(rotate=False),
    ),
    KernelLearner(
        "kernel_fl",
        "a kernel on a few learned directions that all tasks share",
        Style("Kernel FL-FQI", BLACK, "^"),
    ),
]


def learners() -> dict[str, Learner]:
    """The methods by name."""
    linear = [_linear(name, penalty) for name, penalty in PENALTIES.items()]
    return {learner.name: learner for learner in (*linear, *OTHERS)}


def _linear(penalty: str | Penalty, kind: type[Penalty]) -> Linear:
    name = kind.method or (kind.__name__ if kind.name == Penalty.name else kind.name)
    return Linear(name, penalty, kind.summary, STYLES.get(name, Style()), **TRAITS.get(name, {}))


def resolve(method: Any, bias: str = "intercept", **options: Any) -> Learner:
    """The learner that `method` stands for, with those of the options that are not None.

    That may be a name in `learners()`, a `Learner`, a scikit-learn regressor, a penalty, a function
    that prepares a regression, or "module:Name" for any of these or for its class. `bias` is that
    of `FittedQ`, and applies to linear methods.
    """
    if bias not in BIASES:
        raise ValueError(f"bias must be one of {', '.join(BIASES)}, not {bias!r}")
    if isinstance(method, str) and ":" in method:
        method = load_object(method)
    if isinstance(method, type) and not hasattr(method, "solve"):
        method = method()
    if isinstance(method, Learner):
        learner = method
    elif isinstance(method, str) and method in learners():
        learner = learners()[method]
    elif hasattr(method, "fit") and hasattr(method, "predict"):
        learner = Regressor(method)
    elif isinstance(method, Penalty):
        learner = _linear(method, type(method))
    elif callable(method):
        learner = Linear(getattr(method, "__name__", "custom"), regression=method)
    else:
        raise ValueError(
            f"method must be one of {', '.join(learners())}, a scikit-learn regressor, a Learner "
            f"or 'module:Name', not {method!r}"
        )
    if isinstance(learner, Linear) and bias != "intercept":
        learner = replace(learner, bias=bias)
    options = {name: value for name, value in options.items() if value is not None}
    return learner.with_options(**options) if options else learner


def load_object(name: str) -> Any:
    """What "module:Name" names. The module is installed, or lies in the working directory."""
    if "" not in sys.path:
        sys.path.append("")
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot load {name!r}: {error}") from error
