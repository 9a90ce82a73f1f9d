import hashlib
import json
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from safetensors.numpy import save_file

import siftrec
from siftrec import SiftrecError
from siftrec.common.text import PADDING
from siftrec.models.registry import METHODS, MODELS
from siftrec.scoring.saved import STORED
from siftrec.serving import model_file

TEXT_IDS = st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda s: s == s.strip(PADDING))
IDS = st.one_of(
    st.lists(kind, min_size=6, max_size=12, unique=True)
    for kind in (TEXT_IDS, st.integers(-(2**63), 2**63 - 1))
)


@pytest.mark.parametrize("name", MODELS.names())
def test_every_model_round_trips(fitted, name, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model")
    loaded = siftrec.load_model(tmp_path / "model")
    assert_frame_equal(loaded.recommend(), model.recommend(), check_exact=True)
    assert_frame_equal(loaded.suspects(), model.suspects(), check_exact=True)
    assert loaded.card == model.card
    assert set(loaded.card.model_options) >= set(MODELS.find(name).Config.model_fields)


@pytest.mark.parametrize("method", METHODS.names())
def test_every_method_ships_its_model_and_its_suspicions(with_texts, method, tmp_path):
    name = "cf2-p" if method.startswith("cf-") else "gmf"
    model = siftrec.fit(with_texts, model=name, method=method, epochs=8)
    model.save(tmp_path / "model")
    loaded = siftrec.load_model(tmp_path / "model")
    assert_frame_equal(loaded.recommend(), model.recommend(), check_exact=True)
    assert np.isfinite(loaded.suspects()["suspicion"]).sum() == 2400


def test_a_new_process_gives_the_same_lists_without_the_data(log, fitted, run, tmp_path):
    log.to_csv(data := tmp_path / "clicks.csv", index=False)
    assert run("fit", data, "--model", "itemknn", "--out", "itemknn").code == 0
    data.unlink()
    for name in set(MODELS.names()) - {"itemknn"}:
        fitted(name).save(name)
    script = """
import sys, siftrec
for name in sys.argv[1:]:
    siftrec.load_model(name).recommend().to_parquet(name + ".parquet")
"""
    subprocess.run([sys.executable, "-c", script, *MODELS.names()], check=True)
    for name in MODELS.names():
        assert_frame_equal(pd.read_parquet(f"{name}.parquet"), fitted(name).recommend())


@given(users=IDS, items=IDS, name=st.sampled_from(["popularity", "itemknn", "ease"]))
def test_any_ids_survive_saving(log_of, tmp_path_factory, users, items, name):
    model = siftrec.fit(log_of(users, items), model=name, totals="keep", placeholders="keep")
    model.save(path := tmp_path_factory.getbasetemp() / "any.siftrec")
    lists = siftrec.load_model(path).recommend(users, k=20)
    assert_frame_equal(lists, model.recommend(users, k=20))
    pairs = pd.concat([lists[["user", "item"]], log_of(users, items)]).itertuples(index=False)
    assert sorted(map(tuple, pairs)) == sorted((u, i) for u in users for i in model.items.ids)
    assert set(model.items.ids) == set(log_of(users, items)["item"])


def version_1(path, version="1", **changes):
    """Never edit this to suit the code: it stands for the files that users already have."""
    card = {
        "siftrec": "0.1.0",
        "model": "bpr",
        "built_in": True,
        "model_options": {
            "learning_rate": 0.003,
            "weight_decay": 0,
            "loss": "pairwise",
            "negatives": 1,
            "batch_size": 1024,
            "planned_epochs": 100,
            "warmup": 0.2,
            "patience": None,
            "dim": 2,
            "l2": 0.005,
        },
        "method_options": {},
        "fit_options": {},
        "dataset": "shop",
        "strategy": "random",
        "fingerprint": "",
        "candidates": [{"model": "bpr", "method": "erm", "epoch": 3, "validation": 0.5}],
        "test_users": 2,
        "test": {"ndcg@20": 0.5},
        "test_popularity": {"ndcg@20": 0.25},
    }
    texts = {"card": card | changes, "ids.users": ["007", "é"], "ids.items": [40, 30, 20, 10]}
    arrays = {name: np.frombuffer(json.dumps(v).encode(), np.uint8) for name, v in texts.items()}
    arrays |= {
        "rows.users": np.array([0, 1, 1], np.int32),
        "rows.items": np.array([3, 0, 3], np.int32),
        "rows.clean": np.array([True, False, True]),
        "weights.users.weight": np.array([[1, 0], [0, 1]], np.float32),
        "weights.items.weight": np.array([[1, 8], [3, 5], [2, 6], [9, 9]], np.float32),
        "suspicion": np.array([0.25, 0.75, 0.5], np.float32),
    }
    content = b"".join(
        f"{name} {array.dtype} {list(array.shape)}".encode() + array.tobytes()
        for name, array in sorted(arrays.items())
    )
    arrays["checksum"] = np.frombuffer(hashlib.sha256(content).digest(), np.uint8)
    save_file(arrays, path, {"siftrec_format": version})
    return path


def test_a_version_1_file_opens(tmp_path):
    model = siftrec.load_model(version_1(tmp_path / "old"))
    assert model.recommend(["007", "é", "new"], k=2).to_numpy().tolist() == [
        ["007", 1, 30, 3, "model"],
        ["007", 2, 20, 2, "model"],
        ["é", 1, 20, 6, "model"],
        ["é", 2, 30, 5, "model"],
        ["new", 1, 10, 2, "popularity"],
        ["new", 2, 40, 1, "popularity"],
    ]
    assert model.suspects().iloc[0].tolist() == ["é", 40, 0.75]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "3"}, "from a newer siftrec"),
        ({"model": "future"}, "holds 'future'.* Upgrade"),
        ({"model": "neumf", "model_options": {"dim": 3}}, "does not fit the installed neumf"),
        ({"model": "neumf", "model_options": {"future": 1}}, "does not fit the installed neumf"),
    ],
)
def test_a_file_from_another_release_is_explained(tmp_path, changes, message):
    with pytest.raises(SiftrecError, match=message):
        siftrec.load_model(version_1(tmp_path / "new", **changes))


@pytest.mark.parametrize("version", [1, 2])
def test_a_cut_or_a_flipped_bit_anywhere_is_noticed(tmp_path, version):
    old = version_1(tmp_path / "whole")
    if version == 2:
        siftrec.load_model(old).save(old)
    whole, path = old.read_bytes(), tmp_path / "broken"
    for place in range(len(whole)):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            with pytest.raises(SiftrecError, match=r"damaged|newer"):
                siftrec.load_model(path)


def test_the_classes_of_format_2_keep_their_names_and_fields():
    """Users' files hold these. To change one, raise the format and migrate the old files."""
    stored = {name: " ".join(cls.__match_args__) for name, cls in STORED.items()}
    assert stored == {
        "Saved": "card users items ranker negatives excluded unwanted repeats latest_time "
        "suspicion reading access",
        "Ranker": "scorer rows fallback",
        "Fallback": "popular is_telling is_known",
        "Interactions": "users items n_users n_items signal times clean texts mentions counts "
        "last_times types weights stances type_names by_rating anonymous undone",
        "Visits": "items times",
        "Weighting": "unit signal signal_power repeat_power by_types focus",
        "SignalScale": "by_signal by_both",
        "Percentiles": "values shares",
        "Popular": "counts",
        "Repeats": "weighting trends now days count_power",
        "ItemMatrix": "weighting matrix",
        "Neighbours": "weighting nearest similarities",
        "LowRank": "weighting encoder decoder",
        "LeastSquares": "weighting items spectrum confidence l2 users",
        "Embeddings": "users items",
        "Autoencoder": "weighting encoder decoder hidden_bias item_bias users",
        "Blend": "members weights lift",
        "StoredNetwork": "weights reviews",
    }


def test_other_files_are_not_taken_for_models(tmp_path):
    save_file({"weight": np.zeros(3)}, tmp_path / "tensors")
    torch.save({"weight": torch.zeros(3)}, tmp_path / "pickle")
    for name in ("tensors", "pickle"):
        with pytest.raises(SiftrecError, match="is not a siftrec model"):
            siftrec.load_model(tmp_path / name)


def test_the_arrays_are_mapped_and_outlast_a_new_file(fitted, shop):
    model = siftrec.load_model(shop)
    assert not model._saved.ranker.scorer.matrix.flags.owndata
    assert str(shop) in Path("/proc/self/maps").read_text()
    fitted("gmf").save(shop)
    assert_frame_equal(model.recommend(), fitted("ease").recommend())


@pytest.mark.parametrize("name", ["profiles", "efm", "mpcn", "a2cf", "cf2-p"])
def test_review_text_is_saved_only_by_a_model_that_quotes_it(fitted, name, tmp_path, capsys):
    fitted(name).save(path := tmp_path / "model")
    content = path.read_bytes()
    assert (b"The battery is good" in content) == (name == "cf2-p")
    assert (b"battery" in content) == (name in ("a2cf", "cf2-p"))
    assert ("no review text" in capsys.readouterr().err) == (name not in ("mpcn", "cf2-p"))


def test_a_model_that_a_file_would_change_is_not_saved(split, shop):
    class Forgetful(Rarity):
        counts_too = 0

        def solve(self):
            self.counts_too = torch.arange(self.history.n_items)

        def ranker(self):
            return lambda users: (self.counts + self.counts_too).expand(len(users), -1)

    with pytest.raises(SiftrecError, match="must be in its state_dict"):
        siftrec.fit(split, model=Forgetful).save(shop)
    assert siftrec.load_model(shop).card.model == "ease"


def test_a_failed_save_leaves_the_earlier_model(fitted, shop, monkeypatch):
    def fill_the_disk(path, arrays):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(model_file, "write_archive", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        fitted("gmf").save(shop)
    assert siftrec.load_model(shop).card.model == "ease"
    assert list(shop.parent.iterdir()) == [shop]


def test_a_saved_model_is_as_readable_as_any_new_file(shop):
    (other := shop.with_name("other")).touch()
    assert shop.stat().st_mode == other.stat().st_mode


class Rarity(siftrec.Solved):
    def __init__(self, config, train):
        super().__init__(config, train)
        self.register_buffer("counts", torch.zeros(train.n_items))

    def solve(self):
        self.counts -= torch.from_numpy(self.history.item_counts)

    def ranker(self):
        return lambda users: self.counts.expand(len(users), -1)


def test_a_users_class_loads_given_the_class_or_an_entry_point(split, tmp_path, monkeypatch):
    model = siftrec.fit(split, model=Rarity)
    model.save(path := tmp_path / "own")
    with pytest.raises(SiftrecError, match="Pass the class"):
        siftrec.load_model(path)
    with pytest.raises(SiftrecError, match="holds 'rarity', not 'popularity'"):
        siftrec.load_model(path, MODELS.find("popularity"))
    assert_frame_equal(siftrec.load_model(path, model=Rarity).recommend(), model.recommend())
    point = EntryPoint("my-rare", f"{__name__}:Rarity", "siftrec.models")
    monkeypatch.setattr(MODELS, "_plugins", {point.name: point})
    assert_frame_equal(siftrec.load_model(path).recommend(), model.recommend())


def test_a_users_class_is_not_mistaken_for_ours_of_the_same_name(split, tmp_path):
    siftrec.fit(split, model=type("Popularity", (Rarity,), {})).save(tmp_path / "own")
    with pytest.raises(SiftrecError, match="Pass the class"):
        siftrec.load_model(tmp_path / "own")
