import json
import os
import subprocess
import sys

import numpy as np
import pytest

from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import auc, mean_metrics, user_metrics

from helpers import rows_of


def one_user(ranks, *ks):
    return mean_metrics(np.zeros(len(ranks), np.int64), np.array(ranks, np.int32), ks)


def test_one_target_ranked_first():
    metrics = one_user([1], 10)
    assert (metrics["precision@10"], metrics["recall@10"], metrics["hr@10"]) == (0.1, 1, 1)
    assert metrics["f1@10"] == pytest.approx(2 / 11)


def test_the_ideal_list_is_cut_at_k_whatever_other_k_is_asked_for():
    assert one_user([1, 2, 3], 2, 20)["ndcg@2"] == 1


def test_two_hits_of_three():
    metrics = one_user([1, 4, 0], 5)
    assert metrics["recall@5"] == pytest.approx(0.6667, abs=1e-4)
    assert metrics["ndcg@5"] == pytest.approx(0.6714, abs=1e-4)


def test_a_repeated_target_is_counted_twice_and_hit_once():
    holdout = Holdout(rows_of([[2, 2]], 4), rows_of([[]], 4), None)
    assert holdout.ranks(np.array([[2, 1]])).tolist() == [1, 0]


def test_auc_counts_a_tie_as_half():
    assert auc(np.array([3, 2, 2, 1]), np.array([True, True, False, False])) == 3.5 / 4


def test_every_users_values_equal_those_of_ranx(tmp_path):
    """In a process of its own with Numba off, since ranx takes most of a minute to compile."""
    rng = np.random.default_rng(0)
    targets = [rng.choice(60, rng.integers(1, 25), replace=False) for _ in range(50)]
    lists = np.array([rng.permutation(60)[:20] for _ in targets])
    holdout = Holdout(rows_of(targets, 60), rows_of([[]] * 50, 60), None)
    ours = user_metrics(holdout.targets.users, holdout.ranks(lists), [1, 5, 20])

    relevant = {f"{u:02}": {str(i): 1 for i in items} for u, items in enumerate(targets)}
    ranked = {f"{u:02}": {str(i): 20.0 - r for r, i in enumerate(x)} for u, x in enumerate(lists)}
    script = """
import json, sys, ranx
relevant, ranked, names = json.load(sys.stdin)
values = ranx.evaluate(ranx.Qrels(relevant), ranx.Run(ranked), names, return_mean=False)
print(json.dumps([values[name].tolist() for name in names]))
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        input=json.dumps([relevant, ranked, [name.replace("hr", "hit_rate") for name in ours]]),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(tmp_path)},
        text=True,
    )
    np.testing.assert_allclose(list(ours.values()), json.loads(output), atol=1e-12)
