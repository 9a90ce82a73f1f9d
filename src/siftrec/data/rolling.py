"""The cut-offs of a rolling backtest, which scores the period right after each of them.

They are one horizon apart, and end with the log. The earlier half validates, and the later tests.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.data.durations import DAY, duration_in_words
from siftrec.data.interactions import Interactions, latest_moment

Preference = Literal["rolling", "rolling if items age fast", "one cut-off"]
"""What a command takes where the user names no split."""
WHERE_NEEDED: Preference = "rolling if items age fast"

HORIZONS = tuple(days * DAY for days in (1, 2, 3, 7, 14, 30, 60, 90, 180))
FEWEST_CUTOFFS, MOST_CUTOFFS = 7, 28  # For each part. Seven days hold every day of the week.
MOST_ROWS = 20_000_000
"""Each cut-off holds all the rows before it, so a larger log has fewer cut-offs."""
HELD_OUT = 0.2
WANTED_LISTS = 5000
# Fewer test users with a history than this make a split along one time line too noisy to use.
ENOUGH_TEST_USERS = 200
WORTH_WIDENING = 1.25
NEW_SHARE = 1 / 3
"""Items age fast if this share of the validation targets are newer than the training rows."""


class Timeline(NamedTuple):
    horizon: float
    cutoffs: np.ndarray
    ages_fast: bool

    @property
    def starts(self) -> np.ndarray:
        """When validation starts, and when test does."""
        return self.cutoffs[[0, len(self.cutoffs) // 2]]

    def describe(self) -> str:
        count, horizon = len(self.cutoffs) // 2, duration_in_words(self.horizon)
        each = f"each of {count} cut-offs" if count > 1 else "one cut-off"
        return f"the {horizon.removeprefix('1 ')} after {each}"


@dataclass(frozen=True, eq=False)
class Rolling:
    """The validation and test events again, merged by pair within the period after each cut-off."""

    timeline: Timeline
    events: tuple[Interactions, ...]
    targets: tuple[Interactions, ...]
    """Those that can be targets, as they are new in their period."""

    def resized(self, n_users: int, n_items: int) -> Self:
        """With this size for the validation periods."""
        count = len(self.events) // 2
        events, targets = (
            (*(rows.resized(n_users, n_items) for rows in periods[:count]), *periods[count:])
            for periods in (self.events, self.targets)
        )
        return replace(self, events=events, targets=targets)

    def as_positives(self) -> Self:
        events, targets = ([r.as_positives() for r in rows] for rows in (self.events, self.targets))
        return replace(self, events=tuple(events), targets=tuple(targets))


def plan_timeline(
    units: Interactions, horizon: float | None, preference: Preference, is_required: bool
) -> Timeline | None:
    """Return the cut-offs for these possible targets, or None if one cut-off serves better."""
    if preference == "one cut-off" and not is_required:
        return None
    planner = _Planner(units)
    if preference != "rolling" and not is_required:
        valid, test = np.quantile(planner.times, [1 - HELD_OUT, 1 - HELD_OUT / 2], method="lower")
        if not planner.ages_fast(valid, test):
            return None
    horizon, plan = (horizon, planner.plan(horizon)) if horizon else planner.widened()
    if not is_required and plan.users < ENOUGH_TEST_USERS:
        return None
    cutoffs = plan.cutoffs if len(plan.cutoffs) else planner.cutoffs(horizon, 1)
    if problem := planner.problem(horizon, cutoffs):
        raise SiftrecError(
            f"A horizon of {duration_in_words(horizon)} does not suit this log: {problem}. "
            "Give another --horizon, or --split global-time."
        )
    return Timeline(horizon, cutoffs, planner.ages_fast(cutoffs[0], cutoffs[len(cutoffs) // 2]))


class _Plan(NamedTuple):
    cutoffs: np.ndarray
    lists: int
    """How many times a user with a history has a target after a cut-off, in the smaller part."""
    users: int

    @property
    def is_ample(self) -> bool:
        return self.lists >= WANTED_LISTS and self.users >= ENOUGH_TEST_USERS


class _Planner:
    def __init__(self, units: Interactions) -> None:
        assert units.times is not None
        self.times = times = np.fmax(units.times, np.nanmin(units.times))
        self.end = latest_moment(times) + 1
        self.start = np.quantile(times, 1 - HELD_OUT, method="lower")
        self.arrivals, self.births = np.full(units.n_users, np.inf), np.full(units.n_items, np.inf)
        np.minimum.at(self.arrivals, units.users, times)
        np.minimum.at(self.births, units.items, times)
        self.users, self.items = units.users, units.items
        gaps = np.diff(np.unique(times[times >= self.start]))
        self.step = float(gaps.min()) if len(gaps) else 0

    def problem(self, horizon: float, cutoffs: np.ndarray) -> str | None:
        if (self.times < cutoffs[0]).mean() < 0.5:
            return "its last two such periods hold most of it"
        if horizon < self.step:
            return f"its times are at least {duration_in_words(self.step)} apart"
        if not self._counted(cutoffs).lists:
            return "no user with a history has a new event in the validation or the test periods"
        return None

    def ages_fast(self, valid: float, test: float) -> bool:
        items = self.items[(self.times >= valid) & (self.times < test)]
        return int(np.count_nonzero(self.births[items] >= valid)) > NEW_SHARE * len(items)

    def cutoffs(self, horizon: float, count: int) -> np.ndarray:
        return self.end - horizon * np.arange(2 * count, 0, -1)

    def widened(self) -> tuple[float, _Plan]:
        """The shortest horizon with enough lists, or after which a longer one adds few users."""
        horizons = [h for h in HORIZONS if h >= self.step] or [HORIZONS[-1]]
        plans = {horizons[0]: self.plan(horizons[0])}
        if not plans[horizons[0]].is_ample:  # Each plan is a pass over the whole log.
            plans |= {horizon: self.plan(horizon) for horizon in horizons[1:]}
        most = max(plan.users for plan in plans.values())
        least = max(most / WORTH_WIDENING, min(most, ENOUGH_TEST_USERS))
        return next((h, plan) for h, plan in plans.items() if plan.is_ample or plan.users >= least)

    def plan(self, horizon: float) -> _Plan:
        """As few weeks of cut-offs as give enough lists."""
        affordable = min(MOST_CUTOFFS, max(MOST_ROWS // len(self.times), 1))
        most = min(affordable, int((self.end - self.start) / (2 * horizon)))
        for count in (*range(FEWEST_CUTOFFS, most, FEWEST_CUTOFFS), most):
            plan = self._counted(self.cutoffs(horizon, count))
            if plan.lists >= WANTED_LISTS:
                break
        return plan

    def _counted(self, cutoffs: np.ndarray) -> _Plan:
        if not (count := len(cutoffs)):
            return _Plan(cutoffs, 0, 0)
        is_held_out = self.times >= cutoffs[0]
        users = self.users[is_held_out].astype(np.int64)
        periods = cutoffs.searchsorted(self.times[is_held_out], side="right") - 1
        lists = np.unique((users * count + periods)[self.arrivals[users] < cutoffs[periods]])
        parts = [lists[(lists % count >= count // 2) == is_test] for is_test in (False, True)]
        return _Plan(cutoffs, min(map(len, parts)), min(len(np.unique(p // count)) for p in parts))
