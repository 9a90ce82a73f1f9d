"""Where a rolling split puts its cut-offs, and when a command takes one."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import siftrec
from siftrec import SiftrecError
from siftrec.data import loading, rolling
from siftrec.data.durations import DAY
from siftrec.data.interactions import ROW_FIELDS, Interactions
from siftrec.data.merging import merged
from siftrec.data.options import DataOptions

from helpers import news


def as_fit_loads(log, **options):
    return loading.load(log, DataOptions.parse(options), "rolling")


def steady(days=300, each=40, users=600):
    return news(days, each, users).assign(item=lambda log: log.index * 7919 % 500)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("1d", "1 day"),
        (" 2 Weeks", "14 days"),
        ("1.5d", "36 hours"),
        ("90min", "90 minutes"),
        (timedelta(hours=24), "1 day"),
        (pd.Timedelta("12h"), "12 hours"),
    ],
)
def test_a_horizon_is_read_as_people_type_it(given, words):
    assert DataOptions.parse({"horizon": given}).horizon == words
    assert DataOptions.parse({"horizon": words}).horizon == words


@pytest.mark.parametrize("given", ["7", 7, "1m", "-1d", "0d", "soon", "9999w"])
def test_a_horizon_that_is_unclear_is_refused(given):
    with pytest.raises(SiftrecError, match="horizon cannot be"):
        DataOptions.parse({"horizon": given})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "1d", "split": "last"}, "leave out --split"),
        ({"horizon": "1d", "time_col": "none"}, "--horizon needs times"),
        ({"horizon": "40d"}, "40 days does not suit this log: its last two"),
    ],
)
def test_a_horizon_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(SiftrecError, match=message):
        siftrec.load(news(), **options)


def test_the_cutoffs_are_a_horizon_apart_and_end_with_the_log():
    log = news()
    split = siftrec.load(log, horizon="2d")
    cutoffs = split.rolling.timeline.cutoffs
    assert set(np.diff([*cutoffs, log.time.max() + 1])) == {2 * DAY}
    valid, test = split.rolling.timeline.starts
    assert split.train.latest_times.max() < valid <= split.valid.times.min()
    assert split.valid.latest_times.max() < test <= split.test.times.min()
    assert len(split.train) >= 0.79 * len(split.everything())


def test_fit_takes_it_by_default_and_a_study_only_where_items_age_fast():
    assert siftrec.load(news()).rolling.timeline.ages_fast
    assert siftrec.load(steady()).strategy == "global-time"
    assert not as_fit_loads(steady()).rolling.timeline.ages_fast
    assert as_fit_loads(steady(users=100)).strategy == "temporal"
    assert as_fit_loads(steady(), split="global-time").rolling is None


def test_the_horizon_is_a_day_unless_that_leaves_too_few_users():
    assert as_fit_loads(steady()).rolling.timeline.horizon == DAY
    split = as_fit_loads(steady(days=3000, each=4))
    assert split.rolling.timeline.horizon == 7 * DAY
    (finding,) = (f for f in siftrec.inspect(split)["findings"] if f["kind"] == "strategy")
    assert "the 7 days after each of 28 cut-offs" in finding["message"]


def test_a_large_log_has_fewer_cutoffs(monkeypatch):
    monkeypatch.setattr(rolling, "MOST_ROWS", 25_000)
    assert len(siftrec.load(steady(), split="rolling").rolling.events) == 2 * 2


def test_a_horizon_is_never_finer_than_the_clock():
    dated = steady().assign(time=lambda log: log.time // (7 * DAY) * 7 * DAY)
    assert as_fit_loads(dated).rolling.timeline.horizon == 7 * DAY
    with pytest.raises(SiftrecError, match="at least 7 days apart"):
        siftrec.load(dated, horizon="1d")


def test_periods_without_events_are_refused():
    log = news().assign(time=lambda log: log.time + 60 * DAY * (log.index > 14_900))
    with pytest.raises(SiftrecError, match="no user with a history has a new event"):
        siftrec.load(log, horizon="1d")


@pytest.mark.parametrize("days", [3, 20, 30_000])
def test_a_stray_time_moves_no_cutoff(days):
    log = news()
    strays = pd.DataFrame(
        {"user": [1, 2], "item": [3, 4], "time": [log.time.max() + days * DAY, 1e8]}
    )
    one, other = (siftrec.load(rows) for rows in (log, pd.concat([log, strays])))
    assert one.rolling.timeline.cutoffs.tolist() == other.rolling.timeline.cutoffs.tolist()
    assert other.everything().now == log.time.max()


def test_another_systems_lists_are_scored_at_one_cutoff(tmp_path):
    siftrec.export_split(log := news(), tmp_path / "default")
    assert len(pd.read_csv(tmp_path / "default/train.csv")) == len(
        siftrec.load(log, split="global-time").train
    )
    with pytest.raises(SiftrecError, match="cannot follow a rolling split"):
        siftrec.export_split(log, tmp_path / "rolling", horizon="1d")


EVENTS = st.lists(st.tuples(*(st.integers(0, n) for n in (2, 3, 9, 3))), max_size=12)


@given(EVENTS, EVENTS, EVENTS)
def test_merging_parts_gives_their_union(first, second, third):
    def rows_of(events):
        users, items, times, stances = np.array(sorted(events), int).reshape(-1, 4).T
        columns = {
            "times": times * 1.0,
            "signal": np.float32(times % 4),
            "stances": np.int8(stances),
        }
        return Interactions(users, items, 3, 4, **columns).distinct()

    first, second, third = map(rows_of, (first, second, third))
    found, expected = merged(first, second, third), first.union(second.union(third))
    for name in ROW_FIELDS:
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
