import gzip
import pickle
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import siftrec
from siftrec.common.errors import SiftrecError
from siftrec.data.output import Output

# The first two reviews train, the third validates and the fourth tests.
TUPLES = [
    ("u0", "i0", "lid", "loose", -1.0),
    ("u0", "i0", "handle", "sturdy", 1.0),
    ("u0", "i0", "handle", "sturdy", 1.0),
    ("u1", "i5", "handle", "sturdy", 1.0),
    ("u1", "i5", "k'nex", "a+", 0.0),
    ("u0", "i3", "null", ":)", 0.25),
    ("u0", "i4", "battery life", "", -0.5),
]
FRAME = pd.DataFrame(TUPLES, columns=["user", "item", "aspect", "opinion", "sentiment"])
CORNAC = (
    "u0,i0,lid:loose:-1,handle:sturdy:1,handle:sturdy:1\r\n\r\nu2,i3\r\n"
    "u1,i5,k'nex:a+:0,handle:sturdy:1.0,\r\nu0,i3,null::):0.25\r\nu0,i4,battery life::-.5"
)
SENTIRES = [
    {"user": "u2", "item": "i3", "rating": 4, "text": "Nothing matched"},
    *({"user": u, "item": i, "sentence": [(a, o, "So it is", s)]} for u, i, a, o, s in TUPLES),
]


def tuples_of(split):
    return sorted(
        (split.user_ids[user], split.item_ids[item], *mention)
        for part in (split.train, split.valid, split.test)
        for user, item, mentions in zip(part.users, part.items, part.mentions, strict=True)
        for mention in mentions
    )


@pytest.fixture
def load_with(log, tmp_path):
    def load_with(content):
        path = tmp_path / "aspects"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return siftrec.load(log, aspects=path)

    return load_with


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(index=False),
        FRAME.to_csv(index=False, header=False),
        FRAME[::-1].to_csv(index=False, sep=";", decimal=","),
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_parquet(),
        CORNAC,
        gzip.compress(CORNAC.encode()),
        *(pickle.dumps(SENTIRES, protocol) for protocol in (0, 1, 2, 5)),
    ],
    ids=range(11),
)
def test_every_format_gives_the_same_split(content, load_with, log, tmp_path):
    split = load_with(content)
    assert tuples_of(split) == sorted(TUPLES)
    assert split.fingerprint == siftrec.load(log, aspects=FRAME).fingerprint
    assert split.files == (tmp_path / "aspects",)
    assert "aspects: Read 7 tuples on 5 aspects." in split.notes


def test_rows_share_their_mentions(log):
    mentions = [m for row in siftrec.load(log, aspects=FRAME).train.mentions for m in row]
    assert (len(mentions), len(set(map(id, mentions)))) == (5, 3)


def test_opinions_are_optional_and_ids_match_by_text(log):
    log["user"] = log.user.str[1:].astype(int)
    aspects = pd.DataFrame({"user": ["0"], "item": "i0", "feature": "lid", "polarity": 1})
    assert tuples_of(siftrec.load(log, aspects=aspects)) == [(0, "i0", "lid", "", 1)]


def test_an_aspect_is_one_however_it_is_typed(log):
    spellings = ["d\u00e9cor set", "De\u0301cor\u00a0set", " D\u00c9COR  SET"]
    split = siftrec.load(log, aspects=FRAME[:3].assign(aspect=spellings))
    assert [row[2] for row in tuples_of(split)] == spellings[:1] * 3


def test_a_file_guarded_for_spreadsheets_reads_back_the_same(log, tmp_path):
    ids = {"u0": "-Xq7", "i0": "=i0", "u1": "'@u1", "lid": "@lid", "a+": "+a"}
    aspects = FRAME.replace(ids)
    Output(tmp_path / "aspects.csv", spreadsheet=True).write([aspects])
    split = siftrec.load(log.replace(ids), aspects=tmp_path / "aspects.csv")
    assert tuples_of(split) == sorted(aspects.itertuples(index=False, name=None))


def test_tuples_for_other_pairs_are_counted(load_with):
    split = load_with("u0,i0,a:b:1\nu0,i6,a:b:1,c:d:1\nu9,i0,a:b:1\nu0,i9,a:b:1")
    assert tuples_of(split) == [("u0", "i0", "a", "b", 1)]
    assert "4 tuples for pairs that are not in the log, starting at line 2" in split.notes[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("i0,u0,a:b:1", "no tuple in .* is for a pair in data. It has user 'i0' with item 'u0'"),
        ("u0,i0,a:b:1\nu0,i1,a:1", "line 2: 'a:1' is not aspect:opinion:sentiment"),
        ("u0,i0,a:b:1\nu0,i1,a:b:good", "line 2: 'good' in column 'sentiment' is not a number"),
        ("user,item,aspect,sentiment\nu0,i0,a,5", "line 2: '5' .* from -1 to 1"),
        ("user,item,aspect,sentiment\nu0,i0,a,", "line 2: '' .* from -1 to 1"),
        ("user,item,aspect,sentiment\nu0,i0,,1", "has no tuple"),
        ("user,item,aspect,opinion\nu0,i0,a,b", "has no sentiment column"),
        ("user,item,aspect,sentiment\nu0,i0,café,1".encode("cp1252"), r"\)\. Save it as CSV in"),
        ("", "has no rows"),
        (pickle.dumps({"user": "u0"}), "holds a dict"),
        (pickle.dumps([SENTIRES[0]]), "has no tuples"),
        (pickle.dumps([SENTIRES[0] | {"sentence": [("a", 1)]}]), "review 1 has another layout"),
        (pickle.dumps(SENTIRES)[:50], "is a pickle that cannot be read"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_explained(content, message, load_with):
    with pytest.raises(SiftrecError, match=message):
        load_with(content)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_runs_no_code(protocol, load_with, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    with pytest.raises(SiftrecError, match="could run code"):
        load_with(pickle.dumps([Touch()], protocol))
    assert not (tmp_path / "touched").exists()


def test_tuples_given_as_data_are_sent_to_their_option(tmp_path):
    with zipfile.ZipFile(tmp_path / "sentiment.zip", "w") as archive:
        archive.writestr("toys/sentiment.txt", CORNAC)
    with pytest.raises(SiftrecError, match="Give it to --aspects"):
        siftrec.load(tmp_path / "sentiment.zip")


@pytest.mark.parametrize("third", ["2024-01-01 10:00:00", "urn:shop:1"])
def test_a_bad_log_with_colons_keeps_its_own_message(third, load_text):
    with pytest.raises(SiftrecError, match="three or more different items"):
        load_text(f"u0,i0,{third}\nu1,i0,{third}\n")


def test_the_audit_knows_where_tuples_came_from(log):
    found = {f["kind"]: f for f in siftrec.inspect(log, aspects=FRAME)["findings"]}
    assert "held-out reviews" in found["outside-aspects"]["message"]
    assert (found["no-review"]["count"], found["no-review"]["level"]) == (16, "warning")


def test_real_tuples(real_data):
    toys = real_data / "amazon-toys"
    split = siftrec.load(toys / "rating.zip", aspects=toys / "sentiment.zip")
    parts = split.train, split.valid, split.test
    signs = pd.Series([m.sentiment for part in parts for row in part.mentions for m in row])
    assert signs.value_counts().to_dict() == {1: 334_103, -1: 84_348, 0: 44_162}
