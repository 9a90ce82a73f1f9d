"""Every command in a new process, and the Python call that does the same, twice."""

import os
import runpy
import subprocess
import sys
import time
from functools import cache
from itertools import count
from pathlib import Path

import siftrec
from speed.stopwatch import peak_memory, seconds, serve

CLEAN = "dwell >= 10"
# The peak of the command's own process. A study's workers would have their own: use --jobs 1.
LAUNCH = """
import atexit, pathlib, runpy
from speed.stopwatch import peak_memory
atexit.register(lambda: pathlib.Path("peak").write_text(str(peak_memory())))
runpy.run_module("siftrec", run_name="__main__")
"""


def commands(names, shape):
    """By name, the command's words and its Python call. Later ones read what earlier ones wrote."""
    fresh, model = (
        (f"out-{os.getpid()}-{n}" for n in count()),
        cache(lambda f: siftrec.load_model(f)),
    )
    size = " ".join(f"--{name} {value}" for name, value in shape.items())
    clicks, reviews = ["clicks.csv", "--clean", CLEAN], "reviews.csv --aspects aspects.csv"
    short = "--epochs 3 --seeds 1 --jobs 1"

    def fit(**options):
        return lambda: siftrec.fit("clicks.csv", clean=CLEAN, **options).save(next(fresh))

    def bench(**options):
        given = {"clean": CLEAN, "epochs": 3, "seeds": 1, "jobs": 1, "models": "gmf"} | options
        return lambda: siftrec.bench("clicks.csv", next(fresh), **given)

    def words(*parts):
        return [
            word for part in parts for word in (part.split() if isinstance(part, str) else part)
        ]

    def explain():
        return model("cf2").explanation_quality(sample=20)

    rules = ",".join(names["rules"])
    table = {
        "simulate": (
            f"{size} --out new.csv",
            lambda: siftrec.simulate(**shape).to_csv(next(fresh)),
        ),
        "inspect": (clicks, lambda: siftrec.inspect("clicks.csv", clean=CLEAN)),
        "aspects": ("reviews.csv --out found.csv", lambda: siftrec.aspects("reviews.csv")),
        "export-split": (
            "clicks.csv --out split",
            lambda: siftrec.export_split("clicks.csv", next(fresh)),
        ),
        "fit (BPR, 3 epochs)": (
            words(clicks, "--model bpr --epochs 3 --out bpr"),
            fit(model="bpr", epochs=3),
        ),
        "fit (auto, a budget of 1 s)": (
            words(clicks, "--set auto.budget=1 --out auto"),
            fit(settings={"auto.budget": 1}),
        ),
        "fit (cf2-at, 1 epoch)": (f"{reviews} --model cf2-at --epochs 1 --out cf2", None),
        "recommend (everyone)": ("bpr --out lists.csv", lambda: model("bpr").recommend()),
        "recommend (one user)": ("bpr --user u1", lambda: model("bpr").recommend(["u1"])),
        "similar": ("bpr --out similar.csv", lambda: model("bpr").similar()),
        "embeddings": ("bpr --out vectors.csv", lambda: model("bpr").embeddings()),
        "suspects": ("bpr --out suspects.csv", lambda: model("bpr").suspects()),
        "explain (20 lists)": ("cf2 --sample 20", explain),
        "score": ("clicks.csv lists.csv", lambda: siftrec.score("clicks.csv", "lists.csv")),
        "bench (GMF, T-CE, every rule)": (
            words(clicks, f"--model gmf --method erm,tce --rule {rules} {short} --out study"),
            bench(methods="erm,tce", rules=rules),
        ),
        "report": ("study", None),
    }
    return {name: (words(name.split()[0], line), call) for name, (line, call) in table.items()}


def once(names):
    """Commands that take no input, or that are timed on the small one only."""
    short, paper = "--epochs 5 --seeds 1 --jobs 1", "denoising not-ml100k --model gmf --method erm"
    bench = f"bench reviews.csv --aspects aspects.csv {short} --model"
    models, methods = ",".join(names["models"]), ",".join(names["methods"])
    lines = {
        "--help": "--help",
        "list": "list",
        "fit (BPR, nothing compiled yet)": "fit clicks.csv --model bpr --epochs 3 --out first",
        "bench (every model, 5 epochs)": f"{bench} {models} --out models",
        "bench (every method, on cf2-at)": f"{bench} cf2-at --method {methods} --out methods",
        "reproduce (GMF, 5 epochs)": f"reproduce {paper} {short} --out paper",
        "report (100 runs of 500 epochs)": "report invented",
        "demo": "demo --out demo",
    }
    return {name: (line.split(), None) for name, line in lines.items()}


def listed(names, shape):
    yield {"sized": list(commands(names, shape)), "once": list(once(names))}


def command(name, folder, names, shape):
    os.chdir(folder)
    line, call = (commands(names, shape) | once(names))[name]
    environment = os.environ | ({"NUMBA_CACHE_DIR": "empty"} if "nothing compiled" in name else {})
    if "invented" in line:
        _invent_study()
    if "not-ml100k" in line:  # The paper's settings are picked by the folder's name.
        siftrec.export_split("clicks.csv", "not-ml100k")
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", LAUNCH, *line], env=environment, check=True)
    yield {"command": time.perf_counter() - start, "command memory": int(Path("peak").read_text())}
    if call:
        yield {"cold": seconds(call)}
        yield {"warm": seconds(call), "call memory": peak_memory()}


def _invent_study():
    """Made up, not trained, with 5,000 test users."""
    tests = runpy.run_path(str(Path(__file__).parents[2] / "tests/report/invented.py"))
    tests["invent_study"](
        Path("invented"),
        models=["gmf", "neumf", "cdae", "lightgcn"],
        methods=["erm", "rce", "tce", "deca", "dcf", "udt", "bod", "clean-only"],
        baselines=["popularity", "recent", "itemknn", "ease"],
        rules=["ndcg", "loss", "trimmed"],
        epochs=500,
        users=5_000,
    )


if __name__ == "__main__":
    for name in siftrec.__all__:  # A first call is timed after the imports, as in a notebook.
        getattr(siftrec, name)
    serve(listed, command)
