import numpy as np
import pytest
import torch

from siftrec.common.errors import SiftrecError
from siftrec.evaluation.validation import Validation
from siftrec.learned.method import Method
from siftrec.learned.run import Phase
from siftrec.learned.training.isolation import isolated
from siftrec.learned.training.rules import RULES
from siftrec.models.options import TrainingOptions
from siftrec.testing import planted

from helpers import ranker_of, recipe, rows_of, same_weights, spec, train, trained

PARTS = planted().under("strict")
QUICK = "gmf", {"learning_rate": 0.02, "planned_epochs": 10, "patience": 3}


def run(rules=("ndcg",), method="erm", **options):
    curve = {}
    result = train(
        recipe(QUICK, method),
        PARTS.train,
        TrainingOptions(**options),
        validation=Validation.of(PARTS),
        rules=[spec(RULES, rule) for rule in rules],
        observer=lambda evidence, scores: curve.update({evidence.epoch: scores}),
    )
    return result, curve


def test_a_run_stops_by_patience_and_keeps_the_chosen_weights():
    result, curve = run()
    best = max(curve, key=lambda epoch: curve[epoch]["ndcg"])
    assert (result.chosen_by("ndcg").epoch, max(curve)) == (best, best + 3)
    with isolated():
        assert (
            Validation.of(PARTS).score(lambda _: [ranker_of(result.model)]) == curve[best]["ndcg"]
        )


def test_asking_for_more_rules_changes_no_other_result():
    alone, curve = run(["loss"])
    together, longer = run(RULES.names())
    assert [scores["loss"] for scores in curve.values()] == [s["loss"] for s in longer.values()]
    assert (
        alone.chosen_by("loss").epoch
        == together.chosen_by("loss").epoch
        == min(curve, key=lambda e: curve[e]["loss"])
    )
    assert same_weights(alone.model, together.model)
    assert together.chosen_by("last").epoch == max(longer)


def test_training_again_up_to_the_chosen_epoch_gives_its_weights():
    result, _ = run(method="tce")
    again = train(
        recipe(QUICK, "tce"),
        PARTS.train,
        TrainingOptions(),
        lengths=[result.chosen_by("ndcg").epoch],
    )
    assert same_weights(again.model, result.model)


@pytest.mark.parametrize(
    ("options", "epochs"),
    [
        ({"epochs": 3}, [1, 2, 3]),
        ({"epochs": 5, "eval_every": 2}, [2, 4, 5]),
        ({"epochs": 2, "eval_steps": 4}, [0.8, 1.6, 2]),
        ({"epochs": 2, "method": "decap"}, [1, 2]),
    ],
)
def test_which_epochs_are_evaluated(options, epochs):
    assert list(run(**options)[1]) == pytest.approx(epochs)


def test_a_later_phase_starts_from_the_default_rules_choice():
    starts = []

    class TwoPhases(Method):
        def phases(self):
            return [Phase("base"), Phase("more")]

        def begin(self, phase):
            super().begin(phase)
            with torch.no_grad():
                starts.append(Validation.of(PARTS).score(lambda _: [ranker_of(self.run.model)]))

    _, curve = run(["loss"], (TwoPhases, {}), epochs=12)
    assert list(curve) == list(range(1, 25))
    assert starts[1] == max(curve[epoch]["ndcg"] for epoch in range(1, 13)) > curve[12]["ndcg"]


@pytest.mark.parametrize("model", ["gmf", "neumf", "cdae", "lightgcn", "bpr"])
def test_divergence_is_one_clear_error(model):
    with pytest.raises(SiftrecError, match=f"diverged in epoch .* Lower {model}.learning_rate"):
        trained((model, {"learning_rate": 1e6}))


@pytest.mark.parametrize("model", ["gmf", "cdae", "bpr"])
def test_training_ends_when_a_user_has_every_item(model):
    rows = rows_of([range(5), [0, 1]], 5)
    assert trained(model, rows=rows).method.run.epoch == 3


def test_the_callers_threads_floats_and_random_state_are_left_alone():
    torch.manual_seed(5)
    before = torch.get_num_threads(), torch.get_rng_state()
    trained("cdae")
    assert torch.get_num_threads() == before[0]
    assert torch.equal(torch.get_rng_state(), before[1])
    assert np.float32(1e-38) / 100 > 0
