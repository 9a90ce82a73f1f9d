"""Each hot loop's time, beside the least that this machine's arithmetic and memory allow.

The arithmetic limit is a large matrix product's rate. The memory limit is the rate of a copy within
as many bytes as the loop works in, so that both meet the same cache.
"""

import numpy as np
import torch
from epochs import recipe_of

import siftrec
from siftrec.common.randomness import stream
from siftrec.learned.batches import with_negatives
from siftrec.learned.kernels.dense import matmul
from siftrec.learned.kernels.optimiser import adam
from siftrec.learned.kernels.sparse import add_product, entry_dots, entry_sums
from siftrec.learned.run import Run
from siftrec.learned.table import Table
from siftrec.learned.training.isolation import isolated
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import top_k
from speed.stopwatch import seconds

DIM, BATCH, ROW = 32, 1024, 4 * 32
SHAPE = {"users": 1000, "items": 1700, "interactions": 100_000}


def loops(repeats):
    def best(action):
        return min(seconds(action) for _ in range(repeats))

    def copy_rate(size):
        halves = torch.ones(2, size // 8).numpy()
        times = max(1, 2**22 // size)
        return size * times / best(lambda: [np.copyto(*halves) for _ in range(times)])

    train = siftrec.load(siftrec.simulate(**SHAPE), split="random").train
    with isolated():
        square = np.ones((768, 768), np.float32)
        peak, found = 2 * 768**3 / best(lambda: square @ square), []
        for name, action, operations, moved, size in _loops(train):
            action()
            rate = copy_rate(size)
            limits = {"arithmetic": operations / peak, "memory": moved / rate}
            bound = max(limits, key=limits.get)
            found.append(
                {"name": name, "seconds": best(action), "least": limits[bound], "bound": bound}
                | {"rate": peak if bound == "arithmetic" else rate}
            )
            yield {"loops": found}


def _loops(train):
    """A name, an action, its operations, the bytes that it reads and writes, and those it is in."""
    n, n_users, n_items, rng = len(train), train.n_users, train.n_items, stream("limits")
    users, items = torch.from_numpy(train.users), torch.from_numpy(train.items)
    left, right, values = torch.randn(n_users, DIM), torch.randn(n_items, DIM), torch.ones(n)
    tables, scores = ROW * (n_users + n_items), matmul(left, right.T)

    def sample():
        return with_negatives(train, train, rng, pairwise=False).shuffled(rng)

    yield "Drawing and shuffling an epoch", sample, 0, 2 * n * 3 * 28, 2 * n * 2 * 28

    table, rows = Table(n_items, DIM, scale=1), sample().items.split(BATCH)
    optimiser = adam(table, 1e-3)
    distinct, grad = sum(len(part.unique()) for part in rows), torch.randn(BATCH, DIM)

    @torch.enable_grad()
    def read_and_update():
        for part in rows:
            table(part).grad = grad[: len(part)]
            optimiser.step()

    # A distinct row's weight and moments are read and written twice: to catch up, and to step.
    moved = ROW * (12 * distinct + 5 * 2 * n)
    yield "Adam, an epoch of one table", read_and_update, 20 * DIM * distinct, moved, 2 * tables

    offsets, product = torch.from_numpy(train.offsets), 2 * DIM * n
    for name, action, rows_moved in (
        ("LightGCN's product", lambda: add_product(left, offsets, items, values, right), 1),
        ("CDAE's decoding", lambda: entry_dots(left, right, users, items), 1),
        ("CDAE's gradient", lambda: entry_sums(values, left, items, users, n_items), 2),
    ):
        yield name, action, product, n * (rows_moved * ROW + 16), tables

    size, everyone = 4 * scores.numel(), Query(np.arange(n_users), train, train)
    yield "Scoring all items", lambda: matmul(left, right.T), size * DIM // 2, size, size
    for k in (20, 100):
        yield f"Top {k}", lambda k=k: top_k(scores.numpy(), everyone, k), 0, size, size

    weights = 256 * 128 + 128 * 64 + 64 * 32
    batch = next(sample().split(BATCH))
    for name, operations, width in (("gmf", 9 * DIM, DIM), ("neumf", 6 * weights, 5 * DIM)):
        recipe = recipe_of(name)
        method = recipe.method.build(run := Run(recipe.model.build(train), 0, 1))
        method.begin(run.phase)
        step = torch.enable_grad()(lambda method=method: method.step(batch))
        moved = 4 * width * (12 * len(batch.users.unique()) + 12 * len(batch.items.unique()))
        yield f"A whole step of {name}", step, operations * BATCH, moved, 3 * tables * width // DIM

    pairs = int((train.user_counts**2).sum())
    ease, knn = (recipe_of(name).model.build(train) for name in ("ease", "itemknn"))
    yield "Solving EASE", ease.solve, n_items**3, 10 * pairs, 4 * n_items**2
    yield "Solving item kNN", knn.solve, 3 * pairs, 28 * pairs, 20 * n
