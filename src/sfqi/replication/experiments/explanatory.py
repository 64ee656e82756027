"""The numbers behind the thesis's illustrations, from the library's own norms and solvers."""

from itertools import product

import numpy as np

from sfqi.domains.synthetic import rotated_factors, uniform_rows
from sfqi.regression.penalties import Group, Lasso, SparseGroup, Trace
from sfqi.replication.experiments.synthetic import best_on_path
from sfqi.replication.plan import Rule, tables
from sfqi.replication.settings import Config


def norm_balls() -> list[dict]:
    """Figure 3.1: points with ‖w‖ = 1, on a mesh of directions that meets the balls' edges."""
    table = []
    for ring, spoke in product(range(13), range(25)):
        polar, azimuth = np.pi * ring / 12, np.pi * spoke / 12
        w1, w2, w3 = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
        # The norms take tasks × features: w1 and w2 are one feature's weights, w3 is another's.
        grouped = np.array([[w1, w3], [w2, 0]])
        norms = {
            "ridge": np.linalg.norm(grouped),
            "lasso": Lasso().value(grouped),
            "group": Group().value(grouped),
            "sparse_group": SparseGroup(0.5).value(grouped),
            "trace": Trace().value(np.array([[w3 + w1, w2], [w2, w3 - w1]]) / 2),
        }
        for penalty, norm in norms.items():
            point = np.round(np.array([w1, w2, w3]) / norm, 6) + 0.0
            table.append(
                {"penalty": penalty, "ring": ring, "spoke": spoke}
                | dict(zip(("w1", "w2", "w3"), point, strict=True))
            )
    return table


def row_norms(n_features: int = 12, n_tasks: int = 8, n_used: int = 3) -> list[dict]:
    """Figure 3.2: the same weights in a few shared rows, and scattered, with each row's norm."""
    rng = np.random.default_rng(0)
    shared = np.zeros((n_features, n_tasks))
    shared[rng.choice(n_features, n_used, replace=False)] = rng.uniform(0.4, 1, (n_used, n_tasks))
    table = []
    for name, weights in (("shared", shared), ("scattered", rng.permuted(shared, axis=0))):
        norms = {"l1": Lasso().value(weights.T), "l21": Group().value(weights.T)}
        table += [
            entry | {"row_norm": np.linalg.norm(weights[entry["feature"]])} | norms
            for entry in _entries(name, weights)
        ]
    return table


def recovery(n_features: int = 20, n_tasks: int = 40, n_rows: int = 20) -> list[dict]:
    """Figure 5.1: A, W = UA, and what feature learning and Group Lasso find in rows from W."""
    rng = np.random.default_rng(0)
    rotation, sparse = rotated_factors(n_features, n_tasks, rng)
    weights = rotation @ sparse
    train, validation = (uniform_rows(weights, n, 0.1, rng) for n in (n_rows, 100))
    lams = np.geomspace(10, 1e-2, 10).tolist()
    trace, group = (
        best_on_path(penalty, train, lams, validation.mean_squared_error, 1e-6)
        for penalty in ("trace", "group")
    )
    learned = trace.factors()[1]
    # A learned feature's sign is arbitrary, so the table holds sizes.
    matrices = {
        "sparse": sparse,
        "rotated": weights,
        "trace": np.pad(learned, ((0, n_features - len(learned)), (0, 0))),
        "group": group.weights,
    }
    return [entry for name, each in matrices.items() for entry in _entries(name, np.abs(each))]


def _entries(name: str, matrix: np.ndarray) -> list[dict]:
    return [
        {"matrix": name, "feature": feature, "task": task, "size": round(size, 4)}
        for (feature, task), size in np.ndenumerate(matrix)
    ]


def rules(config: Config) -> list[Rule]:
    return [Rule("illustration_tables", illustrations, tables("fig_3_1", "fig_3_2", "fig_5_1"))]


def illustrations() -> tuple[list[dict], ...]:
    return norm_balls(), row_norms(), recovery()
