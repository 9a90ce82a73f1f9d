"""Every format gives the same split as the same rows in a frame."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from openpyxl import Workbook
from scipy import sparse

from siftrec.common.errors import SiftrecError
from siftrec.data.loading import load
from siftrec.data.options import DataOptions
from siftrec.data.roles import ITEM, TEXT, USER
from siftrec.data.tables.reading import read_table


def write_zip(log, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/log.csv", log.to_csv(index=False))
        archive.writestr("__MACOSX/export/._log.csv", "junk")


def write_separated(separator, header=False):
    def write(log, path):
        path.write_text(log.to_csv(index=False, header=header).replace(",", separator))

    return write


def write_json(**names):
    return lambda log, path: log.rename(columns=names).to_json(path, orient="records", lines=True)


def write_amazon_2023(log, path):
    log = log.assign(asin="B0", title="Fine", timestamp=log.time * 1000).drop(columns="time")
    write_json(user="user_id", item="parent_asin")(log, path)


def write_yelp(log, path):
    log = log.assign(time=pd.to_datetime(log.time, unit="s").dt.strftime("%Y-%m-%d %H:%M:%S"))
    write_json(user="user_id", item="business_id", rating="stars", time="date")(log, path)


RECBOLE = ["user_id:token", "item_id:token", "rating:float", "timestamp:float"]
WRITERS = {
    "log.csv": lambda log, path: log.to_csv(path),
    "log.csv.gz": lambda log, path: log.to_csv(path, index=False),
    "log.zip": write_zip,
    "log.parquet": lambda log, path: log.to_parquet(path),
    "log.xlsx": lambda log, path: log.to_excel(path, index=False, startrow=2, startcol=1),
    "log.inter": lambda log, path: log.to_csv(path, sep="\t", index=False, header=RECBOLE),
    "u.data": write_separated("\t"),
    "ratings.dat": write_separated("::"),
    "pipes.txt": write_separated("|"),
    "spaces.txt": write_separated(" "),
    "aligned.txt": write_separated("   ", header=True),
    "log.jsonl": write_json(),
    "amazon-2014.json.gz": write_json(
        user="reviewerID", item="asin", rating="overall", time="unixReviewTime"
    ),
    "amazon-2023.jsonl": write_amazon_2023,
    "yelp.json": write_yelp,
    "it's [a] *'; DROP TABLE log; --.csv": lambda log, path: log.to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_the_same_split_as_its_frame(name, log, tmp_path, rows_of):
    WRITERS[name](log, tmp_path / name)
    split = load(tmp_path / name)
    assert rows_of(split) == rows_of(load(log))
    assert split.files == (tmp_path / name,)


FRAMES = {
    "polars": pl.from_pandas,
    "polars categories": lambda log: pl.from_pandas(log).cast({"user": pl.Categorical}),
    "arrow": pa.table,
    "categories": lambda log: log.astype({"user": "category", "item": "category"}),
    "objects": lambda log: log.astype(object),
    "index": lambda log: log.set_index(["user", "item"]),
    "unnamed": lambda log: log.set_axis(range(4), axis=1),
    "zoned times": lambda log: log.assign(
        time=pd.to_datetime(log.time, unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
    ),
    "dates": lambda log: log.assign(time=pd.to_datetime(log.time, unit="s").dt.date),
    "durations": lambda log: log.assign(rating=pd.to_timedelta(log.rating, unit="s")),
}


@pytest.mark.parametrize("name", FRAMES)
def test_every_kind_of_frame_gives_the_same_split(name, log, rows_of):
    assert rows_of(load(FRAMES[name](log))) == rows_of(load(log))


def test_integer_ids_come_back_as_integers_numbered_as_their_text_is(log, load_text):
    log = log.assign(user=log.user.str[1:].astype(int) * 3, item=log.item.str[1:].astype(int))
    typed, text = load(log), load_text(log.to_csv(index=False))
    assert typed.user_ids.dtype == np.int64
    assert typed.user_ids.tolist() == [0, 12, 15, 3, 6, 9]
    assert text.user_ids.tolist() == ["0", "12", "15", "3", "6", "9"]
    assert typed.fingerprint == text.fingerprint


def test_integer_ids_that_a_missing_one_made_floats_are_integers_again(log):
    split = load(log.assign(user=[None, *(n // 5 for n in range(1, 30))]))
    assert split.user_ids.tolist() == [0, 1, 2, 3, 4, 5]
    assert "Counted 1 row with no user towards popularity only." in split.notes


def test_mixed_and_huge_ids_become_text(log):
    assert set(load(log.assign(user=[7, "x", 2**70] * 10)).user_ids) == {"7", "x", str(2**70)}


def test_a_sparse_matrix_gives_its_row_and_column_numbers(rows_of):
    matrix = sparse.csr_array(([1.0, 2, 3, 0, 5], ([0, 0, 0, 2, 4], [1, 2, 5, 0, 1])))
    split = load(matrix)
    assert {row[1:4] for row in rows_of(split)} == {(0, 1, 1), (0, 2, 2), (0, 5, 3), (4, 1, 5)}
    assert any("Dropped 1 row for a stored zero" in note for note in split.notes)


def test_repeated_cells_of_a_matrix_are_summed(rows_of):
    matrix = sparse.coo_array(([1, 1, 1, 1, 1, 1], ([0] * 6, [1, 1, 1, 2, 5, 5])))
    assert {row[2:4] for row in rows_of(load(matrix))} == {(1, 3), (2, 1), (5, 2)}
    assert matrix.nnz == 6


def test_a_polars_frame_with_over_two_gigabytes_of_text():
    # The rows share one string, so only reading it takes the memory.
    rows = pl.DataFrame({"user": range(2200), "item": range(2200)})
    frame = rows.join(pl.DataFrame({"text": ["word " * 200_000]}), how="cross")
    table = read_table(frame, [USER, ITEM, TEXT])
    assert table.columns["text"].nbytes > 2**31


def test_an_array_of_pairs(log, tmp_path, rows_of):
    pairs = np.column_stack([np.arange(30) // 5, np.arange(30) % 7])
    np.save(tmp_path / "pairs.npy", pairs)
    expected = rows_of(load(pd.DataFrame(pairs, columns=["user", "item"])))
    assert rows_of(load(tmp_path / "pairs.npy")) == rows_of(load(pairs)) == expected
    np.save(tmp_path / "objects.npy", pairs.astype(object))
    with pytest.raises(SiftrecError, match="not a readable array"):
        load(tmp_path / "objects.npy")


@pytest.mark.parametrize("source", [[("u", "i")], np.ones((3, 3)), pd.Series([1]), None])
def test_other_objects_are_refused(source):
    with pytest.raises(SiftrecError, match="Pass a path, a pandas"):
        load(source)


def test_json_keeps_numbers_as_typed_and_finds_keys_that_come_late(load_text, rows_of):
    lines = [{"user": 12345678901234567890, "item": item} for item in (7, "007", "7", "x")]
    lines[-1]["rating"] = 4
    split = load_text("\n".join(map(json.dumps, lines)))
    assert split.user_ids.tolist() == ["12345678901234567890"]
    assert sorted(split.item_ids) == ["007", "7", "x"]
    assert [row[3] for row in rows_of(split) if row[2] == "x"] == [4]


def test_lightgcn_lists(load_text, rows_of):
    split = load_text("# two users\n0 5 6 7 8 9\n1 5 \n2\n")
    pairs = {row[1:3] for row in rows_of(split)}
    assert pairs == {("0", item) for item in "56789"} | {("1", "5")}


def test_short_lists_need_the_layout(load_text):
    with pytest.raises(SiftrecError, match="--layout rows or --layout lists"):
        load_text("0 5 6 7\n1 5 6 8\n")
    assert sorted(load_text("0 5 6 7\n1 5 6 8\n", layout="lists").item_ids) == list("5678")


def test_a_workbook_with_two_logs_needs_the_sheet(log, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Clicks by month"]}).to_excel(book, sheet_name="About")
        log.to_excel(book, sheet_name="May")
        log[:10].to_excel(book, sheet_name="June")
    with pytest.raises(SiftrecError, match=r"sheets 'May', 'June'\. Choose with --sheet"):
        load(path)
    assert len(load(path, DataOptions(sheet="June")).user_ids) == 2


def test_a_workbook_keeps_whole_numbers_whole_and_fills_merged_cells(tmp_path, rows_of):
    book = Workbook()
    for row in [("user", "item"), (17, 1), (None, 2), (None, "003")]:
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.save(tmp_path / "book.xlsx")
    pairs = {row[1:3] for row in rows_of(load(tmp_path / "book.xlsx"))}
    assert pairs == {("17", "1"), ("17", "2"), ("17", "003")}


@pytest.mark.parametrize("first", [1234567890123456789, 4111111111111111])
def test_ids_that_a_workbook_rounded_are_refused(first, tmp_path):
    book = Workbook()
    for row in [("user", "item"), *(("a", float(f"{first + n:.14e}")) for n in range(3))]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(SiftrecError, match=r"row 2: .* a spreadsheet has rounded"):
        load(tmp_path / "book.xlsx")


@pytest.mark.parametrize("name", ["log.csv.gz", "log.zip", "log.parquet", "log.xlsx", "log.jsonl"])
def test_a_file_cut_short_is_refused(name, log, tmp_path):
    WRITERS[name](log, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(SiftrecError, match=r"cut short|not a readable|line 30 is not one whole"):
        load(path)


def test_a_zip_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.csv", "")
        archive.writestr("b.csv", "")
    with pytest.raises(SiftrecError, match=r"holds 'a\.csv', 'b\.csv'"):
        load(path)


@pytest.mark.parametrize(
    "text", [b"", b"\n\n", b"user,item\n", b"user,item", gzip.compress(b"", mtime=0)]
)
def test_an_empty_file_is_refused(text, load_text):
    with pytest.raises(SiftrecError, match="has no rows"):
        load_text(text)


def test_a_missing_file_is_refused_with_the_nearest_data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SiftrecError, match=r"No such file.*Did you mean 'ml-100k'"):
        load("ml100k")
