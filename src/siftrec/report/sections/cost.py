"""Time and memory."""

from siftrec.data.wording import counted
from siftrec.report.section import Section
from siftrec.report.table import Column
from siftrec.report.view import PAIR, View, for_each_dataset
from siftrec.report.wording import duration


@for_each_dataset
def cost(view: View) -> Section:
    runs = view.own(view.study.runs).dropna(subset="seconds")
    costs = runs.groupby(PAIR, sort=False, as_index=False).agg(
        epochs=("epochs", "mean"), seconds=("seconds", "mean"), memory=("memory", "max")
    )
    frame = view.means.merge(costs, on=PAIR)
    frame["epochs"] = frame["epochs"].where(frame["has_epochs"])
    chosen = frame[frame["is_choice"]].iloc[0]
    columns = [
        Column("epochs", "Epochs", ".0f"),
        Column("seconds", "Time", duration),
        Column("memory", "Memory", _format_megabytes),
    ]
    return Section(
        "Time and memory",
        [
            f"A run of {chosen['label']} takes {duration(chosen['seconds'])} and "
            f"{_format_megabytes(chosen['memory'])}. The {counted(len(runs), 'run')} took "
            f"{duration(runs['seconds'].sum())} in all."
        ],
        about="Times include evaluation, and depend on what else was running. Memory is the whole "
        "process's, with its libraries.",
        tables=[view.table("cost", "The cost of a run", frame, columns, folded=view.is_crowded)],
    )


def _format_megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"
