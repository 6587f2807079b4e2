"""Finds what the authoritative sources say that no requirement covers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from sceneproof.advisers.briefs.brief import Brief, BriefPassage, BriefSource, plain
from sceneproof.advisers.briefs.figures import figures
from sceneproof.advisers.interpreter.proposal import FoundQuote, StatedFigure
from sceneproof.advisers.interpreter.vetting import BINDING, VettedRequirement
from sceneproof.basics import wording
from sceneproof.basics.tables import read_table
from sceneproof.checks.inventory import InventoryCheck
from sceneproof.checks.motion.place import Path

_LOOSE_WORDS = 4
"""Fewer unquoted words than this between two quotes only join them, and are not reported."""
_MOST_ROWS = 10
_TOTAL = re.compile(r"(^|: )((grand |sub-?)?totals?|sum):?(;|$)")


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
            if left := _uncovered_part(
                passage, quotes, used, None if has_no_text else excuses.get(passage.id)
            ):
                if passage.row is not None:
                    rows.append(left)
                    numbers.append(str(passage.row[1]))
                else:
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
        if isinstance(body, InventoryCheck):
            table = read_table(body.file, [body.column, *_further_columns(body)], body.sheet)
            items = {row.number for row in table.rows if row.cells[body.column]}
        elif isinstance(body, Path):
            table = read_table(source.path, ("at", *wording.AXES))
            items = {row.number for row in table.rows}
        else:
            continue
        for row, (sheet, number) in rows.items():
            # A title or a sum asks nothing further, but a note between the items may.
            asks = number not in items and _sounds_binding(row.text) and not _is_total(row)
            if sheet == table.sheet and not asks:
                read.add(row)
    return read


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
    lists = [each.body for each in readers if isinstance(each.body, InventoryCheck)]
    read = {_stem(name) for c in lists for name in (c.column, *_further_columns(c))}
    texts = [plain(row.text).replace("_", " ") for row in rows if lists and not _is_total(row)]
    for column in dict.fromkeys(source.columns) if lists else ():
        if _stem(column) not in read:
            cell = re.compile(rf"(^|; ){re.escape(_stem(column))}: -?\d")
            numeric = any(map(cell.search, texts))
            yield Uncovered(source.name, f'the column "{column}"', numeric)


def _stem(column: str) -> str:
    return plain(re.sub(r"[(\[].*[)\]]\s*$", "", column).replace("_", " "))
