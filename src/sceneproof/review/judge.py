"""A vision model gives its opinion on each open `ask`. If it fails, nothing else is lost."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from sceneproof.acceptance.contract import Ask, fingerprint
from sceneproof.acceptance.result import Capture, Opinion, Requirement
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress
from sceneproof.basics.wording import storable
from sceneproof.checks.context import Context
from sceneproof.models.messages import Question
from sceneproof.report import text
from sceneproof.review.adviser import Adviser, question_for
from sceneproof.review.capturing import Capturer, plan_further_view, subjects_of
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import JudgeOutput, MeasuredScene
from sceneproof.review.questions import QuestionResolver, ReadyPicture, ready_capture
from sceneproof.scene import diagnostics

_MOST_NAMED = 30
_LONGEST_SIDE = 2000
"""Pixels. Providers refuse or shrink larger pictures."""
_NO_PICTURE = "The judge was not asked, because there is no picture of the target."


class FurtherView(BaseModel):
    from_: str = Field(alias="from")
    of: str | None = None
    at: float | None = None


class Judgement(BaseModel):
    reasons: str = Field(min_length=1)
    answer: Literal["consistent", "concern", "unknown"]
    further_views: list[FurtherView] | None = None


@dataclass
class JudgeInput:
    """One `ask` as the judge sees it. Further views are added as the judge asks for them."""

    ask: Ask
    pictures: list[ReadyPicture]
    missing: list[str]
    """Views that the owner asked for and that are not there."""
    further: list[Capture] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Why further views could not be had."""


class Judge:
    """It needs the scene, to draw further views, so it runs between measuring and resolving."""

    def __init__(
        self,
        measured: MeasuredScene,
        context: Context,
        folder: ReviewFolder,
        adviser: Adviser,
        further_views: int,
        show_measurements: bool,
    ) -> None:
        assert measured.plan is not None
        self._measured, self._context, self._folder = measured, context, folder
        self._adviser, self._further_views = adviser, further_views
        self._capturer = Capturer(measured.plan, context, folder)
        rows = [each.row for each in measured.rows]
        self._measurements = _measurements(rows) if show_measurements else None

    def consult(self, progress: Progress) -> MeasuredScene:
        """Asks about each undecided `ask`. Opinions go into the review folder where they can."""
        judged = {}
        with suppress(InputError):  # Resolving reports a record that cannot be read.
            self._resolver = resolver = QuestionResolver(self._measured, self._folder)
            for row in (each.row for each in self._measured.rows if each.row.kind == "ask"):
                resolved, question = resolver.resolve(row)
                if question.basis and not question.decided:
                    case = JudgeInput(resolver.ask(row.id), *resolver.pictures(resolved.row))
                    output = self._consult(row.id, question.basis, case, progress)
                    judged[row.id, question.basis] = output
        return replace(self._measured, judged=judged)

    def _consult(self, row: str, basis: str, case: JudgeInput, progress: Progress) -> JudgeOutput:
        folder, name = self._folder, self._adviser.name
        kept = [advice for advice in folder.advice if advice.basis == basis]
        inputs = fingerprint([name, self._measurements, self._further_views])
        if kept and (name is None or kept[-1].inputs == inputs):
            return JudgeOutput()
        if not case.pictures:
            return JudgeOutput(notes=[_NO_PICTURE])
        try:
            self._adviser.connect()
        except InputError as error:
            return JudgeOutput(unavailable=str(error))
        progress(f"judging {row}", 0, 1)
        opinion = self._opinion(case)
        if opinion.error is not None and kept:
            return JudgeOutput(notes=[f"The judge gave no answer this time: {opinion.error}"])
        if opinion.error is not None or not folder.exists:
            return JudgeOutput(opinion)
        try:
            revision = self._measured.revision
            folder.advice.add(
                revision=revision, id=row, basis=basis, inputs=inputs, opinion=opinion
            )
        except InputError as error:
            return JudgeOutput(opinion, notes=[f"The opinion was not kept: {error}"])
        return JudgeOutput()

    def _opinion(self, case: JudgeInput) -> Opinion:
        opinion = Opinion(
            role="judge",
            answer="unknown",
            doubts=[f"It did not see {view}." for view in case.missing],
            saw_measurements=self._measurements is not None,
        )
        try:
            said = self._judgement(case)
            found = {"answer": said.answer, "reasons": storable(said.reasons)}
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else diagnostics.cause(error)
            found = {"error": storable(cause)}
        return self._adviser.signed(opinion.model_copy(update={**found, "views": case.further}))

    def _judgement(self, case: JudgeInput) -> Judgement:
        """A further view that cannot be had still counts, so the number of calls is bounded."""
        # Views by the built-in renderer would not match pictures that were all made elsewhere.
        drawn_here = any(file.receipt.origin == "rendered" for _, file in case.pictures)
        views_left, names = self._further_views if drawn_here else 0, self._names(case)
        while True:
            said = self._adviser.ask_for(Judgement, self._question(case, names, views_left))
            wanted = (said.further_views or [])[:views_left]
            if said.answer != "unknown" or not wanted:
                return said
            views_left -= len(wanted)
            for view in wanted:
                try:
                    self._add_view(case, view)
                except InputError as error:
                    case.refused.append(str(error))

    def _question(self, case: JudgeInput, names: dict[str, Any], views_left: int) -> Question:
        contract, pictures, image_ids = self._measured.contract, [], []
        for number, (planned, file) in enumerate(case.pictures, 1):
            receipt, shows = file.receipt, planned.request.says
            if receipt.origin == "supplied":
                pictures.append({"number": number, "shows": shows, "made": "elsewhere"})
                image_ids.append(receipt.sha256)
            else:
                made = {"number": number, "shows": shows, "made": "by the built-in renderer"}
                pictures.append(made | ({"notes": receipt.notes} if receipt.notes else {}))
                # Another machine may round a few pixels differently, and must still replay.
                image_ids.append(f"{self._measured.revision} {shows}")
        told = {
            "question": case.ask.ask,
            "intended_use": contract.intended_use if contract else None,
            "pictures": pictures,
            "pictures_missing": case.missing or None,
            "measurements": self._measurements,
            "further_views_left": views_left,
            "further_views_refused": case.refused or None,
            **(names if views_left else {}),
        }
        stated = {key: value for key, value in told.items() if value is not None}
        images = [_sendable(file.data) for _, file in case.pictures]
        return replace(question_for("judge", stated), images=images, image_ids=image_ids)

    def _names(self, case: JudgeInput) -> dict[str, Any]:
        """What a further view can name."""
        scene, requests = self._context.scene, (planned.request for planned, _ in case.pictures)
        subjects = [each for request in requests for each in subjects_of(request, self._context)]
        parts = [part for subject in subjects for part in subject.parts] or scene.visible_parts
        cameras = [node.path for node in scene.layout.nodes.values() if node.type == "Camera"]
        return {
            "prims": list(dict.fromkeys(part.path for part in parts))[:_MOST_NAMED],
            "cameras": cameras[:_MOST_NAMED],
            "duration_seconds": round(scene.clock.duration, 3),
        }

    def _add_view(self, case: JudgeInput, view: FurtherView) -> None:
        first = case.pictures[0][0].request
        written = {
            "ask": case.ask.ask,
            "view": {"of": view.of or first.of, "from": view.from_},
            "at": first.at if view.at is None else view.at,
            "size": list(case.ask.size),
        }
        try:
            ask = Ask.model_validate(written)
        except ValidationError as error:
            raise InputError(f"That is no view: {error.errors()[0]['msg']}") from None
        name = f"{first.name}.further-{len(case.further) + 1}"
        planned = plan_further_view(name, ask, self._context)
        if any(planned.key == shown.key for shown, _ in case.pictures):
            raise InputError(f"You already have {planned.request.says}.")
        on_record = self._resolver.evidence.counting(planned.key)
        try:
            file = on_record[0] if on_record else self._capturer.draw(planned)
        except Exception as error:
            cause = diagnostics.cause(error)
            raise InputError(f"{planned.request.says} could not be drawn: {cause}.") from error
        case.pictures.append((planned, file))
        case.further.append(ready_capture(planned.request, file))


def _sendable(data: bytes) -> bytes:
    with Image.open(io.BytesIO(data)) as image:
        if image.format in ("PNG", "JPEG") and max(image.size) <= _LONGEST_SIDE:
            return data
        smaller, encoded = image.convert("RGBA"), io.BytesIO()
    smaller.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    smaller.save(encoded, "PNG")
    return encoded.getvalue()


def _measurements(rows: Sequence[Requirement]) -> list[str]:
    lines = []
    for row in rows:
        if row.kind == "check" or (row.kind == "rule" and row.findings):
            measured = text.quantity(row.measured, row.unit)
            facts = [f"measured {measured}"] if measured else []
            facts += [f"{each.subject} {each.message}" for each in row.findings[:3]]
            lines.append("; ".join([f"{row.status} {row.id}: {row.says}", *facts]))
    return lines
