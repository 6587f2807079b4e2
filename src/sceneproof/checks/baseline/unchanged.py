"""Subjects in which nothing may differ from the baseline."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import get_args

import numpy as np
from pxr import UsdGeom, UsdLux, UsdPhysics

from sceneproof.basics import wording
from sceneproof.checks.baseline.base import BaselineCheck, largest_separation
from sceneproof.checks.baseline.data import Aspect, DataComparison, DataDifference
from sceneproof.checks.baseline.versions import Versions, is_same_pose, largest_offset
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import conclude_motion
from sceneproof.checks.outcome import Measurement, Outcome, failed
from sceneproof.checks.parameters import Text, within
from sceneproof.geometry.arrays import lengths
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.worst_case import WorstCase
from sceneproof.geometry.tolerances import MATRIX_ROUNDING, TINY
from sceneproof.scene import expressions
from sceneproof.scene.clock import has_keys
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.nesting import only_holds_materials
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Selection, Subject

_TYPO = 0.8
"""A name this like an aspect's is taken for a slip."""
_GROUPS = ("Xform", "SkelRoot")


class Unchanged(BaselineCheck):
    """Nothing in any subject differs from the baseline, at any time.

    It compares place, shape, motion, visibility, materials and their textures, UVs and other
    primvars, attributes, relationships, schemas, `kind` and custom data, and which prims there are.
    Lights, cameras and all else that the selection matches count too. Prims are matched by path.

    How the stage is written does not count: layers, units, instancing, the order of prims,
    which transform ops give a pose, or which keys give a motion.

    Without a baseline, or with one that lacks a layer, the row is UNKNOWN.
    """

    kind, measures = "unchanged", "the largest move"
    settles = ("unmeasurable",)  # What cannot be measured is compared by its data.
    example = "select: /World/* - /World/Tray, may_differ: [materials, 'physics:*']"

    may_differ: tuple[Text, ...] = ()
    """Any of `motion` (only the first moment is compared), `topology` (the surface stays),
    `materials`, `primvars`, `attributes`, `relationships`, `schemas`, `metadata` and `prims` (added
    or removed). Or names of properties, schemas and metadata, in which `*` stands for anything."""

    def validate_parameters(self) -> None:
        for name in set(self.may_differ) - set(get_args(Aspect)):
            for meant in wording.closest(name, get_args(Aspect), most=1, cutoff=_TYPO):
                raise ValueError(f'`may_differ` has "{name}". Did you mean "{meant}"?')

    def sentence(self) -> str:
        but = f", but for its {wording.listing(self.may_differ)}" if self.may_differ else ""
        return f"{self.select} is as it is in the baseline, within {self.allowed}{but}"

    def _may_differ(self, aspect: Aspect, name: str = "") -> bool:
        return any(each == aspect or (name and fnmatchcase(name, each)) for each in self.may_differ)

    def compared_span(self, job: Job) -> Span:
        return Span(job.span.start, job.span.start) if self._may_differ("motion") else job.span

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        """Each subject gets one measurement: of its geometry, or else of its first difference."""
        super().measure_selection(job, outcome)
        subjects = [*self.choose(self.select, job).subjects, *self.earlier(job).values()]
        now, then = self._nodes(job.scene, subjects), self._nodes(job.baseline, subjects)
        found = [each for each in outcome.measurements if not _is_only_undrawn(each, now, then)]
        passing = {each.subject: index for index, each in enumerate(found) if each.holds}
        owners = {each.path.partition("[")[0] for each in subjects}
        done = {each.subject.partition("[")[0] for each in found if each.holds is False}
        for path, fault in self._differences(now, then, subjects, job):
            above = [each for each in lineage(path) if each in now or each in then]
            owner = next((each for each in above if each in owners), above[-1])
            if owner in done:
                continue
            done.add(owner)
            message = fault.message if path == owner else f"has {path}, which {fault.message}"
            fault = replace(fault, subject=owner, message=message)
            if owner in passing:
                found[passing[owner]] = fault
            else:
                found.append(fault)
        undrawn = {path for path in now if path.rpartition("/")[0] not in now} - owners - done
        undrawn -= {above for path in owners for above in lineage(path)}
        outcome.measurements = found + [Measurement(True, 0.0, subject=x) for x in sorted(undrawn)]
        if now or then:
            outcome.inspected = None
            outcome.complete = all(each.code != "partial-baseline" for each in found)

    def shortfall(self, selection: Selection, job: Job) -> list[Measurement]:
        found = super().shortfall(selection, job)
        return [each for each in found if not (each.code == "gone" and self._is_excused(each, job))]

    def unmatched(self, subject: Subject, job: Job) -> Measurement:
        found = super().unmatched(subject, job)
        return (
            Measurement(True, 0.0, subject=subject.path) if self._is_excused(found, job) else found
        )

    def _is_excused(self, unmatched: Measurement, job: Job) -> bool:
        """Whether it is a prim that only one stage has, where the owner allows that."""
        scenes = job.scene, job.baseline
        return self._may_differ("prims") and any(
            unmatched.subject not in x.layout.nodes for x in scenes
        )

    def compare_with(self, subject: Subject, earlier: Subject, job: Job) -> Measurement:
        if self._may_differ("prims"):
            mine, theirs = _all_nodes(job.scene), _all_nodes(job.baseline)
            subject = replace(subject, parts=[x for x in subject.parts if x.path in theirs])
            earlier = replace(earlier, parts=[x for x in earlier.parts if x.path in mine])
            if not (subject.parts or earlier.parts):
                return Measurement(True, 0.0, subject=subject.path)
        return super().compare_with(subject, earlier, job)

    def is_animated(self, parts: list[Part]) -> bool:
        return any(part.changes for part in parts)

    def compare_versions(self, versions: Versions, job: Job) -> Measurement:
        if job.scene.up != job.baseline.up:
            now, then = (wording.AXES[each.up].upper() for each in (job.scene, job.baseline))
            message = f"is in a stage with {now} up, where the baseline has {then} up"
            return failed(versions.path, "other-up-axis", message)
        points, mend, when = versions.points(), None, job.when(versions.time)
        if isinstance(points, str):
            from sceneproof.geometry.registration import surface_deviation

            move, place = surface_deviation(*versions.bodies(self.precision), self.precision)
            fault = f"{points}, and its surface is {wording.length(move)} from where it was"
            if within(move, self.tolerance) and not self._may_differ("topology"):
                message = f"{points}{when}; restore that, or allow it with `may_differ: [topology]`"
                return Measurement(False, move, message, code="other-topology")
        else:
            offsets = points[0] - points[1]
            move, place = largest_offset(offsets, points[0])
            fault = f"has been turned or reshaped: a point has moved {wording.length(move)}"
            if within(float(lengths(offsets - offsets[0]).max()), self.tolerance):
                fault, mend = f"has moved {wording.length(move)}", -offsets[0]
        message = f"{fault}{when if versions.time else ''} (allowed: {self.allowed})"
        marker = place if mend is None else None  # When all of it has moved, no point stands out.
        holds = within(move, self.tolerance)
        return Measurement(holds, move, message, code="moved", place=marker, mend=mend)

    def worst_between(self, versions: Versions, span: Span, first: float) -> WorstCase | None:
        if tracks := versions.tracks(span):
            return WorstCase.of(largest_separation([pair], self.goal) for pair in tracks)
        boxes = versions.box_tracks(span)
        return largest_separation(boxes, self.goal, first) if boxes else None

    def _nodes(self, scene: Scene, subjects: list[Subject]) -> dict[str, Node]:
        """Every prim that the selection covers, and the prototypes that its instances draw."""
        matches = expressions.evaluate(expressions.parse(self.select), scene.stage)
        nodes = _all_nodes(scene)
        # Materials count where they are bound, so a wildcard does not hold a whole library still.
        libraries = {
            path
            for path in matches.paths - matches.named
            if path in nodes and only_holds_materials(nodes[path])
        }
        copied = {part.path for each in subjects for part in each.parts if part.instance}
        return {
            path: node
            for path, node in nodes.items()
            if path in copied
            or path in matches.named
            or (matches.cover(path) and libraries.isdisjoint(lineage(path)))
        }

    def _differences(
        self, now: dict[str, Node], then: dict[str, Node], subjects: list[Subject], job: Job
    ) -> Iterator[tuple[str, Measurement]]:
        if not self._may_differ("prims"):
            for path in sorted(then.keys() - now):
                yield path, failed(path, "gone", "is in the baseline, and is now missing")
            for path in sorted(now.keys() - then):
                yield path, failed(path, "new", "is not in the baseline")
        span, common = self.compared_span(job), [path for path in now if path in then]
        measured = {at for each in subjects for x in each.parts for at in (x.path, x.instancer)}
        holders = {path.rpartition("/")[0] for path in now if now[path].prim.IsA(UsdGeom.Imageable)}
        data = DataComparison(job, span, self._may_differ)
        bound = [x for x in common if now[x].type == "GeomSubset" or now[x].prim.IsA(UsdGeom.Gprim)]
        bindings = data.of_bindings([(now[path].prim, then[path].prim) for path in bound])
        other_range = self.other_range(job)
        for path in common:
            one, other = now[path], then[path]
            factor = _unit_factor(one, other, job)
            differences = data.of_prims(one.prim, other.prim, path in measured, factor)
            if difference := bindings.get(path) or next(differences, None):
                yield path, _failure(difference, job)
            elif other_range and (has_keys(one.prim) or has_keys(other.prim)):
                yield path, failed(path, "other-range", other_range)
            is_group = one.type in _GROUPS and (path in holders or one.stop > one.start)
            # A pivot matters where it places a light, a camera, a body or unmeasured geometry.
            matters = not (is_group or path in measured) or one.prim.HasAPI(UsdPhysics.RigidBodyAPI)
            is_placed = matters and one.prim.IsA(UsdGeom.Xformable)
            if is_placed and not (found := self._compare_frames(one, other, span, job)).holds:
                yield path, found

    def _compare_frames(self, now: Node, then: Node, span: Span, job: Job) -> Measurement:
        """By whether it is shown, and by its origin and a point one metre along each axis."""
        for piece in span.split(merge((now.shown.keys, then.shown.keys))):
            if (shown := now.shown.at(piece.start)) != then.shown.at(piece.start):
                state = "visible" if shown else "invisible"
                message = f"is {state}{job.when(piece.start)}, and is not in the baseline"
                return failed(now.path, "gone", message, time=piece.start)
        poses = now.pose, then.pose
        if is_same_pose(*poses):
            return Measurement(True)
        scales = [lengths(pose.at(span.start)[:3, :3]) for pose in poses]
        if now.prim.IsA(UsdGeom.Boundable) or now.prim.HasAPI(UsdLux.LightAPI):
            # These have a size, which their scale changes.
            scales[0] = scales[1] * _unit_factor(now, then, job)
        one, other = (
            Track(np.eye(4, 3) / np.where(scale > TINY, scale, 1), pose, span)
            for scale, pose in zip(scales, poses, strict=True)
        )
        worst = largest_separation([(one, other)], self.goal)
        message = (
            f"has been moved, turned or scaled{job.when(worst.time)}: a point within 1 m of its "
            f"origin is {wording.length(worst.value)} from where it was (allowed: {self.allowed})"
        )
        return conclude_motion(
            Measurement(False, worst.value, message, code="moved"), worst, self.goal
        )


def _unit_factor(now: Node, then: Node, job: Job) -> float:
    """The ratio of the stages' units, if that is how the prim's own units have changed. Else 1."""
    factor = job.scene.meters_per_unit / job.baseline.meters_per_unit
    if factor == 1:
        return 1.0
    mine, theirs = (lengths(each.pose.at(job.span.start)[:3, :3]) for each in (now, then))
    return factor if np.allclose(mine, theirs * factor, rtol=MATRIX_ROUNDING, atol=0) else 1.0


def _all_nodes(scene: Scene) -> dict[str, Node]:
    layout = scene.layout
    if not layout.prototypes:
        return layout.nodes
    held = {path: node for each in layout.prototypes.values() for path, node in each.nodes.items()}
    return held | layout.nodes


def _is_only_undrawn(found: Measurement, now: dict[str, Node], then: dict[str, Node]) -> bool:
    """Whether a finding only says that matches draw nothing. They are compared all the same."""
    if found.code == "empty-selection":
        return bool(now or then)
    return found.code == "absent" and (found.subject in now or found.subject in then)


def _failure(difference: DataDifference, job: Job) -> Measurement:
    aspect, message, time = difference
    when = "" if time is None else job.when(time)
    message += f"{when}; restore that, or allow it with `may_differ: [{aspect}]`"
    code = "repainted" if aspect == "materials" else f"other-{aspect}"
    return Measurement(False, None, message, code=code, time=time)
