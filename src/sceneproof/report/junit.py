"""JUnit XML. A file is red exactly when the command's exit code is not 0."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sceneproof.acceptance.result import Requirement, Result
from sceneproof.basics.statuses import Status, Verdict
from sceneproof.report import text
from sceneproof.report.agenda import holds_back, is_open, sentence

_MOST_FINDINGS = 50
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}
OUTCOMES = {Verdict.REJECT: "failure", Verdict.NEEDS_REVIEW: "failure", Verdict.ERROR: "error"}


@dataclass(frozen=True)
class JUnitCase:
    name: str
    outcome: str | None
    """`failure`, `error` or `skipped`; None for a pass."""
    kind: str
    message: str
    lines: Iterable[str] = ()
    seconds: float = 0.0


def render_junit(result: Result, scene: str) -> str:
    """A case for the verdict, since one can be open with no row open, and a case for each row."""
    about = [text.conversion(result.conversion)] if result.conversion else []
    about += [f"revision {result.revision}"] if result.revision else []
    reason = result.error or result.reason
    verdict = JUnitCase("verdict", OUTCOMES.get(result.verdict), result.verdict, reason, about)
    return render_cases(scene, [verdict, *map(_case, result.requirements)])


def _case(row: Requirement) -> JUnitCase:
    outcome, kind = None, str(row.status)
    if holds_back(row):
        outcome = "error" if row.status is Status.ERROR else "failure"
    elif row.status is not Status.PASS:
        outcome, kind = "skipped", f"{row.status} (advisory)" if is_open(row) else kind
    lines = [text.prose(row.says), *row.notes]
    if measured := text.quantity(row.measured, row.unit):
        lines.append(f"measured {measured}")
    lines += [
        f"{each.status} {sentence(row, each)} ({each.next_action})"
        for each in row.findings[:_MOST_FINDINGS]
    ]
    if left := len(row.findings[_MOST_FINDINGS:]):
        lines.append(f"and {left:,} more")
    return JUnitCase(row.id, outcome, kind, sentence(row, next(iter(row.findings), None)), lines)


def render_cases(name: str, cases: Iterable[JUnitCase]) -> str:
    root, tally = Element("testsuites", name="Sceneproof"), Counter[str | None]()
    suite = SubElement(root, "testsuite", name=_legal(name))
    for case in cases:
        tally[case.outcome] += 1
        names = {"classname": _legal(name), "name": _legal(case.name)}
        element = SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        detail = SubElement(element, case.outcome or "system-out")
        detail.text = "\n".join(map(_legal, case.lines))
        if case.outcome:
            detail.set("message", _legal(f"{case.kind}: {case.message}"))
        if case.outcome in ("failure", "error"):
            detail.set("type", str(case.kind))
    counts = {"tests": tally.total(), "failures": tally["failure"], "errors": tally["error"]}
    root.attrib |= {key: str(count) for key, count in counts.items()}
    suite.attrib |= {key: str(n) for key, n in (counts | {"skipped": tally["skipped"]}).items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _legal(words: str) -> str:
    return text.visible(words).translate(_NOT_XML)
