"""USD's warnings and errors, kept off the terminal and put into plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pxr import Tf, UsdUtils

_PARSER = re.compile(r".*?:(\d+):\d+: (.*)", re.DOTALL)
_GRAMMAR = re.compile(r"parse error matching .*?(?= at ')", re.DOTALL)
_LONGEST = 240


@contextmanager
def quiet() -> Iterator[None]:
    """Keep USD's warnings off standard error, whichever thread raises them."""
    # A delegate is process-wide for as long as it lives; a Tf.DiagnosticTrap covers one thread.
    delegate = UsdUtils.CoalescingDiagnosticDelegate()
    try:
        yield
    finally:
        del delegate


def cause(exc: BaseException) -> str:
    """Why `exc` was raised, in one line, without USD's C++ names."""
    try:
        text = exc.args[0].commentary if isinstance(exc, Tf.ErrorException) else str(exc)
    except UnicodeError:
        # USD quotes the bytes at which it stopped, and they need not be text.
        return "it holds bytes that are not valid text"
    except (AttributeError, IndexError):
        text = ""
    if isinstance(exc, Tf.ErrorException) and (parsed := _PARSER.match(text)):
        detail = _GRAMMAR.sub("syntax error", parsed[2]).replace(" at '' ", " at the line's end ")
        text = f"line {parsed[1]}: {detail}"
    return one_line(text) or type(exc).__name__


def one_line(text: str, longest: int = _LONGEST) -> str:
    """`text` on one line, without a final full stop, cut short if it rambles."""
    line = " ".join(re.sub(r"pxrInternal_\w*?__pxrReserved__(::)?", "", text).split()).rstrip(".")
    return line if len(line) <= longest else f"{line[:longest]}…"
