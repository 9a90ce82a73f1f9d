"""A log is split first, and each part's events are merged afterwards."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import siftrec
from siftrec.data.interactions import ROW_FIELDS

START, DAY = 1_704_067_200, 86_400
COLUMNS = ["user", "item", "day", "rating", "event", "text"]
CUT_OFFS = "2024-01-11,2024-01-21"


def events_between(first, last):
    return st.lists(
        st.tuples(
            st.sampled_from([*"abcd", "guest"]),
            st.integers(0, 9),
            st.integers(first, last),
            st.sampled_from([None, 0, 1, 2, 4, 5, 10]),
            st.sampled_from(["view", "buy", "return", "impression"]),
            st.sampled_from(["", "Good", "Bad"]),
        ),
        max_size=40,
    )


def load(events, **options):
    log = pd.DataFrame(events, columns=COLUMNS).astype({"rating": float})
    return siftrec.load(log.assign(time=START + DAY * log.pop("day")), **options)


def described(split, rows):
    """All that a part says, under the ids and names that its numbers stand for."""
    columns = {name: getattr(rows, name) for name in ROW_FIELDS}
    bits = [0] * len(rows) if rows.types is None else rows.types
    names = [{n for at, n in enumerate(rows.type_names) if one >> at & 1} for one in bits]
    columns |= {
        "users": split.user_ids[rows.users],
        "items": split.item_ids[rows.items],
        "types": [sorted(some) for some in names],
        "stances": rows.is_negative,
    }
    table = pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
    visits = rows.anonymous and sorted(
        zip(split.item_ids[rows.anonymous[0]], rows.anonymous[1], strict=True)
    )
    return table.sort_values(["users", "items"]).to_csv(index=False), visits


FIRST = [("a", 0, 0, 5, "view", "Fine"), ("a", 1, 1, 4, "buy", ""), ("b", 1, 2, 3, "return", "")]


@given(
    earlier=events_between(0, 9),
    middle=st.tuples(events_between(10, 19), events_between(10, 19)),
    later=st.tuples(events_between(20, 29), events_between(20, 29)),
    repeats=st.booleans(),
)
def test_events_after_a_boundary_change_no_earlier_part(earlier, middle, later, repeats):
    options = {"split_at": CUT_OFFS, "repeats": repeats, "weights": "buy=8", "negative": "auto"}
    one = load(FIRST + earlier + middle[0] + later[0], **options)
    other_test = load(FIRST + earlier + middle[0] + later[1], **options)
    other_both = load(FIRST + earlier + middle[1] + later[1], **options)
    assert described(one, one.train) == described(other_test, other_test.train)
    assert described(one, one.valid) == described(other_test, other_test.valid)
    assert described(one, one.train) == described(other_both, other_both.train)


@given(
    events=events_between(0, 20),
    strategy=st.sampled_from(["global-time", "temporal", "last"]),
    data=st.data(),
)
def test_later_repeats_and_edits_move_no_default_boundary(events, strategy, data):
    base = [*FIRST, ("a", 2, 25, 4, "view", ""), *(e for e in events if e[0] != "guest")]
    one = load(base, split=strategy)
    tested = {*one.user_ids[one.test.users]} if strategy != "global-time" else {*one.user_ids}
    pairs = [event[:2] for event in base if event[0] in tested]
    added = data.draw(st.lists(st.sampled_from(pairs), max_size=10))
    other = load(base + [(*pair, 40, 1, "return", "Broke") for pair in added], split=strategy)
    for part in ("train", "valid"):
        assert described(one, getattr(one, part)) == described(other, getattr(other, part))


LAMP = [
    ("a", "lamp", 0, 1, "rate", "Just arrived."),
    ("a", "rug", 31, 3, "rate", "ok"),
    ("a", "desk", 60, 3, "rate", "ok"),
    ("a", "sofa", 91, 3, "rate", "ok"),
    ("a", "lamp", 365, 5, "rate", "Written in December."),
]


def row_of(split, rows, item):
    (row,) = np.flatnonzero(split.item_ids[rows.items] == item)
    return rows.take(np.array([row]))


def test_training_holds_nothing_from_after_its_end():
    split = load(LAMP, split="global-time")
    lamp = row_of(split, split.train, "lamp")
    assert (lamp.signal[0], lamp.texts[0], lamp.latest_times[0]) == (1, "Just arrived.", START)
    assert "lamp" not in split.item_ids[split.test.items]
    assert row_of(split, split.everything(), "lamp").signal[0] == 5


@pytest.mark.parametrize("strategy", ["random", "temporal"])
def test_the_latest_rating_stands(strategy):
    rerated = [(*event[:3], 6 - event[3], *event[4:]) for event in LAMP]
    split = load(rerated, split=strategy, clean="rating >= 3")
    lamp = row_of(split, split.everything(), "lamp")
    assert (lamp.signal[0], lamp.clean[0]) == (1, False)
    assert (lamp.times[0], lamp.last_times[0]) == (START, START + 365 * DAY)


def test_any_other_signal_keeps_its_strongest(log):
    log = log.rename(columns={"rating": "dwell"})
    rows = siftrec.load(pd.concat([log, log.assign(dwell=0.5, time=log.time + 1)])).everything()
    assert sorted(rows.signal) == sorted(log.dwell)


@given(events=events_between(0, 20), repeats=st.booleans())
def test_a_random_split_keeps_a_pairs_events_together(events, repeats):
    split = load(FIRST + events, split="random", repeats=repeats)
    pairs = np.concatenate([part.pairs for part in (split.train, split.valid, split.test)])
    assert len(set(pairs)) == len(pairs) == len(split.everything())


def test_repeats_are_targets_only_when_asked_for():
    events = [(user, day % 3, day, None, "buy", "") for user in "ab" for day in range(20)]
    events += [(user, "new", 19, None, "buy", "") for user in "ab"]
    options = {"split_at": "2024-01-11,2024-01-16"}
    without, split = load(events, **options), load(events, repeats=True, **options)
    assert set(without.item_ids[without.under("strict").test.items]) == {"new"}
    parts = split.under("strict")
    assert set(split.item_ids[parts.test.items]) == {"0", "1", "2", "new"}
    assert (len(parts.masked_in_test), parts.train.counts.sum()) == (0, 20)
    (finding,) = (f for f in siftrec.inspect(without)["findings"] if f["kind"] == "repeats")
    assert (finding["count"], finding["level"]) == (20, "warning")
    assert "--repeats" in finding["message"]


@pytest.mark.parametrize("strategy", ["last", "random", "global-time"])
@pytest.mark.parametrize("reviews", [2, 4])
def test_copies_of_a_review_stay_in_one_part(strategy, reviews):
    events = [
        (
            f"u{user}",
            f"p{n}-{size}",
            7 * n + user,
            5,
            "rate",
            f"Bottle {n} lasted {user} weeks or so.",
        )
        for user in range(20)
        for n in range(reviews)
        for size in "SML"
    ]
    split = load(events, split=strategy)
    texts = [set(part.texts) for part in (split.train, split.valid, split.test)]
    assert all(texts)
    assert sum(map(len, texts)) == 20 * reviews
    assert f"Found {40 * reviews} copied reviews" in " ".join(split.notes)


def test_a_stock_phrase_is_no_copy(log, rows_of):
    phrased = siftrec.load(log.assign(text="This customer left no comment."))
    assert rows_of(phrased) == rows_of(siftrec.load(log))
