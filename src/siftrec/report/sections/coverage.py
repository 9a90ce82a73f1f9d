"""How much of the catalogue the lists use, and how far they lean to popular items."""

import altair as alt

from siftrec.report.drawing import around_data, scatter
from siftrec.report.section import Chart, Section
from siftrec.report.table import Column
from siftrec.report.view import View, for_each_dataset


@for_each_dataset
def coverage(view: View) -> Section:
    means, chosen = view.means, view.chosen
    titles = {"coverage": "Catalogue covered", "popular_share": "Places of popular items"}
    axes = {"scale": around_data(), "axis": alt.Axis(format="%")}
    x = alt.X("coverage:Q", title=titles["coverage"], **axes)
    y = alt.Y("popular_share:Q", title=titles["popular_share"], **axes)
    chart = Chart(
        "coverage", "Lists are more varied to the lower right.", scatter(view, means, x, y)
    )
    columns = [Column(key, title, ".1%") for key, title in titles.items()]
    caption = f"The items in test users' top {view.study.ks[-1]}"
    return Section(
        "Coverage and popularity",
        [
            f"{chosen['label']} recommends {chosen['coverage']:.0%} of the catalogue to someone, and "
            f"gives {chosen['popular_share']:.0%} of its places to the most popular tenth of the items."
        ],
        charts=[chart] * (len(means) > 2),
        tables=[view.table("coverage", caption, means, columns, folded=len(means) > 2)],
    )
