"""A live figure in Plotly's format, for JupyterLab, and as HTML, for the book and Colab.

It is written without Plotly's Python package, so that a stored output is the same for any version.
"""

import base64
import html
import io
import json
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from trustbook.plotting.theme import INK

PLOTLY_MIME = "application/vnd.plotly.v1+json"
# Beside a PNG, JupyterLab's Plotly shows that picture, cropped, until a mouse enters it.
STILL_MIME = "image/jpeg"
PLOTLY_JS = "https://cdn.plot.ly/plotly-4.4.0.min.js"  # the book has a copy of its own
WIDTH = 700
_STILL_BYTES = 200_000
PAGE_LOOK: dict[str, Any] = {"font": {"color": INK, "size": 13}, "paper_bgcolor": "white"}
_CONFIG = {"displayModeBar": False, "showSendToCloud": False, "responsive": True}
_HTML = """<div class="slider-figure" id="{id}" role="figure" aria-label="{alt}" \
style="max-width:{width}px">This figure needs scripts, and outside the book a network.</div>
<script>(() => {{
  const place = document.getElementById("{id}");{guard}
  const draw = () => {{ place.textContent = ""; Plotly.newPlot(place, {figure}); }};
  if (window.Plotly) return draw();
  const script = document.createElement("script");
  document.head.append(Object.assign(script, {{src: "{source}", onload: draw}}));
}})()</script>"""
# The book's styles show the still in place of a figure with this class.
_WITHOUT_WEBGL = """
  if (!document.createElement("canvas").getContext("webgl")) {
    place.textContent = "This figure needs WebGL.";
    return place.classList.add("undrawn");
  }"""


def forms(figure: dict[str, Any], name: str, alt: str, needs_webgl: bool = False) -> dict[str, Any]:
    """By MIME type. `name` is unique in its notebook."""
    figure = figure | {"config": _CONFIG}
    page = _HTML.format(
        id=f"slider-{name}",
        alt=html.escape(alt),
        width=WIDTH,
        guard=_WITHOUT_WEBGL if needs_webgl else "",
        figure=json.dumps(figure, separators=(",", ":")).replace("<", r"\u003c"),
        source=PLOTLY_JS,
    )
    # JupyterLab collapses a figure that has no width of its own.
    fixed = {"layout": figure["layout"] | {"width": WIDTH}}
    return {PLOTLY_MIME: figure | fixed, "text/html": page}


def as_still(png: bytes) -> bytes:
    """A picture as busy as a point cloud's gets a lower quality, to keep its notebook small."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    for quality in (90, 70):
        picture.save(jpeg := io.BytesIO(), "JPEG", quality=quality, subsampling=0)
        if jpeg.tell() < _STILL_BYTES:
            break
    return jpeg.getvalue()


def as_text(text: str) -> str:
    """Plotly reads tags in any label."""
    return html.escape(text, quote=False)


def typed_array(values: NDArray, kind: str) -> dict[str, str]:
    return {"dtype": kind, "bdata": base64.b64encode(values.astype(f"<{kind}").tobytes()).decode()}
