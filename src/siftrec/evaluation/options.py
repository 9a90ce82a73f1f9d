"""The options for scoring another system's lists. `--help` imports this: keep it light."""

from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from siftrec.common.options import Flag, Options, Several
from siftrec.data.options import IdFileOptions

Cutoffs = Annotated[
    Several[Annotated[int, Field(ge=1, le=10_000)]],
    Field(min_length=1),
    Flag("-k", metavar="K,..."),
]


class ListFileOptions(IdFileOptions):
    """How to read a file of recommendations."""

    rank_col: str | None = None
    """The column that orders a user's list, lowest first."""
    score_col: str | None = None
    """The column that orders a user's list, highest first."""


class ScoreOptions(Options):
    k: Cutoffs = (5, 20)
    """The lengths of list to score."""
    protocol: Literal["strict", "published"] = "strict"
    """`published` counts targets that cannot be hit, as the denoising benchmark does."""


# `score` reads two files, which need not be alike. The plain names are the data's.
LISTS = "lists_"
_fields: dict[str, Any] = {
    LISTS + name: (field.annotation, field) for name, field in ListFileOptions.model_fields.items()
}
PrefixedListOptions = create_model("PrefixedListOptions", __base__=Options, **_fields)
