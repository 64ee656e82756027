"""What a step from states to features must provide."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Encoder(Protocol):
    """A map that is learned from logs and kept in the model file, so a dataclass of plain values.

    A model has two. Its `TableEncoder` takes the user's columns to a matrix of finite numbers,
    and its basis takes that matrix to the features in which Q is linear.
    """

    @property
    def n_features(self) -> int: ...

    def names(self) -> list[str]:
        """Each feature's name, for people."""

    def features(self, states: Any) -> Any:
        """Rows × `n_features`, dense or SciPy sparse."""
