"""Scores of users with short, long and no histories."""

from collections.abc import Iterable

import altair as alt
import numpy as np
import pandas as pd

from siftrec.data.wording import counted, joined
from siftrec.evaluation.statistics import Estimate
from siftrec.report.drawing import Measure, colour, name_tip
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import SCORE

COLD = "0 (cold)"


@for_each_dataset
def activity(view: View) -> Section | None:
    groups = _group_users(view.study.users(view.dataset.name)["history"].to_numpy())
    if len(groups) < 2:
        return None
    frame, tables = view.means.copy(), [side.table() for side in view.sides]
    for name, members in groups.items():
        estimates = [Estimate.of(table[:, members]) for table in tables]
        frame[name] = [estimate.mean for estimate in estimates]
        frame[f"{name} margin"] = [estimate.margin() for estimate in estimates]
    chosen, names = frame[frame["is_choice"]].iloc[0], [name for name in groups if name != COLD]
    ends = [
        f"{chosen[name]:.4f} for users with {name} rows"
        for name in dict.fromkeys([names[0], names[-1]])
    ]
    cold = "Every test user has a history."
    if COLD in groups:
        users = counted(int(groups[COLD].sum()), "cold user")
        cold = f"For the {users}, with no history, it scores {chosen[COLD]:.4f}."
    columns = [Column(name, name, SCORE, margin=f"{name} margin") for name in groups]
    sizes = joined(f"{members.sum():,}" for members in groups.values())
    note = f"Means ± 95% intervals. The groups have {sizes} users."
    caption = f"Test {view.metric} by the length of a user's history"
    return Section(
        "Light, heavy and cold users",
        [f"{chosen['label']} scores {joined(ends)}. {cold}"],
        about="A user's history is their number of training rows.",
        charts=[_draw(view, frame, list(groups))],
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


def _draw(view: View, frame: pd.DataFrame, groups: list[str]) -> Chart:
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
