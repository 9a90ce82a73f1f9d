"""The figures for `auto` in docs/defaults.md: test NDCG, with 95% intervals over users.

    python benchmarks/auto.py DATA_FOLDER OUT [NAME...]

`DATA` below has the names, and where each set lies in DATA_FOLDER. On each, `auto` meets every
closed-form model, tuned on the same rows. Scores are kept in OUT, so a second call runs only what
is missing.
"""

import logging
import sys
from pathlib import Path

from joblib import Memory

import siftrec
from siftrec.evaluation.statistics import Estimate
from siftrec.models.registry import MODELS

PUBLISHED = {"protocol": "published", "k": 20}
LAST = {"split": "last", "k": 10}
DATA = {
    "ml100k": ("ml100k", PUBLISHED | {"clean": "signal >= 5"}),
    "adressa": ("adressa", PUBLISHED | {"clean": "signal >= 1"}),
    "modcloth": ("modcloth", {"clean": "signal >= 5"}),
    "coat": ("coat", {"negative": "auto"}),
    "ml-latest-small": ("ml-latest-small/ratings.csv", {}),
    "deskdrop": ("deskdrop/events.csv.gz", {}),
    "online-retail": ("online-retail", {"repeats": True, "negative": "auto", "split": "rolling"}),
    "citeulike": ("citeulike/log.csv.gz", {}),
    "amazon-toys": ("amazon-toys/rating.zip", LAST | {"aspects": "amazon-toys/sentiment.zip"}),
    "amazon-instruments": ("amazon-instruments/reviews_Musical_Instruments_5.json.gz", LAST),
    "amazon-magazines": ("amazon-magazines", {}),
    "amazon-digital-music": ("amazon-digital-music/rating.zip", {}),
    "amazon-spammers": ("amazon-spammers/ratings.csv.gz", {}),
    "gowalla": ("gowalla", {}),
    "yelp2018": ("yelp2018", {}),
}
RIVALS = "popularity recent trending itemknn ease sparse-ease graph-filter svd als profiles repeat"
MOST_TRIALS, FEWEST_TRIALS, TUNING_SECONDS = 30, 4, 25
VARIANTS = {
    "ml100k": [{"signal": False}, {"refit": True}, {"signal": False, "refit": True}],
    "adressa": [{"signal": False}, {"refit": True}],
    "amazon-toys": [{"reviews": False}],
    "amazon-instruments": [{"reviews": False}],
}


def load(folder, name):
    """The split, and the options of its study."""
    path, options = DATA[name]
    reading = {n: value for n, value in options.items() if n not in PUBLISHED}
    if "aspects" in reading:
        reading["aspects"] = str(folder / reading["aspects"])
    return siftrec.load(folder / path, **reading), {
        n: options[n] for n in options.keys() & PUBLISHED
    }


def measure(folder, name, **options):
    """The model's validation score, each list's test score and user, and any reasons."""
    split, shared = load(folder, name)
    study = siftrec.bench(split, jobs=1, **shared, **options)
    (side,), (outcome,) = study.sides(study.manifest.datasets[0], "ndcg"), study.outcomes.values()
    return side, outcome.findings.get("reasons", [])


def tuned_rivals(split):
    """Each rival that suits the data, and its number of trials. A slow one gets fewer."""
    train, solves = split.train, 1
    if split.rolling and split.rolling.timeline.ages_fast:
        solves = len(split.rolling.events) // 2
    for cls in map(MODELS.find, RIVALS.split()):
        config, is_useless = cls.Config(), cls.name == "repeat" and not split.repeats
        if not (is_useless or train.n_items > cls.practical_items or cls.obstacle(config, train)):
            affordable = int(TUNING_SECONDS / (solves * cls.seconds(config, train) + 0.3))
            yield cls.name, min(max(affordable, FEWEST_TRIALS), MOST_TRIALS)


def gain(ours, theirs):
    estimate, base = Estimate.of(ours.table() - theirs.table(), ours.users), theirs.table().mean()
    low, high = estimate.interval()
    return f"{estimate.mean / base:+.1%} ({low / base:+.1%} to {high / base:+.1%})"


def score(side):
    estimate = Estimate.of(side.table(), side.users)
    return f"{estimate.mean:.4f} ± {estimate.margin():.4f}"


def show(folder, out, name):
    cached, (split, _) = Memory(out, verbose=0).cache(measure), load(folder, name)
    rivals = {
        f"{model}, {trials} trials": cached(folder, name, models=model, tune=trials)[0]
        for model, trials in tuned_rivals(split)
    }
    auto, reasons = cached(folder, name, models="auto")
    print(f"{name} ({split.strategy}), auto: {score(auto)}")
    print(*(f"    {line}" for line in reasons if line.startswith("Chose")))
    for label, side in sorted(rivals.items(), key=lambda pair: -pair[1].table().mean()):
        print(f"    {label}: {score(side)}. auto gains {gain(auto, side)}")
    for options in VARIANTS.get(name, ()):
        side, _ = cached(folder, name, models="auto", settings={"auto": options})
        print(f"    auto with {options}: {score(side)}. auto gains {gain(auto, side)}", flush=True)


if __name__ == "__main__":
    logging.getLogger("siftrec").setLevel(logging.ERROR)
    folder, out = map(Path, sys.argv[1:3])
    for name in sys.argv[3:] or DATA:
        show(folder, out, name)
