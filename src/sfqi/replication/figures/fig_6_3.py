"""Figure 6.3: as Figure 6.2, against d at a fixed T."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures import fig_6_2


def draw(table: pd.DataFrame) -> Figure:
    return fig_6_2.draw(table, x="n_features", panel="n_tasks")
