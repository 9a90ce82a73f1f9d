"""Whether validation data ranks the competitors as test data does."""

from siftrec.data.wording import joined
from siftrec.report.drawing import Measure, scatter
from siftrec.report.section import Chart, Section
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import number


@for_each_dataset
def validation(view: View) -> Section | None:
    means = view.means
    if len(means) < 3 or (means[["validation", "score"]].nunique() < 2).any():
        return None
    agreement = number(means["validation"].rank().corr(means["score"].rank()), ".2f")
    chosen, best = view.chosen, means.loc[means["score"].idxmax()]
    outcome = f"{chosen['label']} is first on both."
    if (loss := 1 - chosen["score"] / best["score"]) > 0:
        outcome = (
            f"Validation picks {chosen['label']}, which scores {loss:.1%} below {best['label']} on "
            "test data. Picking by test score would overstate the winner."
        )
    return Section(
        "Validation against test",
        [f"The two orders have a rank correlation of {agreement}. {outcome}"],
        about="Choices rest on validation data. They are sound if the points rise to the right.",
        charts=[_draw(view)],
    )


def _draw(view: View) -> Chart:
    means, caption = view.means, "A point for each competitor: its mean over seeds."
    # One very weak competitor would squeeze all the others into a corner.
    scores = means[["validation", "score"]]
    far = (scores < scores.median() / 2).all(axis="columns")
    if far.any():
        caption += f" Far behind on both, and left out: {joined(means['label'][far])}."
    x, y = Measure("validation", "Validation NDCG@100"), Measure("score", f"Test {view.metric}")
    return Chart("validation", caption, scatter(view, means[~far], x, y))
