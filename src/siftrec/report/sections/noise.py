"""Scores with and without the noisy test rows, and how well each method detects noise."""

from siftrec.report.section import Section
from siftrec.report.table import Column
from siftrec.report.view import View, for_each_dataset
from siftrec.report.wording import SCORE


@for_each_dataset
def noise(view: View) -> Section | None:
    means, rarity = view.means, view.dataset.unpopularity_auc
    known = means.dropna(axis="columns", how="all").columns
    sentences, columns = [], [Column("score", f"Clean {view.metric}", SCORE)]
    if "unfiltered" in known:
        columns.append(Column("unfiltered", "Unfiltered", SCORE))
        clean, unfiltered = (means["label"][means[key].idxmax()] for key in ("score", "unfiltered"))
        sentences.append(
            f"{clean} scores highest with or without the noisy test rows."
            if clean == unfiltered
            else f"{clean} scores highest on clean test rows, but {unfiltered} on all of them."
        )
    if "noise_auc" in known and rarity is not None:
        means = means.assign(unpopularity_auc=rarity)
        columns += [
            Column("noise_auc", "Noise AUC", ".3f"),
            Column("unpopularity_auc", "Rarity's AUC", ".3f"),
        ]
        if len(fair := means[~means["reads_labels"]].dropna(subset="noise_auc")):
            best = fair.loc[fair["noise_auc"].idxmax()]
            sentences.append(
                f"{best['label']} is best at telling noisy training rows from clean ones, with an "
                f"AUC of {best['noise_auc']:.3f}. An item's rarity alone gives {rarity:.3f}, and "
                "guessing 0.5."
            )
    if len(columns) == 1:
        return None
    caption = "Scores on clean and on all test rows"
    return Section(
        "Clean and noisy rows",
        sentences,
        about="Every other score counts only the test rows that pass --clean. Unfiltered scores "
        "count them all, as an evaluation without labels would.",
        tables=[view.table("noise", caption, means, columns, folded=view.is_crowded)],
    )
