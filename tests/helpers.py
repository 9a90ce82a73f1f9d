from itertools import product

import numpy as np
import pandas as pd
import torch

from siftrec.common.component import Spec
from siftrec.data.interactions import Interactions
from siftrec.fitting.recipe import Recipe
from siftrec.learned.model import Learned
from siftrec.learned.run import Run
from siftrec.learned.scorer import Network
from siftrec.learned.training import loop
from siftrec.models.estimator import Job
from siftrec.models.options import TrainingOptions
from siftrec.models.registry import METHODS, MODELS
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import Ranker
from siftrec.scoring.scorers import Scorer
from siftrec.testing import planted

LEARNED = [name for name in MODELS.names() if issubclass(MODELS.find(name), Learned)]
CF2_MODELS = ["cf2-p", "cf2-a", "cf2-h", "cf2-at"]
WORKS_ONLY_ON = {
    "bod": ["gmf", "lightgcn", "bpr", "efm"],
    **{method: set(LEARNED) - {"cdae"} for method in ("pld", "sgdl")},
    **dict.fromkeys(("cf-hard", "cf-soft", "cf-rand", "cf-none"), CF2_MODELS),
}
PAIRS = list(product(LEARNED, METHODS.names()))
TRAINABLE_PAIRS = [(m, t) for m, t in PAIRS if m in WORKS_ONLY_ON.get(t, LEARNED)]
IMPOSSIBLE_PAIRS = set(PAIRS) - set(TRAINABLE_PAIRS)


def rows_of(lists, n_items, **columns):
    """Interactions from each user's list of items."""
    pairs = np.array([(u, i) for u, items in enumerate(lists) for i in sorted(items)], np.int64)
    users, items = pairs.reshape(-1, 2).T.copy()
    return Interactions(users, items, len(lists), n_items, **columns)


def spec(registry, wanted):
    """From a name, or a name and its options."""
    name, options = (wanted, {}) if isinstance(wanted, str) else wanted
    return Spec.of(registry.find(name), **options)


def recipe(model, method="erm"):
    model, method = spec(MODELS, model), spec(METHODS, method)
    if not model.cls.has_epochs:
        return Recipe(model)
    return Recipe(model.changed(loss=loss) if (loss := method.cls.needs_loss) else model, method)


def train(recipe, rows, options, seed=0, **rest):
    return loop.train(
        recipe.model, Job(rows=rows, method=recipe.method, options=options, seed=seed, **rest)
    )


def ranker_of(model):
    return Ranker(Network(model), model.history)


def solved(model, rows=None, threads=1):
    """The scorer of a closed-form model."""
    rows = rows or planted().under("strict").train
    return recipe(model).fit(Job(rows=rows, threads=threads)).ranker.scorer


def dense_scores(scorer, rows):
    return scorer.scores(Query(np.arange(rows.n_users), rows, rows))


class Fixed(Scorer):
    """Scores from a users × items table."""

    def __init__(self, table):
        self.table = np.asarray(table, np.float32)

    def scores(self, query):
        return self.table[query.users]


def trained(model, method="erm", rows=None, **options):
    rows = rows or planted().under("strict").train
    return train(recipe(model, method), rows, TrainingOptions(**{"epochs": 3} | options))


def method_on(rows, model, method, planned_epochs=10):
    """A method that has begun its last phase, on an untrained model."""
    torch.manual_seed(0)
    model = spec(MODELS, model).build(rows) if isinstance(model, str | tuple) else model
    built = spec(METHODS, method).build(Run(model, 0, planned_epochs))
    built.run.phase = built.phases()[-1]
    return built


def same_weights(first, second, tolerance=0.0):
    ours, theirs = first.state_dict(), second.state_dict()
    return all(torch.allclose(ours[name], theirs[name], 0, tolerance) for name in ours)


def news(days=100, each=150, users=600):
    """A log in which six items appear each day, and fade within days. Each user mostly reads one
    of three topics."""
    rng, size = np.random.default_rng(0), days * each
    moments, readers = np.sort(rng.uniform(0, days, size)), rng.integers(users, size=size)
    births = np.maximum(np.floor(2 * (moments - rng.exponential(1.5, size))), 0).astype(int)
    topics = np.where(rng.random(size) < 0.9, readers % 3, rng.integers(3, size=size))
    times = (1_700_000_000 + 86_400 * moments).round()
    return pd.DataFrame({"user": readers, "item": 3 * births + topics, "time": times})
