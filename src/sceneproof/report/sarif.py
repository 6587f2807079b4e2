"""SARIF 2.1.0, for code scanning. What keeps a scene from acceptance has the level `error`."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics.statuses import Severity, Verdict
from sceneproof.report import text
from sceneproof.report.agenda import is_open
from sceneproof.report.lines import Locator, Place
from sceneproof.report.points import holds_back, sentence

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_VERDICT = "sceneproof.verdict"
_MOST_OF_ROW = 200
Entry = dict[str, Any]


def render_sarif(result: Result, scene: Path, root: Path, base: Path) -> str:
    """`root` is the bundle's, and paths are given from `base`, the repository's."""
    locator, results = Locator(result, scene, root), []
    rules = {row.id: text.prose(row.says) for row in result.requirements}
    for row in result.requirements:
        findings: list[Finding | None] = [*row.findings[:_MOST_OF_ROW]]
        if is_open(row):
            results += [_entry(row, x, locator.place(x), base) for x in findings or [None]]
        if is_open(row) and (left := len(row.findings[_MOST_OF_ROW:])):
            results[-1]["message"]["text"] += f" ({left:,} more findings are left out)"
    reason = _message(result.error or result.reason)
    if result.exit_code and not any(map(holds_back, result.requirements)):
        rules[_VERDICT] = "The scene can be accepted"
        where = [_location((scene, 1), base)]
        results.append(
            {"ruleId": _VERDICT, "level": "error", "message": reason, "locations": where}
        )
    invocation: Entry = {
        "executionSuccessful": result.verdict is not Verdict.ERROR,
        "exitCode": result.exit_code,
    }
    if result.verdict is Verdict.ERROR:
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


def _entry(row: Requirement, finding: Finding | None, place: Place, base: Path) -> Entry:
    judged, location = finding or row, _location(place, base)
    entry: Entry = {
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


def _message(words: str) -> Entry:
    """In a message, square brackets would make a link and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": "".join(escapes.get(each, each) for each in text.visible(words))}


def _location(place: Place, base: Path) -> Entry:
    file, line = place
    artifact = {"uri": file.as_uri()}
    if file.is_relative_to(base):
        uri = quote(os.fsencode(file.relative_to(base).as_posix()))
        artifact = {"uri": uri, "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}
