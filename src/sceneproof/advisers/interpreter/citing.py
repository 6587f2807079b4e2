"""Quotes, once they have been found in the brief."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from sceneproof.advisers.briefs.brief import Brief, BriefPassage, locate, plain
from sceneproof.advisers.briefs.figures import WrittenNumber, figures
from sceneproof.advisers.interpreter.proposal import Quote

UNVERIFIABLE = "read from the picture by a model; no quote can verify it"

Stated = tuple[BriefPassage, WrittenNumber]


class ProposalError(Exception):
    """Why a proposal cannot stand. The text is for the model and the owner alike."""


@dataclass(frozen=True)
class FoundQuote:
    passage: BriefPassage
    text: str
    span: tuple[int, int]

    @property
    def binds(self) -> bool:
        return self.passage.role == "authoritative"

    @property
    def stated(self) -> list[Stated]:
        """Read in the whole passage, so that a quote cannot cut a number from its unit."""
        passage, (start, end) = self.passage, self.span
        found = figures(self.text if passage.form == "picture" else passage.text)
        return [(passage, figure) for figure in found if start <= figure.span[0] < end]

    def __str__(self) -> str:
        marks = [UNVERIFIABLE] * (self.passage.form == "picture")
        marks += ["illustrative"] * (self.passage.role == "illustrative")
        return f'{self.passage.place}: "{self.text}"' + "".join(f" ({each})" for each in marks)


def whole(passage: BriefPassage) -> FoundQuote:
    return FoundQuote(passage, passage.text, (0, len(plain(passage.text))))


def cite(quote: Quote, brief: Brief) -> FoundQuote:
    passage, text = brief.by_id.get(quote.passage), " ".join(quote.text.split())
    if passage is None:
        raise ProposalError(f'it quotes "{quote.passage}", which is no passage of the brief')
    span = locate(text, text if passage.form == "picture" else passage.text)
    if span is None:
        raise ProposalError(f'"{text}" is not in {passage.id} ({passage.place})')
    return FoundQuote(passage, text, span)


def source_of(citations: Iterable[FoundQuote]) -> str:
    return "; ".join(dict.fromkeys(map(str, citations)))
