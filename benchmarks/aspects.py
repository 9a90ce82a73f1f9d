"""The aspect extractor's quality on SemEval-2014, and its speed on Amazon's instrument reviews.

    python benchmarks/aspects.py DATA_FOLDER [TRANSFORMER]

The folder holds semeval2014/ and amazon-instruments/. Sentences are halved by a hash of their id.
The rules were designed on one half. Each part is fitted on its own text, with no labels or stars.

A sentence's terms are a set. A labelled term is put in lower case and its last word is made
singular, as the extractor's are; a match is then exact. Polarity is judged on matched terms that
are labelled positive or negative, and a sentiment of 0 is wrong.
"""

import gzip
import sys
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zlib import crc32

import numpy as np

import siftrec
from siftrec.reviews.extraction import Extractor, parse_reviews, with_mentions
from siftrec.reviews.lexicons import singularise

FILES = {"restaurants": "Restaurants_Train_v2.xml.gz", "laptops": "Laptop_Train_v2.xml"}
HALVES = ("design", "held back")
SIGNS = {"positive": 1, "negative": -1}
SAMPLE = 300


class Sentence(NamedTuple):
    text: str
    terms: dict[str, str]


def sentences(data: Path, domain: str, half: str) -> list[Sentence]:
    path = data / "semeval2014" / FILES[domain]
    xml = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [
        Sentence(
            sentence.findtext("text"),
            {term.get("term"): term.get("polarity") for term in sentence.iter("aspectTerm")},
        )
        for sentence in ElementTree.fromstring(xml)
        if half in ("whole", HALVES[crc32(sentence.get("id").encode()) % 2])
    ]


def fitted(labelled: list[Sentence]) -> tuple[Extractor, list]:
    readings = parse_reviews(sentence.text for sentence in labelled)
    extractor = Extractor.fit(readings)
    return extractor, list(extractor.extract(readings))


def scores(labelled: list[Sentence], extractor: Extractor, found: list) -> dict[str, float]:
    """In percent. `polarity` counts an unsigned term as wrong; `unsigned` is their share."""

    def normalised(term: str) -> str:
        *before, head = term.lower().split()
        return " ".join([*before, singularise(head, extractor.vocabulary.heads)])

    n_found = n_labelled = n_matched = 0
    agreements = []
    for sentence, mentions in zip(labelled, found, strict=True):
        truth = {normalised(term): polarity for term, polarity in sentence.terms.items()}
        said = Counter()
        for mention in mentions:
            said[mention.aspect] += mention.sentiment
        matched = said.keys() & truth.keys()
        n_found, n_labelled = n_found + len(said), n_labelled + len(truth)
        n_matched += len(matched)
        agreements += [said[term] * SIGNS[truth[term]] for term in matched if truth[term] in SIGNS]
    return {
        "precision": 100 * n_matched / n_found,
        "recall": 100 * n_matched / n_labelled,
        "f1": 200 * n_matched / (n_found + n_labelled),
        "polarity": 100 * np.mean(np.array(agreements) > 0),
        "unsigned": 100 * np.mean(np.array(agreements) == 0),
        "terms": len(agreements),
    }


def show(name: str, figures: dict[str, float]) -> None:
    print(f"{name:36}", *(f"{key} {round(value, 1):<5}" for key, value in figures.items()))


def speed(data: Path) -> None:
    """Call this first, so that its time includes reading the word lists."""
    split = siftrec.load(next((data / "amazon-instruments").glob("reviews_*")), split="last")
    rows = split.train.union(split.valid).union(split.test)
    start = time.process_time()
    counts = np.array([len(mentions) for mentions in with_mentions(rows).mentions])
    rate = len(rows) / (time.process_time() - start)
    print(
        f"{len(rows):,} reviews at {rate:,.0f} a CPU second; {counts.mean():.1f} mentions each; "
        f"{np.mean(counts == 0):.1%} have none"
    )


def transformer(data: Path, name: str) -> None:
    from siftrec.reviews.transformer import Classifier

    classifier = Classifier(name)
    for domain in FILES:
        labelled = sentences(data, domain, "held back")
        extractor, found = fitted(labelled)
        rows = np.random.default_rng(0).choice(len(labelled), SAMPLE, replace=False)
        sample = [labelled[row] for row in rows]
        start = time.process_time()
        signed = [classifier.extract(extractor, sentence.text) for sentence in sample]
        rate = {"sentences/s": SAMPLE / (time.process_time() - start)}
        show(f"{domain}, sample, word lists", scores(sample, extractor, [found[r] for r in rows]))
        show(f"{domain}, sample, transformer", scores(sample, extractor, signed) | rate)


def main() -> None:
    data = Path(sys.argv[1])
    speed(data)
    for domain in FILES:
        for half in (*HALVES, "whole"):
            labelled = sentences(data, domain, half)
            show(f"{domain}, {half}", scores(labelled, *fitted(labelled)))
    for name in sys.argv[2:]:
        transformer(data, name)


if __name__ == "__main__":
    main()
