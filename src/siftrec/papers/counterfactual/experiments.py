"""The paper's ablations, and its sweeps over kappa and K."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from siftrec.papers.counterfactual.scores import VS_CONTROL, both_ways, metric_columns
from siftrec.report.drawing import Measure
from siftrec.report.section import Chart, Section
from siftrec.report.sections.counterfactuals import generated
from siftrec.report.table import Column, Table
from siftrec.report.view import PAIR, View, for_each_dataset

ABLATION, FULL = "ablation-", "nothing"  # The folder `ablation-nothing` has the full methods.
ACCEPTED = Column("accepted", "Accepted", ".1%")
SWEPT = {"kappa": "Threshold kappa", "mask": "Mask size K"}


@for_each_dataset
def ablations(view: View) -> Section | None:
    frames = [
        _rows(other).assign(variant=name.removeprefix(ABLATION))
        for name, other in _experiments(view)
        if name.startswith(ABLATION)
    ]
    if not frames:
        return None
    frame = pd.concat(frames, ignore_index=True)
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
        frames = [
            _rows(other).assign(value=other.dataset.competitors[-1].options[f"cf-hard.{option}"])
            for name, other in _experiments(view)
            if name.startswith(f"{option}-")
        ]
        if not frames:
            continue
        rows = pd.concat(frames).query("method != 'erm'")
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


def _experiments(view: View) -> Iterator[tuple[str, View]]:
    for name, study in view.study.experiments.items():
        for dataset in study.manifest.datasets:
            if dataset.name == view.dataset.name and (other := View(study, dataset)).sides:
                yield name, other


def _rows(view: View) -> pd.DataFrame:
    runs = generated(view).reindex(columns=[*PAIR, "accepted"]).astype(dict.fromkeys(PAIR, str))
    accepted = runs.groupby(PAIR)["accepted"].mean().reset_index()
    return both_ways(view).merge(accepted, how="left", on=PAIR)
