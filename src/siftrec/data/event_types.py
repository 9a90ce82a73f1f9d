"""What the usual names of events say about a user's interest in the item."""

import re
from functools import lru_cache

from siftrec.data.interactions import Stance

REJECTING = (
    r"dis ?lik\w*|hated?|thumbs? ?down|down ?vote\w*|not ?interested|reject\w*|dismiss\w*|"
    r"un ?(lik|fav|follow|subscrib|sav|bookmark|star|pin)\w*|return(s|ed)?(?! visit)|refund\w*|"
    r"charge ?back|cancel\w*|remov\w*|delet\w*|hide|hidden|block(ed)?|report(ed)?|"
    r"^(no|down|negative)$"
)
IGNORING = r"impressions?|shown|exposure|skip\w*|ignored?|(no|not|non) ?click\w*"
SEEING = r"\w*view(s|ed)?(?<!review)|pv|click\w*|open(ed)?|visit\w*|brows\w*|seen|play\w*|watch\w*"
CHOOSING = (
    r"buy|bought|purchas\w*|order\w*|transaction|checkout|\w*cart|lik(e|ed)|love|fav\w*|wish ?list|"
    r"bookmark|sav(e|ed)|share|follow|rat(e|ed|ing)|thumbs? ?up|up ?vote|sale|paid|"
    r"delivered|shipped|completed?"
)
WORDS = {
    Stance.REJECTED: REJECTING,
    Stance.IGNORED: IGNORING,
    Stance.CHOSEN: CHOOSING,
    Stance.SEEN: SEEING,
}


def stance_of(name: str) -> Stance:
    """An event with an unknown name counts as a choice."""
    found = _stance(name)
    return Stance.CHOSEN if found is None else found


def is_known_type(name: str) -> bool:
    """Whether a cell is a few words that name an event, rather than a title or a sentence."""
    is_short = re.fullmatch(r"[a-z]{2,}([-_ ][a-z]+){0,2}", name, re.IGNORECASE)
    return bool(is_short) and name.lower() != "no" and _stance(name) is not None


@lru_cache(1_000)
def _stance(name: str) -> Stance | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()
    return next((s for s, known in WORDS.items() if re.search(rf"\b(?:{known})\b", words)), None)
