"""The rounds of one job."""

from __future__ import annotations

import math
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance import rounds
from sceneproof.acceptance.journal import Cost, Journal, Round, Stop
from sceneproof.acceptance.opening import find_file
from sceneproof.acceptance.result import Result
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL
from sceneproof.basics.locks import locked
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.statuses import NextAction
from sceneproof.builder.observation import StepRecord
from sceneproof.make import keeping, stops
from sceneproof.make.builder import Builder
from sceneproof.make.command import Command
from sceneproof.make.job import Halt, MakeOptions, Places, Producer, ProducerOutput, ProducerTask
from sceneproof.make.scope import Agreed, require_approved
from sceneproof.make.seal import OwnerFileGuard
from sceneproof.models.recording import read_calls
from sceneproof.models.settings import ModelSettings
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import storable
from sceneproof.workflows import checking


def make(
    request: MakeOptions,
    tell: Callable[[str], None] = lambda line: None,
    on_step: Callable[[StepRecord], None] = lambda record: None,
    progress: Progress = silent,
) -> Journal:
    """Starts the job in `request.out`, or goes on with it. Raises `InputError`."""
    _require_coherent(request)
    places = Places(request.out)
    if not (places.journal.exists() or places.seal.exists()):
        require_approved(request)
        _require_empty(request)
    producer: Producer = (
        Builder(request, request.model, tell, on_step)
        if request.model
        else Command(request, request.command or "")
    )
    with locked(places.root / ".lock", f"another job is running in {request.out}. Wait for it."):
        breaches = seal.lift(places) if (seal := OwnerFileGuard.left_in(places)) else []
        journal = keeping.open_journal(request, places)
        journal.breaches += breaches
        keeping.save(journal, places)
        job = _Job(request, places, journal, require_approved(request), producer, tell, progress)
        journal.stop = None
        try:
            if breaches:
                raise stops.altered(breaches)
            job.run()
        except Halt as halt:
            who = stops.WHO[halt.cause]
            journal.stop = Stop(cause=halt.cause, who=who, says=storable(halt.says))
        finally:
            if not places.seal.exists():
                keeping.publish(journal, places, job.agreed.digest)
    return journal


class _Job:
    def __init__(
        self,
        request: MakeOptions,
        places: Places,
        journal: Journal,
        agreed: Agreed,
        producer: Producer,
        tell: Callable[[str], None],
        progress: Progress,
    ) -> None:
        self.request, self.places, self.journal, self.agreed = request, places, journal, agreed
        self.producer, self.tell, self.progress = producer, tell, progress
        self.token_budget = (request.model or request.judge or ModelSettings).token_budget

    def run(self) -> None:
        """It ends by raising `Halt`. The last round is checked again, as people may have acted."""
        journal = self.journal
        result = self._check(journal.rounds[-1]) if journal.rounds else None
        while result is None or rounds.whose_move(result) is NextAction.REPAIR_SCENE:
            known = len(journal.breaches)
            try:
                result = self._check(self._produce(self._order(result)))
            except Halt:
                if not journal.breaches[known:]:
                    raise
            if breaches := journal.breaches[known:]:
                raise stops.altered(breaches)
            if not journal.rounds[-1].progress:
                raise stops.no_progress(journal.rounds[-1].number)
            keeping.publish(journal, self.places, self.agreed.digest)
        raise stops.for_result(result, self.request)

    def _order(self, last: Result | None) -> ProducerTask:
        done, allowed = len(self.journal.rounds), self.request.seconds
        if done >= self.request.rounds:
            used = wording.counted(done, "round")
            raise Halt("rounds", f"Repairs are still needed after {used}. Raise --rounds.")
        left = None if allowed is None else allowed - self.journal.spent.seconds
        if left is not None and left <= 0:
            raise Halt("time", "The time ran out. Raise --time-budget.")
        return ProducerTask(done + 1, last, left)

    def _produce(self, order: ProducerTask) -> Round:
        journal, producer = self.journal, self.producer
        self.tell(f"Round {order.number}: {producer.name}")
        self.progress(f"round {order.number}: producing", 0, 1)
        of_judge = max(journal.spent.tokens - producer.tokens, 0)
        with self._costing(journal.unfinished, lambda: producer.tokens), self._sealed(order):
            delivery: ProducerOutput = producer.produce(order, max(self.token_budget - of_judge, 1))
        keeping.keep(delivery, self.places, order.number)
        made = Round(
            number=order.number,
            producer=storable(producer.name),
            scene=storable(delivery.scene),
            notes=delivery.notes,
            **journal.unfinished.model_dump(),
        )
        journal.rounds.append(made)
        journal.unfinished = Cost()
        keeping.save(journal, self.places)
        return made

    @contextmanager
    def _sealed(self, order: ProducerTask) -> Iterator[None]:
        """The builder runs no code of its model's, so its rounds need no seal."""
        if self.request.command is None:
            yield
            return
        ours = [self.places.journal, self.places.rounds, *filter(None, [self.request.brief])]
        seal = OwnerFileGuard.on([*self.agreed.files, *ours], self.places, order.number)
        try:
            yield
        finally:
            self.journal.breaches += seal.lift(self.places)

    @contextmanager
    def _costing(self, cost: Cost, tokens: Callable[[], int]) -> Iterator[None]:
        started, before = time.monotonic(), tokens()
        try:
            yield
        finally:
            cost.seconds = round(cost.seconds + time.monotonic() - started, 2)
            cost.tokens += tokens() - before

    def _check(self, made: Round) -> Result:
        with self._costing(made, self._judge_tokens):
            result = self._assess(made, None)
            asks = (
                p for p in rounds.points(result, NextAction.REVIEW_FINDING) if p.row.kind == "ask"
            )
            # An opinion on a revision that is about to be repaired would be wasted.
            if (judge := self.request.judge) and not rounds.repairs(result) and any(asks):
                left = self.token_budget - self.journal.spent.tokens
                budget = max(self._judge_tokens() + left, 1)
                result = self._assess(made, replace(judge, token_budget=budget))
            keeping.draw(self.places, made)
        earlier = [keeping.result_of(self.places, e) for e in self._before(made)]
        made.revision, made.verdict = result.revision, result.verdict
        made.progress = rounds.advances(result, earlier)
        rulings = ReviewFolder(self.request.review).rulings
        repeats = any(each.revision == made.revision for each in self._before(made))
        made.decisions = 0 if repeats else sum(r.revision == made.revision for r in rulings)
        if result.approved and result.approved not in self.journal.approvals:
            self.journal.approvals.append(result.approved)
        self.tell(f"Round {made.number}: {result.verdict}. {result.reason}")
        return result

    def _assess(self, made: Round, judge: ModelSettings | None) -> Result:
        """As `sceneproof check` would, of any producer's files."""
        request, folder = self.request, self.places.round(made.number)
        fresh, before = folder / ".check.partial", self._before(made)
        shutil.rmtree(fresh, ignore_errors=True)
        asked = checking.CheckOptions(
            folder / keeping.SCENE / made.scene,
            contract=request.contract.absolute(),
            baseline=request.baseline and request.baseline.absolute(),
            bundle_root=folder / keeping.SCENE,
            out=fresh,
            previous=self.places.round(before[-1].number) / keeping.CHECK if before else None,
            require_approval=True,
            review=request.review,
            declared=keeping.declared_in(folder),
            mode="both" if judge else "checks",
            model=judge,
        )
        result = checking.run(asked, self.progress)
        if result.error is not None:
            if made.verdict is None:  # It is no round, and the producer is to be asked again.
                self.journal.rounds.remove(made)
                self.journal.unfinished = Cost(seconds=made.seconds, tokens=made.tokens)
            raise Halt("producer_failed", f"The delivery could not be checked: {result.error}")
        if result.scope != self.agreed.digest:
            raise stops.scope_changed(request)
        shutil.rmtree(folder / keeping.CHECK, ignore_errors=True)
        fresh.rename(folder / keeping.CHECK)
        return result

    def _before(self, made: Round) -> list[Round]:
        return [each for each in self.journal.rounds if each.number < made.number and each.verdict]

    def _judge_tokens(self) -> int:
        calls = ReviewFolder(self.request.review).calls
        return sum(call.tokens for call in read_calls(calls)) if calls.exists() else 0


def _require_coherent(request: MakeOptions) -> None:
    if (request.model is None) == (request.command is None):
        raise InputError("name one producer: --model for the builder, or --producer COMMAND.")
    if (request.brief is None) == (not (request.prompt or "").strip()):
        raise InputError("say what to make: give either --brief FILE or --prompt TEXT.")
    if request.brief is not None:
        find_file(request.brief, None, "brief")
    if request.command is not None and request.blind:
        raise InputError("--blind is for the builder. A command is told only the findings anyway.")
    if (scene := request.scene) and (request.model or scene.is_absolute() or ".." in scene.parts):
        raise InputError("--scene is the name of the file that --producer writes, within {out}.")
    amounts = {
        "--rounds": request.rounds,
        "--steps": request.steps,
        "--repair-steps": request.repair_steps,
        "--producer-timeout": request.command_timeout,
        "--time-budget": 1 if request.seconds is None else request.seconds,
    }
    for flag, amount in amounts.items():
        if not (math.isfinite(amount) and amount > 0):
            raise InputError(f"{flag} must be above 0, not {amount:g}.")


def _is_leftover(path: Path) -> bool:
    """Of a start that was cut short before its journal was written."""
    return path.name == ".lock" or path.name.startswith(PARTIAL)


def _require_empty(request: MakeOptions) -> None:
    out = request.out
    if out.exists() and not (out.is_dir() and all(map(_is_leftover, out.iterdir()))):
        raise InputError(f"{out} is not an empty folder, and holds no job. Name a new one.")
