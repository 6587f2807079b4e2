"""Doubts about what may only stand in for a thing. Each is also a sound design, so none fails."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.collision.strays import Pieces
from sceneproof.geometry.arrays import Flags
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.expressions import parse, patterns
from sceneproof.scene.layout import Part
from sceneproof.scene.rereading import PartKey, Reading, key_of
from sceneproof.scene.reshaping import without_faces, without_islands
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shading.effects import FAINT, effects_of
from sceneproof.scene.shapes import EMPTY, Surface

_ALIKE = 0.1
"""Things are alike if their sides and heights differ by no more than this share."""
_MOST_READINGS = 4
_FAINT_SUPPORT = 0.3
"""What stands on a surface of at most this opacity looks as if it hovers."""


class Faint(DoubtKind):
    """What is barely drawn may be glass or foliage, or there only to be measured."""

    code, action = "faint", NextAction.REVIEW_FINDING
    remedy = "give it a material that can be seen, or have a reviewer `decide`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, job = row.check, row.job
        if check.needs_baseline:
            yield from self._faded(row)
        if check.reads != "surfaces" or check.more_geometry() == "harms":
            return
        parts = [part for part in row.parts if isinstance(part.shape, Surface)]
        limit = _FAINT_SUPPORT if check.uses_gravity else FAINT
        faint = _faint_faces(job.scene, parts, job.span, row.may_lose_faces, limit)
        clear = effects_of(job.scene).transparent(list(faint), job.span)
        causes: list[Cause] = []
        changed: dict[PartKey, dict[str, Any]] = {}
        for part, faces in faint.items():
            assert isinstance(part.shape, Surface)
            is_new = part not in clear or not np.array_equal(faces, clear[part])
            if is_new and (faces.all() or row.may_lose_faces):
                rest = None if faces.all() else without_faces(part.shape, faces)
                causes.append(_faint_cause(part, faces))
                changed[key_of(part)] = {"shape": rest or EMPTY}
        if causes:
            yield Doubt(causes, Reading(changed), "without that")

    def _faded(self, row: MeasuredRow) -> Iterator[Doubt]:
        """Points that match the baseline's keep no shape where they have ceased to be drawn."""
        job = row.job
        now = _faint_faces(job.scene, [x for each, _ in row.things for x in each.parts], job.span)
        if not now:
            return
        paths = {part.path for part in now}
        earlier = [part for part in job.baseline.layout.parts if part.path in paths]
        then = {x.path: faces for x, faces in _faint_faces(job.baseline, earlier, job.span).items()}
        causes = [
            _faint_cause(part, faces)
            for part, faces in now.items()
            if part.path not in then or faces.mean() > then[part.path].mean()
        ]
        if causes:
            yield Doubt(causes, confined=row.confined_to(causes))


def _faint_faces(
    scene: Scene, parts: list[Part], span: Span, textured: bool = True, limit: float = FAINT
) -> dict[Part, Flags]:
    effects = effects_of(scene)
    found = effects.transparent(parts, span, limit)
    for part, faces in effects.cut_out(parts, span).items() if textured else ():
        found[part] = faces | found.get(part, False)
    return found


def _faint_cause(part: Part, faces: Flags) -> Cause:
    some = f"has {wording.counted(int(faces.sum()), 'face')}"
    return Cause(part.path, f"{'is' if faces.all() else some} barely or only partly drawn", part)


class DetachedPiece(DoubtKind):
    """A piece that a gap parts from a thing may give it its box, or touch in its place."""

    code, action = "detached-piece", NextAction.REVIEW_FINDING
    remedy = "close the gap, or have a reviewer `decide`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, time = row.check, row.job.span.start
        reads_box = check.more_geometry() == "either" and not check.measures_contact
        if not (reads_box or check.needs_some) or not row.may_lose_faces:
            return
        subjects = (each for each, is_subject in row.things if is_subject and not each.is_frame)
        if not (things := [parts for each in subjects if (parts := each.parts_at(time))]):
            return
        pieces = Pieces(things, time, divide=True)
        if len(pieces.thing_of) == len(things):
            return
        slack = getattr(check, "tolerance", None) or 0.0
        slack = slack if check.unit == "m" else 0.0
        if (detached := pieces.detached(slack, reads_box)).any():
            yield Doubt(_apart(pieces, detached), _without(pieces, detached, time), "without that")
        # The rest of its thing does not bear such a piece, so the targets must.
        is_borne = getattr(check, "bears_subjects", False)
        if is_borne and (raised := pieces.raised(slack, row.job.scene.up)).any():
            rest = ~raised & np.isin(pieces.thing_of, pieces.thing_of[raised])
            yield Doubt(_apart(pieces, raised), _without(pieces, rest, time), "with that alone")


def _holding(pieces: Pieces, chosen: Flags) -> Iterator[tuple[Part, Flags]]:
    """The parts with any of the chosen pieces, each with the flags of its own."""
    for index in np.unique(pieces.part_of[chosen]).tolist():
        yield pieces.parts[index], chosen[slice(*pieces.firsts[index : index + 2])]


def _apart(pieces: Pieces, chosen: Flags) -> list[Cause]:
    return [
        Cause(part.name, f"{'' if own.all() else 'has a piece that '}does not touch the rest", part)
        for part, own in _holding(pieces, chosen)
    ]


def _without(pieces: Pieces, dropped: Flags, time: float) -> Reading:
    changed = {}
    for part, own in _holding(pieces, dropped):
        assert isinstance(part.shape, Surface)
        rest = None if own.all() else without_islands(part.shape, time, own)
        changed[key_of(part)] = {"shape": rest or EMPTY}
    return Reading(changed)


class Namesakes(DoubtKind):
    """Where any one target will do, a name like `//Stop` may match things that are unlike."""

    code, action = "ambiguous-target", NextAction.REVIEW_SPECIFICATION
    remedy = "name the target by its path; if any of them will do, end the name with *"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        if not row.check.needs_some:
            return
        for selection in row.job.selections:
            if selection.expression == row.check.select or not selection.subjects[1:]:
                continue
            texts = [each.text.partition("{")[0] for each in patterns(parse(selection.expression))]
            names = {x.rpartition("/")[2] for x in texts if "//" in x and "*" not in x}
            for name in sorted(names):
                same = [x for x in selection.subjects if x.path.endswith(f"/{name}") and x.parts]
                yield from self._among(_by_likeness(same, row.job.span.start)) if same[1:] else ()

    def _among(self, sorts: list[list[Subject]]) -> Iterator[Doubt]:
        for kept in sorts if sorts[1:] else ():
            others = [each for sort in sorts if sort is not kept for each in sort]
            fact = f"has the name of {kept[0].path}, but is unlike it"
            causes = [Cause(each.path, fact, each.parts[0]) for each in others]
            if len(sorts) > _MOST_READINGS:
                yield Doubt(causes)
                return
            changed = {key_of(part): {"shape": EMPTY} for each in others for part in each.parts}
            yield Doubt(causes, Reading(changed), "without that")


def _by_likeness(things: list[Subject], time: float) -> list[list[Subject]]:
    posed = [replace(each, time=time) for each in things]
    sides = np.array(
        [[*np.sort(np.ptp(x.box("own"), axis=0)), np.ptp(x.box()[:, x.up_axis])] for x in posed]
    )
    sorts, left = [], np.arange(len(things))
    while len(left):
        is_like = np.isclose(sides[left], sides[left[0]], _ALIKE, SLACK, equal_nan=True).all(axis=1)
        sorts.append([things[index] for index in left[is_like]])
        left = left[~is_like]
    return sorts
