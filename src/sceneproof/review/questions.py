"""Resolves the `ask` and `evidence` rows from their captures and the review folder."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sceneproof.acceptance.contract import Ask, fingerprint
from sceneproof.acceptance.result import Capture, Requirement
from sceneproof.acceptance.rows import Assessed, awaiting, fill
from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.outcome import Measurement, Outcome, errored, undecided
from sceneproof.review import imports
from sceneproof.review.captures import Captures
from sceneproof.review.decisions import answers_to, ruling_on
from sceneproof.review.evidence import EvidenceFile
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import JudgeOutput, MeasuredScene, PlannedCapture
from sceneproof.review.records import OpenQuestion, Ruling

_MOST_FACTS = 8


class QuestionResolver:
    """For a scene that was measured with a contract and has a capture plan."""

    def __init__(self, measured: MeasuredScene, folder: ReviewFolder) -> None:
        assert measured.contract is not None and measured.plan is not None
        self._measured, self._folder = measured, folder
        self._contract, self._plan = measured.contract, measured.plan
        self.captures = Captures(measured.plan, folder, measured.revision)

    def resolve(self, row: Requirement) -> tuple[Assessed, OpenQuestion]:
        """The finished row, and the question as the last check records it."""
        planned, blocks = self._plan.captures[row.id], self._blocks(row)
        captures = [capture for each in planned for capture in self.captures.of(each)]
        requests = {capture.request.name: capture.request for capture in captures}
        question = OpenQuestion(
            id=row.id,
            says=row.says,
            requests={each.key: requests[each.request.name] for each in planned},
            evidence=self.captures.evidence.exhibits(each.key for each in planned),
            caveats=[],
            files=[capture.kept for capture in captures if capture.kept],
            delegated=row.kind == "ask" and self._contract.policy.lets_judge_close(row.id),
        )
        engines = imports.StandingResults()
        if row.kind == "evidence":
            engines = imports.standing(
                row.id, planned[0].key, self._folder, self._measured.revision
            )
            captures = [each for each in captures if each.state != "owed" or not engines.results]
            blocks += engines.failures(row.id)
        ruling, fields = None, dict[str, Any]()
        if blocks:
            outcome = Outcome(blocks, inspected=0)
            question = question.model_copy(
                update={"blocked": f"{blocks[0].subject} {blocks[0].message}"}
            )
        else:
            ruling, lapsed = self._ruling(question)
            if ruling is not None and engines.came_after(ruling):
                ruling = None
            if row.kind == "ask":
                question = question.model_copy(update={"basis": self._basis(row.id, captures)})
                outcome, fields = self._answer_ask(row, question, captures, ruling)
            else:
                outcome, fields = self._answer_evidence(row, question, captures, ruling, engines)
            outcome.notes += lapsed
        outcome.notes += engines.notes
        row = row.model_copy(update={"captures": captures, "imported": engines.results, **fields})
        return fill(row, outcome), question.model_copy(update={
            "caveats": _caveats(captures),
            "decided": ruling.time if ruling else None,
            "closed": any(each.closes for each in engines.results),
            "facts": [imports.sentence(each) for each in engines.results[:_MOST_FACTS]],
        })  # fmt: skip

    def ask(self, row: str) -> Ask:
        ask = next(clause.body for clause in self._contract.clauses if clause.heading.id == row)
        assert isinstance(ask, Ask)
        return ask

    def pictures(
        self, row: str, captures: list[Capture]
    ) -> tuple[list[tuple[PlannedCapture, EvidenceFile]], list[str]]:
        """The pictures of an `ask` that can be judged, and the words for those that cannot."""
        ready, missing = [], []
        for planned, capture in zip(self._plan.captures[row], captures, strict=True):
            if capture.state == "ready":
                ready.append((planned, self.captures.evidence.counting(planned.key)[0]))
            else:
                missing.append(planned.request.says)
        return ready, missing

    def _basis(self, row: str, captures: list[Capture]) -> str:
        """A hash of all that the judge's opinion rests on. Stored opinions are found by it."""
        ready, missing = self.pictures(row, captures)
        shown = sorted((planned.key, file.receipt.sha256) for planned, file in ready)
        asked = [self._measured.revision, self.ask(row).ask, self._contract.intended_use]
        return fingerprint([*asked, shown, sorted(missing)])

    def _blocks(self, row: Requirement) -> list[Measurement]:
        """What keeps the row from being answered at all."""
        plan, blocks = self._plan, list(self._plan.faults.get(row.id, ()))
        if plan.over_budget and row.kind == "ask":
            message = (
                f"is in a plan of {plan.pictures:,} pictures, and the capture budget allows "
                f"{plan.budget:,}; ask for fewer views or moments, or raise `capture_budget`"
            )
            blocks.append(undecided(row.id, "over-budget", message))
        return blocks

    def _ruling(self, question: OpenQuestion) -> tuple[Ruling | None, list[str]]:
        revision, scope = self._measured.revision, self._measured.scope_digest
        return ruling_on(question, revision, scope, self.captures.evidence, self._folder)

    def _answer_ask(
        self,
        row: Requirement,
        question: OpenQuestion,
        captures: list[Capture],
        ruling: Ruling | None,
    ) -> tuple[Outcome, dict[str, Any]]:
        answers, judged = answers_to(question, ruling, self._folder), JudgeOutput()
        if ruling is None:
            judged = self._measured.judged.get((row.id, str(question.basis)), judged)
        if judged.unkept is not None:
            answers = replace(answers, opinions=[*answers.opinions, judged.unkept])
        outcome = answers.outcome(_caveats(captures)) or _unanswered(row, captures)
        if judged.unavailable is not None:
            message = f"could not be put to the judge: {judged.unavailable.rstrip('.')}"
            outcome = Outcome([errored(row.id, "no-judge", message)], inspected=0)
        outcome.notes += judged.notes
        fields = answers.row_fields
        if opinion := answers.opinion:
            views = [self.captures.recall(view) for view in opinion.views]
            fields["opinion"] = opinion.model_copy(update={"views": views})
        return outcome, fields

    def _answer_evidence(
        self,
        row: Requirement,
        question: OpenQuestion,
        captures: list[Capture],
        ruling: Ruling | None,
        engines: imports.StandingResults,
    ) -> tuple[Outcome, dict[str, Any]]:
        answers = answers_to(question, ruling, self._folder)
        outcome = answers.outcome(_caveats(captures))
        if outcome is None:
            trusted = self._contract.policy.engines_closing(row.id)
            outcome = engines.outcome(row.id, _unanswered(row, captures), trusted, answers.disputed)
        return outcome, {"decision": answers.row_fields["decision"]}


def _caveats(captures: list[Capture]) -> list[str]:
    """The evidence that an acceptance does not rest on."""
    faults = {"hidden": "does not show its target", "invalid": "does not count"}
    lacking = {
        each.request.name: faults.get(each.state, "is not on record")
        for each in captures
        if each.state != "ready"
    }
    noun = "picture" if captures and captures[0].request.view else "evidence"
    return [f"The {noun} for {name} {fault}." for name, fault in lacking.items()]


def _unanswered(row: Requirement, captures: list[Capture]) -> Outcome:
    """One finding, for the most pressing state among the captures."""
    noun = "picture" if row.kind == "ask" else "file"
    if hidden := [each for each in captures if each.state == "hidden"]:
        more = f" ({wording.counted(len(hidden), 'view')} are of no use)" * (len(hidden) > 1)
        message = f"cannot be answered from {hidden[0].request.name}{more}: {hidden[0].why}"
        return awaiting(
            row.id, "target-hidden", message.rstrip("."), NextAction.REVIEW_SPECIFICATION
        )
    if owed := [each for each in captures if each.state != "ready"]:
        need = f"{wording.counted(len(owed), noun)} to answer" if row.kind == "ask" else "evidence"
        return awaiting(
            row.id, "no-evidence", f"needs {need}: {row.says}", NextAction.PROVIDE_EVIDENCE
        )
    message = f"awaits a decision on {wording.counted(len(captures), noun)}: {row.says}"
    return awaiting(row.id, "undecided", message, NextAction.REVIEW_FINDING)
