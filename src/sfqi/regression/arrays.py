"""Array types, and the checks that turn users' arguments into them."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
# A dense array or a SciPy sparse one: SciPy has no type that covers both.
Matrix = Any

# Squares of products of numbers in this range neither overflow nor vanish.
SMALLEST, LARGEST = 1e-60, 1e60


def is_sparse(matrix: Matrix) -> bool:
    """As `scipy.sparse.issparse`, without the import, which dense problems never need."""
    return hasattr(matrix, "tocsr")


def as_floats(values: ArrayLike, name: str, dimensions: int) -> Array:
    """Return finite float64 values in C order, copying only if it must."""
    return check_size(_convert(values, name, dimensions), name)


def _convert(values: Any, name: str, dimensions: int) -> Array:
    is_ready = type(values) is np.ndarray and values.dtype == float and values.flags.c_contiguous
    if is_ready and values.ndim == dimensions:
        return values
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cSUMm" or np.ma.is_masked(values):
            raise TypeError(f"found masked values or the type {array.dtype}")
        array = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if array.ndim != dimensions:
        raise ValueError(f"{name} must have {dimensions} dimension(s), not shape {array.shape}")
    return array


def check_size(array: Array, name: str) -> Array:
    """Refuse NaN, infinity, and numbers whose products would overflow or vanish."""
    squares = np.vdot(array, array)
    if not SMALLEST**2 < squares < LARGEST**2 and array.any():
        if not np.isfinite(array).all():
            raise ValueError(f"{name} contains {'NaN' if np.isnan(array).any() else 'infinity'}")
        if squares > 1:
            raise ValueError(f"{name} has a norm above {LARGEST:g}: rescale it")
        if np.abs(array).max() < SMALLEST**2:
            raise ValueError(f"{name} has only values below {SMALLEST**2:g}: rescale it")
    return array


def as_matrix(matrix: Matrix, name: str) -> Matrix:
    """Return a finite float64 matrix: C-ordered if dense, a CSR copy if sparse."""
    if not is_sparse(matrix):
        return as_floats(matrix, name, 2)
    from scipy.sparse import csr_array

    if matrix.ndim != 2:
        raise ValueError(f"{name} must have 2 dimension(s), not shape {matrix.shape}")
    rows = csr_array(matrix, copy=True)
    rows.data = as_floats(rows.data, name, 1)
    rows.sum_duplicates()
    return rows


def as_designs(designs: Sequence[Matrix]) -> list[Matrix]:
    """Return matrices of one width. The numbers of the dense ones await `check_designs`."""
    if is_sparse(designs) or getattr(designs, "ndim", 3) == 2:
        raise ValueError("designs must be a list with one matrix per task; for one task pass [X]")
    matrices = []
    for task, matrix in enumerate(designs):
        name = f"designs: task {task}"
        matrices.append(as_matrix(matrix, name) if is_sparse(matrix) else _convert(matrix, name, 2))
    if not matrices:
        raise ValueError("designs is empty: there must be at least one task")
    n_features = matrices[0].shape[1]
    if n_features == 0:
        raise ValueError("designs: task 0 has no features")
    for task, matrix in enumerate(matrices):
        if matrix.shape[1] != n_features:
            raise ValueError(
                f"designs: task {task} has {matrix.shape[1]} features, but task 0 has {n_features}"
            )
    return matrices


def check_designs(matrices: Sequence[Matrix], squares: Sequence[float] | None = None) -> None:
    """`squares` holds the tasks' sums of squares, even rough ones, if they are already known."""
    for task, matrix in enumerate(matrices):
        if not (is_sparse(matrix) or (squares and SMALLEST < squares[task] < LARGEST)):
            check_size(matrix, f"designs: task {task}")
    check_not_tiny([x.data if is_sparse(x) else x for x in matrices], "designs")


def check_not_tiny(tasks: Sequence[Array], name: str) -> None:
    """One task may be tiny beside the others, but not all of them."""
    for values in tasks:
        # The first few values nearly always settle it.
        if any(np.vdot(part, part) >= SMALLEST**2 for part in (values.ravel()[:64], values)):
            return
    if any(values.any() for values in tasks):
        raise ValueError(f"{name} has a norm below {SMALLEST:g} in every task: rescale it")


def as_vectors(vectors: Sequence[ArrayLike], lengths: Sequence[int], name: str) -> list[Array]:
    """Return one vector per task, each as long as that task's design."""
    if len(vectors) != len(lengths):
        raise ValueError(f"{name} has {len(vectors)} tasks, but designs has {len(lengths)}")
    arrays = [as_floats(v, f"{name}: task {task}", 1) for task, v in enumerate(vectors)]
    for task, (array, length) in enumerate(zip(arrays, lengths, strict=True)):
        if len(array) != length:
            raise ValueError(
                f"{name}: task {task} has {len(array)} values, but its design has {length} rows"
            )
    return arrays


def as_targets(targets: Sequence[ArrayLike], lengths: list[int]) -> Array:
    """Return all tasks' targets as one vector."""
    vectors: Any = targets
    if [y.shape if type(y) is np.ndarray else () for y in vectors] == [(n,) for n in lengths]:
        # FQI's targets pass this, which costs a tenth of a check of each task.
        joined = np.concatenate(vectors)
        if joined.dtype == float and SMALLEST**2 < np.vdot(joined, joined) < LARGEST**2:
            return joined
    vectors = as_vectors(targets, lengths, "targets")
    check_not_tiny(vectors, "targets")
    return np.concatenate(vectors)


def as_feature_indices(features: ArrayLike | None, n_features: int, name: str) -> Array:
    """Return sorted indices from indices or a boolean mask."""
    if features is None:
        return np.zeros(0, dtype=np.intp)
    chosen = np.asarray(features)
    if chosen.dtype == bool and chosen.shape == (n_features,):
        return np.flatnonzero(chosen)
    if chosen.size and not (
        chosen.dtype.kind in "iu" and chosen.min() >= 0 and chosen.max() < n_features
    ):
        raise ValueError(f"{name} must be indices from 0 to {n_features - 1}, or a mask of them")
    return np.unique(chosen).astype(np.intp)


def as_number(value: object, name: str, most: float = np.inf, *, positive: bool = False) -> float:
    """Return a finite number from 0 (excluded if `positive`) to `most`."""
    number = float(value) if isinstance(value, float | Real) else np.nan
    if not (math.isfinite(number) and 0 <= number <= most) or (positive and number == 0):
        bounds = ("> 0" if positive else ">= 0") + (f" and <= {most:g}" if most < np.inf else "")
        raise ValueError(f"{name} must be a finite number {bounds}, not {value!r}")
    return number


def as_count(value: object, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number >= 1, not {value!r}")
    return int(value)
