"""Our training epoch and our ranking of all items for every test user: for run.py and gpu.py."""

import time
from statistics import median

import numpy as np
from speed.stopwatch import seconds

import siftrec
from siftrec.common.component import Settings, Spec
from siftrec.evaluation.holdout import Holdout
from siftrec.fitting.recipe import Recipe
from siftrec.models.estimator import Job
from siftrec.models.options import TrainingOptions
from siftrec.models.registry import METHODS, MODELS

K = 20


def recipe_of(model, method="erm", **options):
    if not MODELS.find(model).has_epochs:
        return Recipe(Spec.of(MODELS.find(model), **options))
    classes = MODELS.find(model), METHODS.find(method)
    values = {f"{model}.{name}": value for name, value in options.items()}
    return Recipe.of(*classes, Settings(values, classes))


def fit(recipe, rows, epochs, device="cpu", **rest):
    options = TrainingOptions(epochs=epochs, device=device)
    return recipe.fit(Job(rows=rows, options=options, serves_popular=False, **rest))


def ndcg(test, ranker):
    return test.metrics(ranker, [K])[f"ndcg@{K}"]


def measure_ours(data, name, repeats, device="cpu", **options):
    """The median of `repeats` epochs, or a solve, and the best ranking. The first loads code."""
    parts, recipe = siftrec.load(data).under("published"), recipe_of(name, **options)
    test, ends = Holdout.of_test(parts), []
    for _ in range(1 if recipe.has_epochs else 2):
        fitted = fit(
            recipe,
            parts.train,
            repeats + 1,
            device,
            progress=lambda _: ends.append(time.perf_counter()),
        )
        if not recipe.has_epochs:
            ends.append(time.perf_counter())

    def rank():  # The ranker is made again, so that LightGCN's propagation is timed too.
        return ndcg(test, fitted.chosen_by("ndcg").ranker)

    accuracy, rankings = rank(), [seconds(rank) for _ in range(3)]
    return {
        "epoch": median(np.diff(ends)),
        "ranking": min(rankings),
        "steps": fitted.model.steps_per_epoch if recipe.has_epochs else None,
        "ndcg": accuracy,
    }
