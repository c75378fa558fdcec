import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from trustbook.plotting.series import curve, heatmap, mean_curve, mean_dots, plotted_numbers
from trustbook.plotting.theme import panels, style, themed, to_png


def test_the_recorded_numbers_are_the_drawn_ones():
    figure, (line, dots, grid) = panels(3)
    rows = pd.DataFrame({"seed": [0, 1, 0, 1], "x": [2, 2, 1, 1], "y": [5, 7, 1, 3]})
    mean_curve(line, rows, "x", "y", "mean", style("method"), trained=True)
    mean_dots(dots, {"arm": pd.Series([1, 2, 6])}, {"arm": style("control")})
    heatmap(grid, [[1, 2], [3, 4]], "grid")
    numbers = plotted_numbers(figure)
    assert {name: series.values.tolist() for name, series in numbers.items()} == {
        "panel 1: mean": [2, 6],
        "panel 2: means": [3],
        "panel 3: grid": [1, 2, 3, 4],
    }
    assert line.lines[0].get_xydata().tolist() == [[1, 2], [2, 6]]
    assert numbers["panel 1: mean"].spread == pytest.approx([12.706, 12.706], abs=1e-3)
    assert numbers["panel 2: means"].spread is None


def test_one_series_cannot_hide_another():
    _, (ax,) = panels()
    curve(ax, [0], [0], "same", style("method"))
    with pytest.raises(ValueError, match="already"):
        curve(ax, [0], [1], "same", style("baseline"))


def test_figures_are_opaque_and_leave_the_readers_settings_alone():
    before = mpl.rcParams["axes.grid"]
    pixels = imread(io.BytesIO(to_png(themed(lambda: panels()[0])())))
    assert np.all(pixels[..., 3] == 1)
    assert mpl.rcParams["axes.grid"] == before
