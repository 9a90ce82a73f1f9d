"""Altair pieces that several sections' charts share."""

from typing import NamedTuple

import altair as alt
import pandas as pd

from siftrec.report.view import View
from siftrec.report.wording import SCORE

FITTED = alt.Scale(zero=False, nice=False, padding=12)  # An axis from zero would hide differences.


class Measure(NamedTuple):
    """A numeric column, with its title and format for axes and tooltips."""

    key: str
    title: str
    format: str = SCORE

    def tip(self) -> alt.Tooltip:
        return alt.Tooltip(f"{self.key}:Q", title=self.title, format=self.format)

    def x(self) -> alt.X:
        return alt.X(f"{self.key}:Q", title=self.title, scale=FITTED, axis=self._axis())

    def y(self) -> alt.Y:
        return alt.Y(f"{self.key}:Q", title=self.title, scale=FITTED, axis=self._axis())

    def _axis(self) -> alt.Axis:
        return alt.Axis(format="%") if "%" in self.format else alt.Axis()


def colour(view: View, shown: pd.DataFrame) -> alt.Color:
    """Colour by competitor, or by model if there are many, the same way in every chart."""
    field = "model" if view.is_crowded else "label"
    scale = alt.Scale(domain=list(view.means[field].unique()))
    legend = alt.Legend(values=list(shown[field].unique()))
    return alt.Color(f"{field}:N", scale=scale, legend=legend)


def name_tip() -> alt.Tooltip:
    return alt.Tooltip("label:N", title="Competitor")


def scatter(view: View, frame: pd.DataFrame, x: Measure, y: Measure) -> alt.Chart:
    """Draw a point for each row of the competitors' results."""
    return (
        alt.Chart(frame[["model", "label", x.key, y.key]])
        .mark_circle(size=90, opacity=0.8)
        .encode(x.x(), y.y(), colour(view, frame), tooltip=[name_tip(), x.tip(), y.tip()])
    )
