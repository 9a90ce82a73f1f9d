"""The same comparison at several rates of injected noise."""

import altair as alt
import pandas as pd

from siftrec.report.drawing import Measure, name_tip
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column, Table
from siftrec.report.view import Reportable
from siftrec.report.wording import SCORE, metric_name


def sweep(study: Reportable) -> Section | None:
    frames = [
        view.means.assign(source=view.dataset.source, rate=view.dataset.injected_noise)
        for view in study.views
        if view.dataset.injected_noise is not None
    ]
    if len(frames) < 2:
        return None
    rows = pd.concat(frames)[["source", "label", "rate", "score", "margin"]]
    rate = Measure("rate", "Injected share of train and validation", ".0%")
    score = Measure("score", f"Test {metric_name(study.metric)}")
    labels = alt.Scale(domain=list(rows["label"].unique()))
    drawing = (
        alt.Chart(rows.drop(columns="margin"))
        .mark_line(point=True, strokeWidth=1.6)
        .encode(rate.x(), score.y(), alt.Color("label:N", scale=labels))
        .encode(tooltip=[name_tip(), rate.tip(), score.tip()])
    )
    by_source = drawing.facet("source:N").resolve_scale(y="independent")
    columns = [
        Column("source", "Data"),
        Column("label", "Competitor"),
        Column("rate", "Noise", ".0%"),
    ]
    columns.append(Column("score", score.title, SCORE, margin="margin"))
    caption = "Test score at each rate of injected noise"
    return Section(
        "Noise sweep",
        about="Random pairs are added to train and validation. The test targets stay the same.",
        charts=[
            Chart("sweep", f"{caption}.", by_source if rows["source"].nunique() > 1 else drawing)
        ],
        tables=[Table("sweep", caption, rows, columns, folded=True)],
    )
