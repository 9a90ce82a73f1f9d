"""The results by kind of user, by clean and noisy rows, and by the items that are recommended."""

from collections.abc import Iterable

import altair as alt
import numpy as np
import pandas as pd

from siftrec.data.wording import counted, joined
from siftrec.evaluation.statistics import Estimate
from siftrec.report.drawing import Measure, colour, name_tip, scatter
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import SCORE

COLD = "0 (cold)"
COVERED = Measure("coverage", "Catalogue covered", ".1%")
POPULAR = Measure("popular_share", "Places given to popular items", ".1%")


@for_each_dataset
def activity(view: View) -> Section | None:
    lists = view.study.users(view.dataset.name)
    groups, owners = _group_users(lists["history"].to_numpy()), pd.factorize(lists["user"])[0]
    if len(groups) < 2:
        return None
    frame, tables = view.means.copy(), [side.table() for side in view.sides]
    for name, members in groups.items():
        estimates = [Estimate.of(table[:, members], owners[members]) for table in tables]
        frame[name] = [estimate.mean for estimate in estimates]
        frame[f"{name} margin"] = [estimate.margin() for estimate in estimates]
    chosen, names = frame[frame["is_choice"]].iloc[0], [name for name in groups if name != COLD]
    ends = [
        f"{chosen[name]:.4f} for users with {name} rows"
        for name in dict.fromkeys([names[0], names[-1]])
    ]
    cold = "Every test user has a history."
    if COLD in groups:
        users = counted(len(set(owners[groups[COLD]])), "cold user")
        cold = f"For the {users}, with no history, it scores {chosen[COLD]:.4f}."
    columns = [Column(name, name, SCORE, margin=f"{name} margin") for name in groups]
    sizes = joined(f"{members.sum():,}" for members in groups.values())
    counted_as = "lists" if "cutoff" in lists else "users"
    note = f"Means ± 95% intervals. The groups have {sizes} {counted_as}."
    caption = f"Test {view.metric} by the length of a user's history"
    return Section(
        "Light, heavy and cold users",
        [f"{chosen['label']} scores {joined(ends)}. {cold}"],
        about="A user's history is their number of training rows.",
        charts=[_draw_activity(view, frame, list(groups))],
        tables=[view.table("activity", caption, frame, columns, note, folded=True)],
    )


def _group_users(history: np.ndarray) -> dict[str, np.ndarray]:
    """Return masks of the cold users and of each quartile of the others, by history length."""
    warm = history[history > 0]
    quartiles: Iterable[int] = (
        np.quantile(warm, [0.25, 0.5, 0.75], method="lower") if len(warm) else []
    )
    places = np.searchsorted([0, *quartiles], history)
    groups = {}
    for place in np.unique(places):
        members = places == place
        ends = dict.fromkeys(f"{n:,}" for n in (history[members].min(), history[members].max()))
        groups["–".join(ends) if place else COLD] = members
    return groups


def _draw_activity(view: View, frame: pd.DataFrame, groups: list[str]) -> Chart:
    caption = "Test score in each group of users."
    if view.is_crowded:
        frame = frame.loc[frame.groupby("model", sort=False)["validation"].idxmax()]
        caption += " Each model has its best method on validation data."
    points = frame[["model", "label", *groups]].melt(["model", "label"], var_name="history")
    score = Measure("value", f"Test {view.metric}")
    drawing = (
        alt.Chart(points)
        .mark_line(point=alt.OverlayMarkDef(size=50), strokeWidth=1.6)
        .encode(
            x=alt.X("history:O", title="History", sort=None, axis=alt.Axis(labelAngle=0)),
            y=score.y(),
            color=colour(view, points),
            tooltip=[name_tip(), score.tip()],
        )
    )
    return Chart("activity", caption, drawing)


@for_each_dataset
def noise(view: View) -> Section | None:
    means, rarity = view.means, view.dataset.unpopularity_auc
    known = means.dropna(axis="columns", how="all").columns
    sentences, columns = [], [Column("score", f"Clean {view.metric}", SCORE)]
    if "unfiltered" in known:
        columns.append(Column("unfiltered", "Unfiltered", SCORE))
        clean, unfiltered = (means["label"][means[key].idxmax()] for key in ("score", "unfiltered"))
        sentences.append(
            f"{clean} scores highest with or without the noisy test rows."
            if clean == unfiltered
            else f"{clean} scores highest on clean test rows, but {unfiltered} on all of them."
        )
    if "noise_auc" in known and rarity is not None:
        means = means.assign(unpopularity_auc=rarity)
        columns += [
            Column("noise_auc", "Noise AUC", ".3f"),
            Column("unpopularity_auc", "Rarity's AUC", ".3f"),
        ]
        if len(fair := means[~means["reads_labels"]].dropna(subset="noise_auc")):
            best = fair.loc[fair["noise_auc"].idxmax()]
            sentences.append(
                f"{best['label']} is best at telling noisy training rows from clean ones, with an "
                f"AUC of {best['noise_auc']:.3f}. An item's rarity alone gives {rarity:.3f}, and "
                "guessing 0.5."
            )
    if len(columns) == 1:
        return None
    caption = "Scores on clean and on all test rows"
    return Section(
        "Clean and noisy rows",
        sentences,
        about="Every other score counts only the test rows that pass --clean. Unfiltered scores "
        "count them all, as an evaluation without labels would.",
        tables=[view.table("noise", caption, means, columns, folded=view.is_crowded)],
    )


@for_each_dataset
def coverage(view: View) -> Section:
    means, chosen, has_chart = view.means, view.chosen, len(view.means) > 2
    sentence = (
        f"{chosen['label']} recommends {chosen['coverage']:.0%} of the catalogue to someone, and "
        f"gives {chosen['popular_share']:.0%} of its places to the most popular tenth of the items."
    )
    drawing = scatter(view, means, COVERED, POPULAR)
    chart = Chart("coverage", "Lists are more varied to the lower right.", drawing)
    caption = f"The items in test users' top {view.study.ks[-1]}"
    columns = [Column(*COVERED), Column(*POPULAR)]
    return Section(
        "Coverage and popularity",
        [sentence],
        charts=[chart] if has_chart else [],
        tables=[view.table("coverage", caption, means, columns, folded=has_chart)],
    )
