"""Altair pieces that several sections' charts share."""

from typing import NamedTuple

import altair as alt
import pandas as pd

from siftrec.report.view import View
from siftrec.report.wording import SCORE


class Measure(NamedTuple):
    """A numeric column, as an axis and a tooltip name it."""

    key: str
    title: str
    format: str = SCORE

    def tip(self) -> alt.Tooltip:
        return alt.Tooltip(f"{self.key}:Q", title=self.title, format=self.format)

    def x(self) -> alt.X:
        return alt.X(f"{self.key}:Q", title=self.title, scale=_fitted(), axis=self._axis())

    def y(self) -> alt.Y:
        return alt.Y(f"{self.key}:Q", title=self.title, scale=_fitted(), axis=self._axis())

    def _axis(self) -> alt.Axis:
        return alt.Axis(format="%") if "%" in self.format else alt.Axis()


def colour(view: View, shown: pd.DataFrame) -> alt.Color:
    """By competitor, or by model if there are many. Each keeps its colour in every chart."""
    field = "model" if view.is_crowded else "label"
    scale = alt.Scale(domain=list(view.means[field].unique()))
    legend = alt.Legend(values=list(shown[field].unique()))
    return alt.Color(f"{field}:N", scale=scale, legend=legend)


def name_tip() -> alt.Tooltip:
    return alt.Tooltip("label:N", title="Competitor")


def scatter(view: View, frame: pd.DataFrame, x: Measure, y: Measure) -> alt.Chart:
    """A point for each row of competitors' results."""
    return (
        alt.Chart(frame[["model", "label", x.key, y.key]])
        .mark_circle(size=90, opacity=0.8)
        .encode(x.x(), y.y(), colour(view, frame), tooltip=[name_tip(), x.tip(), y.tip()])
    )


def _fitted() -> alt.Scale:
    """For points and lines, whose differences an axis from zero would hide."""
    return alt.Scale(zero=False, nice=False, padding=12)
