"""Check a split for anything that could make its results misleading."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from siftrec.common.randomness import stream
from siftrec.data.interactions import Interactions
from siftrec.data.rolling import ENOUGH_TEST_USERS
from siftrec.data.split import Protocol, Split
from siftrec.data.wording import counted, quoted

Level = Literal["warning", "info"]

# A finding about a share of the test users or targets is a warning from this share up.
NOTABLE_SHARE = 0.1
# The top hundredth of the items holding this share of the training rows is a warning.
CONCENTRATED = 0.3
# Popularity is called stable below the first of these distances, and is a warning from the second.
STABLE, DRIFTED = 0.05, 0.2
# One unusually active user holding this share of the training events is a warning.
DOMINANT = 0.02
# This share of the training rows having no review, where others have one, is a warning.
UNREVIEWED = 0.5


@dataclass(frozen=True)
class Finding:
    kind: str
    level: Level
    message: str
    count: int | None = None
    share: float | None = None


def summary(split: Split) -> dict[str, Any]:
    """Return the size of a split, and the share of each part that fails `--clean`."""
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
    """Return findings about the split as `protocol` would use it, warnings first."""
    scored = _targets(split.under(protocol).test)
    findings = [
        *negatives(split),
        *_check_weights(split),
        *_check_repeats(split),
        *(() if split.repeats else _check_overlaps(split, protocol)),
        *_check_coverage(split, scored, protocol),
        *_check_noise(split),
        *_check_concentration(split.train),
        *_check_dominant_user(split),
        *_check_drift(split),
        *_check_strategy(split),
        *_check_reviews(split),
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


def _report_share(
    kind: str, marked: np.ndarray, noun: str, consequence: str, level: Level | None = None
) -> Iterator[Finding]:
    """Report the share of entries that are marked, unless there are none."""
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


def _check_weights(split: Split) -> Iterator[Finding]:
    if split.train.weights is not None:
        message = (
            "Models without epochs use --weights. Models with epochs use it only under the method "
            "`weighted`, which is then the default of `fit`."
        )
        yield Finding("weights", "info", message)


def _check_repeats(split: Split) -> Iterator[Finding]:
    """Report how many later events are for an item that the user already has in training."""
    if split.strategy == "random":
        if split.repeats:
            message = "A random split keeps a pair's events together, so no repeat can be tested."
            yield Finding("repeats", "warning", message)
        return
    had = split.train.positives()
    later = [rows.positives() for rows in (split.valid, split.test, *split.revisits)]
    if split.repeats:
        fate = "They count as targets, and such items can be recommended."
    elif split.strategy == "ready-made":
        return  # `_check_overlaps` counts these.
    else:
        fate = "Such items are never recommended. To offer them again, pass --repeats."
    is_repeat = np.concatenate([rows.within(had).repeat(rows.event_counts) for rows in later])
    consequence = f"repeat an item that the user has in training. {fate}"
    yield from _report_share(
        "repeats", is_repeat, "later event", consequence, "info" if split.repeats else None
    )


def _check_overlaps(split: Split, protocol: Protocol) -> Iterator[Finding]:
    targets, is_strict = _targets(split.test), protocol == "strict"
    pairs = targets.distinct()
    fate = "They are dropped." if is_strict else "They count as misses, which lowers every score."
    for kind, part, name in (("valid", split.valid, "validation"), ("train", split.train, "train")):
        consequence = f"are also in {name}, so they are masked and can never be hit. {fate}"
        yield from _report_share(
            f"test-in-{kind}", pairs.within(part), "test pair", consequence, "warning"
        )
    fate = "They are dropped." if is_strict else "They are kept, and reward memorising."
    yield from _report_share(
        "valid-in-train",
        split.valid.within(split.train),
        "validation pair",
        f"are also in train. {fate}",
        "warning",
    )
    fate = "They are dropped." if is_strict else "Each counts as a target, which lowers recall."
    yield from _report_share(
        "repeated-targets", targets.repeats(), "test row", f"repeat a pair. {fate}", "warning"
    )


def _check_coverage(split: Split, scored: Interactions, protocol: Protocol) -> Iterator[Finding]:
    is_scored = scored.user_counts > 0
    yield from _report_share(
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
    if (count := int(is_scored.sum())) < ENOUGH_TEST_USERS:
        message = f"With only {counted(count, 'test user')}, small differences may be chance."
        yield Finding("few-test-users", "warning", message, count)
    if split.rolling:  # It follows the users and items that appear after the training rows.
        return
    is_cold = split.train.user_counts[is_scored] == 0
    yield from _report_share("cold-users", is_cold, "scored user", f"have no training row. {fate}")
    unless = "unless hit by chance" if protocol == "published" else "if validation lacks them too"
    yield from _report_share(
        "cold-items",
        split.train.item_counts[scored.items] == 0,
        "test target",
        "are items with no training row. No model can learn them, and they count as misses "
        f"{unless}.",
    )


def _check_noise(split: Split) -> Iterator[Finding]:
    rates = {name: _noise_rate(part) for name, part in _parts(split).items()}
    known = ", ".join(f"{rate:.1%} of {name}" for name, rate in rates.items() if rate is not None)
    if known:
        message = f"Rows that fail --clean: {known}. They are trained on, but are not test targets."
        yield Finding("noise", "info", message, share=rates["train"])
    elif split.strategy != "ready-made":
        message = "Without --clean every test row is a target, so predicting noise is rewarded too."
        yield Finding("noise", "info", message)


def _check_concentration(train: Interactions) -> Iterator[Finding]:
    counts = np.sort(train.item_counts[train.item_counts > 0])[::-1]
    if top := len(counts) // 100:
        share = float(counts[:top].sum() / len(train))
        level = _level(share, CONCENTRATED)
        message = f"The top 1% of items ({top:,}) hold {share:.1%} of the training rows."
        consequence = " Popularity will be hard to beat." if level == "warning" else ""
        yield Finding("concentration", level, message + consequence, top, share)


def _check_dominant_user(split: Split) -> Iterator[Finding]:
    counts = np.bincount(split.train.users, np.maximum(split.train.event_counts, 1))
    count, usual = int(counts.max()), np.median(counts[counts > 0])
    if (share := count / float(counts.sum())) >= DOMINANT and count >= 20 * usual:
        message = (
            f"One user, {quoted(split.user_ids[counts.argmax()])}, has {share:.1%} of the training "
            "events. If that id is a bot or stands for anonymous visitors, remove its rows."
        )
        yield Finding("dominant-user", "warning", message, count, share)


def _check_drift(split: Split) -> Iterator[Finding]:
    """Measure the total variation between the parts' item shares, minus that of a random split.

    In a sparse log, chance alone makes the parts differ, so the raw distance would always warn.
    """
    train, valid = split.train, split.valid
    if not len(valid):
        return
    both = train.item_counts + valid.item_counts

    def distance(held_out: np.ndarray) -> float:
        return np.abs(held_out / len(valid) - (both - held_out) / len(train)).sum() / 2

    by_chance = stream("audit", "drift").multivariate_hypergeometric(both, len(valid))
    share = float(max(distance(valid.item_counts) - distance(by_chance), 0))
    level = "info" if split.rolling else _level(share, DRIFTED)
    message = "Item popularity is stable between training and validation."
    if share >= STABLE:
        message = (
            "Item popularity shifts between training and validation: the items' shares differ by "
            f"{share:.1%} more than in a random split."
        )
    advice = " Compare with the model `recent`." if level == "warning" else ""
    yield Finding("drift", level, message + advice, share=share)


def _check_strategy(split: Split) -> Iterator[Finding]:
    if split.rolling:
        timeline = split.rolling.timeline
        following = (
            "Items age fast, so models without epochs are solved again at each cut-off."
            if timeline.ages_fast
            else "Models are fitted once. Trend, and any history they read, follow each cut-off."
        )
        message = (
            f"Validation, and then test, score {timeline.describe()}, from the events before it. "
            f"{following} If you refresh lists at another interval, give it as --horizon."
        )
        yield Finding("strategy", "info", message)
    if split.strategy in ("temporal", "last"):
        yield Finding(
            "strategy",
            "info",
            f"The {split.strategy} split orders each user's rows by time, so training sees other "
            "users' later rows, and scores can be higher than in deployment. By default, all users "
            f"share a time line only if it leaves {ENOUGH_TEST_USERS} test users with a history.",
        )


def _check_reviews(split: Split) -> Iterator[Finding]:
    if split.has_outside_aspects:
        yield Finding(
            "outside-aspects",
            "warning",
            "The aspect tuples came from outside. Only training rows' tuples reach a model, but "
            "their vocabulary and polarities may have been fitted on held-out reviews. That is not "
            "so if `siftrec aspects` wrote them from this same split.",
        )
    train = split.train
    reviews, lack = train.texts, "review text"
    if train.mentions is not None:
        reviews, lack = train.mentions, "aspect mention"
    if reviews is not None:
        consequence = f"have no {lack}, so aspect models learn no aspects from them."
        is_empty = ~reviews.astype(bool)
        level = _level(float(is_empty.mean()), UNREVIEWED)
        yield from _report_share("no-review", is_empty, "training row", consequence, level)
