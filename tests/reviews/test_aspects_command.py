import io
from dataclasses import replace

import pandas as pd
import pytest

import siftrec
from siftrec.data.options import SimulationOptions
from siftrec.data.simulation import planted_mentions
from siftrec.reviews.extraction import with_mentions

SIZE = {"users": 150, "items": 80, "interactions": 2500, "reviews": True}
OPTIONS = {"split": "last", "signal_col": "rating"}
FLAGS = ["--split", "last", "--signal-col", "rating"]


@pytest.fixture(scope="module")
def log():
    return siftrec.simulate(**SIZE)


@pytest.fixture(scope="module")
def split(log):
    return siftrec.load(log, **OPTIONS)


@pytest.fixture(scope="module")
def table(split):
    return siftrec.aspects(split)


@pytest.fixture
def command(log, run):
    log.to_csv("log.csv", index=False)
    return lambda *arguments: run("aspects", *arguments)


def test_planted_aspects_and_their_polarity_are_recovered(table):
    planted = planted_mentions(SimulationOptions(**SIZE))
    both = planted.merge(table, on=["user", "item", "aspect"])
    assert set(table["aspect"]) == set(planted["aspect"])
    assert len(both) > 0.95 * max(len(planted), len(table))
    assert (both["sentiment_x"] == both["sentiment_y"]).mean() > 0.9


@pytest.mark.parametrize("name", ["found.csv", "found.parquet"])
def test_the_file_reads_back_as_what_models_extract_for_themselves(command, split, table, name):
    status, out, notes = command("log.csv", *FLAGS, "--out", name)
    assert (status, out) == (0, "")
    assert f"{len(table):,} mentions of 24 aspects" in notes
    given = siftrec.load("log.csv", aspects=name, **OPTIONS)
    extracted = with_mentions(split.under("strict").train)
    assert list(map(sorted, given.train.mentions)) == list(map(sorted, extracted.mentions))
    assert sum(
        map(len, [*given.train.mentions, *given.valid.mentions, *given.test.mentions])
    ) == len(table)


def test_without_a_file_the_table_is_printed(command, table):
    printed = pd.read_csv(io.StringIO(command("log.csv", *FLAGS)[1]), keep_default_na=False)
    assert list(printed) == ["user", "item", "aspect", "opinion", "sentiment"]
    assert printed.to_numpy().tolist() == table.to_numpy().tolist()


@pytest.mark.parametrize("name", ["valid", "test"])
def test_held_out_reviews_change_only_their_own_lines(split, table, name):
    part = getattr(split, name)
    texts = part.texts.copy()
    texts[:] = "The gizmo is great. The lid is airtight. The price is steep. " * 3
    edited = replace(part, texts=texts, signal=6 - part.signal)
    after = siftrec.aspects(replace(split, **{name: edited}))
    own = list(zip(split.user_ids[part.users], split.item_ids[part.items], strict=True))
    was, now = (lines.set_index(["user", "item"]) for lines in (table, after))
    assert was[~was.index.isin(own)].equals(now[~now.index.isin(own)])
    assert set(now[now.index.isin(own)]["aspect"]) == {"lid", "price"}


def test_a_pair_in_two_parts_keeps_only_its_training_review(split, table):
    repeated = split.train.take([0])
    repeated.texts[0] = "The zipper is awful. The warranty is awful."
    assert siftrec.aspects(replace(split, test=split.test.union(repeated))).equals(table)


def test_bad_input_gets_a_message_and_loses_nothing(command, log, tmp_path):
    log.drop(columns="text").to_csv("silent.csv", index=False)
    log.assign(text="Sehr gutes Kabel").to_csv("german.csv", index=False)
    log.drop_duplicates("user").head(5).to_csv("few.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, message in [
        ("silent.csv --out new.csv", "no review text"),
        ("german.csv --out new.csv", "must be in English"),
        ("few.csv --out new.csv", "three or more"),
        ("log.csv --out log.csv", "is an input"),
        ("log.csv --aspects few.csv --out few.csv", "is an input"),
        ("log.csv --out silent.csv", "not an earlier result"),
    ]:
        status, out, notes = command(*arguments.split())
        assert (status, out) == (2, "")
        assert message in notes
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_test_part_without_stars_or_text_changes_no_other_line(split, table):
    bare = replace(split, test=replace(split.test, signal=None, texts=None))
    found = siftrec.aspects(bare)
    same_pairs = table.merge(found[["user", "item"]].drop_duplicates())
    assert len(found) > len(table) / 2
    assert found.equals(same_pairs)
