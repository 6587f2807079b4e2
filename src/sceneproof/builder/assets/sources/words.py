"""The words of a description, and those that name the thing itself."""

import re
import unicodedata

_PREPOSITIONS = (
    "with|without|of|for|on|in|at|from|to|by|under|over|near|beside|that|which|having|holding|"
    "made|full|filled|containing|standing|like|about"
)
_CLAUSE = re.compile(rf"\s(?:{_PREPOSITIONS})\s|[;:(]|\.\s|,\s*\d|\s[-–—]\s", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_MEASURES = frozenset({"m", "cm", "mm", "metre", "meter", "tall", "high", "long", "wide", "across"})
_PLURALS = (
    ("shelves", "shelf"), ("knives", "knife"), ("sses", "ss"), ("ches", "ch"), ("shes", "sh"),
    ("xes", "x"), ("ies", "y"), ("ss", "ss"), ("us", "us"), ("s", ""),
)  # fmt: skip


def words_of(text: str) -> list[str]:
    """In lower case. `OfficeChair_02` is office and chair."""
    return _WORD.findall(_HUMP.sub(" ", unicodedata.normalize("NFC", text)).lower())


def nouns_of(text: str) -> list[str]:
    """Its words, in the singular."""
    return [_singular(word) for word in words_of(text)]


def subject_of(description: str) -> list[str]:
    """Of "an oak table with a lamp": an, oak, table. The last is what the thing is."""
    clauses = ([w for w in nouns_of(it) if w not in _MEASURES] for it in _CLAUSE.split(description))
    return next(filter(None, clauses), [])


def _singular(word: str) -> str:
    for plural, single in _PLURALS:
        if len(word) > 3 and word.endswith(plural):
            return word.removesuffix(plural) + single
    return word
