"""The data's size, and what in it could make the results mislead."""

from siftrec.data.wording import counted
from siftrec.report.section import Claim, Section
from siftrec.report.view import View, for_each_dataset


@for_each_dataset
def audit(view: View) -> Section:
    dataset, summary = view.dataset, view.dataset.summary
    size = (
        f"{counted(summary['interactions'], 'interaction')} of {counted(summary['users'], 'user')} "
        f"with {counted(summary['items'], 'item')}. The split is {summary['strategy']}, and "
        f"scores are means over {counted(len(view.study.users(dataset.name)), 'test user')}."
    )
    findings = [Claim(finding["message"], finding["level"]) for finding in dataset.findings]
    return Section("The data", [size, *findings], note=" ".join(dataset.notes))
