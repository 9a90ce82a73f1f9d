"""A study's folder with planted results, made without training."""

from itertools import product

import numpy as np
import pandas as pd

from siftrec.common.randomness import stream
from siftrec.evaluation.metrics import METRICS, mean_metrics
from siftrec.report.study import Study
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import CompetitorRecord, DatasetRecord, Manifest, RunRecord
from siftrec.study.storage.outcome import Outcome

KS = [5, 20]
GAINS = {"tce": 0.3, "rce": -0.3, "deca": 0.1, "clean-only": 0.2, "popularity": -0.7, "ease": 0.1}
"""How much likelier than plain training each is to rank a target. Others are its equals."""


def invent_study(
    folder,
    datasets=("shop",),
    models=("gmf",),
    methods=("erm", "tce"),
    baselines=("ease",),
    rules=("ndcg", "loss"),
    seeds=3,
    epochs=8,
    users=600,
    command="siftrec bench shop.csv --clean 'dwell >= 10' --out runs/shop",
):
    """Every method's control is `erm`. A tenth of the users are cold, and half the rows noisy."""
    (folder / "store").mkdir(parents=True, exist_ok=True)
    records = []
    for place, name in enumerate(datasets):
        numbers, rng = np.repeat(np.arange(users), 4), stream(place, "history")
        history = rng.geometric(0.05, users) * (np.arange(users) % 10 > 0)
        targets = pd.DataFrame({"user": numbers.astype(str), "number": numbers})
        targets = targets.assign(clean=targets.index % 2 == 0, history=history[numbers])
        targets.to_parquet(folder / (targets_file := f"store/{place}.parquet"))
        competitors = []
        for model, method in [*product(models, methods), *product(baselines, ["erm"])]:
            is_learned, runs = model in models, []
            gain = GAINS.get(method if is_learned else model, 0)
            skill = 0.4 * (1 + gain) * (1 - 0.08 * (models.index(model) if is_learned else 0))
            for seed in range(seeds if is_learned else 1):
                file = f"store/{place}-{len(competitors)}-{seed}.npz"
                outcome = _outcome(stream(file), targets, skill, rules, epochs * is_learned)
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_bytes(outcome.packed())
                runs.append(RunRecord(seed=seed, file=file))
            competitors.append(
                CompetitorRecord(
                    model=model,
                    method=method,
                    control="erm" if method != "erm" else None,
                    is_yardstick=not is_learned,
                    has_epochs=is_learned,
                    reads_labels=method == "clean-only",
                    options={},
                    trials=[],
                    runs=runs,
                )
            )
        records.append(
            DatasetRecord(
                name=name,
                source=name,
                origin={"data": f"{name}.csv", "clean": "dwell >= 10"},
                injected_noise=None,
                fingerprint="0123456789abcdef",
                summary={
                    "users": users,
                    "items": 900,
                    "interactions": users * 25,
                    "strategy": "random",
                },
                notes=[],
                findings=[{"level": "info", "message": "Half of the rows are noisy."}],
                unpopularity_auc=0.6,
                targets_file=targets_file,
                rules=rules,
                skipped=[],
                competitors=competitors,
            )
        )
    options = {"k": KS, "protocol": "strict", "tune": 0}
    manifest = Manifest(
        command=command, options=options, versions={"siftrec": "0"}, datasets=records
    )
    Folder(folder).write_manifest(manifest)
    return Study.open(folder)


def _outcome(rng, targets, skill, rules, epochs):
    # What is easy for one run is mostly easy for all, as it is with real users.
    ease, places = (
        stream("ease").random(len(targets)),
        stream("places").integers(1, 21, len(targets)),
    )
    ease = ease + rng.normal(0, 0.03, len(targets)) + 0.3 / (1 + targets["history"].to_numpy())
    ranks = {
        r: (places * (ease < skill * (1 - 0.05 * n * bool(epochs)))).astype(np.int32)
        for n, r in enumerate(rules)
    }
    score = mean_metrics(targets["number"].to_numpy(), ranks[rules[0]], KS)["ndcg@20"]
    time = np.arange(1, epochs + 1) / max(epochs, 1)
    shape = (1 - np.exp(-10 * time)) * (1.1 - 0.2 * time) + rng.normal(0, 0.01, epochs)
    names = [f"valid_{rule}" for rule in rules] + [f"{name}@{k}" for name in METRICS for k in KS]
    curve = [
        {"epoch": epoch, "seconds": epoch / 10}
        | dict(
            zip(names, (score * height * rng.normal(1, 0.001, len(names))).tolist(), strict=True)
        )
        for epoch, height in enumerate(shape, 1)
    ]
    choices = {
        rule: {
            "epoch": int(np.ceil(epochs * rng.uniform(0.3, 0.4) / (1 + place))),
            "regret": rng.uniform(0, 0.02 + 0.1 * place) * bool(epochs),
            "validation": skill * rng.normal(1, 0.01),
            "coverage": rng.uniform(0.3, 0.9),
            "popular_share": rng.uniform(0.2, 0.6),
        }
        | ({"noise_auc": rng.uniform(0.6, 0.8)} if epochs else {})
        for place, rule in enumerate(rules)
    }
    return Outcome(choices, ranks, curve, seconds=1 + epochs / 10, memory=400_000_000)
