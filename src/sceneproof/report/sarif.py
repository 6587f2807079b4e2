"""SARIF 2.1.0, for code scanning. What keeps a scene from acceptance has the level `error`."""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics.statuses import Severity, Verdict
from sceneproof.report import text
from sceneproof.report.agenda import holds_back, is_open, sentence

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_VERDICT = "sceneproof.verdict"
_MOST_OF_ROW = 200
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


def render_sarif(result: Result, scene: Path, root: Path, base: Path) -> str:
    """`root` is the bundle's, and paths are given from `base`, the repository's."""
    locator, results = _Locator(result, scene, root), []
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
    invocation: _Json = {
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
