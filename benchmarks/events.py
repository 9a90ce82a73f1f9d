"""What repeats and negative events are worth, on real logs.

    python benchmarks/events.py DATA_FOLDER [online-retail] [coat] [ml-latest-small] [loading]

Lists come from `fit` and `recommend`, and are scored here on rows that `fit` never read.
`loading` writes 30 million simulated events in daily files, and times `siftrec inspect` on them.
"""

import gzip
import logging
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.stats import sem, t

import siftrec

SEEDS = 5
BLIND = {"negative": "none", "signal_col": "none"}


def ndcg(lists, targets, k):
    """For each user with a target."""
    hits = lists[lists["rank"] <= k].merge(targets[["user", "item"]].drop_duplicates())
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits["user"]).sum()
    sizes = targets.groupby("user")["item"].nunique().clip(upper=k)
    ideal = np.cumsum(1 / np.log2(np.arange(k) + 2))[sizes - 1]
    return gains.reindex(sizes.index, fill_value=0) / ideal


def compare(label, ours, theirs):
    gain = ours - theirs
    reach = t.ppf(0.975, len(gain) - 1) * sem(gain)
    print(
        f"{label}: {ours.mean():.4f} against {theirs.mean():.4f}, {gain.mean():+.4f} ± {reach:.4f}"
    )


def online_retail(folder, day="2011-11-18"):
    log = pd.concat(pd.read_csv(path, dtype={"StockCode": str}) for path in folder.glob("*.gz"))
    log = log.rename(columns={"CustomerID": "user", "StockCode": "item"})
    log["age"] = (pd.Timestamp(day) - pd.to_datetime(log["InvoiceDate"])) / pd.Timedelta(days=1)
    model = siftrec.fit([path for path in folder.glob("*.gz") if path.name < day], repeats=True)
    bought = log[log["user"].notna() & (log["Quantity"] > 0)].astype({"user": int})
    bought = bought.astype({"user": str})
    past, week = bought[bought["age"] > 0], bought[bought["age"].between(-7, 0, "right")]
    own = (0.5 ** (past["age"] / 90)).groupby([past["user"], past["item"]]).sum()
    own = own.groupby("user").rank("first", ascending=False).rename("rank").reset_index()
    lists = model.recommend(week["user"].unique(), 20)
    known = week[week["user"].isin(past["user"])]
    for label, targets in (("customers with a history", known), ("all customers", week)):
        compare(f"online-retail, {label}", ndcg(lists, targets, 20), ndcg(own, targets, 20))


def coat(folder):
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    test = test.merge(train[["user", "item"]], how="left", indicator=True)
    test = test[test["_merge"] == "left_only"]
    liked, scores = test[test["rating"] >= 4], {}
    for name, options in (("default", {}), ("blind", BLIND)):
        for seed in range(SEEDS):
            lists = siftrec.fit(train, split_seed=seed, seed=seed, **options).recommend(k=300)
            shown = lists.merge(test[["user", "item"]])
            shown["rank"] = shown.groupby("user")["rank"].rank()
            scores.setdefault(("all coats", name), []).append(ndcg(lists, liked, 20))
            scores.setdefault(("shown coats", name), []).append(ndcg(shown, liked, 5))
    for among in ("all coats", "shown coats"):
        ours, theirs = (pd.concat(scores[among, name], axis=1) for name in ("default", "blind"))
        compare(f"coat, among {among}", ours.mean(axis=1), theirs.mean(axis=1))
        print("  by seed:", ours.mean().round(4).tolist(), theirs.mean().round(4).tolist())


def ml_latest_small(folder):
    log = pd.read_csv(folder / "ratings.csv").rename(columns={"userId": "user", "movieId": "item"})
    log = log.sample(frac=1, random_state=0).sort_values("timestamp", kind="stable")
    is_later = log.groupby("user")["timestamp"].rank("first", pct=True) > 0.8
    later, scores = log[is_later], []
    for name, options in (("default", {}), ("blind", BLIND)):
        lists = siftrec.fit(log[~is_later], **options).recommend(k=20)
        hits = lists.merge(later)
        scores.append(ndcg(lists, later[later["rating"] >= 4], 20))
        low = (hits["rating"] <= 2).sum()
        print(f"ml-latest-small, {name}: {low} of {len(hits)} hits are rated 2 or less")
    compare("ml-latest-small", *scores)


def loading(_, days=300, each=100_000):
    rng, pairs = np.random.default_rng(0), 2 * days * each // 3
    users, items = (rng.pareto(2, pairs) * n % (7 * n) for n in (300_000, 30_000))
    chosen = rng.permutation(np.append(np.arange(pairs), rng.integers(pairs, size=pairs // 2)))
    with TemporaryDirectory() as folder:
        for day, rows in enumerate(chosen.reshape(days, each)):
            start = np.datetime64("2024-01-01") + day
            events = {
                "timestamp": start + np.sort(rng.integers(86_400, size=each)).astype("m8[s]"),
                "user_id": [f"visitor-{n:.0f}" for n in users[rows]],
                "item_id": [f"SKU{n:.0f}" for n in items[rows]],
                "event": rng.choice(
                    ["view", "cart", "buy", "return"], each, p=[0.8, 0.1, 0.09, 0.01]
                ),
                "price": rng.integers(100, 9999, each) / 100,
            }
            with gzip.open(f"{folder}/{start}.csv.gz", "wb", 1) as file:
                pyarrow.csv.write_csv(pa.table(events), file)
        del users, items, chosen, rows
        for flags in ([], ["--repeats"]):
            begun, command = time.perf_counter(), [sys.executable, "-m", "siftrec", "inspect"]
            subprocess.run([*command, folder, *flags], check=True, capture_output=True)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
            print(f"loading {flags}: {time.perf_counter() - begun:.0f} s, at most {peak:.1f} GB")


if __name__ == "__main__":
    logging.getLogger("siftrec").setLevel(logging.ERROR)
    folder, *names = sys.argv[1:]
    for run in (online_retail, coat, ml_latest_small, loading):
        if (name := run.__name__.replace("_", "-")) in names or not names:
            run(Path(folder, name))
