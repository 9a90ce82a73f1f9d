"""Finding noun phrases, and what is said of each. Nothing here is fitted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from siftrec.reviews.corrections import word_set
from siftrec.reviews.lexicons import opinions, parts_of_speech, valences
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
"""A verdict on something, named or not: "is sturdy", "very sturdy"."""

WISHES = word_set("wish wished should could")
AS_NOUN, WHEN_NEGATED = 0.5, -0.7
"""What a valence is multiplied by."""
TOO, LACK = -0.5, -0.15
"""The valences of "too" anything, and of a denial with no opinion in it: "does not charge"."""


class Finding(NamedTuple):
    phrase: str
    """Up to three nouns. Empty for an adjective that is a verdict, whatever it judges."""
    opinion: str
    """The word that describes the phrase, if any. It may be no opinion, as "electric" is not."""
    negated: bool = False
    tone: int = 0
    """The sign of the rest of the clause, or failing that of the sentence."""
    is_capitalised: bool = False


def clauses(review: str) -> Iterator[tuple[list[str], list[Finding]]]:
    """Each clause's words as written, and its findings."""
    text = tag(review)
    negated = _negated(text)
    for sentence in SENTENCE.finditer(text.tags):
        cues = _cues(text, range(*sentence.span()), negated)
        for clause in CLAUSE.finditer(text.tags, *sentence.span()):
            yield text.written[slice(*clause.span())], _findings(text, clause, cues, negated)


def _negated(text: Tagged) -> set[int]:
    """The places of words that are denied, or only wished for."""
    _, words, tags = text
    places = set[int]()
    for scope in NEGATION.finditer(tags):
        start, end = scope.span()
        is_praise = words[start - (words[start] == "not")].startswith(("can", "could")) and any(
            parts_of_speech().get(word) == "JJR" for word in words[start:end]
        )  # "could not be happier"
        if words[start + 1] != "only" and not is_praise:
            places.update(range(start + 1, end))
    for at, word in enumerate(words):
        if word in WISHES and (wish := WISHED.match(tags, at + 1)):
            places.update(a for a in range(*wish.span()) if valences().get(words[a], 0) > 0)
    return places


def _cues(text: Tagged, sentence: range, negated: set[int]) -> dict[int, float]:
    """The valence of each word that has one, by its place."""
    _, words, tags = text
    known, cues = valences(), {}
    for at in sentence:
        if tags[at] == "X":
            scope = (a for a in range(at + 1, at + 5) if a in negated)
            if at + 1 in negated and not any(words[a] in known for a in scope):
                cues[at] = LACK
        elif tags[at] == "J" and at and words[at - 1] == "too" and at not in negated:
            cues[at] = TOO
        elif valence := known.get(words[at]):
            valence *= AS_NOUN if tags[at] == "N" else 1
            cues[at] = valence * WHEN_NEGATED if at in negated else valence
    return cues


def _findings(
    text: Tagged, clause: re.Match[str], cues: dict[int, float], negated: set[int]
) -> list[Finding]:
    (written, words, tags), (start, end) = text, clause.span()
    verdicts = (graded.start(1) for graded in GRADED.finditer(tags, start, end))
    found = [Finding("", words[at], at in negated) for at in verdicts if words[at - 1] != "too"]
    near = sum([cue for at, cue in cues.items() if start <= at < end])
    for phrase in PHRASE.finditer(tags, start, end):
        first, last = phrase.span()
        own = sum([cues[at] for at in range(first, last) if at in cues])
        tone = near - own or sum(cues.values()) - own
        at = _describing(text, phrase)
        opinion = "" if at is None else words[at]
        if at and words[at - 1] == "too" and at not in negated:
            opinion = f"too {opinion}"
        is_capitalised = last > 1 and tags[last - 2] != "." and written[last - 1].istitle()
        nouns, sign = " ".join(words[first:last]), (tone > 0) - (tone < 0)
        found.append(Finding(nouns, opinion, at in negated, sign, is_capitalised))
    return found


def _describing(text: Tagged, phrase: re.Match[str]) -> int | None:
    """The place of the first known opinion that a pattern ties to it, or else of an adjective."""
    (_, words, tags), (first, last) = text, phrase.span()
    predicate = PREDICATE.match(tags, last, phrase.endpos)
    before = BEFORE.search(tags, max(phrase.pos, first - 6), first)
    verb = VERB.match(tags, last, phrase.endpos)
    adjective = None
    for match, groups in (predicate, (1, 2)), (before, (3, 2)), (verb, (2, 1)), (before, (1,)):
        for at in map(match.start, groups) if match and match.lastindex else ():
            if at >= 0 and words[at] in opinions():
                return at
            if at >= 0 and adjective is None and tags[at] == "J":
                adjective = at
    return adjective
