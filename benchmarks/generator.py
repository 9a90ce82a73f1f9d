"""Triples a second that CF2's generator solves, on one thread: `generator.py DATA [ASPECTS]`."""

import sys
import time

from epochs import fit, recipe_of

import siftrec
from siftrec.common.component import Spec
from siftrec.learned.run import Run
from siftrec.learned.training.isolation import isolated
from siftrec.models.registry import METHODS

data, *aspects = sys.argv[1:]
rows = siftrec.load(data, split="last", aspects=next(iter(aspects), None)).under("strict").train
for name in ("cf2-p", "cf2-at"):
    model = fit(recipe_of(name), rows, epochs=20).model
    for variant in ("cf-hard", "cf-soft"):
        with isolated():
            method = Spec.of(METHODS.find(variant)).build(Run(model, 0, 1))
            triples = method.draw()
            method.generate(next(triples.split(64)))  # Loads the compiled loops.
            start = time.process_time()
            kept = method.generate(triples)
        speed = triples.size / (time.process_time() - start)
        print(f"{name} {variant}: {speed:,.0f} triples a second, {len(kept) / kept.tried:.1%} kept")
