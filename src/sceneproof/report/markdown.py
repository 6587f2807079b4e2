"""A result as a comment on a pull request."""

import re
from collections import Counter
from collections.abc import Iterator

from sceneproof.acceptance.result import Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.report import text
from sceneproof.report.agenda import folded, next_steps
from sceneproof.report.history import history_of

LONGEST = 30_000
"""Bytes, well within the 65,536 characters of a comment on GitHub."""
_LONGEST_TEXT, _MOST_LINES, _MOST_OF_ROW = 400, 20, 5


def render_markdown(result: Result, scene: str) -> str:
    kept, size = [], 0
    for line in _lines(result, scene):
        if (size := size + len(line.encode()) + 1) > LONGEST - 100:
            kept.append("\nCut short here. `--out` or `--json` gives every finding.")
            break
        kept.append(line)
    return "\n".join(kept) + "\n"


def _code(words: str, longest: int = _LONGEST_TEXT) -> str:
    """Only in a code span does text stay text: no markup, link, mention or emoji."""
    words = text.visible(words)
    words = words if len(words) <= longest else f"{words[:longest]}…"
    fence = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    return f"{fence} {words} {fence}" if "`" in words or not words else f"{fence}{words}{fence}"


def _lines(result: Result, scene: str) -> Iterator[str]:
    yield f"## Sceneproof: {result.verdict.replace('_', ' ')}\n"
    against = f" against {_code(result.contract)}" if result.contract else ""
    revision = f", revision `{wording.short_hash(result.revision)}`" if result.revision else ""
    yield f"{_code(scene)}{against}{revision}\n"
    if result.error is not None:
        yield f"Nothing was checked: {_code(result.error, text.LONGEST)}"
        return
    yield f"{_code(result.reason)}\n"
    if result.conversion:
        yield f"{_code(text.conversion(result.conversion), text.LONGEST)}\n"
    tally = Counter(row.status for row in result.requirements)
    counts = ", ".join(f"{tally[status]:,} `{status}`" for status in Status if tally[status])
    yield f"Requirements and rules: {counts}."
    if history := history_of(result):
        yield f"\nSince the previous result: {history.summary}"
    for step in next_steps(result):
        yield f"\n### {step.who}: {step.what}{' (advisory)' if step.advisory else ''}\n"
        if step.remark:
            yield f"- {_code(step.remark, text.LONGEST)}"
        folds, left = step.shown(_MOST_LINES, _MOST_OF_ROW)
        for fold in folds:
            since = f" ({fold.since})" if fold.since else ""
            yield f"- **{fold.status}** {_code(fold.row.id, 80)}{since}: {_code(folded(fold))}"
        if left:
            yield f"- and {left:,} more"
