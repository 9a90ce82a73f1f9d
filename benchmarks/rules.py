"""Each rule's regret, and the default's gain over the others, from finished studies of ERM.

    python benchmarks/rules.py runs/rules/*

Folders are pooled, so a dear model can have a folder of its own with fewer seeds.
"""

import sys
from pathlib import Path

import pandas as pd

from siftrec.evaluation.statistics import Estimate
from siftrec.study.results import RUN, Results

METRIC = "ndcg@20"
CELL = ["dataset", "model"]


def regrets_given_other_seeds(curves):
    """The regret left to a cheat who picks the epoch by the other seeds' mean test score."""
    for (dataset, model), cell in curves.groupby(CELL):
        scores = cell.pivot(index="epoch", columns="seed", values=METRIC)
        for seed in scores if scores.shape[1] > 1 else ():
            epoch = scores.drop(columns=seed).mean(axis=1).idxmax()
            regret = 1 - scores[seed][epoch] / scores[seed].max()
            yield {"dataset": dataset, "model": model, "seed": seed, "regret": regret}


def mean_over_models(runs):
    """Every model counts the same. Seeds' variance is pooled, as a model may have a single run."""
    models = runs.groupby("model")["regret"]
    freedom = len(runs) - models.ngroups
    mean = models.mean().mean()
    if not freedom:
        return f"{100 * mean:.1f}"
    variance = (runs["regret"] - models.transform("mean")).pow(2).sum() / freedom
    share = (1 / models.size()).sum() / models.ngroups**2
    estimate = Estimate(mean, ((variance * share, freedom),))
    return f"{100 * estimate.mean:.1f} ± {100 * estimate.margin():.1f}"


def gains(users):
    """The default's test score less each other rule's, in percent of that rule's."""
    tables = {
        rule: rows.pivot(index="seed", columns="user", values=METRIC).to_numpy()
        for rule, rows in users.groupby("rule", sort=False)
    }
    ours = tables.pop("ndcg")
    estimates = {rule: Estimate.of(100 * (ours - t) / t.mean()) for rule, t in tables.items()}
    return pd.Series({rule: f"{e.mean:+.1f} ± {e.margin():.1f}" for rule, e in estimates.items()})


def show(results, curves, users):
    cheat = pd.DataFrame(regrets_given_other_seeds(curves)).assign(rule="other seeds' test")
    runs = pd.concat([results, cheat])
    by_model = (100 * runs.pivot_table("regret", CELL, "rule", sort=False)).round(1)
    tables = {
        "Mean regret, %": runs.groupby(["dataset", "rule"]).apply(mean_over_models).unstack(),
        "Regret, %": by_model.assign(seeds=results.groupby(CELL)["seed"].nunique()),
        "Gain of ndcg, %": users.groupby(CELL).apply(gains),
    }
    for title, table in tables.items():
        print(title, table.to_string(), "", sep="\n")


if __name__ == "__main__":
    studies = [Results.open(Path(folder)) for folder in sys.argv[1:]]
    show(
        pd.concat(study.results[[*RUN, "rule", "regret"]] for study in studies),
        pd.concat(study.curves for study in studies),
        pd.concat(study.per_user(METRIC) for study in studies),
    )
