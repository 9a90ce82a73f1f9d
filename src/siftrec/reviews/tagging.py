"""Tokenising a review, and tagging each word's part of speech with one letter.

    N noun          J adjective   R adverb     V verb          G participle     L linking verb
    D determiner    Q this, all   S subject    H have, do      T to, modal      I preposition
    X negation      & and, or     , comma      | clause's end  . sentence's end O other

With one letter to a word, grammar is written as regular expressions.
"""

import html
import re
from functools import cache, lru_cache
from typing import NamedTuple

from siftrec.reviews.lexicons import load_tags

MARKUP = re.compile(r"</?(?:br|p|div|li|[uo]l|h\d)\b[^<>]{0,200}>", re.IGNORECASE)
UNREAD = re.compile(r"</?[a-zA-Z][^<>]{0,200}>|(?:https?://|www\.)\S+")
ENTITY = re.compile(r"&(?:amp;){0,2}(#?\w{1,10};)")
APOSTROPHE = re.compile("[\u2018\u2019\u00b4`]")
TOKEN = re.compile(r"\d+(?:[.,]\d+)+|\w+(?:['-]\w+)*|[.!?\n]+|[,;:()&–—]|--|-(?=\s)")

PENN = {
    "N": "NN NNS NNP NNPS FW",
    "J": "JJ JJR JJS",
    "R": "RB RBR RBS",
    "V": "VBZ",
    "B": "VB VBP",  # B and P become V once they have been repaired.
    "P": "VBD",
    "G": "VBN VBG",
    "D": "DT PRP$ PDT",
    "T": "TO MD",
    "I": "IN",
}
LISTED = {
    "X": "not never no hardly barely cannot without neither nor nothing dont doesnt didnt isnt "
    "wasnt arent werent wont wouldnt cant couldnt shouldnt hasnt havent hadnt aint",
    "L": "is are was were be been being am seem seems seemed stay stays stayed remains became "
    "becomes looked felt sounded tasted smelled it's that's there's i'm they're you're im thats",
    "S": "i we you he she they it i've i'd i'll we've you'll it'll ive who which",
    "H": "has have had having do does did get gets got",
    "Q": "this these those both all some each any",
    "R": "pretty super way very too so quite really more most less right only",
    "O": "that if than as because since when other same own such many much few several first "
    "second last next",
    "|": "but however although though whereas yet except while unless ; : ( ) - – — --",
    "&": "and or &",
    ",": ",",
    # These are nouns or linking verbs. REPAIRS decides which.
    "?": "sound sounds look looks feel feels taste tastes smell smells work works fit fits",
}
# Brill's lexicon has one tag for a word, so its neighbours correct it.
REPAIRS = [
    (re.compile(wrong), right)
    for wrong, right in {
        r"B": "V",
        # "it sounds", "sounds great", "strings sound like"
        r"\?(?:(?<=[STQHR].)|(?<![DJ].)(?=R{0,3}J)|(?<=[NX].)(?=[RI]))": "L",
        r"\?": "N",
        # "I use", "don't use", "case holds the"
        r"N(?:(?<=[ST].)|(?<=[STH][RX].)|(?<=[NQ].)(?=[DQ]))": "V",
        # "the stand", "good stand", "stand is", "this stand broke"
        r"V(?:(?<=D.)|(?<=[JI].)(?![DQT])|(?<![STHXR].)(?=L)|(?<=[QN].)(?=[HPX]))": "N",
        # "the packaging", "a good recording"
        r"[VG](?:(?<=D.)(?![NJ,&])|(?<=DJ.)(?![NJD]))": "N",
        # "the light is"
        r"J(?<=D.)(?=[LP])": "N",
        # "is buggy"
        r"N(?:(?<=L.)|(?<=L[RX].)|(?<=NX.))(?![^.,&|I])": "J",
        r"P": "V",
    }.items()
]


class Tagged(NamedTuple):
    written: list[str]
    words: list[str]
    """The same words in lower case."""
    tags: str


def tag(text: str) -> Tagged:
    text = ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    text = APOSTROPHE.sub("'", UNREAD.sub(" ", MARKUP.sub("\n", text)))
    written = TOKEN.findall(text)
    words = list(map(str.lower, written))
    tags = "".join(map(_tag_word, words))
    # "Strings break" has a verb, and "guitar strap" has none.
    tags = re.sub("(?<=N)B", lambda verb: "NV"[words[verb.start() - 1][-1] == "s"], tags)
    for wrong, right in REPAIRS:
        tags = wrong.sub(right, tags)
    return Tagged(written, words, tags)


@lru_cache(100_000)
def _tag_word(word: str) -> str:
    if word[0] in ".!?\n":
        return "."
    if word.endswith("n't"):
        return "X"
    if letter := _load_letters().get(word):
        return letter
    if not (3 <= len(word) <= 24 and word.replace("-", "").isalpha()):
        return "O"
    if _load_letters().get(word.rpartition("-")[2]) in ("J", "G"):
        return "J"
    if word.endswith(("able", "ful", "ish", "less", "ous", "ive", "ky", "py", "hy", "bly")):
        return "J"
    return "R" if word.endswith("ly") else "G" if word.endswith(("ed", "ing")) else "N"


@cache
def _load_letters() -> dict[str, str]:
    letters = {penn: letter for letter, tags in PENN.items() for penn in tags.split()}
    known = {word: letters.get(penn, "O") for word, penn in load_tags().items()}
    return known | {word: letter for letter, words in LISTED.items() for word in words.split()}
