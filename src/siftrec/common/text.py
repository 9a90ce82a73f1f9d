"""Users' text, made safe to show."""

import re

PADDING = " \t\r\n\u00a0\u2007\u202f\u3000\u200b\ufeff"
"""The characters that are stripped from both ends of an id."""
WHOLE = r"^(-?[1-9]\d*|0)\.0+$"
"""pandas turns integers into floats as soon as one is missing, and then writes 17 as 17.0."""

# Control codes would drive a terminal or break an SVG file; direction marks would reorder a line.
# `str.isprintable` would also refuse the joiners that Persian words and emoji are made with.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# `Path` turns the two slashes into one. A password can hold an @, so the last one ends it.
_IN_ADDRESS = re.compile(r"(?<=\w:/)(/?[^\s:/]{0,200}:)(?:\S*|[^\n@/]{1,200})@")
_IN_QUERY = re.compile(r"(?i)((?:[?&;]|%3B)(?:\w*password|passwd|pwd)(?:=|%3D))[^&\s]*")


def without_passwords(text: str) -> str:
    """With stars for the password of any URL."""
    return _IN_QUERY.sub(r"\1***", _IN_ADDRESS.sub(r"\1***@", text))


def printable(text: str) -> str:
    """One line, with a space for each character that a terminal or a page would obey."""
    return _UNPRINTABLE.sub(" ", text)
