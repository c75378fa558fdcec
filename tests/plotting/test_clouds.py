import base64
import json

import numpy as np
import plotly.graph_objects as go
import pytest
from matplotlib.colors import to_rgb

from trustbook.plotting.bundles import PLOTLY_MIME
from trustbook.plotting.clouds import Cloud, Clouds, as_cubes, by_height
from trustbook.plotting.clouds_bundle import bundle
from trustbook.plotting.series import plotted_numbers
from trustbook.plotting.theme import to_png

BOX, RED = [(0, 0, 0), (4, 2, 1)], (1, 0, 0)
POINTS = np.random.default_rng(0).uniform(*BOX, size=(400, 3))


def view(*clouds, **options):
    return Clouds("Cloud", {f"cloud {i}": own for i, own in enumerate(clouds)}, BOX, **options)


def decoded(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), f"<{array['dtype']}")


def test_plotly_accepts_it_and_each_step_shows_one_cloud_in_true_proportions():
    parts = POINTS[:100], POINTS[100:]
    figure = bundle(view(*(Cloud(own, RED, 0.1) for own in parts)), "a", "")[PLOTLY_MIME]
    scene = go.Figure(figure["data"], figure["layout"]).layout.scene
    assert [scene.aspectratio[axis] for axis in "xyz"] == [1, 0.5, 0.25]
    assert [own["visible"] for own in figure["data"]] == [True, False]
    for step, points in zip(figure["layout"]["sliders"][0]["steps"], parts, strict=True):
        (trace,) = np.array(figure["data"])[step["args"][1]]
        for axis, wanted, side in zip("xyz", points.T, BOX[1], strict=True):
            shown = np.interp(decoded(trace[axis]), scene[f"{axis}axis"].range, (0, side))
            np.testing.assert_allclose(shown, wanted, atol=1e-3)


@pytest.mark.parametrize("colours", [by_height(POINTS, 0, 1), POINTS / BOX[1]])
def test_each_point_keeps_its_colour_with_a_palette_and_without(colours):
    (trace,) = bundle(view(Cloud(POINTS, colours, 0.1)), "a", "")[PLOTLY_MIME]["data"]
    names = go.Scatter3d(trace).marker.color
    if scale := trace["marker"].get("colorscale"):
        by_place = dict(scale)
        names = [by_place[row / trace["marker"]["cmax"]] for row in decoded(names)]
    assert bool(scale) == (len(np.unique(colours, axis=0)) <= 256)
    np.testing.assert_allclose([to_rgb(own) for own in names], colours, atol=1 / 255)


@pytest.mark.parametrize(("azimuth", "eye"), [(0, [0, -1, 0]), (90, [-1, 0, 0])])
def test_the_live_view_and_the_still_look_from_the_same_side(azimuth, eye):
    clouds = view(Cloud(POINTS, RED, 0.1), azimuth=azimuth, elevation=0)
    camera = bundle(clouds, "a", "")[PLOTLY_MIME]["layout"]["scene"]["camera"]
    assert np.sign(list(camera["eye"].values())).tolist() == eye
    np.testing.assert_allclose(clouds.view[1:], [(0, 0, 1), eye], atol=1e-12)


@pytest.mark.parametrize("heights", [(0.1, 0.3), (0.3, 0.1)])
def test_an_upper_cube_covers_the_one_below_and_its_top_is_its_brightest_face(heights):
    (ax,) = as_cubes(view(Cloud([(1, 1, z) for z in heights], RED, 0.2))).axes
    (faces,) = ax.collections
    ups = np.array([path.vertices[:4, 1].mean() for path in faces.get_paths()]).reshape(2, 3)
    assert (ups[1] > ups[0]).all()
    assert ups[1].argmax() == faces.get_facecolor()[3:, :3].sum(axis=1).argmax()


def test_stray_points_are_left_out_and_a_cloud_may_have_none_left():
    stray = np.array([(np.nan, 1, 0.5), (9, 1, 0.5), (np.inf, 0, 0)])
    mixed = Cloud([*stray, (3, 1, 0.5)], RED, 0.1, spread=0.5)
    clouds = view(mixed, Cloud(stray, by_height(stray * np.nan, 0, 1), 0.1))
    assert [len(decoded(own["x"])) for own in bundle(clouds, "a", "")[PLOTLY_MIME]["data"]] == [
        1,
        0,
    ]
    figure = as_cubes(clouds)
    assert to_png(figure)
    centre = plotted_numbers(figure)["panel 1: centre"]
    assert centre.values.tolist() == [1, 0, 0] and centre.tolerance("book").min() >= 0.5


def test_a_name_stays_text():
    forms = bundle(Clouds("<b>", {"</script><b>$": Cloud(POINTS, RED, 1)}, BOX), "a", '"><b>')
    assert forms["text/html"].count("</script>") == 1
    assert "<b>" not in forms["text/html"] + json.dumps(forms[PLOTLY_MIME])


def test_wrong_shapes_an_empty_view_and_a_flat_box_are_refused():
    with pytest.raises(ValueError, match=r"\(400, 3\) and \(399, 3\)"):
        Cloud(POINTS, POINTS[1:], 1)
    with pytest.raises(ValueError, match="at least one"):
        view()
    with pytest.raises(ValueError, match="two corners"):
        Clouds("Cloud", {"a": Cloud(POINTS, RED, 1)}, [(0, 0, 0), (1, 1, 0)])
