"""Accuracy against time, beside implicit: the figures and the chart in docs/performance.md.

    python benchmarks/large_catalogues.py IMPLICIT_PYTHON CHART.png FOLDER...

Each FOLDER is a ready-made split, and every model learns from its whole training file. A time is
that of fitting and of making every user's list. IMPLICIT_PYTHON has implicit.txt installed.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import altair as alt
import numpy as np
import pandas as pd
from scipy.sparse import save_npz

import siftrec
from siftrec.common.threads import cores
from siftrec.data.merging import merged
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import mean_metrics
from siftrec.models.estimator import Job
from siftrec.models.registry import MODELS
from siftrec.scoring.query import Query

K = 20
OURS = {
    "als": ("als", {}),
    "graph-filter": ("graph-filter", {}),
    "sparse-ease": ("sparse-ease", {}),
    "auto, 10 s": ("auto", {"refit": True, "budget": 10}),
    "auto": ("auto", {"refit": True}),
}
THEIRS = {
    "BM25": "BM25Recommender(K=200, num_threads=threads)",
    **{
        f"ALS {size}": f"AlternatingLeastSquares({size}, 60, 20, iterations=10, **common)"
        for size in (64, 256, 512)
    },
}
# implicit asks for one BLAS thread while it fits. It ranks with whichever setting is quicker.
IMPLICIT = """
import sys, time, numpy as np, scipy.sparse as sp, threadpoolctl
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender
rows, threads = sp.csr_matrix(sp.load_npz("rows.npz")), int(sys.argv[1])
rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
rows, common = rows.astype(float) if "BM25" in sys.argv[2] else rows, dict(random_state=0)
with threadpoolctl.threadpool_limits(1, "blas"):
    model = eval(sys.argv[2])
    start = time.perf_counter()
    model.fit(rows, show_progress=False)
    fit, ranking = time.perf_counter() - start, []
for blas in (1, threads):
    with threadpoolctl.threadpool_limits(blas, "blas"):
        start = time.perf_counter()
        items, _ = model.recommend(np.arange(rows.shape[0]), rows, N=20)
        ranking.append(time.perf_counter() - start)
np.savez("found.npz", seconds=[fit, min(ranking)], items=items)
"""


def ours(name, options, parts, rows):
    """Only `auto` is given validation rows apart, to choose by."""
    cls, start = MODELS.find(name), time.perf_counter()
    job = Job.of(parts, threads=cores()) if name == "auto" else Job(rows=rows, threads=cores())
    ranker = cls.fit_job(cls.Config(**options), job).ranker
    middle = time.perf_counter()
    lists = ranker.lists(Query(np.arange(rows.n_users), rows, rows), K, cores())
    return [middle - start, time.perf_counter() - middle], lists.items


def theirs(python, model, rows):
    with TemporaryDirectory() as folder:
        save_npz(Path(folder, "rows.npz"), rows.matrix, compressed=False)
        subprocess.run([python, "-c", IMPLICIT, str(cores()), model], cwd=folder, check=True)
        with np.load(Path(folder, "found.npz")) as found:
            return found["seconds"], found["items"].astype(np.int64)


def measure(python, path):
    parts = siftrec.load(path).under("published")
    rows, test = merged(parts.train, parts.valid), Holdout.of_test(parts)
    found = {("siftrec", label): ours(*model, parts, rows) for label, model in OURS.items()}
    found |= {("implicit", label): theirs(python, model, rows) for label, model in THEIRS.items()}
    for (library, model), ((fit, lists), items) in found.items():
        ndcg = mean_metrics(test.targets.users, test.ranks(items[test.users]), [K])[f"ndcg@{K}"]
        names = {"data": Path(path).name, "library": library, "model": model}
        yield names | {"fit": fit, "lists": lists, "ndcg": ndcg}


def draw(table):
    points = alt.Chart(table.assign(seconds=table["fit"] + table["lists"])).encode(
        x=alt.X("seconds", title="Seconds to fit and list").scale(type="log", domain=[1, 200]),
        y=alt.Y("ndcg", title=f"NDCG@{K}").scale(zero=False, padding=15),
        color=alt.Color("library", title=None).scale(range=["#d55e00", "#0072b2"]),
    )
    chart = points.mark_circle(size=70, opacity=1) + points.mark_text(dy=-11).encode(text="model")
    sets = chart.properties(width=380, height=300).facet(alt.Facet("data", title=None))
    return sets.resolve_scale(y="independent").configure_axis(gridOpacity=0.4)


if __name__ == "__main__":
    python, picture, *paths = sys.argv[1:]
    table = pd.DataFrame(row for path in paths for row in measure(Path(python).absolute(), path))
    print(table.round(4).to_csv(index=False))
    draw(table).save(picture, scale_factor=1.5)
