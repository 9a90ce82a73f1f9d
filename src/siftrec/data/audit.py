"""What in a split could make its results mislead."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from siftrec.common.randomness import stream
from siftrec.data.dividing import ENOUGH_TEST_USERS
from siftrec.data.interactions import Interactions
from siftrec.data.split import Protocol, Split
from siftrec.data.wording import counted, quoted

Level = Literal["warning", "info"]

# A finding about a share of the test users or targets is a warning from this share up.
NOTABLE_SHARE = 0.1
# The top hundredth of the items holding this share of the training rows is a warning.
CONCENTRATED = 0.3
# So is this share of the validation rows moving to other items, beyond what chance would move.
DRIFTED = 0.2
# And one user, far more active than is usual, holding this share of the training events.
DOMINANT = 0.02
# And this share of the training rows having no review, where others have one.
UNREVIEWED = 0.5


@dataclass(frozen=True)
class Finding:
    kind: str
    level: Level
    message: str
    count: int | None = None
    share: float | None = None


def summary(split: Split) -> dict[str, Any]:
    """The size of a split, and the share of each part that fails `--clean`."""
    parts = _parts(split)
    return {
        "name": split.name,
        "users": len(split.user_ids),
        "items": len(split.item_ids),
        "interactions": sum(len(part) for part in parts.values()),
        "strategy": split.strategy,
        "rows": {name: len(part) for name, part in parts.items()},
        "noise_rate": {name: _noise_rate(part) for name, part in parts.items()},
    }


def audit(split: Split, protocol: Protocol = "strict") -> list[Finding]:
    """Findings about the split as `protocol` would use it, warnings first."""
    scored = _targets(split.under(protocol).test)
    findings = [
        *negatives(split),
        *_weights(split),
        *_repeats(split),
        *(() if split.repeats else _overlaps(split, protocol)),
        *_test_coverage(split, scored, protocol),
        *_noise(split),
        *_concentration(split.train),
        *_dominant_user(split),
        *_drift(split.train, split.valid),
        *_strategy(split),
        *_reviews(split),
    ]
    return sorted(findings, key=lambda finding: finding.level != "warning")


def _parts(split: Split) -> dict[str, Interactions]:
    return {"train": split.train, "valid": split.valid, "test": split.test}


def _targets(test: Interactions) -> Interactions:
    return test if test.clean is None else test.take(test.clean)


def _noise_rate(part: Interactions) -> float | None:
    return None if part.clean is None or not len(part) else float(1 - part.clean.mean())


def _level(share: float, threshold: float = NOTABLE_SHARE) -> Level:
    return "warning" if share >= threshold else "info"


def _portion(
    kind: str, marked: np.ndarray, noun: str, consequence: str, level: Level | None = None
) -> Iterator[Finding]:
    """A finding about the marked share of something, if any is marked."""
    if count := int(marked.sum()):
        share = count / len(marked)
        message = f"{count:,} of {counted(len(marked), noun)} ({share:.1%}) {consequence}"
        yield Finding(kind, level or _level(share), message, count, share)


def negatives(split: Split) -> Iterator[Finding]:
    parts = split.train, split.valid, split.test, *split.revisits
    is_negative = np.concatenate([rows.is_negative for rows in parts])
    if not (count := int(is_negative.sum())):
        return
    share = count / len(is_negative)
    rows = f"{count:,} of {counted(len(is_negative), 'row')} ({share:.1%})"
    if split.drops_negatives:
        message = (
            f"Took as negative: {split.negative}. That is {rows}, which are not learned from, "
            "offered to their users or used as targets. To change that, pass --negative with a "
            "condition, or none."
        )
    else:
        message = (
            f"{rows} look negative: {split.negative}. `fit` leaves them out. Other commands count "
            "them as positives, unless given --negative auto."
        )
    yield Finding("negatives", "info", message, count, share)


def _weights(split: Split) -> Iterator[Finding]:
    if split.train.weights is not None:
        message = (
            "--weights counts in models without epochs. A model with epochs reads it only under "
            "the method `weighted`, which is then the default of `fit`."
        )
        yield Finding("weights", "info", message)


def _repeats(split: Split) -> Iterator[Finding]:
    """How much of what comes after training is an item that the user had by then."""
    if split.strategy == "random":
        if split.repeats:
            message = "A random split keeps a pair's events together, so no repeat can be tested."
            yield Finding("repeats", "warning", message)
        return
    had = split.train.positives()
    later = [rows.positives() for rows in (split.valid, split.test, *split.revisits)]
    if split.repeats:
        fate = "They are targets, and lists may hold such items."
    elif split.strategy == "ready-made":
        return  # `_overlaps` counts these.
    else:
        fate = "No list holds such an item. If people should be offered it again, pass --repeats."
    is_repeat = np.concatenate([rows.within(had).repeat(rows.event_counts) for rows in later])
    consequence = f"repeat an item that the user has in training. {fate}"
    yield from _portion(
        "repeats", is_repeat, "later event", consequence, "info" if split.repeats else None
    )


def _overlaps(split: Split, protocol: Protocol) -> Iterator[Finding]:
    targets, is_strict = _targets(split.test), protocol == "strict"
    pairs = targets.distinct()
    fate = "They are dropped." if is_strict else "They count as misses, which lowers every score."
    for kind, part, name in (("valid", split.valid, "validation"), ("train", split.train, "train")):
        consequence = f"are also in {name}, so they are masked and can never be hit. {fate}"
        yield from _portion(
            f"test-in-{kind}", pairs.within(part), "test pair", consequence, "warning"
        )
    fate = "They are dropped." if is_strict else "They are kept, and reward memorising."
    yield from _portion(
        "valid-in-train",
        split.valid.within(split.train),
        "validation pair",
        f"are also in train. {fate}",
        "warning",
    )
    fate = "They are dropped." if is_strict else "Each counts as a target, which lowers recall."
    yield from _portion(
        "repeated-targets", targets.repeats(), "test row", f"repeat a pair. {fate}", "warning"
    )


def _test_coverage(split: Split, scored: Interactions, protocol: Protocol) -> Iterator[Finding]:
    is_scored = scored.user_counts > 0
    yield from _portion(
        "users-without-targets",
        ~is_scored[split.test.user_counts > 0],
        "test user",
        "have only noisy, negative or dropped test rows, and are not scored.",
        "info",
    )
    fate = (
        "Every model gives them popular items, which narrows the gaps between models."
        if protocol == "strict"
        else "They are ranked by untrained weights."
    )
    is_cold = split.train.user_counts[is_scored] == 0
    yield from _portion("cold-users", is_cold, "scored user", f"have no training row. {fate}")
    if (count := int(is_scored.sum())) < ENOUGH_TEST_USERS:
        message = f"With {counted(count, 'test user')} to score, small differences will be chance."
        yield Finding("few-test-users", "warning", message, count)
    unless = "unless hit by chance" if protocol == "published" else "if validation lacks them too"
    yield from _portion(
        "cold-items",
        split.train.item_counts[scored.items] == 0,
        "test target",
        "are items with no training row. No model can learn them, and they count as misses "
        f"{unless}.",
    )


def _noise(split: Split) -> Iterator[Finding]:
    rates = {name: _noise_rate(part) for name, part in _parts(split).items()}
    known = ", ".join(f"{rate:.1%} of {name}" for name, rate in rates.items() if rate is not None)
    if known:
        message = f"Rows that fail --clean: {known}. They are trained on, but are not test targets."
        yield Finding("noise", "info", message, share=rates["train"])
    elif split.strategy != "ready-made":
        message = "Without --clean every test row is a target, so predicting noise is rewarded too."
        yield Finding("noise", "info", message)


def _concentration(train: Interactions) -> Iterator[Finding]:
    counts = np.sort(train.item_counts[train.item_counts > 0])[::-1]
    if top := len(counts) // 100:
        share = float(counts[:top].sum() / len(train))
        level = _level(share, CONCENTRATED)
        message = f"The top 1% of items ({top:,}) hold {share:.1%} of the training rows."
        consequence = " Popularity will be hard to beat." if level == "warning" else ""
        yield Finding("concentration", level, message + consequence, top, share)


def _dominant_user(split: Split) -> Iterator[Finding]:
    counts = np.bincount(split.train.users, np.maximum(split.train.event_counts, 1))
    count, usual = int(counts.max()), np.median(counts[counts > 0])
    if (share := count / float(counts.sum())) >= DOMINANT and count >= 20 * usual:
        message = (
            f"One user, {quoted(split.user_ids[counts.argmax()])}, has {share:.1%} of the training "
            "events. If that id is a bot or stands for anonymous visitors, remove its rows."
        )
        yield Finding("dominant-user", "warning", message, count, share)


def _drift(train: Interactions, valid: Interactions) -> Iterator[Finding]:
    """The total variation between the parts' item shares, less that of a random division.

    Chance alone sets sparse parts far apart, so the raw distance would warn of every small log.
    """
    if not len(valid):
        return
    both = train.item_counts + valid.item_counts

    def distance(held_out: np.ndarray) -> float:
        return np.abs(held_out / len(valid) - (both - held_out) / len(train)).sum() / 2

    by_chance = stream("audit", "drift").multivariate_hypergeometric(both, len(valid))
    share = float(max(distance(valid.item_counts) - distance(by_chance), 0))
    level = _level(share, DRIFTED)
    message = (
        f"From train to validation, {share:.1%} of the rows move to other items, beyond chance."
    )
    consequence = (
        " Popularity drifts, so compare with the model `recent`." if level == "warning" else ""
    )
    yield Finding("drift", level, message + consequence, share=share)


def _strategy(split: Split) -> Iterator[Finding]:
    if split.strategy in ("temporal", "last"):
        yield Finding(
            "strategy",
            "info",
            f"The split is {split.strategy}: in time within each user. Training sees other users' "
            "later rows, so scores can be higher than in deployment. The default is global-time "
            f"only where that leaves {ENOUGH_TEST_USERS} test users with a history.",
        )


def _reviews(split: Split) -> Iterator[Finding]:
    if split.has_outside_aspects:
        yield Finding(
            "outside-aspects",
            "warning",
            "The aspect tuples came from outside. Only training rows' tuples reach a model, but "
            "their vocabulary and polarities may have been fitted on held-out reviews. That is not "
            "so if `siftrec aspects` wrote them from this same split.",
        )
    train = split.train
    reviews, lack = (train.texts, "review text")
    if train.mentions is not None:
        reviews, lack = train.mentions, "aspect mention"
    if reviews is not None:
        consequence = f"have no {lack}, and so tell aspect models nothing about aspects."
        is_empty = ~reviews.astype(bool)
        level = _level(float(is_empty.mean()), UNREVIEWED)
        yield from _portion("no-review", is_empty, "training row", consequence, level)
