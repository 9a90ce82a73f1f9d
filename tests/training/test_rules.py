from math import log2
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.validation import Validation
from siftrec.learned.training.evidence import Evidence, draw_validation_samples
from siftrec.learned.training.rules import RULES
from siftrec.scoring.ranking import Ranker
from siftrec.scoring.scorers import Popular
from siftrec.testing import planted

from helpers import method_on, rows_of, spec


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("loss", 0.66), ("trimmed", 0.4), ("trimmed-all", 0.2), ("own", 3.2 / 8), ("last", 7)],
)
def test_the_loss_rules(rule, expected):
    method = method_on(planted().train, "gmf", ("tce", {"ramp_steps": 1, "drop_rate": 0.2}))
    method.run.step = 1
    losses = torch.tensor([0.1, 0.2, 0.3, 0.4, 3.0, 0.1, 0.1, 0.2, 0.2, 2.0])
    labels = torch.tensor([1.0] * 5 + [0.0] * 5)
    evidence = Evidence(SimpleNamespace(method=method, samples=SimpleNamespace(labels=labels)), 7)
    evidence.losses = losses
    assert spec(RULES, rule).build().score(evidence) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("ndcg", (1 + 1 / 2 + 1 / log2(101) + 0) / (1 + 1 / log2(3)) / 2),
        ("clean-ndcg", (1 / 2 + 0) / 2),
        ("recall", (1 + 0) / 2),
    ],
)
def test_the_ranking_rules(rule, expected):
    # Without the training items, one user's ranks are 1 and 3, and the other's 100 and 101.
    targets = rows_of([[1, 3], [100, 101]], 300, clean=np.array([False, True, False, True]))
    holdout = Holdout(targets, rows_of([[0], [7]], 300), None)
    evidence = Evidence(SimpleNamespace(holdout=holdout), epoch=1)
    evidence.ranker = Ranker(Popular(-np.arange(300, dtype=np.float32)), holdout.seen)
    assert spec(RULES, rule).build().score(evidence) == pytest.approx(expected)


def test_validation_negatives_are_fixed_and_avoid_train_and_validation():
    parts = planted().under("strict")
    first, second = (
        draw_validation_samples(Validation.of(parts), pairwise=False) for _ in range(2)
    )
    assert torch.equal(first.items, second.items)
    known = parts.train.union(parts.valid).matrix.toarray()[
        first.users.numpy(), first.items.numpy()
    ]
    assert known.tolist() == first.labels.tolist()
