"""Test scores through training, and the epoch that each rule chose."""

import altair as alt
import numpy as np
import pandas as pd

from siftrec.report.drawing import Measure, name_tip
from siftrec.report.formats.figures import GREY, INK, PALETTE
from siftrec.report.section import Chart, Section
from siftrec.report.view import View, for_each_dataset

POINTS = 50
"""A longer curve is thinned to about this many, which is all that a panel can show."""
LINES = 4
"""With more methods than this, each has its own panel, beside its control."""
SHAPES = [
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "triangle-down",
    "cross",
    "triangle-left",
    "triangle-right",
]


@for_each_dataset
def curves(view: View) -> Section | None:
    points = view.own(view.study.curves).query("has_epochs")
    if points["epoch"].nunique() < 2:
        return None
    rows = _summarise(view, points)
    methods, charts = list(rows["training"].unique()), []
    for model, own in rows.groupby("model", sort=False):
        if len(methods) <= LINES:
            own = own.assign(panel=model, series=own["training"])
            colours = alt.Scale(domain=methods)
        else:
            own, colours = _add_controls(view, own)
        caption = f"{model}: test score at each evaluation. The lowest early scores are cut off."
        charts.append(Chart(f"curves-{model}", caption, _draw(view, own, colours, model)))
    return Section(
        "Training curves",
        about="Training and the rules never see these scores. Lines are means over the seeds still "
        "running, and bands span those seeds. A mark is the median epoch that a rule chose. "
        "On large data, the scores are those of a fixed sample of users.",
        charts=charts,
    )


def _summarise(view: View, points: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each point of a line, and a row with a `rule` for each chosen epoch."""
    scores = points.groupby(["label", "model", "training", "epoch"], sort=False)[view.study.metric]
    lines = scores.agg(score="mean", low="min", high="max").round(5).reset_index()
    epochs = view.own(view.study.results).groupby(["label", "rule"], sort=False)["epoch"]
    marks = lines.merge(epochs.quantile(0.5, interpolation="lower").reset_index())
    thinned = []
    for name, line in lines.groupby("label", sort=False):
        line = line.sort_values("epoch", ignore_index=True)
        # Keep more points at the start, where a curve bends most.
        places = (np.linspace(0, 1, POINTS) ** 1.5 * (len(line) - 1)).round()
        marked = line["epoch"].isin(marks.loc[marks["label"] == name, "epoch"])
        thinned.append(line[line.index.isin(places) | marked | (len(line) <= POINTS)])
    return pd.concat([*thinned, marks], ignore_index=True)


def _add_controls(view: View, rows: pd.DataFrame) -> tuple[pd.DataFrame, alt.Scale]:
    pairs = view.verdicts("control")[["label", "baseline"]].set_axis(["panel", "label"], axis=1)
    controls = pairs.merge(rows[rows["rule"].isna()]).assign(series="its control")
    colours = alt.Scale(domain=["method", "its control"], range=[PALETTE[0], GREY])
    return pd.concat([rows.assign(panel=rows["label"], series="method"), controls]), colours


def _draw(view: View, rows: pd.DataFrame, colours: alt.Scale, model: str) -> alt.TopLevelMixin:
    score = Measure("score", f"Test {view.metric}")
    strokes = alt.Legend(symbolType="stroke", symbolOpacity=1, symbolStrokeWidth=3)
    base = alt.Chart().encode(
        alt.X("epoch:Q", title="Epoch", scale=alt.Scale(nice=False), axis=alt.Axis(grid=False)),
        score.y().scale(domain=_choose_y_range(rows), nice=False, zero=False),
        alt.Color("series:N", scale=colours, legend=strokes),
    )
    shape = alt.Shape(
        "rule:N",
        scale=alt.Scale(domain=view.dataset.rules, range=SHAPES),
        legend=alt.Legend(labelExpr="'rule ' + datum.label", symbolFillColor=GREY),
    )
    tips = [name_tip(), alt.Tooltip("rule:N", title="Rule"), Measure("epoch", "Epoch", "~f").tip()]
    line = base.transform_filter("!isValid(datum.rule)")
    layers = alt.layer(
        line.mark_area(opacity=0.2, clip=True).encode(y="low:Q", y2="high:Q"),
        line.mark_line(strokeWidth=1.6, clip=True).encode(tooltip=[name_tip()]),
        base.transform_filter("isValid(datum.rule)")
        .mark_point(filled=True, size=55, opacity=1, stroke=INK, strokeWidth=0.8)
        .encode(shape, tooltip=[*tips, score.tip()]),
        data=rows[["panel", "series", "label", "rule", "epoch", "score", "low", "high"]],
    )
    if len(panels := list(rows["panel"].unique())) == 1:
        return layers.properties(title=alt.Title(model, anchor="start"))
    return layers.facet(alt.Facet("panel:N", sort=panels))


def _choose_y_range(rows: pd.DataFrame) -> list[float]:
    """The first epochs are far below the rest, and would flatten the part that matters."""
    is_mark, top = rows["rule"].notna(), rows["high"].max()
    ends = rows[~is_mark].groupby("label")["low"].last()
    floor = max(0.8 * min(rows["low"][is_mark].min(), ends.min()), rows["low"].min())
    return [floor, top + 0.06 * (top - floor)]
