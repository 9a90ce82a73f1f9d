"""The test scores, and the paired differences behind the verdict."""

from dataclasses import replace

import altair as alt
import numpy as np
import pandas as pd

from siftrec.report.drawing import Measure, name_tip
from siftrec.report.formats.figures import GREY, INK
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column, Table
from siftrec.report.view import PAIR, View, for_each_dataset
from siftrec.report.wording import CHANGE, MISSING, SCORE, metric_name
from siftrec.study.comparisons import AGAINST_BASELINE

COLOURS = {"better": "#1aa587", "no evidence": GREY, "worse": "#d9534f"}
SHAPES = ["triangle-up", "circle", "triangle-down"]


@for_each_dataset
def scores(view: View) -> Section:
    verdicts, ks = view.verdicts("control"), view.study.ks
    frame = view.means.merge(verdicts[[*PAIR, "change", "verdict"]], how="left", on=PAIR)
    frame["epoch"] = frame["epoch"].where(frame["has_epochs"])
    is_control = frame["label"].isin(verdicts["baseline"])
    roles = pd.Series(
        np.select([is_control, frame["is_yardstick"]], ["(control)", "(baseline)"], MISSING)
    )
    frame["verdict"] = frame["verdict"].fillna(roles)
    columns = [Column("score", view.metric, SCORE, margin="margin", bold="is_choice")]
    note = "Means over seeds ± 95% intervals over seeds and users. Bold: best on validation data."
    if len(verdicts):
        columns += [Column("change", "vs control", CHANGE), Column("verdict", "Verdict")]
        note += " Verdicts pair each user and seed, so they can tell apart intervals that overlap."
    others = [f"recall@{ks[-1]}", *(f"{name}@{k}" for k in ks[:-1] for name in ("ndcg", "recall"))]
    columns += [Column(m, metric_name(m), SCORE, in_terminal=m == others[0]) for m in others]
    caption = "Test scores"
    if size := view.study.manifest.options.get("candidates"):
        frame["all_items"] = view.among_all_items.means["score"]
        columns.insert(1, Column("all_items", "Of all items", SCORE))
        columns[-len(others)] = replace(columns[-len(others)], in_terminal=False)
        caption += f" among {size:,} candidates"
    if frame["has_epochs"].any():
        columns.append(Column("epoch", "Epoch", ".1f", in_terminal=False))
        caption += f" at the epoch chosen by the rule {view.rule}"
    table = view.table("scores", caption, frame, columns, note)
    return Section("Scores", tables=[table, *_tabulate_rules(view)])


def _tabulate_rules(view: View) -> list[Table]:
    rules, runs = view.dataset.rules, view.own(view.study.results).query("has_epochs")
    if len(rules) < 2 or runs.empty:
        return []
    means = runs.pivot_table(view.study.metric, "label", "rule").add_prefix("rule_")
    frame = view.competitors.merge(means.reset_index())
    columns = [Column(f"rule_{rule}", rule, SCORE) for rule in rules]
    return [view.table("rules", f"Test {view.metric} under each rule", frame, columns)]


@for_each_dataset
def comparisons(view: View) -> Section | None:
    if view.comparisons.empty:
        return None
    columns = [
        Column("baseline", "Against"),
        Column("rule", "Rule"),
        Column("difference", "Difference", "+.4f", margin="margin"),
        Column("change", "Change", CHANGE),
        Column("p_adjusted", "Holm's p", _format_p),
        Column("verdict", "Verdict"),
        Column("detectable", "Detectable", SCORE),
    ]
    note = "Detectable: the smallest gain that the study would find four times in five."
    caption = f"Differences in test {view.metric} under every rule"
    return Section(
        "Comparisons",
        about="Each method is compared with its control: the same training without the method's "
        "idea. Each model, with its best method on validation data, is compared with the best "
        "simple baseline. Verdicts are corrected for the number of comparisons, so an interval "
        "can miss zero and still be no evidence.",
        charts=[
            _draw_intervals(view, pd.concat(map(view.verdicts, ("control", AGAINST_BASELINE))))
        ],
        tables=[view.table("comparisons", caption, view.comparisons, columns, note, folded=True)],
    )


def _format_p(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _draw_intervals(view: View, rows: pd.DataFrame) -> Chart:
    baseline = rows["baseline_method"].where(rows["against"] == "control", rows["baseline"])
    rows = rows.assign(pair=rows["label"] + " vs " + baseline)
    shown = rows[["pair", "label", "baseline", "difference", "low", "high", "verdict"]]
    verdicts = list(COLOURS)
    base = alt.Chart(shown).encode(
        y=alt.Y("pair:N", title=None, sort=None),
        color=alt.Color("verdict:N", scale=alt.Scale(domain=verdicts, range=[*COLOURS.values()])),
        tooltip=[
            name_tip(),
            alt.Tooltip("baseline:N", title="Against"),
            *(Measure(key, key.title(), "+.4f").tip() for key in ("difference", "low", "high")),
        ],
    )
    title = f"Difference in {view.metric}"
    lines = base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q")
    points = base.mark_point(filled=True, size=80, opacity=1).encode(
        x="difference:Q",
        shape=alt.Shape("verdict:N", scale=alt.Scale(domain=verdicts, range=SHAPES)),
    )
    zero = alt.Chart(pd.DataFrame({"x": [0]})).mark_rule(color=INK).encode(x="x:Q")
    caption = f"Paired differences with 95% intervals, under the rule {view.rule}."
    return Chart(
        "comparisons", caption, alt.layer(zero, lines, points).properties(height=alt.Step(20))
    )
