"""Files that earlier releases wrote open, and give what they gave then."""

import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import siftrec


@pytest.fixture(scope="module")
def released(real_data):
    if not (folder := real_data.parent / "released" / "format-1").is_dir():
        pytest.skip("There is no folder `released` beside SIFTREC_TEST_DATA")
    return folder


def test_every_model_gives_the_same_lists(released, tmp_path):
    expected = pd.read_csv(released / "lists.csv")
    assert set(expected.model) == {path.stem for path in released.glob("*.siftrec")}
    for name, lists in expected.groupby("model"):
        (model := siftrec.load_model(released / f"{name}.siftrec")).save(tmp_path / name)
        lists = lists.drop(columns="model").reset_index(drop=True)
        for opened in (model, siftrec.load_model(tmp_path / name)):
            found = opened.recommend(lists.user.unique(), k=5)
            assert_frame_equal(found, lists, check_dtype=False, rtol=1e-4, obj=name)
        assert len(model.suspects()) == 1500


def test_a_study_gives_the_same_tables(released, run, tmp_path):
    shutil.copytree(released / "study", study := tmp_path / "study", copy_function=shutil.copyfile)
    for folder in (study, study / "store"):
        folder.chmod(0o755)
    tables = {name: pd.read_csv(study / name) for name in ("results.csv", "comparisons.csv")}
    for name in tables:
        (study / name).unlink()
    assert run("report", study).code == 0
    for name, table in tables.items():
        assert_frame_equal(pd.read_csv(study / name), table)
