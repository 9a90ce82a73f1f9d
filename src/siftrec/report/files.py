"""Write the report's files, and delete those that are left from an earlier report."""

import json
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path

from siftrec.common.console import note
from siftrec.common.files import for_spreadsheet, replacing
from siftrec.report.formats import figures
from siftrec.report.formats.latex import latex
from siftrec.report.formats.markdown import markdown
from siftrec.report.formats.page import page
from siftrec.report.section import Section

NO_CHARTS = "Charts cannot be drawn under `ulimit -v`. Run `siftrec report` without it to add them."
HASHES = ".report.json"
"""The hash of each file that the last report wrote, to tell those files from the user's own."""


def write_report(folder: Path, title: str, sections: Sequence[Section]) -> None:
    files = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in _render(title, sections).items()
    }
    _remove_stale(folder, set(files))
    hashes = {name: sha256(content).hexdigest() for name, content in files.items()}
    for name, content in ({HASHES: json.dumps(hashes, indent=1).encode()} | files).items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)


def _render(title: str, sections: Sequence[Section]) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    specs = {}
    if not (can_draw := figures.can_draw()):
        note(NO_CHARTS)
        sections = [*sections, Section("Charts", [NO_CHARTS])]

    def choose_stem(kind: str, name: str, suffix: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:80].strip("-") or kind
        stems = (f"{kind}/{stem}-{n}" if n > 1 else f"{kind}/{stem}" for n in count(1))
        return next(stem for stem in stems if stem + suffix not in files)

    for section, ending in _flatten(sections):
        for table in section.tables:
            stem = choose_stem("tables", table.name + ending, ".csv")
            files[f"{stem}.csv"] = for_spreadsheet(table.values).to_csv(index=False)
            files[f"{stem}.md"] = markdown(table)
            files[f"{stem}.tex"] = latex(table, label=Path(stem).name)
        for chart in section.charts if can_draw else ():
            stem = choose_stem("figures", chart.name + ending, ".svg")
            specs[chart] = figures.specification(chart)
            files[f"{stem}.svg"] = drawing = figures.svg(specs[chart])
            files[f"{stem}.pdf"] = figures.pdf(drawing)
    return files | {"report.html": page(title, sections, specs)}


def _flatten(sections: Sequence[Section], ending: str = "") -> Iterator[tuple[Section, str]]:
    for section in sections:
        yield section, ending
        for part in section.parts:
            yield from _flatten([part], f"{ending}-{part.title}")


def _remove_stale(folder: Path, current: set[str]) -> None:
    """Delete what an earlier report wrote and this one does not, unless it has been edited."""
    try:
        hashes = dict(json.loads((folder / HASHES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return
    for file in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        name = file.relative_to(folder).as_posix()
        is_stale = name in hashes and name not in current and file.is_file()
        if is_stale and sha256(file.read_bytes()).hexdigest() == hashes[name]:
            file.unlink()
