"""The paper's three metrics, among all items and among candidates."""

import numpy as np
import pandas as pd

from siftrec.evaluation.statistics import Estimate
from siftrec.report.table import Column
from siftrec.report.view import PAIR, View
from siftrec.report.wording import CHANGE, SCORE
from siftrec.study.comparisons import Side

METRICS = {"f1": "F1", "ndcg": "NDCG", "hr": "HR"}
VS_CONTROL = Column("change", "vs cf-none", CHANGE, margin="change_margin")


def both_ways(view: View) -> pd.DataFrame:
    """Means among all items, with those among candidates as `sampled_…`, and the `change` in NDCG
    from a method's control."""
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


def gain(pairs: list[tuple[Side, Side]]) -> tuple[float, float, float]:
    """The mean change from each second side to its first, and its interval, as shares."""
    seeds = sorted(set.intersection(*(set(side.values) for pair in pairs for side in pair)))
    ours, theirs = (
        np.mean([s.table(seeds) for s in sides], 0) for sides in zip(*pairs, strict=True)
    )
    estimate, base = Estimate.of(ours - theirs), theirs.mean() or np.nan
    low, high = estimate.interval()
    return estimate.mean / base, low / base, high / base
