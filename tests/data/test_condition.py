import pandas as pd
import pytest

from siftrec.common.errors import SiftrecError
from siftrec.data.loading import load
from siftrec.data.options import DataOptions

EVENTS = pd.DataFrame(
    {
        "user": "u",
        "item": ["a", "a", "b", "c", "d"],
        "event": ["view", "Add to cart", "View", None, "buy"],
        "Dwell Time": [3, 0.1, 12, None, 40],
        "paid": [False, False, False, False, True],
        "time": [1, 2, 3, 4, 5],
    }
)


@pytest.mark.parametrize(
    ("clean", "items"),
    [
        ("event != view", "ad"),
        ("event == 'add to cart'", "a"),
        ("event=buy", "d"),
        ("dwell_time >= 10", "bd"),
        ('"Dwell Time" > 12', "d"),
        ("signal<=0.1", "a"),
        ("signal != 12", "ad"),
        ("paid == true", "d"),
        ("event in (buy, 'add to cart')", "ad"),
        ("event NOT IN [view, buy]", "a"),
        ("event in (buy, refund)", "d"),
        ("signal in (12, 40)", "bd"),
        ("signal >= 1 and signal < 20", "ab"),
        ("event == view and signal > 5 or paid == true", "bd"),
        ("event == view and (signal > 5 or paid == true)", "b"),
        ("event == add to cart or event == buy", "ad"),
        (["event == view", "signal > 5 or paid == true"], "b"),
    ],
)
def test_a_pair_is_clean_if_any_of_its_rows_passes(clean, items, rows_of):
    # Another user's clean row keeps the test part from being empty.
    other = pd.concat([EVENTS.assign(user=f"v{n}", item=[*"abcde"]) for n in range(5)])
    other["time"] = [(n + shift) % 5 for shift in range(5) for n in range(5)]
    split = load(pd.concat([EVENTS, other]), DataOptions(clean=clean))
    assert sorted(row[2] for row in rows_of(split) if row[1] == "u" and row[5]) == list(items)


@pytest.mark.parametrize(
    ("clean", "message"),
    [
        ("", "one comparison"),
        ("dwell", "one comparison"),
        ("signal >= 1 and", "not a number"),
        ("event == view or buy", "never holds 'view or buy'"),
        ("event in (view, byu)", "never holds 'byu'"),
        ("__import__('os').system('true') == 0", "one comparison"),
        ("signal >= 1; DROP TABLE log", "not a number"),
        ("event > view", "only with == or !="),
        ("event > 3", "holds words, not numbers"),
        ("event != veiw", "never holds 'veiw'.*'view'"),
        ("piad == true", "Did you mean 'paid'"),
        ("rating >= 3", "no column 'rating'"),
        ("signal > 99", "test part of data is empty"),
    ],
)
def test_a_condition_that_cannot_be_right_is_refused(clean, message):
    with pytest.raises(SiftrecError, match=message):
        load(EVENTS, DataOptions(clean=clean))


def test_and_within_a_value_divides_nothing(log):
    shops = log.assign(shop=["Home and Garden", "Toys"] * 15)
    rows = load(shops, DataOptions(clean="shop == Home and Garden and rating > 0")).everything()
    assert rows.clean.sum() == 15


def test_an_option_given_twice(log, run):
    log.to_csv("log.csv", index=False)
    found = run("inspect", "log.csv", "--clean", "rating > 2", "--clean", "rating < 4")
    assert "15 of 30 rows pass" in found.err
    found = run("inspect", "log.csv", "--negative", "rating < 2", "--negative", "rating > 4")
    assert "That is 15 of 30 rows" in found.out


def test_clean_only_marks_rows(log, rows_of):
    """So a training item rated 1 is still seen, and never recommended."""
    marked = rows_of(load(log, DataOptions(clean="rating >= 3")))
    assert [row[:5] for row in marked] == [row[:5] for row in rows_of(load(log))]
    assert [row[5] for row in marked] == [row[3] >= 3 for row in marked]


def test_a_usual_name_means_the_signal_of_a_file_with_no_header(log, load_text):
    split = load_text(log.to_csv(index=False, header=False), clean="rating >= 3")
    assert split.fingerprint == load(log, DataOptions(clean="rating >= 3")).fingerprint
