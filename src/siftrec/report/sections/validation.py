"""Whether validation data ranks the competitors as test data does."""

import altair as alt

from siftrec.report.drawing import around_data, scatter
from siftrec.report.section import Chart, Section
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import number


@for_each_dataset
def validation(view: View) -> Section | None:
    means = view.means
    if len(means) < 3 or (means[["validation", "score"]].nunique() < 2).any():
        return None
    agreement = means["validation"].rank().corr(means["score"].rank())
    chosen, best = view.chosen, means.loc[means["score"].idxmax()]
    outcome = f"{chosen['label']} is first on both."
    if best["score"] > chosen["score"]:
        outcome = (
            f"Validation picks {chosen['label']}, which scores {1 - chosen['score'] / best['score']:.1%} "
            f"below {best['label']} on test data. Picking by test score would overstate the winner."
        )
    drawing = scatter(
        view,
        means,
        alt.X("validation:Q", title="Validation NDCG@100", scale=around_data()),
        alt.Y("score:Q", title=f"Test {view.metric}", scale=around_data()),
    )
    return Section(
        "Validation against test",
        [f"The two orders have a rank correlation of {number(agreement, '.2f')}. {outcome}"],
        about="Choices rest on validation data. They are safe if the points rise from left to right.",
        charts=[Chart("validation", "A point for each competitor: its mean over seeds.", drawing)],
    )
