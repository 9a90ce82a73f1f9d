"""Every model and method on a GPU, against its result on a CPU."""

import pytest
import torch

from helpers import TRAINABLE_PAIRS, trained

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

# A GPU draws other random numbers, so what depends on them is switched off. The contract suite
# runs it on the GPU all the same.
MODEL_OPTIONS = {"cdae": {"corruption": 0}}
METHOD_OPTIONS = {"pld": {"temperature": 1e-9}}


@pytest.mark.parametrize(("model", "method"), TRAINABLE_PAIRS)
def test_scores_are_those_of_the_cpu(model, method):
    recipe = (model, MODEL_OPTIONS.get(model, {})), (method, METHOD_OPTIONS.get(method, {}))
    with torch.no_grad():
        early, on_cpu, on_gpu = (
            trained(*recipe, epochs=epochs, device=device).model.ranker()(torch.arange(160)).cpu()
            for epochs, device in ((5, "cpu"), (6, "cpu"), (6, "cuda"))
        )
    assert (on_gpu - on_cpu).norm() < 0.25 * (early - on_cpu).norm()
