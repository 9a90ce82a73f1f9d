"""Test scores through training, and where each rule stopped."""

import altair as alt
import numpy as np
import pandas as pd

from siftrec.report.drawing import name_tip
from siftrec.report.formats.figures import GREY, INK, PALETTE
from siftrec.report.section import Chart, Section
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import SCORE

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
    points = view.own(view.study.curves)
    if points.empty or points["epoch"].nunique() < 2:
        return None
    return Section(
        "Training curves",
        about="Training and the rules never see these scores. Lines are means over the seeds still "
        "running, and bands span them. A mark is the median epoch that a rule chose.",
        charts=[_chart(view, _summarised(view, points[points["has_epochs"]]))],
    )


def _summarised(view: View, points: pd.DataFrame) -> pd.DataFrame:
    """A row for each point of a line, then one for each rule's mark, which has a `rule`."""
    names = ["label", "model", "training"]
    scores = points.groupby([*names, "epoch"], sort=False)[view.study.metric]
    lines = scores.agg(score="mean", low="min", high="max").astype(float).round(5).reset_index()
    epochs = view.own(view.study.results).groupby(["label", "rule"], sort=False)["epoch"]
    chosen = epochs.quantile(0.5, interpolation="lower").reset_index()
    marks = lines.merge(chosen, on=["label", "epoch"])
    thinned = []
    for name, line in lines.groupby("label", sort=False):
        # Denser at the start, where a curve bends most.
        places = (np.linspace(0, 1, POINTS) ** 1.5 * (len(line) - 1)).round()
        line = line.sort_values("epoch").reset_index(drop=True)
        marked = line["epoch"].isin(marks.loc[marks["label"] == name, "epoch"])
        thinned.append(line[line.index.isin(places) | marked | (len(line) <= POINTS)])
    return pd.concat([*thinned, marks], ignore_index=True)


def _in_panels(view: View, rows: pd.DataFrame) -> tuple[pd.DataFrame, alt.Scale]:
    """The rows with their `panel` and `series`, and the series' colours."""
    if len(methods := list(rows["training"].unique())) <= LINES:
        return rows.assign(panel=rows["model"], series=rows["training"]), alt.Scale(domain=methods)
    pairs = view.verdicts("control")[["label", "baseline"]]
    pairs = pairs.rename(columns={"label": "panel", "baseline": "label"})
    controls = pairs.merge(rows[rows["rule"].isna()], on="label").assign(series="its control")
    has_panel = rows["label"].isin(pairs["panel"]) | ~rows["label"].isin(pairs["label"])
    own = rows[has_panel].assign(panel=rows["label"], series="method")
    colours = alt.Scale(domain=["method", "its control"], range=[PALETTE[0], GREY])
    return pd.concat([controls, own]), colours


def _chart(view: View, summary: pd.DataFrame) -> Chart:
    rows, colours = _in_panels(view, summary)
    # The first epochs are far below the rest, and would flatten the part that matters.
    marks, top = rows[rows["rule"].notna()], rows["high"].max()
    ends = summary[summary["rule"].isna()].groupby("label")["low"].last()
    floor = max(0.8 * min(marks["low"].min(), ends.min()), rows["low"].min())
    base = alt.Chart().encode(
        x=alt.X("epoch:Q", title="Epoch", scale=alt.Scale(nice=False), axis=alt.Axis(grid=False)),
        color=alt.Color(
            "series:N",
            scale=colours,
            legend=alt.Legend(symbolType="stroke", symbolOpacity=1, symbolStrokeWidth=3),
        ),
    )
    scale = alt.Scale(domain=[floor, top + 0.06 * (top - floor)], nice=False, zero=False)
    score = alt.Y("score:Q", title=f"Test {view.metric}", scale=scale)
    tips = [
        name_tip(),
        alt.Tooltip("epoch:Q", title="Epoch"),
        alt.Tooltip("score:Q", title=view.metric, format=SCORE),
    ]
    line = base.transform_filter("!isValid(datum.rule)")
    rules = view.dataset.rules
    layers = alt.layer(
        line.mark_area(opacity=0.2, clip=True).encode(y="low:Q", y2="high:Q"),
        line.mark_line(strokeWidth=1.6, clip=True).encode(y=score, tooltip=[name_tip()]),
        base.transform_filter("isValid(datum.rule)")
        .mark_point(filled=True, size=55, opacity=1, stroke=INK, strokeWidth=0.8)
        .encode(
            y=score,
            shape=alt.Shape(
                "rule:N",
                scale=alt.Scale(domain=rules, range=SHAPES),
                legend=alt.Legend(labelExpr="'rule ' + datum.label", symbolFillColor=GREY),
            ),
            tooltip=[*tips, alt.Tooltip("rule:N", title="Rule")],
        ),
        data=rows[["panel", "series", "label", "rule", "epoch", "score", "low", "high"]],
    )
    caption = "Test score at each evaluation. The lowest early scores are cut off."
    if len(panels := list(rows["panel"].unique())) == 1:
        return Chart("curves", f"{panels[0]}: {caption}", layers)
    facets = layers.facet(alt.Facet("panel:N", sort=panels)).resolve_scale(x="independent")
    return Chart("curves", caption, facets)
