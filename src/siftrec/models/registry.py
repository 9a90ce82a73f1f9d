"""The names of the models and methods. A class is imported only when it is asked for."""

from typing import TYPE_CHECKING

from siftrec.common.component import Registry
from siftrec.data.split import Parts
from siftrec.models.estimator import Estimator

if TYPE_CHECKING:
    from siftrec.learned.method import Method

LEARNED, TRAINING = "siftrec.learned.models", "siftrec.learned.methods"

MODELS: Registry[Estimator] = Registry(
    "model",
    "siftrec.models.estimator:Estimator",
    {
        "gmf": f"{LEARNED}.gmf:GMF",
        "neumf": f"{LEARNED}.neumf:NeuMF",
        "cdae": f"{LEARNED}.cdae:CDAE",
        "lightgcn": f"{LEARNED}.lightgcn:LightGCN",
        "bpr": f"{LEARNED}.bpr:BPR",
        "efm": f"{LEARNED}.efm:EFM",
        "efm-ratings": f"{LEARNED}.efm_ratings:EFMRatings",
        "a2cf": f"{LEARNED}.a2cf:A2CF",
        "mpcn": f"{LEARNED}.mpcn:MPCN",
        **{f"cf2-{end}": f"{LEARNED}.cf2:CF2{end.upper()}" for end in ("p", "a", "h", "at")},
        "profiles": "siftrec.models.profiles:Profiles",
        "popularity": "siftrec.models.popularity:Popularity",
        "recent": "siftrec.models.recent:Recent",
        "trending": "siftrec.models.trending:Trending",
        "itemknn": "siftrec.models.itemknn:ItemKNN",
        "ease": "siftrec.models.ease:EASE",
        "sparse-ease": "siftrec.models.sparse_ease:SparseEASE",
        "graph-filter": "siftrec.models.graph_filter:GraphFilter",
        "svd": "siftrec.models.svd:SVD",
        "als": "siftrec.models.als:ALS",
        "repeat": "siftrec.models.repeat:Repeat",
        "auto": "siftrec.fitting.auto.estimator:Auto",
    },
)
METHODS: "Registry[Method]" = Registry(
    "method",
    "siftrec.learned.method:Method",
    {
        "erm": "siftrec.learned.method:ERM",
        **{
            name.lower(): f"{TRAINING}.{name.lower()}:{name}"
            for name in ("RCE", "TCE", "DeCA", "DeCAp", "DCF", "UDT", "PLD", "BOD", "SGDL")
        },
        "cf-hard": f"{TRAINING}.cf_generators:CFHard",
        "cf-soft": f"{TRAINING}.cf_generators:CFSoft",
        "cf-rand": f"{TRAINING}.cf_generators:CFRand",
        "cf-none": f"{TRAINING}.cf_none:CFNone",
        "clean-only": f"{TRAINING}.weighted:CleanOnly",
        "weighted": f"{TRAINING}.weighted:Weighted",
    },
)
PLAIN = "erm"
"""The method of plain training. Results also give this name to a model that has no epochs."""
BASELINES = ("popularity", "recent", "trending", "itemknn", "ease")
"""The simple models that any other has to beat."""


def baselines_for(parts: Parts) -> list[type[Estimator]]:
    """The baselines that are quick on these rows, with their default options.

    Those of `trending` are for a backtest that follows the clock.
    """
    train = parts.train
    return [
        cls
        for cls in MODELS.find_all(
            name for name in BASELINES if parts.rolling or name != "trending"
        )
        if train.n_items <= cls.practical_items and not cls.obstacle(cls.Config(), train)
    ]
