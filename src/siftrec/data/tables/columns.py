"""Find the columns that a caller needs among those of a table."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache

from siftrec.common.errors import SiftrecError
from siftrec.data.tables.table import Row, Sheet
from siftrec.data.wording import listed, quoted

# RecBole's types, and units in brackets, as in `user_id:token` and `Dwell (s)`.
ANNOTATION = re.compile(r":(token|float)(_seq)?$|(?<=\S)\s*[(\[][^()\[\]]*[)\]]$")


@lru_cache(10_000)
def normalise(name: str) -> str:
    """Normalise a column name, so that `User ID`, `userId` and `user_id:token` are equal."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"[\W_]+", "", ANNOTATION.sub("", name)) or name


@dataclass(frozen=True)
class Column:
    """A column to look for."""

    role: str
    usual: tuple[str, ...] = ()
    """Groups of normalised names, best first. Two names from one group make a table ambiguous."""
    chosen: str | None = None
    """The name, or number from 1, that the user gave. Such a column must exist."""
    required: bool = False
    option: str | None = None
    """The option that chooses this column, for messages."""
    is_free_text: bool = False
    """Such a column has no usual position, and is left empty if it holds lists or other objects."""
    is_spare: bool = False
    """Such a column cannot make a table unreadable: it is the first of its names that no other
    role has taken, it may be absent even if chosen, and its name does not mark a header."""
    suits: Callable[[str, Row], int] = lambda name, cells: False
    """How well a column with no usual name suits this role, given its first cells."""

    @cached_property
    def groups(self) -> list[list[str]]:
        return (
            [[normalise(self.chosen)]] if self.chosen else [names.split() for names in self.usual]
        )

    @cached_property
    def _known(self) -> set[str]:
        return {name for group in self.groups for name in group if not name.isdigit()}

    def knows(self, name: str) -> bool:
        return normalise(name) in self._known

    def find(self, names: Sequence[str], source: str) -> int | None:
        if self.chosen is not None and names.count(self.chosen) == 1:
            return names.index(self.chosen)
        for group in self.groups:
            found = [place for place, name in enumerate(names) if normalise(name) in group]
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
            raise SiftrecError(f"{source} {self._describe_absence(names)}")
        return None

    def _describe_absence(self, names: Sequence[str]) -> str:
        present = f"Its columns are {listed(filter(None, names))}."
        if self.chosen is None:
            cure = f"Name it with {self.option}." if self.option else f"Call one {self.role!r}."
            return f"has no {self.role} column under a usual name. {present} {cure}"
        nearest = get_close_matches(self.chosen, names, n=1)
        hint = f" Did you mean {quoted(nearest[0])}?" if nearest else ""
        return f"has no column {quoted(self.chosen)} ({self.option}).{hint} {present}"


def count_known_names(cells: Iterable[str], wanted: Sequence[Column]) -> int:
    """Count the cells that name a wanted column. One chosen by number keeps its usual names."""
    telling = [
        replace(column, chosen=None) if (column.chosen or "").isdecimal() else column
        for column in wanted
        if not column.is_spare
    ]
    return sum(any(column.knows(cell) for column in telling) for cell in set(cells))


def locate(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    """Return each role's column index. Without a header, columns are in the order of `wanted`."""
    if sheet.header is not None:
        return find_by_name(sheet, wanted)
    first, places = wanted[0], find_by_number(sheet, wanted)
    filled = [[*filter(None, row)] for row in zip(*sheet.sample, strict=True)]
    if len(wanted) == 1 and not places and len(row := max(filled, key=len, default=[])) > 1:
        # In a list of ids, the first of several cells may be only the start of one: Smith, John.
        whole = " If each line is one id, pass --separator tab." if sheet.separator else ""
        raise SiftrecError(
            f"{sheet.source} has no header, and several cells in a {sheet.unit}: {listed(row, 8)}. "
            f"Give the {first.role} column's number with {first.option}.{whole}"
        )
    for place, column in enumerate(wanted):
        if place < len(sheet.sample) and place not in places.values():
            places.setdefault(column.role, place)
    return check_required(places, sheet, wanted)


def find_by_name(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    """Find columns by the header. A column that the user chose can take no other role."""
    names, source, needed = sheet.names, sheet.source, [c for c in wanted if c.required]
    if sheet.is_header_guessed and not any(
        c.chosen or count_known_names(names, [c]) for c in needed
    ):
        options = " and ".join(c.option for c in needed if c.option)
        cure = f"Name the columns with {options}" if options else "Rename its columns"
        raise SiftrecError(
            f"{source} starts with {listed(names)}, which looks like a header but lacks the "
            f"usual names. {cure}, or pass --header no if that row is data."
        )
    chosen = {c.role: c.find(names, source) for c in wanted if c.chosen}
    taken = {chosen[c.role] for c in wanted if c.chosen and c.usual}
    places: dict[str, int | None] = {}
    for column in wanted:
        used = {places.get(c.role) for c in wanted if c.usual}
        barred = taken | used if column.is_spare else taken
        free = ["" if place in barred else name for place, name in enumerate(names)]
        places[column.role] = chosen[column.role] if column.chosen else column.find(free, source)
    return {role: place for role, place in places.items() if place is not None}


def find_by_number(sheet: Sheet, wanted: Sequence[Column]) -> dict[str, int]:
    """Find the columns that the user chose, in a table without a header.

    A usual name stands for its usual position, so that "rating >= 3" works here too.
    """
    places = {
        c.role: c.find(sheet.names, f"{sheet.source}, which has no header,")
        for c in wanted
        if c.chosen and (c.is_free_text or not replace(c, chosen=None).knows(c.chosen))
    }
    return {role: place for role, place in places.items() if place is not None}


def check_required(
    places: dict[str, int], sheet: Sheet, wanted: Sequence[Column]
) -> dict[str, int]:
    for column in wanted:
        if column.required and column.role not in places:
            cure = f"Give its number with {column.option}" if column.option else "Add a header"
            cure = cure if sheet.sample[1:] else "Only one column was found: name the --separator"
            raise SiftrecError(f"{sheet.source} has no header and no {column.role} column. {cure}.")
    return places
