"""The page of `sfqi inspect`: one run's data, and for each λ its Q, policy, weights and course."""

import io
from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure

from sfqi.domains.domain import Optimum, Problem
from sfqi.regression.arrays import Array, is_sparse
from sfqi.replication.figures import style
from sfqi.replication.figures.render import STYLE
from sfqi.rl.linear_q import LinearQ

COLOURS = (style.BLUE, style.VERMILION, style.GREEN, style.PURPLE, style.ORANGE, style.SKY)
MOST_COLUMNS = 60  # of the weights that are drawn
HIDDEN = ["seconds", "strategy", "bias", "true_share"]


def page(inspection: Any, task: int) -> str:
    problem: Problem = inspection.problem
    optimum = problem.optimum() if problem.optimum else None
    with matplotlib.rc_context({"figure.figsize": (11, 2.6), "savefig.dpi": 110}, STYLE):
        data = _png(_data(problem, optimum, task))
        fits = [(fit, _png(_fit(problem, optimum, fit, task))) for fit in inspection.fits]
    table = inspection.table.drop(columns=HIDDEN, errors="ignore").dropna(axis=1, how="all")
    text = Path(__file__).with_name("inspection.html").read_text("utf-8")
    return jinja2.Template(text, autoescape=True).render(
        name=inspection.name,
        problem=problem,
        task=task,
        knows_optimum=optimum is not None,
        table=table.to_html(index=False, border=0, na_rep="", float_format="{:.4g}".format),
        data=data,
        fits=fits,
    )


def _png(figure: Figure) -> str:
    figure.savefig(file := io.BytesIO(), format="png")
    return b64encode(file.getvalue()).decode()


def _colour(action: int) -> str:
    return COLOURS[action % len(COLOURS)]


def _data(problem: Problem, optimum: Optimum | None, task: int) -> Figure:
    figure, (left, middle, right) = style.panels(1, 3, 2.4)
    rows, states = problem.tasks[task], optimum and optimum.logged
    x = states[task] if states else np.arange(len(rows))
    for action in np.unique(rows.actions):
        own = rows.actions == action
        look = {"color": _colour(action), "label": f"action {action}", "alpha": 0.7}
        left.plot(x[own], rows.rewards[own], "o", **look)
    left.set(title=f"Task {task}'s rows", xlabel="State" if states else "Row", ylabel="Reward")
    features = rows.features[:200, :200]
    features = np.abs(features.toarray() if is_sparse(features) else features)
    middle.imshow(features[np.argsort(x[:200])], aspect="auto", cmap="Blues", interpolation="none")
    middle.set(title="Size of their features (the first 200)", xlabel="Feature", ylabel="Row")
    middle.grid(False)
    means = [each.rewards.mean() for each in problem.tasks]
    right.bar(range(len(means)), means, color=style.GREY)
    right.set(title="Mean reward", xlabel="Task")
    right.locator_params(axis="x", integer=True)
    style.legend(figure, [left], columns=12)
    return figure


def _fit(problem: Problem, optimum: Optimum | None, fit: Any, task: int) -> Figure:
    figure, (values, policy, weights, course) = style.panels(1, 4, 2.7)
    if hasattr(fit.q, "values"):
        _values(values, problem, optimum, fit.q, task)
        _policy(policy, problem, optimum, fit.q)
    if isinstance(fit.q, LinearQ):
        _weights(weights, fit.q)
    if fit.result:
        _course(course, fit)
    for axes in (values, policy, weights, course):
        axes.set_visible(bool(axes.get_title()))
    return figure


def _values(axes: Axes, problem: Problem, optimum: Optimum | None, q: Any, task: int) -> None:
    if optimum is None:
        learned = q.values(task, problem.tasks[task].features)
        x, learned = np.arange(len(learned)), learned[np.argsort(learned.max(axis=1))]
        axes.set(title=f"Task {task}: Q", xlabel="Logged rows, by value")
    else:
        x, learned = optimum.states, q.values(task, optimum.features)
        learned = learned.reshape(len(x), -1, learned.shape[1]).mean(axis=1)
        for action, best in enumerate(optimum.q[task].T):
            axes.plot(x, best, "--", color=_colour(action), linewidth=0.8)
        axes.set(title=f"Task {task}: $Q$, and $Q^*$ dashed", xlabel="State")
    for action, column in enumerate(learned.T):
        axes.plot(x, column, color=_colour(action))


def _policy(axes: Axes, problem: Problem, optimum: Optimum | None, q: Any) -> None:
    """A cell mixes the actions' colours in the shares in which the policy takes them."""
    n_actions = q.values(0, problem.tasks[0].features[:1]).shape[1]
    palette = np.array([to_rgb(_colour(action)) for action in range(n_actions)])
    axes.grid(False)
    axes.locator_params(axis="y", integer=True)
    if optimum is None:
        count = min(map(len, problem.tasks))
        acts = [q.act(t, rows.features[:count]) for t, rows in enumerate(problem.tasks)]
        colours = {"cmap": ListedColormap(palette), "vmin": -0.5, "vmax": n_actions - 0.5}
        axes.imshow(np.sort(acts), aspect="auto", interpolation="none", **colours)
        axes.set(title="The policy's actions", xlabel="Logged rows, by action", ylabel="Task")
        return
    (n_tasks, n_states), x = optimum.q.shape[:2], optimum.states
    acts = [q.act(t, optimum.features).reshape(n_states, -1) for t in range(n_tasks)]
    own, best = palette[np.array(acts)].mean(axis=2), palette[optimum.q.argmax(axis=2)]
    strips: Array = np.stack([own, own, own, best, np.ones(own.shape)], axis=1)
    half = (x[-1] - x[0]) / max(n_states - 1, 1) / 2 or 0.5
    extent = x[0] - half, x[-1] + half, n_tasks - 0.5, -0.5
    axes.imshow(np.vstack(list(strips)), aspect="auto", interpolation="none", extent=extent)
    axes.set(title="Policy, over a strip of the best one", xlabel="State", ylabel="Task")


def _weights(axes: Axes, q: LinearQ) -> None:
    sizes = np.linalg.norm(q.coefficients, axis=0)
    shown = np.sort(np.argsort(-np.linalg.norm(sizes, axis=1))[:MOST_COLUMNS])
    axes.set(title=f"Weights: {len(q.support)} of {q.n_features} features kept", ylabel="Task")
    axes.set_xlabel("Feature" + f" (the largest {MOST_COLUMNS})" * (len(sizes) > MOST_COLUMNS))
    axes.grid(False)
    axes.locator_params(axis="y", integer=True)
    if len(shown):
        image = axes.imshow(sizes[shown].T, aspect="auto", cmap="Blues", interpolation="none")
        ticks = range(0, len(shown), -(-len(shown) // 6))
        axes.set_xticks(ticks, q.support[shown[ticks]])
        axes.figure.colorbar(image, ax=axes)


def _course(axes: Axes, fit: Any) -> None:
    changes = np.maximum(fit.result.changes, 1e-12)
    axes.semilogy(np.arange(len(changes)) + 1, changes, ".-", color=style.GREY)
    axes.set(title="Iterations", xlabel="Iteration")
    axes.set_ylabel("Largest change of a target", color=style.GREY)
    axes.locator_params(axis="x", integer=True)
    if fit.regrets:
        right = axes.twinx()
        right.plot(list(fit.regrets), list(fit.regrets.values()), color=style.GREEN)
        right.set_ylabel("Regret", color=style.GREEN)
        right.grid(False)
