"""What the default `fit` scores on the period after its log ends: the figures in docs/defaults.md.

    python benchmarks/tomorrow.py DATA_FOLDER deskdrop [FIRST_DAY LAST_DAY]
    python benchmarks/tomorrow.py DATA_FOLDER online-retail [HORIZON]
    python benchmarks/tomorrow.py DATA_FOLDER stability

Each model is fitted on the events before a cut-off, and scored here on events that it never read.
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from events import ndcg

import siftrec
from siftrec.evaluation.statistics import Estimate

K, DAY = 20, pd.Timedelta(days=1)


def new_pairs(later, past):
    both = later.merge(past[["user", "item"]].drop_duplicates(), how="left", indicator=True)
    return both[both["_merge"] == "left_only"]


def for_everyone(counts, users, past):
    """The items with the highest counts that each user has not had."""
    lists = pd.DataFrame({"user": users}).merge(counts.nlargest(500).index.to_frame(), "cross")
    lists = new_pairs(lists, past)
    return lists.assign(rank=lists.groupby("user").cumcount() + 1)


def shown(scores):
    estimate = Estimate.of(scores.to_numpy()[None], scores.index.to_numpy())
    return f"{estimate.mean:.4f} ± {estimate.margin():.4f}"


def deskdrop(folder, first="2016-10-03", last="2016-10-28"):
    log = pd.read_csv(folder / "deskdrop/events.csv.gz")
    log = log.rename(columns={"personId": "user", "contentId": "item"})
    times, scores, printed = pd.to_datetime(log["timestamp"], unit="s"), {}, []
    for cutoff in pd.bdate_range(first, last) + pd.Timedelta(hours=6):
        past, yesterday = log[times < cutoff], log[times.between(cutoff - DAY, cutoff, "left")]
        targets = new_pairs(log[times.between(cutoff, cutoff + DAY, "left")], past)
        model, users = siftrec.fit(past), targets["user"].unique()
        lists = {"fit": model.recommend(users, K)}
        # All-time popularity breaks ties, and fills the list after a quiet day.
        ties = past.groupby("item").size() / len(past)
        for name, how in (("clicks", "size"), ("readers", "nunique")):
            counts = yesterday.groupby("item")["user"].agg(how).add(ties, fill_value=0)
            lists[f"most {name} yesterday"] = for_everyone(counts, users, past)
        for name, own in lists.items():
            scores.setdefault(name, []).append(ndcg(own, targets, K))
        printed.append(model.card.test[f"ndcg@{K}"])
        print(
            f"{cutoff}: printed {printed[-1]:.4f},",
            *(f"{s[-1].mean():.4f}" for s in scores.values()),
        )
    ours = pd.concat(happened := scores.pop("fit"))
    print(f"fit: {shown(ours)} on {len(ours)} lists, and it printed {np.mean(printed):.4f}")
    errors = np.array(printed) / [day.mean() for day in happened] - 1
    print(f"A day's printed score is off by {abs(errors).mean():.1%} on average")
    for name, days in scores.items():
        theirs = pd.concat(days)
        ratio = ours.mean() / theirs.mean()
        print(
            f"{name}: {theirs.mean():.4f}. fit has {ratio:.3f} times that, +{shown(ours - theirs)}"
        )


def online_retail(folder, horizon=None):
    files = sorted(folder.glob("online-retail/*.gz"))
    log = pd.concat(pd.read_csv(path, dtype={"StockCode": str}) for path in files)
    log = log[log["CustomerID"].notna() & (log["Quantity"] > 0)]
    log = log.assign(user=log["CustomerID"].astype(int).astype(str), item=log["StockCode"])
    times = pd.to_datetime(log["InvoiceDate"])
    for repeats in (True, False):
        scores = {"all customers": [], "customers with a history": []}
        for cutoff in pd.date_range("2011-11-04", periods=5, freq="7D"):
            past, week = log[times < cutoff], log[times.between(cutoff, cutoff + 7 * DAY, "left")]
            earlier = [path for path in files if path.name < str(cutoff.date())]
            model = siftrec.fit(earlier, repeats=repeats, horizon=horizon)
            targets = week if repeats else new_pairs(week, past)
            found = ndcg(model.recommend(targets["user"].unique(), K), targets, K)
            scores["all customers"].append(found)
            scores["customers with a history"].append(found[found.index.isin(past["user"])])
            print(f"{cutoff}: printed {model.card.test[f'ndcg@{K}']:.4f}, {found.mean():.4f}")
        for name, weeks in scores.items():
            print(f"repeats={repeats}, {name}: {shown(pd.concat(weeks))}")


def stability(folder, refits=5):
    for name in ("deskdrop/events.csv.gz", "ml-latest-small/ratings.csv"):
        log = pd.read_csv(folder / name)
        lists = (model := siftrec.fit(log)).recommend(k=10)[["user", "item"]]
        kept = [
            len(siftrec.fit(log.sample(frac=0.998, random_state=seed)).recommend(k=10).merge(lists))
            / lists["user"].nunique()
            for seed in range(int(refits))
        ]
        with TemporaryDirectory() as scratch:
            model.save(path := Path(scratch, "model"))
            size = path.stat().st_size / 1e6
        print(f"{name}: {np.mean(kept):.2f} of 10 kept {np.round(kept, 2)}, {size:.1f} MB")


if __name__ == "__main__":
    logging.getLogger("siftrec").setLevel(logging.ERROR)
    folder, name, *rest = sys.argv[1:]
    runs = {"deskdrop": deskdrop, "online-retail": online_retail, "stability": stability}
    runs[name](Path(folder), *rest)
