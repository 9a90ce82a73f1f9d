"""What a model's test says, in a few plain sentences."""

from collections.abc import Iterator

from siftrec.data.rolling import ENOUGH_TEST_USERS
from siftrec.data.wording import counted
from siftrec.scoring.card import Card, Verdict

CAVEATS = {
    "global-time": "The test was one period with no refresh, and not a rolling backtest.",
    "random": "The test rows were drawn at random, so expect a lower score on later events.",
    **dict.fromkeys(
        ("temporal", "last"),
        "Training saw other users' later rows, so expect a lower score on later events.",
    ),
}


def verdict_in_words(card: Card) -> Iterator[str]:
    if not (verdict := card.verdict):
        return
    score, margin = verdict.score, verdict.margin
    interval = (
        ""
        if margin is None
        else f" (95% interval {max(score - margin, 0):.4f} to {score + margin:.4f})"
    )
    period = f" on {verdict.period}" if verdict.period else ""
    yield f"It scores {verdict.metric.upper()} {score:.4f}{interval}{period}."
    is_chosen = card.chosen.validation is not None
    rival = f"The best simple baseline, {verdict.baseline}," if is_chosen else "Popularity"
    yield f"{rival} scores {verdict.baseline_score:.4f}. The model's gain is {_gain(verdict)}."
    yield f"Its test lists cover {verdict.coverage:.1%} of the catalogue."
    yield _advice(verdict, card.model)
    if card.test_users < ENOUGH_TEST_USERS:
        yield f"With only {counted(card.test_users, 'test user')}, take the score as rough."
    if caveat := CAVEATS.get(card.strategy):
        yield caveat


def _gain(verdict: Verdict) -> str:
    """As a share of the baseline's score, if that is not zero."""
    base, margin = verdict.baseline_score, verdict.gain_margin

    def shown(change: float) -> str:
        return f"{max(change / base, -1):+.1%}" if base else f"{change:+.4f}"

    if (gain := verdict.score - base) == 0 == margin:
        return "none"
    return shown(gain) + (f" ({shown(gain - margin)} to {shown(gain + margin)})" if margin else "")


def _advice(verdict: Verdict, model: str) -> str:
    gain, margin = verdict.score - verdict.baseline_score, verdict.gain_margin
    if gain == 0 == margin:
        return "It gives every test user the same score as that baseline does."
    if margin is None or abs(gain) <= margin:
        return "The test cannot tell it from that baseline, so do not count on a gain."
    if gain > 0:
        return "It is clearly better than that baseline."
    others = verdict.baseline.split()[0] + ("" if model == "auto" else ",auto")
    return f"It is clearly worse than that baseline. Do not ship it. Try --model {others}."
