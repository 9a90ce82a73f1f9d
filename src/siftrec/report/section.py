"""What a report is made of. All of its text is plain: each format escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from siftrec.report.table import Table

if TYPE_CHECKING:
    import altair as alt

Tone = Literal["better", "worse", "no evidence", "warning", "info"]


@dataclass(frozen=True)
class Claim:
    """A sentence with a mark beside it."""

    text: str
    tone: Tone


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    """The stem of its files in figures/."""
    caption: str
    drawing: "alt.TopLevelMixin"
    """Give it no width, and a facet no `columns`: the screen or the paper decides those."""


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    sentences: Sequence[str | Claim] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    commands: Sequence[str] = ()
    headline: str = ""
    """The one sentence to read, shown first and large."""
    about: str = ""
    """How to read the section, shown small."""
    note: str = ""
    """Details for the few who want them, shown small and last."""
    parts: Sequence["Section"] = ()
    """Subsections, such as one for each data set. Their titles end their files' names."""
