"""Notes and progress bars. They go to standard error, which leaves standard output to results."""

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

# Without markup, a user's id or file name is printed as it is.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def note(message: str) -> None:
    console.print(message, soft_wrap=True)


def progress_bars() -> Progress:
    """Bars with the time remaining, drawn only where someone is watching."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("left:"),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=300,
        disable=not (console.is_terminal or console.is_jupyter),
    )
