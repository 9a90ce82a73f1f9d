"""A file holds weights and reviews. The vocabulary, A and B are built again when it is opened.

If a score here changes, so would those of users' saved models: migrate them, not these numbers.
"""

import pytest
import torch

from siftrec.data.mentions import Mention, cells
from siftrec.models.registry import MODELS

from helpers import rows_of, spec

SAID = ["lid cord", "cord", "box lid lid", "", "box cord strap", "strap", "lid"]
ROWS = rows_of(
    [[0, 1], [0, 2], [1, 2, 3]],
    5,
    texts=cells(" ".join(f"the {word} is fine" for word in said.split()) for said in SAID),
    mentions=cells(
        tuple(Mention(word, "fine", (-1.0) ** len(word)) for word in said.split()) for said in SAID
    ),
)
SCORES = [
    ("cf2-h", {"dim": 4, "aspect_dim": 3, "hidden": 2}, [1.6574, -0.014668, 1.7161]),
    ("cf2-at", {"dim": 4, "aspect_dim": 3, "hidden": 2}, [1.6149, -0.016594, 1.6762]),
    (
        "cf2-p",
        {"dim": 4, "aspect_dim": 3, "hidden": 2, "impute": True},
        [1.6137, -0.054516, 1.7979],
    ),
    ("a2cf", {"dim": 4}, [4.2455, -1.5868, 0.36629]),
    ("mpcn", {"dim": 4}, [-0.40755, 3.2051, 20.048]),
    ("efm", {}, [36.847, 46.315, 53.053]),
]


def scores_of(name, options):
    model = spec(MODELS, (name, options)).build(ROWS).eval()
    weights = {
        key: (torch.arange(weight.numel()) * 0.7 + len(key)).sin().view(weight.shape) + 0.2
        for key, weight in model.state_dict().items()
    }
    model.load_state_dict(weights)
    with torch.no_grad():
        return model.ranker()(torch.arange(3))[[0, 0, 1], [2, 3, 1]].tolist()


@pytest.mark.parametrize(("name", "options", "expected"), SCORES)
def test_saved_weights_keep_their_meaning(name, options, expected):
    assert scores_of(name, options) == pytest.approx(expected, rel=1e-3, abs=1e-4)
