import json

import pandas as pd
import pytest

import siftrec
from siftrec.common import memory
from siftrec.common.errors import SiftrecError
from siftrec.data import limits
from siftrec.data.tables import cells
from siftrec.evaluation.export import export_split

ODD = ['Good, "sturdy".\n\n# Verdict\nu9,i9,5', "", "=1+1; très 🙂", "- light\n- cheap", "10"]


@pytest.fixture
def reviews(log):
    return log.assign(text=[*ODD, *(f"Review number {n}." for n in range(len(ODD), 30))])


def texts_of(split):
    return {
        (split.user_ids[user], split.item_ids[item]): text
        for part in (split.train, split.valid, split.test)
        if part.texts is not None
        for user, item, text in zip(part.users, part.items, part.texts, strict=True)
    }


def written(frame, column="text"):
    return frame.set_index(["user", "item"])[column].to_dict()


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", lineterminator="\r\n"),
    "json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.replace({"text": {"^=": "'="}}, regex=True).to_excel(path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_text_follows_its_row_in_every_format(suffix, reviews, tmp_path):
    WRITERS[suffix](reviews.replace("", None), path := tmp_path / f"reviews.{suffix}")
    split = siftrec.load(path)
    assert texts_of(split) == written(reviews)
    assert split.fingerprint == siftrec.load(reviews[::-1]).fingerprint
    assert "text from column 'text'" in split.notes[0]


def test_a_review_can_cross_the_end_of_a_block(reviews, load_text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE", 100)
    reviews["text"] = reviews.text + "\nMore\nand more"
    reviews["text"] = reviews.text.str.strip()
    assert texts_of(load_text(reviews.to_csv(index=False))) == written(reviews)


@pytest.mark.parametrize(
    "keys",
    [
        ("reviewerID", "asin", "overall", "unixReviewTime", "reviewText", "summary"),
        ("user_id", "parent_asin", "rating", "timestamp", "text", "title"),
        ("user_id", "business_id", "stars", "date", "text", "review_id"),
        ("customer_id", "product_id", "rating", "date", "review_body", "review_headline"),
        ("User", "Item", "Rating", "Time", "Review Text", "Comment"),
    ],
)
def test_published_layouts(keys, reviews, load_text):
    rows = reviews.assign(other="Five stars").set_axis(keys, axis=1).iloc[:, ::-1]
    assert texts_of(load_text(rows.to_json(orient="records", lines=True))) == written(reviews)


def test_the_column_can_be_chosen_or_turned_off(reviews, log):
    assert siftrec.load(reviews, text_col="none").fingerprint == siftrec.load(log).fingerprint
    reviews["verdict"] = "Fine " + reviews.item
    assert texts_of(siftrec.load(reviews, text_col="verdict")) == written(reviews, "verdict")
    with pytest.raises(SiftrecError, match=r"--text-col.*Did you mean 'verdict'"):
        siftrec.load(reviews, text_col="verdikt")


def test_two_columns_of_one_name_are_not_ambiguous(reviews):
    assert texts_of(siftrec.load(reviews.assign(Text="Other"))) == written(reviews)


@pytest.mark.parametrize("value", [4, 2.5, True, None, ["a"], {"a": 1}])
@pytest.mark.parametrize("suffix", ["json", "parquet"])
def test_a_column_that_is_not_text_is_ignored(value, suffix, log, tmp_path):
    WRITERS[suffix](log.assign(review=[value] * 30), path := tmp_path / "log")
    split = siftrec.load(path)
    assert split.fingerprint == siftrec.load(log).fingerprint
    assert "There is no review text in column 'review'. Check --text-col." in split.notes


def test_accents_and_line_ends_are_stored_one_way(log):
    split = siftrec.load(log.assign(text=" Cafe\u0301\r\nnoir "))
    assert set(texts_of(split).values()) == {"Caf\u00e9\nnoir"}


def test_half_an_emoji_loses_no_review(log, load_text):
    log["text"] = pd.Series(["Cut \ud83d"] * 30, dtype=object)
    lines = "\n".join(json.dumps(row) for row in log.to_dict("records"))
    for split in load_text(lines), siftrec.load(log):
        assert set(texts_of(split).values()) == {"Cut ?"}


def test_without_a_header_text_needs_its_number(reviews, log, load_text):
    rows = reviews.to_csv(index=False, header=False)
    assert load_text(rows).fingerprint == siftrec.load(log).fingerprint
    assert texts_of(load_text(rows, text_col="5")) == written(reviews)
    with pytest.raises(SiftrecError, match="has no column 'text'"):
        load_text(rows, text_col="text")
    third = reviews[["user", "item", "text"]].to_csv(index=False, header=False)
    assert load_text(third, text_col="3").train.signal is None


def test_a_text_name_among_the_values_does_not_make_a_header(load_text):
    split = load_text("ann,video,comment\nann,song,view\nann,film,view\nbo,video,view\n")
    assert sorted(split.item_ids) == ["film", "song", "video"]


def test_an_item_column_called_content_stays_the_item(log):
    split = siftrec.load(log.rename(columns={"item": "content"}))
    assert split.fingerprint == siftrec.load(log).fingerprint
    split = siftrec.load(log.rename(columns={"item": "text"}), item_col="text")
    assert split.fingerprint == siftrec.load(log).fingerprint


@pytest.mark.parametrize("options", [{}, {"text_col": "text"}])
def test_only_training_needs_text_in_a_ready_made_split(options, reviews, tmp_path):
    is_test = reviews.index % 5 == 4
    reviews[~is_test].to_csv(tmp_path / "train.csv", index=False)
    reviews[is_test].drop(columns="text").to_csv(tmp_path / "test.csv", index=False)
    split = siftrec.load(tmp_path, **options)
    assert texts_of(split) == written(reviews[~is_test])
    assert split.under("strict").train.texts is not None


def test_the_order_of_repeated_test_rows_leaves_no_trace(reviews, tmp_path):
    reviews[1:].to_csv(tmp_path / "train.csv", index=False)
    fingerprints = set()
    for texts in (["Good", "Bad"], ["Bad", "Good"]):
        reviews.iloc[[0, 0]].assign(text=texts).to_csv(tmp_path / "test.csv", index=False)
        fingerprints.add(siftrec.load(tmp_path).fingerprint)
    assert len(fingerprints) == 1


def test_an_exported_split_keeps_its_text_and_starts_no_formula(reviews, tmp_path):
    siftrec.export_split(reviews, tmp_path / "plain")
    assert siftrec.load(tmp_path / "plain").train.texts is None
    export_split(siftrec.load(reviews), tmp_path / "split", with_text=True)
    assert texts_of(siftrec.load(tmp_path / "split")) == written(reviews)
    assert "'=1+1; très 🙂" in pd.read_csv(tmp_path / "split/train.csv").text.tolist()


def test_the_audit_counts_training_rows_without_text(reviews):
    found = {finding["kind"]: finding for finding in siftrec.inspect(reviews)["findings"]}
    assert (found["no-review"]["count"], found["no-review"]["share"]) == (1, 1 / 18)
    assert "outside-aspects" not in found


def test_text_that_cannot_fit_names_the_way_out(reviews, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**6)
    monkeypatch.setattr(cells, "BYTES_PER_BYTE", 10**4)
    with pytest.raises(SiftrecError, match="--text-col none"):
        siftrec.load(reviews)
    assert siftrec.load(reviews, text_col="none").train.texts is None


def test_real_reviews(real_data):
    split = siftrec.load(real_data / "amazon-instruments/reviews_Musical_Instruments_5.json.gz")
    texts = list(texts_of(split).values())
    assert (len(texts), texts.count("")) == (10_261, 7)
