"""Finding the columns that a job needs among those that a table has."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

from siftrec.common.errors import SiftrecError
from siftrec.data.wording import listed, quoted

# RecBole's types, and units in brackets, as in `user_id:token` and `Dwell (s)`.
ANNOTATION = re.compile(r":(token|float)(_seq)?$|(?<=\S)\s*[(\[][^()\[\]]*[)\]]$")


def plain(name: str) -> str:
    """The form in which names are compared: `User ID`, `userId` and `user_id:token` are one."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"[\W_]+", "", ANNOTATION.sub("", name)) or name


@dataclass(frozen=True)
class Column:
    """A column that a job wants."""

    role: str
    usual: tuple[str, ...] = ()
    """Groups of plain names, best first. Two names from one group make a table ambiguous."""
    chosen: str | None = None
    """The name, or number from 1, that the user gave. Such a column must exist."""
    required: bool = False
    option: str | None = None
    """The option that chooses this column, for messages."""
    is_prose: bool = False
    """Such a column has no usual place, and is left empty if it holds lists or other objects."""
    is_spare: bool = False
    """Such a column cannot make a table unreadable: it is the first of its names that no other
    role has taken, it may be absent even if chosen, and its name does not mark a header."""

    @cached_property
    def groups(self) -> list[list[str]]:
        return [[plain(self.chosen)]] if self.chosen else [names.split() for names in self.usual]

    def knows(self, name: str) -> bool:
        name = plain(name)
        return not name.isdigit() and any(name in group for group in self.groups)

    def find(self, names: Sequence[str], source: str) -> int | None:
        if self.chosen is not None and names.count(self.chosen) == 1:
            return names.index(self.chosen)
        for group in self.groups:
            found = [place for place, name in enumerate(names) if plain(name) in group]
            if len(found) == 1 or (found and self.is_spare):
                return found[0]
            if found:
                cure = f"Choose one with {self.option}, by name or by number from 1."
                raise SiftrecError(
                    f"{source} has {len(found)} possible {self.role} columns: "
                    f"{listed(names[place] for place in found)}. "
                    f"{cure if self.option else 'Keep only one.'}"
                )
        if self.chosen and self.chosen.isdecimal() and 1 <= int(self.chosen) <= len(names):
            return int(self.chosen) - 1
        if self.required or (self.chosen and not self.is_spare):
            raise SiftrecError(f"{source} {self._absence(names)}")
        return None

    def _absence(self, names: Sequence[str]) -> str:
        present = f"Its columns are {listed(filter(None, names))}."
        if self.chosen is None:
            cure = f"Name it with {self.option}." if self.option else f"Call one {self.role!r}."
            return f"has no {self.role} column under a usual name. {present} {cure}"
        nearest = get_close_matches(self.chosen, names, n=1)
        hint = f" Did you mean {quoted(nearest[0])}?" if nearest else ""
        return f"has no column {quoted(self.chosen)} ({self.option}).{hint} {present}"


def recognised(cells: Iterable[str], wanted: Sequence[Column]) -> int:
    """How many of these cells name a wanted column. One chosen by number has its usual names."""
    telling = [
        replace(column, chosen=None) if (column.chosen or "").isdecimal() else column
        for column in wanted
        if not column.is_spare
    ]
    return sum(any(column.knows(cell) for column in telling) for cell in set(cells))


def by_name(names: Sequence[str], wanted: Sequence[Column], source: str) -> dict[str, int]:
    """The place of each role's column in a header. A chosen column has no other role."""
    chosen = {c.role: c.find(names, source) for c in wanted if c.chosen}
    taken = {chosen[c.role] for c in wanted if c.chosen and c.usual}
    free = ["" if place in taken else name for place, name in enumerate(names)]
    places: dict[str, int | None] = {}
    for column in wanted:
        if column.is_spare:
            free = ["" if place in places.values() else name for place, name in enumerate(free)]
        places[column.role] = chosen[column.role] if column.chosen else column.find(free, source)
    return {role: place for role, place in places.items() if place is not None}


def by_position(width: int, wanted: Sequence[Column], source: str) -> dict[str, int]:
    """Without a header, columns are in the order wanted, unless the user gave their numbers."""
    numbers = [str(number) for number in range(1, width + 1)]
    source = f"{source}, which has no header,"
    # A usual name means the usual place, so that "rating >= 3" works here too.
    numbered = [
        c
        for c in wanted
        if c.chosen and (c.is_prose or not replace(c, chosen=None).knows(c.chosen))
    ]
    chosen = {c.role: c.find(numbers, source) for c in numbered}
    taken = {chosen[c.role] for c in numbered if c.usual}
    places = {}
    for place, column in enumerate(wanted):
        if (number := chosen.get(column.role)) is not None:
            places[column.role] = number
        elif column.usual and not column.is_prose and place < width and place not in taken:
            places[column.role] = place
        elif column.required:
            cure = f"Give its number with {column.option}" if column.option else "Add a header"
            cure = cure if width > 1 else "Only one column was found: name the --separator"
            raise SiftrecError(f"{source} has no {column.role} column. {cure}.")
    return places
