"""A chart as a Vega-Lite specification, and that as SVG and PDF."""

import re
from typing import Any

import altair as alt
import vl_convert

from siftrec.common.memory import address_limit
from siftrec.common.text import printable
from siftrec.report.section import Chart
from siftrec.report.wording import code_point

Spec = dict[str, Any]

# Mid tones, which show on white and on black. The first six differ to colour-blind eyes too.
PALETTE = [
    *("#3b82d6", "#e8862d", "#1aa587", "#c9569b", "#8a6fdf"),
    *("#b8a116", "#4fb8dd", "#d9534f", "#8c6d4f", "#7fa83c"),
]
GREY = "#8b929c"
INK = "currentColor"
"""The page's text colour, light or dark, and black in a file."""
_LABELS = {"labelColor": INK, "labelFontSize": 12, "titleColor": INK, "titleFontSize": 12}
STYLE: Spec = {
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
TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
"""The characters that JavaScript holds as two."""


def can_draw() -> bool:
    """Under `ulimit -v`, even of 64 GB, vl-convert's JavaScript engine kills the process."""
    return not address_limit()


def specification(chart: Chart) -> Spec:
    with alt.data_transformers.enable("default", max_rows=None):
        spec = chart.drawing.to_dict(validate=False)
    # Altair's theme adds only a default size, which ours replaces.
    spec["config"] = STYLE | {k: v for k, v in spec.get("config", {}).items() if k != "view"}
    if "field" in spec.get("facet", {}):
        spec["columns"] = 3
        spec["config"]["view"] = STYLE["view"] | PANELS
    return _printable(spec)


def svg(spec: Spec) -> str:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def pdf(drawing: str) -> bytes:
    return vl_convert.svg_to_pdf(drawing)


def _printable(part: Any) -> Any:
    """vl-convert aborts on a control character, and fails where Vega cuts an emoji in half."""
    if isinstance(part, dict):
        return {key: _printable(value) for key, value in part.items()}
    if isinstance(part, list):
        return [_printable(value) for value in part]
    if isinstance(part, str):
        return TWO_UNITS.sub(lambda found: code_point(found[0]), printable(part))
    return part
