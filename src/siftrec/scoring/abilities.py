"""What to say when a model is asked for something that only other models can do."""

from siftrec.common.errors import SiftrecError

# They are listed here because asking the classes would need PyTorch. A test keeps the lists true.
ABILITIES = {
    "history": (
        "cannot use a history",
        "cdae, profiles, popularity, recent, trending, itemknn, ease, sparse-ease, graph-filter, "
        "svd, als, repeat, auto",
    ),
    "similar": (
        "has no measure of similar items",
        "gmf, cdae, lightgcn, bpr, efm, profiles, itemknn, ease, sparse-ease, graph-filter, svd, "
        "als, auto",
    ),
    "embeddings": ("has no embeddings", "gmf, lightgcn, bpr, efm, als"),
    "explain": (
        "cannot be explained, as it does not score from aspects of reviews that can change",
        "cf2-p, cf2-a, cf2-h, cf2-at",
    ),
}


def unable(model: str, ability: str) -> SiftrecError:
    problem, able = ABILITIES[ability]
    return SiftrecError(f"{model} {problem}. Fit with --model and one of: {able}.")
