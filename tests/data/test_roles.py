"""A column's role agrees with what it holds, and an id stands for someone or something."""

import numpy as np
import pandas as pd
import pytest

import siftrec
from siftrec import SiftrecError


def text(log, **options):
    return log.to_csv(index=False, **options)


def days(log):
    return pd.to_datetime(log.time, unit="s").dt.strftime("%Y-%m-%d")


@pytest.mark.parametrize("write", ["to_csv", "to_json", "to_parquet"])
def test_a_lone_column_of_dates_is_the_time(write, log, rows_of, tmp_path):
    other = log.assign(t_dat=days(log), price=0.5, birth="1990-05-17").drop(columns="time")
    options = {"orient": "records", "lines": True} if write == "to_json" else {"index": False}
    getattr(other, write)(tmp_path / "log", **options)
    split = siftrec.load(tmp_path / "log")
    assert rows_of(split) == rows_of(siftrec.load(log))
    (unused,) = (note for note in split.notes if note.startswith("Unused columns"))
    assert sorted(unused.split("'")[1::2]) == ["birth", "price"]


@pytest.mark.parametrize("owner", ["user", "item"])
def test_a_column_that_describes_a_user_or_an_item_has_no_role(owner, log):
    numbers = log[owner].str[1].astype(int)
    log = log[["user", "item"]].assign(
        hotel_stars=1 + numbers % 5, added="2020-01-1" + numbers.astype(str)
    )
    split = siftrec.load(log)
    assert (split.train.signal, split.train.times, split.negative) == (None, None, "")


def test_short_reviews_are_not_events(log):
    split = siftrec.load(log.assign(review=["Love", "Would buy again", "Returned"] * 10))
    assert (split.train.type_names, split.train.texts is None) == ((), False)


def test_two_columns_of_dates_are_never_guessed(log):
    with pytest.raises(SiftrecError, match="2 possible time columns: 'paid', 'sent'"):
        siftrec.load(log.assign(paid=days(log), sent=days(log)).drop(columns="time"))


@pytest.mark.parametrize("name", ["Book-Rating", "user_rating", "starRating", "review_stars"])
def test_a_rating_with_a_prefix_is_the_signal(name, log, rows_of):
    renamed = log.rename(columns={"rating": name}).assign(average_rating=3.2)
    assert rows_of(siftrec.load(renamed)) == rows_of(siftrec.load(log))


@pytest.mark.parametrize(
    "order", ["user day item", "day user item", "user item time", "user item day"]
)
def test_without_a_header_dates_are_the_time_wherever_they_are(order, log, load_text, rows_of):
    split = load_text(text(log.assign(day=days(log))[order.split()], header=False))
    assert rows_of(split) == rows_of(siftrec.load(log.drop(columns="rating")))


def test_without_a_header_a_category_is_not_guessed(log, load_text):
    log = log.assign(category=3000 + log.index % 4, event=["pv", "cart", "buy"] * 10)
    split = load_text(text(log[["user", "item", "category", "event", "time"]], header=False))
    assert split.notes[0].endswith("event from column 4, time from column 5.")
    assert (split.train.signal, set(split.train.type_names)) == (None, {"pv", "cart", "buy"})


def test_amazons_items_can_come_first(log, load_text):
    log = log.assign(user="A00000000000" + log.user.str[1], item="B00000000" + log.item.str[1])
    split = load_text(text(log[["item", "user", "rating", "time"]], header=False))
    assert split.fingerprint == siftrec.load(log).fingerprint


def test_epoch_times_in_the_first_column_are_never_taken_for_users(log, load_text, rows_of):
    rows = text(log[["time", "user", "item"]], header=False)
    with pytest.raises(SiftrecError, match=r"ids or times.*--time-col"):
        load_text(rows)
    expected = rows_of(siftrec.load(log.drop(columns="rating")))
    assert rows_of(load_text(rows, time_col="1")) == expected


def test_dates_are_not_items_even_under_that_name(log):
    with pytest.raises(SiftrecError, match=r"has dates.* in its item column.*--item-col"):
        siftrec.load(log.assign(item=days(log)))


@pytest.mark.parametrize("times", [[400, 215, 398, 107, 321] * 6, 1_704_072_940])
def test_durations_and_a_constant_make_no_time_line(times, log):
    split = siftrec.load(log.assign(time=times))
    assert (split.strategy, split.train.times) == ("random", None)
    assert siftrec.load(log.assign(time=times), time_col="time").strategy == "temporal"


@pytest.mark.parametrize("times", [range(0, 300, 10), [2007, 1999, 2019] * 10, [3, 1, 4, 0, 2] * 6])
def test_a_counter_is_a_time_line(times, log):
    assert siftrec.load(log.assign(time=times)).strategy == "temporal"


MATRIX = np.array([[(user * item + user) % 4 for item in range(6)] for user in range(1, 21)])


@pytest.mark.parametrize("header", [True, False])
def test_a_matrix_is_named_and_then_read(header, load_text, rows_of):
    table = pd.DataFrame(MATRIX, range(101, 121), [f"band {n}" for n in range(6)])
    rows = table.to_csv(index_label="user", header=header)
    with pytest.raises(SiftrecError, match=r"a column for each item.*--layout wide"):
        load_text(rows)
    found = {row[1:4] for row in rows_of(load_text(rows, layout="wide"))}
    names = table.columns if header else [str(n + 2) for n in range(6)]
    cells = zip(*MATRIX.nonzero(), strict=True)
    assert found == {(str(101 + u), names[i], MATRIX[u, i]) for u, i in cells}


@pytest.mark.parametrize("corner", ["user", "", "id"])
def test_a_matrix_as_people_type_it(corner, load_text, rows_of):
    rows = f"{corner},101,102,103,Total\n1, 5, 0, 3,8\n2, , 4, 1,5\n3,2,2,,4\n,,,,\n\n"
    found = {row[1:3] for row in rows_of(load_text(rows, layout="wide"))}
    assert found == {
        ("1", "101"),
        ("1", "103"),
        ("2", "102"),
        ("2", "103"),
        ("3", "101"),
        ("3", "102"),
    }


def test_ratings_with_fractions_are_not_ids(load_text):
    rows = "".join(f"{22 + n % 2},{n - 9.75},99,{n / 2 - 4.1},1.5,-2.25\n" for n in range(20))
    with pytest.raises(SiftrecError, match="--layout wide"):
        load_text(rows)
    split = load_text(rows, layout="wide")
    assert (len(split.user_ids), sorted(split.item_ids)) == (20, ["2", "4", "5", "6"])


@pytest.mark.parametrize("word", ["NULL", "null", "None", "nan", "\\N", "(not set)", "-1"])
def test_a_placeholder_is_no_item(word, log, load_text, rows_of):
    rows = text(pd.concat([log, log.assign(item=word)]))
    assert rows_of(load_text(rows)) == rows_of(siftrec.load(log))
    assert word in load_text(rows, placeholders="keep").item_ids


@pytest.mark.parametrize("word", ["guest", "Anonymous", "NULL", ""])
def test_a_placeholder_is_no_person_but_counts_towards_popularity(word, log, load_text, rows_of):
    split = load_text(text(pd.concat([log, log.assign(user=word, item="hot", rating=4)])))
    assert rows_of(split) == rows_of(siftrec.load(log))
    assert split.item_ids[split.train.popularity.argmax()] == "hot"
    assert split.train.popularity.max() == 30


def test_minus_one_is_an_id_among_other_negative_ones(log):
    assert -1 in siftrec.load(log.assign(user=log.index // 5 - 3)).user_ids


def test_an_id_written_as_a_float_is_the_same_id(load_text):
    split = load_text("user,item\n500.0,7\n500,7.0\n500.0,007\n500.0,8.00\n")
    assert (split.user_ids.tolist(), sorted(split.item_ids)) == (["500"], ["007", "7", "8"])


@pytest.mark.parametrize("corner", ["user", "", "name"])
@pytest.mark.parametrize("cells", [("False", "True"), ("", "x")])
@pytest.mark.parametrize("width", [3, 6])
def test_a_matrix_of_ticks_is_named(corner, cells, width, load_text):
    ticks = np.array(cells)[np.sign(MATRIX[:, :width])]
    rows = pd.DataFrame(ticks, [f"u{n}" for n in range(20)], [f"band{n}" for n in range(width)])
    with pytest.raises(SiftrecError, match="--layout wide"):
        load_text(rows.to_csv(index_label=corner))
    split = load_text(rows.to_csv(index_label=corner), layout="wide")
    assert len(split.everything()) == np.count_nonzero(MATRIX[:, :width])


@pytest.fixture
def mixed(log):
    """With a column of each kind that a file without a header may have."""
    return log.assign(
        compact=days(log).str.replace("-", ""),
        event=["view", "cart", "item_returned"] * 10,
        group=1 + log.index % 5,
        category=3020 + log.index % 4,
        stars=["", "", "1", "", "5"] * 6,
        number=500 + log.index % 7,
        isbn=log.item.str.replace("i", "344215000"),
        asin=log.item.str.replace("i", "B00000000"),
        sku=log.item.str.replace("i", "SKU-10"),
        account=log.user.str[1],
        reviewer=log.user.str.replace("u", "A00000000000"),
        email=log.user + "@example.com",
        phone=log.user.str.replace("u", "415555010"),
    )


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("account compact number", "user 1, item 3, time 2"),
        ("account event number", "user 1, item 3, event 2"),
        ("user item group event time", "user 1, item 2, event 4, time 5"),
        ("user item category time event", "user 1, item 2, event 5, time 4"),
        ("user item stars event time", "user 1, item 2, signal 3, event 4, time 5"),
        ("user item event rating", "user 1, item 2, signal 4, event 3"),
        ("user time rating", "user 1, item 2, signal 3"),
        ("user time event", "user 1, item 2, event 3"),
        ("isbn reviewer", "user 2, item 1"),
        ("asin account", "user 2, item 1"),
        ("sku email", "user 2, item 1"),
        ("phone number", "user 1, item 2"),
    ],
)
def test_roles_without_a_header(order, expected, mixed, load_text):
    note = load_text(text(mixed[order.split()], header=False)).notes[0]
    assert note.replace(" from column", "") == f"Read 30 rows: {expected}."


@pytest.mark.parametrize("items", ["watch", ["smart-watch", "open-toe"] * 15])
def test_an_item_can_be_named_like_an_event(items, log, load_text):
    rows = text(log.assign(item=items)[["user", "item", "rating"]], header=False)
    others = "".join(f"u{n},i{n % 7},4\n" for n in range(6))
    assert "item from column 2" in load_text(rows * 4 + others).notes[0]


def test_epoch_times_in_the_second_column_are_never_taken_for_items(log, load_text, rows_of):
    rows = text(log[["user", "time", "item"]], header=False)
    with pytest.raises(SiftrecError, match=r"ids or times.*--time-col"):
        load_text(rows)
    expected = rows_of(siftrec.load(log.drop(columns="rating")))
    assert rows_of(load_text(rows, time_col="2")) == expected


@pytest.mark.parametrize(
    "times",
    [[4_000_000, 2_150_000, 3_980_000, 107_000, 3_210_000] * 6, [None] + ["2024-01-05"] * 29],
)
def test_long_durations_and_a_constant_with_a_gap_make_no_time_line(times, log):
    assert siftrec.load(log.assign(time=times)).train.times is None


def test_small_numbers_that_rise_only_within_users_are_never_guessed(log):
    log = log.assign(time=[15, 98, 215, 398, 421] * 6)
    with pytest.raises(SiftrecError, match=r"times or durations.*--time-col time"):
        siftrec.load(log)
    assert siftrec.load(log, time_col="time").strategy == "temporal"


def test_dates_are_preferred_to_durations_called_time(log, rows_of):
    split = siftrec.load(log.assign(watched_on=days(log), time=[400, 215, 398] * 10))
    assert rows_of(split) == rows_of(siftrec.load(log))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("when", None),
        ("t", None),
        ("visited", "%Y%m%d"),
        ("datum", "%d.%m.%y"),
        ("request", "[%d/%b/%Y:%H:%M:%S +0000]"),
        ("request", "%d/%b/%Y:%H:%M:%S +0000"),
        ("adobe_date", "%Y-%m-%d"),
    ],
)
def test_a_lone_column_of_times_in_other_forms(name, form, log, rows_of):
    cells = pd.to_datetime(log.time, unit="s").dt.strftime(form) if form else log.time
    other = log.assign(**{name: cells}, order_id=log.time + 7).drop(columns="time")
    assert rows_of(siftrec.load(other, date_order="dmy")) == rows_of(siftrec.load(log))


def test_a_shared_account_is_found_by_its_events():
    rows = [(user, item) for user in range(1, 50) for item in range(5)] + [(0, 1), (0, 2)] * 300
    findings = siftrec.inspect(pd.DataFrame(rows, columns=["user", "item"]))["findings"]
    assert any(finding["message"].startswith("One user, '0', has 80") for finding in findings)
