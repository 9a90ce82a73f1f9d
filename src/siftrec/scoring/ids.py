"""Between a log's ids and a model's numbers. Only an id's text counts, so "7" and "7.0" find 7."""

import re
from collections.abc import Sequence
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np

from siftrec.common.console import warn
from siftrec.common.text import WHOLE
from siftrec.common.threads import cached
from siftrec.data.interactions import Indices
from siftrec.data.wording import counted, listed

INTEGER = re.compile(r"-?[1-9][0-9]{0,19}|0")


class IdMap:
    """A model's users or items, which are all integers or all text."""

    def __init__(self, ids: list[Any]) -> None:
        self.ids = as_column(ids)

    def __len__(self) -> int:
        return len(self.ids)

    @cached
    def _numbers(self) -> dict[Any, int]:
        return dict(zip(self.ids.tolist(), count()))

    def numbers(self, ids: Sequence[Any]) -> Indices:
        """Each id's number. An unknown id has the one after the last."""
        found = {value: self._number(str(value)) for value in dict.fromkeys(ids)}
        return np.fromiter(map(found.__getitem__, ids), np.int64, len(ids))

    def _number(self, text: str) -> int:
        if (number := self._numbers.get(text)) is not None:
            return number
        whole = re.sub(WHOLE, r"\1", text)
        spellings = (int(whole), whole, f"{whole}.0") if INTEGER.fullmatch(whole) else ()
        return next((self._numbers[s] for s in spellings if s in self._numbers), len(self))

    def warn_of_unknown(self, ids: Sequence[Any], numbers: Indices, noun: str, fate: str) -> None:
        if unknown := [ids[place] for place in np.flatnonzero(numbers == len(self)).tolist()]:
            share = f"{len(unknown):,} of {counted(len(ids), noun)}"
            warn(f"{fate} {share}, unknown to the model: {listed(unknown, 5)}.")

    def known(self, ids: Sequence[Any], noun: str) -> Indices:
        """The numbers of the known ids. A warning counts the others."""
        self.warn_of_unknown(ids, numbers := self.numbers(ids), noun, "Left out")
        return numbers[numbers < len(self)]


def as_column(ids: Sequence[Any]) -> np.ndarray:
    """The ids as integers if all are such, and otherwise as text."""
    if all(issubclass(kind, Integral) for kind in set(map(type, ids))):
        try:
            return np.array(ids, np.int64)
        except OverflowError:
            pass
    return np.fromiter(map(str, ids), object, len(ids))
