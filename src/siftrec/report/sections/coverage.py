"""How much of the catalogue the lists use, and how far they lean to popular items."""

from siftrec.report.drawing import Measure, scatter
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column
from siftrec.report.view import View, for_each_dataset

COVERED = Measure("coverage", "Catalogue covered", ".1%")
POPULAR = Measure("popular_share", "Places given to popular items", ".1%")


@for_each_dataset
def coverage(view: View) -> Section:
    means, chosen, has_chart = view.means, view.chosen, len(view.means) > 2
    sentence = (
        f"{chosen['label']} recommends {chosen['coverage']:.0%} of the catalogue to someone, and "
        f"gives {chosen['popular_share']:.0%} of its places to the most popular tenth of the items."
    )
    drawing = scatter(view, means, COVERED, POPULAR)
    chart = Chart("coverage", "Lists are more varied to the lower right.", drawing)
    caption = f"The items in test users' top {view.study.ks[-1]}"
    columns = [Column(*COVERED), Column(*POPULAR)]
    return Section(
        "Coverage and popularity",
        [sentence],
        charts=[chart] if has_chart else [],
        tables=[view.table("coverage", caption, means, columns, folded=has_chart)],
    )
