"""The loop of one job: produce a revision, check it, and hand back what needs repair."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from sceneproof.acceptance.result import Result, refusal
from sceneproof.basics import wording
from sceneproof.basics.files import locked
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import NextAction, Verdict
from sceneproof.basics.wording import storable
from sceneproof.basics.worker import Worker, WorkerFailure, report_progress
from sceneproof.builder.session.observation import StepRecord
from sceneproof.make import findings, folder
from sceneproof.make.guard import OwnerFileGuard, altered
from sceneproof.make.job import (
    CHECK,
    DECLARED,
    LOCK,
    SCENE,
    ApprovedScope,
    Cost,
    Halt,
    JobPaths,
    Journal,
    MakeOptions,
    ProducerTask,
    Round,
    Stop,
    approval_command,
    require_approved,
    require_coherent,
    require_empty,
)
from sceneproof.make.producers import BuilderProducer, CommandProducer
from sceneproof.models.recording import read_calls
from sceneproof.models.settings import ModelSettings
from sceneproof.review.folder import ReviewFolder
from sceneproof.workflows import checking, output

_NO_PROGRESS = (
    "Round {} made no progress: all that an earlier round had to repair is still there, and no "
    "nearer. Look at the findings, then change the producer or the contract."
)
_SCOPE_CHANGED = (
    "The scope changed during the round, so its check does not count. Put the contract back, "
    "or approve it with: {}"
)


def make(
    options: MakeOptions,
    tell: Callable[[str], None],
    on_step: Callable[[StepRecord], None],
    progress: Progress,
) -> Journal:
    """Start the job in `options.out`, or resume it. Raises `InputError`."""
    require_coherent(options)
    paths = JobPaths(options.out)
    if not (paths.journal.exists() or paths.guard.exists()):
        require_approved(options)
        require_empty(options.out)
    producer = (
        BuilderProducer(options, options.model, tell, on_step)
        if options.model
        else CommandProducer(options, options.producer or "")
    )
    busy = f"another job is running in {options.out}. Wait for it."
    with locked(paths.root / LOCK, busy), Worker() as worker:
        breaches = guard.restore(paths) if (guard := OwnerFileGuard.left_in(paths)) else []
        journal = folder.open_journal(options, paths)
        journal.breaches += breaches
        folder.save_journal(journal, paths)
        scope = require_approved(options)
        journal.stop = None
        try:
            if breaches:
                raise altered(breaches)
            _Job(options, paths, journal, scope, producer, worker, tell, progress).run()
        except Halt as halt:
            who = findings.WHO[halt.cause]
            journal.stop = Stop(cause=halt.cause, who=who, says=storable(halt.says))
        finally:
            if not paths.guard.exists():
                folder.publish(journal, paths, scope.digest)
    return journal


@dataclass
class _Job:
    options: MakeOptions
    paths: JobPaths
    journal: Journal
    scope: ApprovedScope
    producer: BuilderProducer | CommandProducer
    worker: Worker
    """Opens the deliveries, so that none can end the job by crashing USD."""
    tell: Callable[[str], None]
    progress: Progress

    @property
    def token_budget(self) -> int:
        return (self.options.model or self.options.judge_model or ModelSettings).token_budget

    def run(self) -> None:
        """Ends by raising `Halt`. The last round is checked again, as people may have acted."""
        journal = self.journal
        result = self._check(journal.rounds[-1]) if journal.rounds else None
        while result is None or self._is_producers_move(result):
            known = len(journal.breaches)
            try:
                result = self._check(self._produce(self._next_task(result)))
            except Halt:
                if not journal.breaches[known:]:
                    raise
            if breaches := journal.breaches[known:]:
                raise altered(breaches)
            if not journal.rounds[-1].progress:
                raise Halt("no_progress", _NO_PROGRESS.format(journal.rounds[-1].number))
            folder.publish(journal, self.paths, self.scope.digest)
        if result.verdict is Verdict.ACCEPT and (removed := self._removed(result)):
            raise findings.stop_for_removal(removed, self.options)
        raise findings.stop_for(result, self.options)

    def _is_producers_move(self, result: Result) -> bool:
        """A producer that took away what was at fault gets one round to put it back."""
        move, rounds = findings.whose_move(result), self.journal.rounds
        if move is NextAction.NONE and len(rounds) < self.options.rounds:
            return not set(rounds[-1].removed).isdisjoint(self._removed(result))
        return move is NextAction.REPAIR_SCENE

    def _removed(self, result: Result) -> list[str]:
        return self.journal.unagreed_removals(result, self._approvals())

    def _approvals(self) -> int:
        return sum(1 for _ in ReviewFolder(self.options.review).approvals)

    def _next_task(self, last: Result | None) -> ProducerTask:
        done, allowed = len(self.journal.rounds), self.options.time_budget
        if done >= self.options.rounds:
            used = wording.counted(done, "round")
            raise Halt("rounds", f"Repairs are still needed after {used}. Raise --rounds.")
        left = None if allowed is None else allowed - self.journal.spent.seconds
        if left is not None and left <= 0:
            raise Halt("time", "The time ran out. Raise --time-budget.")
        return ProducerTask(done + 1, last, left, self._removed(last) if last else [])

    def _produce(self, task: ProducerTask) -> Round:
        journal, producer = self.journal, self.producer
        self.tell(f"Round {task.number}: {producer.name}")
        self.progress(f"round {task.number}: producing", 0, 1)
        judge_tokens = max(journal.spent.tokens - producer.tokens, 0)
        with self._costing(journal.unfinished, lambda: producer.tokens), self._guarding(task):
            delivery = producer.produce(task, max(self.token_budget - judge_tokens, 1))
        folder.store_round(delivery, self.paths, task.number)
        current = Round(
            number=task.number,
            producer=storable(producer.name),
            scene=storable(delivery.scene),
            notes=delivery.notes,
            **journal.unfinished.model_dump(),
        )
        journal.rounds.append(current)
        journal.unfinished = Cost()
        folder.save_journal(journal, self.paths)
        return current

    @contextmanager
    def _guarding(self, task: ProducerTask) -> Iterator[None]:
        """The builder runs no code of its model's, so its rounds need no guard."""
        if self.options.producer is None:
            yield
            return
        ours = [self.paths.journal, self.paths.rounds, *filter(None, [self.options.brief])]
        guard = OwnerFileGuard.snapshot([*self.scope.files, *ours], self.paths, task.number)
        try:
            yield
        finally:
            self.journal.breaches += guard.restore(self.paths)

    @contextmanager
    def _costing(self, cost: Cost, tokens: Callable[[], int]) -> Iterator[None]:
        started, before = time.monotonic(), tokens()
        try:
            yield
        finally:
            cost.seconds = round(cost.seconds + time.monotonic() - started, 2)
            cost.tokens += tokens() - before

    def _check(self, current: Round) -> Result:
        with self._costing(current, self._judge_tokens):
            result = self._assess(current, None)
            to_decide = findings.points(result, NextAction.REVIEW_FINDING)
            asks = any(row.kind == "ask" for row, _ in to_decide)
            # An opinion on a revision that is about to be repaired would be wasted.
            if (judge := self.options.judge_model) and not findings.repairs(result) and asks:
                left = self.token_budget - self.journal.spent.tokens
                budget = max(self._judge_tokens() + left, 1)
                result = self._assess(current, replace(judge, token_budget=budget))
            folder.draw(self.paths, current, self.worker)
        earlier = [folder.result_of(self.paths, e) for e in self._before(current)]
        if current.verdict is None:
            current.removed = findings.newly_removed(result, earlier)
            current.approvals = self._approvals()
        is_held = result.verdict is Verdict.ACCEPT and self._removed(result)
        current.revision = result.revision
        current.verdict = Verdict.NEEDS_REVIEW if is_held else result.verdict
        current.progress = findings.has_progressed(result, earlier)
        rulings = ReviewFolder(self.options.review).rulings
        repeats = any(each.revision == current.revision for each in self._before(current))
        current.decisions = 0 if repeats else sum(r.revision == current.revision for r in rulings)
        if result.approved and result.approved not in self.journal.approvals:
            self.journal.approvals.append(result.approved)
        self.tell(f"Round {current.number}: {current.verdict}. {result.reason}")
        return result

    def _assess(self, current: Round, judge: ModelSettings | None) -> Result:
        """Check a round as `sceneproof check` would, whoever produced it."""
        options, place = self.options, self.paths.round(current.number)
        fresh, before = place / ".check.partial", self._before(current)
        check = checking.CheckOptions(
            place / SCENE / current.scene,
            contract=options.contract.absolute(),
            baseline=options.baseline and options.baseline.absolute(),
            bundle_root=place / SCENE,
            out=fresh,
            previous=self.paths.round(before[-1].number) / CHECK if before else None,
            require_approval=True,
            review=options.review,
            declared=place / DECLARED if (place / DECLARED).is_file() else None,
            mode="both" if judge else "checks",
            model=judge,
        )
        shutil.rmtree(fresh, ignore_errors=True)  # A result that a kill left must not be salvaged.
        try:
            result = self.worker.run(partial(_check_afresh, check), progress=self.progress)
        except WorkerFailure as failure:
            result = output.salvage(refusal(str(failure)), fresh)
        if result.error is not None:
            if current.verdict is None:  # It does not count, and the producer is asked again.
                self.journal.rounds.remove(current)
                self.journal.unfinished = Cost(seconds=current.seconds, tokens=current.tokens)
            raise Halt("producer_failed", f"The delivery could not be checked: {result.error}")
        if result.scope != self.scope.digest:
            raise Halt("scope_altered", _SCOPE_CHANGED.format(approval_command(options)))
        shutil.rmtree(place / CHECK, ignore_errors=True)
        fresh.rename(place / CHECK)
        return result

    def _before(self, current: Round) -> list[Round]:
        return [
            each for each in self.journal.rounds if each.number < current.number and each.verdict
        ]

    def _judge_tokens(self) -> int:
        calls = ReviewFolder(self.options.review).calls
        return sum(call.tokens for call in read_calls(calls)) if calls.exists() else 0


def _check_afresh(options: checking.CheckOptions) -> Result:
    """Runs in the worker, which may repeat it after a hang or a crash."""
    assert options.out is not None
    shutil.rmtree(options.out, ignore_errors=True)
    return checking.run(options, report_progress)
