"""Numbers, names and lists as the report writes them."""

from collections.abc import Callable
from math import isinf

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


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
