"""Finds targets that contradict each other or the brief, whether or not the model noticed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from sceneproof.advisers.briefs.brief import Brief, BriefPassage, plain
from sceneproof.advisers.briefs.figures import WrittenNumber, figures, same
from sceneproof.advisers.interpreter.proposal import FoundQuote, StatedFigure, quote_whole
from sceneproof.advisers.interpreter.vetting import VettedRequirement
from sceneproof.checks.base import Check

_TARGETS = ("size", "center", "equals", "seconds", "angle", "distance", "time", "material", "color")
_LIMITS = ("tolerance", "min", "max")


@dataclass
class Dispute:
    about: str
    citations: list[FoundQuote]
    withheld: list[VettedRequirement]
    """The checks that would have taken a side."""


def find_disputes(
    vetted: list[VettedRequirement], reported: list[tuple[str, list[FoundQuote]]], brief: Brief
) -> list[Dispute]:
    checks = [each for each in vetted if isinstance(each.body, Check)]
    found = [
        Dispute(about, citations, [each for each in checks if _takes_a_side(each, citations)])
        for about, citations in reported
    ]
    for dispute in (*_between_checks(checks), *_against_the_brief(checks, brief)):
        earlier = next((e for e in found if any(c in e.withheld for c in dispute.withheld)), None)
        if earlier is None:
            found.append(dispute)
            continue
        quoted = {each.passage for each in earlier.citations}
        earlier.citations += [each for each in dispute.citations if each.passage not in quoted]
        earlier.withheld += [each for each in dispute.withheld if each not in earlier.withheld]
    return found


def _takes_a_side(check: VettedRequirement, citations: list[FoundQuote]) -> bool:
    if disputed := [each for citation in citations for each in citation.stated]:
        return any(each in check.used for each in disputed if not each[1].may_be_tolerance)
    return any(
        mine.passage == other.passage
        and mine.span[0] < other.span[1]
        and other.span[0] < mine.span[1]
        for mine in check.citations
        for other in citations
    )


def _between_checks(checks: list[VettedRequirement]) -> Iterator[Dispute]:
    terms = [(each, dict(each.body)) for each in checks if each.body]
    for (first, a), (second, b) in combinations(terms, 2):
        if type(first.body) is not type(second.body):
            continue
        if any(a[key] != b[key] for key in a if key not in (*_TARGETS, *_LIMITS)):
            continue
        differing = [key for key in _TARGETS if _differ(a.get(key), b.get(key))]
        if differing or _below(a, b) or _below(b, a):
            about = f"the {first.written['check']} of {a.get('select', 'the stage')}"
            yield Dispute(about, first.citations + second.citations, [first, second])


def _differ(a: Any, b: Any) -> bool:
    if a is None or b is None:
        return False
    if isinstance(a, tuple) and isinstance(b, tuple):
        return any(map(_differ, a, b))
    return not same(a, b) if isinstance(a, float) and isinstance(b, float) else bool(a != b)


def _below(a: dict[str, Any], b: dict[str, Any]) -> bool:
    """Whether all that one allows is less than all that the other does."""
    highs = [a[key] for key in ("max", "equals") if isinstance(a.get(key), int | float)]
    lows = [b[key] for key in ("min", "equals") if isinstance(b.get(key), int | float)]
    return bool(highs and lows) and min(highs) < max(lows)


def _against_the_brief(checks: list[VettedRequirement], brief: Brief) -> Iterator[Dispute]:
    """Checks that use one of two contradicting figures, where the model reported no conflict."""
    stated = [
        (passage, figure)
        for passage in brief.passages
        if passage.role == "authoritative" and passage.form != "picture"
        for figure in figures(passage.text)
    ]
    for check in checks:
        select = getattr(check.body, "select", "")
        # A figure that measures something else, or the same thing in another way, is no rival.
        taken = {each for other in checks for each in other.used}
        for mine in check.used:
            for rival in stated:
                if rival not in taken and _rivals(mine, rival, select):
                    about = f"the {mine[1].aspect or check.written['check']} of {select}"
                    own = [each for each in check.citations if each.passage == mine[0]]
                    yield Dispute(
                        about.removesuffix(" of "), [*own, quote_whole(rival[0])], [check]
                    )


def _rivals(mine: StatedFigure, other: StatedFigure, select: str) -> bool:
    (here, a), (there, b) = mine, other
    if a.dimension != b.dimension or same(a.value, b.value) or a.bound or b.bound:
        return False
    if a.may_be_tolerance or b.may_be_tolerance:
        return False
    if here != there and _around(here, a) == _around(there, b) and here.form != "row":
        return True
    name = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", select.rpartition("/")[2])
    named = all(re.search(rf"\b{word.lower()}s?\b", plain(there.text)) for word in name)
    return bool(name) and named and a.aspect is not None and a.aspect == b.aspect


def _around(passage: BriefPassage, figure: WrittenNumber) -> tuple[str, str]:
    text = plain(passage.text)
    return text[: figure.span[0]], text[figure.span[1] :]
