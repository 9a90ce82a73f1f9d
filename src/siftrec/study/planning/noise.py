"""Add false interactions to a split, to measure how methods cope as noise grows."""

from dataclasses import replace

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.data.interactions import Interactions, Stance
from siftrec.data.mentions import cells
from siftrec.data.sampling import unseen_items
from siftrec.data.split import Split


def with_noise(split: Split, rate: float, highest: float) -> Split:
    """Add random pairs to the split until they make up `rate` of its train and validation rows.

    The pairs come from a pool that is drawn for the sweep's `highest` rate. The whole pool is new
    to the data and is hidden from test lists, so every rate has the same targets and candidates.
    """
    n_items = split.under("strict").train.n_items
    taken = split.everything().only_pairs()
    taken = taken.take(taken.items < n_items)
    noisy, pools = [], []
    for name, part in (("train", split.train), ("valid", split.valid)):
        if part.clean is None:
            part = replace(part, clean=np.ones(len(part), bool))
        rng, pool = stream("injected noise", name), part.take(np.arange(0))
        while missing := _count_false_rows(part, highest) - len(pool):
            taken = taken.resized(taken.n_users, n_items)
            has_room = np.flatnonzero(taken.user_counts[part.users] < n_items)
            if not len(has_room):
                raise SiftrecError(f"{split.name} has too few unused pairs for that much noise.")
            false = _make_false_rows(part.take(rng.choice(has_room, missing)), taken, rng)
            pool, taken = pool.union(false), taken.union(false)
        noisy.append(
            part.union(pool.take(rng.permutation(len(pool)) < _count_false_rows(part, rate)))
        )
        pools.append(pool)
    name, hidden = f"{split.name} + {rate * 100:g}% noise", pools[0].union(pools[1])
    return replace(
        split, name=name, train=noisy[0], valid=noisy[1], hidden=hidden.without_reviews()
    )


def _count_false_rows(part: Interactions, rate: float) -> int:
    return round(len(part) * rate / (1 - rate))


def _make_false_rows(
    like: Interactions, taken: Interactions, rng: np.random.Generator
) -> Interactions:
    """Keep these rows' users and times, but give them unseen items and no signal or review."""
    return replace(
        like.as_positives(),
        items=unseen_items(like.users, taken, rng),
        signal=None if like.signal is None else np.full_like(like.signal, np.nan),
        clean=np.zeros(len(like), bool),
        stances=None if like.stances is None else np.full_like(like.stances, Stance.CHOSEN),
        texts=None if like.texts is None else cells([""] * len(like)),
        mentions=None if like.mentions is None else cells([()] * len(like)),
    )
