"""A log of clicks whose truth is known.

Users and items each have a main genre and a second one. A true click picks a genre from the user's
mix, then an item by its share in that genre, which grows with its popularity. So the chance of a
true click is exactly `user_factors @ item_factors.T`, without that matrix ever being built.

With reviews, it also picks an aspect from the user's attention, and an item's share grows with its
quality on that aspect. There is then a factor for each pair of a genre and an aspect.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from siftrec.common import memory
from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices
from siftrec.data.mentions import Mention
from siftrec.data.options import SimulationOptions
from siftrec.data.simulated_reviews import appeal, planted_aspects, write_reviews

if TYPE_CHECKING:
    import pandas as pd

GENRES = 12
# The weights of a main genre, a second one, and all genres alike.
USER_MIX, ITEM_MIX = (0.65, 0.3, 0.05), (0.85, 0.13, 0.02)
# Medians in seconds. With this spread, nine in ten clicks fall on the right side of 10 seconds.
TRUE_DWELL, FALSE_DWELL, DWELL_SPREAD = 32.0, 3.2, 0.9
START, YEAR = 1_704_067_200, 366 * 86_400
BYTES_PER_ROW, BYTES_PER_ID = 150, 400
BYTES_PER_REVIEW, BYTES_PER_REVIEWED_ID = 1_000, 5_000


def planted_factors(options: SimulationOptions) -> tuple[np.ndarray, np.ndarray]:
    """Users × factors and items × factors. Row `n` belongs to the id `u{n}` or `i{n}`."""
    users = _draw_mixes(options.users, USER_MIX, stream(options.seed, "simulation", "users"))
    items = _draw_mixes(options.items, ITEM_MIX, stream(options.seed, "simulation", "items"))
    items *= _popularity(options)[:, None]
    if options.reviews:
        attention, quality = planted_aspects(options)
        users, items = _outer_by_row(users, attention), _outer_by_row(items, appeal(quality))
    return users, items / items.sum(axis=0)


def simulate(options: SimulationOptions | None = None) -> "pd.DataFrame":
    """Columns `user`, `item`, `dwell`, `time` and `liked`, which is false for a false click.

    With reviews, `rating` and `text` follow.
    """
    options = options or SimulationOptions()
    log, users, items = _draw_clicks(options)
    if not options.reviews:
        return log
    reviews = write_reviews(users, items, options)
    return log.assign(rating=reviews.stars, text=reviews.texts)


def planted_mentions(options: SimulationOptions) -> "pd.DataFrame":
    """What the reviews of `simulate(options)` say, as a table that `aspects=` takes."""
    log, users, items = _draw_clicks(options)
    reviews = write_reviews(users, items, options)
    columns = dict(zip(Mention._fields, zip(*reviews.mentions, strict=True), strict=True))
    return log[["user", "item"]].take(reviews.rows).reset_index(drop=True).assign(**columns)


def _draw_clicks(options: SimulationOptions) -> tuple["pd.DataFrame", Indices, Indices]:
    """Return the log, and the numbers of each row's user and item."""
    import pandas as pd

    size, ids = options.interactions, options.users + options.items
    for_reviews = BYTES_PER_REVIEW * size + BYTES_PER_REVIEWED_ID * ids if options.reviews else 0
    memory.require(BYTES_PER_ROW * size + BYTES_PER_ID * ids + for_reviews, "This simulation")
    random = stream(options.seed, "simulation", "clicks")
    false_clicks = round(options.noise * size)
    pairs = _draw_true_pairs(size - false_clicks, options, random)
    pairs = np.concatenate([pairs, _draw_false_pairs(false_clicks, pairs, options, random)])
    order = random.permutation(size)
    users, items = np.divmod(pairs[order], options.items)
    liked = order < size - false_clicks
    dwell = np.where(liked, TRUE_DWELL, FALSE_DWELL) * random.lognormal(0, DWELL_SPREAD, size)
    log = pd.DataFrame(
        {
            "user": pd.array([f"u{n}" for n in range(options.users)], "str").take(users),
            "item": pd.array([f"i{n}" for n in range(options.items)], "str").take(items),
            "dwell": dwell.round(1),
            "time": np.sort(random.integers(START, START + YEAR, size)),
            "liked": liked,
        }
    )
    return log, users, items


def _outer_by_row(genres: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    return (genres[:, :, None] * aspects[:, None, :]).reshape(len(genres), -1)


def _draw_mixes(
    count: int, weights: tuple[float, float, float], random: np.random.Generator
) -> np.ndarray:
    *favourites, spread = weights
    mixes = np.full((count, GENRES), spread / GENRES)
    for weight in favourites:
        mixes[np.arange(count), random.integers(GENRES, size=count)] += weight
    return mixes


def _popularity(options: SimulationOptions) -> np.ndarray:
    return stream(options.seed, "simulation", "popularity").lognormal(0, 1, options.items)


def _activity(options: SimulationOptions) -> np.ndarray:
    return stream(options.seed, "simulation", "activity").lognormal(0, 0.5, options.users)


def _draw_true_pairs(
    count: int, options: SimulationOptions, random: np.random.Generator
) -> Indices:
    users, items = planted_factors(options)
    users *= _activity(options)[:, None]

    def draw(size: int) -> Indices:
        sizes = random.multinomial(size, users.sum(axis=0) / users.sum())
        return np.concatenate(
            [
                _draw_pairs(users[:, factor], items[:, factor], clicks, random)
                for factor, clicks in enumerate(sizes)
                if clicks
            ]
        )

    return _draw_distinct(draw, count, np.empty(0, np.int64), random)


def _draw_false_pairs(
    count: int, taken: Indices, options: SimulationOptions, random: np.random.Generator
) -> Indices:
    users = _activity(options)
    items = _popularity(options) if options.noise_kind == "popular" else np.ones(options.items)
    return _draw_distinct(
        lambda size: _draw_pairs(users, items, size, random), count, taken, random
    )


def _draw_pairs(
    users: np.ndarray, items: np.ndarray, size: int, random: np.random.Generator
) -> Indices:
    """Draw users and items by these weights, and encode each pair as one number."""
    user, item = (
        np.repeat(np.arange(len(weights)), random.multinomial(size, weights / weights.sum()))
        for weights in (users, items)
    )
    return user * len(items) + random.permutation(item)


def _draw_distinct(
    draw: Callable[[int], Indices], count: int, taken: Indices, random: np.random.Generator
) -> Indices:
    """Draw `count` different pairs that are not among `taken`."""
    found = np.empty(0, np.int64)
    while (missing := count - len(found)) > 0:
        drawn = np.sort(draw(missing + count // 4 + 100))
        # A last number above every pair keeps each search inside the array.
        known = np.sort(np.concatenate([taken, found, [np.iinfo(np.int64).max]]))
        is_new = (np.diff(drawn, prepend=-1) > 0) & (known[np.searchsorted(known, drawn)] != drawn)
        found = np.concatenate([found, random.permutation(drawn[is_new])[:missing]])
    return found
