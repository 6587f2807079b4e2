"""Reads an outside engine's results: Sceneproof's own format, or JUnit XML."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal
from xml.etree import ElementTree

from pydantic import BeforeValidator, Field

from sceneproof.acceptance.declared import Sentence
from sceneproof.acceptance.documents import Document, require_format, validate
from sceneproof.basics.errors import InputError
from sceneproof.checks.parameters import Number, Written

_JUNIT_STATUSES = {"failure": "FAIL", "error": "ERROR", "skipped": "UNKNOWN"}
_RETRIED = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_LONGEST_MESSAGE = 500


def _upper(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


def _version(value: Any) -> Any:
    return str(value) if isinstance(value, float) else value


class EngineResult(Written):
    """One outcome. A requirement may have several, and the worst counts."""

    id: Sentence
    """Of an `evidence` requirement."""
    status: Annotated[Literal["PASS", "FAIL", "UNKNOWN", "ERROR"], BeforeValidator(_upper)]
    message: str | None = None
    measured: Number | list[Number] | None = None
    unit: Sentence | None = None
    """Of `measured`. It is shown, and not converted."""
    subjects: Annotated[
        list[Sentence], BeforeValidator(_listed, json_schema_input_type=str | list[str])
    ] = Field(default_factory=list)
    """The prims that it is about."""


class EngineResults(Written):
    """An outside engine's results for one revision."""

    sceneproof: Literal[1]
    """The format version."""
    engine: Sentence | None = None
    """Its name, as the contract's policy gives it. Without it, --engine is needed."""
    version: Annotated[Sentence | None, BeforeValidator(_version)] = None
    """The engine's."""
    revision: Sentence | None = None
    """From result.json: whole, or its first 12 digits or more. Without it, --revision is needed."""
    results: Annotated[list[EngineResult], Field(min_length=1)]


def read_results(path: Path) -> EngineResults:
    document = Document(path)
    if not isinstance(document.data, dict) or "results" not in document.data:
        form = "`sceneproof: 1`, `engine`, `revision` and `results: [{id: a, status: PASS}]`"
        raise document.error((), f"an engine's results are a map with {form}")
    require_format(document, "engines' results")
    return validate(EngineResults, document.data, document, ())


def read_junit(path: Path, rows: Collection[str], row: str | None) -> EngineResults:
    """Each test is about `row`, or the one of `rows` that it is named after, or else itself."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not XML: {error}. Import the finished file.") from None
    by_name = {_normalised(each): each for each in rows}
    results = []
    for case in root.iter("testcase"):
        name = case.get("name", "").strip() or "a test"
        named = by_name.get(_normalised(name)) or by_name.get(_normalised(name.partition("[")[0]))
        status, said = _outcome(case)
        about = row or _property(case, "requirement", path) or named or name
        message = f"{name}: {said[:_LONGEST_MESSAGE]}" if said else name
        results.append({"id": about, "status": status, "message": message})
    if not results:
        raise InputError(f"{path} holds no <testcase>, so it shows nothing. Run the engine again.")
    for suite in (*root.iter("testsuites"), *root.iter("testsuite")):
        counts = (suite.get(key, "0").strip() for key in ("failures", "errors"))
        shown = any(_outcome(case)[0] in ("FAIL", "ERROR") for case in suite.iter("testcase"))
        own = suite.find("error") is not None or suite.find("failure") is not None
        if own or (any(count not in ("", "0") for count in counts) and not shown):
            raise InputError(f"{path} reports a fault outside its tests. Run the engine again.")
    found = {key: _property(root, key, path) for key in ("engine", "version", "revision")}
    return EngineResults.model_validate({"sceneproof": 1, "results": results} | found)


def _outcome(case: ElementTree.Element) -> tuple[str, str]:
    for tag, status in (*_JUNIT_STATUSES.items(), *((tag, "UNKNOWN") for tag in _RETRIED)):
        if (found := case.find(tag)) is not None:
            return status, " ".join((found.get("message") or found.text or "").split())
    # GoogleTest and CTest say so in an attribute.
    if (said := case.get("status", "run").lower()) not in ("run", "pass", "passed"):
        return "FAIL" if said.startswith("fail") else "UNKNOWN", said
    if (said := case.get("result", "").lower()) in ("skipped", "suppressed"):
        return "UNKNOWN", said
    return "PASS", ""


def _property(element: ElementTree.Element, key: str, path: Path) -> str | None:
    named = (each for each in element.iter("property") if each.get("name") == f"sceneproof.{key}")
    values = {(each.get("value") or each.text or "").strip() for each in named} - {""}
    if len(values) > 1:
        raise InputError(f"{path} gives several values for sceneproof.{key}. Split it.")
    return next(iter(values), None)


def _normalised(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().casefold()).removeprefix("test-")
