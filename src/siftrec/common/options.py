"""Options are declared once, as typed fields. Flags, help and tuning derive from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from siftrec.common.errors import SiftrecError, unknown


class Options(BaseModel):
    """A frozen set of options. The docstring under a field is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: dict[str, Any], owner: str = "") -> Self:
        """Check a user's values. `owner`, such as a model's name, is shown in errors."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown(f"{owner} option".strip(), name, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if not problem["loc"]:
                raise SiftrecError(f"{reason}.") from None
            name = f"{owner}.{problem['loc'][0]}".lstrip(".")
            raise SiftrecError(f"{name} cannot be {problem['input']!r}: {reason}.") from None


def share_out(values: dict[str, Any], *kinds: type[Options]) -> list[Any]:
    """One call's keyword arguments, as an instance of each of these kinds of options."""
    known = [name for kind in kinds for name in kind.model_fields]
    for name in values:
        if name not in known:
            raise unknown("option", name, known)
    return [
        kind.parse({n: v for n, v in values.items() if n in kind.model_fields}) for kind in kinds
    ]


@dataclass(frozen=True)
class Search:
    """In a field's `Annotated` type: the range that tuning searches."""

    low: float
    high: float
    log: bool = False


class Flag:
    """In a field's `Annotated` type: its spelling on the command line, if not `--field-name`."""

    def __init__(self, *names: str, metavar: str | None = None, repeatable: bool = False) -> None:
        self.names = names
        self.metavar = metavar
        self.repeatable = repeatable


def _listed(given: Any) -> Any:
    if isinstance(given, str):
        given = [part.strip() for part in given.split(",") if part.strip()]
    return tuple(dict.fromkeys(given)) if isinstance(given, Iterable) else (given,)


Item = TypeVar("Item")
Several = Annotated[tuple[Item, ...], BeforeValidator(_listed)]
"""A list, one value, or values separated by commas. Repeats count once."""


def _by_name(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {str(name).strip().lower(): value for name, value in given.items()}
    pairs = [part.rpartition("=") for one in map(str, _listed(given)) for part in _listed(one)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("Write each name with its number, as in view=1,purchase=8")
    return _by_name({name: value for name, _, value in pairs})


Weights = Annotated[dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]], BeforeValidator(_by_name)]
"""A number for each name, in lower case: a dict, or text such as `view=1,purchase=8`."""
