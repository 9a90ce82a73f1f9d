"""What general English lexicons get wrong about reviews. No list is for one kind of product."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


VAGUE = word_set(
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

FAULTS = word_set(
    """
    break breaks broke broken crack cracked crash freeze froze die stopped leak snapped rattle
    wobble returned refund replaced defective faulty flimsy overpriced pricey expensive slow noisy
    wish should supposed
    """
)
MERITS = word_set(
    """
    sturdy durable reliable well-made well-built affordable inexpensive reasonable quick works
    recommend
    """
)
NEUTRAL = word_set(
    """
    like play plays played playing pretty please want kind sure able own many more most much few
    very first real right whole full top other due half live mean little number value no yes
    """
)
"""Words that the lexicons score, but that in a review are seldom a verdict."""
