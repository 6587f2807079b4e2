"""Each subject against its earlier version in the baseline."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.doubts import unmeasured_reason
from sceneproof.checks.outcome import Measurement, Outcome, failed, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length, within
from sceneproof.checks.proof import left_limits, sample_times, worst_sample
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.steps import translations
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.geometry.registration import rigid_fit
from sceneproof.geometry.tolerances import FINEST_COMPARISON
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Selection, Subject
from sceneproof.scene.shapes import PolygonMesh

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body


_PRIMITIVE_SHARE = 1e-3
"""Of a primitive's size: the error of the points by which two of them are compared."""


def _shared_files(scene: Scene, baseline: Scene) -> list[str]:
    earlier = {baseline.bundle.root / file.path for file in baseline.bundle.files}
    # An edit is often a layer over the baseline's root layer, so sharing that one is expected.
    earlier.discard(baseline.bundle.path)
    return [file.path for file in scene.bundle.files if scene.bundle.root / file.path in earlier]


class BaselineCheck(ToleranceCheck):
    needs_baseline = True

    tolerance: Length = MILLIMETRE
    """For any one point."""

    @abstractmethod
    def compare_versions(self, versions: Versions, job: Job) -> Measurement: ...

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        baseline = job.baseline
        super().measure_selection(job, outcome)
        outcome.complete = outcome.inspected != 0
        if shared := _shared_files(job.scene, baseline):
            job.note(
                f"The baseline reads {wording.listing(shared)} too, so an edit there cannot be "
                "seen. To see one, keep a copy of the whole earlier delivery as the baseline."
            )
        if problem := next((each for each in baseline.bundle.problems if each.loses_prims), None):
            message = f"is only partly loaded: {problem.subject} {problem.message}"
            name, action = baseline.bundle.path.name, NextAction.PROVIDE_EVIDENCE
            outcome.measurements.append(undecided(name, "partial-baseline", message, action=action))
            outcome.complete = False

    def _earlier(self, job: Job) -> dict[str, Subject]:
        found = job.context.select(job.baseline, self.select, job.span, self.hidden == "include")
        return {subject.path: subject for subject in found.subjects}

    def shortfall(self, selection: Selection, job: Job) -> list[Measurement]:
        """A subject that only the baseline has fails, even where the selection is optional."""
        gone = self._earlier(job).keys() - {subject.path for subject in selection.subjects}
        message = "is in the baseline, and is now missing or invisible"
        others = [each for each in super().shortfall(selection, job) if each.subject not in gone]
        return [failed(name, "gone", message) for name in sorted(gone)] + others

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        earlier = self._earlier(job)
        for subject in subjects:
            if subject.path in earlier:
                yield self.compare_with(subject, earlier[subject.path], job)
            else:
                yield failed(subject.path, "new", "is not in the baseline, or is invisible there")

    def compare_with(self, subject: Subject, earlier: Subject, job: Job) -> Measurement:
        if earlier.unmeasured and not subject.unmeasured:
            reason = f"cannot be compared: in the baseline, {unmeasured_reason(earlier)}"
            return undecided(subject.path, "unmeasurable", reason)
        job.saw_parts(earlier.parts)
        times, samples = sample_times(subject.parts + earlier.parts, job.span), []
        for time in dict.fromkeys((*times, *self.further_times(subject, earlier, job))):
            versions = Versions(subject.path, time, subject.parts_at(time), earlier.parts_at(time))
            if versions.now and versions.then:
                found = self.compare_versions(versions, job)
                samples.append(replace(found, subject=subject.path, time=time))
            elif versions.now or versions.then:
                message = f"is shown in only one of the scene and the baseline{job.when(time)}"
                samples.append(failed(subject.path, "gone", message))
        return worst_sample(samples, subject.path, may_change=len(times) > 1)

    def further_times(self, subject: Subject, earlier: Subject, job: Job) -> list[float]:
        """More moments to compare at, for whatever is compared besides the geometry."""
        return []

    @property
    def precision(self) -> float:
        return max(self.tolerance / 20, FINEST_COMPARISON)


@dataclass(frozen=True)
class Versions:
    """The parts of one subject that are shown at one time, now and in the baseline."""

    path: str
    time: float
    now: list[Part]
    then: list[Part]

    def paired(self) -> list[tuple[Part, Part]] | str:
        """Each part with its earlier version, or a message that names those with none."""
        now, then = ({(p.instance, p.path): p for p in parts} for parts in (self.now, self.then))
        if len(now) == len(then) == 1:
            return [(self.now[0], self.then[0])]
        for verb, keys in (("lost", then.keys() - now), ("gained", now.keys() - then)):
            if keys:
                return f"has {verb} {wording.listing(sorted(a or b for a, b in keys))}"
        return [(part, then[key]) for key, part in now.items()]

    def points(self) -> tuple[Floats, Floats] | str:
        """Corresponding points in the world, or a message that says why there are none."""
        pairs = self.paired()
        if isinstance(pairs, str):
            return pairs
        now, then = [], []
        for part, earlier in pairs:
            found = corresponding(part, earlier, self.time)
            if found is None:
                where = "" if part.path == self.path else f" in {part.path}"
                return f"has other points or faces than in the baseline{where}"
            now.append(transform(found[0], part.pose.at(self.time)))
            then.append(transform(found[1], earlier.pose.at(self.time)))
        return np.vstack(now), np.vstack(then)

    def bodies(self, error: float) -> tuple[Body, Body]:
        from sceneproof.scene.bodies import body_of

        return body_of(self.now, self.time, error), body_of(self.then, self.time, error)


def corresponding(part: Part, earlier: Part, time: float) -> tuple[Floats, Floats] | None:
    """The points of both in their own coordinates, if they have the same topology."""
    now, then = form_of(part, time), form_of(earlier, time)
    if isinstance(now, PolygonMesh) and isinstance(then, PolygonMesh):
        return (now.points, then.points) if now.faces.same_as(then.faces) else None
    for share in (_PRIMITIVE_SHARE, np.inf):
        first, second = (
            form.tessellated(share * max(float(np.ptp(form.box)), FINEST_COMPARISON))[0]
            for form in (now, then)
        )
        if np.array_equal(first.triangles, second.triangles):
            return first.points, second.points
    return None


def largest_offset(offsets: Floats, places: Floats) -> tuple[float, Floats]:
    distances = lengths(offsets)
    return float(distances.max()), places[distances.argmax()]


class SameShape(BaselineCheck):
    """Each subject has the shape that it has in the baseline, wherever it now is.

    Subjects are matched with the baseline's as for `unchanged`, and the same limits apply.
    """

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
        kept = f"the {self.compare} of the baseline"
        return f"{self.select} keeps {kept} within {self.allowed}, however it is {moved}"

    def compare_versions(self, versions: Versions, job: Job) -> Measurement:
        points, hint = versions.points(), ""
        if self.compare == "surface":
            deviation, place = self._surfaces(versions, None if isinstance(points, str) else points)
        elif isinstance(points, str):
            message = f"{points}; restore them, or allow a remesh with `compare: surface`"
            return failed(versions.path, "other-topology", message)
        else:
            now, then = points
            deviation, place = largest_offset(now - then - np.median(now - then, axis=0), now)
            if not within(deviation, 0.0):
                turned = largest_offset(now - transform(then, rigid_fit(then, now)), now)
                if self.allow == "rigid" and turned[0] < deviation:
                    deviation, place = turned
                elif within(turned[0], self.tolerance):
                    hint = "; it has been turned, which only `allow: rigid` permits"
        message = (
            f"departs from its shape in the baseline by {wording.length(deviation)} near "
            f"{wording.point(place)} (allowed: {self.allowed}){hint}"
        )
        holds = within(deviation, self.tolerance)
        return Measurement(holds, deviation, message, code="reshaped", place=place)

    def _surfaces(
        self, versions: Versions, points: tuple[Floats, Floats] | None
    ) -> tuple[float, Floats]:
        from sceneproof.geometry.body import Body, Piece
        from sceneproof.geometry.registration import align_surfaces, surface_deviation

        now, then = versions.bodies(self.precision)
        centres = [union(boxes_of(p, versions.time)).mean(0) for p in (versions.now, versions.then)]

        def after(move: Floats) -> tuple[float, Floats]:
            moved = Body([Piece(each.mesh, transform(each.points, move)) for each in then.pieces])
            return surface_deviation(now, moved, self.precision)

        best = after(translations(centres[0] - centres[1]))
        if self.allow == "rigid" and points is not None and best[0] > self.precision:
            best = min(best, after(rigid_fit(points[1], points[0])), key=lambda found: found[0])
        if self.allow == "rigid" and best[0] > self.precision:
            best = min(best, after(align_surfaces(then, now)), key=lambda found: found[0])
        return best


class Unchanged(BaselineCheck):
    """Each subject has the place, shape and material that it has in the baseline.

    It compares geometry, bound materials and display colours. It does not compare texture
    coordinates, lights, cameras or other attributes.

    Subjects are matched by path, and one that only the scene or only the baseline has FAILs.
    Without a baseline, or with one that lacks a layer, the row is UNKNOWN. Over an interval in
    which things move, it samples moments: it can FAIL, and is otherwise UNKNOWN.

    Keep a copy of the whole earlier delivery. If both scenes read the same asset, an edit to it
    cannot be seen; the row names such files.
    """

    kind, measures = "unchanged", "the largest move"
    example = "select: /World/* - /World/Tray"

    def sentence(self) -> str:
        kept = "the place, shape and material of the baseline"
        return f"{self.select} keeps {kept} within {self.allowed}"

    def compare_versions(self, versions: Versions, job: Job) -> Measurement:
        if job.scene.up != job.baseline.up:
            now, then = (wording.AXES[each.up].upper() for each in (job.scene, job.baseline))
            message = f"is in a stage with {now} up, where the baseline has {then} up"
            return failed(versions.path, "other-up-axis", message)
        points, mend = versions.points(), None
        if isinstance(points, str):
            from sceneproof.geometry.registration import surface_deviation

            move, place = surface_deviation(*versions.bodies(self.precision), self.precision)
            fault = f"{points}, and its surface is {wording.length(move)} from where it was"
        else:
            offsets = points[0] - points[1]
            move, place = largest_offset(offsets, points[0])
            fault = f"has been turned or reshaped: a point has moved {wording.length(move)}"
            if within(float(lengths(offsets - offsets[0]).max()), self.tolerance):
                fault, mend = f"has moved {wording.length(move)}", -offsets[0]
        message = f"{fault} (allowed: {self.allowed})"
        holds = within(move, self.tolerance)
        marker = place if mend is None else None  # When all of it has moved, no point stands out.
        if holds and (repainted := _repainted(versions, self.tolerance, job)):
            return Measurement(False, move, repainted, code="repainted", place=marker)
        return Measurement(holds, move, message, code="moved", place=marker, mend=mend)

    def further_times(self, subject: Subject, earlier: Subject, job: Job) -> list[float]:
        """A material's fingerprint holds all its keys, but a display colour's only one moment."""
        if job.span.is_moment:
            return []
        keys = merge(
            Signal(primvar.GetAttr(), scene.clock).keys
            for each, scene in ((subject, job.scene), (earlier, job.baseline))
            for part in each.parts
            if (primvar := _display_color(part))
        )
        times = grid(keys, job.span.start, job.span.end).tolist()
        return [*times, *left_limits(times)] if len(keys) else []


def _repainted(versions: Versions, tolerance: float, job: Job) -> str | None:
    """How the materials differ from the baseline's, if they do."""
    for now_parts, then_parts in _counterparts(versions, tolerance):
        now = _looks(now_parts, job.scene, versions.time, job)
        then = _looks(then_parts, job.baseline, versions.time, job)
        first = now_parts[0]
        where = "" if now_parts[1:] or first.path == versions.path else f" on {first.path}"
        if now.keys() != then.keys():
            has, had = (wording.listing(sorted(looks)) for looks in (now, then))
            return f"has {has}{where} where the baseline has {had}"
        is_pair = len(now_parts) == len(then_parts) == 1
        same_faces = is_pair and corresponding(first, then_parts[0], versions.time)
        for name, (fingerprint, faces) in now.items():
            if fingerprint != then[name][0]:
                return f"looks different{where}: {name} has other values or textures than it had"
            if same_faces and faces != then[name][1]:
                return f"has {name}{where} on other faces than in the baseline"
    return None


def _counterparts(versions: Versions, tolerance: float) -> list[tuple[list[Part], list[Part]]]:
    """Parts matched with their earlier versions: by path, or else by box, or else all as one."""
    if not isinstance(pairs := versions.paired(), str):
        return [([part], [earlier]) for part, earlier in pairs]

    def by_box(parts: list[Part]) -> dict[bytes, list[Part]]:
        found: dict[bytes, list[Part]] = {}
        cells = np.rint(boxes_of(parts, versions.time) / max(tolerance, FINEST_COMPARISON)) + 0.0
        for part, cell in zip(parts, cells, strict=True):
            found.setdefault(cell.tobytes(), []).append(part)
        return found

    now, then = by_box(versions.now), by_box(versions.then)
    if now.keys() != then.keys():
        return [(versions.now, versions.then)]
    return [(parts, then[box]) for box, parts in now.items()]


def _display_color(part: Part) -> Any:
    return UsdGeom.PrimvarsAPI(part.prim).FindPrimvarWithInheritance("displayColor")


def _looks(parts: list[Part], scene: Scene, time: float, job: Job) -> dict[str, tuple[str, bytes]]:
    """Each material's fingerprint and faces. Without a material, the display colour stands in."""
    materials, looks = job.context.materials(scene, time), {}
    palette: set[str] = set()
    layout = b""
    for part in parts:
        form = form_of(part, time)
        total = form.faces.total if isinstance(form, PolygonMesh) else 1
        for material, faces in materials.of(part.prim, total):
            if material is not None:
                looks[str(material.GetPath())] = (materials.fingerprint(material), faces.tobytes())
                continue
            primvar = _display_color(part)
            colors = primvar.ComputeFlattened(scene.clock.code(time)) if primvar else None
            spread = np.asarray(colors or []).round(4)
            distinct = np.unique(spread, axis=0).tolist()
            palette.update(map(str, distinct or [None]))
            layout = faces.tobytes() + (spread.tobytes() if len(distinct) > 1 else b"")
    if palette:
        looks["its display colour"] = (str(sorted(palette)), layout)
    return looks


CHECKS = (SameShape, Unchanged)
