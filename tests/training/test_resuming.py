import pytest
import torch

from siftrec.evaluation.validation import Validation
from siftrec.learned.kernels import optimiser
from siftrec.learned.method import Method
from siftrec.learned.run import Phase
from siftrec.learned.training.rules import RULES
from siftrec.learned.training.state import pack_state, unpack_state
from siftrec.models.options import TrainingOptions
from siftrec.models.registry import METHODS
from siftrec.testing import planted

from helpers import LEARNED, recipe, spec, train

PARTS = planted().under("strict")
RULES_USED = "ndcg", "loss", "last"


class Generating(Method):
    """Keeps a plain attribute that depends on the weights at the start of its second phase."""

    continues_erm = True

    def phases(self):
        return [Phase(), Phase("more", epochs=3)]

    def begin(self, phase):
        super().begin(phase)
        size = sum(float(weight.detach().abs().sum()) for weight in self.run.model.parameters())
        self.cap = None if phase == Phase() else 0.5 + size % 1 * float(torch.rand(()))

    def objective(self, losses, labels):
        return losses.clamp(max=self.cap).mean() if self.cap else losses.mean()


def run(pair, options, start=None):
    """The checkpoints offered, the scores seen, the result, and each rule's choice and weights."""
    states, scores = [], []
    trained = train(
        pair,
        PARTS.train,
        TrainingOptions(**options),
        validation=Validation.of(PARTS),
        rules=[spec(RULES, rule) for rule in RULES_USED],
        observer=lambda evidence, found: scores.append((evidence.epoch, found)),
        start=start,
        checkpointer=lambda state: states.append(pack_state(state())),
    )
    choices = {
        rule: (
            trained.chosen_by(rule).epoch,
            trained.selection.chosen[rule].lengths,
            {n: w.numpy().tobytes() for n, w in trained.selection.modules.state_dict().items()},
        )
        for rule in RULES_USED
    }
    return states, scores, trained, (choices, trained.method.findings())


def check_resuming(pair, places=(0, -1), **options):
    states, scores, _, choices = run(pair, options)
    for place in places:
        later_states, later_scores, _, again = run(pair, options, unpack_state(states[place]))
        assert len(later_states) == len(states[place:])
        assert later_scores == scores[-len(later_scores) :]
        assert again == choices


def a_model_for(method):
    model = "cf2-at" if method.startswith("cf-") else "bpr"
    return recipe((model, {"learning_rate": 0.02}), method)


@pytest.mark.parametrize("method", METHODS.names())
def test_every_method_resumes_exactly(method):
    check_resuming(a_model_for(method), (1, -2), epochs=6 if method == "sgdl" else 4)


@pytest.mark.parametrize("model", LEARNED)
def test_every_model_resumes_exactly(model):
    check_resuming(recipe(model), (-1,), epochs=2)


def test_what_a_model_keeps_for_an_epoch_is_renewed_however_many_steps_that_has():
    class Shorter(Method):
        def batches(self):
            return list(super().batches())[1:]

    check_resuming(recipe(("a2cf", {"batch_size": 128}), (Shorter, {})), (-1,), epochs=3)


PATIENT = "gmf", {"learning_rate": 0.02, "planned_epochs": 10, "patience": 3}


@pytest.mark.parametrize("options", [{}, {"eval_steps": 3}, {"eval_every": 2}])
def test_a_later_phase_begins_again_from_the_weights_that_it_began_with(options):
    check_resuming(recipe(PATIENT, (Generating, {})), (2, -3, -1), **options)


def test_pytorchs_adam_resumes_exactly(monkeypatch):
    monkeypatch.setattr(optimiser, "_CpuAdam", optimiser._FusedAdam)
    check_resuming(recipe("gmf", "deca"), epochs=3)


def test_starting_from_the_end_of_erm_equals_training_it_again():
    class Counting(Generating):
        def __init__(self, config, run):
            super().__init__(config, run)
            self.register_buffer("steps", torch.ones(()))

        def step(self, batch):
            self.steps += self.run.phase != Phase()
            return super().step(batch)

    pair = recipe(PATIENT, (Counting, {}))
    _, scores, _, choices = run(pair, {})
    _, base_scores, base, _ = run(pair.base, {})
    _, later_scores, _, again = run(pair, {}, unpack_state(pack_state(base.end)))
    assert (base_scores + later_scores, again) == (scores, choices)
    assert len(later_scores) == 3


def test_a_damaged_state_is_ignored():
    content = pack_state({"weights": torch.arange(1000)})
    assert unpack_state(content)["weights"].tolist() == list(range(1000))
    middle = len(content) // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    for damaged in (None, b"", b"text", content[:-30], flipped):
        assert unpack_state(damaged) is None
