"""RecBole's side. It runs in an environment of its own: see recbole.txt."""

import logging
import time
import warnings
from pathlib import Path
from statistics import median

import pandas as pd
import recbole.model.general_recommender  # noqa: F401  Imported once, and not by each job.
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.utils import get_model, get_trainer, init_seed
from scipy.sparse import dok_matrix

from speed.stopwatch import SHORT, seconds, serve

NEUMF = {"mf_embedding_size": 32, "dropout_prob": 0.0}
MODELS = {
    "gmf": ("NeuMF", NEUMF | {"mlp_train": False, "mlp_embedding_size": 1, "mlp_hidden_size": [1]}),
    "neumf": ("NeuMF", NEUMF | {"mlp_embedding_size": 128, "mlp_hidden_size": [128, 64, 32]}),
    "cdae": (
        "CDAE",
        {"embedding_size": 32, "corruption_ratio": 0.2, "train_neg_sample_args": None},
    ),
    "lightgcn": ("LightGCN", {"embedding_size": 32, "n_layers": 3}),
    "bpr": ("BPR", {"embedding_size": 64, "learning_rate": 0.003}),
    "ease": ("EASE", {"reg_weight": 250.0}),
    "itemknn": ("ItemKNN", {"k": 100, "shrink": 10.0}),
}
SOLVED = ("ease", "itemknn")
COMMON = {
    "benchmark_filename": ["train", "valid", "test"],
    "train_batch_size": 1024,
    "metrics": ["Recall", "NDCG"],
    "topk": [20],
    "valid_metric": "NDCG@20",
    "use_gpu": False,
}
EVALUATION_BATCHES = (400_000, 4096)  # The better is quoted.


def epoch_and_ranking(folder, model, epochs):
    (Path(folder) / "data").mkdir(exist_ok=True)
    for part in COMMON["benchmark_filename"]:
        rows = pd.read_csv(f"{folder}/{part}.csv")[["user", "item"]]
        header = ["user_id:token", "item_id:token"]
        rows.to_csv(f"{folder}/data/data.{part}.inter", sep="\t", index=False, header=header)
    kind, options = MODELS[model]
    options = COMMON | options | {"data_path": folder, "checkpoint_dir": folder}
    config = Config(model=kind, dataset="data", config_dict=options)
    init_seed(0, reproducibility=True)
    train, _, test = data_preparation(config, create_dataset(config))
    start = time.perf_counter()
    network = get_model(kind)(config, train.dataset)
    times = [time.perf_counter() - start]
    trainer = get_trainer(config["MODEL_TYPE"], kind)(config, network)
    trainer.eval_collector.data_collect(train)
    if model not in SOLVED:
        times = [seconds(trainer._train_epoch, train, epoch) for epoch in range(epochs)][1:]
    yield {"epoch": median(times), "steps": None if model in SOLVED else len(train)}

    def rank(test):
        network.restore_user_e = None  # LightGCN's last propagation, which an epoch would clear.
        start = time.perf_counter()
        ndcg = trainer.evaluate(test, load_best_model=False)["ndcg@20"]
        return time.perf_counter() - start, ndcg

    rankings = []
    for size in EVALUATION_BATCHES:
        config["eval_batch_size"] = trainer.test_batch_size = size
        test = type(test)(config, test._dataset, test._sampler)
        rankings.append(rank(test))
        rankings += [rank(test) for _ in range(3) if rankings[-1][0] < SHORT]
        yield dict(zip(("ranking", "ndcg"), min(rankings), strict=True))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    # RecBole's LightGCN calls a method that SciPy has removed.
    dok_matrix._update = lambda matrix, entries: matrix._dict.update(entries)
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser spends seconds on imports.
    serve(epoch_and_ranking)
