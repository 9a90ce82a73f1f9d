"""Loading, inspecting and simulating data."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.data import loading, simulation
from siftrec.data.audit import audit, summary
from siftrec.data.options import DataOptions, SimulationOptions
from siftrec.data.split import Split

if TYPE_CHECKING:
    import pandas as pd


def load(data: Any, **options: Any) -> Split:
    """Read and split one log: files, a folder, a glob, a query, a catalogue name, or a frame."""
    return as_split(data, DataOptions.parse(options))


def inspect(data: Any, **options: Any) -> dict[str, Any]:
    """The counts, how the data was read (`notes`), and the audit's `findings`."""
    split = load(data, **options)
    findings = [asdict(finding) for finding in audit(split)]
    return summary(split) | {"notes": list(split.notes), "findings": findings}


def simulate(**options: Any) -> "pd.DataFrame":
    """A log of clicks with known preferences and false clicks; with `reviews`, text too."""
    return simulation.simulate(SimulationOptions.parse(options))


def as_split(data: Any, options: DataOptions) -> Split:
    if not isinstance(data, Split):
        return loading.load(data, options)
    if given := ", ".join(sorted(options.model_fields_set)):
        raise SiftrecError(f"This data is split already. Give {given} to siftrec.load instead.")
    return data


def introduced(data: Any, options: DataOptions) -> Split:
    """As `as_split`, with notes on how the data was read."""
    split = as_split(data, options)
    for line in split.notes:
        note(line)
    return split
