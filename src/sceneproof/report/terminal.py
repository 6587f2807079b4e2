"""A result in a few lines: the verdict, whose move it is, and what held."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

from sceneproof.acceptance.result import Capture, Finding, Requirement, Result
from sceneproof.acceptance.runner import CHECKED_AS
from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.report import text
from sceneproof.report.agenda import (
    Fold,
    History,
    NextStep,
    SortedRows,
    history_of,
    is_open,
    next_steps,
    sentence,
)
from sceneproof.report.printer import Piece, Printer, column, opinion_lines, padded

_MOST_LINES = 25
_MOST_OF_ROW = 6
_MOST_PASSES = 25
_LONGEST_PASS = 72
_MOST_NOTES = 3
_REST = "--json or --out gives them all"
_COLORS = {
    "green": ("ACCEPT", "PASS", "fixed"),
    "red": ("REJECT", "FAIL"),
    "yellow": (
        "NEEDS_REVIEW",
        "UNKNOWN",
        "UNASSESSED",
        "removed",
        "changed",
        "dropped",
        "unassessed",
    ),
    "magenta": ("ERROR",),
    "cyan": ("UNSCOPED",),
}
_STYLES = {word: color for color, words in _COLORS.items() for word in words}


class _Line(NamedTuple):
    label: str
    row: str
    body: Sequence[Piece]


def print_summary(result: Result, console: Console, folder: Path | None = None) -> None:
    """`folder` is the run's output folder."""
    out = Printer(console)
    verdict = (result.verdict.value, f"bold {_STYLES[result.verdict]}")
    if result.error is not None:
        out.line(verdict, "  Nothing was checked.")
        for index, line in enumerate(result.error.split("\n")):
            out.line("  " if index else ("error: ", "bold"), line)
        return
    out.line(verdict, "  ", result.reason)
    if checked := text.what_was_checked(result):
        revision = f", revision {wording.short_hash(result.revision)}" if result.revision else ""
        agreed = result.approved if result.approval == "recorded" else None
        approved = f", scope approved by {agreed.by}" if agreed else ""
        out.line((checked + revision + approved, "dim"))
    if result.conversion:
        out.line((text.conversion(result.conversion), "dim"))
    for step in next_steps(result):
        _print_step(step, out, folder, result.review)
    if history := history_of(result):
        _print_history(history, out)
    _print_rest(result, out)


def _print_lines(lines: Sequence[_Line], out: Printer, quiet: bool = False) -> None:
    labels = column([line.label for line in lines], 12)
    ids = column([line.row for line in lines], 22)
    # Lines wrap beneath their sentence, where that leaves it most of the width.
    indent = labels + ids + 4
    hang = indent if out.fits("x" * (indent * 5 // 2)) else labels + 2
    for line in lines:
        style = "yellow" if quiet else _STYLES.get(line.label, "")
        label, row = (padded(line.label, labels), style), (padded(line.row, ids), "bold")
        out.line(label, row, *line.body, hang=hang)


def _print_step(step: NextStep, out: Printer, folder: Path | None, review: str | None) -> None:
    out.gap()
    aside = "advisory" if step.advisory else "required"
    out.line((f"{step.who}: {step.what}", "bold"), (f" ({step.action}, {aside})", "dim"))
    if step.remark:
        out.line(step.remark, hang=0)
    folds, left = step.shown(_MOST_LINES, _MOST_OF_ROW)
    lines = []
    for each in folds:
        lines.append(_Line(each.status, each.row.id, _open_point(each)))
        row = each.row
        if (row.captures or row.declared) and row.findings[:1] == list(each.findings[:1]):
            more = _captures(row, folder, review) + opinion_lines(row.opinion, row.policy, False)
            lines += [_Line("", "", body) for body in more]
    _print_lines(lines, out, quiet=step.advisory)
    if left:
        out.line((f"and {left:,} more; {_REST}", "dim"))
    for command in step.commands:
        out.line((command, "dim"))


def _captures(row: Requirement, folder: Path | None, review: str | None) -> list[list[Piece]]:
    """What there is to look at, and what is owed."""

    def line(capture: Capture) -> list[Piece]:
        request, where = capture.request, capture.state.replace("_", " ")
        if folder and capture.file:
            where = str(folder / capture.file)
        elif review and capture.kept:
            where = str(Path(review) / capture.kept)
        what = request.says if request.view else capture.supplied_as
        said = capture.state == "over_budget" or capture.why[:-1] in row.findings[0].message
        why = "" if said else f" {capture.why}"
        return [f"{request.name}: {where}", (f" ({what})" if what else "", "dim"), why]

    # An owed file with nothing to add would only repeat its row.
    shown = [c for c in row.captures if c.request.view or c.state != "owed" or c.why]
    lines = [line(capture) for capture in shown[:_MOST_OF_ROW]]
    if left := len(shown) - len(lines):
        lines.append([(f"and {left:,} more; {_REST}", "dim")])
    return lines + [[(note, "dim")] for note in _caveats(row)]


def _caveats(row: Requirement) -> list[str]:
    return [note for note in row.notes if not note.startswith(CHECKED_AS)][:_MOST_NOTES]


def _open_point(fold: Fold) -> list[Piece]:
    row, worst = fold.row, fold.worst
    if worst is None:
        return [text.prose(row.says), *((f" ({note})", "dim") for note in row.notes[:1])]
    since = (f"[{fold.since}] " if fold.since else "", "bold" if "new" in fold.since else "dim")
    return [since, fold.sentence, (_place_and_mend(worst), "dim")]


def _place_and_mend(finding: Finding) -> str:
    parts = []
    if finding.place and wording.point(finding.place) not in finding.message:
        place = wording.point(round(each, 3) for each in finding.place)
        parts += [] if place in finding.message else [f"near {place}"]
    if finding.mend and (move := text.move(finding.mend)):
        parts.append(f"mend: move {move}")
    return f" [{'; '.join(parts)}]" if parts else ""


def _print_history(history: History, out: Printer) -> None:
    out.gap()
    out.line(("Since the previous result: ", "bold"), history.summary)
    lines = []
    for change in history.changes[:_MOST_LINES]:
        was = f" {sentence(change.row, change.example)}" if change.example else ""
        lines.append(_Line(change.label, change.row.id, [change.lead, (was, "dim")]))
    _print_lines(lines, out)
    if left := len(history.changes) - len(lines):
        out.line((f"and {left:,} more; {_REST}", "dim"))


def _print_rest(result: Result, out: Printer) -> None:
    """The rows that passed or did not run, and the geometry that was not measured."""
    rows = SortedRows(result)
    settled = [row for row in (*rows.contract, *rows.declared) if not is_open(row)]
    tally, unmeasured = _tally(rows), result.inventory.unmeasured if result.inventory else []
    if settled or tally or unmeasured:
        out.gap()
    shown = settled
    if len(settled) > _MOST_PASSES:  # Then only those that are qualified get a line.
        shown = [row for row in settled if row.status != Status.PASS or _caveats(row)]
    _print_lines([_Line(row.status, row.id, _settled(row)) for row in shown[:_MOST_PASSES]], out)
    if len(settled) > _MOST_PASSES:
        passed = sum(row.status == Status.PASS for row in settled)
        total = len(rows.contract) + len(rows.declared)
        out.line(f"Contract: {passed:,} of {total:,} requirements passed.")
    if tally:
        out.line(f"Rules: {tally}.")
    if unmeasured:
        more = f", and {len(unmeasured) - 1:,} more" if unmeasured[1:] else ""
        first = f"{unmeasured[0].path} {unmeasured[0].reason}"
        out.line(("Not measured: ", "yellow"), f"{first}{more}.")


def _settled(row: Requirement) -> list[Piece]:
    measured = text.quantity(row.measured, row.unit)
    asides = [f"measured {measured}"] if measured else []
    if row.subjects.total > 1 and row.check != "count":
        asides.append(wording.counted(row.subjects.total, "subject"))
    if row.subjects.hidden:
        asides.append(f"{row.subjects.hidden:,} hidden, not measured")
    figures = f" ({'; '.join(asides)})" if asides else ""
    # A note can narrow what a pass means, so it is not left to the report.
    notes = "".join(f" [{note}]" for note in _caveats(row))
    says = text.prose(row.says)
    if len(says) > _LONGEST_PASS:
        says = f"{says[:_LONGEST_PASS].rsplit(' ', 1)[0].rstrip(',;:')} …"
    return [says, (figures + notes, "dim")]


def _tally(rows: SortedRows) -> str:
    passed = sum(row.status == Status.PASS for row in rows.rules)
    counts = {
        "passed": passed,
        "open": len(rows.rules) - passed,
        "had nothing to inspect": len(rows.idle),
        f"not run ({wording.listing([row.id for row in rows.skipped])})": len(rows.skipped),
    }
    return ", ".join(f"{count} {words}" for words, count in counts.items() if count)
