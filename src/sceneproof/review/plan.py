"""From a contract's questions to the pictures and files that they need."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from sceneproof.acceptance.contract import Ask, Contract, Evidence, ViewAtTime, fingerprint
from sceneproof.acceptance.result import CaptureRequest
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.checks.base import TIME_SLACK, missing_from
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Observation, failed
from sceneproof.checks.viewpoints import is_camera, phrase_of
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.selection import Subject

_MOST_TARGETS = 100


@dataclass(frozen=True)
class PlannedCapture:
    """One request of one row."""

    key: str
    """A hash of all that decides what the picture shows. The question is no part of it."""
    request: CaptureRequest
    subjects: list[Subject] = field(default_factory=list)


@dataclass
class Plan:
    budget: int
    wants: dict[str, list[PlannedCapture]] = field(default_factory=dict)
    """By the id of their row."""
    faults: dict[str, list[Observation]] = field(default_factory=dict)
    """Of rows that ask about a prim, a camera or a moment that the scene does not have."""
    names: dict[str, str] = field(default_factory=dict)
    """By key."""
    pictures: int = 0
    """Distinct ones that the contract asks for, whatever the scene holds."""

    @property
    def over_budget(self) -> bool:
        return self.pictures > self.budget

    def name(self, key: str, *words: str) -> str:
        """Fit for a shell and for a file's name, and unique in any letter case."""
        if key not in self.names:
            stem = ".".join(re.sub(r"[^\w.-]+", "-", word).strip("-.")[:60] for word in words)
            name = stem = stem or "request"
            taken, count = {each.casefold() for each in self.names.values()}, 1
            while name.casefold() in taken:
                count += 1
                name = f"{stem}-{count}"
            self.names[key] = name
        return self.names[key]


def make_plan(contract: Contract, context: Context) -> Plan:
    plan, pictures = Plan(contract.capture_budget), set()
    for clause in contract.clauses:
        row, body = clause.heading.id, clause.body
        if isinstance(body, Evidence):
            key = fingerprint([row, body.evidence])
            request = CaptureRequest(name=plan.name(key, row), says=body.evidence)
            plan.wants[row] = [PlannedCapture(key, request)]
        elif isinstance(body, Ask):
            shots, plan.wants[row] = body.shots, []
            pictures |= {_key(shot, body) for shot in shots}
            for shot in shots:
                words = [row]
                if len({each.view for each in shots}) > 1:
                    words.append(shot.view.rpartition("/")[2])
                if len({each.at for each in shots}) > 1:
                    words.append(f"{shot.at:g}s")
                _add(plan, row, words, shot, body, context)
    plan.pictures = len(pictures)
    return plan


def further_want(name: str, ask: Ask, context: Context) -> PlannedCapture:
    """A picture that no requirement asks for. Raises InputError if the scene cannot give it."""
    plan = Plan(budget=1, wants={name: []})
    _add(plan, name, [name], ask.shots[0], ask, context)
    for fault in plan.faults.get(name, ()):
        raise InputError(f"{fault.subject} {fault.message}.")
    return plan.wants[name][0]


def _key(shot: ViewAtTime, ask: Ask) -> str:
    # An authored camera is never re-aimed, so it takes the same picture whatever the target.
    of = None if is_camera(shot.view) else shot.of
    return fingerprint([of, shot.view, shot.at, ask.size])


def _add(
    plan: Plan, row: str, words: list[str], shot: ViewAtTime, ask: Ask, context: Context
) -> None:
    scene, key = context.scene, _key(shot, ask)
    name, duration = plan.name(key, *words), scene.clock.duration
    time, size, subjects, faults = min(max(shot.at, 0.0), duration), ask.size, [], []
    job = Job(context, Span(time, time))
    if abs(time - shot.at) > TIME_SLACK:
        plays = f"plays for {wording.seconds(duration)}" if duration else "is still"
        message = f"asks for a picture at {wording.seconds(shot.at)}, but the stage {plays}"
        faults.append(failed(row, "time-outside-range", message))
    elif shot.of is not None:
        selection = context.select(scene, shot.of, job.span, False)
        subjects = selection.subjects
        faults += [
            # A question has no `hidden: include`.
            failed(each.subject, each.code, each.message.partition("; show ")[0] + job.when(time))
            if "; show " in each.message
            else each
            for each in missing_from(selection, job)
        ]
    if is_camera(shot.view):
        from sceneproof.render import views

        try:
            size = views.authored(scene, shot.view, time, size).size
        except views.CameraError as error:
            faults.append(failed(error.path, "no-camera", error.fault))
    if faults:
        plan.faults.setdefault(row, []).extend(faults)
        return
    says = f"{shot.of or 'the scene'} {phrase_of(shot.view)}{job.when(time)}, {size[0]} × {size[1]}"
    request = CaptureRequest(
        name=name,
        says=says,
        view=shot.view,
        of=shot.of,
        targets=[subject.name for subject in subjects[:_MOST_TARGETS]],
        at=time,
        size=size,
        min_visible=ask.min_visible if shot.of else None,
    )
    plan.wants[row].append(PlannedCapture(key, request, subjects))
