"""Write reference.md from the commands and the options: python docs/write_reference.py"""

from collections import Counter
from inspect import Signature, isfunction, signature
from itertools import groupby
from pathlib import Path
from types import FunctionType

from typer.main import get_command

import siftrec
from siftrec.api.listing import help_of, options_of
from siftrec.cli.main import app
from siftrec.data.catalogue import DATASETS
from siftrec.learned.training.rules import RULES
from siftrec.models.registry import METHODS, MODELS

PAGE = Path(__file__).with_name("reference.md")
OPENING = """# Reference

`python docs/write_reference.py` writes this page from the source. `siftrec COMMAND --help` and
`siftrec list NAME` print the same help.

[Commands](#commands) · [Models](#models) · [Methods](#methods) · [Rules](#rules) ·
[Data sets](#data-sets) · [Python](#python)"""
FLAGS = ("Flag", "Keyword", "Meaning")
OPTIONS = ("Option", "Default", "Meaning")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if rows else ""


def summary(thing):
    return (thing.__doc__ or "").strip().partition("\n")[0]


def flag(parameter):
    is_option = parameter.param_type_name == "option"
    spelling = [", ".join(parameter.opts), parameter.metavar or ""]
    usage = " ".join(spelling).strip() if is_option else parameter.metavar or parameter.name.upper()
    keyword = f"`{parameter.name}`" if parameter.rich_help_panel else ""
    default = f" Default: {parameter.default}." if parameter.default else ""
    required = " Required." if parameter.required else ""
    return f"`{usage}`", keyword, parameter.help + default + required


def commands():
    """A panel of flags that several commands have is listed once."""
    every, panels = dict(get_command(app).commands), {}
    for name, command in every.items():
        grouped = groupby(command.params, lambda parameter: parameter.rich_help_panel)
        panels[name] = [(title, tuple(map(flag, group))) for title, group in grouped]
    counts = Counter(panel for own in panels.values() for panel in own)
    shared = [panel for panel, count in counts.items() if count > 1 and panel[0]]
    yield "## Commands"
    yield "A keyword is the flag's name in Python and, for `bench`, in a study's TOML file."
    for name, command in every.items():
        yield from (f"### siftrec {name}", command.help)
        yield table(FLAGS, [row for p in panels[name] if p not in shared for row in p[1]])
        for title in (panel[0].lower() for panel in panels[name] if panel in shared):
            yield f"It also takes the [flags for {title}](#flags-for-{title})."
    for title, rows in shared:
        yield from (f"### Flags for {title.lower()}", table(FLAGS, rows))


def option_rows(cls):
    shown = ((o, "" if o["default"] is None else f"`{o['default']}`") for o in options_of(cls))
    return [(f"`{option['name']}`", default, help_of(option)) for option, default in shown]


def components(registry):
    """Neighbours with the same options share a table."""
    usual = option_rows(siftrec.Learned)
    yield f"## {registry.kind.capitalize()}s"
    yield "Change an option with `--set NAME.OPTION=VALUE`, or `settings` in Python."
    if registry is MODELS:
        yield "Every model with epochs has these. Its own table lists the rest, and what differs."
        yield table(OPTIONS, usual)
    for rows, alike in groupby(registry.find_all(registry.built_in), option_rows):
        classes = list(alike)
        yield f"### {', '.join(cls.name for cls in classes)}"
        lines = [f"- `{cls.name}`: {summary(cls)}" for cls in classes]
        yield "\n".join(lines) if lines[1:] else summary(classes[0])
        yield table(OPTIONS, [row for row in rows if row not in usual])


def short_signature(function):
    """Return the signature as it is written, with `**options` and without annotations."""
    written = signature(FunctionType(function.__code__, {}, None, function.__defaults__))
    defaults = function.__kwdefaults__ or {}
    return Signature(
        [p.replace(default=defaults.get(p.name, p.default)) for p in written.parameters.values()]
    )


def python():
    public = {name: getattr(siftrec, name) for name in siftrec.__all__}
    calls = []
    for function in filter(isfunction, public.values()):
        calls.append((f"`{function.__name__}{short_signature(function)}`", summary(function)))
    classes = ", ".join(f"`{name}`" for name, thing in public.items() if not isfunction(thing))
    yield from ("## Python", table(("In `siftrec`", "What it does"), calls))
    yield (
        "`**options` are the keywords of the command with the same name, and for `load` those of "
        "`inspect`. `help(siftrec.fit)` lists them with their defaults, and gives an example."
    )
    yield f"Its classes are {classes}. [Extending](extending.md) covers those to build on."


def reference():
    blocks = [OPENING, *commands()]
    for registry in (MODELS, METHODS, RULES):
        blocks += components(registry)
    datasets = [(f"`{name}`", each.description, each.citation) for name, each in DATASETS.items()]
    blocks += ["## Data sets", table(("Name", "Data", "Cite"), datasets)]
    blocks += python()
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
