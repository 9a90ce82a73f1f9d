"""What each rule loses by not knowing the best epoch."""

import altair as alt

from siftrec.data.wording import joined
from siftrec.report.drawing import Measure, colour, name_tip
from siftrec.report.formats.figures import INK
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column, Table
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import SCORE


@for_each_dataset
def regret(view: View) -> Section | None:
    runs = view.own(view.study.results).query("has_epochs")
    if runs.empty:
        return None
    rules = runs.groupby("rule", sort=False, as_index=False).agg(
        regret=("regret", "mean"),
        worst=("regret", "max"),
        score=(view.study.metric, "mean"),
        epoch=("epoch", "mean"),
    )
    rules = rules.sort_values("regret", kind="stable")
    losses = [
        f"{rule} {share:.1%}" for rule, share in zip(rules["rule"], rules["regret"], strict=True)
    ]
    columns = [
        Column("rule", "Rule"),
        Column("regret", "Mean regret", ".1%"),
        Column("worst", "Worst run", ".1%"),
        Column("score", view.metric, SCORE),
        Column("epoch", "Epoch", ".1f"),
    ]
    caption = f"Each rule over all runs, on {view.dataset.name}"
    points = runs.groupby(["model", "label", "rule"], sort=False, as_index=False)["regret"].mean()
    base = alt.Chart().encode(
        x=alt.X("regret:Q", title="Regret", axis=alt.Axis(format="%")),
        y=alt.Y("rule:N", title=None, scale=alt.Scale(domain=list(rules["rule"]))),
    )
    tips = [name_tip(), Measure("regret", "Regret", ".1%").tip()]
    drawing = alt.layer(
        base.properties(data=points)
        .mark_circle(size=80, opacity=0.7)
        .encode(color=colour(view, points), tooltip=tips),
        base.properties(data=rules).mark_tick(color=INK, thickness=2, size=22, opacity=1),
    ).properties(height=alt.Step(32))
    chart = Chart("regret", "A point for each competitor, and a bar at each rule's mean.", drawing)
    return Section(
        "Regret of each rule",
        [f"Mean regret: {joined(losses)}."],
        about="A rule picks an epoch from validation data. Its regret is the share of the run's "
        "best test score that the pick loses.",
        charts=[chart] if len(rules) > 1 else [],
        tables=[Table("regret", caption, rules, columns, folded=True)],
    )
