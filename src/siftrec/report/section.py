"""The parts of a report. Their text is plain, and each format escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import altair as alt

from siftrec.report.table import Table

Tone = Literal["better", "worse", "no evidence", "warning", "info"]


@dataclass(frozen=True)
class Claim:
    """A sentence that is shown with a symbol and colour for its tone."""

    text: str
    tone: Tone


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    """The stem of its files in figures/."""
    caption: str
    drawing: alt.TopLevelMixin
    """Give it no width, and a facet no `columns`: the screen or the paper decides those."""


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    sentences: Sequence[str | Claim] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    commands: Sequence[str] = ()
    headline: str = ""
    """The main finding, shown first and large."""
    about: str = ""
    """How to read the section, shown small."""
    note: str = ""
    """Further details, shown small and last."""
    parts: Sequence["Section"] = ()
    """Subsections, such as one for each data set. Their file names end with their titles."""
