"""Subjects that must be left alone."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pxr import UsdGeom

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.baseline.base import BaselineCheck
from sceneproof.checks.baseline.versions import Versions, corresponding, largest
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, as_point, failed, status_of
from sceneproof.checks.parameters import within
from sceneproof.geometry.motion.track import lengths
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Mesh

if TYPE_CHECKING:
    pass


class Unchanged(BaselineCheck):
    """Each subject has the place, shape and material that it has in the baseline."""

    kind, measures = "unchanged", "the largest move"
    example = "select: /World/* - /World/Tray"

    def sentence(self) -> str:
        tolerance = wording.length(self.tolerance)
        return (
            f"{self.select} keeps the place, shape and material of the baseline within {tolerance}"
        )

    def judge(self, versions: Versions, job: Job) -> Observation:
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
            move, place = largest(offsets, points[0])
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


def _repainted(versions: Versions, job: Job) -> str | None:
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
        same_faces = not isinstance(pairs, str) and corresponding(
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
