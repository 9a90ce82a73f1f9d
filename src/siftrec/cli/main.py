"""The `siftrec` command."""

import atexit
import gc
import os
import sys
from collections import UserDict
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command

from siftrec.common.console import log_to_stderr, warn
from siftrec.common.errors import SiftrecError
from siftrec.common.text import without_passwords

COMMANDS = {
    "demo": "studies.demo",
    "simulate": "data.simulate",
    "inspect": "data.inspect",
    "aspects": "reviews.aspects",
    "bench": "studies.bench",
    "reproduce": "studies.reproduce",
    "report": "studies.report",
    "fit": "fitting.fit",
    "recommend": "serving.recommend",
    "similar": "serving.similar",
    "embeddings": "serving.embeddings",
    "suspects": "serving.suspects",
    "explain": "reviews.explain",
    "score": "fitting.score",
    "export-split": "fitting.export_split",
    "list": "listing.list_all",
}
"""The function in this package that runs each command, in the order that `--help` shows."""


class LazyCommands(UserDict[str, Any]):
    """Imports and builds a command when it is looked up, so that no command pays for another."""

    def __getitem__(self, name: str) -> Any:
        module, function = self.data[name].split(".")
        command = getattr(import_module(f"siftrec.cli.{module}"), function)

        @wraps(command)
        def run(**given: Any) -> None:
            # A shell does not expand the ~ in `--out=~/file`.
            command(**{n: v.expanduser() if isinstance(v, Path) else v for n, v in given.items()})

        single = typer.Typer(add_completion=False)
        single.command(name)(run)
        return get_command(single)


class CommandGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = LazyCommands(COMMANDS)

    def invoke(self, context: Any) -> Any:
        """Hide passwords in usage errors, which repeat an argument that may be a database URL."""
        try:
            return super().invoke(context)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = without_passwords(message)
            raise


app = typer.Typer(
    cls=CommandGroup,
    help="Train recommenders on noisy or sparse feedback, and find out with evidence what helps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("siftrec"))
        raise typer.Exit


@app.callback()
def _declare_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Arrow's own allocator reserves a gigabyte of addresses, which `ulimit -v` counts as used.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Garbage collection would add a second to PyTorch's import, and half a second to the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log_to_stderr()
    try:
        app(prog_name="siftrec")
    except (SiftrecError, OSError) as error:
        warn(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        warn("Error: there is not enough memory for this.")
        sys.exit(2)
