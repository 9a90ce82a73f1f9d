"""What to ship, what helps, and what to doubt."""

from collections.abc import Iterator

import pandas as pd

from siftrec.data.wording import counted
from siftrec.report.section import Claim, Section
from siftrec.report.shipping import fit_command
from siftrec.report.view import View, for_each_dataset, label
from siftrec.report.wording import CHANGE, LABELS_NOTE, joined, number

SPELLED_OUT = 3
"""With more comparisons of a kind than this, those with the same verdict share a sentence."""
NAMED = 4


@for_each_dataset
def verdict(view: View) -> Section:
    chosen = view.choice.competitor
    row = view.chosen
    reason = "It did best on validation data" if len(view.sides) > 1 else "Nothing else was scored"
    claims = [*_methods(view), *_yardstick(view), *_doubts(view)]
    return Section(
        "Verdict",
        headline=f"Use {label(chosen)}.",
        sentences=[
            f"{reason}. Its test {view.metric} is {row['score']:.4f} ± {row['margin']:.4f}.",
            *claims,
        ],
        commands=[fit_command(view.study.manifest, view.dataset, chosen, view.rule)],
    )


def _methods(view: View) -> Iterator[Claim]:
    rows = view.verdicts("control")
    if len(rows) > SPELLED_OUT:
        yield from _grouped(rows, "their control", "method pairs")
        return
    for _, row in rows.iterrows():
        yield _spelled_out(row, row["baseline"])


def _yardstick(view: View) -> Iterator[Claim]:
    rows = view.verdicts("yardstick")
    if len(rows) > SPELLED_OUT:
        yield from _grouped(rows, f"the yardstick {rows['baseline'].iloc[0]}", "models")
        return
    for _, row in rows.iterrows():
        yield _spelled_out(row, f"the yardstick {row['baseline']}")


def _spelled_out(row: pd.Series, baseline: str) -> Claim:
    if row["verdict"] != "no evidence":
        text = f"{row['label']} is {row['verdict']} than {baseline} ({_change(row)})."
        return Claim(text, row["verdict"])
    text = f"No evidence that {row['label']} differs from {baseline} ({_change(row)})."
    return Claim(text + _reach(row.to_frame().T), "no evidence")


def _grouped(rows: pd.DataFrame, baseline: str, kind: str) -> Iterator[Claim]:
    total = len(rows)
    for tone in ("better", "worse"):
        group = rows[rows["verdict"] == tone].sort_values("change", key=abs, ascending=False)
        names = [f"{row['label']} ({_change(row)})" for _, row in group.head(NAMED).iterrows()]
        names += [f"{len(group) - NAMED} more"] * (len(group) > NAMED)
        if names:
            share = f"{len(group)} of {total} {kind} {'is' if len(group) == 1 else 'are'}"
            yield Claim(f"{share} {tone} than {baseline}: {joined(names)}.", tone)
    if len(unsure := rows[rows["verdict"] == "no evidence"]):
        text = f"For {len(unsure)} of {total} {kind}, no evidence of a difference from {baseline}."
        yield Claim(text + _reach(unsure), "no evidence")


def _change(row: pd.Series) -> str:
    """As a share of the baseline's score, unless that is zero."""
    if pd.isna(row["change"]):
        return number(row["difference"], "+.4f")
    return number(row["change"], CHANGE)


def _reach(rows: pd.DataFrame) -> str:
    shares = rows["detectable_change"]
    shares = shares[shares.notna() & (shares > 0) & (shares < float("inf"))]
    if shares.empty:
        return ""
    ends = dict.fromkeys(f"{share:.1%}" for share in (shares.min(), shares.max()))
    return f" A gain under {' to '.join(ends)} could be missed."


def _doubts(view: View) -> Iterator[Claim]:
    dataset = view.dataset
    seeds = [len(side.values) for side in view.sides if side.competitor.has_epochs]
    fewest = min([*seeds, *view.verdicts("control")["seeds"]], default=0)
    failed = sum(bool(run.failure) for c in dataset.competitors for run in c.runs)
    warnings = sum(finding["level"] == "warning" for finding in dataset.findings)
    doubts = {
        "With one seed, seed noise is unmeasured: a difference may be luck. Use --seeds 3 or more.": fewest
        == 1,
        "With two seeds the intervals are very wide. Use --seeds 3 or more.": fewest == 2,
        "No simple yardstick was run, and one may beat all of these. Add ease or itemknn to --model.": not view.means[
            "is_yardstick"
        ].any(),
        f"{counted(failed, 'run')} failed, and the scores leave failed runs out.": failed,
        f"The audit of the data has {counted(warnings, 'warning')}.": warnings,
    }
    yield from (Claim(text, "warning") for text, applies in doubts.items() if applies)
    if dataset.skipped:
        yield Claim(f"{counted(len(dataset.skipped), 'part')} of the grid could not run.", "info")
    if view.means["reads_labels"].any():
        yield Claim(LABELS_NOTE, "info")
