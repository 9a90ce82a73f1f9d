"""The command and the versions that made the study."""

from siftrec.report.section import Section
from siftrec.report.view import Reportable


def reproduce(study: Reportable) -> Section:
    manifest = study.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    hashes = ", ".join(f"{d.name} {d.fingerprint[:12]}" for d in manifest.datasets)
    return Section(
        "Reproduce",
        commands=[manifest.command] if manifest.command else [],
        note=f"Protocol: {manifest.options['protocol']}. Hash of the data: {hashes}. "
        f"Versions: {versions}. manifest.json has every option.",
    )
