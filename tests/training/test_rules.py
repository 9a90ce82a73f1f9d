from types import SimpleNamespace

import pytest
import torch

from siftrec.testing import planted
from siftrec.training.rules import RULES
from siftrec.training.validation import Validation

from helpers import method_on, spec


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("loss", 0.66), ("trimmed", 0.4), ("trimmed-all", 0.2), ("own", 3.2 / 8), ("last", 7)],
)
def test_the_loss_rules(rule, expected):
    method = method_on(planted().train, "gmf", ("tce", {"ramp_steps": 1, "drop_rate": 0.2}))
    method.run.step = 1
    losses = torch.tensor([0.1, 0.2, 0.3, 0.4, 3.0, 0.1, 0.1, 0.2, 0.2, 2.0])
    labels = torch.tensor([1.0] * 5 + [0.0] * 5)
    evidence = SimpleNamespace(losses=losses, labels=labels, method=method, epoch=7)
    assert spec(RULES, rule).build().score(evidence) == pytest.approx(expected)


def test_validation_negatives_are_fixed_and_avoid_train_and_validation():
    parts = planted().under("strict")
    first, second = (Validation.of(parts).samples(pairwise=False) for _ in range(2))
    assert torch.equal(first.items, second.items)
    known = parts.train.union(parts.valid).matrix.toarray()[
        first.users.numpy(), first.items.numpy()
    ]
    assert known.tolist() == first.labels.tolist()
