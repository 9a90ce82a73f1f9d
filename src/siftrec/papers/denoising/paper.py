"""Facts from "Are We Really Making Recommendations Robust?" (Zeng, Lu and Zhang, RecSys 2025).

published.csv has the means of its authors' released logs, which equal its Table 2 in all but one
cell (Adressa, GMF, DeCAp: NDCG@20 is printed as 0.1192), and the RE rows of its Table 3.
"""

from functools import cache
from pathlib import Path

import pandas as pd

MODELS = {"gmf": "GMF", "neumf": "NeuMF", "cdae": "CDAE", "lightgcn": "LightGCN"}
METHODS = {
    "erm": "ERM",
    "rce": "R-CE",
    "tce": "T-CE",
    "deca": "DeCA",
    "decap": "DeCAp",
    "dcf": "DCF",
    "udt": "UDT",
}
METRICS = {"recall@5": "R@5", "recall@20": "R@20", "ndcg@5": "N@5", "ndcg@20": "N@20"}
KEYS = ["dataset", "model", "method", "rule"]
SHORT, BY_STEPS = "ten-epochs", "by-steps"  # the folders of the discussion experiments

SIZES = {
    "ml100k": {"users": 944, "items": 1_611, "rows": 79_619, "share": 0.159},
    "adressa": {"users": 212_231, "items": 6_596, "rows": 419_491, "share": 0.607},
    "yelp": {"users": 45_548, "items": 57_396, "rows": 1_672_520, "share": 0.156},
}


def usual_rule(method: str) -> str:
    """Return the rule by which the paper chooses this method's epoch."""
    return "own" if method in ("rce", "tce") else "loss"


def select_usual_rules(results: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of the paper's models and methods under their usual rules."""
    is_usual = results["rule"] == results["method"].map(usual_rule)
    return results[is_usual & results["method"].isin(METHODS) & results["model"].isin(MODELS)]


@cache
def published() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("published.csv"), index_col=KEYS)
