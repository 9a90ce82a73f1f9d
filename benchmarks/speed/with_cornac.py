"""Cornac's side. It runs in an environment of its own: see cornac.txt."""

import pickle
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cornac import models
from cornac.data import Dataset, SentimentModality

from speed.stopwatch import SHORT, seconds, serve

K = 20
# A batch of 512 positives and their negatives is our 1,024 samples.
NCF = {"num_factors": 32, "batch_size": 512, "num_neg": 1, "backend": "pytorch"}
MODELS = {
    "gmf": partial(models.GMF, **NCF),
    "neumf": partial(models.NeuMF, layers=(256, 128, 64, 32), **NCF),
    "ease": partial(models.EASE, lamb=250, posB=False),
    "itemknn": partial(models.ItemKNN, k=100),
    "efm-ratings": partial(models.EFM, use_item_aspect_popularity=False, num_threads=1),
}
BPR_RATES = (0.01, 0.05)  # The one that gets there sooner is quoted.
BPR_EPOCHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)


def epoch_and_ranking(folder, model, epochs):
    train, ndcg = _read(folder, with_reviews=model == "efm-ratings")
    learned = model in ("gmf", "neumf")
    if learned:  # PyTorch's first step is slow, and the other sides leave theirs out.
        few = Dataset.from_uir([(n, n, 1) for n in range(5)], seed=0)
        MODELS[model](num_epochs=1, verbose=False).fit(few)
    fitted = MODELS[model](seed=0, verbose=False, **({"num_epochs": epochs} if learned else {}))
    fitting = seconds(fitted.fit, train)
    steps = train.num_batches(NCF["batch_size"])
    yield {"epoch": fitting / epochs, "steps": steps} if learned else {"epoch": fitting}
    yield (first := ndcg(fitted))
    if first["ranking"] < SHORT:
        yield min((ndcg(fitted) for _ in range(3)), key=lambda again: again["ranking"])


def bpr_curves(folder):
    """For each rate, pairs of the seconds of training so far and the test NDCG."""
    (train, ndcg), curves = _read(folder), []
    for rate in BPR_RATES:
        model, spent = models.BPR(k=64, learning_rate=rate, lambda_reg=0.01, seed=0), 0
        curves.append([])
        for more in np.diff(BPR_EPOCHS, prepend=0).tolist():
            model.max_iter = more  # `fit` goes on from the factors that it has.
            spent += seconds(model.fit, train)
            curves[-1].append([spent, ndcg(model)["ndcg"]])
            yield {"curves": curves}


def _read(folder, with_reviews=False):
    """The training set, and a function that times a model's lists and scores them."""
    train, valid, test = (
        np.loadtxt(f"{folder}/{part}.csv", delimiter=",", skiprows=1).tolist()
        for part in ("train", "valid", "test")
    )
    data = Dataset.from_uir([(u, i, stars if with_reviews else 1) for u, i, stars in train], seed=0)
    if with_reviews:
        mentions = SentimentModality(
            data=pickle.loads(Path(folder, "mentions.pickle").read_bytes())
        )
        data.add_modalities(sentiment=mentions.build(data.uid_map, data.iid_map, data.dok_matrix))
    seen, targets = {}, {}
    for rows, by_user in ((train + valid, seen), (test, targets)):
        for user, item, _ in rows:
            by_user.setdefault(data.uid_map[user], []).append(data.iid_map[item])

    def best(model, user):
        unseen = np.delete(np.arange(data.num_items), seen[user])
        return model.rank(user, unseen, k=K)[0][:K].tolist()

    def ndcg(model):
        # Only the lists are timed. Cornac's own evaluation is slower than this.
        start = time.perf_counter()
        lists = {user: best(model, user) for user in targets}
        ranking, gains = time.perf_counter() - start, 1 / np.log2(np.arange(K) + 2)
        scores = [
            gains @ [item in wanted for item in lists[user]] / gains[: len(wanted)].sum()
            for user, wanted in targets.items()
        ]
        return {"ranking": ranking, "ndcg": float(np.mean(scores))}

    return data, ndcg


if __name__ == "__main__":
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser spends seconds on imports.
    serve(epoch_and_ranking, bpr_curves)
