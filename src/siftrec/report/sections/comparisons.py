"""The paired differences behind the verdict."""

import altair as alt
import pandas as pd

from siftrec.report.drawing import Measure, name_tip
from siftrec.report.formats.figures import GREY, INK
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import CHANGE, SCORE
from siftrec.study.comparisons import AGAINST_BASELINE

COLOURS = {"better": "#1aa587", "no evidence": GREY, "worse": "#d9534f"}
SHAPES = ["triangle-up", "circle", "triangle-down"]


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
