"""What imported results make of an `evidence` row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime

from sceneproof.acceptance.policy import engine_key
from sceneproof.acceptance.result import Imported, Requirement
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.outcome import Observation, Outcome, failed, undecided
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import Import, Ruling

_VERBS = {"PASS": "passed", "FAIL": "failed", "UNKNOWN": "was not decided", "ERROR": "did not run"}
_MOST_NOTED = 5


@dataclass
class Heard:
    """The results that stand for one row at one revision."""

    results: list[Imported] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    latest: datetime | None = None

    def failures(self, row: str) -> list[Observation]:
        return [
            failed(subject, "engine-failed", _clause(each))
            for each in self.results
            if each.status == "FAIL"
            for subject in each.subjects or [row]
        ]

    def answers(self, ruling: Ruling) -> bool:
        """Whether more was asked for, and has since come."""
        return ruling.answer == "more" and self.latest is not None and self.latest > ruling.time

    def weigh(
        self, row: Requirement, waiting: Outcome, engines: list[str], disputed: bool
    ) -> Outcome:
        """Of a row with no failure and no decision. `engines` may close it."""
        if unsure := [each for each in self.results if each.status != "PASS"]:
            seen = undecided(row.id, "engine-undecided", _clause(unsure[0]))
            return Outcome([replace(seen, action=NextAction.PROVIDE_EVIDENCE)], inspected=0)
        trusted = {engine_key(each) for each in engines}
        closing = [engine_key(each.engine) in trusted for each in self.results]
        if any(closing) and not disputed:
            pairs = zip(self.results, closing, strict=True)
            self.results = [each.model_copy(update={"closes": it}) for each, it in pairs]
            notes = ["It is closed on an engine's result, as the contract's policy allows."]
            return Outcome([Observation(row.id, Status.PASS)], 0, complete=True, notes=notes)
        if self.results:
            names = wording.listing([*dict.fromkeys(each.engine for each in self.results)])
            seen = undecided(row.id, "undecided", f"passed in {names}, and awaits a decision")
            waiting = Outcome([replace(seen, action=NextAction.REVIEW_FINDING)], inspected=0)
        if engines and disputed:
            waiting.notes.append("A person has objected to it, so no engine closes it.")
        elif engines:
            which = wording.listing(engines, joiner="or")
            waiting.notes.append(f"A PASS from {which} closes it: use `sceneproof import`.")
        return waiting


def heard(row: str, request: str, folder: ReviewFolder | None, revision: str) -> Heard:
    """A file replaces its engine's earlier one of that name, but undoes no failure."""
    every = [each for each in (folder.imports if folder else ()) if each.id == row]
    current = [each for each in every if (each.revision, each.request) == (revision, request)]
    if not current:
        return Heard(notes=[_lapsed(each, revision) for each in every[-1:]])
    latest = {(engine_key(it.results[0].engine), it.results[0].file): it for it in current}.values()
    results = [
        result
        for each in current
        for result in each.results
        if each in latest or result.status == "FAIL"
    ]
    others = [sentence(each) for each in results if each.status != "FAIL"]
    notes = others[:_MOST_NOTED]
    if others[_MOST_NOTED:]:
        notes.append(f"{wording.counted(len(others) - _MOST_NOTED, 'more result')} came with it.")
    if len(others) < len(results):
        notes.append(
            "An imported failure stands for this revision. If the run was at fault, delete its "
            "record from imports/ in the review folder."
        )
    return Heard(results, notes, current[-1].time)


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


def _lapsed(earlier: Import, revision: str) -> str:
    what = "scene" if earlier.revision != revision else "requirement"
    return f"The results of {earlier.results[0].engine} have lapsed, because the {what} changed."
