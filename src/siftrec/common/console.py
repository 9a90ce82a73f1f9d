"""Log messages and progress bars. Every command imports this, so Rich is imported on demand."""

import logging
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

from siftrec.common.text import without_passwords

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

LOGGER = logging.getLogger("siftrec")
HEARTBEAT = 15  # seconds
_CONTROL_CODES = re.compile("[\a\b\v\f\r]")


def note(message: str) -> None:
    """Log at INFO, which the command line prints and Python hides by default."""
    LOGGER.info(_sanitise(message), stacklevel=2)


def warn(message: str) -> None:
    """Log at WARNING, which Python prints even when logging is not configured."""
    LOGGER.warning(_sanitise(message), stacklevel=2)


def _sanitise(message: str) -> str:
    return without_passwords(_CONTROL_CODES.sub("", message))


class _StderrHandler(logging.StreamHandler):
    def emit(self, record: logging.LogRecord) -> None:
        # While progress bars are shown, Rich replaces sys.stderr so that lines appear above them.
        self.stream = sys.stderr
        super().emit(record)


def log_to_stderr() -> None:
    """Print each message as a plain line on standard error, as the command line does."""
    LOGGER.handlers, LOGGER.propagate = [_StderrHandler()], False
    LOGGER.setLevel(logging.INFO)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@contextmanager
def heartbeat(status: Callable[[], str]) -> Iterator[None]:
    """Log the status every so often, for a log file, which shows no bars."""
    start, is_over = time.monotonic(), threading.Event()

    def beat() -> None:
        while not is_over.wait(HEARTBEAT):
            note(f"{status()}, after {duration(time.monotonic() - start)}.")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


@contextmanager
def stages() -> Iterator[Callable[[str], Callable[[float], None]]]:
    """Give a function that begins a stage, and returns one that takes the stage's share done.

    A terminal gets a bar for the current stage, and a log file a line every so often.
    """

    def begin(label: str) -> Callable[[float], None]:
        bars.reset(task, description=label, total=1)
        return lambda done: bars.update(task, completed=done)

    def status() -> str:
        (stage,) = bars.tasks
        return stage.description + (f": {stage.completed:.0%} done" if stage.completed else "")

    with progress_bars() as bars:
        task = bars.add_task("Starting", total=1)
        with heartbeat(status) if bars.disable else nullcontext():
            yield begin


@cache
def _get_console() -> "Console":
    from rich.console import Console

    # Markup is off, so that a user's id or file name is printed as it is.
    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress_bars(estimates: bool = True) -> "Progress":
    """Make progress bars, which are drawn only on a terminal or in Jupyter."""
    from rich import progress

    console = _get_console()
    # Some versions of Rich end even a disabled display with an empty line.
    console.quiet = not (console.is_terminal or console.is_jupyter)
    left = (progress.TextColumn("left:"), progress.TimeRemainingColumn()) if estimates else ()
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        *left,
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=300,
        disable=console.quiet,
    )
