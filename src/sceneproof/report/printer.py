"""Plain lines on a console, whatever its width and encoding."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from sceneproof.acceptance.result import AppliedPolicy, Opinion
from sceneproof.report.text import opinion_details, opinion_headline, prose, visible

Piece = str | tuple[str, str]
"""Text, or text and its style."""

_PLAIN = str.maketrans({"×": "x", "°": " deg", "±": "+/-", "…": "...", "−": "-", "–": "-"})


class Printer:
    """Nothing given to it is read as markup, and no control character reaches the console."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console()

    def gap(self) -> None:
        self._console.print()

    def fits(self, words: str) -> bool:
        """Whether a line of these words would stay whole."""
        return not self._console.is_terminal or cell_len(words) <= self._console.width

    def line(self, *pieces: Piece, hang: int = 2) -> None:
        """One line. A terminal gets it wrapped; a pipe gets it whole, for grep."""
        whole = Text()
        for piece in pieces:
            words, style = (piece, "") if isinstance(piece, str) else piece
            whole.append(self._encodable(visible(words)), style)
        whole.rstrip()
        breaks = self._breaks(whole.plain, hang) if self._console.is_terminal else []
        for index, part in enumerate(whole.divide(breaks) if breaks else [whole]):
            part.rstrip()
            self._console.print(Text(" " * hang if index else "") + part, soft_wrap=True)

    def _breaks(self, line: str, hang: int) -> list[int]:
        """Only at spaces, so that a long path can still be copied."""
        breaks: list[int] = []
        column = offset = 0
        started = False
        for word in line.split(" "):
            width = cell_len(word)
            if word and started and column > hang and column + width > self._console.width:
                breaks.append(offset)
                column = hang
            started = started or bool(word)
            column += width + 1
            offset += len(word) + 1
        return breaks

    def _encodable(self, words: str) -> str:
        encoding = self._console.encoding
        try:
            words.encode(encoding)
        except UnicodeEncodeError:
            return words.translate(_PLAIN).encode(encoding, "backslashreplace").decode(encoding)
        return words


def column(cells: Sequence[str], widest: int) -> int:
    """The width of a column. A cell past `widest` overruns, and does not widen the rest."""
    return max((width for cell in cells if (width := cell_len(cell)) <= widest), default=0)


def padded(cell: str, width: int) -> str:
    """The cell, filled to the width, and the gap after it."""
    return cell + " " * (max(0, width - cell_len(cell)) + 2)


def opinion_lines(
    opinion: Opinion | None, policy: AppliedPolicy | None, whole: bool
) -> list[list[Piece]]:
    """Unless `whole`, without the quotes."""
    if opinion is None:
        return []
    lead = (f"{opinion.role.capitalize()}: {opinion_headline(opinion)}. ", "bold")
    found: list[list[Piece]] = [[lead, prose(opinion.error or opinion.reasons)]]
    for label, words in opinion_details(opinion):
        if whole or label in ("Missing", "Not relied on"):
            found.append([(f"{label}: ", "dim"), prose(words)])
    return found + ([[("Policy: ", "dim"), policy.says]] if policy else [])
