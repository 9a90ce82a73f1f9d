"""The commands that inspect and simulate data."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import siftrec
from siftrec.cli.flags import with_flags
from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.files import check_output, replacing
from siftrec.data.options import DataOptions, SimulationOptions

DATA_HELP = "A file, folder or glob, - for standard input, a database URL, or a data set's name."
Data = Annotated[
    list[str], typer.Argument(help=f"{DATA_HELP} Several make one log.", metavar="DATA...")
]


@with_flags(data=DataOptions)
def inspect(
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Count a data set, and audit its split."""
    found = siftrec.inspect(data, **options)
    for line in found["notes"]:
        note(line)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    counts = ", ".join(f"{found[name]:,} {name}" for name in ("users", "items", "interactions"))
    print(f"{found['name']}: {counts}\nSplit: {found['strategy']}")
    for part, rows in found["rows"].items():
        noise = found["noise_rate"][part]
        print(f"  {part:5} {rows:12,} rows" + ("" if noise is None else f", {noise:.1%} noisy"))
    for finding in found["findings"]:
        print(f"{finding['level']}: {finding['message']}")


@with_flags(simulation=SimulationOptions)
def simulate(
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file to write.", metavar="FILE")],
    **options: Any,
) -> None:
    """Write a log of clicks with known preferences and known false clicks, and maybe reviews."""
    check_output(out)
    if not {".csv", ".parquet"} & {suffix.lower() for suffix in out.suffixes}:
        raise SiftrecError(f"Cannot write {out}. Name a .csv or .parquet file.")
    if out.exists():
        raise SiftrecError(f"{out} exists. Delete it, or write to another file.")
    log = siftrec.simulate(**options)
    with replacing(out) as draft:
        write = log.to_parquet if out.suffix.lower() == ".parquet" else log.to_csv
        write(draft, index=False)
    # Without --signal-col, this --clean would make dwell the signal, but reviews need the rating.
    signal = "--signal-col rating " if "rating" in log else ""
    example = f'siftrec inspect {shlex.quote(str(out))} {signal}--clean "dwell >= 10"'
    note(f"Wrote {len(log):,} clicks to {out}. Try: {example}")
