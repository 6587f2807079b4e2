"""Subjects that must be left alone."""

from __future__ import annotations

from typing import Any

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.baseline.base import BaselineCheck, Versions, corresponding, largest_offset
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed
from sceneproof.checks.parameters import within
from sceneproof.checks.sampling import left_limits
from sceneproof.geometry.arrays import lengths
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.geometry.tolerances import FINEST_COMPARISON
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh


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
