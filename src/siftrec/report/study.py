"""The public `Study`: results that can be printed and written as a report."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import ClassVar

from siftrec.common.files import for_spreadsheet, replacing
from siftrec.data.wording import joined
from siftrec.report.files import write_report
from siftrec.report.formats import page, terminal
from siftrec.report.section import Section
from siftrec.report.sections import DETAILS, SUMMARY, load_plug_ins
from siftrec.report.sections.provenance import reproduce
from siftrec.report.sections.verdict import verdict
from siftrec.report.view import Builder, Reportable

Extra = Iterable[Section | Callable[["Study"], Section | None]]


class Study(Reportable):
    written_sections: ClassVar[Sequence[Builder]] = ()
    """A paper's own sections, which follow the verdict in the report."""
    shown_sections: ClassVar[Sequence[Builder]] = ()
    """A paper's own sections for the terminal."""

    def write(self, folder: str | PathLike, extra: Extra = ()) -> None:
        """Write the CSV files, tables/, figures/ and report.html.

        Args:
            folder: Where to write them.
            extra: Sections to add after the verdict, or functions that make one from the study.
        Example:
            >>> siftrec.bench(siftrec.simulate(), models="ease", jobs=1).write("report")
        """
        folder = Path(folder).expanduser()
        frames = {n: getattr(self, n) for n in ("results", "curves", "comparisons", "runs")}
        if self.manifest.options.get("candidates"):
            frames["results-all-items"] = self.among_all_items.results
        else:
            (folder / "results-all-items.csv").unlink(missing_ok=True)
        for name, frame in frames.items():
            with replacing(folder / f"{name}.csv") as draft:
                for_spreadsheet(frame).to_csv(draft, index=False)
        opening: Extra = [verdict, *self.written_sections, *extra]
        sections = self._build([*opening, *DETAILS, *load_plug_ins(), reproduce])
        write_report(folder, joined(d.name for d in self.manifest.datasets), sections)

    def show(self, extra: Extra = ()) -> None:
        """Print the verdict and the table of scores.

        Args:
            extra: Sections to print after them, as for `write`.
        Example:
            >>> siftrec.bench(siftrec.simulate(), models="ease", jobs=1).show()
            Verdict...
        """
        terminal.show(self._build([*SUMMARY, *self.shown_sections, *extra]))

    def _repr_html_(self) -> str:
        return page.fragment(self._build(SUMMARY))

    def __repr__(self) -> str:
        names = joined(repr(dataset.name) for dataset in self.manifest.datasets)
        return f"<Study of {names}: {len(self.runs)} runs>"

    def _build(self, wanted: Extra) -> list[Section]:
        sections = (each if isinstance(each, Section) else each(self) for each in wanted)
        return [section for section in sections if section]
