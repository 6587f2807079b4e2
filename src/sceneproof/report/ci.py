"""A result for CI: a pull request's comment, JUnit XML, and SARIF 2.1.0 for code scanning."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics import wording
from sceneproof.basics.statuses import Severity, Status, Verdict
from sceneproof.report import text
from sceneproof.report.agenda import history_of, holds_back, is_open, next_steps, sentence

LONGEST_COMMENT = 30_000
"""Bytes, well within the 65,536 characters of a comment on GitHub."""
_LONGEST_TEXT, _MOST_LINES, _MOST_LINES_OF_ROW = 400, 20, 5
_MOST_IN_CASE = 50
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}
OUTCOMES = {Verdict.REJECT: "failure", Verdict.NEEDS_REVIEW: "failure", Verdict.ERROR: "error"}
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_VERDICT = "sceneproof.verdict"
_MOST_SARIF_RESULTS = 200
_Json = dict[str, Any]
_FileLine = tuple[Path, int]
_LARGEST = 64_000_000
"""Bytes of text that are searched for one result."""
_STRING = r"""\"\"\".*?\"\"\"|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_TOKENS = re.compile(
    rf"""(?=[doc"'@\#/<{{}}()])(?:\b(?:def|over|class)\s+(?:[\w:.]+\s+)?["'](?P<prim>[^"'\n]+)["']"""
    rf"|{_STRING}|@@@.*?@@@|@(?P<asset>[^@\n]*)@|<[^>\n]*>|(?:#|//)[^\n]*|/\*.*?\*/"
    r"|\([-+\d\s.,e]*\)|(?P<mark>[{}()]))",
    re.DOTALL,
)


def render_markdown(result: Result, scene: str) -> str:
    kept, size = [], 0
    for line in _comment_lines(result, scene):
        if (size := size + len(line.encode()) + 1) > LONGEST_COMMENT - 100:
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


def _comment_lines(result: Result, scene: str) -> Iterator[str]:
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
        folds, left = step.shown(_MOST_LINES, _MOST_LINES_OF_ROW)
        for fold in folds:
            since = f" ({fold.since})" if fold.since else ""
            yield f"- **{fold.status}** {_code(fold.row.id, 80)}{since}: {_code(fold.sentence)}"
        if left:
            yield f"- and {left:,} more"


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
    """The file is red exactly when the exit code is not 0, so the verdict has a case too."""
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
        for each in row.findings[:_MOST_IN_CASE]
    ]
    if left := len(row.findings[_MOST_IN_CASE:]):
        lines.append(f"and {left:,} more")
    return JUnitCase(row.id, outcome, kind, sentence(row, next(iter(row.findings), None)), lines)


def render_cases(name: str, cases: Iterable[JUnitCase]) -> str:
    root, tally = Element("testsuites", name="Sceneproof"), Counter[str | None]()
    suite = SubElement(root, "testsuite", name=xml_text(name))
    for case in cases:
        tally[case.outcome] += 1
        names = {"classname": xml_text(name), "name": xml_text(case.name)}
        element = SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        detail = SubElement(element, case.outcome or "system-out")
        detail.text = "\n".join(map(xml_text, case.lines))
        if case.outcome:
            detail.set("message", xml_text(f"{case.kind}: {case.message}"))
        if case.outcome in ("failure", "error"):
            detail.set("type", str(case.kind))
    counts = {"tests": tally.total(), "failures": tally["failure"], "errors": tally["error"]}
    root.attrib |= {key: str(count) for key, count in counts.items()}
    suite.attrib |= {key: str(n) for key, n in (counts | {"skipped": tally["skipped"]}).items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def xml_text(words: str) -> str:
    return text.visible(words).translate(_NOT_XML)


def render_sarif(result: Result, scene: Path, root: Path, base: Path) -> str:
    """What keeps a scene from acceptance has the level `error`.

    `root` is the bundle's, and paths are given from `base`, the repository's.
    """
    locator, results = _Locator(result, scene, root), []
    rules = {row.id: text.prose(row.says) for row in result.requirements}
    for row in filter(is_open, result.requirements):
        findings: list[Finding | None] = [*row.findings[:_MOST_SARIF_RESULTS]]
        results += [_entry(row, each, locator.place(each), base) for each in findings or [None]]
        if left := len(row.findings[_MOST_SARIF_RESULTS:]):
            results[-1]["message"]["text"] += f" ({left:,} more findings are left out)"
    reason = _message(result.error or result.reason)
    if result.exit_code and not any(map(holds_back, result.requirements)):
        rules[_VERDICT] = "The scene can be accepted"
        entry = {"ruleId": _VERDICT, "level": "error", "message": reason}
        results.append({**entry, "locations": [_location((scene, 1), base)]})
    ran = result.verdict is not Verdict.ERROR
    invocation: _Json = {"executionSuccessful": ran, "exitCode": result.exit_code}
    if not ran:
        invocation["toolExecutionNotifications"] = [{"level": "error", "message": reason}]
    driver = {
        "name": "Sceneproof",
        "version": result.version or "unknown",
        "rules": [
            {"id": text.visible(name), "shortDescription": {"text": text.visible(says)}}
            for name, says in rules.items()
        ],
    }
    stated = {"verdict", "revision", "scope", "conversion"}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": results,
        "properties": result.model_dump(mode="json", include=stated, exclude_none=True),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _entry(row: Requirement, finding: Finding | None, place: _FileLine, base: Path) -> _Json:
    judged, location = finding or row, _location(place, base)
    entry: _Json = {
        "ruleId": text.visible(row.id),
        "level": "error" if row.severity is Severity.REQUIRED else "warning",
        "message": _message(f"{judged.status}: {sentence(row, finding)}"),
        "locations": [location],
        "properties": {"status": judged.status, "nextAction": judged.next_action},
    }
    if finding:
        entry["partialFingerprints"] = {"sceneproofFinding/v1": finding.id}
        if finding.subject.startswith("/"):
            location["logicalLocations"] = [{"fullyQualifiedName": text.visible(finding.subject)}]
    return entry


def _message(words: str) -> _Json:
    """In a message, square brackets would make a link and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": "".join(escapes.get(each, each) for each in text.visible(words))}


def _location(place: _FileLine, base: Path) -> _Json:
    file, line = place
    artifact = {"uri": file.as_uri()}
    if file.is_relative_to(base):
        uri = quote(os.fsencode(file.relative_to(base).as_posix()))
        artifact = {"uri": uri, "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


class _Locator:
    """Finds the file and line of a finding's subject in .usda text. Anything else gets line 1."""

    def __init__(self, result: Result, scene: Path, root: Path) -> None:
        self._scene = scene
        delivered = result.inventory.files if result.inventory else []
        self._files = {file.path: root / file.path for file in delivered}
        self._prims: dict[str, _FileLine] = {}
        self._assets: dict[str, _FileLine] = {}
        room = _LARGEST
        for file in sorted(delivered, key=lambda file: file.path != result.scene):
            if file.path.lower().endswith((".usda", ".usd")) and file.bytes <= room:
                room -= file.bytes
                self._read(root / file.path)

    def place(self, finding: Finding | None) -> _FileLine:
        subject = finding.subject if finding else ""
        if finding and subject in self._files:
            line = re.match(r"cannot be parsed: line (\d+)", finding.message)
            return self._files[subject], max(1, int(line[1])) if line else 1
        if subject in self._assets:
            return self._assets[subject]
        path = re.split(r"[.\[]", subject)[0]
        if path in self._prims:
            return self._prims[path]
        # A prim that a reference brings in is shown where the scene holds the reference.
        while path := path.rpartition("/")[0]:
            if path in self._prims and self._prims[path][0] == self._scene:
                return self._prims[path]
        return self._scene, 1

    def _read(self, file: Path) -> None:
        try:
            data = file.read_bytes()
        except OSError:
            return
        if not data.startswith(b"#usda"):
            return
        source, line, counted = data.decode(errors="replace"), 1, 0
        paths, opening, brackets = [""], "", 0
        for token in _TOKENS.finditer(source):
            if token["prim"] or token["asset"]:
                line, counted = line + source.count("\n", counted, token.start()), token.start()
            if token["asset"]:
                self._assets.setdefault(token["asset"], (file, line))
            elif token["prim"]:
                opening = f"{paths[-1]}/{token['prim']}"
                self._prims.setdefault(opening, (file, line))
            elif token["mark"] in ("(", ")"):
                brackets += 1 if token["mark"] == "(" else -1
            elif token["mark"] == "{" and not brackets:
                paths.append(opening or paths[-1])
                opening = ""
            elif token["mark"] == "}" and not brackets and paths[1:]:
                paths.pop()
