"""Choosing which noun phrases are aspects, and naming them."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from siftrec.reviews.corrections import VAGUE
from siftrec.reviews.lexicons import load_opinions, load_tags, load_valences, singularise
from siftrec.reviews.patterns import Candidate

MIN_USES = 3
JUDGED_SHARE = 0.04
"""A noun with an opinion less often than this is usually in an idiom, or is a mistagged verb."""
COMPOUND_SHARE = 1 / 20_000
"""A compound that is a smaller share of all phrases is shortened to its last nouns."""


@dataclass(frozen=True)
class Vocabulary:
    heads: frozenset[str]
    """The singular nouns that can end an aspect."""
    compounds: frozenset[str]
    """The aspects of two or three nouns, such as "battery life"."""

    @classmethod
    def fit(cls, candidates: Counter[Candidate]) -> Self:
        """Keep frequent nouns that attract opinions, except names, adjectives and vague words."""
        phrases = {c: c.phrase.split() for c in candidates if c.phrase}
        seen = Counter[str]()
        for candidate, nouns in phrases.items():
            for noun in nouns:
                seen[noun] += candidates[candidate]
        as_adjective = Counter[str]()
        for candidate in candidates.keys() - phrases.keys():
            as_adjective[candidate.opinion] += candidates[candidate]
        singulars = {noun: singularise(noun, seen) for noun in seen}
        uses, judged, capitalised = Counter[str](), Counter[str](), Counter[str]()
        for candidate, nouns in phrases.items():
            head, count = singulars[nouns[-1]], candidates[candidate]
            uses[head] += count
            judged[head] += count * (candidate.opinion in load_opinions())
            capitalised[head] += count * candidate.is_capitalised
        common = {
            noun: head
            for noun, head in singulars.items()
            if len(head) > 2
            and head not in VAGUE
            and as_adjective[noun] <= seen[noun] / 2
            and capitalised[head] <= uses[head] / 2
            and not (load_tags().get(head, "").startswith("JJ") and head in load_valences())
        }
        heads = frozenset(
            head
            for head in common.values()
            if uses[head] >= MIN_USES and judged[head] >= JUDGED_SHARE * uses[head]
        )
        compounds = Counter[str]()
        for candidate, nouns in phrases.items():
            for first in range(len(nouns) - 1):
                if all(noun in common for noun in nouns[first:]):
                    compound = " ".join([*nouns[first:-1], common[nouns[-1]]])
                    compounds[compound] += candidates[candidate]
        minimum = COMPOUND_SHARE * uses.total()
        return cls(heads, frozenset(name for name, count in compounds.items() if count >= minimum))

    def find_aspect(self, phrase: str) -> str:
        """Return the aspect that a phrase names, or an empty string."""
        *before, noun = phrase.split(" ")
        if (head := singularise(noun, self.heads)) not in self.heads:
            return ""
        names = (" ".join([*before[first:], head]) for first in range(len(before)))
        return next((name for name in names if name in self.compounds), head)
