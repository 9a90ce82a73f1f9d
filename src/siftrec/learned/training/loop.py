"""The one training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isfinite

import torch
from torch import nn

from siftrec.common.allocator import keep_freed_blocks
from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.data.interactions import Interactions
from siftrec.fitting.recipe import Recipe
from siftrec.learned.kernels.optimiser import Optimiser
from siftrec.learned.method import Method
from siftrec.learned.model import Learned, Model
from siftrec.learned.run import Phase, Run
from siftrec.learned.table import release_tables
from siftrec.learned.training.isolation import check_device, isolated
from siftrec.learned.training.rules import DEFAULT_RULE, Rule
from siftrec.learned.training.schedule import Schedule
from siftrec.learned.training.selection import Observer, Selection, copy_of
from siftrec.learned.training.state import State
from siftrec.learned.training.validation import Validation
from siftrec.models.options import TrainingOptions

LONGEST = 10  # times the planned epochs
DIVERGED = 1e4  # times the phase's first loss

Progress = Callable[[float], None]
"""Told, after each epoch, the estimated share of the run that is done."""
Keeper = Callable[[Callable[[], State]], None]
"""Offered the run's state between epochs. The state is not a copy: pack it before returning."""


@dataclass(frozen=True)
class Trained:
    model: Model
    method: Method | None = None
    selection: Selection | None = None
    end: State | None = None
    """Where a method that continues this run starts."""

    def choose(self, rule: str) -> float:
        """Give the model the weights that `rule` chose. Returns their epoch: 0 if it has none."""
        return self.selection.restore(rule) if self.selection else 0

    def lengths(self, rule: str) -> tuple[float, ...]:
        """The epochs of each selectable phase that led to the weights that `rule` chose."""
        return self.selection.chosen[rule].lengths if self.selection else ()


def train(
    recipe: Recipe,
    rows: Interactions,
    options: TrainingOptions,
    seed: int = 0,
    *,
    validation: Validation | None = None,
    rules: Sequence[Spec[Rule]] = (),
    lengths: Sequence[float] = (),
    observer: Observer | None = None,
    progress: Progress | None = None,
    start: State | None = None,
    keeper: Keeper | None = None,
) -> Trained:
    """Train on `rows`. Without `validation`, selectable phases have these `lengths` in epochs.

    By default those are the planned epochs. The run goes on from `start`: a state that its `keeper`
    was offered, or the `end` of `recipe.base`.
    """
    keep_freed_blocks()
    with isolated():
        _seed_torch(seed, "weights")
        model = recipe.model.build(recipe.model.cls.prepared(rows))
        if not isinstance(model, Learned):
            model.solve()
            return Trained(model.eval())
        schedule, device = Schedule.of(options, recipe.model.config), check_device(options.device)
        method = recipe.method.build(Run(model.to(device), seed, schedule.planned_epochs))
        method.to(device)
        selection = None
        if validation:
            built = {rule.name: rule.build() for rule in rules}
            steers = not schedule.is_fixed or sum(p.selectable for p in method.phases()) > 1
            if steers or method.continues_erm or not built:
                built.setdefault(DEFAULT_RULE.name, Spec.of(DEFAULT_RULE).build())
            selection = Selection(method, validation, list(built.values()), observer)
        loop = Loop(method, schedule, selection, lengths, progress, keeper)
        with torch.enable_grad():
            loop.run_phases(start)
        release_tables(loop.modules)
        return Trained(model.eval(), method.eval(), selection, loop.history())


class Loop:
    def __init__(
        self,
        method: Method,
        schedule: Schedule,
        selection: Selection | None,
        lengths: Sequence[float],
        progress: Progress | None,
        keeper: Keeper | None,
    ) -> None:
        self.method, self.run, self.schedule = method, method.run, schedule
        self.selection, self.progress, self.keeper = selection, progress, keeper
        self.modules = nn.ModuleDict({"model": self.run.model, "method": method})
        self.phases = method.phases()
        selectable = [phase for phase in self.phases if phase.selectable]
        self.lengths = dict(zip(selectable, lengths, strict=False))
        if lengths:
            self.phases = self.phases[: self.phases.index(selectable[len(lengths) - 1]) + 1]
        self.earlier_epochs = 0  # Epochs are numbered on through the selectable phases.
        self.first_loss = 0.0
        self.beginnings: list[State] = []  # Each phase's first weights. The seed gives the first's.

    def run_phases(self, start: State | None) -> None:
        if start:
            self.resume(start)
        for phase in self.phases[len(self.beginnings) :]:
            if self.selection and self.selection.chosen:
                self.selection.go_on_from(DEFAULT_RULE.name, self.earlier_epochs)
            self.beginnings.append(copy_of(self.modules) if self.keeper and self.beginnings else {})
            self.begin(phase)
            self.finish_phase()

    def begin(self, phase: Phase) -> None:
        self.run.phase, self.run.epoch, self.run.step = phase, 0, 0
        _seed_torch(self.run.seed, phase.name)
        self.method.begin(phase)

    def finish_phase(self) -> None:
        run, schedule = self.run, self.schedule
        while run.epoch < self.last_epoch():
            if self.keeper and (run.epoch or len(self.beginnings) > 1):
                self.keeper(self.state)
            self.run_epoch()
            ended = self.method.end_epoch()
            run.epoch += 1
            if not schedule.eval_steps and run.epoch % schedule.eval_every == 0:
                self.evaluate(run.epoch)
            if self.progress:
                done = run.epoch / max(self.last_epoch(), run.epoch)
                self.progress((self.phases.index(run.phase) + done) / len(self.phases))
            if ended:
                break
        self.evaluate(run.epoch)
        self.earlier_epochs += run.epoch if run.phase.selectable else 0

    def history(self) -> State:
        """All that a later phase takes from those so far, as it starts from chosen weights."""
        return {
            "beginnings": self.beginnings,
            "clock": [self.earlier_epochs, self.run.epoch, self.run.step, self.first_loss],
            "selection": self.selection and self.selection.state(),
        }

    def state(self) -> State:
        """All that the next epoch depends on. Its random draws follow from its number."""
        optimisers = [optimiser.state() for optimiser in self.optimisers]
        return self.history() | {"weights": self.modules.state_dict(), "optimisers": optimisers}

    def resume(self, state: State) -> None:
        self.beginnings = list(state["beginnings"])
        for phase, weights in zip(self.phases, self.beginnings, strict=False):
            self.modules.load_state_dict(weights, strict=bool(weights))
            self.begin(phase)
        self.earlier_epochs, self.run.epoch, self.run.step, self.first_loss = state["clock"]
        if self.selection:
            self.selection.load(state["selection"])
        if "weights" in state:
            self.modules.load_state_dict(state["weights"])
            for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                optimiser.load(saved)
            self.finish_phase()

    @property
    def optimisers(self) -> list[Optimiser]:
        return self.method.optimisers + self.method.side_optimisers

    def run_epoch(self) -> None:
        run, every = self.run, self.schedule.eval_steps
        _seed_torch(run.seed, run.phase.name, run.epoch)
        for module in self.modules.modules():  # A method may have a second model.
            if isinstance(module, Learned):
                module.begin_epoch()
        steps = 0
        for steps, batch in enumerate(self.method.batches(), start=1):
            loss = self.method.step(batch)
            if run.step == 0:
                self.first_loss = abs(float(loss))
            run.step += 1
            if every and run.step % every == 0:
                self.settle(float(loss))
                self.evaluate(run.epoch + min(steps / run.model.steps_per_epoch, 1))
        if not steps:
            raise SiftrecError("There is nothing to train on: every user has every item.")
        self.settle(float(loss))

    def settle(self, loss: float) -> None:
        """Bring the weights up to date, and stop a run that has diverged."""
        run = self.run
        for optimiser in self.method.optimisers:
            optimiser.settle()
        total = sum(float(weight.detach().sum()) for weight in run.model.parameters())
        if not (isfinite(total) and abs(loss) < DIVERGED * max(self.first_loss, 1)):
            raise SiftrecError(
                f"Training diverged in epoch {run.epoch + 1}, with a loss of {loss:.3g}. "
                f"Lower {run.model.name}.learning_rate from {run.model.config.learning_rate:g}."
            )

    def evaluate(self, epoch: float) -> None:
        epoch += self.earlier_epochs
        if self.selection and self.run.phase.selectable and epoch > self.selection.latest:
            self.selection.evaluate(epoch)

    def last_epoch(self) -> float:
        """Where the phase will end, unless validation improves before then."""
        run = self.run
        if run.phase in self.lengths:
            return self.lengths[run.phase]
        if run.phase.epochs and not self.schedule.is_fixed:
            return run.phase.epochs
        if self.schedule.is_fixed or not (self.selection and run.phase.selectable):
            return run.planned_epochs
        chosen = self.selection.chosen.get(DEFAULT_RULE.name)
        best = chosen.epoch - self.earlier_epochs if chosen else run.epoch
        start = max(best, run.warmup_steps / run.model.steps_per_epoch)
        return min(start + self.schedule.patience(run.model), LONGEST * run.planned_epochs)


def _seed_torch(*keys: int | str) -> None:
    seed = int(stream(*keys).integers(2**63))
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)
