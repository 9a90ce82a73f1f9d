"""Derive a command's flags from its Options classes."""

from collections.abc import Callable
from inspect import Parameter, signature
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from siftrec.common.options import Flag, Options

Command = Callable[..., None]


def with_flags(**panels: type[Options]) -> Callable[[Command], Command]:
    """Give a command a flag for each field. Its `**options` receive the flags that were given."""

    def decorate(command: Command) -> Command:
        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        flags: dict[str, Parameter] = {}
        for panel, kind in panels.items():
            for name, field in kind.model_fields.items():
                flags.setdefault(name, _make_parameter(name, field, panel.capitalize()))

        def run(**given: Any) -> None:
            command(
                **{n: value for n, value in given.items() if n not in flags or value is not None}
            )

        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = signature(command).replace(parameters=[*own, *flags.values()])  # type: ignore[attr-defined]
        return run

    return decorate


def _make_parameter(name: str, field: FieldInfo, panel: str) -> Parameter:
    flag = next((m for m in field.metadata if isinstance(m, Flag)), Flag())
    metavar = flag.metavar or _format_metavar(field.annotation)
    option = typer.Option(
        *flag.names or [f"--{name.replace('_', '-')}"],
        help=_format_help(field),
        metavar=None if field.annotation is bool else metavar,
        rich_help_panel=panel,
    )
    repeatable = flag.repeatable or get_origin(field.annotation) is dict
    kind = (
        list[str] | None if repeatable else bool | None if field.annotation is bool else str | None
    )
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


def _format_help(field: FieldInfo) -> str:
    words, default = (field.description or "").split(), field.default
    if not (field.default_factory or default is False or default in (None, ())):
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        words.append(f"Default: {shown}.")
    return " ".join(words)


def _format_metavar(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return " | ".join(get_args(annotation))
    if inner := [argument for argument in get_args(annotation) if argument is not NoneType]:
        return _format_metavar(inner[0])
    return {int: "N", float: "X"}.get(annotation, "TEXT")
