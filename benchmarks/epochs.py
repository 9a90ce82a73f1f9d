"""Our training epoch and our ranking of all items for every test user: for run.py and gpu.py."""

import time
from statistics import median

import numpy as np
from speed.stopwatch import seconds

import siftrec
from siftrec.common.component import Settings
from siftrec.evaluation.holdout import Holdout
from siftrec.fitting.recipe import Recipe
from siftrec.models.registry import METHODS
from siftrec.learned.training.isolation import isolated
from siftrec.learned.training.loop import train
from siftrec.models.registry import MODELS
from siftrec.models.options import TrainingOptions

K = 20


def recipe_of(model, method="erm", **options):
    classes = MODELS.find(model), METHODS.find(method)
    values = {f"{model}.{name}": value for name, value in options.items()}
    return Recipe.of(*classes, Settings(values, classes))


def ndcg(test, ranker):
    return test.metrics(ranker, [K])[f"ndcg@{K}"]


def measure_ours(data, name, repeats, device="cpu", **options):
    """The median of `repeats` epochs, or a solve, and the best ranking. The first loads code."""
    parts, recipe = siftrec.load(data).under("published"), recipe_of(name, **options)
    test, ends = Holdout.of_test(parts), []
    training = TrainingOptions(epochs=repeats + 1, device=device)
    for _ in range(1 if recipe.has_epochs else 2):
        model = train(
            recipe, parts.train, training, progress=lambda _: ends.append(time.perf_counter())
        ).model
        if not recipe.has_epochs:
            ends.append(time.perf_counter())
    with isolated():
        accuracy = ndcg(test, model.ranker())
        rankings = [seconds(lambda: ndcg(test, model.ranker())) for _ in range(3)]
    return {
        "epoch": median(np.diff(ends)),
        "ranking": min(rankings),
        "steps": model.steps_per_epoch if recipe.has_epochs else None,
        "ndcg": accuracy,
    }
