"""The `siftrec` command."""

import atexit
import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from siftrec.cli import aspects, data, explain, fitting, listing, serving, studies
from siftrec.cli.flags import expanding_home
from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.text import without_passwords


class Commands(TyperGroup):
    def invoke(self, context: Any) -> Any:
        """A usage error repeats the argument that was wrong, which may be a database's URL."""
        try:
            return super().invoke(context)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = without_passwords(message)
            raise


app = typer.Typer(
    cls=Commands,
    help="Train recommenders on noisy or sparse feedback, and find out with evidence what helps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(studies.demo, data.simulate, data.inspect, aspects.aspects),
    *(studies.bench, studies.reproduce, studies.report),
    *(fitting.fit, serving.recommend, serving.similar, serving.embeddings, serving.suspects),
    *(explain.explain, fitting.score, fitting.export_split),
):
    app.command()(expanding_home(command))
app.command("list")(listing.list_all)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("siftrec"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Arrow's own allocator reserves a gigabyte of addresses, which `ulimit -v` counts as used.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Looking for garbage among PyTorch's objects would take a second on import, and half at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="siftrec")
    except (SiftrecError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        note("Error: there is not enough memory for this.")
        sys.exit(2)
