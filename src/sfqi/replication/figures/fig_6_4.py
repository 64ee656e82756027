"""Figure 6.4: as Figure 6.1, with the features rotated."""

from sfqi.replication.figures.fig_6_1 import draw

__all__ = ["draw"]
