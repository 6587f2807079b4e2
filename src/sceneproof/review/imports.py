"""An outside engine's results: reading them, and what they make of an `evidence` row."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from xml.etree import ElementTree

from pydantic import BeforeValidator, Field

from sceneproof.acceptance.declared import Sentence, engine_key
from sceneproof.acceptance.documents import Document, require_format, validate
from sceneproof.acceptance.opening import find_file, goes_through
from sceneproof.acceptance.result import Imported
from sceneproof.acceptance.rows import awaiting, passing
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import digest
from sceneproof.basics.statuses import NextAction
from sceneproof.basics.wording import storable
from sceneproof.checks.outcome import Measurement, Outcome, failed
from sceneproof.checks.parameters import Number, Written
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import Import, LastCheck, Ruling

_JUNIT_STATUSES = {"failure": "FAIL", "error": "ERROR", "skipped": "UNKNOWN"}
_RETRIED = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_LONGEST_MESSAGE = 500
_MOST_BYTES, _LEAST_DIGITS = 20_000_000, 12
_VERBS = {"PASS": "passed", "FAIL": "failed", "UNKNOWN": "was not decided", "ERROR": "did not run"}
_MOST_NOTED = 5
_ByRow = dict[str, list[Imported]]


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


def _read_results(path: Path) -> EngineResults:
    document = Document(path)
    if not isinstance(document.data, dict) or "results" not in document.data:
        form = "`sceneproof: 1`, `engine`, `revision` and `results: [{id: a, status: PASS}]`"
        raise document.error((), f"an engine's results are a map with {form}")
    require_format(document, "engines' results")
    return validate(EngineResults, document.data, document, ())


def _read_junit(path: Path, rows: Collection[str], row: str | None) -> EngineResults:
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
        status, said = _junit_outcome(case)
        about = row or _property(case, "requirement", path) or named or name
        message = f"{name}: {said[:_LONGEST_MESSAGE]}" if said else name
        results.append({"id": about, "status": status, "message": message})
    if not results:
        raise InputError(f"{path} holds no <testcase>, so it shows nothing. Run the engine again.")
    for suite in (*root.iter("testsuites"), *root.iter("testsuite")):
        counts = (suite.get(key, "0").strip() for key in ("failures", "errors"))
        shown = any(_junit_outcome(case)[0] in ("FAIL", "ERROR") for case in suite.iter("testcase"))
        own = suite.find("error") is not None or suite.find("failure") is not None
        if own or (any(count not in ("", "0") for count in counts) and not shown):
            raise InputError(f"{path} reports a fault outside its tests. Run the engine again.")
    found = {key: _property(root, key, path) for key in ("engine", "version", "revision")}
    return EngineResults.model_validate({"sceneproof": 1, "results": results} | found)


def _junit_outcome(case: ElementTree.Element) -> tuple[str, str]:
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


def import_results(
    path: Path,
    review: Path,
    engine: str | None = None,
    revision: str | None = None,
    row: str | None = None,
) -> tuple[list[Import], list[str]]:
    """The records, one for each row, and notes on what was left out. All are kept, or none."""
    folder = ReviewFolder(review)
    last = folder.last_check()
    try:
        if find_file(path, None, "file of results").stat().st_size > _MOST_BYTES:
            raise LimitError(f"{path} is over {_MOST_BYTES // 10**6} MB. Import a summary of it.")
        sha256 = digest(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    _require_outside(path, (review.resolve() / last.bundle).resolve())
    requests = {  # The hash of each `evidence` row's request.
        question.id: key
        for question in last.questions
        for key, request in question.requests.items()
        if request.view is None
    }
    ids = [*last.others, *(question.id for question in last.questions)]
    is_junit = path.suffix.lower() == ".xml"
    if row is not None and not is_junit:
        raise InputError(f"--for is for JUnit XML. {path.name} names its own requirements.")
    if row is not None and row not in ids:
        raise InputError(f'no requirement is named "{row}". {wording.suggestion(row, requests)}')
    read = _read_junit(path, ids, row) if is_junit else _read_results(path)
    engine = _engine(read, engine, path)
    _require_revision([each for each in (read.revision, revision) if each], last, path)
    if changed := folder.changed_file(last):
        raise InputError(
            f"{changed} has changed since the last check. Check the scene again, and import "
            "results that were made from it as it is now."
        )
    by_row: _ByRow = defaultdict(list)
    for each in read.results:
        said = each.model_dump(exclude={"id"}) | {"message": " ".join((each.message or "").split())}
        origin = {"engine": engine, "version": read.version, "file": storable(path.name)}
        by_row[each.id].append(Imported.model_validate(said | origin))
    notes = _left_out(by_row, ids, requests, is_junit, path.name)
    kept, source = [], {"revision": last.revision, "sha256": sha256}
    for name in filter(requests.__contains__, by_row):
        fields = {"id": name, "request": requests[name], **source}
        same = [each for each in folder.imports if each.id == name][-1:]
        same = [each for each in same if each.model_dump(include={*fields}) == fields]
        same = [each for each in same if each.results == by_row[name]]
        kept.append(same[0] if same else folder.imports.add(results=by_row[name], **fields))
    return kept, notes


def _require_outside(path: Path, root: Path) -> None:
    fault = (
        "inside the delivery's folder, where the producer could have written it. "
        "Run the engine yourself, and have it write elsewhere."
    )
    if goes_through(path, root):
        raise InputError(f"{path} is {fault}")
    for delivered in root.rglob("*"):
        with suppress(OSError):
            if filecmp.cmp(delivered, path, shallow=False):
                raise InputError(f"{path} is a copy of {delivered.name} {fault}")


def _engine(read: EngineResults, given: str | None, path: Path) -> str:
    given = storable(given or "").strip()
    if read.engine and given and engine_key(read.engine) != engine_key(given):
        raise InputError(f"{path} is from {read.engine}, not {given}. Leave --engine out.")
    if not (read.engine or given):
        raise InputError(f"{path} does not name its engine. Give --engine NAME.")
    return read.engine or given


def _require_revision(named: list[str], last: LastCheck, path: Path) -> None:
    if not named:
        raise InputError(
            f"{path} does not say which revision the engine ran on. Give --revision, from the "
            "result.json of that scene."
        )
    checked = last.revision.rpartition(":")[2]
    for digits in (each.strip().lower().removeprefix("sha256:") for each in named):
        if len(digits) < _LEAST_DIGITS:
            raise InputError(f'the revision "{digits}" is too short. Give 12 digits or more.')
        if not checked.startswith(digits):
            raise InputError(
                f"{path} is about revision {digits[:64]}, but the scene last checked is "
                f"{checked[: len(digits)]}. Run the engine on the scene as it is now."
            )


def _left_out(
    by_row: _ByRow, ids: list[str], requests: dict[str, str], is_junit: bool, file: str
) -> list[str]:
    """Notes on results that answer no `evidence` row. Raises rather than lose a misnamed FAIL."""
    unknown = [name for name in by_row if name not in ids]
    for name in unknown:
        if not is_junit or any(each.status != "PASS" for each in by_row[name]):
            fix = " Give --for ID, or name the test after it." * is_junit
            hint = wording.suggestion(name, requests)
            raise InputError(f'{file}: no requirement is named "{name}".{fix} {hint}'.strip())
    notes = []
    if measured := [name for name in by_row if name in ids and name not in requests]:
        listed = [
            name + " (a FAIL)" * any(each.status == "FAIL" for each in by_row[name])
            for name in measured
        ]
        notes.append(f"An import answers only `evidence`. Left out: {wording.listing(listed, 8)}.")
    if unknown:
        notes.append(f"No requirement is named after {wording.listing(unknown)}. See --for.")
    if not by_row.keys() & requests.keys():
        raise InputError(f"{file} answers no `evidence` requirement. {' '.join(notes)}")
    return notes


class StandingResults:
    """The results that stand for one row at one revision."""

    def __init__(self, row: str) -> None:
        self.row = row
        self.results: list[Imported] = []
        self.notes: list[str] = []
        self.latest: datetime | None = None

    def read(self, request: str, folder: ReviewFolder, revision: str) -> None:
        """A file replaces the same engine's earlier file of that name, but never undoes a FAIL."""
        every = [each for each in folder.imports if each.id == self.row]
        current = [each for each in every if (each.revision, each.request) == (revision, request)]
        if every and not current:
            what = "scene" if every[-1].revision != revision else "requirement"
            engine = every[-1].results[0].engine
            self.notes.append(f"The results of {engine} have lapsed, because the {what} changed.")
        by_file = {(engine_key(it.results[0].engine), it.results[0].file): it for it in current}
        for each in current:
            stands, self.latest = each in by_file.values(), each.time
            self.results += [it for it in each.results if stands or it.status == "FAIL"]
        others = [sentence(each) for each in self.results if each.status != "FAIL"]
        self.notes += others[:_MOST_NOTED]
        if left := len(others[_MOST_NOTED:]):
            self.notes.append(f"{wording.counted(left, 'more result')} came with it.")
        if len(others) < len(self.results):
            self.notes.append(
                "An imported failure stands for this revision. If the run was at fault, delete its "
                "record from imports/ in the review folder."
            )

    def failures(self) -> list[Measurement]:
        return [
            failed(subject, "engine-failed", _clause(each))
            for each in self.results
            if each.status == "FAIL"
            for subject in each.subjects or [self.row]
        ]

    def came_after(self, ruling: Ruling) -> bool:
        """Whether the decision asked for more evidence, and results have been imported since."""
        return ruling.answer == "more" and self.latest is not None and self.latest > ruling.time

    def outcome(self, waiting: Outcome, engines: list[str], disputed: bool) -> Outcome:
        """For a row with no failure and no decision. The policy lets `engines` close it.

        `waiting` is the row's outcome if nothing was imported.
        """
        if unsure := [each for each in self.results if each.status != "PASS"]:
            message = _clause(unsure[0])
            return awaiting(self.row, "engine-undecided", message, NextAction.PROVIDE_EVIDENCE)
        trusted = {engine_key(each) for each in engines}
        closing = [engine_key(each.engine) in trusted for each in self.results]
        if any(closing) and not disputed:
            pairs = zip(self.results, closing, strict=True)
            self.results = [each.model_copy(update={"closes": it}) for each, it in pairs]
            note = "It is closed on an engine's result, as the contract's policy allows."
            return passing(self.row, note)
        if self.results:
            names = wording.listing([*dict.fromkeys(each.engine for each in self.results)])
            message = f"passed in {names}, and awaits a decision"
            waiting = awaiting(self.row, "undecided", message, NextAction.REVIEW_FINDING)
        if engines and disputed:
            waiting.notes.append("A person has objected to it, so no engine closes it.")
        elif engines:
            which = wording.listing(engines, joiner="or")
            waiting.notes.append(f"A PASS from {which} closes it: use `sceneproof import`.")
        return waiting


def sentence(result: Imported) -> str:
    return f"{wording.listing(result.subjects) or 'It'} {_clause(result)} ({result.file})."


def _clause(result: Imported) -> str:
    engine, measured = " ".join(filter(None, (result.engine, result.version))), result.measured
    clause = f"{_VERBS[result.status]} in {engine}"
    if measured is not None:
        values = measured if isinstance(measured, list) else [measured]
        shown = ", ".join(wording.number(value, 6) for value in values)
        clause += f", which measured {shown} {result.unit or ''}".rstrip()
    return f"{clause}: {result.message.rstrip('.')}" if result.message else clause
