"""Markdown or plain text, cut into sentences that remember their lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from sceneproof.advisers.briefs.brief import Form

_HEADING = re.compile(r"\s{0,3}#{1,6}\s+(.*?)[\s#]*")
_ITEM = re.compile(r"\s*(?:>\s*)*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_RULE = re.compile(r"[\s|:=*_-]*|\s*(```|~~~)\w*\s*")
_END = re.compile(r"(?<=[.!?])[\"')*\u201d]*\s+(?=[^a-z\s])|(?<=[。！？])")  # noqa: RUF001
_SHORTENED = re.compile(
    r"\b(e\.g|i\.e|approx|ca|fig|no|nr|dwg|rev|max|min|dia|vs|ref)\.$", re.IGNORECASE
)
_PICTURE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_UNIT = re.compile(r"(.*?)\s*[(\[]([^()\[\]]{1,8})[)\]]")
_QUESTIONS = re.compile(r"(open|unanswered) (questions?|points|issues):?|questions:?", re.I)


class Sentence(NamedTuple):
    line: int
    form: Form
    text: str
    is_question: bool = False
    """It stands under a heading like "Open questions"."""


def sentences(text: str) -> Iterator[Sentence]:
    paragraph: list[tuple[int, str]] = []
    header: list[str] | None = None
    asking = False
    lines = [*re.split(r"\r\n|\r|\n", text), ""]
    for number, line in enumerate(lines, 1):
        line = _PICTURE.sub("", line)
        heading, item = _HEADING.fullmatch(line), _ITEM.match(line)
        is_row, is_rule = line.lstrip().startswith("|"), _RULE.fullmatch(line)
        if heading or item or is_row or is_rule:
            yield from _split(paragraph, asking)
            paragraph = []
        header = header if is_row else None
        if is_rule:
            continue
        if heading or _QUESTIONS.fullmatch(line.strip()):
            yield from _split(paragraph, asking)
            paragraph, title = [], heading[1] if heading else line.strip()
            title = re.sub(r"^\d+(\.\d+)*[.)]\s+", "", title)
            asking = bool(_QUESTIONS.fullmatch(title))
            yield Sentence(number, "heading", title)
        elif is_row:
            cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
            if header is None and "-" in lines[number] and _RULE.fullmatch(lines[number]):
                header = cells
            else:
                yield Sentence(number, "sentence", row_text(header or [], cells), asking)
        else:
            paragraph.append((number, line[item.end() if item else 0 :].lstrip("> \t").strip()))


def row_text(header: list[str], cells: list[str]) -> str:
    """`tag: T-1; width: 300 mm`, the unit taken from a header like `width (mm)`."""
    pairs = []
    for index, cell in enumerate(cells):
        name, cell = "".join(header[index : index + 1]).strip(), " ".join(cell.split())
        if (unit := _UNIT.fullmatch(name)) and cell[-1:].isdigit():
            name, cell = unit[1], f"{cell} {unit[2]}"
        if cell:
            pairs.append(f"{name}: {cell}" if name else cell)
    return "; ".join(pairs)


def _split(paragraph: list[tuple[int, str]], asking: bool) -> Iterator[Sentence]:
    whole = "\n".join(line for _, line in paragraph)
    ends = [
        found.end()
        for found in _END.finditer(whole)
        if not _SHORTENED.search(whole[max(0, found.start() - 8) : found.start()])
    ]
    for start, end in zip([0, *ends], [*ends, len(whole)], strict=True):
        if re.search(r"\w", text := " ".join(whole[start:end].split())):
            yield Sentence(paragraph[whole.count("\n", 0, start)][0], "sentence", text, asking)
