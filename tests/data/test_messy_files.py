"""Files as people save them give the clean file's result, or a message that names the cure."""

import csv
import io
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftrec.common.errors import SiftrecError
from siftrec.data import limits
from siftrec.data.loading import load
from siftrec.data.options import DataOptions, FileOptions
from siftrec.data.roles import ITEM, USER
from siftrec.data.tables.columns import Column
from siftrec.data.tables.reading import read_table


def text(log, **options):
    return log.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def dated(log, form):
    return text(log.assign(time=pd.to_datetime(log.time, unit="s").dt.strftime(form)))


SAME = {
    "byte-order mark": lambda log: "\ufeff" + text(log),
    "CRLF": lambda log: text(log, lineterminator="\r\n"),
    "CR": lambda log: text(log, lineterminator="\r"),
    "no last newline": lambda log: text(log).strip(),
    "decimal commas": lambda log: text(log, sep=";", decimal=","),
    "decimal commas, no header": lambda log: text(log, sep=";", decimal=",", header=False),
    "Excel's separator line": lambda log: "sep=;\n" + text(log, sep=";"),
    "all quoted": lambda log: text(log, quoting=csv.QUOTE_ALL),
    "spaces after commas": lambda log: text(log, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "padded": lambda log: text(log).replace(",", " , "),
    "spelled names": lambda log: text(log, header=["User ID", "ITEM-ID", "Rating (1-5)", "Date"]),
    "column order": lambda log: text(log[["time", "rating", "item", "user"]]),
    "row order": lambda log: text(log[::-1]),
    "blank rows": lambda log: text(log).replace("\nu3", "\n\n,,,\n  \nu3"),
    "title": lambda log: 'User and item ratings\n"Exported\ntoday",,,\n\n' + text(log),
    "title, no header": lambda log: "Ratings\n\n" + text(log, header=False),
    "footer": lambda log: text(log) + "\n30 rows\nTotal,,88,\n",
    "comments": lambda log: "# a, b\n" + text(log).replace("\nu3", "\n# later, rows\nu3"),
    "trailing separators": lambda log: text(log).replace("00\n", "00,,\n"),
    "JSON under a comment": lambda log: "// log\n" + log.to_json(orient="records", lines=True),
    "two exports joined": lambda log: text(log[:9]) + "\ufeff" + text(log[9:]),
    "line breaks in text": lambda log: text(log.assign(text='Good,\n"very"\n\ngood')),
    "short rows": lambda log: text(log).replace("time\n", "time,text\n"),
    "milliseconds": lambda log: text(log.assign(time=log.time * 1000)),
    "nanoseconds": lambda log: text(log.assign(time=log.time * 10**9)),
    "spreadsheet days": lambda log: text(log.assign(time=log.time / 86_400 + 25_569)),
    "ISO dates": lambda log: dated(log, "%Y-%m-%d"),
    "offsets": lambda log: dated(log, "%Y-%m-%dT02:00:00+02:00"),
    "named zone": lambda log: dated(log, "%Y-%m-%d %H:%M:%S UTC"),
    "compact dates": lambda log: dated(log, "%Y%m%d"),
    "day first": lambda log: dated(log, "%d.%m.%Y %H:%M"),
    "weekdays": lambda log: dated(log, "%a %d/%m/%Y"),
    "comments among spaces": lambda log: (
        "# Format: user item\n"
        + text(log, sep=" ", header=False).replace("\nu3", "\n# later rows\nu3")
    ),
    "header as a comment": lambda log: "# " + text(log, sep=" "),
    "month first": lambda log: dated(log, "%m/%d/%Y %I:%M %p"),
    "GMT and an offset": lambda log: dated(log, "%Y-%m-%d 02:00:00 GMT+2"),
    "JavaScript": lambda log: dated(log, "%a %b %d %Y 01:30:00 GMT+0130 (Somewhere Time)"),
    "Java": lambda log: dated(log, "%a %b %d 02:00:00 GMT+02:00 %Y"),
    "Twitter": lambda log: dated(log, "%a %b %d %H:%M:%S +0000 %Y"),
    "a zone's name": lambda log: dated(log, "%Y-%m-%d 09:00 JST"),
    "no leading zeros": lambda log: dated(log, "%Y-%-m-%-d 1:5:0 +01:05"),
    "a web server's": lambda log: dated(log, "%d/%b/%Y:%H:%M:%S +0000"),
    "in a Markdown fence": lambda log: f"```csv\n{text(log)}```\n",
    "compact times": lambda log: dated(log, "%Y%m%d%H%M%S"),
    "a row commented out": lambda log: text(log) + "# u77,i1,4,1704067200\n",
    "month names": lambda log: dated(log, "%b %d, %Y"),
}


@pytest.mark.parametrize("block", [limits.MAX_LINE, 120])
@pytest.mark.parametrize("name", SAME)
def test_the_result_is_that_of_a_clean_file(name, block, log, load_text, rows_of, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE", block)
    assert rows_of(load_text(SAME[name](log))) == rows_of(load(log))


AMBIGUOUS = {
    "two item columns": (
        lambda log: text(log.assign(product_id="p")),
        "2 possible item columns: 'item', 'product_id'. Choose one with --item-col",
        {"item_col": "item"},
    ),
    "a repeated name": (
        lambda log: text(log.assign(other="p"), header=[*log.columns, "item"]),
        "--item-col",
        {"item_col": "2"},
    ),
    "unknown names": (
        lambda log: text(log, header=["Kunde", "Artikel", "Note", "Zeit"]),
        "looks like a header.*--user-col and --item-col",
        {"user_col": "kunde", "item_col": "Artikel", "signal_col": "Note", "time_col": "Zeit"},
    ),
    "one unknown name": (
        lambda log: text(log.rename(columns={"user": 'who"; --'})),
        "no user column.*--user-col",
        {"user_col": 'who"; --'},
    ),
    "titles for items": (
        lambda log: text(log.rename(columns={"item": "title"})),
        "no item column.*--item-col",
        {"item_col": "title"},
    ),
    "a total under the items": (
        lambda log: text(log) + "6,Total,88,\n",
        "--totals drop",
        {"totals": "drop"},
    ),
    "a short year": (
        lambda log: dated(log, "%d/%m/%y"),
        "--date-order dmy or --date-order ymd",
        {"date_order": "dmy"},
    ),
    "a totals row": (
        lambda log: text(log) + "Total,7,88,\n",
        "line 32: 'Total' .* --totals drop",
        {"totals": "drop"},
    ),
    "Windows text": (
        lambda log: text(log.assign(text="café")).encode("cp1252"),
        "not UTF-8 text.*--encoding",
        {"encoding": "cp1252"},
    ),
    "UTF-16": (lambda log: text(log).encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    "a rare separator": (
        lambda log: text(log, sep="~", header=False),
        "--separator",
        {"separator": "~"},
    ),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_the_option_in_the_message_settles_an_ambiguity(name, log, load_text, rows_of):
    write, message, options = AMBIGUOUS[name]
    with pytest.raises(SiftrecError, match=message):
        load_text(write(log))
    assert rows_of(load_text(write(log), **options)) == rows_of(load(log))


@pytest.mark.parametrize(("order", "form"), [("dmy", "%d/%m/%Y"), ("mdy", "%m/%d/%Y")])
def test_day_or_month_first_is_never_guessed(order, form, log, load_text, rows_of):
    early = dated(log[:10], form)
    with pytest.raises(SiftrecError, match=r"line 2: '01/01/2024'.*--date-order dmy or"):
        load_text(early)
    assert rows_of(load_text(early, date_order=order)) == rows_of(load(log[:10]))


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        ("1.234,5 2 -3", None, [1234.5, 2, -3]),
        ("1,234.5 1,000 +3", None, [1234.5, 1000, 3]),
        ("1.234 2 3", "comma", [1234, 2, 3]),
        ("1.234 2 3", "point", [1.234, 2, 3]),
        ("0,125 1,250 1e2", None, [0.125, 1.25, 100]),
        ("TRUE false 2", None, [1, 0, 2]),
    ],
)
def test_numbers(cells, decimal, expected, load_text, rows_of):
    lines = [f"u;{item};{cell}" for item, cell in enumerate(cells.split())]
    split = load_text("\n".join(["user;item;dwell", *lines]), decimal=decimal)
    signals = [row[3] for row in sorted(rows_of(split), key=lambda row: row[2])]
    assert signals == pytest.approx(expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("u9,i1,4 stars,1", "line 32: '4 stars' in column 'rating' is not a number"),
        ("u9,i1,inf,1", "line 32: 'inf' in column 'rating' is infinite"),
        ("u9,i1,4,soon", "line 32: 'soon' in column 'time' is not a number"),
        ("u9,i1,4,5,1", "line 32 has 5 cells where the table has 4"),
        ('u9,"i1,4,1\nu9,i2,4,1\nu9,"i3",4,1', "line 32 opens a quote"),
        ('u9,i1,4,"1\nu9,i2,4,1', "line 32 opens a quote"),
        ("u9,9.78014E+12,4,1", "line 32: .* a spreadsheet has rounded"),
        ("u9,1E+18,4,1", "line 32: .* a spreadsheet has rounded"),
    ],
)
def test_a_bad_line_is_named(line, message, log, load_text):
    with pytest.raises(SiftrecError, match=message):
        load_text(f"{text(log)}{line}\n")


def test_a_zone_that_could_be_several_is_named(log, load_text):
    with pytest.raises(SiftrecError, match=r"line 2: '2024-01-01 00:00 IST' .* unclear zone"):
        load_text(dated(log, "%Y-%m-%d %H:%M IST"))


@pytest.mark.parametrize(("first", "second"), [(20240105, 20240106), (1704412800, 1704499200)])
@pytest.mark.parametrize("nothing", [0, -1])
def test_a_zero_among_dates_is_no_time(first, second, nothing, load_text, rows_of):
    split = load_text(f"user,item,time\na,x,{nothing}\na,y,{first}\na,z,{second}\n")
    times = {row[2]: row[4] for row in rows_of(split)}
    assert times == {"x": 1704412800, "y": 1704412800, "z": 1704499200}
    assert "Gave the earliest time to 1 row with none." in split.notes


@pytest.mark.parametrize("header", ["user,item\n", ""])
def test_an_id_can_start_like_a_comment(header, load_text):
    split = load_text(f"{header}# 1 fan,x\n# 1 fan,y\na,x\n# and now, more\na,y\na,z\n")
    assert (split.user_ids.tolist(), len(split.everything())) == (["# 1 fan", "a"], 5)


def test_such_an_id_keeps_a_row_whose_item_is_unique(load_text):
    assert len(load_text("user,item\n# 1 fan,x\n# 1 fan,z\na,x\na,y\n").everything()) == 4


@pytest.mark.parametrize("between", ["", "\n", "r99\tfine\n"])
@pytest.mark.parametrize("order", ["id review user item", "user item id review"])
def test_stray_quotes_swallow_no_rows_in_any_layout(order, between, log, load_text):
    reviews = [f"review {n}" for n in range(30)]
    reviews[1], reviews[11] = '"Best strings ever', 'fits my 12"'
    log = log.assign(id=[f"r{n}" for n in range(30)], review=reviews)[order.split()]
    lines = text(log, sep="\t", quoting=csv.QUOTE_NONE).splitlines(keepends=True)
    split = load_text("".join([*lines[:5], between, *lines[5:]]))
    assert sorted(filter(None, split.everything().texts)) == sorted(reviews)


@pytest.mark.parametrize("order", ["review user item", "user review item", "user item review"])
def test_a_quoted_review_can_have_tabs_and_lines(order, log, load_text):
    split = load_text(text(log.assign(review="Good\n\n\tvery\ngood")[order.split()], sep="\t"))
    assert split.everything().texts.tolist() == ["Good\n\n\tvery\ngood"] * 30


def test_stray_quotes_swallow_no_rows(log, load_text):
    reviews = ["fine", '"Best strings ever', *["fine"] * 9, 'fits my 12"', *["fine"] * 18]
    rows = text(log.assign(review=reviews), sep="\t", quoting=csv.QUOTE_NONE)
    assert sorted(load_text(rows).everything().texts) == sorted(reviews)
    with pytest.raises(SiftrecError, match="line 3 opens a quote"):
        load_text(rows.replace("\t", ","))


def test_a_stray_quote_changes_no_other_cell(load_text):
    split = load_text('user\titem\treview\n"a"\t"x"\t"one"\n"a"\t"y"\t"two\n"a"\t"z"\t"three"\n')
    assert (split.user_ids.tolist(), sorted(split.everything().texts)) == (
        ["a"],
        ['"two', "one", "three"],
    )


def test_a_review_can_have_a_line_like_a_row(load_text):
    split = load_text('user,item,review\n1,x,"Sizes:\n1,2,3"\n1,y,ok\n1,z,ok\n')
    assert sorted(split.everything().texts) == ["Sizes:\n1,2,3", "ok", "ok"]


def test_thousands_or_decimals_is_never_guessed(load_text):
    with pytest.raises(SiftrecError, match=r"line 3: '1\.234'.*--decimal"):
        load_text("user;item;dwell\nu;a;2\nu;b;1.234\nu;c;5\n")


def test_a_time_of_day_is_not_a_date(log, load_text):
    with pytest.raises(SiftrecError, match="'00:00' in column 'time' cannot be read as a date"):
        load_text(dated(log, "%H:%M"))
    assert load_text(dated(log, "%H:%M"), time_col="none").strategy == "random"


def test_a_misspelt_column_gets_the_nearest_name(log):
    with pytest.raises(SiftrecError, match=r"no column 'ratng'.*Did you mean 'rating'"):
        load(log, DataOptions(signal_col="ratng"))


def test_columns_without_a_header_are_chosen_by_number(log, load_text, rows_of):
    split = load_text(
        text(log[["item", "user", "time"]], header=False), user_col="2", item_col="1", time_col="3"
    )
    assert rows_of(split) == rows_of(load(log.drop(columns="rating")))


def test_a_usual_header_is_known_when_columns_are_chosen_by_number(load_text):
    split = load_text("item,user\nhat,ann\ncap,ann\nbag,ann\n", user_col="2", item_col="1")
    assert (split.user_ids.tolist(), sorted(split.item_ids)) == (["ann"], ["bag", "cap", "hat"])


def test_notes_name_the_columns_and_count_every_row(log, load_text):
    split = load_text(f"Export\n{text(log)}\nu1,,3,1\n{text(log[:2])}u9,i1,,\n")
    assert split.notes == (
        "Read 33 rows: user from column 'user', item from column 'item', "
        "signal from column 'rating', time from column 'time'.",
        "Skipped 1 line above the table.",
        "Dropped 1 row with no data, starting at line 33.",
        "Dropped 1 row repeating the header, starting at line 35.",
        "Dropped 1 row with no user or no item, starting at line 34.",
        "Kept 1 row with no signal.",
        "Times run from 2024-01-01T00:00:00 to 2024-01-30T00:00:00, UTC.",
        "Gave the earliest time to 1 row with none.",
        "Merged 2 repeated rows within a part. Each pair keeps its count, its first and last time, "
        "and its latest rating or strongest signal.",
    )


def test_ids_are_distinct_and_returned_as_typed(load_text):
    ids = [
        "007",
        "7",
        "7.0",
        "7.5",
        "NA",
        "é",
        "e\u0301",
        "#1",
        "1e3",
        "1e+05",
        "=1+1",
        "'); DROP --",
    ]
    split = load_text("user,item\n" + "".join(f"{u},{i}\n" for u in ids for i in ids))
    assert split.user_ids.tolist() == sorted(ids)
    assert sorted(split.item_ids) == sorted(ids)


CELLS = st.text('ab7é ,;|\t"\n:#', min_size=1, max_size=6).map(lambda cell: f"x{cell}y")


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=30),
    separator=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.sampled_from([40, limits.MAX_LINE]),
)
def test_any_cells_are_read_back_in_order(rows, separator, quoting, block, tmp_path_factory):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("user", "item"), *rows])
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(file.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_LINE", block)
        table = read_table(path, [USER, ITEM])
    assert list(zip(*(table.text(r).to_pylist() for r in ("user", "item")), strict=True)) == rows


def test_any_columns_can_be_read(tmp_path):
    (path := tmp_path / "lists.csv").write_text("Rank;Item ID;User ID\n1;007;NA\n")
    table = read_table(path, [USER, ITEM, Column("rank", ("rank",)), Column("score", ("score",))])
    cells = {role: table.text(role).to_pylist() for role in table.columns}
    assert cells == {"user": ["NA"], "item": ["007"], "rank": ["1"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("007\nNA\n\n7", ["007", "NA", "7"]),
        ("\ufeffUser ID\r\nu1\r\nAnn Lee\r\n", ["u1", "Ann Lee"]),
        ("plan,user\nfree,u1\n", ["u1"]),
        ("u1\nuser\nu2\n", ["u1", "user", "u2"]),
        ("17\n", ["17"]),
        ("sep=,\nuser,plan\nu1,free\nu2,paid\n", ["u1", "u2"]),
        ("user\nSmith, Jo\nLee, Ann\n", ["Smith, Jo", "Lee, Ann"]),
        ('"Smith, Jo"\n"Lee, Ann"\n', ["Smith, Jo", "Lee, Ann"]),
        ("sep=,\nuser\nu1\nu2\n", ["u1", "u2"]),
        ("u1,\nu2,\n", ["u1", "u2"]),
    ],
)
def test_a_list_of_ids(content, expected, tmp_path):
    (path := tmp_path / "ids.txt").write_bytes(content.encode())
    assert read_table(path, [USER]).text("user").to_pylist() == expected


@pytest.mark.parametrize("mark", [",", ";", "|", "::"])
def test_a_list_of_ids_is_never_cut_at_a_separator_unasked(mark, tmp_path):
    ids = [f"shop{mark}1", f"site{mark}2"]
    (path := tmp_path / "ids.txt").write_text("\n".join(ids))
    with pytest.raises(SiftrecError, match=r"'shop', '1'.*--user-col.*--separator tab"):
        read_table(path, [USER])
    assert read_table(path, [USER], FileOptions(separator="tab")).text("user").to_pylist() == ids
    assert read_table(path, [replace(USER, chosen="2")]).text("user").to_pylist() == ["1", "2"]
