"""Our side: models, methods and rules, timed in the training loop."""

import time

from epochs import fit, measure_ours, ndcg, recipe_of

import siftrec
from siftrec.common.component import Spec
from siftrec.common.randomness import stream
from siftrec.common.threads import thread_pools
from siftrec.data.sampling import unseen_items
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.validation import Validation
from siftrec.learned.training.evidence import EpochEvaluator, Evidence
from siftrec.learned.training.isolation import isolated
from siftrec.learned.training.rules import RULES
from siftrec.models.estimator import Job
from siftrec.models.options import TrainingOptions
from siftrec.models.registry import METHODS, MODELS
from speed.inputs import CLEAN, read_split, write_input, write_log
from speed.limits import loops
from speed.stopwatch import peak_memory, seconds, serve

METHOD_EPOCHS = 5  # The fewest in which SGDL can memorise a row.
BPR_OPTIONS = ({}, {"learning_rate": 0.01})


def names():
    models = [name for name in MODELS.names() if name != "auto"]
    yield {"models": models, "methods": METHODS.names(), "rules": RULES.names()}


def epoch_and_ranking(folder, model, epochs, options):
    split = read_split(folder)
    if why := _obstacle(recipe_of(model, **options), split.train):
        yield {"note": why}
    else:
        yield measure_ours(split, model, epochs - 1, **options)


def model(name, small, large):
    """One epoch, or the whole solve, and then a ranking."""

    def measure(parts):
        start, test = time.perf_counter(), Holdout.of_test(parts)
        ranker = fit(recipe, parts.train, epochs=1).ranker
        return [time.perf_counter() - start, seconds(ndcg, test, ranker)]

    recipe = recipe_of(name)
    yield from _cold_warm_large(measure, recipe, small, large)


def method(name, small, large):
    """A whole short run, on GMF if the method can train it."""

    def measure(parts):
        return [seconds(fit, recipe, parts.train, METHOD_EPOCHS)]

    recipe = recipe_of("gmf", name)
    if _obstacle(recipe, read_split(small).train):
        recipe = recipe_of("cf2-at", name)
    yield {"on": recipe.model.name}
    yield from _cold_warm_large(measure, recipe, small, large)


def rule(name, small, large):
    """Scoring one epoch of GMF."""

    def measure(parts):
        trained = fit(recipe, parts.train, epochs=1)
        evidence = Evidence(EpochEvaluator(Validation.of(parts), trained.method, None), 1)
        with isolated():
            return [seconds(Spec.of(RULES.find(name)).build().score, evidence)]

    recipe = recipe_of("gmf")
    yield from _cold_warm_large(measure, recipe, small, large)


def bpr_curves(folder):
    """At the default rate, and at a higher one."""
    split = read_split(folder)
    _watched(split, "bpr", 1, 1)  # Loads compiled code.
    yield {"curves": [_watched(split, "bpr", 30, 1, **options)[0] for options in BPR_OPTIONS]}


def at_scale(path, epochs, every):
    """Loading a log, and then GMF's epochs with a ranking of every test user after each `every`."""
    start = time.perf_counter()
    split = siftrec.load(path, clean=CLEAN, split="temporal")
    loaded = time.perf_counter()
    yield {"load": loaded - start}
    curve, ranking = _watched(split, "gmf", epochs, every)
    yield {
        "epoch": curve[-1][0] / epochs,
        "ranking": ranking / len(curve),
        "total": time.perf_counter() - loaded,
        "ndcg": curve[-1][1],
    }


def _watched(split, name, epochs, every, **options):
    """Pairs of the seconds of training so far and the test NDCG; and the seconds of ranking."""
    parts, curve, ranking = split.under("published"), [], 0
    test = Holdout.of_test(parts)

    def observe(evidence, _):
        nonlocal ranking
        paused = time.perf_counter()
        curve.append([paused - start - ranking, ndcg(test, evidence.ranker)])
        ranking += time.perf_counter() - paused

    recipe, length = recipe_of(name, **options), TrainingOptions(epochs=epochs, eval_every=every)
    rules, start = [Spec.of(RULES.find("last"))], time.perf_counter()
    recipe.fit(Job.of(parts, options=length, rules=rules, observer=observe))
    return curve, ranking


def _cold_warm_large(measure, recipe, small, large):
    for stage, folder in (("cold", small), ("warm", small), ("large", large)):
        parts = read_split(folder).under("published")
        if why := _obstacle(recipe, parts.train):
            yield {"note": why}
            return
        yield {stage: measure(parts), f"{stage} memory": peak_memory()}


def _obstacle(recipe, rows):
    if rows.n_items > recipe.model.cls.practical_items:
        return f"not practical with {rows.n_items:,} items"
    try:
        recipe.check(recipe.model.cls.prepared(rows))
    except siftrec.SiftrecError as error:
        return str(error)
    return None


if __name__ == "__main__":
    # Numba's first call sets up its compiler. That is start-up, which the commands' rows show.
    rows = siftrec.load(siftrec.simulate(users=20, items=20, interactions=100)).train
    unseen_items(rows.users, rows, stream())
    thread_pools("blas")
    timed = epoch_and_ranking, model, method, rule, bpr_curves, at_scale, loops
    serve(names, write_input, write_log, *timed)
