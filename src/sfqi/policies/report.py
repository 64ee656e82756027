"""A model as one self-contained HTML page."""

import os
import warnings
from typing import Any

import jinja2
import numpy as np

from sfqi.learners.learner import title
from sfqi.learners.registry import learners
from sfqi.logs.columns import Columns
from sfqi.logs.errors import FEWEST_ROWS, LogWarning, warn
from sfqi.policies import charts
from sfqi.policies.evaluation import evaluate
from sfqi.policies.likeness import ALIKE, Likeness
from sfqi.policies.model import Model
from sfqi.policies.numerals import number, percent
from sfqi.policies.portrait import Portrait
from sfqi.policies.portraying import portray
from sfqi.policies.training import shareable
from sfqi.policies.weights import directions, ranked_features
from sfqi.policies.writing import check_writable, write_atomically

MOST_MAPS = 12
MOST_SWITCHES = 5
MOST_FEATURES = 200
LEAST_SWITCH = 0.005
LOW_RANK = ("fl", "gl_fl", "gl_then_fl")


def write_report(
    model: Model, path: str | os.PathLike, logs: Any = None, *, columns: Columns | None = None
) -> None:
    """Write the verdict, which action is chosen where, which tasks are alike, and the fit.

    Args:
        model: A fitted or loaded model.
        path: The HTML file. It replaces only another report.
        logs: If given, the policy is evaluated on them, and the pictures show their states.
        columns: How to read them, where that differs from the model's own logs.
    """
    check_writable(path, "report")
    write_atomically(path, render(model, logs, columns), "report")


def render(model: Model, logs: Any = None, columns: Columns | None = None) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("sfqi.policies", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(number=number, percent=percent)
    training = model.training
    portrait, cautions = training.portrait, list(training.warnings)
    verdicts, overall = training.verdicts, training.overall
    if logs is not None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LogWarning)
            log = model.read(logs, columns)
            evaluation, portrait = evaluate(model, log), portray(model, log)
        notes = warn(dict.fromkeys(str(w.message) for w in caught if w.category is LogWarning))
        cautions += shareable(notes)
        verdicts, overall = evaluation.to_dict("records"), evaluation.attrs["overall"]
        verdicts = [row for row in verdicts if row["rows"] >= FEWEST_ROWS]
        overall = overall if overall["rows"] >= FEWEST_ROWS else None
    return pages.get_template("report.html").render(
        model=model,
        training=training,
        has_logs=logs is not None,
        overall=overall,
        verdicts={str(row["task"]): row for row in verdicts},
        cautions=cautions,
        policy=portrait and _policy(portrait),
        fit=_fit(model),
    )


def _policy(portrait: Portrait) -> dict[str, Any]:
    likeness, colours = Likeness.of(portrait), charts.action_colours(portrait.actions)
    groups = {index: g for g, group in enumerate(likeness.groups, 1) for index in group}
    switches, shown = np.array(portrait.switches), likeness.examples(MOST_MAPS)
    changed = np.where(np.eye(len(switches)), 0, switches)
    largest = np.argsort(-changed, axis=None, kind="stable")[:MOST_SWITCHES]
    matters = portrait.influences[0].importance > 0
    return {
        "portrait": portrait,
        "colours": list(zip(portrait.actions, colours, strict=True)),
        "n_maps": len(shown),
        "maps": charts.task_maps(portrait, shown),
        "comparison": charts.comparison(portrait),
        "agreement": switches.trace(),
        "switches": [
            (portrait.actions[old], portrait.actions[new], changed[old, new])
            for old, new in zip(*np.divmod(largest, len(changed)), strict=True)
            if changed[old, new] >= LEAST_SWITCH
        ],
        "pushes": matters and charts.pushes(portrait),
        "alike": ALIKE,
        "groups": [[portrait.tasks[index].name for index in group] for group in likeness.groups],
        "likeness": len(portrait.tasks) > 1 and charts.task_likeness(portrait, likeness),
        "tasks": {
            task.name: {
                "agreement": task.agreement,
                "group": groups[index],
                "map": charts.thumbnail(portrait, task, colours),
            }
            for index, task in enumerate(portrait.tasks)
        },
    }


def _fit(model: Model) -> dict[str, Any]:
    training, methods = model.training, learners()
    changes = np.array(training.changes, float)
    convergence = (changes > 0).any() and charts.convergence(changes)
    if model.basis.kind == "learned":
        return {"convergence": convergence}
    points = [[row["lam"], row["error"], row["standard_error"]] for row in training.curve]
    curve = np.array(points, float).reshape(-1, 3)
    curve = curve[(curve[:, 0] > 0) & (curve[:, 2] >= 0)]
    return {
        "descriptions": {name: learner.description for name, learner in methods.items()},
        "picked": title(training.method, training.settings.get("shared_mean")),
        "selects": training.method in methods and methods[training.method].sparse,
        "features": ranked_features(model)[:MOST_FEATURES],
        "directions": directions(model) if training.method in LOW_RANK else [],
        "curve": len(curve) and charts.lambda_curve(curve, training.lam),
        "convergence": convergence,
    }
