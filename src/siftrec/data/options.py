"""The options for reading, splitting and simulating data. `--help` imports this: keep it light."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from siftrec.common.options import Flag, Options, Several, Weights
from siftrec.data.durations import duration_in_words, parse_duration

Strategy = Literal["global-time", "temporal", "random", "last", "rolling"]


def _joined_by(word: str) -> BeforeValidator:
    """An option that is given several times, as one condition."""

    def join(given: Any) -> Any:
        if not isinstance(given, list | tuple):
            return given
        if given[1:] and {"auto", "none"}.intersection(given):
            raise ValueError("auto and none cannot be joined with a condition")
        return (
            f" {word} ".join(f"({one})" for one in given) if given[1:] else next(iter(given), None)
        )

    return BeforeValidator(join)


def _in_words(given: Any) -> str | None:
    return None if given is None else duration_in_words(parse_duration(given))


CONDITION = Flag(metavar="CONDITION", repeatable=True)


class FileOptions(Options):
    """How a table was saved. Apart from the encoding, needed only where a file is ambiguous."""

    encoding: str = "utf-8"
    """The encoding of a text file, such as cp1252 or utf-16."""
    separator: str | None = None
    """What separates columns: one character, ::, tab or space. Default: read from the file."""
    header: Literal["yes", "no"] | None = None
    """Whether the first row names the columns. Default: read from the file."""
    layout: Literal["rows", "lists", "wide"] | None = None
    """A line is one event (rows), a user and then all their items (lists), or a user and a cell
    for every item (wide)."""
    sheet: str | None = None
    """The sheet to read, in a workbook with several."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where a number such as 1,234 can be read both ways."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year, where a date such as 01/02/2024 can be read both ways."""


class IdFileOptions(FileOptions):
    """How to read a file of users or of items."""

    user_col: str | None = None
    """The column of user ids: its name, or its number from 1. Default: a usual name."""
    item_col: str | None = None
    """The column of item ids."""


class DataOptions(FileOptions):
    """Which columns make the log, what its events count for, and how it is split."""

    query: Annotated[str | None, Flag(metavar="SQL")] = None
    """The SELECT that gives the log, where DATA is the URL of a database."""
    user_col: str | None = None
    """The column of user ids: its name, or its number from 1. Default: a usual name."""
    item_col: str | None = None
    """The column of item ids."""
    signal_col: str | None = None
    """The column of ratings, dwell times or other strengths, or none to use no signal."""
    event_col: str | None = None
    """The column of event types, such as view and purchase, or none to use no types."""
    time_col: str | None = None
    """The column of dates or epoch times, or none to use no times."""
    text_col: str | None = None
    """The column of review text, or none to use no text."""
    aspects: Annotated[Any, Flag(metavar="FILE")] = None
    """Aspect tuples to use in place of those found in the text: a table from `siftrec aspects`,
    Cornac's sentiment.txt or Sentires-Guide's pickle. Or none, to leave out a data set's own."""
    clean: Annotated[str | None, _joined_by("and"), CONDITION] = None
    """Which events are true positives, such as "rating >= 3 and event != view". The others stay in
    train and validation, and are not test targets. Given twice, both must hold."""
    negative: Annotated[str | None, _joined_by("or"), CONDITION] = None
    """Which events count against an item, such as "event in (dislike, return)"; auto to find them;
    or none. They are not learned, offered or targets. Given twice, either is enough. Default: auto
    in fit, and none elsewhere."""
    weights: Annotated[Weights | None, Flag(metavar="TYPE=X,...", repeatable=True)] = None
    """What an event of each type, or each rating, counts for, such as view=1,purchase=8. Default:
    auto learns that on validation data."""
    repeats: bool = False
    """Let lists hold items that the user has had, and count a repeat as a target."""
    placeholders: Literal["drop", "keep"] = "drop"
    """Whether ids such as NULL and guest stand for nobody and nothing, or are real ids."""
    min_interactions: int = Field(1, ge=0)
    """Drop users and items with fewer interactions than this, until none is left."""
    split: Strategy | None = None
    """How to divide the rows. Default: rolling in fit, or where items age fast; else global-time;
    temporal if those leave fewer than 200 test users with a history; and random without times."""
    horizon: Annotated[Any, BeforeValidator(_in_words), Flag(metavar="DURATION")] = None
    """How long lists are used before the model is refreshed, such as 12h or 7d. It implies --split
    rolling. Default: one day, or longer if that leaves too few users."""
    split_at: Annotated[Several[datetime], Flag(metavar="DATE,DATE")] = ()
    """When validation starts and when test does, such as 2024-11-01,2024-12-01. Default: at eight
    and nine tenths of the data."""
    split_seed: int = Field(0, ge=0)
    """The seed of a random split, and of the order of rows with equal times."""
    totals: Literal["drop", "keep"] | None = None
    """What to do with a row whose id is a word such as Total."""

    @property
    def names_negatives(self) -> bool:
        return bool(self.negative) or any(weight <= 0 for weight in (self.weights or {}).values())

    @model_validator(mode="after")
    def _has_two_dates(self) -> Self:
        if self.split_at and (len(self.split_at) != 2 or self.split not in (None, "global-time")):
            raise ValueError("--split-at takes two different dates, and no other --split")
        if self.horizon and (self.split_at or self.split not in (None, "rolling")):
            raise ValueError("--horizon makes a rolling split, so leave out --split and --split-at")
        return self


class SimulationOptions(Options):
    """A log of clicks with known preferences and a known share of false clicks."""

    users: int = Field(1_000, ge=1)
    """The number of users."""
    items: int = Field(600, ge=2)
    """The number of items."""
    interactions: int = Field(40_000, ge=1)
    """The number of clicks. No pair is repeated."""
    noise: float = Field(0.2, ge=0, le=1)
    """The share of clicks that are false: made without regard to the user's taste."""
    noise_kind: Literal["uniform", "popular"] = "uniform"
    """Whether false clicks fall on all items alike, or mostly on popular ones."""
    reviews: bool = False
    """Let aspects, such as price, drive the clicks too, and add a rating and a review to each."""
    seed: int = Field(0, ge=0)
    """The same seed gives the same log."""

    @model_validator(mode="after")
    def _is_sparse(self) -> Self:
        if self.interactions > (most := self.users * self.items // 2):
            raise ValueError(
                f"{self.users:,} users and {self.items:,} items leave room for {most:,} "
                "interactions, half of all pairs. Lower --interactions, or raise --users or --items"
            )
        return self
