"""Log messages and progress bars. Every command imports this, so Rich is imported on demand."""

import logging
import re
import sys
from functools import cache
from typing import TYPE_CHECKING

from siftrec.common.text import without_passwords

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

LOGGER = logging.getLogger("siftrec")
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
