"""The counterfactual triples that CF2's generator made."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from siftrec.data.wording import joined
from siftrec.report.section import Section
from siftrec.report.table import Column, Table
from siftrec.report.view import PAIR, View, for_each_dataset

GENERATOR = [
    Column("tried", "Tried", ",.0f"),
    Column("accepted", "Accepted", ".1%"),
    Column("unchanged", "Already reversed", ".1%"),
    Column("size", "Size", ".2f"),
    Column("support", "Support", ".1f"),
]


@for_each_dataset
def counterfactuals(view: View) -> Section | None:
    if (runs := tabulate_generated(view)).empty:
        return None
    means = runs.groupby(PAIR, sort=False).mean(numeric_only=True).reset_index()
    frame = means.merge(view.competitors, on=PAIR)
    tables = [view.table("counterfactuals", "The generated triples", frame, GENERATOR)]
    if len(examples := pd.DataFrame(_list_examples(view, runs.drop_duplicates(PAIR)))):
        columns = [Column("label", "From"), Column("text", "Counterfactual")]
        caption = f"Examples from the first seed, on {view.dataset.name}"
        tables.append(Table("examples", caption, examples, columns, folded=len(examples) > 9))
    return Section(
        "Counterfactuals",
        about="A triple says that a user prefers one item to another. It is accepted if a change "
        "in the user's attention reverses it; cf-rand accepts a clear preference either way. Size "
        "is a change's mean length, on a scale of 0 to 5 for each aspect, and support is the mean "
        "number of aspects that it touches.",
        tables=tables,
    )


def tabulate_generated(view: View) -> pd.DataFrame:
    """Return a row for each run that generated triples."""
    return pd.DataFrame(
        {"model": competitor.model, "method": competitor.method} | found
        for competitor in view.dataset.competitors
        for run in view.study.finished(competitor).values()
        if (found := run.findings.get("counterfactuals"))
    )


def _list_examples(view: View, runs: pd.DataFrame) -> Iterator[dict[str, str]]:
    ids = view.study.ids[view.dataset.name]
    for run in runs.merge(view.competitors, on=PAIR).itertuples():
        for example in run.examples:
            yield {"label": run.label, "text": _describe(example, ids["users"], ids["items"])}


def _describe(example: dict[str, Any], users: list, items: list) -> str:
    changes = [
        f"{'more' if after > before else 'less'} about {aspect} ({before:.1f} to {after:.1f})"
        for aspect, before, after in example["changes"]
    ]
    rest = example["support"] - len(changes)
    ending = f", with smaller changes to {rest} more" if rest else ""
    return (
        f"{users[example['user']]} chose {items[example['item']]}, but would prefer "
        f"{items[example['rival']]} if they cared {joined(changes)}{ending}."
    )
