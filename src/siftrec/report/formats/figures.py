"""Convert a chart to a Vega-Lite specification, and render that as SVG and PDF."""

import re
from typing import Any

import altair as alt
import vl_convert

from siftrec.common.memory import address_limit
from siftrec.common.text import printable
from siftrec.report.section import Chart
from siftrec.report.wording import code_point

Json = dict[str, Any]

# These mid tones show on white and on black. Colour-blind readers can tell the first six apart.
PALETTE = [
    *("#3b82d6", "#e8862d", "#1aa587", "#c9569b", "#8a6fdf"),
    *("#b8a116", "#4fb8dd", "#d9534f", "#8c6d4f", "#7fa83c"),
]
GREY = "#8b929c"
INK = "currentColor"
"""The page's text colour, light or dark, and black in a file."""
_LABELS = {"labelColor": INK, "labelFontSize": 12, "titleColor": INK, "titleFontSize": 12}
STYLE: Json = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None, "discreteWidth": 400, "continuousWidth": 400, "continuousHeight": 240},
    "axis": _LABELS
    | {
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "domain": False,
        "ticks": False,
        "labelPadding": 6,
        "gridColor": GREY,
        "gridOpacity": 0.25,
    },
    "axisQuantitative": {"tickCount": 5},
    "legend": _LABELS
    | {
        "orient": "top",
        "title": None,
        "columns": 5,
        "layout": {"top": {"direction": "vertical", "margin": 6}},
    },
    "header": _LABELS | {"title": None, "labelFontWeight": "bold", "labelPadding": 4},
    "range": {"category": PALETTE},
    "mark": {"color": PALETTE[0]},
    "text": {"color": INK},
    "title": {"color": INK, "fontSize": 13},
}
PANELS = {"discreteWidth": 190, "continuousWidth": 190, "continuousHeight": 120}
ASTRAL = re.compile("[\U00010000-\U0010ffff]")
"""The characters that JavaScript stores as a surrogate pair."""


def can_draw() -> bool:
    """Under `ulimit -v`, even of 64 GB, vl-convert's JavaScript engine kills the process."""
    return not address_limit()


def specification(chart: Chart) -> Json:
    with alt.data_transformers.enable("default", max_rows=None):
        spec = chart.drawing.to_dict(validate=False)
    # Altair's theme adds only a default size, which ours replaces.
    spec["config"] = STYLE | {k: v for k, v in spec.get("config", {}).items() if k != "view"}
    if "field" in spec.get("facet", {}):
        spec["columns"] = 3
        spec["config"]["view"] = STYLE["view"] | PANELS
    return _make_printable(spec)


def svg(spec: Json) -> str:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def pdf(drawing: str) -> bytes:
    return vl_convert.svg_to_pdf(drawing)


def _make_printable(part: Any) -> Any:
    """vl-convert aborts on a control character, and fails where Vega cuts an emoji in half."""
    if isinstance(part, dict):
        return {key: _make_printable(value) for key, value in part.items()}
    if isinstance(part, list):
        return [_make_printable(value) for value in part]
    if isinstance(part, str):
        return ASTRAL.sub(lambda found: code_point(found[0]), printable(part))
    return part
