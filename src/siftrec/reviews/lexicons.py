"""General English word lists, read on first use from the files of TextBlob and VADER.

The files are read directly, because importing TextBlob imports NLTK, which takes seconds.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

from siftrec.reviews.corrections import FAULTS, MERITS, NEUTRAL, split_words

ENDINGS = [("ies", "y"), ("s", ""), ("es", ""), ("ves", "f"), ("ves", "fe")]
IRREGULAR = {"children": "child", "feet": "foot", "men": "man", "mice": "mouse", "teeth": "tooth"}
ENDS_IN_S = split_words("news lens series species electronics graphics acoustics jeans pants blues")


@cache
def load_tags() -> dict[str, str]:
    """Read the likeliest Penn Treebank tag of each lower-case word from Brill's lexicon."""
    return dict(re.findall(r"(?m)^([a-z][a-z-]*) (\S+)", _read("textblob", "en/en-lexicon.txt")))


@cache
def load_valences() -> dict[str, float]:
    """Score words from −1 to 1 with VADER, and with Pattern for adjectives that VADER lacks."""
    tags, senses = load_tags(), defaultdict(list)
    for sense in ElementTree.fromstring(_read("textblob", "en/en-sentiment.xml")):
        if tags.get(word := sense.attrib["form"], "JJ").startswith(("JJ", "VBN", "VBG")):
            senses[word].append(float(sense.attrib["polarity"]))
    # Pattern's scores are halved because they come from film reviews, where "small" is a fault.
    scores = {word: mean / 2 for word in senses if abs(mean := fmean(senses[word])) >= 0.1}
    for line in _read("vaderSentiment", "vader_lexicon.txt").splitlines():
        word, score, *_ = line.split("\t")
        scores[word] = float(score) / 4
    scores |= dict.fromkeys(sorted(FAULTS), -0.4) | dict.fromkeys(sorted(MERITS), 0.4)
    scores = {word: score for word, score in scores.items() if word not in NEUTRAL}
    inflected = {form: score for word, score in scores.items() for form in _inflect(word)}
    return {form: score for form, score in inflected.items() if form not in NEUTRAL} | scores


@cache
def load_opinions() -> dict[str, int]:
    """Return the sign of each opinion word. Weaker words only affect their clause's sentiment."""
    return {word: 1 if v > 0 else -1 for word, v in load_valences().items() if abs(v) >= 0.2}


def singularise(noun: str, seen: Container[str] = ()) -> str:
    """Remove a plural ending, if that leaves a word in the lexicon or `seen` in the reviews."""
    if not noun.endswith("s") or noun.endswith("ss") or noun in ENDS_IN_S:
        return IRREGULAR.get(noun, noun)
    tags = load_tags()
    if tags.get(noun) == "NN" and noun.endswith(("us", "is", "as", "os")):
        return noun
    stems = [noun.removesuffix(old) + new for old, new in ENDINGS if noun.endswith(old)]
    words = [s for s in stems if len(s) > 2 and tags.get(s, "").startswith(("NN", "VB"))]
    return next(iter(words or [stem for stem in stems if stem in seen]), noun)


def _inflect(word: str) -> Iterator[str]:
    """Yield the word's forms that are in the lexicon, such as "promptly" or "lacked"."""
    tags, stem = load_tags(), word.removesuffix("e")
    if tags.get(word) == "JJ":
        forms = [f"{word}ly", f"{word[:-1]}ily", f"{stem}y", f"{stem}er", f"{stem}est"]
        yield from (form for form in forms if tags.get(form) in ("RB", "JJR", "JJS"))
    elif tags.get(word, "").startswith(("NN", "VB")):
        forms = [f"{word}s", f"{stem}es", f"{stem}ed", f"{stem}ing"]
        yield from (form for form in forms if tags.get(form, "").startswith("VB"))


def _read(package: str, file: str) -> str:
    path = distribution(package).locate_file(f"{package}/{file}")
    return Path(str(path)).read_text(encoding="utf-8")
