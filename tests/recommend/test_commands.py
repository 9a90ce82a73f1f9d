import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import siftrec
from siftrec.serving import lister

PAGE = Path(__file__).parents[2] / "docs" / "shipping.md"
ODD_IDS = ["007", "7", "NA", "é", "=1+1", "-2", "@a", 'a,"b"', "two\nlines", "a\rb"]


def test_the_manual_runs_as_written(run):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    used = set()
    for language, block in blocks:
        if language == "python":
            exec(block, {})
            continue
        for line in block.splitlines():
            program, command, *arguments = shlex.split(line, comments=True)
            result = run(command, *arguments)
            assert (program, result.code) == ("siftrec", 0), result.err
            used.add(command)
    assert used >= {"inspect", "fit", "recommend", "suspects", "score", "export-split"}


@pytest.fixture
def odd(log_of, run):
    siftrec.fit(log_of(ODD_IDS, ODD_IDS), model="bpr", epochs=1).save("odd")
    return "odd"


@pytest.mark.parametrize("command", ["recommend", "similar", "suspects", "embeddings"])
def test_ids_are_exact_unless_the_table_is_for_a_spreadsheet(run, odd, command):
    assert set(run(command, odd).table.iloc[:, 0]) == set(ODD_IDS)
    assert run(command, odd, "--out", "t.parquet").code == 0
    assert set(pd.read_parquet("t.parquet").iloc[:, 0]) == set(ODD_IDS)
    inert = run(command, odd, "--spreadsheet").table.filter(["user", "item", "similar"])
    assert set(inert.stack()) == {f"'{i}" if i[0] in "=-@" else i for i in ODD_IDS}


def test_a_typed_id_finds_an_integer_id(log_of, run):
    siftrec.fit(log_of(range(8), range(8)), model="ease").save("numbers")
    result = run("recommend", "numbers", "--user", "7", "--user", "07", "-k", "1")
    assert result.table["source"].tolist() == ["model", "popularity"]
    assert result.table["user"].tolist() == ["7", "07"]
    assert "1 of 2 users, unknown to the model: '07'" in result.err


def test_files_of_users_and_allowed_items(run, shop, fitted):
    Path("users.csv").write_text("Name;Customer ID\nAnn;u1\n\nBo;u2\n")
    Path("stock.txt").write_text("i1\ni2\ni3\ni4\ngone\n")
    result = run(
        "recommend", shop, "--user", "u3", "--users", "users.csv", "--allowed", "stock.txt"
    )
    expected = fitted("ease").recommend(["u3", "u1", "u2"], allowed=["i1", "i2", "i3", "i4"])
    assert_frame_equal(result.table[["user", "item"]], expected[["user", "item"]])
    assert "Read 2 users from column 'Customer ID'" in result.err
    assert "1 of 5 allowed items" in result.err


@pytest.mark.parametrize(("name", "read"), [("a.csv", pd.read_csv), ("a.parquet", pd.read_parquet)])
def test_streamed_parts_make_one_table_that_replaces_an_earlier_one(
    run, shop, fitted, monkeypatch, name, read
):
    monkeypatch.setattr(lister, "ROWS_AT_ONCE", 70)
    for k in (3, 10):
        assert run("recommend", shop, "-k", k, "--out", name)[:2] == (0, "")
    assert_frame_equal(read(name), fitted("ease").recommend(), check_dtype=False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit clicks.csv --out clicks.csv", "is an input"),
        ("fit absent.csv --out clicks.csv", "is not a siftrec model"),
        ("fit absent.csv --out .", "is a folder"),
        ("fit absent.csv --out clicks.csv/model", "Cannot write in"),
        ("recommend shop.siftrec --out shop.siftrec", "is an input"),
        ("recommend shop.siftrec --users lists.csv --out lists.csv", "is an input"),
        ("recommend shop.siftrec --out clicks.csv", "not an earlier result"),
        ("recommend shop.siftrec --out lists.xlsx", "Name a .csv or .parquet file"),
        ("suspects shop.siftrec --out lists.csv", "not an earlier result"),
        ("export-split clicks.csv --out .", "not an empty folder"),
        ("score clicks.csv lists.csv --trec .", "not an empty folder"),
        ("recommend clicks.csv", "is not a siftrec model"),
        ("recommend absent", "No such model file"),
        ("recommend shop.siftrec --users absent", "absent"),
        ("embeddings shop.siftrec --out vectors.parquet", "ease has no embeddings"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(run, log, shop, line, message):
    log.to_csv("clicks.csv", index=False)
    run("recommend", shop, "--out", "lists.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = run(*line.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_closed_pipe_is_quiet(shop):
    line = [sys.executable, "-m", "siftrec", "recommend", shop, "-k", "80"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
