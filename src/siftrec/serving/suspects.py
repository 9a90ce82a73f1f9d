"""The training rows that are likeliest to be noise."""

import numpy as np
import pandas as pd
import torch

from siftrec.common import memory
from siftrec.common.compiled import compiled
from siftrec.common.console import note, progress_bars
from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices, Interactions
from siftrec.evaluation.metrics import auc
from siftrec.fitting.auto.blend import Blend
from siftrec.learned.model import Solved
from siftrec.learned.training.isolation import isolated
from siftrec.scoring.ranking import CPU_BLOCK, Ranker
from siftrec.scoring.saved import Saved

SUSPECT_COLUMNS = ["user", "item", "suspicion"]
FOLDS = 5


def suspects(saved: Saved) -> pd.DataFrame:
    model, rows, suspicion = saved.model, saved.model.history, saved.suspicion
    if suspicion is None:
        if isinstance(model, Blend):
            # Its members may favour a user's latest items, which would make old rows suspect.
            model = model.config.yardstick.spec.build(rows)
        assert isinstance(model, Solved)
        note(
            f"Suspicion is the share of items that {model.name} ranks at least as high as the "
            "row's, when it is solved without that row."
        )
        suspicion = _left_out_places(model)
    else:
        note(f"Suspicion is as {saved.card.chosen.method} measured it at the end of training.")
    popularity = rows.item_counts[rows.items]
    order = np.lexsort([popularity, -suspicion])
    users, items = saved.users.ids[rows.users[order]], saved.items.ids[rows.items[order]]
    table = pd.DataFrame(dict(zip(SUSPECT_COLUMNS, (users, items, suspicion[order]), strict=True)))
    if rows.clean is None or rows.clean.all():
        flags = "--clean and --negative none" if saved.negatives else "--clean"
        note(f"No row is marked as noisy, so this order is untested. Fit with {flags} to test it.")
        return table
    own, plain = auc(suspicion, ~rows.clean), auc(-popularity, ~rows.clean)
    table.attrs = {"auc": own, "unpopularity_auc": plain}
    note(
        f"AUC for the {(~rows.clean).sum():,} of {len(rows):,} rows that fail --clean: {own:.3f}. "
        f"Item unpopularity alone has {plain:.3f}, and chance 0.5."
    )
    return table


def _left_out_places(model: Solved) -> np.ndarray:
    """A solved model can memorise a row, so each is judged by a copy solved without its fold."""
    rows = model.history
    memory.require(model.memory(model.config, rows), f"Solving {model.name} again")
    folds = stream("suspicion folds").permutation(len(rows)) % FOLDS
    places = np.zeros(len(rows), np.float32)
    with isolated(), progress_bars() as bars:
        for fold in bars.track(
            range(FOLDS if len(rows) > 1 else 0), description="Leaving rows out"
        ):
            without = type(model)(model.config, rows.take(folds != fold))
            without.solve()
            places[folds == fold] = _places(without.eval().ranker(), rows.take(folds == fold))
    return places / rows.n_items


def _places(ranker: Ranker, rows: Interactions) -> np.ndarray:
    places, users = np.zeros(len(rows), np.int64), np.flatnonzero(rows.user_counts)
    size = max(CPU_BLOCK // rows.n_items, 1)
    for block in np.split(users, range(size, len(users), size)) if len(users) else []:
        scores = ranker(torch.from_numpy(block)).float().contiguous().numpy()
        _count_as_high(scores, block, rows.offsets, rows.items, places)
    return places


@compiled
def _count_as_high(
    scores: np.ndarray, users: Indices, offsets: Indices, items: Indices, counts: Indices
) -> None:
    for place, user in enumerate(users):
        for row in range(offsets[user], offsets[user + 1]):
            own, count = scores[place, items[row]], np.int32(0)
            for item in range(scores.shape[1]):
                count += scores[place, item] >= own
            counts[row] = count
