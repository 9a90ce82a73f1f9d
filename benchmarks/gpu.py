"""An epoch and a ranking on a GPU, beside GMF written in plain PyTorch with a DataLoader.

python benchmarks/gpu.py DATA
"""

import sys
import time

import torch
from epochs import measure_ours
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from siftrec.data.loading import load
from siftrec.evaluation.holdout import Holdout


def seconds(action):
    start = time.perf_counter()
    action()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def measure_plain(data):
    parts = load(data).under("published")
    train, test = parts.train, Holdout.of_test(parts)
    users, items = nn.Embedding(train.n_users, 32), nn.Embedding(train.n_items, 32)
    head = nn.Linear(32, 1)
    optimiser = torch.optim.Adam(nn.ModuleList([users, items, head]).cuda().parameters())

    def epoch():
        # Negatives are not checked against the training rows, which favours this side.
        drawn = torch.cat([torch.tensor(train.items), torch.randint(train.n_items, [len(train)])])
        labels = (torch.arange(len(drawn)) < len(train)).float()
        samples = TensorDataset(torch.tensor(train.users).repeat(2), drawn, labels)
        for user, item, label in DataLoader(samples, 1024, shuffle=True):
            scores = head(users(user.cuda()) * items(item.cuda()))[:, 0]
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(scores, label.cuda()).backward()
            optimiser.step()

    @torch.no_grad()
    def ranking():
        for block in torch.tensor(test.users).split(1024):
            scores = users(block.cuda()) * head.weight @ items.weight.T
            scores[
                tuple(map(torch.tensor, test.seen.matrix[block.tolist()].nonzero()))
            ] = -torch.inf
            scores.topk(20).indices.cpu()

    return {action.__name__: min(seconds(action) for _ in range(2)) for action in (epoch, ranking)}


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    sides = {"gmf, plain PyTorch": measure_plain(sys.argv[1])}
    for name in ("gmf", "neumf", "cdae", "lightgcn"):
        sides[name] = measure_ours(sys.argv[1], name, 2, "cuda")
    for side, times in sides.items():
        print(f"{side:20} epoch {times['epoch']:7.3f} s  ranking {times['ranking']:7.3f} s")
