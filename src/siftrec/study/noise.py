"""Adding false interactions to a split, to see how methods fare as noise grows."""

from dataclasses import replace

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.core.sampling import unseen_items
from siftrec.data.interactions import Interactions
from siftrec.data.split import Split


def with_noise(split: Split, rate: float) -> Split:
    """The split with random pairs added, until they are `rate` of train and of validation.

    Users get them in proportion to their rows. None is a pair of any part, so the test targets are
    the same at every rate.
    """
    known = split.under("strict").train
    taken = split.train.union(split.valid).union(split.test)
    taken = taken.take(taken.items < known.n_items).resized(taken.n_users, known.n_items)
    parts = {}
    for name, part in (("train", split.train), ("valid", split.valid)):
        rng, count = stream("injected noise", name), round(len(part) * rate / (1 - rate))
        noisy = part
        if part.clean is None:
            noisy = replace(part, clean=np.ones(len(part), bool))
        while missing := len(part) + count - len(noisy):
            has_room = np.flatnonzero(taken.user_counts[part.users] < taken.n_items)
            if not len(has_room):
                raise SiftrecError(f"{split.name} has too few unused pairs for {rate:.0%} noise.")
            false = _false_rows(part.take(np.sort(rng.choice(has_room, missing))), taken, rng)
            noisy = noisy.union(false)
            taken = taken.union(false).resized(taken.n_users, taken.n_items)
        parts[name] = noisy
    name = f"{split.name} + {rate * 100:g}% noise"
    return replace(split, name=name, train=parts["train"], valid=parts["valid"])


def _false_rows(like: Interactions, taken: Interactions, rng: np.random.Generator) -> Interactions:
    """These rows' users and times, with other items and no signal."""
    return replace(
        like,
        items=unseen_items(like.users, taken, rng),
        signal=None if like.signal is None else np.full_like(like.signal, np.nan),
        clean=np.zeros(len(like), bool),
    )
