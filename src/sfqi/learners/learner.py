"""What a method of fitted Q iteration must provide."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

from sfqi.rl.batch import Batch, Designs
from sfqi.rl.fitter import Fitter

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#000000", "#777777"


class Style(NamedTuple):
    """A method's look in figures. Labels are ASCII; an empty one stands for the method's name."""

    label: str = ""
    colour: str = ORANGE
    marker: str = "P"
    regression_label: str = ""


class Learner(ABC):
    """A method. Define `prepare`; a subclass that takes options is a frozen dataclass of them.

    Attributes:
        name: What tables and settings call it. By default, the name of its class.
        description: One line of help.
        style: Its look in figures.
        takes_lam: Whether it has a λ, which `learn` then chooses.
        couples_tasks: Whether one task's rows can change another task's Q.
        sparse: Whether it drops features.
    """

    name: str = ""
    description: str = ""
    style: Style = Style()
    takes_lam: bool = True
    couples_tasks: bool = False
    sparse: bool = False

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    @abstractmethod
    def prepare(self, designs: Designs) -> Fitter:
        """`designs[a][t]` holds the features of the rows in which task t took action a."""

    def tune(self, batch: Batch, seed: int = 0) -> "Learner":
        """This method with whatever it learns from the whole data set before it is prepared."""
        return self

    def with_options(self: Any, **options: Any) -> "Learner":
        return replace(self, **options)

    @property
    def shared_mean(self) -> float | None:
        """The ρ of the mean that the tasks are shrunk towards, if there is one."""
        return None

    @property
    def shares(self) -> bool:
        """Whether tasks share anything, by the method's nature or through a mean."""
        return self.couples_tasks or self.shared_mean is not None

    @property
    def title(self) -> str:
        """The name, as it stands in a comparison of candidates."""
        return title(self.name, self.shared_mean)

    @property
    def plot_style(self) -> dict[str, str]:
        """Keyword arguments for matplotlib."""
        label = self.style.label or self.name.replace("_", " ")
        return {"label": label, "color": self.style.colour, "marker": self.style.marker}


def title(name: str, shared_mean: float | None) -> str:
    return name + ("+mean" if shared_mean else "")
