"""DeCA with a pretrained second opinion (Wang et al., WWW 2022).

The second opinion is another copy of the model. It is first trained plainly, for the planned
epochs, and then frozen.

Departures from the benchmark's code: the copy starts from its own weights, is trained within each
run, and none of its epochs can be chosen.
"""

from collections.abc import Iterator

from torch import Tensor

from siftrec.learned.batches import Batch
from siftrec.learned.losses import detached_logits, sample_losses
from siftrec.learned.methods.deca import Cost, DeCA, mean_of_each_label
from siftrec.learned.model import Learned
from siftrec.learned.run import Phase

PRETRAINING = Phase("pretrain", selectable=False)


class DeCAp(DeCA):
    """DeCAp: trusts what the model and a pretrained copy of it agree on."""

    class Config(DeCA.Config):
        negative_cost: Cost = 1
        positive_cost: Cost = 1

    relative_cost = 4.5
    second: Learned

    def second_model(self) -> Learned:
        return type(self.run.model)(self.run.model.config, self.run.train)

    def phases(self) -> list[Phase]:
        return [PRETRAINING, Phase()]

    def begin(self, phase: Phase) -> None:
        if phase == PRETRAINING:
            self.optimisers = [self.make_optimiser(self.second)]
        else:
            super().begin(phase)

    def batches(self) -> Iterator[Batch]:
        if self.run.phase == PRETRAINING:
            yield from super().batches()
        elif batches := list(super().batches()):
            # The copy is frozen, so it can score a whole epoch in a few large calls.
            opinions = detached_logits(self.second.eval(), Batch.concatenate(batches)).sigmoid()
            for batch, opinion in zip(
                batches, opinions.split([b.size for b in batches]), strict=True
            ):
                self.opinion = opinion
                yield batch

    def second_opinion(self, batch: Batch) -> Tensor:
        return self.opinion

    def step(self, batch: Batch) -> Tensor:
        if self.run.phase != PRETRAINING:
            return super().step(batch)
        loss = mean_of_each_label(sample_losses(self.second, batch), batch.labels)
        return self.descend(loss, self.second.penalty(batch))
