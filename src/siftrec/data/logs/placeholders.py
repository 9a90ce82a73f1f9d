"""Rows without a real user or item: blanks, placeholders such as NULL, and totals."""

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Mask
from siftrec.data.options import DataOptions
from siftrec.data.tables.table import Table
from siftrec.data.wording import counted, listed

TOTAL = r"(grand |sub-?)?totals?:?|total .*|sum:?|summe:?|gesamt:?"
# NA is left out: it is also Namibia, and North America. Titles such as Unknown keep their capital.
NO_ITEM = (
    r"[(<\[]?(null|(?-i:nan|NaN)|none|undefined|n/a|#n/a|not set|missing value)[)>\]]?|<na>|"
    r"\\n|-|\?|(?-i:unknown|UNKNOWN)|\(unknown\)|0{8}(-0{4}){3}-0{12}"
)
NO_USER = rf"{NO_ITEM}|[(<\[]?(guest|anon|anonymous|unknown|deleted)([-_ ]?user)?[)>\]]?"


def drop_non_events(table: Table, options: DataOptions) -> tuple[Table, Mask]:
    """Drop the rows that are not events, and mark the remaining ones that have no user."""
    if (
        table.names["user"] == table.names["item"]
        and table.columns["user"] == table.columns["item"]
    ):
        raise SiftrecError(f"Users and items cannot both be {table.label('user')}.")
    table = table.without(table.is_empty("item") | _is_footer(table), "with no user or no item")
    if options.totals != "keep" and len(table):
        table = _drop_totals(table, options)
    is_placeholder, found = _find_placeholders(table, "item", NO_ITEM, options)
    table = table.without(is_placeholder, f"whose item is {found}")
    if is_placeholder.any():
        table = table.with_notes("To keep such ids as items, pass --placeholders keep.")
    is_placeholder, found = _find_placeholders(table, "user", NO_USER, options)
    is_anonymous = is_placeholder | table.is_empty("user")
    if is_anonymous.all():
        keep = " If those are real ids, pass --placeholders keep." if found else ""
        raise SiftrecError(f"{table.source} has no row with both a user and an item.{keep}")
    if count := int(is_anonymous.sum()):
        keep = f" To keep {found} as a user, pass --placeholders keep." if found else ""
        rows = counted(count, "row")
        table = table.with_notes(f"Counted {rows} with no user towards popularity only.{keep}")
    return table, is_anonymous


def _is_footer(table: Table) -> Mask:
    """Mark rows with no user, no time, and an item that no other row has."""
    if not (is_empty := table.is_empty("user")).any():
        return is_empty
    if "time" in table.columns:
        is_empty &= table.is_empty("time") | ~table.matching("time", r".*\d.*\d.*")
    items = table.distinct("item")[1]
    return is_empty & (np.bincount(items) == 1)[items]


def _drop_totals(table: Table, options: DataOptions) -> Table:
    role, is_total = "user", _matching(table, "user", TOTAL)
    # A product can have such a name too, but would hardly be on the last row only.
    if not is_total.any():
        role, is_total = "item", _matching(table, "item", TOTAL)
        is_total &= is_total[-1] and is_total.sum() == 1
    if is_total.any() and options.totals is None:
        problem = "looks like a total. Pass --totals drop, or --totals keep if it is an id."
        raise table.refusal(role, is_total, problem)
    return table.without(is_total, "of totals")


def _matching(table: Table, role: str, pattern: str) -> Mask:
    return table.matching(role, pattern) if table.is_text(role) else np.zeros(len(table), bool)


def _find_placeholders(
    table: Table, role: str, pattern: str, options: DataOptions
) -> tuple[Mask, str]:
    """Mark placeholder ids and list them. −1 is a placeholder unless other ids are negative."""
    if options.placeholders == "keep" or not len(table):
        return np.zeros(len(table), bool), ""
    distinct, codes = table.distinct(role)
    is_minus_one = distinct.matching(role, r"-1(\.0)?")
    is_found = distinct.matching(role, pattern)
    is_found |= is_minus_one & (distinct.matching(role, r"-\d.*") == is_minus_one).all()
    return is_found[codes], listed(distinct.text(role).filter(is_found), 5)
