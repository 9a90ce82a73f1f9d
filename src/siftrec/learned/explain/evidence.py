"""What some training reviews say about an aspect: counts, and a sentence that shows it."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from siftrec.common.text import printable
from siftrec.data.interactions import Interactions
from siftrec.data.mentions import Mention
from siftrec.reviews.tagging import MARKUP, UNREAD

SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+|(?<=[a-z)][.!?])(?=[A-Z])")
IDEAL_LENGTH, MAX_LENGTH = 60, 200
"""In characters. A longer sentence is not quoted, since cutting it could lose a "not"."""


@dataclass(frozen=True)
class ReviewEvidence:
    mentions: int
    praise: int
    blame: int
    quote: str | None

    @classmethod
    def of(cls, reviews: Interactions, aspect: str, takes_side: bool = True) -> Self:
        """Count the aspect's mentions. With `takes_side`, the quote has the prevailing sign."""
        assert reviews.mentions is not None
        said = [[m for m in review if m.aspect == aspect] for review in reviews.mentions]
        signs = [np.sign(mention.sentiment) for review in said for mention in review]
        side = np.sign(sum(signs))
        # A sign that rests on no opinion word is often wrong. But some files have no such words.
        needs_word = side and any(m.opinion for review in reviews.mentions for m in review)
        quotes = list[tuple[bool, int, str]]()
        for row, review in enumerate(said):
            others = [m for m in review if takes_side and np.sign(m.sentiment) != side]
            wanted = [m for m in review if m not in others]
            wanted = [m for m in wanted if m.opinion or not (takes_side and needs_word)]
            if wanted and reviews.texts is not None:
                quotes += _find_quotes(reviews.texts[row], wanted, others)
        return cls(len(signs), signs.count(1), signs.count(-1), min(quotes)[-1] if quotes else None)

    @property
    def balance(self) -> int:
        return self.praise - self.blame


def _find_quotes(
    text: str, wanted: list[Mention], others: list[Mention]
) -> Iterator[tuple[bool, int, str]]:
    """Yield the sentences that contain the wanted mentions, after two keys that sort them.

    Mentions do not record their sentence, so a sentence that could hold one of `others` is skipped.
    """
    plain = UNREAD.sub(" ", MARKUP.sub("\n", html.unescape(text)))
    for part in SENTENCE_END.split(plain):
        sentence = " ".join(printable(part).split())
        if len(sentence) > MAX_LENGTH:
            continue
        for mention in wanted:
            rivals = (other for other in others if other.opinion or not mention.opinion)
            if _may_hold(sentence, mention) and not any(_may_hold(sentence, r) for r in rivals):
                yield not mention.opinion, abs(len(sentence) - IDEAL_LENGTH), sentence


def _may_hold(sentence: str, mention: Mention) -> bool:
    singular_or_plural = re.sub("y$", "(?:y|ie)", re.escape(mention.aspect)) + "(?:e?s)?"
    patterns = [singular_or_plural, *filter(None, [re.escape(mention.opinion)])]
    return all(re.search(rf"(?<!\w){p}(?!\w)", sentence, re.IGNORECASE) for p in patterns)
