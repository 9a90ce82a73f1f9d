"""Our ALS beside implicit's, on the same rows and threads: the figures in docs/performance.md.

    python benchmarks/als.py IMPLICIT_PYTHON FOLDER...

Each FOLDER is a ready-made split, and both sides learn from its whole training file.
IMPLICIT_PYTHON has implicit.txt installed. The sides take three turns, and keep their best times.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import save_npz

import siftrec
from siftrec.common.threads import cores
from siftrec.data.merging import merged
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import mean_metrics
from siftrec.models.als import ALS
from siftrec.models.estimator import Job
from siftrec.scoring.query import Query

K, ROUNDS = 20, 3
# implicit asks for one BLAS thread while it fits. It ranks with whichever setting is quicker.
IMPLICIT = """
import sys, time, numpy as np, scipy.sparse as sp, threadpoolctl
from implicit.cpu.als import AlternatingLeastSquares
rows, threads = sp.csr_matrix(sp.load_npz("rows.npz")), int(sys.argv[1])
rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
with threadpoolctl.threadpool_limits(1, "blas"):
    model = AlternatingLeastSquares(256, 60, 20, iterations=10, num_threads=threads, random_state=0)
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


def ours(rows):
    start = time.perf_counter()
    ranker = ALS.fit_job(ALS.Config(), Job(rows=rows, threads=cores())).ranker
    middle = time.perf_counter()
    lists = ranker.lists(Query(np.arange(rows.n_users), rows, rows), K, cores())
    return [middle - start, time.perf_counter() - middle], lists.items


def theirs(rows):
    with TemporaryDirectory() as folder:
        save_npz(Path(folder, "rows.npz"), rows.matrix, compressed=False)
        subprocess.run(
            [Path(sys.argv[1]).absolute(), "-c", IMPLICIT, str(cores())], cwd=folder, check=True
        )
        with np.load(Path(folder, "found.npz")) as found:
            return found["seconds"], found["items"].astype(np.int64)


for path in sys.argv[2:]:
    parts = siftrec.load(path).under("published")
    rows, test = merged(parts.train, parts.valid), Holdout.of_test(parts)
    turns = [(ours(rows), theirs(rows)) for _ in range(ROUNDS)]
    for name, results in zip(("siftrec", "implicit"), zip(*turns, strict=True), strict=True):
        fit, ranking = np.min([seconds for seconds, _ in results], 0)
        ranks = test.ranks(results[0][1][test.users])
        ndcg = mean_metrics(test.targets.users, ranks, [K])[f"ndcg@{K}"]
        print(f"{Path(path).name}, {name}: fit {fit:.2f} s, lists {ranking:.2f} s, NDCG {ndcg:.4f}")
