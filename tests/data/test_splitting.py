import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from siftrec.common.errors import SiftrecError
from siftrec.data.loading import load
from siftrec.data.options import DataOptions, SimulationOptions
from siftrec.data.simulation import simulate
from siftrec.data.sorting import argsort

STRATEGIES = ["global-time", "temporal", "random", "last"]
PARTS = ["train", "valid", "test"]
START, DAY = 1_704_067_200, 86_400
EVENTS = st.tuples(st.integers(0, 6), st.integers(0, 25), st.integers(1, 5), st.integers(0, 8))


def frame(events):
    log = pd.DataFrame(events, columns=["user", "item", "rating", "time"])
    return log.assign(time=START + DAY * log.time)


LOGS = st.lists(EVENTS, max_size=120).map(
    lambda rows: frame([(0, 0, 1, 0), (0, 1, 1, 0), (0, 2, 1, 1), *rows])
)


@given(log=LOGS, strategy=st.sampled_from(STRATEGIES))
def test_parts_are_disjoint_and_nothing_is_lost(log, strategy, rows_of):
    split = load(log, DataOptions(split=strategy, negative="none"))
    pairs = log.groupby(["user", "item"], as_index=False).time.min().itertuples(index=False)
    assert sorted((*row[1:3], row[4]) for row in rows_of(split)) == list(map(tuple, pairs))
    assert split.everything().event_counts.sum() == len(log)


@given(log=LOGS, strategy=st.sampled_from(STRATEGIES), seed=st.integers(0, 9))
def test_the_order_of_rows_changes_nothing(log, strategy, seed, rows_of):
    options = DataOptions(split=strategy)
    shuffled = log.sample(frac=1, random_state=seed)
    assert rows_of(load(shuffled, options)) == rows_of(load(log, options))


@given(log=LOGS, strategy=st.sampled_from(["global-time", "temporal", "last"]))
def test_later_parts_are_never_earlier(log, strategy, rows_of):
    rows = rows_of(load(log, DataOptions(split=strategy)))
    for user in set(log.user):
        own = [row for row in rows if strategy == "global-time" or row[1] == user]
        times = [time for _, time in sorted((PARTS.index(row[0]), row[4]) for row in own)]
        assert times == sorted(times)


@given(log=LOGS, strategy=st.sampled_from(STRATEGIES))
def test_numbers_follow_the_contract(log, strategy):
    split = load(log, DataOptions(split=strategy))
    known = split.train.union(split.valid)
    for numbers in (known.users, known.items):
        assert set(numbers) == set(range(numbers.max() + 1))
    first = [str(user) for user in split.user_ids[: known.users.max() + 1]]
    assert first == sorted(first)
    for part in (split.train, split.valid, split.test):
        assert (np.diff(part.pairs) > 0).all()
        assert (part.n_users, part.n_items) == (len(split.user_ids), len(split.item_ids))


@pytest.mark.parametrize(
    ("strategy", "size", "expected"),
    [
        ("temporal", 2, [2, 0, 0]),
        ("temporal", 3, [1, 1, 1]),
        ("temporal", 50, [40, 5, 5]),
        ("random", 50, [40, 5, 5]),
        ("last", 50, [48, 1, 1]),
    ],
)
def test_a_users_share_of_each_part(strategy, size, expected, log, rows_of):
    own = pd.DataFrame({"user": "me", "item": [f"i{n}" for n in range(size)], "time": 1})
    rows = rows_of(load(pd.concat([log, own]), DataOptions(split=strategy)))
    counts = Counter(row[0] for row in rows if row[1] == "me")
    assert [counts[part] for part in PARTS] == expected


def test_the_default_depends_on_the_times_and_the_test_users(log):
    large = load(simulate(SimulationOptions(users=400, interactions=8000)))
    assert (large.strategy, len(large.valid), len(large.test)) == ("global-time", 800, 800)
    assert load(log).strategy == "temporal"
    assert load(log.drop(columns="time")).strategy == "random"


def test_ties_in_time_are_broken_evenly_and_by_the_seed():
    log = pd.DataFrame(
        [(u, i, 0) for u in range(1000) for i in range(5)], columns=["user", "item", "time"]
    )
    split, other = (load(log, DataOptions(split="last", split_seed=seed)) for seed in (0, 1))
    assert np.abs(split.test.item_counts - 200).max() < 50
    assert 0.1 < split.test.within(other.test).mean() < 0.3


@pytest.mark.parametrize("repeats", [False, True])
def test_clicks_logged_four_times_stay_together(repeats, log, rows_of):
    split = load(pd.concat([log] * 4), DataOptions(repeats=repeats, negative="none"))
    assert rows_of(split) == rows_of(load(log))
    assert set(split.train.counts) == set(split.test.counts) == {4}


def test_a_row_with_no_time_is_trained_on(log, rows_of):
    rows = rows_of(load(log.assign(time=log.time.where(log.index != 4))))
    assert ("train", "u0", "i4", 1.5, log.time.min(), None) in rows


def test_min_interactions_drops_until_none_is_too_rare():
    core = [(user, item) for user in "abc" for item in "xyz"]
    chain = [("d", "x"), ("d", "y"), ("d", "w"), ("a", "w"), ("e", "w")]
    split = load(pd.DataFrame(core + chain), DataOptions(min_interactions=3))
    assert (sorted(split.user_ids), sorted(split.item_ids)) == (list("abc"), list("xyz"))
    assert "Dropped 5 pairs" in split.notes[-1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (1, {}, "No user of data has two different items"),
        (30, {"split_at": "2020-01-01,2020-02-01"}, "training part of data is empty"),
        (30, {"min_interactions": 9}, "leaves no rows"),
        (30, {"split": "last", "time_col": "none"}, "--split last needs times"),
        (30, {"user_col": "item", "item_col": "item"}, "cannot both be"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(rows, options, message, log):
    with pytest.raises(SiftrecError, match=message):
        load(log[:rows], DataOptions(**options))


def test_another_hash_seed_gives_the_same_split(log, tmp_path):
    log.drop(columns="time").to_csv(path := tmp_path / "log.csv")
    code = "import sys; from siftrec.data.loading import load; print(load(sys.argv[1]).fingerprint)"
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    output = subprocess.check_output([sys.executable, "-c", code, path], env=environment, text=True)
    assert output.strip() == load(path).fingerprint


@given(
    arrays(np.uint64, st.integers(0, 40))
    | arrays(np.float64, st.integers(0, 40), elements=st.floats(0, 1e18))
)
def test_argsort_equals_numpys_stable_one(keys):
    assert argsort(keys).tolist() == np.argsort(keys, kind="stable").tolist()
