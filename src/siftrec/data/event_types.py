"""What the usual names of events say about a user's interest in the item."""

import re
from functools import lru_cache

from siftrec.data.interactions import Stance

REJECTING = (
    r"dis ?lik\w*|hated?|(thumbs?|vote) ?down|down ?vote\w*|swipe left|show less|negative|"
    r"reject\w*|dismiss\w*|declin\w*|un ?(lik|fav|follow|subscrib|sav|bookmark|star|pin)\w*|"
    r"return(s|ed)?(?! (visit|to))|refund\w*|charge ?back|cancel\w*|void\w*|remov\w*|del(et\w*)?|"
    r"hide|hidden|block(ed)?|muted?|spam|report(ed)?|^(no|down)$"
)
CHOOSING = (
    r"buy|bought|purchas\w*|order\w*|transaction|checkout|\w*cart|lik(e|ed)|love|fav\w*|"
    r"wish ?list|bookmark|sav(e|ed)|share|follow|subscribe|rat(e|ed|ing)|thumbs? ?up|up ?vote|"
    r"interested|relevant|recommended|sale|paid|delivered|shipped|completed?|^(yes|up)$"
)
SEEING = (
    r"\w*view(s|ed)?(?<!review)|pv|click\w*|open(ed)?|visit\w*|brows\w*|seen|play\w*|watch\w*|"
    r"download\w*"
)
NEGATING = r"(not?|non|don ?t|didn ?t|never) ?"
# The first that fits decides.
RULES = (
    (rf"^(view|open|download)\w* .*|({NEGATING}|undo |remove |cancel )({REJECTING})", Stance.SEEN),
    (
        rf"{NEGATING}({SEEING}|buy|bought|purchas\w*)|impressions?|shown|exposure|skip\w*",
        Stance.IGNORED,
    ),
    (rf"{NEGATING}({CHOOSING})|{REJECTING}", Stance.REJECTED),
    (CHOOSING, Stance.CHOSEN),
    (SEEING, Stance.SEEN),
)


def stance_of(name: str) -> Stance:
    """An event with an unknown name counts for its item, but does not undo a rejection."""
    found = _stance(name)
    return Stance.SEEN if found is None else found


def is_known_type(name: str) -> bool:
    """Whether a cell is the name of an event, rather than a title or a few words of review."""
    rules = "|".join(rule for rule, _ in RULES[1:])
    return name.lower() not in ("yes", "no") and bool(
        re.fullmatch(
            f"(add |page |item )?({rules})(( to| from)? (cart|item|page))?|(add )?to cart",
            words_of(name),
        )
    )


def words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()


@lru_cache(1_000)
def _stance(name: str) -> Stance | None:
    words = words_of(name)
    return next((stance for rule, stance in RULES if re.search(rf"\b(?:{rule})\b", words)), None)
