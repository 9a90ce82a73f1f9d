"""The paper's data table, main table, ablations and sweeps, as sections of the report."""

from collections.abc import Iterator

import altair as alt
import numpy as np
import pandas as pd

from siftrec.evaluation.statistics import Estimate
from siftrec.report.drawing import Measure
from siftrec.report.section import Chart, Claim, Section, Tone
from siftrec.report.sections.counterfactuals import tabulate_generated
from siftrec.report.study import Study
from siftrec.report.table import Column, Table
from siftrec.report.view import PAIR, View, for_each_dataset, label
from siftrec.report.wording import CHANGE, SCORE, number
from siftrec.study.comparisons import ComparisonSide, best_on_validation
from siftrec.study.results import Results

PUBLISHED = {
    "amazon-office": (4_905, 2_420, 53_258),
    "amazon-digital-music": (5_541, 3_568, 64_706),
    "amazon-tools": (16_638, 10_217, 134_476),
    "amazon-home": (66_519, 28_237, 551_682),
    "yelp": (4_777, 11_774, 187_615),
}
SIZES = ["users", "items", "interactions"]
METRICS = {"f1": "F1", "ndcg": "NDCG", "hr": "HR"}
VS_CONTROL = Column("change", "vs cf-none", CHANGE, margin="change_margin")
ABLATION, FULL = "ablation", "nothing"  # The folder `ablation-nothing` has the full methods.
ACCEPTED = Column("accepted", "Accepted", ".1%")
SWEPT = {"kappa": "Threshold kappa", "mask": "Mask size K"}


def data_table(study: Results) -> Section:
    rows = [(d.name, "ours", *(d.summary[key] for key in SIZES)) for d in study.manifest.datasets]
    rows += [(name, "paper", *sizes) for name, sizes in PUBLISHED.items()]
    frame = pd.DataFrame(rows, columns=["dataset", "source", *SIZES])
    frame["density"] = frame["interactions"] / frame["users"] / frame["items"]
    columns = [Column("dataset", "Data"), Column("source", "From")]
    columns += [Column(key, key.capitalize(), ",.0f") for key in SIZES]
    table = Table("data", "The data", frame, [*columns, Column("density", "Density", ".3%")])
    return Section("The paper's data", tables=[table])


@for_each_dataset
def main_table(view: View) -> Section:
    frame, (*shorter, k) = _join_rankings(view), view.study.ks
    note = "Means over seeds. The first scores are among all items. ± is a 95% interval, on NDCG."
    columns = [*_metric_columns(view, k), VS_CONTROL]
    tables = [view.table("main", f"The main table at {k}", frame, columns, note)]
    tables += [
        view.table(f"main-at-{k}", f"The same at {k}", frame, _metric_columns(view, k), folded=True)
        for k in shorter
    ]
    return Section(
        "The paper's main table",
        list(_list_claims(view.among_all_items)),
        tables,
        about="erm is the paper's base, and neumf its NCF. cf-none trains as long as the methods "
        "that generate triples, and generates none. The sentences are about NDCG among all items, "
        "with 95% intervals that are not corrected for one another. The published scores are left "
        "out, because the protocol that the paper describes cannot produce them.",
    )


def _join_rankings(view: View) -> pd.DataFrame:
    """Join the means among all items, those among candidates (`sampled_…`) and NDCG's `change`."""
    full = view.among_all_items
    sampled = view.means.filter(like="@").add_prefix("sampled_")
    changes = full.verdicts("control").rename(columns={"margin": "change_margin"})
    changes = changes.assign(change_margin=changes["change_margin"] / changes["baseline_score"])
    changes = changes.query("baseline_method == 'cf-none'")[[*PAIR, "change", "change_margin"]]
    return full.means.join(sampled).merge(changes, how="left", on=PAIR)


def _metric_columns(view: View, k: int) -> list[Column]:
    size = view.study.manifest.options["candidates"]
    return [
        Column(f"{prefix}{key}@{k}", name + ending, SCORE, in_terminal=key == "ndcg")
        for prefix, ending in (("", ""), ("sampled_", f" of {size}"))
        for key, name in METRICS.items()
    ]


def _list_claims(view: View) -> Iterator[Claim]:
    sides = {(side.competitor.model, side.competitor.method): side for side in view.sides}
    scorers = [model for model, method in sides if method == "cf-none"]
    best = best_on_validation([sides[m, "erm"] for m in scorers if (m, "erm") in sides])
    if best and (bpr := sides.get(("bpr", "erm"))):
        yield _claim(
            f"{label(best.competitor)}, the best scorer on validation, against bpr", [(best, bpr)]
        )
    for method in ("cf-none", "cf-rand", "cf-hard", "cf-soft"):
        control = "erm" if method == "cf-none" else "cf-none"
        both = [m for m in scorers if (m, method) in sides and (m, control) in sides]
        if pairs := [(sides[m, method], sides[m, control]) for m in both]:
            ending = ", over the merges" if len(pairs) > 1 else ""
            yield _claim(f"{method} against {control}{ending}", pairs)


def _claim(subject: str, pairs: list[tuple[ComparisonSide, ComparisonSide]]) -> Claim:
    """State the mean relative change from each pair's second side to its first."""
    seeds = sorted(set.intersection(*(set(side.values) for pair in pairs for side in pair)))
    ours, theirs = (
        np.mean([s.table(seeds) for s in sides], 0) for sides in zip(*pairs, strict=True)
    )
    estimate, base = Estimate.of(ours - theirs, pairs[0][0].users), theirs.mean() or np.nan
    _, low, high = shares = [value / base for value in (estimate.mean, *estimate.interval())]
    tone: Tone = "better" if low > 0 else "worse" if high < 0 else "no evidence"
    return Claim("{}: {} ({} to {}).".format(subject, *(number(s, CHANGE) for s in shares)), tone)


@for_each_dataset
def ablations(view: View) -> Section | None:
    if (frame := _collect(view, ABLATION)).empty:
        return None
    is_full = frame["variant"] == FULL
    frame["variant"] = frame["method"] + (" -" + frame["variant"]).where(~is_full, "")
    frame = frame[is_full | frame["accepted"].notna()].sort_values("model", kind="stable")
    k = view.study.ks[-1]
    names = [Column("model", "Model"), Column("variant", "Method")]
    columns = [*names, *_metric_columns(view, k), VS_CONTROL, ACCEPTED]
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
        columns = [*names, *_metric_columns(view, k), VS_CONTROL, ACCEPTED]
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
            rows = _join_rankings(other).merge(accepted, how="left", on=PAIR)
            value = other.dataset.competitors[-1].options.get(f"cf-hard.{kind}")
            frames.append(rows.assign(variant=variant, value=value))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


class CounterfactualReproduction(Study):
    written_sections = (data_table, main_table, ablations, sweeps)
    shown_sections = (main_table, ablations)
