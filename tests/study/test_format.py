"""A folder in format 1, written here without siftrec, must open in every later release."""

import json

import numpy as np
import pandas as pd
import pytest

import siftrec

COMPETITOR = {
    "model": "gmf",
    "method": "erm",
    "control": None,
    "is_yardstick": False,
    "has_epochs": True,
    "reads_labels": False,
    "options": {"gmf.dim": 8},
    "changed": ["gmf.dim"],
    "trained_by": "erm",
    "trials": [],
    "runs": [{"seed": 0, "file": "store/run.npz", "failure": None}],
}
DATASET = {
    "name": "clicks",
    "source": "clicks",
    "injected_noise": None,
    "fingerprint": "0" * 64,
    "summary": {},
    "notes": [],
    "findings": [],
    "unpopularity_auc": None,
    "targets_file": "store/targets.parquet",
    "rules": ["ndcg"],
    "skipped": [],
    "competitors": [COMPETITOR],
}
TARGETS = {
    "user": ["007", "007", "é"],
    "number": [0, 0, 1],
    "clean": [True, False, True],
    "reachable": [True, True, True],
    "history": [4, 4, 0],
}
FACTS = {
    "choices": {"ndcg": {"epoch": 2, "regret": 0.25, "validation": 0.5}},
    "curve": [{"epoch": 2, "valid_ndcg": 0.5, "ndcg@3": 0.75, "seconds": 1.0}],
    "seconds": 1.5,
    "memory": 1000,
}


def test_format_1(tmp_path):
    (tmp_path / "store").mkdir()
    manifest = {"siftrec_study_format": 1, "options": {"k": [3]}, "datasets": [DATASET]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    pd.DataFrame(TARGETS).to_parquet(tmp_path / "store" / "targets.parquet")
    ranks = np.array([[1, 0, 3]], np.int32)
    np.savez(tmp_path / "store" / "run.npz", facts=json.dumps(FACTS).encode(), ranks=ranks)

    study = siftrec.load_study(tmp_path)
    row = study.results.iloc[0]
    assert list(row[["epoch", "regret", "ndcg@3", "hr@3"]]) == pytest.approx([2, 0.25, 0.75, 1])
    assert study.per_user().set_index("user")["ndcg@3"].to_dict() == {"007": 1, "é": 0.5}
    assert study.curves["valid_ndcg"].item() == 0.5
    assert list(study.runs.iloc[0][["epochs", "seconds", "memory"]]) == [2, 1.5, 1000]
