"""Users' text, made safe to show."""

import re

# Control codes would drive a terminal or break an SVG file; direction marks would reorder a line.
# `str.isprintable` would also refuse the joiners that Persian words and emoji are made with.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, with a space for each character that a terminal or a page would obey."""
    return _UNPRINTABLE.sub(" ", text)
