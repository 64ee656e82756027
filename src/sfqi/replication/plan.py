"""What an experiment asks of the workflow. Files are named relative to the run's results folder."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from string import Formatter
from typing import Any


def combinations(**axes: Iterable[Any]) -> list[dict[str, Any]]:
    """One job for each combination of the values."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def tables(*names: str) -> list[str]:
    """Tables that are published. One with a module of its name in `figures/` is drawn too."""
    return [f"tables/{name}.csv" for name in names]


@dataclass(eq=False)
class Rule:
    """Jobs that each call `function` and write what it returns, a tuple for several outputs.

    A job's arguments are `shared` and its entry of `jobs`. They travel as JSON, and the
    function's annotations turn them back. They also fill in the `{fields}` of the outputs.
    The argument `inputs` lists the files that the job waits for, and those in `labels` only name
    files. A job reruns when its arguments or its code change.
    """

    name: str
    function: Callable[..., Any] | str
    outputs: str | Sequence[str]
    jobs: Sequence[Mapping[str, Any]] = ({},)
    shared: Mapping[str, Any] = field(default_factory=dict)
    labels: Sequence[str] = ()
    on_request: bool = False
    """Whether its tables are left out of the default run."""
    plot: Mapping[str, Any] | None = None
    """The arguments with which `figures/curves.py` draws its first table."""

    @property
    def patterns(self) -> list[str]:
        return [self.outputs] if isinstance(self.outputs, str) else list(self.outputs)

    @cached_property
    def fields(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.patterns[0]) if name]

    @cached_property
    def arguments(self) -> dict[tuple[str, ...], dict[str, Any]]:
        """Each job's arguments, by the values of its fields."""
        found: dict[tuple[str, ...], dict[str, Any]] = {}
        for job in self.jobs:
            arguments = {**self.shared, **job}
            if found.setdefault(self._values(arguments), arguments) != arguments:
                raise ValueError(f"two jobs of {self.name} would write {self.file(**arguments)}")
        return found

    def _values(self, job: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(re.sub(r"[^\w.-]", "-", str(job[name])) for name in self.fields)

    def file(self, **job: Any) -> str:
        """One job's first output."""
        return self.patterns[0].format(**dict(zip(self.fields, self._values(job), strict=True)))

    def files(self, **where: Any) -> list[str]:
        """The outputs of every job, or of those with these arguments."""
        return [
            pattern.format(**dict(zip(self.fields, values, strict=True)))
            for values, job in self.arguments.items()
            if all(job[name] == value for name, value in where.items())
            for pattern in self.patterns
        ]


def gather(
    name: str,
    function: Callable[..., Any] | str,
    inputs: Sequence[Any],
    outputs: str | Sequence[str],
    **arguments: Any,
) -> Rule:
    """A rule of one job, which reads the results of others."""
    return Rule(name, function, outputs, shared={"inputs": inputs, **arguments})


@dataclass(frozen=True)
class Target:
    """A name for some files on the command line. Every published table already has its own."""

    name: str
    files: Sequence[str]
    copy_to: str = ""
    """A folder of the reports, for results that the default run does not build."""
