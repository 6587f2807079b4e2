"""The judge's part in a check. Whatever befalls it, every measurement and picture stands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic import ValidationError

from sceneproof.acceptance.contract import Ask, Contract, fingerprint
from sceneproof.acceptance.result import Capture, Opinion, Requirement
from sceneproof.advisers import judge as adviser
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress
from sceneproof.checks.context import Context
from sceneproof.models.door import Model
from sceneproof.models.messages import ModelError, UnreadableReply
from sceneproof.models.settings import REPLAY, ModelSettings
from sceneproof.report import text
from sceneproof.review.captures import Captures
from sceneproof.review.evidence_index import EvidenceFile
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.opinions import JudgeInput, JudgeOutput, advice_on
from sceneproof.review.plan import PlannedCapture, further_want
from sceneproof.review.records import storable
from sceneproof.scene import diagnostics

_MOST_NAMED = 30
_NO_PICTURE = "The judge was not asked, because there is no picture of the target."


@dataclass
class Judge:
    settings: ModelSettings | None
    further_views: int
    measured: Sequence[Requirement] | None
    """None keeps it blind."""
    contract: Contract
    context: Context
    folder: ReviewFolder | None
    progress: Progress
    _model: Model | None = field(default=None, init=False)
    _outage: str | None = field(default=None, init=False)
    """A server that is down is not waited for once for each question."""

    def __call__(self, hearing: JudgeInput, captures: Captures) -> JudgeOutput:
        kept = advice_on(hearing.basis, self.folder.advice if self.folder else [])
        given, name = [each.opinion for each in kept], self.settings and self.settings.name
        measurements = None if self.measured is None else _measurements(self.measured)
        inputs = fingerprint([name, measurements, self.further_views])
        if kept and (name is None or kept[-1].inputs == inputs):
            return JudgeOutput(given)
        if not hearing.ready:
            return JudgeOutput(given, notes=[_NO_PICTURE])
        try:
            model = self._connect()
        except InputError as error:
            return JudgeOutput(given, unavailable=str(error))
        self.progress(f"judging {hearing.id}", 0, 1)
        opinion = self._opinion(model, hearing, captures, measurements)
        if opinion.error is not None:
            note = f"The judge gave no answer this time: {opinion.error}"
            return JudgeOutput(given, notes=[note]) if given else JudgeOutput([opinion])
        try:
            if self.folder is not None:
                facts = {"id": hearing.id, "basis": hearing.basis, "inputs": inputs}
                self.folder.add_advice(revision=self._revision, opinion=opinion, **facts)
        except InputError as error:
            return JudgeOutput([*given, opinion], notes=[f"The opinion was not kept: {error}"])
        return JudgeOutput([*given, opinion])

    @property
    def _revision(self) -> str:
        return self.context.scene.bundle.revision

    def _connect(self) -> Model:
        if self.settings is None:
            raise InputError("no model is named. Give --model PROVIDER:NAME.")
        if self._model is None:
            model = Model(self.settings, notify=lambda note: self.progress(note, 0, 1))
            if self.folder is not None:
                model.record_to(self.folder.calls)
            self._model = model
        return self._model

    def _opinion(
        self, model: Model, hearing: JudgeInput, captures: Captures, measurements: list[str] | None
    ) -> Opinion:
        views: list[Capture] = []
        found: dict[str, Any] = {"answer": "unknown", "error": self._outage}
        drawn_here = any(held.receipt.origin == "rendered" for _, held in hearing.ready)
        case = adviser.JudgePrompt(
            hearing.ask.ask,
            self.contract.intended_use,
            self._revision,
            [_picture(want, held) for want, held in hearing.ready],
            hearing.missing,
            self._names(hearing),
            measurements,
        )
        draw = partial(self._draw, hearing, captures, views, {w.key for w, _ in hearing.ready})
        try:
            if self._outage is None:
                said = adviser.judge(model, case, draw, self.further_views * drawn_here)
                found = {"answer": said.answer, "reasons": storable(said.reasons)}
        except Exception as error:
            found["error"] = cause = storable(
                str(error) if isinstance(error, InputError) else diagnostics.cause(error)
            )
            lasting = isinstance(error, ModelError) and not isinstance(error, UnreadableReply)
            self._outage = cause if lasting and model.settings.route[0] != REPLAY else None
        return Opinion(
            role="judge",
            doubts=[f"It did not see {view}." for view in hearing.missing],
            saw_measurements=measurements is not None,
            views=views,
            model=storable(model.settings.name),
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            **found,
        )

    def _names(self, hearing: JudgeInput) -> dict[str, Any]:
        scene = self.context.scene
        subjects = [subject for want, _ in hearing.ready for subject in want.subjects]
        parts = [part for subject in subjects for part in subject.parts] or scene.visible_parts
        cameras = [node.path for node in scene.layout.nodes.values() if node.type == "Camera"]
        return {
            "prims": list(dict.fromkeys(part.path for part in parts))[:_MOST_NAMED],
            "cameras": cameras[:_MOST_NAMED],
            "duration_seconds": round(scene.clock.duration, 3),
        }

    def _draw(
        self,
        hearing: JudgeInput,
        captures: Captures,
        views: list[Capture],
        shown: set[str],
        view: adviser.FurtherView,
    ) -> adviser.JudgeImage:
        first = hearing.ready[0][0].request
        written = {
            "ask": hearing.ask.ask,
            "view": {"of": view.of or first.of, "from": view.from_},
            "at": first.at if view.at is None else view.at,
            "size": list(hearing.ask.size),
        }
        try:
            ask = Ask.model_validate(written)
        except ValidationError as error:
            raise InputError(f"That is no view: {error.errors()[0]['msg']}") from None
        want = further_want(f"{first.name}.further-{len(views) + 1}", ask, self.context)
        if want.key in shown:
            raise InputError(f"You already have {want.request.says}.")
        shown.add(want.key)
        capture, held = captures.further(want)
        views.append(capture)
        return _picture(want, held)


def _picture(want: PlannedCapture, held: EvidenceFile) -> adviser.JudgeImage:
    receipt = held.receipt
    if receipt.origin == "supplied":
        return adviser.JudgeImage(held.data, want.request.says, receipt.sha256)
    return adviser.JudgeImage(held.data, want.request.says, notes=receipt.notes)


def _measurements(rows: Sequence[Requirement]) -> list[str]:
    lines = []
    for row in rows:
        if row.kind == "check" or (row.kind == "rule" and row.findings):
            measured = text.quantity(row.measured, row.unit)
            facts = [f"measured {measured}"] if measured else []
            facts += [f"{each.subject} {each.message}" for each in row.findings[:3]]
            lines.append("; ".join([f"{row.status} {row.id}: {row.says}", *facts]))
    return lines
