"""What `auto` chose, and why."""

from siftrec.report.section import Section
from siftrec.report.view import View, for_each_dataset


@for_each_dataset
def reasons(view: View) -> Section | None:
    runs = (run for c in view.dataset.competitors for run in view.study.finished(c).values())
    accounts = (run.findings.get("reasons") for run in runs)
    if not (lines := next(filter(None, accounts), None)):
        return None
    return Section("What auto chose", lines, about="In its first run. Other seeds may differ.")
