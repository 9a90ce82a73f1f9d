"""The options of explanations. `--help` imports this module, so it must not import PyTorch."""

from typing import Annotated

from pydantic import NonNegativeInt, PositiveInt

from siftrec.common.options import Flag, Options


class ExplainOptions(Options):
    k: Annotated[PositiveInt, Flag("-k", metavar="N")] = 5
    """The length of a user's list."""


class QualityOptions(ExplainOptions):
    sample: PositiveInt = 100
    """Without ids: how many users' lists are explained."""
    seed: NonNegativeInt = 0
    """Without ids: the draw of those users, and of the random aspects."""
