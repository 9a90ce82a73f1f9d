"""Encoding reviews as rows of word ids."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from siftrec.data.interactions import Indices

WORD = re.compile(r"\w+")


def numbered_words(texts: Iterable[str], length: int, vocabulary: int) -> Indices:
    """Encode the first `length` words, padded with 0. Ids start at 1 for the commonest word."""
    openings = [[word[0].lower() for word in islice(WORD.finditer(t), length)] for t in texts]
    counts = Counter(chain.from_iterable(openings))
    kept = sorted(counts, key=lambda word: (-counts[word], word))[:vocabulary]
    numbers = {word: number for number, word in enumerate(kept, start=1)}
    table = np.zeros((len(openings), length), np.int64)
    for row, opening in zip(table, openings, strict=True):
        known = [numbers[word] for word in opening if word in numbers]
        row[: len(known)] = known
    return table[:, : table.any(0).sum()].copy()
