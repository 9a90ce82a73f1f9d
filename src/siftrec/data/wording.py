"""Counts and lists as they are written in notes and errors."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: object) -> str:
    """Quote a user's value for a message, shortened and with its control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 20) -> str:
    names = [quoted(value) for value in values]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def joined(words: Iterable[str], last: str = "and") -> str:
    *rest, final = [*words] or [""]
    return f"{', '.join(rest)} {last} {final}" if rest else final
