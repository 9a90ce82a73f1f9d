"""The time to serve a saved model: one user, every user, and the whole `recommend` command.

    python benchmarks/serving.py DATA [MODEL...]

A learned model gets one epoch of large batches, as serving does not depend on how good it is.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import siftrec
from siftrec.models import MODELS

SINGLE_USERS = 300


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def command(*arguments: object) -> float:
    """The best of three runs, each in a new process."""
    line = [sys.executable, "-m", "siftrec", *map(str, arguments)]
    run = partial(subprocess.run, line, check=True, capture_output=True)
    return min(seconds(run) for _ in range(3))


def main(data: str, *names: str) -> None:
    split = siftrec.load(data)
    users = np.random.default_rng(0).choice(split.user_ids, SINGLE_USERS).tolist()
    print(f"{split.name}: {len(split.user_ids):,} users, {len(split.item_ids):,} items")
    print(f"siftrec --help: {command('--help'):.2f} s")
    print("model       file MB  load s  one user ms (median, p95)  all users s  command s")
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "model.siftrec"), Path(folder, "lists.csv")
        for name in names or MODELS.names():
            cls = MODELS.find(name)
            quick = {"epochs": 1, "settings": {f"{name}.batch_size": 2**16}}
            if getattr(cls, "unit", None) != "rows":
                quick = {"epochs": 1} if issubclass(cls, siftrec.Learned) else {}
            siftrec.fit(split, model=name, **quick).save(path)
            loading, model = seconds(partial(siftrec.load_model, path)), siftrec.load_model(path)
            each = [1000 * seconds(partial(model.recommend, [user])) for user in users]
            print(
                f"{name:10} {path.stat().st_size / 1e6:8.1f} {loading:7.2f} "
                f"{np.median(each):19.2f} {np.quantile(each, 0.95):6.2f} "
                f"{seconds(model.recommend):12.2f} {command('recommend', path, '--out', out):10.2f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
