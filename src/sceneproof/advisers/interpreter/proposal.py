"""The interpreter's reply, and finding its quotes in the brief.

The reply has no fields for rules, policy, budget or approval, so a model cannot set them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from sceneproof.advisers.briefs.brief import (
    Brief,
    BriefPassage,
    WrittenNumber,
    figures,
    locate,
    plain,
)
from sceneproof.models.messages import StrictReply

_UNVERIFIABLE = "read from the picture by a model; no quote can verify it"

StatedFigure = tuple[BriefPassage, WrittenNumber]


class BriefQuote(StrictReply):
    passage: str
    """Its id, like P3."""
    text: str
    """Copied from it exactly. Of a picture: what you read there, with numbers and units."""


class ProposedRequirement(StrictReply):
    id: str
    """Short, like panel-width."""
    quotes: list[BriefQuote]
    requirement: dict[str, Any]
    """One of check, ask, evidence or gap, with its parameters."""


class Conflict(StrictReply):
    about: str
    """Like "the panel's width"."""
    quotes: list[BriefQuote]
    """Each side, cut down to the words that disagree."""


class Background(StrictReply):
    passage: str
    why: str
    """Why it asks nothing of the scene."""


class Proposal(StrictReply):
    intended_use: BriefQuote | None = None
    """The words that say what the scene is for."""
    requirements: list[ProposedRequirement]
    conflicts: list[Conflict] = Field(default_factory=list)
    background: list[Background] = Field(default_factory=list)


class ProposalError(Exception):
    """Why a proposal is not adopted. Both the model and the owner read the text."""


@dataclass(frozen=True)
class FoundQuote:
    """A quote that was found in the brief. `span` is in the passage's `plain` text."""

    passage: BriefPassage
    text: str
    span: tuple[int, int]

    @property
    def binds(self) -> bool:
        return self.passage.role == "authoritative"

    @property
    def stated(self) -> list[StatedFigure]:
        """Its figures, read from the whole passage so that no quote can cut off a unit."""
        passage, (start, end) = self.passage, self.span
        found = figures(self.text if passage.form == "picture" else passage.text)
        return [(passage, figure) for figure in found if start <= figure.span[0] < end]

    def __str__(self) -> str:
        marks = [_UNVERIFIABLE] * (self.passage.form == "picture")
        marks += ["illustrative"] * (self.passage.role == "illustrative")
        return f'{self.passage.place}: "{self.text}"' + "".join(f" ({each})" for each in marks)


def quote_whole(passage: BriefPassage) -> FoundQuote:
    return FoundQuote(passage, passage.text, (0, len(plain(passage.text))))


def cite(quote: BriefQuote, brief: Brief) -> FoundQuote:
    passage, text = brief.by_id.get(quote.passage), " ".join(quote.text.split())
    if passage is None:
        raise ProposalError(f'it quotes "{quote.passage}", which is no passage of the brief')
    span = locate(text, text if passage.form == "picture" else passage.text)
    if span is None:
        raise ProposalError(f'"{text}" is not in {passage.id} ({passage.place})')
    return FoundQuote(passage, text, span)


def source_of(citations: Iterable[FoundQuote]) -> str:
    return "; ".join(dict.fromkeys(map(str, citations)))
