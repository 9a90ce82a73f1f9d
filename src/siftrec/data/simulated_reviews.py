"""Simulated reviews. Each user cares about three aspects, and each item has a quality on all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from siftrec.common.randomness import stream
from siftrec.data.interactions import Indices
from siftrec.data.mentions import Mention, cells
from siftrec.data.options import SimulationOptions

# Each aspect's own good and bad adjective. General lexicons lack many of them.
ASPECTS = {
    "battery": ("dependable", "feeble"),
    "blade": ("sharp", "blunt"),
    "button": ("responsive", "mushy"),
    "cable": ("durable", "brittle"),
    "case": ("roomy", "cramped"),
    "color": ("vivid", "faded"),
    "cushion": ("plush", "lumpy"),
    "design": ("elegant", "clunky"),
    "fabric": ("breathable", "scratchy"),
    "frame": ("sturdy", "flimsy"),
    "handle": ("sturdy", "flimsy"),
    "hinge": ("smooth", "creaky"),
    "lid": ("airtight", "leaky"),
    "manual": ("helpful", "confusing"),
    "motor": ("powerful", "noisy"),
    "packaging": ("neat", "wasteful"),
    "price": ("affordable", "steep"),
    "screen": ("crisp", "blurry"),
    "software": ("intuitive", "buggy"),
    "speaker": ("crisp", "tinny"),
    "strap": ("durable", "flimsy"),
    "tripod": ("sturdy", "wobbly"),
    "warranty": ("generous", "stingy"),
    "zipper": ("smooth", "sticky"),
}
GENERAL = (("good", "bad"), ("great", "poor"), ("excellent", "terrible"), ("nice", "awful"))
PLAIN = (
    "the {aspect} is {opinion}",
    "the {aspect} is really {opinion}",
    "the {aspect} was {opinion}",
    "the {aspect} seems {opinion}",
    "its {aspect} is rather {opinion}",
    "I think the {aspect} is {opinion}",
    "I found the {aspect} {opinion}",
    "it has a really {opinion} {aspect}",
    "{opinion} {aspect}",
    "the {aspect} on mine is {opinion}",
)
NEGATED = ("the {aspect} is not {opinion}", "the {aspect} isn't {opinion} at all")
ASIDES = (
    "I bought this last month.",
    "It arrived on Tuesday.",
    "I got it for my sister.",
    "We use it every day.",
    "This is my second one.",
    "I have had it since March.",
)
ATTENTION = (0.5, 0.3, 0.2)
# An item's appeal on an aspect is exp(PULL × quality), where quality is standard normal.
PULL = 1.5
# The chance to mention: the aspect that drew the user most, their other two, and one at random.
MENTIONED = (1.0, 0.6, 0.6, 0.3)
# A mention is praise where the quality, as this reviewer felt it, is above the bar.
BAR, DISAGREEMENT = -0.2, 0.4


def _clauses(aspect: str, is_praise: bool) -> Iterator[tuple[str, Mention]]:
    """Yield the ways to praise or criticise an aspect. Half use its own adjectives."""
    for good, bad in (*GENERAL, *[ASPECTS[aspect]] * len(GENERAL)):
        meant, opposite = (good, bad) if is_praise else (bad, good)
        for forms, opinion in ((PLAIN, meant), (NEGATED, opposite)):
            mention = Mention(aspect, opinion, 1.0 if is_praise else -1.0)
            yield from ((form.format(aspect=aspect, opinion=opinion), mention) for form in forms)


@dataclass(frozen=True)
class Reviews:
    stars: Indices
    texts: list[str]
    rows: Indices
    """The review of each mention."""
    mentions: np.ndarray


def planted_aspects(options: SimulationOptions) -> tuple[np.ndarray, np.ndarray]:
    """Attention, users × aspects, and quality, items × aspects, in the order of `ASPECTS`."""
    attention = np.zeros((options.users, len(ASPECTS)))
    attention[:, : len(ATTENTION)] = ATTENTION
    attention = stream(options.seed, "simulation", "attention").permuted(attention, axis=1)
    size = options.items, len(ASPECTS)
    return attention, stream(options.seed, "simulation", "quality").normal(size=size)


def appeal(quality: np.ndarray) -> np.ndarray:
    return np.exp(PULL * quality)


def write_reviews(users: Indices, items: Indices, options: SimulationOptions) -> Reviews:
    """Write a review of each pair. Its stars are 3, plus twice its mean sentiment, plus noise."""
    random = stream(options.seed, "simulation", "reviews")
    attention, quality = planted_aspects(options)
    rows, aspects = _draw_mentions(users, items, attention, quality, random)
    is_praise = random.normal(quality[items[rows], aspects], DISAGREEMENT) > BAR
    wordings, mentions = _phrase_book()
    chosen = aspects, is_praise.astype(int), random.integers(wordings.shape[2], size=len(rows))
    counts = np.bincount(rows)
    mood = np.bincount(rows, 2.0 * is_praise - 1) / counts
    stars = random.normal(3 + 2 * mood, 0.5).round().clip(1, 5).astype(np.int64)
    return Reviews(
        stars, _join_clauses(wordings[chosen], is_praise, counts, random), rows, mentions[chosen]
    )


def _draw_mentions(
    users: Indices,
    items: Indices,
    attention: np.ndarray,
    quality: np.ndarray,
    random: np.random.Generator,
) -> tuple[Indices, Indices]:
    """Return each mention's review and aspect. A review names no aspect twice."""
    cared = attention.nonzero()[1].reshape(len(attention), -1)[users]
    pull = attention[users[:, None], cared] * appeal(quality[items[:, None], cared])
    cared = np.take_along_axis(cared, np.argsort(-pull, axis=1), axis=1)
    other = random.integers(len(ASPECTS), size=(len(users), 1))
    is_said = random.random((len(users), len(MENTIONED))) < MENTIONED
    is_said[:, -1] &= (cared != other).all(axis=1)
    return is_said.nonzero()[0], np.hstack([cared, other])[is_said]


@cache
def _phrase_book() -> tuple[np.ndarray, np.ndarray]:
    """Clauses and their `Mention`s, each by aspect, praise and wording."""
    entries: list[tuple[str, Mention]] = [
        entry
        for aspect in ASPECTS
        for praise in (False, True)
        for entry in _clauses(aspect, praise)
    ]
    wordings, mentions = (cells(c).reshape(len(ASPECTS), 2, -1) for c in zip(*entries, strict=True))
    return wordings, mentions


def _join_clauses(
    said: np.ndarray, is_praise: np.ndarray, counts: Indices, random: np.random.Generator
) -> list[str]:
    """Some clauses run on with "and" or "but", and half of the reviews end with an aside."""
    bounds = np.concatenate([[0], np.cumsum(counts)])
    runs_on = random.random(len(said)) < 0.35
    runs_on[bounds[1:] - 1] = False
    links = np.where(is_praise == np.roll(is_praise, -1), " and ", ", but ")
    pieces = [
        (clause if follows else clause[0].upper() + clause[1:]) + end
        for clause, follows, end in zip(
            said, np.roll(runs_on, 1), np.where(runs_on, links, ". ").tolist(), strict=True
        )
    ]
    asides = random.choice(cells([*ASIDES, *[""] * len(ASIDES)]), len(counts))
    return [
        ("".join(pieces[start:end]) + aside).rstrip()
        for (start, end), aside in zip(pairwise(bounds.tolist()), asides, strict=True)
    ]
