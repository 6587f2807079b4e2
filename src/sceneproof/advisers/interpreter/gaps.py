"""Finds what the owner must settle: targets in conflict, and text that nothing covers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from sceneproof.advisers.briefs.brief import (
    Brief,
    BriefPassage,
    BriefSource,
    WrittenNumber,
    figures,
    plain,
    same,
)
from sceneproof.advisers.interpreter.proposal import FoundQuote, StatedFigure, quote_whole
from sceneproof.advisers.interpreter.vetting import BINDING, VettedRequirement
from sceneproof.basics import wording
from sceneproof.basics.tables import read_table
from sceneproof.checks.base import Check
from sceneproof.checks.inventory import InventoryCheck
from sceneproof.checks.motion.place import Path
from sceneproof.checks.piping.check import Piping
from sceneproof.checks.repeated import Repeated

_TARGETS = ("size", "center", "equals", "seconds", "angle", "distance", "time", "material", "color")
_LIMITS = ("tolerance", "min", "max")
_LOOSE_WORDS = 4
"""Fewer unquoted words than this between two quotes only join them, and are not reported."""
_MOST_ROWS = 10
_TOTAL = re.compile(r"(^|: )((grand |sub-?)?totals?|sum):?(;|$)")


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
                    quotes = [*own, quote_whole(rival[0])]
                    yield Dispute(about.removesuffix(" of "), quotes, [check])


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


@dataclass(frozen=True)
class Uncovered:
    place: str
    says: str
    required: bool = True
    excuse: str | None = None
    """Why the model thinks that it asks nothing."""
    passage: str = ""


def uncovered(
    brief: Brief,
    vetted: list[VettedRequirement],
    also: list[FoundQuote],
    use: FoundQuote | None,
    excuses: dict[str, str],
) -> Iterator[Uncovered]:
    """`also` are quotes that a required gap already accounts for."""
    sound = [each for each in vetted if each.fault is None]
    citations = [*(citation for each in sound for citation in each.citations), *also]
    used = {stated for each in sound for stated in each.used}
    used |= {stated for citation in also for stated in citation.stated}
    places = Counter(passage.place for passage in brief.passages)
    for source in brief.sources:
        readers = [each for each in sound if source in each.files]
        rows: list[Uncovered] = []
        numbers: list[str] = []
        passages = [
            p for p in brief.passages if (p.source, p.role) == (source.name, "authoritative")
        ]
        read = _read_by(readers, source, passages)
        for passage in passages:
            if passage in read:
                continue
            quotes = [each for each in citations if each.passage == passage]
            if use and use.passage == passage and not _sounds_binding(passage.text):
                quotes.append(use)
            # A picture can be called background only if its text is a passage of its own.
            has_no_text = passage.form == "picture" and places[passage.place] == 1
            excuse = None if has_no_text else excuses.get(passage.id)
            left = _uncovered_part(passage, quotes, used, excuse)
            if left and passage.row is not None:
                rows.append(left)
                numbers.append(str(passage.row[1]))
            elif left:
                yield left
        if len(rows) > _MOST_ROWS:
            listed = wording.listing(numbers, 20)
            rows = [Uncovered(source.name, f"{len(rows):,} rows of {source.name}: {listed}")]
        yield from rows
        yield from _unread_columns(source, readers, passages)


def _read_by(
    readers: list[VettedRequirement], source: BriefSource, passages: list[BriefPassage]
) -> set[BriefPassage]:
    """The passages that are covered because a check reads the source's file."""
    read = {each for each in passages if readers and each.form == "picture"}
    rows = {each: each.row for each in passages if each.row is not None}
    for body in (each.body for each in readers if rows):
        if isinstance(body, Piping):
            read.update(row for row, place in rows.items() if place in body.listed.rows)
        if listing := _list_of(body):
            tables, column = listing.tables, listing.column
        elif isinstance(body, Path):
            tables, column = [read_table(source.path, ("at", *wording.AXES), body.sheet)], "at"
        else:
            continue
        items = {(x.sheet, row.number) for x in tables for row in x.rows if row.cells[column]}
        for row, place in rows.items():
            # A title or a sum asks nothing further, but a note between the items may.
            asks = place not in items and _sounds_binding(row.text) and not _is_total(row)
            if not asks and any(table.sheet == place[0] for table in tables):
                read.add(row)
    return read


def _list_of(body: object) -> InventoryCheck | None:
    """The list that a check reads row by row."""
    if isinstance(body, Repeated) and body.rows:
        return body.rows.inventory
    return body if isinstance(body, InventoryCheck) else None


def _is_total(row: BriefPassage) -> bool:
    return bool(_TOTAL.search(plain(row.text)))


def _further_columns(check: InventoryCheck) -> list[str]:
    return [*filter(None, [check.quantity]), *check.compare]


def _uncovered_part(
    passage: BriefPassage, quotes: list[FoundQuote], used: set[StatedFigure], excuse: str | None
) -> Uncovered | None:
    place, text = passage.place, passage.text
    if passage.form == "picture":
        return None if quotes else Uncovered(place, "the picture", not excuse, excuse, passage.id)
    if not quotes:
        if passage.form == "heading" and not _sounds_binding(text):
            return None
        required = not excuse or _sounds_binding(text) or passage.form == "row"
        return Uncovered(place, f'"{text}"', required, excuse, passage.id)
    if unused := [f.written for f in figures(text) if f.dimension and (passage, f) not in used]:
        return Uncovered(place, f'{wording.listing(unused, 8)} in "{text}"', passage=passage.id)
    rest = list(plain(text))
    for start, end in (quote.span for quote in quotes):
        rest[start:end] = "\0" * (end - start)
    pieces = [piece.strip(" ,.;:") for piece in "".join(rest).split("\0")]
    if loose := [p for p in pieces if len(p.split()) >= _LOOSE_WORDS or BINDING.search(p)]:
        words = " … ".join(loose)
        required = not excuse or _sounds_binding(words)
        return Uncovered(place, f'the words "{words}"', required, excuse, passage.id)
    return None


def _sounds_binding(text: str) -> bool:
    """Whether it is too like a requirement for a model to call it background."""
    return bool(BINDING.search(plain(text))) or any(each.dimension for each in figures(text))


def _unread_columns(
    source: BriefSource, readers: list[VettedRequirement], rows: list[BriefPassage]
) -> Iterator[Uncovered]:
    """An inventory accounts for a table's rows, but only in the columns that it reads."""
    lists = [found for each in readers if (found := _list_of(each.body))]
    read = {_stem(name) for c in lists for name in (c.column, *_further_columns(c))}
    texts = [plain(row.text).replace("_", " ") for row in rows if lists and not _is_total(row)]
    for column in dict.fromkeys(source.columns) if lists else ():
        if _stem(column) not in read:
            cell = re.compile(rf"(^|; ){re.escape(_stem(column))}: -?\d")
            numeric = any(map(cell.search, texts))
            yield Uncovered(source.name, f'the column "{column}"', numeric)


def _stem(column: str) -> str:
    return plain(re.sub(r"[(\[].*[)\]]\s*$", "", column).replace("_", " "))
