"""The one training loop."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from siftrec.common.allocator import keep_freed_blocks
from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.learned.kernels.optimiser import Optimiser
from siftrec.learned.method import Method
from siftrec.learned.model import Learned, Model
from siftrec.learned.run import Phase, Run
from siftrec.learned.table import release_tables
from siftrec.learned.training.evidence import EpochEvaluator
from siftrec.learned.training.isolation import check_device, isolated
from siftrec.learned.training.rules import DEFAULT_RULE
from siftrec.learned.training.schedule import Schedule
from siftrec.learned.training.selection import Selection, copy_state
from siftrec.learned.training.state import State
from siftrec.models.estimator import Fitted, Job
from siftrec.scoring.ranking import Ranker

MAX_LENGTH = 10  # times the planned epochs
MAX_LOSS = 1e4  # times the phase's first loss


@dataclass(frozen=True, kw_only=True)
class Trained(Fitted):
    """A fitted PyTorch model, with the checkpoints that its rules chose."""

    job: Job
    model: Model
    method: Method | None = None
    selection: Selection | None = None

    def chosen_by(self, rule: str) -> Self:
        if not self.selection:
            return self
        chosen = self.selection.restore(rule)
        with isolated():
            ranker = _build_ranker(self.model, self.job)
        return replace(self, ranker=ranker, epoch=chosen.epoch, lengths=chosen.lengths)

    def findings(self) -> dict[str, Any]:
        return self.method.findings() if self.method else {}

    def suspicion(self) -> np.ndarray | None:
        with isolated():
            return self.method.suspicion().numpy(force=True) if self.method else None


def train(spec: Spec[Any], job: Job) -> Trained:
    """Train a model, and leave it with the weights that the job's first rule chose."""
    keep_freed_blocks()
    with isolated():
        _seed_torch(job.seed, "weights")
        model = spec.build(spec.cls.prepared(job.rows))
        if not job.method:
            model.solve()
            ranker = _build_ranker(model.eval(), job)
            return Trained(ranker=ranker, config=model.config, epoch=0.0, job=job, model=model)
        schedule, device = Schedule.of(job.options, spec.config), check_device(job.options.device)
        method = job.method.build(Run(model.to(device), job.seed, schedule.planned_epochs))
        method.to(device)
        selection = None
        if job.validation:
            built = {rule.name: rule.build() for rule in job.rules}
            has_phases = sum(phase.selectable for phase in method.phases()) > 1
            if not schedule.is_fixed or has_phases or method.continues_erm or not built:
                built.setdefault(DEFAULT_RULE.name, Spec.of(DEFAULT_RULE).build())
            evaluator = EpochEvaluator(
                job.validation, method, model.fallback_for(model.history, job)
            )
            selection = Selection(evaluator, list(built.values()), job.observer)
        loop = Loop(method, schedule, selection, job)
        with torch.enable_grad():
            loop.run_phases(job.start)
        release_tables(loop.modules)
        loop.modules.eval()
        chosen = selection.restore(selection.rules[0].name) if selection else None
        return Trained(
            ranker=_build_ranker(model, job),
            config=model.config,
            epoch=chosen.epoch if chosen else method.run.epoch,
            lengths=chosen.lengths if chosen else (),
            end=loop.next_phase_start(),
            job=job,
            model=model,
            method=method,
            selection=selection,
        )


def _build_ranker(model: Model, job: Job) -> Ranker:
    rows = model.history.without_reviews()
    return Ranker(model.as_scorer(), rows, model.fallback_for(rows, job))


class Loop:
    def __init__(
        self, method: Method, schedule: Schedule, selection: Selection | None, job: Job
    ) -> None:
        self.method, self.run, self.schedule, lengths = method, method.run, schedule, job.lengths
        self.selection, self.progress, self.checkpointer = selection, job.progress, job.checkpointer
        self.modules = nn.ModuleDict({"model": self.run.model, "method": method})
        self.phases = method.phases()
        selectable = [phase for phase in self.phases if phase.selectable]
        self.lengths = dict(zip(selectable, lengths, strict=False))
        if lengths:
            self.phases = self.phases[: self.phases.index(selectable[len(lengths) - 1]) + 1]
        self.earlier_epochs = 0  # Epoch numbers continue across the selectable phases.
        self.first_loss = 0.0
        # The weights that each phase began with. The first entry is empty: the seed gives those.
        self.beginnings: list[State] = []

    def run_phases(self, start: State | None) -> None:
        if start:
            self.resume(start)
        for phase in self.phases[len(self.beginnings) :]:
            if self.selection and self.selection.chosen:
                self.selection.continue_from(DEFAULT_RULE.name, self.earlier_epochs)
            self.beginnings.append(
                copy_state(self.modules) if self.checkpointer and self.beginnings else {}
            )
            self.begin(phase)
            self.finish_phase()

    def begin(self, phase: Phase) -> None:
        self.run.phase, self.run.epoch, self.run.step = phase, 0, 0
        _seed_torch(self.run.seed, phase.name)
        self.method.begin(phase)

    def finish_phase(self) -> None:
        run, schedule = self.run, self.schedule
        while run.epoch < self.last_epoch():
            if self.checkpointer and (run.epoch or len(self.beginnings) > 1):
                self.checkpointer(self.state)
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

    def next_phase_start(self) -> State:
        """Return the state that the next training phase starts from."""
        return {
            "beginnings": self.beginnings,
            "clock": [self.earlier_epochs, self.run.epoch, self.run.step, self.first_loss],
            "selection": self.selection and self.selection.state(),
        }

    def state(self) -> State:
        """Return a checkpoint. It needs no random state, since each epoch has its own seed."""
        optimisers = [optimiser.state() for optimiser in self.optimisers]
        return self.next_phase_start() | {
            "weights": self.modules.state_dict(),
            "optimisers": optimisers,
        }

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
        return self.method.optimisers + self.method.auxiliary_optimisers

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
                self.flush_and_check(float(loss))
                self.evaluate(run.epoch + min(steps / run.model.steps_per_epoch, 1))
        if not steps:
            raise SiftrecError("There is nothing to train on: every user has every item.")
        self.flush_and_check(float(loss))

    def flush_and_check(self, loss: float) -> None:
        """Bring the weights up to date, and stop a run that has diverged."""
        run = self.run
        for optimiser in self.method.optimisers:
            optimiser.flush()
        total = sum(float(weight.detach().sum()) for weight in run.model.parameters())
        if not (isfinite(total) and abs(loss) < MAX_LOSS * max(self.first_loss, 1)):
            raise SiftrecError(
                f"Training diverged in epoch {run.epoch + 1}, with a loss of {loss:.3g}. "
                f"Lower {run.model.name}.learning_rate from {run.model.config.learning_rate:g}."
            )

    def evaluate(self, epoch: float) -> None:
        epoch += self.earlier_epochs
        if self.selection and self.run.phase.selectable and epoch > self.selection.latest:
            self.selection.evaluate(epoch)

    def last_epoch(self) -> float:
        """Return the epoch at which the phase will end, unless validation improves before then."""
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
        return min(start + self.schedule.patience(run.model), MAX_LENGTH * run.planned_epochs)


def _seed_torch(*keys: int | str) -> None:
    seed = int(stream(*keys).integers(2**63))
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)
