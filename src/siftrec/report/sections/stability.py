"""Whether the results hold across noise rates, on validation data, and with other models."""

import altair as alt
import numpy as np
import pandas as pd

from siftrec.data.wording import joined
from siftrec.report.drawing import Measure, name_tip, scatter
from siftrec.report.formats.figures import PALETTE
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column, Table
from siftrec.report.view import Reportable, View, for_each_dataset
from siftrec.report.wording import LABELS_NOTE, SCORE, metric_name, number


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


@for_each_dataset
def validation(view: View) -> Section | None:
    means = view.means
    if len(means) < 3 or (means[["validation", "score"]].nunique() < 2).any():
        return None
    agreement = number(means["validation"].rank().corr(means["score"].rank()), ".2f")
    chosen, best = view.chosen, means.loc[means["score"].idxmax()]
    outcome = f"{chosen['label']} is first on both."
    if (loss := 1 - chosen["score"] / best["score"]) > 0:
        outcome = (
            f"Validation picks {chosen['label']}, which scores {loss:.1%} below {best['label']} on "
            "test data. Picking by test score would overstate the winner."
        )
    return Section(
        "Validation against test",
        [f"The two orders have a rank correlation of {agreement}. {outcome}"],
        about="Choices rest on validation data. They are sound if the points rise to the right.",
        charts=[_draw_validation(view)],
    )


def _draw_validation(view: View) -> Chart:
    means, caption = view.means, "A point for each competitor: its mean over seeds."
    # One very weak competitor would squeeze all the others into a corner.
    scores = means[["validation", "score"]]
    far = (scores < scores.median() / 2).all(axis="columns")
    if far.any():
        caption += f" Far behind on both, and left out: {joined(means['label'][far])}."
    x, y = Measure("validation", "Validation NDCG@100"), Measure("score", f"Test {view.metric}")
    return Chart("validation", caption, scatter(view, means[~far], x, y))


def order(study: Reportable) -> Section | None:
    several = len(study.views) > 1
    rows = pd.concat(
        view.means.assign(
            setting=view.means["model"] + (f", {view.dataset.name}" if several else "")
        )
        for view in study.views
    ).query("has_epochs")
    # Ranks can be compared only among the methods that ran in every setting.
    rows = rows[rows.groupby("setting")["method"].transform("size") > 1]
    settings = list(rows["setting"].unique())
    rows = rows[rows.groupby("method")["setting"].transform("size") == len(settings)]
    if len(settings) < 2 or rows["method"].nunique() < 2:
        return None
    rows = rows.assign(
        rank=rows.groupby("setting")["score"].rank(ascending=False, method="min").to_numpy()
    )
    methods = rows.groupby("training", sort=False, as_index=False)["rank"].agg(
        ["mean", "min", "max"]
    )
    methods = methods.sort_values("mean", kind="stable")
    columns = [
        Column("training", "Method"),
        Column("mean", "Mean rank", ".1f"),
        Column("min", "Best", ".0f"),
        Column("max", "Worst", ".0f"),
    ]
    note = LABELS_NOTE if rows["reads_labels"].any() else ""
    return Section(
        "Order of the methods",
        [_describe_agreement(rows)],
        about="A method that wins with one model or data set may not with the next. These ranks "
        "ignore chance: neighbours may not really differ.",
        charts=[_draw_ranks(rows, list(methods["training"]), settings, study.views[0].metric)],
        tables=[Table("order", "Each method's rank by test score", methods, columns, note, True)],
    )


def _describe_agreement(rows: pd.DataFrame) -> str:
    scores = rows.pivot(index="method", columns="setting", values="score")
    pairs = scores.corr("spearman").to_numpy()[np.triu_indices(scores.shape[1], 1)]
    if np.isnan(pairs).all():
        return "The methods tie, so there is no order to keep."
    mean = float(np.nanmean(pairs))
    how = "mostly keep" if mean >= 0.7 else "partly keep" if mean >= 0.3 else "do not keep"
    return (
        f"The methods {how} their order: between two of the {scores.shape[1]} settings, the mean "
        f"rank correlation is {number(mean, '.2f')}, where 1 is the same order and 0 is none."
    )


def _draw_ranks(rows: pd.DataFrame, methods: list[str], settings: list[str], metric: str) -> Chart:
    base = alt.Chart(rows[["setting", "training", "label", "rank", "score"]]).encode(
        x=alt.X(
            "training:N",
            title=None,
            scale=alt.Scale(domain=methods),
            axis=alt.Axis(orient="top", labelAngle=-35),
        ),
        y=alt.Y("setting:N", title=None, scale=alt.Scale(domain=settings)),
        tooltip=[name_tip(), Measure("score", metric).tip()],
    )
    shade = alt.Opacity("rank:Q", scale=alt.Scale(range=[0.75, 0.05], zero=False), legend=None)
    cells = base.mark_rect(color=PALETTE[0]).encode(opacity=shade)
    drawing = alt.layer(cells, base.mark_text(fontSize=12).encode(text="rank:Q"))
    caption = "Each method's rank by test score, in each setting. 1 is the best."
    return Chart("order", caption, drawing.properties(height=alt.Step(28)))
