"""A model sorts one declared item. Code checks what it quotes."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Literal

from pydantic import BaseModel, Field

from sceneproof.acceptance.policy import Risks
from sceneproof.acceptance.result import Opinion, Quote
from sceneproof.models.door import Model
from sceneproof.models.messages import Question
from sceneproof.review.records import storable

PRODUCERS = ("item", "scene")
"""The sources that the producer wrote."""
_FEWEST_WORDS = 3
_LONGEST_SHOWN = 80
_PLAIN = str.maketrans("\u2018\u2019“”–—", "''\"\"--", "`*")


class Cited(BaseModel):
    source: str
    text: str


class Sorting(BaseModel):
    quotes: list[Cited]
    reasons: str = Field(min_length=1)
    could_go_wrong: str = Field(min_length=1)
    missing: list[str]
    answer: Literal["routine", "needs_person", "needs_context"]
    risk: Literal["low", "medium", "high"] | None = None


def question_for(sources: Mapping[str, str], risks: Risks) -> Question:
    told = {"risk_levels": risks.model_dump(), "sources": dict(sources)}
    return Question(
        role="triage",
        instructions=resources.files(__package__).joinpath("triage.md").read_text("utf-8"),
        text=json.dumps(told, indent=1, ensure_ascii=False),
    )


def triage(
    model: Model, sources: Mapping[str, str], risks: Risks, lacking: Sequence[str]
) -> Opinion:
    """`lacking` is context that is known to be missing, whatever the model says."""
    said = model.ask_for(Sorting, question_for(sources, risks))
    quotes, doubts = [], []
    for cited in said.quotes:
        if fault := _fault(cited, sources):
            shown = cited.text[:_LONGEST_SHOWN] + "…" * (len(cited.text) > _LONGEST_SHOWN)
            doubts.append(storable(f'Its quote "{shown}" {fault}.'))
        else:
            quotes.append(Quote(source=cited.source, text=storable(" ".join(cited.text.split()))))
    missing = [storable(each.strip()) for each in said.missing if each.strip()]
    if said.answer == "routine":
        if missing or lacking:
            doubts.append(
                " ".join(["It calls the item routine while context is missing.", *lacking])
            )
        if all(quote.source in PRODUCERS for quote in quotes):
            doubts.append("It quotes nothing of the owner's.")
        if said.risk in ("medium", "high"):
            doubts.append(f"It calls the item routine, yet of {said.risk} risk.")
    elif said.answer == "needs_person" and said.risk is None:
        doubts.append("It gives no level of risk.")
    return Opinion(
        role="triage",
        answer=said.answer,
        risk=said.risk if said.answer == "needs_person" else None,
        reasons=storable(said.reasons),
        could_go_wrong=storable(said.could_go_wrong),
        quotes=quotes,
        missing=missing,
        doubts=doubts,
    )


def _fault(cited: Cited, sources: Mapping[str, str]) -> str | None:
    if cited.source not in sources:
        return "names a source that it was not given"
    words = _plain(cited.text)
    if words not in _plain(sources[cited.source]):
        return f"is not in {cited.source}"
    # Scripts without spaces have few words, and long ones.
    enough = len(re.findall(r"[a-z0-9]+|[^\W\da-z_]", words)) >= _FEWEST_WORDS
    return None if enough else "is too short to show anything"


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())
