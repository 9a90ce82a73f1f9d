"""Test scores through training, the epoch that each rule chose, and what that choice lost."""

import altair as alt
import numpy as np
import pandas as pd

from siftrec.data.wording import joined
from siftrec.report.drawing import Measure, colour, name_tip
from siftrec.report.formats.figures import GREY, INK, PALETTE
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column, Table
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import SCORE

POINTS = 50
"""A longer curve is thinned to about this many, which is all that a panel can show."""
LINES = 4
"""With more methods than this, each has its own panel, beside its control."""


@for_each_dataset
def curves(view: View) -> Section | None:
    points = view.own(view.study.curves).query("has_epochs")
    if points["epoch"].nunique() < 2:
        return None
    rows = _summarise_curves(view, points)
    methods, charts = list(rows["training"].unique()), []
    for model, own in rows.groupby("model", sort=False):
        if len(methods) <= LINES:
            own = own.assign(panel=model, series=own["training"])
            colours = alt.Scale(domain=methods)
        else:
            own, colours = _add_controls(view, own)
        caption = f"{model}: test score at each evaluation. The lowest early scores are cut off."
        charts.append(Chart(f"curves-{model}", caption, _draw_curves(view, own, colours, model)))
    return Section(
        "Training curves",
        about="Training and the rules never see these scores. Lines are means over the seeds still "
        "running, and bands span those seeds. A mark is the median epoch that a rule chose. "
        "On large data, the scores are those of a fixed sample of users.",
        charts=charts,
    )


def _summarise_curves(view: View, points: pd.DataFrame) -> pd.DataFrame:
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


def _draw_curves(
    view: View, rows: pd.DataFrame, colours: alt.Scale, model: str
) -> alt.TopLevelMixin:
    score = Measure("score", f"Test {view.metric}")
    strokes = alt.Legend(symbolType="stroke", symbolOpacity=1, symbolStrokeWidth=3)
    base = alt.Chart().encode(
        alt.X("epoch:Q", title="Epoch", scale=alt.Scale(nice=False), axis=alt.Axis(grid=False)),
        score.y().scale(domain=_choose_y_range(rows), nice=False, zero=False),
        alt.Color("series:N", scale=colours, legend=strokes),
    )
    shape = alt.Shape(
        "rule:N",
        scale=alt.Scale(domain=view.dataset.rules),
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


@for_each_dataset
def regret(view: View) -> Section | None:
    runs = view.own(view.study.results).query("has_epochs")
    if runs.empty:
        return None
    rules = runs.groupby("rule", sort=False, as_index=False).agg(
        regret=("regret", "mean"),
        worst=("regret", "max"),
        score=(view.study.metric, "mean"),
        epoch=("epoch", "mean"),
    )
    rules = rules.sort_values("regret", kind="stable")
    losses = [
        f"{rule} {share:.1%}" for rule, share in zip(rules["rule"], rules["regret"], strict=True)
    ]
    columns = [
        Column("rule", "Rule"),
        Column("regret", "Mean regret", ".1%"),
        Column("worst", "Worst run", ".1%"),
        Column("score", view.metric, SCORE),
        Column("epoch", "Epoch", ".1f"),
    ]
    caption = f"Each rule over all runs, on {view.dataset.name}"
    points = runs.groupby(["model", "label", "rule"], sort=False, as_index=False)["regret"].mean()
    base = alt.Chart().encode(
        x=alt.X("regret:Q", title="Regret", axis=alt.Axis(format="%")),
        y=alt.Y("rule:N", title=None, scale=alt.Scale(domain=list(rules["rule"]))),
    )
    tips = [name_tip(), Measure("regret", "Regret", ".1%").tip()]
    drawing = alt.layer(
        base.properties(data=points)
        .mark_circle(size=80, opacity=0.7)
        .encode(color=colour(view, points), tooltip=tips),
        base.properties(data=rules).mark_tick(color=INK, thickness=2, size=22, opacity=1),
    ).properties(height=alt.Step(32))
    chart = Chart("regret", "A point for each competitor, and a bar at each rule's mean.", drawing)
    return Section(
        "Regret of each rule",
        [f"Mean regret: {joined(losses)}."],
        about="A rule picks an epoch from validation data. Its regret is the share of the run's "
        "best test score that the pick loses.",
        charts=[chart] if len(rules) > 1 else [],
        tables=[Table("regret", caption, rules, columns, folded=True)],
    )
