import base64
import json
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest

from trustbook.plotting.bundles import PLOTLY_MIME
from trustbook.plotting.series import plotted_numbers
from trustbook.plotting.slider import Axis, Line, Panel, Slider, still
from trustbook.plotting.slider_bundle import bundle
from trustbook.plotting.theme import style

X = np.array([1.0, 10, 100])


def slider(name="power", noise=0.0):
    panels = [Panel(own, Axis("x", 1, 100, log=True), Axis("y", -1, 9)) for own in "ab"]
    frames = {
        str(k): [Line(name, X, [noise, k + noise, np.nan], style("method", 4), p) for p in (0, 1)]
        for k in (1, 2, 3)
    }
    return Slider("k", panels, frames, start="2")


def test_plotly_accepts_it_and_each_step_shows_its_own_numbers():
    figure = bundle(slider(), "powers", "Powers.")[PLOTLY_MIME]
    checked = go.Figure(figure["data"], figure["layout"], figure["frames"])
    assert checked.layout.xaxis2.range == (0, 2) and checked.layout.width
    assert [own.showlegend for own in checked.data] == [True, False]
    (control,) = figure["layout"]["sliders"]
    frames = {own["name"]: own["data"] for own in figure["frames"]}
    for k, step in enumerate(control["steps"], start=1):
        trace = frames[step["args"][0][0]][1]
        values = np.frombuffer(base64.b64decode(trace["y"]["bdata"]), "<f4")
        np.testing.assert_array_equal(values, [0, k, np.nan])
    assert figure["data"] == frames[control["steps"][control["active"]]["label"]]
    assert plotted_numbers(still(slider()))["panel 2: power"].values[1] == 2


def test_a_processors_last_bits_do_not_reach_the_stored_output():
    assert bundle(slider(noise=-3e-16), "a", "") == bundle(slider(), "a", "")


def test_a_trained_line_is_compared_by_its_spread():
    exact = slider()
    frames = {"2": [replace(own, spread=3) for own in exact.frames["2"]]}
    tight, loose = (
        plotted_numbers(still(own))["panel 1: power"].tolerance("book")
        for own in (exact, replace(exact, frames=frames))
    )
    assert tight.max() < 0.001 and loose.tolist() == [6, 6, 6]


def test_a_name_stays_text():
    forms = bundle(slider("</script><b>"), "a", '"><b>')
    assert forms["text/html"].count("</script>") == 1
    assert "<b>" not in forms["text/html"] + json.dumps(forms[PLOTLY_MIME])


def test_settings_with_other_lines_and_a_missing_start_are_refused():
    good = slider()
    with pytest.raises(ValueError, match="no setting '4'"):
        replace(good, start="4")
    with pytest.raises(ValueError, match="the same lines"):
        replace(good, frames={**good.frames, "4": good.frames["1"][:1]})
