"""A subject against what it was in the baseline."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.base import SubjectCheck, moments, unmeasured_reason, worst_of_samples
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, Outcome, as_point, failed, status_of, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length, within
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.fit import rigid_fit
from sceneproof.geometry.motion.steps import translations
from sceneproof.geometry.motion.track import lengths
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.problems import Problem
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Selection, Subject
from sceneproof.scene.shapes import Mesh

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body

_PRIMITIVE_SHARE = 1e-3
"""Of a primitive's size: the error of the points by which two of them are compared."""
_FINEST = 1e-5


@dataclass(frozen=True)
class _Versions:
    """The parts of one subject that are shown at one time, now and in the baseline."""

    name: str
    time: float
    now: list[Part]
    then: list[Part]

    def paired(self) -> list[tuple[Part, Part]] | str:
        """Each part with its earlier self, or which has none."""
        now, then = ({(p.instance, p.path): p for p in parts} for parts in (self.now, self.then))
        if len(now) == len(then) == 1:
            return [(self.now[0], self.then[0])]
        for verb, keys in (
            ("lost", then.keys() - now.keys()),
            ("gained", now.keys() - then.keys()),
        ):
            if keys:
                return f"has {verb} {wording.listing(sorted(a or b for a, b in keys))}"
        return [(part, then[key]) for key, part in now.items()]

    def points(self) -> tuple[Floats, Floats] | str:
        """Corresponding points in the world, or why there are none."""
        pairs = self.paired()
        if isinstance(pairs, str):
            return pairs
        now, then = [], []
        for part, earlier in pairs:
            found = _corresponding(part, earlier, self.time)
            if found is None:
                where = "" if part.path == self.name else f" in {part.path}"
                return f"has other points or faces than in the baseline{where}"
            now.append(transform(found[0], part.pose.at(self.time)))
            then.append(transform(found[1], earlier.pose.at(self.time)))
        return np.vstack(now), np.vstack(then)

    def bodies(self, error: float) -> tuple[Body, Body]:
        from sceneproof.scene.bodies import body_of

        return body_of(self.now, self.time, error), body_of(self.then, self.time, error)


def _corresponding(part: Part, earlier: Part, time: float) -> tuple[Floats, Floats] | None:
    now, then = form_of(part, time), form_of(earlier, time)
    if isinstance(now, Mesh) and isinstance(then, Mesh):
        return (now.points, then.points) if now.faces.same_as(then.faces) else None
    for share in (_PRIMITIVE_SHARE, np.inf):
        first, second = (
            form.tessellated(share * max(float(np.ptp(form.box)), _FINEST))[0]
            for form in (now, then)
        )
        if np.array_equal(first.triangles, second.triangles):
            return first.points, second.points
    return None


def _largest(offsets: Floats, places: Floats) -> tuple[float, Floats]:
    distances = lengths(offsets)
    return float(distances.max()), places[distances.argmax()]


def _shared_files(scene: Scene, baseline: Scene) -> list[str]:
    earlier = {baseline.bundle.root / file.path for file in baseline.bundle.files}
    # An edit is often a layer over the baseline, and that the two share is no news.
    earlier.discard(baseline.bundle.path)
    return [file.path for file in scene.bundle.files if scene.bundle.root / file.path in earlier]


def _loses_prims(problem: Problem) -> bool:
    """A missing texture does not."""
    return problem.undecided or ".usd" in problem.subject.lower()


class _BaselineCheck(SubjectCheck):
    unit, needs_baseline = "m", True

    tolerance: Length = MILLIMETRE
    """For any one point."""

    @abstractmethod
    def judge(self, versions: _Versions, job: Job) -> Observation: ...

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def observe(self, job: Job, outcome: Outcome) -> None:
        baseline = job.context.baseline
        assert baseline is not None
        super().observe(job, outcome)
        outcome.complete = outcome.inspected != 0
        if shared := _shared_files(job.scene, baseline):
            job.note(
                f"The baseline reads {wording.listing(shared)} too, so an edit there cannot be "
                "seen. To see one, keep a copy of the whole earlier delivery as the baseline."
            )
        for problem in filter(_loses_prims, baseline.bundle.problems):
            message = f"is only partly loaded: {problem.subject} {problem.message}"
            seen = undecided(baseline.bundle.path.name, "partial-baseline", message)
            outcome.observations.append(replace(seen, action=NextAction.PROVIDE_EVIDENCE))
            outcome.complete = False
            break

    def _earlier(self, job: Job) -> dict[str, Subject]:
        assert job.context.baseline is not None
        found = job.context.select(
            job.context.baseline, self.select, job.span, self.hidden == "include"
        )
        return {subject.name: subject for subject in found.subjects}

    def shortfall(self, selection: Selection, job: Job) -> list[Observation]:
        """What has gone has changed, even where the selection is optional."""
        gone = self._earlier(job).keys() - {subject.name for subject in selection.subjects}
        message = "is in the baseline, and is now missing or invisible"
        others = [each for each in super().shortfall(selection, job) if each.subject not in gone]
        return [failed(name, "gone", message) for name in sorted(gone)] + others

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        earlier = self._earlier(job)
        for subject in subjects:
            if subject.name in earlier:
                yield self._compare(subject, earlier[subject.name], job)
            else:
                yield failed(subject.name, "new", "is not in the baseline, or is invisible there")

    def _compare(self, subject: Subject, earlier: Subject, job: Job) -> Observation:
        if earlier.unmeasured and not subject.unmeasured:
            reason = f"cannot be compared: in the baseline, {unmeasured_reason(earlier)}"
            return undecided(subject.name, "unmeasurable", reason)
        job.saw_parts(earlier.parts)
        times, seen = moments(subject.parts + earlier.parts, job.span), []
        for time in times:
            versions = _Versions(subject.name, time, subject.parts_at(time), earlier.parts_at(time))
            if versions.now and versions.then:
                seen.append(replace(self.judge(versions, job), time=time))
            elif versions.now or versions.then:
                message = f"is shown in only one of the scene and the baseline{job.when(time)}"
                seen.append(failed(subject.name, "gone", message))
        return worst_of_samples(seen, subject.name, sampled=len(times) > 1)

    def surface_deviation(self, now: Body, then: Body) -> tuple[float, Floats]:
        from sceneproof.geometry.surface import surface_deviation

        return surface_deviation(now, then, self.precision)

    @property
    def precision(self) -> float:
        return max(self.tolerance / 20, _FINEST)


class SameShape(_BaselineCheck):
    """Each subject has the shape that it has in the baseline, wherever it now is."""

    kind = "same_shape"
    example = "select: /World/Tray, compare: surface"
    measures = (
        "the largest deviation, once the median move (`surface`: the box centre's) is removed"
    )

    compare: Literal["points", "surface"] = "points"
    """`points` needs the same topology; `surface` lets a remesh pass."""
    allow: Literal["translation", "rigid"] = "translation"
    """`rigid` allows turning too. A mirror image is not rigid."""

    def sentence(self) -> str:
        moved = "moved or turned" if self.allow == "rigid" else "moved"
        return (
            f"{self.select} keeps the {self.compare} of the baseline within "
            f"{wording.length(self.tolerance)}, however it is {moved}"
        )

    def judge(self, versions: _Versions, job: Job) -> Observation:
        points, hint = versions.points(), ""
        if self.compare == "surface":
            deviation, place = self._surfaces(versions, None if isinstance(points, str) else points)
        elif isinstance(points, str):
            message = f"{points}; restore them, or allow a remesh with `compare: surface`"
            return failed(versions.name, "other-topology", message)
        else:
            now, then = points
            deviation, place = _largest(now - then - np.median(now - then, axis=0), now)
            if not within(deviation, 0.0):
                turned = _largest(now - transform(then, rigid_fit(then, now)), now)
                if self.allow == "rigid" and turned[0] < deviation:
                    deviation, place = turned
                elif within(turned[0], self.tolerance):
                    hint = "; it has been turned, which only `allow: rigid` permits"
        message = (
            f"departs from its shape in the baseline by {wording.length(deviation)} near "
            f"{wording.point(place)} (allowed: {wording.length(self.tolerance)}){hint}"
        )
        status = status_of(within(deviation, self.tolerance))
        return Observation(
            versions.name, status, message, "reshaped", deviation, deviation, place=as_point(place)
        )

    def _surfaces(
        self, versions: _Versions, points: tuple[Floats, Floats] | None
    ) -> tuple[float, Floats]:
        from sceneproof.geometry.body import Body, Piece
        from sceneproof.geometry.surface import align_surfaces

        now, then = versions.bodies(self.precision)
        centres = [union(boxes_of(p, versions.time)).mean(0) for p in (versions.now, versions.then)]

        def after(move: Floats) -> tuple[float, Floats]:
            moved = Body([Piece(each.mesh, transform(each.points, move)) for each in then.pieces])
            return self.surface_deviation(now, moved)

        best = after(translations(centres[0] - centres[1]))
        if self.allow == "rigid" and points is not None and best[0] > self.precision:
            best = min(best, after(rigid_fit(points[1], points[0])), key=lambda found: found[0])
        if self.allow == "rigid" and best[0] > self.precision:
            best = min(best, after(align_surfaces(then, now)), key=lambda found: found[0])
        return best


class Unchanged(_BaselineCheck):
    """Each subject has the place, shape and material that it has in the baseline."""

    kind, measures = "unchanged", "the largest move"
    example = "select: /World/* - /World/Tray"

    def sentence(self) -> str:
        tolerance = wording.length(self.tolerance)
        return (
            f"{self.select} keeps the place, shape and material of the baseline within {tolerance}"
        )

    def judge(self, versions: _Versions, job: Job) -> Observation:
        assert job.context.baseline is not None
        if job.scene.up != job.context.baseline.up:
            now, then = (
                wording.AXES[each.up].upper() for each in (job.scene, job.context.baseline)
            )
            message = f"is in a stage with {now} up, where the baseline has {then} up"
            return failed(versions.name, "other-up-axis", message)
        points, mend = versions.points(), None
        if isinstance(points, str):
            move, place = self.surface_deviation(*versions.bodies(self.precision))
            fault = f"{points}, and its surface is {wording.length(move)} from where it was"
        else:
            offsets = points[0] - points[1]
            move, place = _largest(offsets, points[0])
            fault = f"has been turned or reshaped: a point has moved {wording.length(move)}"
            if within(float(lengths(offsets - offsets[0]).max()), self.tolerance):
                fault, mend = f"has moved {wording.length(move)}", as_point(-offsets[0])
        message = f"{fault} (allowed: {wording.length(self.tolerance)})"
        status = status_of(within(move, self.tolerance))
        worst = None if mend else as_point(place)  # When all of it has moved, no point stands out.
        seen = Observation(
            versions.name, status, message, "moved", move, move, place=worst, mend=mend
        )
        if status is Status.PASS and (repainted := _repainted(versions, job)):
            return replace(seen, status=Status.FAIL, code="repainted", message=repainted, mend=None)
        return seen


def _repainted(versions: _Versions, job: Job) -> str | None:
    """How the materials differ from the baseline's, if they do."""
    assert job.context.baseline is not None
    pairs = versions.paired()
    groups = (
        [(versions.now, versions.then)]
        if isinstance(pairs, str)
        else [([a], [b]) for a, b in pairs]
    )
    for now_parts, then_parts in groups:
        now = _looks(now_parts, job.scene, versions.time, job)
        then = _looks(then_parts, job.context.baseline, versions.time, job)
        where = "" if now_parts[0].path == versions.name else f" on {now_parts[0].path}"
        if now.keys() != then.keys():
            has, had = (wording.listing(sorted(looks)) for looks in (now, then))
            return f"has {has}{where} where the baseline has {had}"
        same_faces = not isinstance(pairs, str) and _corresponding(
            now_parts[0], then_parts[0], versions.time
        )
        for name, (fingerprint, faces) in now.items():
            if fingerprint != then[name][0]:
                return f"looks different{where}: {name} has other values or textures than it had"
            if same_faces and faces != then[name][1]:
                return f"has {name}{where} on other faces than in the baseline"
    return None


def _looks(parts: list[Part], scene: Scene, time: float, job: Job) -> dict[str, tuple[str, bytes]]:
    """Each material's fingerprint and faces. Without a material, the display colour stands in."""
    materials, looks = job.context.materials(scene, time), {}
    for part in parts:
        form = form_of(part, time)
        for material, faces in materials.of(
            part.prim, form.faces.total if isinstance(form, Mesh) else 1
        ):
            if material is not None:
                looks[str(material.GetPath())] = (materials.fingerprint(material), faces.tobytes())
                continue
            primvar = UsdGeom.PrimvarsAPI(part.prim).FindPrimvarWithInheritance("displayColor")
            colours = primvar.ComputeFlattened(scene.clock.code(time)) if primvar else None
            spread = np.asarray(colours or []).round(4)
            distinct = np.unique(spread, axis=0)
            layout = faces.tobytes() + (spread.tobytes() if len(distinct) > 1 else b"")
            looks["its display colour"] = (str(distinct.tolist()), layout)
    return looks


CHECKS = (SameShape, Unchanged)
