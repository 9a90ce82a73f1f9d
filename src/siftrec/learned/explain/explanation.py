"""An explanation, as data and as sentences."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

import pandas as pd

from siftrec.common.text import printable
from siftrec.data.wording import counted, joined, quoted
from siftrec.learned.explain.evidence import ReviewEvidence
from siftrec.learned.explain.search import MAX_ASPECTS, ChangedMatrix

SCALES = {
    "attention": "Attention runs from 0 (never mentioned) to 5; one mention gives 2.8.",
    "quality": "Quality runs from 1 (all complaints) to 5 (all praise); 0 is never mentioned.",
}

Line = tuple[int, str]
"""A depth of indentation, and a sentence or two."""


@dataclass(frozen=True)
class Ranked:
    id: Any
    rank: int
    """The rank, from 1, among the items that the user does not have."""
    score: float

    def __str__(self) -> str:
        return quoted(self.id)


@dataclass(frozen=True)
class Reason:
    aspect: str
    before: float
    after: float
    lead_after: float
    """The leader's score minus the rival's after the change, which is below 0."""
    user: ReviewEvidence
    leader: ReviewEvidence
    rival: ReviewEvidence


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why `leader` ranks above `rival`: the changes that would reverse them."""

    user: Any
    item: Any
    versus: Any
    k: int
    candidates: int
    """How many items the user does not have."""
    leader: Ranked
    rival: Ranked | None
    """None if every candidate is in the top k."""
    changes: ChangedMatrix
    """Whether the reasons change the user's attention or the leader's quality."""
    together: bool = False
    """True if the reasons only work together, and false if each is enough alone."""
    reasons: tuple[Reason, ...] = ()
    why_none: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each reason."""
        blank = Reason("", 0, 0, 0, *[ReviewEvidence(0, 0, 0, None)] * 3)
        columns = pd.json_normalize(asdict(blank), sep="_").columns
        return pd.json_normalize(list(map(asdict, self.reasons)), sep="_").reindex(columns=columns)

    def __repr__(self) -> str:
        marks = ("", "  - ", "      ")
        return "\n".join(marks[depth] + printable(text) for depth, text in self._lines())

    def _repr_html_(self) -> str:
        lines = "".join(
            f'<div style="margin-left: {1.5 * depth}em">{escape(printable(text))}</div>'
            for depth, text in self._lines()
        )
        # Without these classes, a notebook sets the text between two prices as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{lines}</div>'

    def _lines(self) -> Iterator[Line]:
        yield 0, self._describe_ranks()
        if self.why_none:
            yield 0, f"No explanation was found. {self.why_none}"
            return
        yield from (self._quality_lines() if self.changes == "quality" else self._attention_lines())
        yield 0, f"{SCALES[self.changes]} Checked by scoring again."

    def _describe_ranks(self) -> str:
        leader, rival, user = self.leader, self.rival, f"user {quoted(self.user)}"
        if rival is None or self.changes == "quality":
            return f"Item {leader} is number {leader.rank:,} in the top {self.k:,} for {user}."
        if self.versus is None:
            return (
                f"Item {rival} is not recommended to {user}: it is number {rival.rank:,} of "
                f"{self.candidates:,}. The last of the top {self.k:,} is {leader}."
            )
        verb = "ties with" if leader.score == rival.score else "ranks above"
        return (
            f"{'For' if leader.id == self.item else 'It is the other way round: for'} {user}, "
            f"item {leader} (number {leader.rank:,}) {verb} {rival} (number {rival.rank:,})."
        )

    def _quality_lines(self) -> Iterator[Line]:
        names = joined([reason.aspect for reason in self.reasons])
        yield 0, f"It would lose its place to {self.rival} if its reviews were weaker on {names}:"
        for reason in self.reasons:
            yield 1, f"{reason.aspect}: quality {_format_change(reason)}"
            yield 2, _describe_item_reviews("Its reviews", reason.leader)
            yield 2, _describe_user_reviews(reason.user)
            if reason.leader.balance <= 0:
                yield 2, "The model credits it for this, though reviewers on balance do not."

    def _attention_lines(self) -> Iterator[Line]:
        if self.together:
            yield 0, f"No one aspect decides it. These together would put {self.rival} ahead:"
        else:
            which = "Any one of these" if len(self.reasons) > 1 else "This"
            yield 0, f"{which} would put {self.rival} ahead:"
        for reason in self.reasons:
            is_more = reason.after > reason.before
            cared = f"If the user cared {'more' if is_more else 'less'} about {reason.aspect}"
            yield 1, f"{cared}: attention {_format_change(reason)}"
            yield 2, _describe_item_reviews(f"Reviews of {self.leader}", reason.leader)
            yield 2, _describe_item_reviews(f"Reviews of {self.rival}", reason.rival)
            if reason.user.mentions:
                yield 2, _describe_user_reviews(reason.user)
            sides = [(self.leader, reason.leader), (self.rival, reason.rival)]
            (favoured, its), (_, other) = sides[::-1] if is_more else sides
            if its.balance <= other.balance:
                yield 2, f"The model favours {favoured} on this, though reviewers do not."


def describe_shortfall(aspects: int, closed: float, changes: ChangedMatrix) -> str:
    """Say why no explanation was found, if changing all aspects closes this share of the lead."""
    if not aspects:
        return "The user's reviews and the item's share no aspect."
    what = {
        "attention": "Changing the user's attention to every aspect",
        "quality": f"Weakening it on the {counted(aspects, 'aspect')} that it shares with the user",
    }[changes]
    if closed > 1:
        return f"{what} would reverse the order, but the {MAX_ASPECTS} most telling are not enough."
    return f"{what} closes only {int(100 * max(closed, 0))}% of the lead."


def _format_change(reason: Reason) -> str:
    """Show both values, with as many decimals as it takes to see the change."""
    digits = next((n for n in (1, 2) if abs(reason.after - reason.before) >= 10**-n), 3)
    return f"{reason.after:.{digits}f} instead of {reason.before:.{digits}f}"


def _describe_item_reviews(reviews: str, said: ReviewEvidence) -> str:
    if not said.mentions:
        return f"{reviews} never mention this."
    neutral = said.mentions - said.praise - said.blame
    counts = {"in praise": said.praise, "in complaint": said.blame, "neutrally": neutral}
    most_first = sorted(counts.items(), key=lambda side: -side[1])
    sides = joined([f"{_times(count)} {side}" for side, count in most_first if count])
    return f"{reviews} mention this {sides}.{_quote('One says', said)}"


def _describe_user_reviews(said: ReviewEvidence) -> str:
    return f"The user mentions this {_times(said.mentions)}.{_quote('They wrote', said)}"


def _quote(who: str, said: ReviewEvidence) -> str:
    return f' {who}: "{said.quote}"' if said.quote else ""


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
