"""Finding noun phrases and their opinion words. Nothing here is fitted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from siftrec.reviews.corrections import split_words
from siftrec.reviews.lexicons import load_opinions, load_tags, load_valences
from siftrec.reviews.tagging import Tagged, tag

# Every repeat is bounded, so time is linear even in text without punctuation.
SENTENCE = re.compile(r"[^.]{1,120}")
CLAUSE = re.compile(r"[^|]+")
PHRASE = re.compile(r"N{1,3}(?!N)")
NEGATION = re.compile(r"X[^.,&|X]{1,4}")
WISHED = re.compile(r"[^.,&|X]{1,6}")
PREDICATE = re.compile(
    r"(?:(?:[&,]D?N{1,3}){0,2}(?:I[DQ]?J?N{1,3})?[RXTHS]{0,3}[LVHX][LRXD]{0,4}|R?(?=J(?![NJ])))"
    r"([JG])(?:[,&]R?(J))?"
)
"""After a phrase: "(and the neck) (of this bass) are not very good (and light)"."""
VERB = re.compile(r"[RXTH]{0,3}([VGL])(?:R?(R))?")
"""After a phrase: "broke", "works very well"."""
BEFORE = re.compile(r"(?:(V)[DQ]?R?)?(?:([JG])[,&]?)?([JG])?$")
"""Before a phrase: "(love the) (warm,) (clear)"."""
GRADED = re.compile(r"[LR]X?(J)(?!N)")
"""An evaluative adjective, with or without a noun: "is sturdy", "very sturdy"."""

WISHES = split_words("wish wished should could")
AS_NOUN, WHEN_NEGATED = 0.5, -0.7
"""A word's valence is multiplied by these when it is a noun, and when it is negated."""
TOO, DENIAL = -0.5, -0.15
"""The valences of "too" anything, and of a denial with no opinion in it: "does not charge"."""


class Candidate(NamedTuple):
    phrase: str
    """Up to three nouns. It is empty where only an evaluative adjective is recorded."""
    opinion: str
    """The word that describes the phrase, if any. It may be neutral, as "electric" is."""
    negated: bool = False
    tone: int = 0
    """The sign of the rest of the clause, or failing that of the sentence."""
    is_capitalised: bool = False


def parse_clauses(review: str) -> Iterator[tuple[list[str], list[Candidate]]]:
    """Yield each clause's words as written, and its candidate mentions."""
    text = tag(review)
    negated = _find_negated(text)
    for sentence in SENTENCE.finditer(text.tags):
        valences = _find_valences(text, range(*sentence.span()), negated)
        for clause in CLAUSE.finditer(text.tags, *sentence.span()):
            words = text.written[slice(*clause.span())]
            yield words, _find_phrases(text, clause, valences, negated)


def _find_negated(text: Tagged) -> set[int]:
    """Return the positions of words that are negated, or only wished for."""
    _, words, tags = text
    places = set[int]()
    for scope in NEGATION.finditer(tags):
        start, end = scope.span()
        is_praise = words[start - (words[start] == "not")].startswith(("can", "could")) and any(
            load_tags().get(word) == "JJR" for word in words[start:end]
        )  # "could not be happier"
        if words[start + 1] != "only" and not is_praise:
            places.update(range(start + 1, end))
    for at, word in enumerate(words):
        if word in WISHES and (wish := WISHED.match(tags, at + 1)):
            places.update(a for a in range(*wish.span()) if load_valences().get(words[a], 0) > 0)
    return places


def _find_valences(text: Tagged, sentence: range, negated: set[int]) -> dict[int, float]:
    """Return the valence of each word that has one, by its position."""
    _, words, tags = text
    known, valences = load_valences(), {}
    for at in sentence:
        if tags[at] == "X":
            scope = (a for a in range(at + 1, at + 5) if a in negated)
            if at + 1 in negated and not any(words[a] in known for a in scope):
                valences[at] = DENIAL
        elif tags[at] == "J" and at and words[at - 1] == "too" and at not in negated:
            valences[at] = TOO
        elif valence := known.get(words[at]):
            valence *= AS_NOUN if tags[at] == "N" else 1
            valences[at] = valence * WHEN_NEGATED if at in negated else valence
    return valences


def _find_phrases(
    text: Tagged, clause: re.Match[str], valences: dict[int, float], negated: set[int]
) -> list[Candidate]:
    (written, words, tags), (start, end) = text, clause.span()
    adjectives = (graded.start(1) for graded in GRADED.finditer(tags, start, end))
    found = [Candidate("", words[at], at in negated) for at in adjectives if words[at - 1] != "too"]
    near = sum([valence for at, valence in valences.items() if start <= at < end])
    for phrase in PHRASE.finditer(tags, start, end):
        first, last = phrase.span()
        own = sum([valences[at] for at in range(first, last) if at in valences])
        tone = near - own or sum(valences.values()) - own
        at = _find_opinion(text, phrase)
        opinion = "" if at is None else words[at]
        if at and words[at - 1] == "too" and at not in negated:
            opinion = f"too {opinion}"
        is_capitalised = last > 1 and tags[last - 2] != "." and written[last - 1].istitle()
        nouns, sign = " ".join(words[first:last]), (tone > 0) - (tone < 0)
        found.append(Candidate(nouns, opinion, at in negated, sign, is_capitalised))
    return found


def _find_opinion(text: Tagged, phrase: re.Match[str]) -> int | None:
    """Return the position of the phrase's first known opinion word, or else of an adjective."""
    (_, words, tags), (first, last) = text, phrase.span()
    predicate = PREDICATE.match(tags, last, phrase.endpos)
    before = BEFORE.search(tags, max(phrase.pos, first - 6), first)
    verb = VERB.match(tags, last, phrase.endpos)
    adjective = None
    for match, groups in (predicate, (1, 2)), (before, (3, 2)), (verb, (2, 1)), (before, (1,)):
        for at in map(match.start, groups) if match and match.lastindex else ():
            if at >= 0 and words[at] in load_opinions():
                return at
            if at >= 0 and adjective is None and tags[at] == "J":
                adjective = at
    return adjective
