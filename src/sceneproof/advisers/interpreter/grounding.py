"""Whether what a requirement asks is what its quotes say."""

from __future__ import annotations

import re

from sceneproof.advisers.briefs.brief import Brief, locate, plain
from sceneproof.advisers.briefs.figures import bare_length, figures
from sceneproof.advisers.interpreter.axes import Sides
from sceneproof.advisers.interpreter.citing import FoundQuote, ProposalError, Stated
from sceneproof.advisers.interpreter.reference import Number, numbers_of
from sceneproof.basics import wording
from sceneproof.basics.quantities import ANGLE, LENGTH, TIME
from sceneproof.checks.base import Check, SubjectCheck
from sceneproof.checks.shape import Size

_NO_TARGETS = ("axis", "pixels")
_SPELLINGS = {LENGTH.name: wording.length, ANGLE.name: wording.degrees, TIME.name: wording.seconds}
_AT_FIRST = re.compile(r"\b(start|begin|first|initial|at rest|0 ?s\b)")


def ground_check(check: Check, citations: list[FoundQuote], brief: Brief) -> list[Stated]:
    """The quoted figures that it uses. Raises Fault for a target that is not quoted."""
    if loose := next((each.passage for each in citations if not each.binds), None):
        raise ProposalError(
            f"it rests on {loose.id}, which is not authoritative and so sets no target"
        )
    stated = [each for citation in citations for each in citation.stated]
    units = _bare_lengths(stated, brief)
    used: list[Stated] = []
    for number in numbers_of(check):
        found = _giving(number, stated, units)
        used += found
        # "A pump" states no number, and still means one.
        is_one = check.kind in ("count", "active") and number.value == 1 and not stated
        free = number.is_default or number.value == 0 or number.parameter in _NO_TARGETS
        if not (found or is_one or free):
            value = _SPELLINGS.get(number.dimension or "", wording.number)(number.value)
            given = wording.listing([figure.written for _, figure in stated], 8) or "no number"
            raise ProposalError(
                f"its authoritative quotes do not give {value} as `{number.parameter}` "
                f"(they give {given})"
            )
    words = plain(" ".join(each.text for each in citations))
    for name in ("text", "equals"):
        wanted = getattr(check, name, None)
        if isinstance(wanted, str) and not locate(wanted, words):
            raise ProposalError(f'its authoritative quotes do not give "{wanted}" as `{name}`')
    if _only_at_first(check) and not _AT_FIRST.search(words):
        raise ProposalError("it looks at the first moment only, which its quotes do not ask for")
    return used


def sides_of(check: Check, used: list[Stated], brief: Brief) -> Sides:
    """Empty but for a `size` along the world's axes."""
    if not isinstance(check, Size) or check.axes != "world":
        return {}
    stated, units = list(dict.fromkeys(used)), _bare_lengths(used, brief)
    return {
        axis: found
        for axis, side in zip(wording.AXES, check.size, strict=True)
        if side and (found := _giving(Number("size", side, LENGTH.name, False), stated, units))
    }


def ground_words(words: str, citations: list[FoundQuote]) -> list[Stated]:
    """Of a question or a request, whose measures are targets too."""
    stated = [each for citation in citations if citation.binds for each in citation.stated]
    for figure in figures(words):
        dimension = None if figure.dimension == "other" else figure.dimension
        if figure.dimension and not any(f.gives(figure.value, dimension) for _, f in stated):
            raise ProposalError(f"its authoritative quotes do not give {figure.written}")
    return stated


def _only_at_first(check: Check) -> bool:
    if not (isinstance(check, SubjectCheck) and check.continuous):
        return False
    return check.at == 0 or check.during == (0, 0)


def _bare_lengths(stated: list[Stated], brief: Brief) -> dict[str, float]:
    return {
        source: bare_length(p.text for p in brief.passages if p.source == source)
        for source in {passage.source for passage, _ in stated}
    }


def _giving(number: Number, stated: list[Stated], units: dict[str, float]) -> list[Stated]:
    return [each for each in stated if _supports(each, number, units[each[0].source])]


def _supports(stated: Stated, number: Number, unit: float) -> bool:
    figure, name = stated[1], number.parameter
    if "tolerance" in name:
        if not figure.may_be_tolerance:
            return False
    elif figure.only_tolerance or {name, figure.bound} == {"min", "max"}:
        return False
    # Words such as "clockwise" and "below" carry these signs.
    signs = (1, -1) if name in ("angle", "offset") else (1,)
    return any(figure.gives(sign * number.value, number.dimension, unit) for sign in signs)
