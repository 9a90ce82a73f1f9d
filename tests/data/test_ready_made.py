"""Folders that hold a split, and what the audit says about them."""

import json
from dataclasses import asdict

import pandas as pd
import pytest

import siftrec
from siftrec.common.errors import SiftrecError
from siftrec.data.audit import audit, summary
from siftrec.data.loading import load
from siftrec.data.options import DataOptions, SimulationOptions
from siftrec.data.simulation import simulate

FLAWED = {
    "contest.train.pairs": "a\t1\na\t2\nb\t1\nb\t3\nb\t3\n",
    "contest.valid.rating": "a\t3\t1\nb\t1\t0\n",
    "contest.test.negative": "a\t3\t1\na\t1\t1\nb\t2\t1\nb\t2\t1\nb\t9\t1\nnew\t1\t1\nb\t8\t0\n",
}


@pytest.fixture
def folder(tmp_path):
    def folder(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return tmp_path

    return folder


def test_clean_applies_to_the_parts_that_have_a_signal(folder):
    split = load(folder(FLAWED), DataOptions(clean="signal >= 1"))
    assert summary(split) | {"name": ""} == {
        "name": "",
        "users": 3,
        "items": 5,
        "interactions": 13,
        "strategy": "ready-made",
        "rows": {"train": 4, "valid": 2, "test": 7},
        "noise_rate": {"train": None, "valid": 0.5, "test": pytest.approx(1 / 7)},
    }


def test_the_audit_counts_each_flaw(folder):
    findings = audit(load(folder(FLAWED), DataOptions(clean="signal >= 1")))
    assert {f.kind: f.count for f in findings if f.level == "warning" and f.count} == {
        "test-in-valid": 1,
        "test-in-train": 1,
        "valid-in-train": 1,
        "repeated-targets": 1,
        "cold-users": 1,
        "cold-items": 1,
        "few-test-users": 2,
    }
    assert json.loads(json.dumps([asdict(f) for f in findings]))[0]["kind"] == "test-in-valid"


def test_the_audit_says_what_the_protocol_does(folder):
    split = load(folder(FLAWED))
    assert "dropped" in audit(split, "strict")[0].message
    assert "count as misses" in audit(split, "published")[0].message


def test_a_user_whose_only_test_row_is_noisy_is_counted(log):
    split = load(log, DataOptions(clean="rating >= 2"))
    assert {f.kind: f.count for f in audit(split)}["users-without-targets"] == 2


def test_a_sound_split_has_no_warnings_until_its_items_drift():
    log = simulate(SimulationOptions(interactions=15_000))
    assert [f for f in audit(load(log)) if f.level == "warning"] == []
    stable = "Item popularity is stable between training and validation."
    assert stable in [f.message for f in audit(load(log))]
    log.loc[(log.index >= 12_000) & (log.index % 2 == 0), "item"] += "-new"
    assert load(log).strategy == "rolling"
    split = load(log, DataOptions(split="global-time"))
    assert "drift" in [f.kind for f in audit(split) if f.level == "warning"]


def test_a_few_items_with_most_rows_are_a_warning():
    rows = [(user, item) for user in range(900) for item in ("hit", "smash", f"rare{user}")]
    levels = {f.kind: f.level for f in audit(load(pd.DataFrame(rows)))}
    assert levels["concentration"] == "warning"


def test_test_rows_change_no_number_in_train_or_validation(folder):
    before = load(folder(FLAWED)).under("strict")
    after = load(folder({"contest.test.negative": "0\t0\t1\nA\t77\t1\n"})).under("strict")
    assert after.train.pairs.tolist() == before.train.pairs.tolist()
    assert after.valid.pairs.tolist() == before.valid.pairs.tolist()
    assert after.train.matrix.shape == before.train.matrix.shape == (2, 3)


def test_validation_is_carved_from_train_where_it_has_no_file(folder, rows_of):
    items = " ".join(map(str, range(20)))
    split = load(folder({"train.txt": f"0 {items}\n1 0 1 2\n", "test.txt": "0 30\n1 31\n"}))
    assert [row[1] for row in rows_of(split) if row[0] == "valid"] == ["0", "0", "1"]
    assert (len(split.train), len(split.test)) == (20, 2)


def test_the_pair_that_starts_a_line_of_negatives(folder, rows_of):
    split = load(folder(FLAWED | {"contest.test.negative": "(a,7)\t4\t5\n(b, 8)\t4\t6\n"}))
    assert sorted(row[1:3] for row in rows_of(split) if row[0] == "test") == [
        ("a", "7"),
        ("b", "8"),
    ]


def test_an_exported_part_may_have_no_signals(folder):
    files = {"train": "a,1,,\n", "valid": "a,2,0,\n", "test": "a,3,1,\n"}
    path = folder({f"{part}.csv": "user,item,signal,time\n" + row for part, row in files.items()})
    split = load(path, DataOptions(clean="signal >= 1"))
    assert summary(split)["noise_rate"] == {"train": None, "valid": 1, "test": 0}


def test_an_exported_split_loads_again(log, rows_of, tmp_path):
    rows = rows_of(split := load(log))
    table = pd.DataFrame(rows, columns=["part", "user", "item", "signal", "time", "clean"])
    for part, own in table.groupby("part"):
        own[["user", "item", "signal", "time"]].to_csv(tmp_path / f"{part}.csv", index=False)
    assert load(tmp_path).fingerprint == split.fingerprint


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"latest.csv": "a,1\n", "train.csv": "a,1\n"}, {}, "no file in it has 'test'"),
        (FLAWED | {"train2.csv": ""}, {}, "several train files"),
        (FLAWED | {"contest.valid.rating": ""}, {}, "valid.rating has no rows"),
        (FLAWED, {"split": "random"}, "--split would undo"),
        (FLAWED | {"contest.test.negative": "a\t1\t1\n"}, {}, "test part of .* is empty"),
        (FLAWED | {"contest.valid.rating": "a\t1\t1\n"}, {}, "validation part of .* is empty"),
    ],
)
def test_a_folder_that_is_no_split_is_refused(files, options, message, folder):
    with pytest.raises(SiftrecError, match=message):
        load(folder(files), DataOptions(**options))


def test_an_id_that_stands_for_anonymous_visitors_is_named():
    log = siftrec.simulate(users=300, items=600, interactions=3000)
    assert "dominant-user" not in {finding["kind"] for finding in siftrec.inspect(log)["findings"]}
    log.loc[::3, "user"] = "kiosk"
    findings = {finding["kind"]: finding for finding in siftrec.inspect(log)["findings"]}
    assert "'kiosk'" in findings["dominant-user"]["message"]
