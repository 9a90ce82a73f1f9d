"""Numbers, names, options and Python calls as the report writes them."""

from collections.abc import Callable, Mapping, Sequence
from math import isinf
from os import PathLike, fspath
from typing import Any

from siftrec.common.text import without_passwords

MISSING = "–"
SCORE = ".4f"
CHANGE = "+.1%"
LABELS_MARK = "†"
LABELS_NOTE = f"{LABELS_MARK} Uses labels that the others do not see."


def code_point(character: str) -> str:
    """Write a character that a format cannot show as its number, so that names stay distinct."""
    return f"[U+{ord(character):04X}]"


def number(value: float, style: str | Callable[[float], str]) -> str:
    if isinf(value):
        return "∞" if value > 0 else "−∞"
    return style(value) if callable(style) else format(value, style).replace("-", "−")


def metric_name(metric: str) -> str:
    """Write `ndcg@20` as NDCG@20, and `recall@5` as Recall@5."""
    return metric.capitalize() if metric.startswith(("recall", "precision")) else metric.upper()


class Variable(str):
    """The name of an object in the user's program, such as a data frame."""


def format_setting(name: str, value: Any) -> str:
    """Format an option as `--set` takes it."""
    if isinstance(value, dict):
        return f"{name}=" + ",".join(format_setting(*pair) for pair in value.items())
    parts = value if isinstance(value, list) else [value]
    return f"{name}=" + ",".join(f"{p:.6g}" if isinstance(p, float) else str(p) for p in parts)


def python_call(function: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> str:
    """Format a call. An object that has no literal is named after its option, or `data`."""
    shown = [_format_value(argument, "data") for argument in arguments]
    shown += [f"{name}={_format_value(value, name)}" for name, value in options.items()]
    return f"siftrec.{function}({', '.join(shown)})"


def _format_value(value: Any, otherwise: str) -> str:
    match value:
        case Variable():
            return value
        case type():
            return value.__name__
        case str() | PathLike():
            return repr(without_passwords(fspath(value)))
        case int() | float() | None:
            return str(value)
        case list() | tuple():
            parts = [_format_value(part, "") for part in value]
            return f"[{', '.join(parts)}]" if all(parts) else otherwise
        case dict():
            parts = [_format_value(part, "") for part in value.values()]
            pairs = (f"{key!r}: {part}" for key, part in zip(value, parts, strict=True))
            return f"{{{', '.join(pairs)}}}" if all(parts) else otherwise
    return otherwise
