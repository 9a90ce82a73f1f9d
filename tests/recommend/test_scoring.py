from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import siftrec
from siftrec import SiftrecError


@pytest.fixture
def folder(tmp_path):
    """Three users have a clean target each, and `dee` has only a noisy one."""
    parts = {
        "train": "ann lee,a,5\nann lee,b,1\nbo,a,5\ncy,c,5\ndee,d,5\ndee,e 5%,5",
        "valid": "ann lee,c,5\nbo,b,5",
        "test": "ann lee,e 5%,5\nbo,d,5\ncy,a,5\ndee,a,1",
    }
    (folder := tmp_path / "parts").mkdir()
    for name, rows in parts.items():
        (folder / f"{name}.csv").write_text(f"user,item,rating\n{rows}\n")
    return folder


def frame(*rows, columns=("user", "item")):
    return pd.DataFrame(rows, columns=columns)


def test_the_metrics_of_lists_worked_by_hand(folder, capsys):
    lists = frame(
        *[("ann lee", item) for item in ("a", "b", "c", "e 5%")],  # First, once the seen ones go.
        *[("bo", item) for item in ("new", "new", "newer", "d")],  # Third.
        ("dee", "a"),
        ("stranger", "a"),
    )
    scores = siftrec.score(folder, lists, clean="rating >= 3", k=[1, 10])["lists"]
    assert scores["recall@1"] == pytest.approx(1 / 3)
    assert scores["precision@10"] == pytest.approx(0.2 / 3)
    assert scores["ndcg@10"] == pytest.approx((1 + 0.5 + 0) / 3)
    notes = capsys.readouterr().err
    for counted in (
        "2 rows of users with no test target",
        "3 rows with an item that the user has",
        "1 row repeating",
        "2 rows with an item that is not in the data",
        "zero to 1 test user with no list",
        "2 lists shorter than 10",
        "in the order of its rows",
    ):
        assert counted in notes


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("user,item,rank\nbo,c,10\nbo,d,9", []),
        ("Score;Item ID;User ID\n0,25;c;bo\n0,5;d;bo", []),
        ("user,item,score,rank\nbo,c,9,2\nbo,d,1,1", []),
        ("user,item,score,rank\nbo,c,1,1\nbo,d,9,2", ["--lists-score-col", "score"]),
        ("bo,c,1\nbo,d,2", ["--lists-score-col", "3"]),
    ],
)
def test_a_list_is_ordered_by_rank_or_score(folder, run, tmp_path, text, flags):
    (tmp_path / "lists.csv").write_text(text)
    table = run("score", folder, "lists.csv", "-k", "1", *flags).table.set_index("metric")
    assert float(table.loc["hr@1", "lists"]) == 1 / 4


def test_tied_scores_do_not_follow_the_order_of_rows(folder):
    lists = frame(("bo", "c", 1), ("bo", "d", 1), columns=["user", "item", "score"])
    assert siftrec.score(folder, lists, k=1).equals(siftrec.score(folder, lists[::-1], k=1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bo,c,1\nbo,d,2", "with --lists-rank-col or --lists-score-col"),
        ("user,item,rank\nbo,c,1\nbo,d,", "line 3: '' in column 'rank' is no rank"),
        ("user,item\nc,bo", "No list is for a test user"),
        ("user,item\nbo,é", "--lists-encoding"),
    ],
)
def test_a_doubtful_file_is_refused(folder, tmp_path, text, message):
    (path := tmp_path / "lists.csv").write_text(text, encoding="cp1252")
    with pytest.raises(SiftrecError, match=message):
        siftrec.score(folder, path)


def test_trec_files_keep_ids_with_spaces_in_one_field(folder, tmp_path):
    lists = frame(("ann lee", "a"), ("ann lee", "d"), ("ann lee", "e 5%"))
    siftrec.score(folder, lists, trec=tmp_path / "trec", clean="rating >= 3")
    run, qrels = (
        [[unquote(field) for field in line.split()] for line in path.read_text().splitlines()]
        for path in (tmp_path / "trec/run.txt", tmp_path / "trec/qrels.txt")
    )
    assert run == [
        ["ann lee", "Q0", "d", "1", "-1", "siftrec"],
        ["ann lee", "Q0", "e 5%", "2", "-2", "siftrec"],
    ]
    assert qrels == [["ann lee", "0", "e 5%", "1"], ["bo", "0", "d", "1"], ["cy", "0", "a", "1"]]


def test_an_exported_split_loads_again_with_the_same_rows_and_targets(split, tmp_path):
    siftrec.export_split(split, tmp_path)
    again = siftrec.load(tmp_path, clean="clean == 1")
    assert again.fingerprint == replace(split, test=split.test.take(split.test.clean)).fingerprint
    np.testing.assert_array_equal(again.item_ids, split.item_ids)
    assert len(siftrec.load(tmp_path).test) == split.test.clean.sum()


def test_popular_lists_made_from_the_export_score_as_popularity_does_in_fit(
    split, fitted, tmp_path
):
    siftrec.export_split(split, tmp_path)
    counts = pd.read_csv(tmp_path / "train.csv")["item"].value_counts().rename("score")
    lists = pd.DataFrame({"user": split.user_ids}).merge(counts.reset_index(), how="cross")
    for data in (split, tmp_path):
        scores = siftrec.score(data, lists)
        assert scores["lists"].to_dict() == fitted("ease").card.test_popularity
        assert scores["lists"].equals(scores["popularity"])
