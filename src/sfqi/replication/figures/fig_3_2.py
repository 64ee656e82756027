"""Figure 3.2: the same weights cost less under the ℓ2,1 norm when tasks share their rows."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from sfqi.replication.figures.style import BLUE, panels

SHADES = 20
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(1, 4, 2.4, sharey=True, width_ratios=[2, 1, 2, 1])
    matrices = table.groupby("matrix", sort=False)
    for (left, right), (name, entries) in zip(all_axes.reshape(2, 2), matrices, strict=True):
        heat_map(left, entries, table["size"].max())
        rows = entries.groupby("feature").first()
        left.set_title(rf"{str(name).title()}: $\Vert W\Vert_1 = {rows['l1'].iloc[0]:.1f}$")
        right.barh(rows.index, rows["row_norm"], color=BLUE)
        right.set(xlabel="Row norm", xlim=(0, 1.05 * table["row_norm"].max()))
        right.set_title(rf"$\Vert W\Vert_{{2,1}} = {rows['l21'].iloc[0]:.1f}$")
    all_axes[0].set_ylabel("Feature")
    return figure


def heat_map(axes: Axes, entries: pd.DataFrame, largest: float) -> ScalarMappable:
    """The sizes of a matrix's entries in shades of blue, with its first row at the top."""
    bounds = np.linspace(0, largest, SHADES + 1)
    colours = ScalarMappable(BoundaryNorm(bounds, SHADES), colormaps["Blues"].resampled(SHADES))
    shades = np.digitize(entries["size"], bounds[1:-1])
    squares = entries[["task", "feature"]].to_numpy()[:, None] + SQUARE
    # PGF needs a second file for an image, and megabytes for a mesh; a path a shade is small.
    axes.set_facecolor(colours.cmap(0))
    for shade in sorted(set(shades) - {0}):
        path = Path.make_compound_path_from_polys(squares[shades == shade])
        axes.add_artist(PathPatch(path, facecolor=colours.cmap(shade), linewidth=0))
    (left, top), (right, bottom) = squares.min(axis=(0, 1)), squares.max(axis=(0, 1))
    axes.set(xlabel="Task", xlim=(left, right), ylim=(bottom, top))
    axes.locator_params(nbins=5, integer=True)
    axes.grid(False)
    return colours
