"""A model as one self-contained HTML page."""

import os
from typing import Any

import jinja2
import numpy as np

from sfqi.policies.charts import line_chart
from sfqi.policies.model import Model
from sfqi.policies.writing import write_atomically
from sfqi.tuning.fits import Candidate
from sfqi.tuning.stability import SPARSE_METHODS

MOST_FEATURES = 200
MOST_DIRECTIONS = 4
MOST_LOADINGS = 6
LEAST_SHARE = 0.005
LOW_RANK = ("fl", "gl_fl", "gl_then_fl")
DESCRIPTIONS = {
    "ols": "least squares, each task on its own",
    "ridge": "each task uses all features, with shrunken weights",
    "lasso": "each task keeps its own few features",
    "gl": "all tasks keep the same few features",
    "fl": "the tasks share a few learned directions",
    "sgl": "a few shared features, and each task uses some of them",
    "gl_fl": "a few shared features and directions, in one fit",
    "gl_then_fl": "a few shared features, then shared directions among them",
    "pooled": "one model for all tasks",
}


def write_report(model: Model, path: str | os.PathLike) -> None:
    """Write the kept features, learned directions, transfer verdicts, λ curve and convergence."""
    write_atomically(path, render(model))


def render(model: Model) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("sfqi.policies", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["number"] = number
    training, names = model.training, model.basis.names()
    curve = [(row["lam"], row["error"], row["standard_error"]) for row in training.curve]
    changes = [(i, change, 0) for i, change in enumerate(training.changes, 1)]
    return pages.get_template("report.html").render(
        model=model,
        training=training,
        descriptions=DESCRIPTIONS,
        picked=Candidate(training.method, training.settings.get("shared_mean")).name,
        selects=training.method in SPARSE_METHODS,
        features=ranked_features(model)[:MOST_FEATURES],
        directions=_directions(model, names) if training.method in LOW_RANK else [],
        curve=line_chart(curve, log_x=True, mark=training.lam),
        convergence=line_chart(changes, log_y=True),
    )


def number(value: float | None) -> str:
    if value is None or not np.isfinite(value):
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def ranked_features(model: Model) -> list[dict[str, Any]]:
    """The kept features, by how far Q moves with one standard deviation of each."""
    names, training, q = model.basis.names(), model.training, model.q
    effects = np.sqrt((q.coefficients**2).sum(axis=(0, 2)) / q.known.sum())
    rows = [
        {
            "name": names[j],
            "effect": effects[k] * training.spreads[j],
            "tasks": int(q.coefficients[:, k].any(axis=0).sum()),
            "keep_rate": training.keep_rates[j] if training.keep_rates else None,
        }
        for k, j in enumerate(q.support)
    ]
    return sorted(rows, key=lambda row: -row["effect"])


def _directions(model: Model, names: list[str]) -> list[dict[str, Any]]:
    """For each action, the leading left singular vectors of its features × tasks weights."""
    # Tasks that were added later, or use their own fit, had no part in the directions.
    shared = np.array([task not in model.training.added_tasks for task in model.tasks])
    shared[[t for t, row in enumerate(model.training.transfer or []) if row["fell_back"]]] = False
    rows = []
    for action, weights in zip(model.actions, model.q.coefficients[..., shared], strict=True):
        if not weights.any():
            continue
        vectors, sizes, _ = np.linalg.svd(weights, full_matrices=False)
        shares = sizes**2 / (sizes**2).sum()
        for k in np.flatnonzero(shares >= LEAST_SHARE)[:MOST_DIRECTIONS]:
            largest = np.argsort(-np.abs(vectors[:, k]))[:MOST_LOADINGS]
            loadings = vectors[largest, k] * np.sign(vectors[largest[0], k])
            terms = zip((names[j] for j in model.q.support[largest]), loadings, strict=True)
            rows.append({"action": action, "rank": k + 1, "share": shares[k], "terms": list(terms)})
    return rows
