"""Altair pieces that several sections' charts share."""

import altair as alt
import pandas as pd

from siftrec.report.view import View
from siftrec.report.wording import SCORE

ROW = alt.Step(20)
"""The height of a chart with a row for each name."""


def colour(view: View, shown: pd.DataFrame) -> alt.Color:
    """By competitor, or by model if there are many. Each keeps its colour in every chart."""
    field = "model" if view.is_crowded else "label"
    names = list(view.means[field].unique())
    legend = alt.Legend(values=list(shown[field].unique()))
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=names), legend=legend)


def name_tip() -> alt.Tooltip:
    return alt.Tooltip("label:N", title="Competitor")


def scatter(view: View, frame: pd.DataFrame, x: alt.X, y: alt.Y) -> alt.Chart:
    """A point for each row of competitors' results, with its name and place in a tooltip."""
    fields, tips = [], [name_tip()]
    for channel in (x, y):
        given = channel.to_dict()
        fields.append(given["field"])
        is_share = "%" in given.get("axis", {}).get("format", "")
        style = ".1%" if is_share else SCORE
        tips.append(alt.Tooltip(f"{given['field']}:Q", title=given["title"], format=style))
    return (
        alt.Chart(frame[["model", "label", *fields]])
        .mark_circle(size=45 if len(frame) > 40 else 90, opacity=0.8)
        .encode(x=x, y=y, color=colour(view, frame), tooltip=tips)
    )


def around_data() -> alt.Scale:
    """For points and lines, whose differences an axis from zero would hide."""
    return alt.Scale(zero=False, nice=False, padding=14)
