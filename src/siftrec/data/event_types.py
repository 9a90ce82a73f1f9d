"""What the usual names of events say about a user's interest in the item."""

import re
from functools import lru_cache

from siftrec.data.interactions import Stance

REJECTING = (
    r"dis ?lik\w*|hated?|(thumbs?|vote) ?down|down ?vote\w*|swipe left|show less|negative|"
    r"reject\w*|dismiss\w*|declin\w*|un ?(lik|fav|follow|subscrib|sav|bookmark|star|pin)\w*|"
    r"(?<!free )return(s|ed)?(?! (visit|to))|refund\w*|charge ?back|cancel\w*|void\w*|remov\w*|"
    r"del(et\w*)?|hide|hidden|block(ed)?|muted?|spam|report(ed)?|^(no|down)$"
)
CHOOSING = (
    r"buy|bought|purchas\w*|order\w*|transaction|checkout|\w*cart|lik(e|ed)|love|fav\w*|"
    r"wish ?list|bookmark|sav(e|ed)|share|follow|subscribe|rat(e|ed|ing)|thumbs? ?up|up ?vote|"
    r"interested|relevant|recommended|sale|paid|delivered|shipped|completed?|positive|^(yes|up)$"
)
SEEING = (
    r"\w*view(s|ed)?(?<!review)|pv|click\w*|open(ed)?|visit(s|ed)?|brows\w*|seen|watch\w*|"
    r"play(s|ed|ing|back)?|download\w*"
)
NEGATING = r"(not?|non|don ?t|didn ?t|never) ?"
PARTS = "intro|outro|recap|credits|ads?|forward|ahead|back|backward"
# In these a rejecting word names a page or a part of the item, or is itself undone.
HARMLESS = (
    rf"^(view|open|download)\w* .*|(returns?|refund|report|block) (.* )?({SEEING}|policy)|"
    rf"skip\w* ({PARTS})|({PARTS}) skip\w*|({NEGATING}|undo |remove |cancel )({REJECTING})"
)
# The first rule that matches decides.
RULES = (
    (HARMLESS, Stance.SEEN),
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
    found = _match_rules(name)
    return Stance.SEEN if found is None else found


def is_known_type(name: str) -> bool:
    """Whether a cell is the name of an event, rather than an id, a title or a short review."""
    if re.fullmatch(r"yes|no|.*\d.*", name, re.IGNORECASE) or _match_rules(name) is None:
        return False
    rules, noun = "|".join(rule for rule, _ in RULES[1:]), "(add|cart|item|order|page|product)"
    phrase = f"({noun} )?({rules})(( to| from)? {noun})?|(add )?to cart"
    return not re.search("[ -]", name) or bool(re.fullmatch(phrase, split_name(name)))


def split_name(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()


@lru_cache(1_000)
def _match_rules(name: str) -> Stance | None:
    words = split_name(name)
    return next((stance for rule, stance in RULES if re.search(rf"\b(?:{rule})\b", words)), None)
