"""The figures for `auto` in docs/defaults.md: test NDCG, with 95% intervals over users.

    python benchmarks/auto.py DATA_FOLDER OUT [NAME...]

`DATA` below has the names, and where each set lies in DATA_FOLDER. Each study's scores are kept in
OUT, so a second call runs only what is missing.
"""

import sys
import time
from pathlib import Path

from joblib import Memory

import siftrec
from siftrec.evaluation.statistics import Estimate

PUBLISHED = {"protocol": "published", "k": 20}
LAST = {"split": "last", "k": 10}
DATA = {
    "ml100k": ("ml100k", PUBLISHED | {"clean": "signal >= 5"}),
    "adressa": ("adressa", PUBLISHED | {"clean": "signal >= 1"}),
    "amazon-toys": ("amazon-toys/rating.zip", LAST | {"aspects": "amazon-toys/sentiment.zip"}),
    "amazon-instruments": ("amazon-instruments/reviews_Musical_Instruments_5.json.gz", LAST),
    "amazon-digital-music": ("amazon-digital-music/rating.zip", {"k": 20}),
    "ml-latest-small": ("ml-latest-small/ratings.csv", {"k": 20}),
    "modcloth": ("modcloth", PUBLISHED | {"clean": "signal >= 5"}),
}


def auto(**options):
    return {"models": "auto", "settings": {"auto": options}}


BASELINES = {"baselines": {"models": "popularity,recent,itemknn,ease"}}
USUAL = BASELINES | {"auto": auto()}
REVIEWS = USUAL | {
    "auto without reviews": auto(reviews=False),
    "tuned itemknn": {"models": "itemknn", "tune": 15},
}
STUDIES = dict.fromkeys(DATA, USUAL) | {
    "ml100k": USUAL | {"auto without the signal": auto(signal=False)},
    "adressa": BASELINES
    | {
        "auto": auto(),
        "auto without the signal": auto(signal=False),
        "auto with refit": auto(refit=True),
    },
    "amazon-toys": REVIEWS
    | {
        "tuned ease": {"models": "ease", "tune": 3},
    },
    "amazon-instruments": REVIEWS
    | {
        "tuned ease": {"models": "ease", "tune": 15},
        "tuned bpr": {"models": "bpr", "tune": 10, "seeds": 3, "eval_every": 5},
    },
}


def measure(folder, name, options):
    """Each model's seeds × users table of scores, CPU seconds a run, and auto's reasons."""
    path, shared = DATA[name]
    if "aspects" in shared:
        shared = shared | {"aspects": str(folder / shared["aspects"])}
    start = time.process_time()
    study = siftrec.bench(folder / path, jobs=1, **shared, **options)
    seconds = (time.process_time() - start) / len(study.outcomes)
    sides = study.sides(study.manifest.datasets[0], "ndcg")
    reasons = [outcome.findings.get("reasons", []) for outcome in study.outcomes.values()]
    return {side.competitor.model: side.table() for side in sides}, seconds, reasons


def gain(ours, theirs):
    estimate, base = Estimate.of(ours - theirs), theirs.mean()
    low, high = estimate.interval()
    return f"{estimate.mean / base:+.1%} ({low / base:+.1%} to {high / base:+.1%})"


def show(folder, out, name):
    tables, best = {}, None
    for label, options in STUDIES[name].items():
        found, seconds, reasons = Memory(out, verbose=0).cache(measure)(folder, name, options)
        # The baseline is picked by its test score, which can only count against auto.
        model = max(found, key=lambda model: found[model].mean())
        table = tables[label] = found[model]
        best = table if best is None else best
        estimate = Estimate.of(table)
        print(
            f"{name}, {label} ({model}): {estimate.mean:.4f} ± {estimate.margin():.4f}, "
            f"seeds {table.mean(1).round(4)}, {gain(table, best)}, {seconds:.0f} s of CPU a run"
        )
        for line in (line for lines in reasons for line in lines if line.startswith("Chose")):
            print(f"    {line}")
        if label.startswith("tuned") or label == "auto without reviews":
            print(f"    auto's gain over it: {gain(tables['auto'], table)}", flush=True)


if __name__ == "__main__":
    folder, out = map(Path, sys.argv[1:3])
    for name in sys.argv[3:] or DATA:
        show(folder, out, name)
