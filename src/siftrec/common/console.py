"""Notes and progress bars. They go to standard error, which leaves standard output to results."""

from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    Task,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from siftrec.common.text import without_passwords

# Without markup, a user's id or file name is printed as it is.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def note(message: str) -> None:
    console.print(without_passwords(message), soft_wrap=True)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _TimeLeft(TimeRemainingColumn):
    """A task's field `left`, where it knows better than its recent speed."""

    def render(self, task: Task) -> Text:
        if "left" in task.fields:
            return Text(duration(task.fields["left"]), "progress.remaining")
        return super().render(task)


def progress_bars() -> Progress:
    """Bars with the time remaining, drawn only where someone is watching."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("left:"),
        _TimeLeft(),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=300,
        disable=not (console.is_terminal or console.is_jupyter),
    )
