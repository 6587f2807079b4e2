"""Works out which pictures and files the questions need, and draws the missing pictures."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from functools import cached_property
from importlib import metadata
from typing import TYPE_CHECKING, Any

from sceneproof.acceptance.contract import Ask, Contract, Evidence, ViewAtTime, fingerprint
from sceneproof.acceptance.result import CaptureRequest
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import digest
from sceneproof.basics.progress import Progress
from sceneproof.checks.base import missing_from
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Measurement, failed
from sceneproof.checks.parameters import is_camera, phrase_of
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import TIME_SLACK
from sceneproof.review.evidence import EvidenceFile, EvidenceIndex
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.measured import CapturePlan, PlannedCapture
from sceneproof.review.records import Receipt, Sighting
from sceneproof.scene import diagnostics
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.review.capture_renderer import CaptureRenderer

_MOST_TARGETS = 100
_LONGEST_WORD = 60


def plan_captures(contract: Contract, context: Context, drawing: bool) -> CapturePlan:
    plan, pictures = CapturePlan(contract.capture_budget, drawing), set()
    names: dict[str, str] = {}
    for clause in contract.clauses:
        row, body = clause.heading.id, clause.body
        if isinstance(body, Evidence):
            key = fingerprint([row, body.evidence])
            request = CaptureRequest(name=_name(key, [row], names), says=body.evidence)
            plan.captures[row] = [PlannedCapture(key, request)]
        elif isinstance(body, Ask):
            shots, plan.captures[row], plan.faults[row] = body.shots, [], []
            for shot in shots:
                key, words = _key(shot, body), [row]
                pictures.add(key)
                if len({each.view for each in shots}) > 1:
                    words.append(shot.view.rpartition("/")[2])
                if len({each.at for each in shots}) > 1:
                    words.append(f"{shot.at:g}s")
                planned, faults = _plan_view(row, _name(key, words, names), shot, body, context)
                plan.faults[row] += faults
                if not faults:
                    plan.captures[row].append(planned)
    plan.pictures = len(pictures)
    return plan


def plan_further_view(name: str, ask: Ask, context: Context) -> PlannedCapture:
    """A picture that the judge asks for. Raises InputError if the scene cannot give it."""
    planned, faults = _plan_view(name, _name("", [name], {}), ask.shots[0], ask, context)
    if faults:
        raise InputError(f"{faults[0].subject} {faults[0].message}.")
    return planned


def subjects_of(request: CaptureRequest, context: Context) -> list[Subject]:
    """Empty for a picture of the whole scene."""
    if request.of is None:
        return []
    time = request.at or 0.0
    return context.select(context.scene, request.of, Span(time, time), False).subjects


def _key(shot: ViewAtTime, ask: Ask) -> str:
    # An authored camera is never re-aimed, so it takes the same picture whatever the target.
    of = None if is_camera(shot.view) else shot.of
    return fingerprint([of, shot.view, shot.at, ask.size])


def _name(key: str, words: list[str], names: dict[str, str]) -> str:
    """A request's name: safe for a shell and a file name, and unique in any letter case."""
    if key not in names:
        safe = (re.sub(r"[^\w.-]+", "-", word).strip("-.")[:_LONGEST_WORD] for word in words)
        name = stem = ".".join(safe) or "request"
        taken, count = {each.casefold() for each in names.values()}, 1
        while name.casefold() in taken:
            count += 1
            name = f"{stem}-{count}"
        names[key] = name
    return names[key]


def _plan_view(
    row: str, name: str, shot: ViewAtTime, ask: Ask, context: Context
) -> tuple[PlannedCapture, list[Measurement]]:
    """The request, and the reasons why the scene cannot give that picture."""
    scene, duration = context.scene, context.scene.clock.duration
    time, size, subjects, faults = min(max(shot.at, 0.0), duration), ask.size, [], []
    job = Job(context, Span(time, time))
    if abs(time - shot.at) > TIME_SLACK:
        plays = f"plays for {wording.seconds(duration)}" if duration else "is still"
        message = f"asks for a picture at {wording.seconds(shot.at)}, but the stage {plays}"
        faults.append(failed(row, "time-outside-range", message))
    elif shot.of is not None:
        subjects = context.select(scene, shot.of, job.span, False).subjects
        faults += _missing_targets(shot.of, job)
    if is_camera(shot.view):
        from sceneproof.render import views

        try:
            size = views.authored(scene, shot.view, time, size).size
        except views.CameraError as error:
            faults.append(failed(error.path, "no-camera", error.fault))
    says = f"{shot.of or 'the scene'} {phrase_of(shot.view)}{job.when(time)}, {size[0]} × {size[1]}"
    request = CaptureRequest(
        name=name,
        says=says,
        view=shot.view,
        of=shot.of,
        targets=[subject.path for subject in subjects[:_MOST_TARGETS]],
        at=time,
        size=size,
        min_visible=ask.min_visible if shot.of else None,
    )
    return PlannedCapture(_key(shot, ask), request), faults


def _missing_targets(expression: str, job: Job) -> list[Measurement]:
    """As a check reports them, less the advice to add `hidden: include`, which an `ask` lacks."""
    selection = job.context.select(job.scene, expression, job.span, False)
    when = job.when(job.span.start)
    missing = missing_from(selection, job)
    if not (missing and selection.hidden):
        return missing
    if not selection.absent:
        hidden = wording.counted(selection.hidden, "invisible prim")
        return [failed(missing[0].subject, missing[0].code, f"matches only {hidden}{when}")]
    revealed = {s.path for s in job.context.select(job.scene, expression, job.span, True).subjects}
    return [
        failed(each.subject, each.code, f"is invisible{when}") if each.subject in revealed else each
        for each in missing
    ]


class Capturer:
    """Draws pictures and keeps them in the review folder or, failing that, in the plan."""

    def __init__(self, plan: CapturePlan, context: Context, folder: ReviewFolder) -> None:
        self._plan, self._context, self._folder = plan, context, folder
        self._revision = context.scene.bundle.revision
        self._sightings: dict[str, Sighting] = {}

    def capture_all(self, progress: Progress) -> None:
        """Fills in the plan. A picture that fails is noted there, and costs nothing else."""
        plan = self._plan
        if plan.over_budget or not (plan.drawing or self._folder.exists):
            return
        keys = (each.key for each in plan.all_captures)
        evidence = EvidenceIndex.read(self._folder, self._revision, keys)
        # In order of time, so that the scene is posed once for each moment.
        views = [each for each in plan.all_captures if each.request.view]
        views.sort(key=lambda each: each.request.at or 0.0)
        for _ in range(2):  # What is drawn can show that a supplied picture is a copy.
            for planned in views:
                progress(f"capturing {planned.request.name}", 0, 1)
                self._capture(planned, evidence)
            evidence.void_copies()

    def draw(self, planned: PlannedCapture) -> EvidenceFile:
        request = planned.request
        data, notes = self._renderer.draw(request, self._subjects(request))
        fields: dict[str, Any] = request.model_dump(include={"name", "says", "view", "at"})
        fields |= {"revision": self._revision, "request": planned.key, "origin": "rendered"}
        if self._folder.exists:
            try:
                receipt = self._folder.add_file(data, ".png", notes=notes, **fields)
                return EvidenceFile(receipt, data)
            except InputError as error:
                notes = [*notes, f"It was not kept: {error}"]
        fields |= {"time": datetime.now(UTC), "file": "files/none.png", "sha256": digest(data)}
        file = EvidenceFile(Receipt(sceneproof=1, notes=notes, **fields), data, kept=False)
        self._plan.unkept.append(file)
        return file

    @cached_property
    def _renderer(self) -> CaptureRenderer:
        from sceneproof.review.capture_renderer import CaptureRenderer

        return CaptureRenderer(self._context)

    def _capture(self, planned: PlannedCapture, evidence: EvidenceIndex) -> None:
        if self._plan.drawing and not (planned.drawing_error or evidence.counting(planned.key)):
            try:
                evidence.add(self.draw(planned))
            except Exception as error:
                planned.drawing_error = diagnostics.cause(error)
        # Even if it could not be drawn, since a picture may be handed in for it later.
        if not (planned.sighting or planned.sighting_error):
            try:
                planned.sighting = self._sighting(planned)
            except Exception as error:
                planned.sighting_error = diagnostics.cause(error)

    def _sighting(self, planned: PlannedCapture) -> Sighting:
        request, subjects = planned.request, self._subjects(planned.request)
        key = fingerprint([self._revision, planned.key, request.of, metadata.version("sceneproof")])
        sighting = self._sightings.get(key) or self._folder.sighting(key)
        if sighting is None:
            sighting = self._sightings[key] = self._renderer.survey(request, subjects)
            self._folder.keep_sighting(key, sighting)
        return sighting

    def _subjects(self, request: CaptureRequest) -> list[Subject]:
        subjects = subjects_of(request, self._context)
        if subjects and not any(subject.parts for subject in subjects):
            raise InputError(
                f"{subjects[0].unmeasured[0].path} is of a kind that is not drawn here"
            )
        return subjects
