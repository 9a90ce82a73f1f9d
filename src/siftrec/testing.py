"""The contract that every model and method keeps, a user's own included. See `check_contract`."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from siftrec.common.component import Settings
from siftrec.common.randomness import stream
from siftrec.data.interactions import Interactions
from siftrec.data.loading import load
from siftrec.data.mentions import Mention, cells
from siftrec.data.options import DataOptions
from siftrec.data.split import Split
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import auc
from siftrec.fitting.recipe import Recipe
from siftrec.models.estimator import Job
from siftrec.models.options import TrainingOptions
from siftrec.models.registry import METHODS, MODELS

GROUPS, USERS, ITEMS, TRUE_CLICKS, FALSE_CLICKS = 4, 160, 120, 14, 6
ASPECTS = (
    "battery screen cable button charger",
    "fabric zipper pocket collar sleeve",
    "blade handle lid pan spout",
    "plot ending character cover chapter",
)
LEARNED = 0.35
"""Recall@10. Ignoring the groups gives about 0.1, and knowing them about 0.55."""
SEPARATES = 0.7
"""The AUC of a method's suspicion, for the false clicks."""


@cache
def planted() -> Split:
    """Each user likes one of four groups of items. Three clicks in ten fall outside it."""
    rng, rows = stream("planted"), []
    for user in range(USERS):
        is_liked = np.arange(ITEMS) % GROUPS == user % GROUPS
        for liked, count in ((True, TRUE_CLICKS), (False, FALSE_CLICKS)):
            items = rng.choice(np.flatnonzero(is_liked == liked), count, replace=False)
            rows += [(user, item, 5 if liked else 1, 1e9 + 1e6 * rng.random()) for item in items]
    log = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    split = load(log, DataOptions(clean="rating >= 3", split="random"))
    return replace(split, name="planted", train=_with_reviews(split, rng))


def _with_reviews(split: Split, rng: np.random.Generator) -> Interactions:
    """A review speaks of two aspects of its item's group."""
    train = split.train
    assert train.clean is not None
    mentions = [
        tuple(
            Mention(aspect, "good" if liked else "bad", 1.0 if liked else -1.0)
            for aspect in rng.choice(ASPECTS[item % GROUPS].split(), 2, replace=False).tolist()
        )
        for item, liked in zip(split.item_ids[train.items], train.clean, strict=True)
    ]
    texts = (" ".join(f"The {m.aspect} is {m.opinion}." for m in review) for review in mentions)
    return replace(train, texts=cells(texts), mentions=cells(mentions))


def check_contract(
    model: str | type, method: str | type = "erm", *, personal: bool = True, **options: Any
) -> None:
    """Train on `planted()`, and raise an AssertionError where the contract is broken.

    `options` are those of training, such as `epochs` and `settings`. A model that is not `personal`
    is excused from finding the groups.
    """
    cls, parts, training = (
        MODELS.find(model),
        planted().under("strict"),
        TrainingOptions.parse(options),
    )
    if cls.has_epochs:
        batch = 32 if getattr(cls, "unit", "") == "users" else 256
        values = {"learning_rate": 0.01, "batch_size": batch, "planned_epochs": 12, "patience": 4}
        quick = {f"{cls.name}.{option}": value for option, value in values.items()}
        classes = cls, METHODS.find(method)
        recipe = Recipe.of(*classes, Settings(quick | training.settings, classes))
    else:
        recipe = Recipe(Settings(training.settings, [cls]).spec(cls))
    recipe.check(parts.train)
    fitted, test = recipe.fit(Job.of(parts, options=training)), Holdout.of_test(parts).only_clean()
    ranker = fitted.ranker
    recall = test.metrics(ranker, [10])["recall@10"]
    assert recall > LEARNED or not personal, f"Recall@10 is only {recall:.2f}."

    scores = test.lists(ranker, 10).scores
    few = ranker.lists(test.query(ranker).take(np.arange(7)), 10)
    assert np.allclose(few.scores, scores[:7], atol=1e-4), "Scores depend on the batch."

    if (network := getattr(fitted, "model", None)) is not None:
        copy = recipe.model.build(network.history).eval()
        copy.load_state_dict(network.state_dict())
        again = test.lists(replace(ranker, scorer=copy.as_scorer()), 10)
        assert np.allclose(again.scores, scores, atol=1e-4), "state_dict() is not all of it."

    if (suspicion := fitted.suspicion()) is not None and parts.train.clean is not None:
        found = auc(suspicion, ~parts.train.clean)
        assert found > SEPARATES, f"The suspicion score's AUC is only {found:.2f}."
