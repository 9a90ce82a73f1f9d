"""Times RecBole's epoch and ranking for `epochs.py`. It runs in an environment of its own."""

import json
import logging
import sys
import time
import warnings
from statistics import median

import torch
from memory import peak_memory
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.utils import get_model, get_trainer, init_seed
from scipy.sparse import dok_matrix

NEUMF = {"mf_embedding_size": 32, "dropout_prob": 0.0}
MODELS = {
    "gmf": ("NeuMF", NEUMF | {"mlp_train": False, "mlp_embedding_size": 1, "mlp_hidden_size": [1]}),
    "neumf": ("NeuMF", NEUMF | {"mlp_embedding_size": 128, "mlp_hidden_size": [128, 64, 32]}),
    "cdae": (
        "CDAE",
        {"embedding_size": 32, "corruption_ratio": 0.2, "train_neg_sample_args": None},
    ),
    "lightgcn": ("LightGCN", {"embedding_size": 32, "n_layers": 3}),
}


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(folder, name, evaluation_batch, repeats):
    kind, options = MODELS[name]
    config = Config(
        model=kind,
        dataset="data",
        config_dict=options
        | {
            "data_path": folder,
            "checkpoint_dir": folder,
            "benchmark_filename": ["train", "valid", "test"],
            "train_batch_size": 1024,
            "eval_batch_size": evaluation_batch,
            "metrics": ["Recall", "NDCG"],
            "topk": [5, 20],
            "valid_metric": "NDCG@20",
            "use_gpu": False,
        },
    )
    init_seed(0, reproducibility=True)
    train, _, test = data_preparation(config, create_dataset(config))
    model = get_model(kind)(config, train.dataset)
    trainer = get_trainer(config["MODEL_TYPE"], kind)(config, model)
    trainer.eval_collector.data_collect(train)
    epochs, rankings = [], []
    for epoch in range(repeats):
        epochs.append(seconds(lambda epoch=epoch: trainer._train_epoch(train, epoch)))
        rankings.append(seconds(lambda: trainer.evaluate(test, load_best_model=False)))
    return {"epoch": median(epochs), "ranking": median(rankings), "steps": len(train)}


if __name__ == "__main__":
    folder, name, evaluation_batch, repeats = sys.argv[1:]
    del sys.argv[1:]  # RecBole would read these as its own options.
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    # RecBole's LightGCN calls a method that SciPy has removed.
    dok_matrix._update = lambda matrix, entries: matrix._dict.update(entries)
    times = measure(folder, name, int(evaluation_batch), int(repeats))
    print(json.dumps(times | {"memory": peak_memory()}))
