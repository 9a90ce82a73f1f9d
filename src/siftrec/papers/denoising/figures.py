"""The paper's three figures."""

import altair as alt
import pandas as pd

from siftrec.papers.denoising.paper import METHODS, MODELS, select_usual_rules, usual_rule
from siftrec.report.drawing import Measure
from siftrec.report.section import Chart, Section
from siftrec.report.wording import metric_name
from siftrec.study.results import Results

LINE = ["dataset", "model", "method"]
FIGURE_1 = [("adressa", "gmf", "rce"), ("ml100k", "lightgcn", "dcf")]
LOSS = "Validation loss"


def paper_figures(study: Results) -> Section | None:
    points = _tabulate_curves(study)
    charts = []
    for dataset, model, method in FIGURE_1:
        line = points[(points[LINE] == [dataset, model, method]).all(axis=1)]
        caption = f"Figure 1: {MODELS[model]} with {METHODS[method]}, on {dataset}."
        charts += _draw(f"figure-1-{dataset}", caption, _pair_with_loss(line, "ndcg@20"))
    for dataset, own in points[points["measure"] == "ndcg@20"].groupby("dataset", sort=False):
        rows = own.assign(panel=own["model"].map(MODELS))
        charts += _draw(f"figure-2-{dataset}", f"Figure 2: test NDCG@20 on {dataset}.", rows)
    neumf = points.query("dataset == 'adressa' and model == 'neumf'")
    charts += _draw("figure-3", "Figure 3: NeuMF on adressa.", _pair_with_loss(neumf, "recall@20"))
    about = (
        "Lines are means over seeds, and bands span the seeds. A point is the median epoch that "
        "the paper's rule chose. The loss is the one that the rule reads. On large data, test "
        "curves are those of a fixed sample of users."
    )
    return Section("The paper's figures", about=about, charts=charts) if charts else None


def _tabulate_curves(study: Results) -> pd.DataFrame:
    """Return a row for each line, measure and epoch."""
    epochs = select_usual_rules(study.results).groupby(LINE)["epoch"]
    chosen = epochs.quantile(0.5, interpolation="lower")
    curves = study.curves.merge(chosen.rename("chosen").reset_index())
    by_own_loss = curves["method"].map(usual_rule) == "own"
    curves["loss"] = curves["valid_own"].where(by_own_loss, curves["valid_loss"])
    keys = [*LINE, "epoch", "chosen"]
    values = curves.melt(keys, ["loss", "ndcg@20", "recall@20"], "measure")
    by_point = values.groupby([*keys, "measure"], sort=False)["value"]
    return by_point.agg(value="mean", low="min", high="max").round(5).reset_index()


def _pair_with_loss(points: pd.DataFrame, metric: str) -> pd.DataFrame:
    panels = {"loss": LOSS, metric: f"Test {metric_name(metric)}"}
    return points.assign(panel=points["measure"].map(panels)).dropna(subset="panel")


def _draw(name: str, caption: str, rows: pd.DataFrame) -> list[Chart]:
    if rows.empty:
        return []
    rows = rows.assign(
        method=rows["method"].map(METHODS), is_chosen=rows["epoch"] == rows["chosen"]
    )
    legend = alt.Legend(values=[*rows["method"].unique()], symbolOpacity=1)
    value = Measure("value", "")
    base = alt.Chart().encode(
        alt.X("epoch:Q", title="Epoch", scale=alt.Scale(nice=False), axis=alt.Axis(grid=False)),
        value.y(),
        alt.Color("method:N", scale=alt.Scale(domain=[*METHODS.values()]), legend=legend),
    )
    tips = ["method:N", "epoch:Q", Measure("value", "Value").tip()]
    layers = alt.layer(
        base.mark_area(opacity=0.15).encode(y="low:Q", y2="high:Q"),
        base.mark_line(strokeWidth=1.6),
        base.transform_filter("datum.is_chosen")
        .mark_circle(size=70, opacity=1)
        .encode(tooltip=tips),
        data=rows[["panel", "method", "epoch", "value", "low", "high", "is_chosen"]],
    )
    facets = layers.facet(alt.Facet("panel:N", sort=[*rows["panel"].unique()]))
    return [Chart(name, caption, facets.resolve_scale(x="independent", y="independent"))]
