"""Options are declared once, as typed fields. Flags, signatures and tuning derive from them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from inspect import Parameter, getdoc, signature
from textwrap import fill, indent
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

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
    def parse(cls, values: Mapping[str, Any], owner: str = "") -> Self:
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


def share_out(values: Mapping[str, Any], *kinds: type[Options]) -> list[Any]:
    """Parse one call's keyword arguments into an instance of each Options class."""
    known = [name for kind in kinds for name in kind.model_fields]
    for name in values:
        if name not in known:
            raise unknown("option", name, known)
    return [
        kind.parse({n: v for n, v in values.items() if n in kind.model_fields}) for kind in kinds
    ]


Function = TypeVar("Function", bound=Callable[..., Any])


def document_options(*kinds: type[Options]) -> Callable[[Function], Function]:
    """Show these classes' fields in a function's signature and docstring, for its `**options`."""

    def decorate(function: Function) -> Function:
        declared = signature(function)
        parameters = [p for p in declared.parameters.values() if p.kind != p.VAR_KEYWORD]
        lines = [getdoc(function) or "", "", "Keyword Args:"]
        for name, field in (pair for kind in kinds for pair in kind.model_fields.items()):
            default = field.get_default(call_default_factory=True, validated_data={})
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
            text = field.description or ""
            if choices := _find_choices(field.annotation):
                text += f" One of: {', '.join(map(repr, choices))}."
            lines += [f"    {name}={default!r}", indent(fill(text), " " * 8)]
        function.__doc__ = "\n".join(lines)
        vars(function)["__signature__"] = declared.replace(parameters=parameters)
        return function

    return decorate


def _find_choices(annotation: Any) -> tuple[Any, ...]:
    parts = (annotation, *get_args(annotation))
    return next((get_args(part) for part in parts if get_origin(part) is Literal), ())


@dataclass(frozen=True)
class Search:
    """The range that tuning searches. It goes in a field's `Annotated` type."""

    low: float
    high: float
    log: bool = False


class Flag:
    """How the command line spells a field, if not `--field-name`. It goes in `Annotated`."""

    def __init__(self, *names: str, metavar: str | None = None, repeatable: bool = False) -> None:
        self.names = names
        self.metavar = metavar
        self.repeatable = repeatable


def _parse_list(given: Any) -> Any:
    if isinstance(given, str):
        given = [part.strip() for part in given.split(",") if part.strip()]
    return tuple(dict.fromkeys(given)) if isinstance(given, Iterable) else (given,)


Item = TypeVar("Item")
Several = Annotated[tuple[Item, ...], BeforeValidator(_parse_list)]
"""A list, one value, or values separated by commas. Repeats count once."""


def _parse_weights(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {str(name).strip().lower(): value for name, value in given.items()}
    pairs = [part.rpartition("=") for one in _parse_list(given) for part in _parse_list(str(one))]
    if not all(name for name, _, _ in pairs):
        raise ValueError("Write each name with its number, as in view=1,purchase=8")
    return _parse_weights({name: value for name, _, value in pairs})


Weight = Annotated[float, Field(ge=-1e9, le=1e9)]
Weights = Annotated[dict[str, Weight], BeforeValidator(_parse_weights)]
"""A number for each name, in lower case: a dict, or text such as `view=1,purchase=8`."""
