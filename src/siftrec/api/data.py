"""Loading, inspecting and simulating data."""

from dataclasses import asdict
from typing import Any, Unpack

import pandas as pd

from siftrec.api.keywords import DataKeywords, SimulationKeywords
from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.options import document_options
from siftrec.data import loading, simulation
from siftrec.data.audit import audit, summary
from siftrec.data.options import DataOptions, SimulationOptions
from siftrec.data.rolling import WHERE_NEEDED, Preference
from siftrec.data.split import Split


@document_options(DataOptions)
def load(data: Any, **options: Unpack[DataKeywords]) -> Split:
    """Read one log, and split it into training, validation and test rows.

    Args:
        data: A data frame, one or more files, a folder, a glob, a database URL or a catalogue name.
    Returns:
        The split, which `fit`, `bench` and `score` take as their data.
    Example:
        >>> siftrec.load(siftrec.simulate(), clean="dwell >= 10", split="last").strategy
        'last'
    """
    return load_split(data, DataOptions.parse(options))


@document_options(DataOptions)
def inspect(data: Any, **options: Unpack[DataKeywords]) -> dict[str, Any]:
    """Count a data set, and audit its split.

    Args:
        data: A split, or anything that `load` takes.
    Returns:
        The counts, `notes` on how the data was read, and the audit's `findings`.
    Example:
        >>> siftrec.inspect(siftrec.simulate(users=500))["users"]
        500
    """
    split = load(data, **options)
    findings = [asdict(finding) for finding in audit(split)]
    notes = list(split.notes)
    if split.strategy == "global-time" and not (options.get("split") or options.get("split_at")):
        notes.append("By default `fit` tests on a rolling split. To see it, pass --split rolling.")
    return summary(split) | {"notes": notes, "findings": findings}


@document_options(SimulationOptions)
def simulate(**options: Unpack[SimulationKeywords]) -> pd.DataFrame:
    """Simulate a log of clicks with known preferences and known false clicks.

    Returns:
        A row for each click. With `reviews=True`, each has a rating and a review.
    Example:
        >>> len(siftrec.simulate(interactions=5000, noise=0.3))
        5000
    """
    return simulation.simulate(SimulationOptions.parse(options))


def load_split(data: Any, options: DataOptions, preference: Preference = WHERE_NEEDED) -> Split:
    """Load the data, unless it is a split already."""
    if not isinstance(data, Split):
        return loading.load(data, options, preference)
    if given := ", ".join(sorted(options.model_fields_set)):
        raise SiftrecError(f"This data is split already. Give {given} to siftrec.load instead.")
    return data


def load_and_report(
    data: Any, options: DataOptions, preference: Preference = WHERE_NEEDED
) -> Split:
    """Load the data, and log how it was read."""
    split = load_split(data, options, preference)
    for line in split.notes:
        note(line)
    return split
