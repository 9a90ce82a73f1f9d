"""Corrections to general English lexicons, for reviews of any kind of product."""


def split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


VAGUE = split_words(
    """
    thing stuff item product purchase unit piece part one ones other others mine none something
    anything everything someone anyone everyone somebody anybody everybody nobody people person
    guy folk friend family wife husband son daughter man woman boy girl lady
    lot bit couple bunch plenty ton pair half rest number amount percent dozen hundreds inch alot
    time second seconds minute hour day night morning evening week weekend month year today tonight
    yesterday tomorrow moment while period future past
    way kind sort type place side end point spot area world home course
    star review reviewer rating opinion comment complaint pro con plus thank thanks etc lol imo
    problem issue trouble reason fact matter idea mind sense question example purpose result
    difference experience chance luck choice need job deal situation exception addition
    comparison expectation surprise doubt word name try buy love hope must wow trick heck crap junk
    """
)
"""Nouns that name no aspect of anything."""

FAULTS = split_words(
    """
    break breaks broke broken crack cracked crash freeze froze die stopped leak snapped rattle
    wobble returned refund replaced defective faulty flimsy overpriced pricey expensive slow noisy
    wish should supposed
    """
)
MERITS = split_words(
    """
    sturdy durable reliable well-made well-built affordable inexpensive reasonable quick works
    recommend
    """
)
NEUTRAL = split_words(
    """
    like play plays played playing pretty please want kind sure able own many more most much few
    very first real right whole full top other due half live mean little number value no yes
    """
)
"""Words that the lexicons score, but that in a review seldom express an opinion."""
