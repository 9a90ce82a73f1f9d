"""Options are declared once, as typed fields. Flags, help and tuning derive from them."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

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


@dataclass(frozen=True)
class Search:
    """In a field's `Annotated` type: the range that tuning searches."""

    low: float
    high: float
    log: bool = False


class Flag:
    """In a field's `Annotated` type: its spelling on the command line, if not `--field-name`."""

    def __init__(self, *names: str, metavar: str | None = None) -> None:
        self.names = names
        self.metavar = metavar
