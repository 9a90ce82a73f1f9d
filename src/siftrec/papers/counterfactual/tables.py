"""The paper's table of data sets, and its main table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from siftrec.evaluation.statistics import Estimate
from siftrec.report.section import Claim, Section, Tone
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
    frame, (*shorter, k) = join_rankings(view), view.study.ks
    note = "Means over seeds. The first scores are among all items. ± is a 95% interval, on NDCG."
    columns = [*metric_columns(view, k), VS_CONTROL]
    tables = [view.table("main", f"The main table at {k}", frame, columns, note)]
    tables += [
        view.table(f"main-at-{k}", f"The same at {k}", frame, metric_columns(view, k), folded=True)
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


def join_rankings(view: View) -> pd.DataFrame:
    """Join the means among all items, those among candidates (`sampled_…`) and NDCG's `change`."""
    full = view.among_all_items
    sampled = view.means.filter(like="@").add_prefix("sampled_")
    changes = full.verdicts("control").rename(columns={"margin": "change_margin"})
    changes = changes.assign(change_margin=changes["change_margin"] / changes["baseline_score"])
    changes = changes.query("baseline_method == 'cf-none'")[[*PAIR, "change", "change_margin"]]
    return full.means.join(sampled).merge(changes, how="left", on=PAIR)


def metric_columns(view: View, k: int) -> list[Column]:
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
    estimate, base = Estimate.of(ours - theirs), theirs.mean() or np.nan
    _, low, high = shares = [value / base for value in (estimate.mean, *estimate.interval())]
    tone: Tone = "better" if low > 0 else "worse" if high < 0 else "no evidence"
    return Claim("{}: {} ({} to {}).".format(subject, *(number(s, CHANGE) for s in shares)), tone)
