"""Markdown or plain text, cut into sentences that remember their lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sceneproof.advisers.briefs.brief import PassageForm

_HEADING = re.compile(r"\s{0,3}#{1,6}\s+(.*)")
_UNDERLINE = re.compile(r"\s{0,3}(={3,}|-{3,})\s*")
_BOLD = re.compile(r"\s*(\*\*|__)([^*_]+)\1:?\s*")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_CELL_END = re.compile(r"(?<!\\)\|")
_ITEM = re.compile(r"\s*(?:>\s*)*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_RULE = re.compile(r"[\s|:=*_-]*|\s*(```|~~~)\w*\s*")
_END = re.compile(r"(?<=[.!?])[\"')*\u201d]*\s+(?=[^a-z\s])|(?<=[。！？])")  # noqa: RUF001
_ABBREVIATION = re.compile(
    r"\b(e\.g|i\.e|approx|ca|fig|no|nr|dwg|rev|max|min|dia|vs|ref)\.$", re.IGNORECASE
)
_PICTURE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_UNIT = re.compile(r"(.*?)\s*[(\[]([^()\[\]]{1,8})[)\]]")
_QUESTIONS = re.compile(r"(open|unanswered) (questions?|points|issues):?|questions:?", re.I)


class TextPassage(NamedTuple):
    line: int
    form: PassageForm
    text: str
    is_question: bool = False
    """It stands under a heading like "Open questions"."""


def sentences(text: str) -> Iterator[TextPassage]:
    paragraph: list[tuple[int, str]] = []
    header: list[str] | None = None
    in_questions, questions_level = False, 0
    text = _COMMENT.sub(lambda it: "\n" * it[0].count("\n"), re.sub(r"\r\n?", "\n", text))
    lines = [*text.split("\n"), ""]
    for number, line in enumerate(lines, 1):
        line, below = _PICTURE.sub("", line), "".join(lines[number : number + 1])
        item, is_rule = _ITEM.match(line), _RULE.fullmatch(line)
        heads_table = "-" in below and _RULE.fullmatch(below)
        in_table = header is not None or (heads_table and "|" in below)
        is_row = line.lstrip().startswith("|") or ("|" in line and in_table)
        heading = None if item or is_row else _heading(line, below, not paragraph, in_questions)
        if heading or item or is_row or is_rule:
            yield from _split(paragraph, in_questions)
            paragraph = []
        header = header if is_row else None
        if is_rule:
            continue
        if heading:
            title = re.sub(r"^\d+(\.\d+)*[.)]\s+", "", heading)
            if not (in_questions and _level(line, below) > questions_level):
                in_questions = bool(_QUESTIONS.fullmatch(title.strip("*_")))
                questions_level = _level(line, below)
            yield TextPassage(number, "heading", title)
        elif is_row:
            cells = _CELL_END.split(line.strip().removeprefix("|").removesuffix("|"))
            cells = [cell.strip().replace("\\|", "|") for cell in cells]
            if header is None and heads_table:
                header = cells
            else:
                yield TextPassage(number, "sentence", row_text(header or [], cells), in_questions)
        else:
            paragraph.append((number, line[item.end() if item else 0 :].lstrip("> \t").strip()))


def _heading(line: str, below: str, alone: bool, in_questions: bool) -> str | None:
    """The title, if the line is a heading.

    A bold or underlined line may state a figure, so it is a heading only where it starts or ends
    the open questions.
    """
    if marked := _HEADING.fullmatch(line):
        return marked[1].strip().rstrip("# \t") or "#"
    bold = _BOLD.fullmatch(line)
    title = (bold[2] if bold else line).strip()
    stands_out = alone and (bold or _UNDERLINE.fullmatch(below)) and not title.endswith((".", "?"))
    return title if _QUESTIONS.fullmatch(title) or (in_questions and stands_out) else None


def _level(heading: str, below: str) -> int:
    """A heading's level in Markdown. One that is only bold or plain gets the deepest."""
    if _HEADING.fullmatch(heading):
        return heading.split()[0].count("#")
    if _UNDERLINE.fullmatch(below):
        return 1 if "=" in below else 2
    return 7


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


def _split(paragraph: list[tuple[int, str]], in_questions: bool) -> Iterator[TextPassage]:
    whole = "\n".join(line for _, line in paragraph)
    ends = [
        found.end()
        for found in _END.finditer(whole)
        if not _ABBREVIATION.search(whole[max(0, found.start() - 8) : found.start()])
    ]
    for start, end in zip([0, *ends], [*ends, len(whole)], strict=True):
        if re.search(r"\w", text := " ".join(whole[start:end].split())):
            line = paragraph[whole.count("\n", 0, start)][0]
            yield TextPassage(line, "sentence", text, in_questions)
