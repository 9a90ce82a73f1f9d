"""Showing how far a list of tasks has got."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from time import monotonic

from rich.progress import Progress, TaskID

from siftrec.common.console import note


class Board:
    """A bar for the whole and one for each running task; without a terminal, a line for each."""

    def __init__(
        self, bars: Progress, title: str, labels: Sequence[str], weights: Sequence[float]
    ) -> None:
        self.bars, self.title, self.labels, self.weights = bars, title, labels, weights
        self.whole = bars.add_task(f"{title} 0/{len(labels)}", total=sum(weights))
        self.running: dict[int, TaskID] = {}
        self.shares = [0.0] * len(labels)
        self.finished, self.started_at = 0, monotonic()
        self.failures: dict[int, str] = {}

    def start(self, number: int) -> Callable[[float], None]:
        """Returns the function by which the task reports the share of it that is done."""
        self.running[number] = bar = self.bars.add_task(f"  {self.labels[number]}", total=1)

        def advance(share: float) -> None:
            self.bars.update(bar, completed=share)
            self._advance_whole(number, share)

        return advance

    def finish(self, number: int, failure: str | None) -> None:
        self.bars.remove_task(self.running.pop(number))
        self._advance_whole(number, 1)
        self.finished += 1
        count = f"{self.title} {self.finished}/{len(self.labels)}"
        self.bars.update(self.whole, description=count)
        if failure:
            self.failures[number] = failure
        if self.bars.disable:
            done = self.bars.tasks[0].percentage / 100
            left = timedelta(seconds=round((monotonic() - self.started_at) * (1 - done) / done))
            ending = "failed" if failure else "done"
            note(f"{count}: {self.labels[number]} {ending}, about {left} left")

    def _advance_whole(self, number: int, share: float) -> None:
        # An early-stopped run's share falls back whenever it improves; the whole should not.
        gain = max(share - self.shares[number], 0)
        self.shares[number] += gain
        self.bars.advance(self.whole, gain * self.weights[number])
