"""Whether each side of a `size` lies along the axis that its words mean."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sceneproof.advisers.briefs.brief import plain
from sceneproof.advisers.interpreter.citing import FoundQuote, ProposalError, Stated

Sides = dict[str, list[Stated]]
"""By axis, the quoted figures that give that side."""

_ALONG = r" along (?:the )?[+-]?([xyz])\b(?!(?:,| and|/) ?[xyz]\b)"
"""Not "along x and y", which follows the last of several figures."""


def require_named_axes(sides: Sides, citations: list[FoundQuote]) -> None:
    """Raises Fault where the brief itself names another axis."""
    for axis, stated in sides.items():
        named = [_named_axes(each, citations) for each in stated]
        if all(axes and axis not in axes for axes in named):
            raise ProposalError(
                f"its quotes put {_called(stated[0])} along {named[0][0]}, not {axis}"
            )


def unlikely_axes(sides: Sides, citations: list[FoundQuote], up: str) -> Iterator[str]:
    """No fault, since a thing may lie flat or be square. Only the owner knows."""
    for axis, stated in sides.items():
        if any(_named_axes(each, citations) for each in stated):
            continue
        aspects = {figure.aspect for _, figure in stated}
        twins = [other for other in sides if sides[other] == stated]
        if aspects == {"height"} and axis != up:
            where = f"{axis}, but {up} is up"
        elif aspects == {"width"} and axis == up:
            where = f"{axis}, which is up"
        elif aspects == {"width"} and len(stated) == 1 and twins[1:2] == [axis]:
            where = f"both {twins[0]} and {axis}"
        else:
            continue
        yield f"It holds {_called(stated[0])} along {where}. Is that the right axis?"


def _named_axes(stated: Stated, citations: list[FoundQuote]) -> list[str]:
    """From "2 m along x", or else "its width runs along x"."""
    passage, figure = stated
    if passage.form != "picture" and (
        own := re.match(rf"(?: \w+)?{_ALONG}", plain(passage.text)[figure.span[1] :])
    ):
        return [own[1]]
    if figure.aspect is None:
        return []
    statement = re.compile(rf"\b{figure.aspect}(?: runs| lies| is)?{_ALONG}")
    return [axis for each in citations for axis in statement.findall(plain(each.text))]


def _called(stated: Stated) -> str:
    figure = stated[1]
    return f"the {figure.aspect}, {figure.written}," if figure.aspect else figure.written
