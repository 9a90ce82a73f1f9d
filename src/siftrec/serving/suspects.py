"""The training rows that are likeliest to be noise."""

from typing import Any

import numpy as np
import pandas as pd

from siftrec.common.compiled import compiled
from siftrec.common.component import Spec
from siftrec.common.console import note, progress_bars
from siftrec.common.randomness import stream
from siftrec.common.threads import cores
from siftrec.data.interactions import Indices, Interactions
from siftrec.data.output import as_frame
from siftrec.evaluation.metrics import auc
from siftrec.fitting.recipe import Recipe
from siftrec.models.estimator import ClosedForm, Job
from siftrec.models.itemknn import ItemKNN
from siftrec.models.registry import MODELS
from siftrec.models.weighting import WeighsRows
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import Ranker, in_blocks
from siftrec.scoring.saved import Saved

SUSPECT_COLUMNS = ["user", "item", "suspicion"]
FOLDS = 5


def suspects(saved: Saved) -> pd.DataFrame:
    rows, suspicion = saved.ranker.rows, saved.suspicion
    if suspicion is None:
        model, rows = _solver(saved, rows)
        note(
            f"Suspicion is the share of items that {model.name} ranks at least as high as the "
            "row's, when it is solved without that row."
        )
        suspicion = _left_out_places(Recipe(model), rows)
    else:
        note(f"Suspicion is as {saved.card.chosen.method} measured it at the end of training.")
    popularity = rows.item_counts[rows.items]
    order = np.lexsort((popularity, -suspicion))
    users, items = saved.users.ids[rows.users[order]], saved.items.ids[rows.items[order]]
    table = as_frame(dict(zip(SUSPECT_COLUMNS, (users, items, suspicion[order]), strict=True)))
    if rows.clean is None or rows.clean.all():
        flags = "--clean and --negative none" if len(saved.negatives) else "--clean"
        note(f"No row is marked as noisy, so this order is untested. Fit with {flags} to test it.")
        return table
    own, plain = auc(suspicion, ~rows.clean), auc(-popularity, ~rows.clean)
    table.attrs = {"auc": own, "unpopularity_auc": plain}
    note(
        f"AUC for the {(~rows.clean).sum():,} of {len(rows):,} rows that fail --clean: {own:.3f}. "
        f"Item unpopularity alone has {plain:.3f}, and chance 0.5."
    )
    return table


def _solver(saved: Saved, rows: Interactions) -> tuple[Spec[Any], Interactions]:
    """The model that judges the rows. It is `itemknn` if the file lacks what its own would need."""
    if network := getattr(saved.ranker.scorer, "model", None):
        return Spec(type(network), network.config), network.history
    # A blend's members may favour a user's latest items, which would make old rows suspect.
    card = saved.card
    name, options = (
        (card.baseline["model"], card.baseline["options"])
        if card.baseline
        else (card.model, card.model_options)
    )
    if card.built_in and issubclass(cls := MODELS.find(name), ClosedForm):
        spec: Spec[Any] = Spec.of(cls, **options)
        is_by_age = card.baseline and issubclass(cls, WeighsRows) and cls.needs_times
        if not (is_by_age or cls.obstacle(spec.config, rows)):
            return spec, rows
    return Spec.of(ItemKNN), rows


def _left_out_places(recipe: Recipe, rows: Interactions) -> np.ndarray:
    """A solved model can memorise a row, so each is judged by a copy solved without its fold."""
    recipe.check(rows)
    folds, threads = stream("suspicion folds").permutation(len(rows)) % FOLDS, cores()
    places = np.zeros(len(rows), np.float32)
    with progress_bars() as bars:
        for fold in bars.track(
            range(FOLDS if len(rows) > 1 else 0), description="Leaving rows out"
        ):
            ranker = recipe.fit(Job(rows=rows.take(folds != fold), threads=threads)).ranker
            places[folds == fold] = _places(ranker, rows.take(folds == fold), threads)
    return places / rows.n_items


def _places(ranker: Ranker, rows: Interactions, threads: int) -> np.ndarray:
    places = np.zeros(len(rows), np.int64)

    def count(users: Indices) -> None:
        scores = ranker.scorer.scores(Query(users, ranker.rows, rows))
        _count_as_high(scores, users, rows.offsets, rows.items, places)

    in_blocks(count, (np.flatnonzero(rows.user_counts),), ranker.scorer, rows.n_items, threads)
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
