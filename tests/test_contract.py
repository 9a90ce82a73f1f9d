"""Every model with every method, on planted data."""

import pytest
import torch

import siftrec
from siftrec.models.registry import MODELS
from siftrec.testing import check_contract

from helpers import IMPOSSIBLE_PAIRS, TRAINABLE_PAIRS

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
# MPCN has no ids and learns slowly. These methods find the groups in time only without dropout.
STEADIER = {"mpcn.dropout": 0, "mpcn.reviews": 10, "mpcn.learning_rate": 0.005}
SETTINGS = {("mpcn", "rce"): STEADIER, ("mpcn", "decap"): STEADIER}
# Under the paper's costs its logits saturate within a few epochs, which leaves no gradient.
LOW_COSTS = {"deca.negative_cost": 1, "deca.positive_cost": 1, "mpcn.patience": 12}
SETTINGS |= {("mpcn", "deca"): STEADIER | LOW_COSTS}
# These weigh losses down, so that on so few rows the raised penalty wins.
SETTINGS |= {("cf2-a", method): {"cf2-a.scale_l2": False} for method in ("udt", "sgdl")}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
@pytest.mark.parametrize(("model", "method"), TRAINABLE_PAIRS)
def test_a_learned_model_finds_the_groups(model, method, device):
    check_contract(model, method, device=device, settings=SETTINGS.get((model, method), {}))


@pytest.mark.parametrize("model", ["itemknn", "ease", "efm-ratings"])
def test_a_personal_solved_model_finds_the_groups(model):
    check_contract(model)


@pytest.mark.parametrize("model", ["popularity", "recent"])
def test_a_list_for_everyone_keeps_the_contract_but_cannot_find_the_groups(model):
    check_contract(model, personal=False)
    with pytest.raises(AssertionError, match="Recall@10 is only"):
        check_contract(model)


@pytest.mark.parametrize(("model", "method"), sorted(IMPOSSIBLE_PAIRS))
def test_an_impossible_pair_says_why(model, method):
    with pytest.raises(siftrec.SiftrecError, match=f"{method} cannot train {model}: it "):
        check_contract(model, method)


class Headed(MODELS.find("bpr")):
    """It uses names of its own that a user's class may well have."""

    def __init__(self, config, train):
        super().__init__(config, train)
        self.scorer = torch.nn.Linear(1, 1)

    def fit(self):
        raise NotImplementedError


class Forgetful(Headed):
    def __init__(self, config, train):
        super().__init__(config, train)
        self.register_buffer("scale", 1 + torch.rand(()), persistent=False)

    def embeddings(self, users=None, items=None):
        return self.scale * self.users(users), self.items(items)


def test_a_model_with_embeddings_must_keep_all_in_its_state():
    check_contract(Headed)
    with pytest.raises(AssertionError, match="is not all of it"):
        check_contract(Forgetful)
