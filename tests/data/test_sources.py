"""A log gives the same split wherever it lives."""

import gzip
import json
import subprocess
import sys

import pandas as pd
import pytest

import siftrec
from siftrec import SiftrecError
from siftrec.data.tables import table


@pytest.fixture
def daily(log, tmp_path):
    """A folder with a file for each day, in which only later files show the order of dates."""
    (folder := tmp_path / "events").mkdir()
    log = log.assign(time=pd.to_datetime(log.time, unit="s"))
    for day, rows in log.groupby("time"):
        rows = rows if day.day % 2 else rows.iloc[:, ::-1]
        rows.to_csv(folder / f"{day:%Y-%m-%d}.csv.gz", index=False, date_format="%d/%m/%Y")
    (folder / "2024-01-31.csv.gz").write_bytes(gzip.compress(b"user,item,rating,time\n"))
    for other in ("README.md", ".DS_Store", "_SUCCESS"):
        (folder / other).write_text("Not a log")
    return folder


@pytest.mark.parametrize("rows_at_once", [4, table.ROWS_AT_ONCE])
def test_a_folder_a_glob_and_a_list(rows_at_once, daily, log, rows_of, monkeypatch):
    monkeypatch.setattr(table, "ROWS_AT_ONCE", rows_at_once)
    files = sorted(daily.glob("*.gz"))
    for data in (daily, f"{daily}/2024-*", files, [*files, files[0]]):
        split = siftrec.load(data)
        assert (split.name, split.fingerprint) == ("events", siftrec.load(log).fingerprint)
        assert rows_of(split) == rows_of(siftrec.load(log))
    assert "Joined 31 files, 1 of them empty." in split.notes


def test_a_link_to_a_file_doubles_nothing(daily):
    (daily / "latest.csv.gz").symlink_to(daily / "2024-01-30.csv.gz")
    (daily / "again").symlink_to(daily)
    assert siftrec.inspect(daily)["notes"][0].startswith("Read 30 rows")


@pytest.mark.parametrize(("form", "is_timed"), [("log-%Y%m%d", True), ("log-%Y-%m", False)])
def test_only_a_whole_date_in_a_name_is_a_time(form, is_timed, log, tmp_path):
    for month in (10, 11, 12):
        rows = log[["user", "item"]][month - 10 :: 3]
        rows.to_csv(tmp_path / f"{pd.Timestamp(2024, month, 1):{form}}.csv", index=False)
    times = siftrec.load(tmp_path).everything().times
    assert set(pd.to_datetime(times, unit="s").month) == {10, 11, 12} if is_timed else times is None


def test_commands_take_several_files(daily, run):
    assert json.loads(run("inspect", *daily.glob("*.gz"), "--json").out)["interactions"] == 30
    assert run("fit", daily, "--model", "ease", "--out", daily / "shop.siftrec").code == 0
    assert siftrec.inspect(daily)["interactions"] == 30


def test_a_bad_cell_is_named_with_its_file(daily):
    (daily / "2024-02-01.csv").write_text("user,item,rating,time\nu1,i1,good,01/02/2024\n")
    with pytest.raises(SiftrecError, match=r"2024-02-01\.csv, line 2: 'good' in column 'rating'"):
        siftrec.load(daily)


def test_files_with_different_signals_are_refused(daily):
    (daily / "2024-02-01.csv").write_text("user,item,dwell\nu1,i1,300\n")
    with pytest.raises(SiftrecError, match=r"column 'rating'.*column 'dwell'.*the same columns"):
        siftrec.load(daily)


def test_files_of_different_formats(log, tmp_path):
    log = log.assign(user=log.index // 5)
    log[:10].to_parquet(tmp_path / "a.parquet")
    log[10:20].astype({"user": float}).to_csv(tmp_path / "b.csv", index=False)
    log[20:].to_json(tmp_path / "c.jsonl", orient="records", lines=True)
    assert siftrec.load(tmp_path).fingerprint == siftrec.load(log).fingerprint


@pytest.mark.parametrize("keys", [["date", "event"], ["year", "month", "day"]])
def test_partitioned_parquet(keys, log, tmp_path):
    log["event"] = ["view", "add to cart"] * 15
    day = pd.to_datetime(log.time, unit="s").dt
    parts = {"date": day.strftime("%Y-%m-%d"), "year": day.year, "month": day.month, "day": day.day}
    partitioned = log.drop(columns="time").assign(**{k: parts[k] for k in keys if k in parts})
    partitioned.to_parquet(tmp_path / "events", partition_cols=keys)
    assert siftrec.load(tmp_path / "events").fingerprint == siftrec.load(log).fingerprint


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack, log):
    command = [sys.executable, "-m", "siftrec", "inspect", "-", "--json"]
    done = subprocess.run(command, input=pack(log.to_csv().encode()), capture_output=True)
    assert json.loads(done.stdout)["rows"] == {"train": 18, "valid": 6, "test": 6}


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(SiftrecError, match="holds no files"):
        siftrec.load(tmp_path)
