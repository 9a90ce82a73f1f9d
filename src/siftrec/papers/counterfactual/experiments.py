"""The paper's ablations, and its sweeps over kappa and K."""

import altair as alt
import pandas as pd

from siftrec.papers.counterfactual.tables import VS_CONTROL, join_rankings, metric_columns
from siftrec.report.drawing import Measure
from siftrec.report.section import Chart, Section
from siftrec.report.sections.counterfactuals import tabulate_generated
from siftrec.report.table import Column, Table
from siftrec.report.view import PAIR, View, for_each_dataset

ABLATION, FULL = "ablation", "nothing"  # The folder `ablation-nothing` has the full methods.
ACCEPTED = Column("accepted", "Accepted", ".1%")
SWEPT = {"kappa": "Threshold kappa", "mask": "Mask size K"}


@for_each_dataset
def ablations(view: View) -> Section | None:
    if (frame := _collect(view, ABLATION)).empty:
        return None
    is_full = frame["variant"] == FULL
    frame["variant"] = frame["method"] + (" -" + frame["variant"]).where(~is_full, "")
    frame = frame[is_full | frame["accepted"].notna()].sort_values("model", kind="stable")
    k = view.study.ks[-1]
    names = [Column("model", "Model"), Column("variant", "Method")]
    columns = [*names, *metric_columns(view, k), VS_CONTROL, ACCEPTED]
    return Section(
        "The paper's ablations",
        about="-cst has neither mask nor L1 term, -samp draws rows rather than users with few "
        "rows, and -kappa keeps every reversal, however slight.",
        tables=[Table("ablations", f"Ablations at {k}, on {view.dataset.name}", frame, columns)],
    )


@for_each_dataset
def sweeps(view: View) -> Section | None:
    charts, tables, k = [], [], view.study.ks[-1]
    for option, title in SWEPT.items():
        if (rows := _collect(view, option)).empty:
            continue
        rows = rows.query("method != 'erm'")
        x, y = Measure("value", title, "g"), Measure("score", f"Test {view.metric}, all items")
        drawing = (
            alt.Chart(rows[["model", "method", "value", "score"]])
            .mark_line(strokeWidth=1.6)
            .encode(x.x(), y.y(), alt.Color("model:N"), tooltip=["method:N", x.tip(), y.tip()])
            .encode(alt.StrokeDash("method:N", sort=["cf-hard", "cf-none"]))
        )
        caption = f"{title} in cf-hard, on {view.dataset.name}"
        charts.append(Chart(f"sweep-{option}", f"{caption}, beside its control.", drawing))
        names = [Column("model", "Model"), Column("value", title, "g")]
        columns = [*names, *metric_columns(view, k), VS_CONTROL, ACCEPTED]
        hard = rows.query("method == 'cf-hard'").sort_values("model", kind="stable")
        tables.append(Table(f"sweep-{option}", caption, hard, columns, folded=True))
    return Section("The paper's sweeps", tables=tables, charts=charts) if charts else None


def _collect(view: View, kind: str) -> pd.DataFrame:
    """Gather the experiments named `kind-VARIANT`. In a sweep, `value` is the swept option's."""
    frames = []
    for name, study in view.study.experiments.items():
        its_kind, _, variant = name.partition("-")
        datasets = [d for d in study.manifest.datasets if d.name == view.dataset.name]
        if its_kind == kind and datasets and (other := View(study, datasets[0])).sides:
            runs = tabulate_generated(other).reindex(columns=[*PAIR, "accepted"])
            accepted = runs.astype(dict.fromkeys(PAIR, str)).groupby(PAIR).mean().reset_index()
            rows = join_rankings(other).merge(accepted, how="left", on=PAIR)
            value = other.dataset.competitors[-1].options.get(f"cf-hard.{kind}")
            frames.append(rows.assign(variant=variant, value=value))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
