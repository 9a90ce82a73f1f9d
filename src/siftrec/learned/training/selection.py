"""Scoring every rule on one run, and keeping the weights that each would choose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, isnan

import torch
from torch import Tensor, nn

from siftrec.learned.training.evidence import EpochEvaluator, Evidence
from siftrec.learned.training.rules import Rule
from siftrec.learned.training.state import State


@dataclass(frozen=True, eq=False)
class Checkpoint:
    epoch: float
    lengths: tuple[float, ...]
    """The epochs of each phase that led here."""
    state: dict[str, Tensor]


class Selection:
    def __init__(
        self, evaluator: EpochEvaluator, rules: Sequence[Rule], observer: Callable[..., None] | None
    ) -> None:
        self.evaluator, method = evaluator, evaluator.method
        self.modules = nn.ModuleDict({"model": method.run.model, "method": method})
        self.rules, self.observer = rules, observer
        self.best = {rule.name: -inf for rule in rules}
        self.chosen: dict[str, Checkpoint] = {}
        self.latest = self.phase_start = 0.0
        self.earlier_lengths: tuple[float, ...] = ()

    @torch.no_grad()
    def evaluate(self, epoch: float) -> None:
        self.modules.eval()
        self.latest, evidence = epoch, Evidence(self.evaluator, epoch)
        scores = {rule.name: rule.score(evidence) for rule in self.rules}
        checkpoint = None
        for rule in self.rules:
            merit = scores[rule.name] if rule.higher_is_better else -scores[rule.name]
            if merit > self.best[rule.name] or rule.name not in self.chosen:
                checkpoint = checkpoint or self._save(epoch)
                self.chosen[rule.name] = checkpoint
                self.best[rule.name] = -inf if isnan(merit) else merit
        if self.observer:
            self.observer(evidence, scores)
        self.modules.train()

    def restore(self, rule: str) -> Checkpoint:
        """Load the weights and the method's state that `rule` chose."""
        self.modules.load_state_dict(self.chosen[rule].state)
        return self.chosen[rule]

    def continue_from(self, rule: str, epoch: float) -> None:
        """Start a phase, after `epoch`, from the weights that `rule` chose."""
        self.earlier_lengths, self.phase_start = self.restore(rule).lengths, epoch

    def state(self) -> State:
        """Return the state to `load` when this run is resumed, or continued by another method."""
        return {
            "best": self.best,
            "chosen": {rule: vars(checkpoint) for rule, checkpoint in self.chosen.items()},
            "latest": self.latest,
            "phase_start": self.phase_start,
            "earlier_lengths": self.earlier_lengths,
        }

    def load(self, state: State) -> None:
        self.best, self.latest = dict(state["best"]), state["latest"]
        self.phase_start = state["phase_start"]
        self.earlier_lengths = tuple(state["earlier_lengths"])
        # ERM's state has no entries for a method that continues it, so those keep initial values.
        initial = copy_state(self.modules)
        self.chosen = {
            rule: Checkpoint(saved["epoch"], tuple(saved["lengths"]), initial | saved["state"])
            for rule, saved in state["chosen"].items()
        }

    def _save(self, epoch: float) -> Checkpoint:
        lengths = (*self.earlier_lengths, epoch - self.phase_start)
        return Checkpoint(epoch, lengths, copy_state(self.modules))


def copy_state(modules: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in modules.state_dict().items()}
