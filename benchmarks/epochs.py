"""One training epoch and one ranking of all items for every test user, beside RecBole's.

    python benchmarks/epochs.py DATA --recbole .venv-recbole/bin/python

Each side has one thread and a process of its own, and they take turns. Our models have their
default options, and test rows are those of the published protocol.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from memory import peak_memory

from siftrec.data.loading import load
from siftrec.data.options import DataOptions

RECBOLE_EVALUATION_BATCHES = (4096, 400_000)


def measure_ours(data, name, repeats, device="cpu", method="erm"):
    from siftrec.core.component import Spec
    from siftrec.evaluation.holdout import Holdout
    from siftrec.methods import METHODS
    from siftrec.models import MODELS
    from siftrec.training.isolation import isolated
    from siftrec.training.loop import train
    from siftrec.training.options import TrainingOptions
    from siftrec.training.recipe import Recipe

    parts = load(data, DataOptions()).under("published")
    recipe, test = (
        Recipe(Spec.of(MODELS.find(name)), Spec.of(METHODS.find(method))),
        Holdout.of_test(parts),
    )
    epochs, rankings = [], []
    # The first epoch and the first ranking load compiled code, so one more of each is run.
    model = train(
        recipe,
        parts.train,
        TrainingOptions(epochs=repeats + 1, device=device),
        progress=lambda _: epochs.append(time.perf_counter()),
    ).model
    with isolated():
        for _ in range(repeats + 1):
            test.metrics(model.ranker(), [5, 20])
            rankings.append(time.perf_counter())
    return {
        "epoch": pd.Series(epochs).diff().tail(repeats).median(),
        "ranking": pd.Series(rankings).diff().median(),
        "steps": model.steps_per_epoch,
        "memory": peak_memory(),
    }


def write_for_recbole(data, folder):
    split = load(data, DataOptions())
    (folder / "data").mkdir()
    for name in ("train", "valid", "test"):
        part = getattr(split, name)
        rows = pd.DataFrame({"user_id:token": part.users, "item_id:token": part.items})
        rows.to_csv(folder / "data" / f"data.{name}.inter", sep="\t", index=False)


def child(folder, *command):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(list(map(str, command)), cwd=folder, env=one_thread)
    return json.loads(output.splitlines()[-1])


def compare(data, name, recbole, folder, repeats):
    here = Path(__file__).resolve()
    sides = {"siftrec": child(folder, sys.executable, here, data, "--ours", name, "-n", repeats)}
    if recbole:
        script = here.with_name("recbole_epoch.py")
        tries = [
            child(folder, recbole.absolute(), script, folder, name, batch, repeats)
            for batch in RECBOLE_EVALUATION_BATCHES
        ]
        sides["RecBole"] = {key: min(times[key] for times in tries) for key in tries[0]}
    ours = sides["siftrec"]["epoch"] + sides["siftrec"]["ranking"]
    for side, times in sides.items():
        print(
            f"{name:9} {side:8} {times['steps']:5} steps  epoch {times['epoch']:7.3f} s  "
            f"ranking {times['ranking']:7.3f} s  {times['memory'] / 1e9:4.2f} GB  "
            f"{(times['epoch'] + times['ranking']) / ours:5.1f}x",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="gmf,neumf,cdae,lightgcn")
    parser.add_argument("--recbole", type=Path, help="a Python that has recbole.txt installed")
    parser.add_argument("-n", "--repeats", type=int, default=5)
    parser.add_argument("--ours", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    if arguments.ours:
        print(json.dumps(measure_ours(data, arguments.ours, arguments.repeats)))
        return
    with TemporaryDirectory() as folder:
        write_for_recbole(data, Path(folder))
        for name in arguments.model.split(","):
            compare(data, name, arguments.recbole, folder, arguments.repeats)


if __name__ == "__main__":
    main()
