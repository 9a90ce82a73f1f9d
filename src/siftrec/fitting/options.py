"""The options for fitting a model and for scoring lists. `--help` imports this: keep it light."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, create_model

from siftrec.common.options import Flag, Options, Several
from siftrec.data.options import FileOptions
from siftrec.models.options import Cutoffs, TrainingOptions


class FitOptions(TrainingOptions):
    model: Annotated[Several[Any], Flag(metavar="NAME,...")] = ()
    """The model, or several to choose among on validation data. By default, auto."""
    method: Annotated[Several[Any], Flag(metavar="NAME,...")] = Field(("erm",), min_length=1)
    """The way to train a model that has epochs, or several to choose among."""
    rule: Annotated[Any, Flag(metavar="NAME")] = "ndcg"
    """The way to choose an epoch."""
    seed: NonNegativeInt = 0
    """The random start of training."""
    k: Cutoffs = (5, 20)
    """The lengths of list to score on test data."""


class IdFileOptions(FileOptions):
    """How to read a file of users or of items."""

    user_col: str | None = None
    """The column of user ids: its name, or its number from 1. Default: a usual name."""
    item_col: str | None = None
    """The column of item ids."""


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
