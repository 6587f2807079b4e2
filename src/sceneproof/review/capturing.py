"""The `ask` and `evidence` rows of one check."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from sceneproof.acceptance.contract import Ask, Contract, fingerprint
from sceneproof.acceptance.opening import goes_through
from sceneproof.acceptance.result import Capture, Requirement
from sceneproof.acceptance.runner import assess
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Observation, Outcome
from sceneproof.review import answers, imports
from sceneproof.review.captures import Captures
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.opinions import JudgeInput, JudgeOutput, advice_on, apply_policy, objected
from sceneproof.review.plan import Plan, PlannedCapture, make_plan
from sceneproof.review.records import OpenQuestion, Ruling
from sceneproof.scene.bundle import Bundle
from sceneproof.acceptance.rows import Assessed

Judge = Callable[[JudgeInput, Captures], JudgeOutput]
_QUESTIONS = ("ask", "evidence")
_MOST_FACTS = 8


@dataclass
class Review:
    """What became of the questions."""

    rows: dict[str, Assessed] = field(default_factory=dict)
    questions: list[OpenQuestion] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """By their path in the output folder."""


def open_folder(path: Path, bundle: Bundle, out: Path | None) -> ReviewFolder:
    """Asked before the work, so that a long run is not lost at its end."""
    place = path.resolve()
    if goes_through(path, bundle.root):
        beside = os.path.relpath(bundle.root.parent / (place.name or "review"))
        raise InputError(
            f"the review folder {path} is inside the delivery's folder, where the producer could "
            f"write its decisions. Name one outside it, such as {beside}."
        )
    if out is not None and place.is_relative_to(out.resolve()):
        raise InputError(
            f"the review folder {path} outlasts this run, so it cannot be in the output folder "
            f"{out}. Name one beside it."
        )
    folder = ReviewFolder(path)
    folder.require_usable()
    return folder


def review(
    rows: list[Requirement],
    contract: Contract,
    context: Context,
    scope: str,
    folder: ReviewFolder | None,
    reporting: bool,
    progress: Progress,
    judge: Judge | None = None,
) -> Review:
    """Whatever goes wrong here costs the questions' rows, and no other."""
    done, asked = Review(), [row for row in rows if row.kind in _QUESTIONS]
    if not asked:
        return done
    try:
        plan, captures = make_plan(contract, context), Captures(context, folder, reporting)
        wants = [want for each in plan.wants.values() for want in each]
        captures.gather([w for w in wants if not (plan.over_budget and w.request.view)], progress)
        revision = context.scene.bundle.revision
        sitting = _Sitting(contract, plan, captures, folder, revision, scope, judge)
        for row in asked:
            done.rows[row.id], question = sitting.answer(row)
            done.questions.append(question)
        done.files = captures.files
    except Exception as error:
        return errors(asked, error)
    return done


def errors(rows: list[Requirement], error: Exception) -> Review:
    return Review({row.id: assess(row, partial(_raise, error)) for row in rows})


def _raise(error: Exception) -> Outcome:
    raise error


@dataclass(frozen=True)
class _Sitting:
    """What the questions of one check share."""

    contract: Contract
    plan: Plan
    captures: Captures
    folder: ReviewFolder | None
    revision: str
    scope: str
    judge: Judge | None

    def answer(self, row: Requirement) -> tuple[Assessed, OpenQuestion]:
        plan, holdings = self.plan, self.captures.holdings
        wants, blocks = plan.wants[row.id], list(plan.faults.get(row.id, ()))
        keys, ruling, basis, found = [want.key for want in wants], None, None, dict[str, Any]()
        if plan.over_budget and row.kind == "ask":
            why = f"{plan.pictures:,} pictures are asked for, and {plan.budget:,} allowed."
            listed = [Capture(request=want.request, state="over_budget", why=why) for want in wants]
            blocks.append(answers.over_budget(row.id, plan.pictures, plan.budget))
        else:
            listed = [capture for want in wants for capture in self.captures.of(want)]
        shown, heard = listed, imports.Heard()
        if row.kind == "evidence":
            heard = imports.heard(row.id, keys[0], self.folder, self.revision)
            shown = [each for each in listed if each.state != "owed" or not heard.results]
            blocks += heard.failures(row.id)
        if blocks:
            outcome = Outcome(blocks, inspected=0)
        else:
            ruling, lapsed = answers.ruling_on(
                row.id, self._rulings, self.revision, self.scope, holdings, keys
            )
            if ruling is not None and heard.answers(ruling):
                ruling = None
            outcome = answers.outcome_of(row, shown, ruling)
            if row.kind == "evidence" and ruling is None:
                engines = self.contract.policy.engines_closing(row.id)
                outcome = heard.weigh(row, outcome, engines, objected(row.id, self._rulings))
            if row.kind == "ask":
                hearing = self._hearing(row.id, wants, listed)
                basis = hearing.basis
                outcome, found = self._advised(row, hearing, outcome, ruling is not None)
            outcome.notes += lapsed
        outcome.notes += heard.notes
        assessed = assess(row, lambda: outcome)
        found |= {"captures": shown, "imported": heard.results}
        found |= {"decision": ruling and answers.decision_of(ruling)}
        by_name = {capture.request.name: capture.request for capture in listed}
        question = OpenQuestion(
            id=row.id,
            says=row.says,
            requests={want.key: by_name[want.request.name] for want in wants},
            evidence=holdings.exhibits(keys),
            caveats=answers.caveats(shown),
            blocked=f"{blocks[0].subject} {blocks[0].message}" if blocks else None,
            decided=ruling.time if ruling else None,
            files=[capture.kept for capture in listed if capture.kept],
            basis=basis,
            delegated=row.kind == "ask" and self.contract.policy.lets_judge_close(row.id),
            closed=any(each.closes for each in heard.results),
            facts=[imports.sentence(each) for each in heard.results[:_MOST_FACTS]],
        )
        return replace(assessed, row=assessed.row.model_copy(update=found)), question

    @property
    def _rulings(self) -> list[Ruling]:
        return self.folder.rulings if self.folder else []

    def _hearing(self, row: str, wants: list[PlannedCapture], listed: list[Capture]) -> JudgeInput:
        ask = next(clause.body for clause in self.contract.clauses if clause.heading.id == row)
        assert isinstance(ask, Ask)
        views, holdings = list(zip(wants, listed, strict=True)), self.captures.holdings
        ready = [(w, holdings.counting(w.key)[0]) for w, each in views if each.state == "ready"]
        missing = [want.request.says for want, each in views if each.state != "ready"]
        shown = sorted((want.key, held.receipt.sha256) for want, held in ready)
        basis = [self.revision, ask.ask, self.contract.intended_use, shown, sorted(missing)]
        return JudgeInput(row, ask, fingerprint(basis), ready, missing)

    def _advised(
        self, row: Requirement, hearing: JudgeInput, outcome: Outcome, decided: bool
    ) -> tuple[Outcome, dict[str, Any]]:
        """The outcome once the judge is heard, and the row's `opinion` and `policy`."""
        if self.judge is None or decided:
            kept = advice_on(hearing.basis, self.folder.advice if self.folder else [])
            counsel = JudgeOutput([advice.opinion for advice in kept])
        else:
            counsel = self.judge(hearing, self.captures)
        delegated = self.contract.policy.lets_judge_close(row.id)
        disputed = objected(row.id, self._rulings)
        applied = apply_policy(delegated, counsel.opinions, decided, disputed)
        if counsel.unavailable is not None:
            message = f"could not be put to the judge: {counsel.unavailable.rstrip('.')}"
            outcome = Outcome([Observation(row.id, Status.ERROR, message, "no-judge")], inspected=0)
        elif applied.closed:
            outcome = answers.closed_by_policy(row, applied)
        outcome.notes += counsel.notes
        opinion = counsel.opinions[-1] if counsel.opinions else None
        if opinion is not None:
            views = [self.captures.recall(view) for view in opinion.views]
            opinion = opinion.model_copy(update={"views": views})
        return outcome, {"opinion": opinion, "policy": applied}
