"""Extracting mentions of aspects from English reviews."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from siftrec.data.interactions import Interactions
from siftrec.data.mentions import Mention, cells
from siftrec.reviews.patterns import Candidate, parse_clauses
from siftrec.reviews.polarity import Use, get_sign, learn_polarities
from siftrec.reviews.vocabulary import Vocabulary

ParsedReview = tuple[Candidate, ...]

_extracted: WeakKeyDictionary[Interactions, Interactions] = WeakKeyDictionary()


def with_mentions(train: Interactions) -> Interactions:
    """Add mentions to these rows, with an extractor that is fitted on them alone."""
    if train.mentions is not None:
        return train
    if train not in _extracted:
        assert train.texts is not None
        reviews = parse_reviews(train.texts)
        mentions = Extractor.fit(reviews, train.signal).extract(reviews)
        _extracted[train] = replace(train, mentions=cells(mentions))
    return _extracted[train]


def parse_reviews(texts: Iterable[str]) -> list[ParsedReview]:
    """Parse each review. This is the slow step, so fitting and extracting share its result."""
    stored: dict[Candidate, Candidate] = {}  # Equal candidates share one object, to save memory.
    return [
        tuple(stored.setdefault(c, c) for _, found in parse_clauses(text) for c in found)
        for text in texts
    ]


@dataclass(frozen=True)
class Extractor:
    vocabulary: Vocabulary
    polarities: dict[Use, int]

    @classmethod
    def fit(cls, reviews: list[ParsedReview], signal: np.ndarray | None = None) -> Self:
        vocabulary = Vocabulary.fit(Counter(chain.from_iterable(reviews)))
        name = cache(vocabulary.find_aspect)
        uses = (
            {
                (name(c.phrase), c.opinion)
                for c in review
                if c.opinion and not c.negated and (name(c.phrase) or not c.phrase)
            }
            for review in reviews
        )
        return cls(vocabulary, learn_polarities(uses, signal))

    def extract(self, reviews: Iterable[ParsedReview]) -> Iterator[tuple[Mention, ...]]:
        mention = cache(self.to_mention)
        return (tuple(filter(None, map(mention, review))) for review in reviews)

    def to_mention(self, candidate: Candidate) -> Mention | None:
        """The sentiment is that of the opinion word if there is one, or else of the clause."""
        if not (aspect := self.vocabulary.find_aspect(candidate.phrase)):
            return None
        if sign := get_sign(self.polarities, aspect, candidate.opinion):
            return Mention(aspect, candidate.opinion, float(-sign if candidate.negated else sign))
        return Mention(aspect, "", float(candidate.tone))
