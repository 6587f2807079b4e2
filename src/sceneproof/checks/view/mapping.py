"""Whether a texture lands on its surface once, upright and unmirrored."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.basics.wording import percent
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed, undecided, worst_of
from sceneproof.checks.parameters import AngleSize, Direction, Number, within
from sceneproof.checks.view.base import ViewCheck, ViewedSubject, ViewParameter
from sceneproof.checks.view.sight_lines import SightLines
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import EDGE_ON, NO_UV_AREA, SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.render.texture_mapping import TexturedFaces

Share = Annotated[Number, Field(ge=0, lt=1)]
Fault = tuple[str, str]
"""A code, and its part of the message."""
_UV_ANGLE_ROUNDING = 1e-3
"""Degrees."""
_LEVEL = 0.05
"""A face that is nearer than this (in radians) to level has no uphill."""


class TextureFit(ViewCheck):
    """Each subject's base-colour texture fills its faces once, whole, upright and unmirrored.

    It reads the UVs after their transforms, not the image: a picture that is mirrored in its file
    passes. It suits labels, signs and screens, and fails an atlas or a tiling pattern. Give a
    `view` for a box or a two-sided sign. UDIM sets and unreadable materials are UNKNOWN. A
    failure's code says that the picture is:

    - `repeated`, `shifted`: on the faces more than once, or wrapped round their edge.
    - `cropped`, `margin`: partly cut off, or short of the faces' edges.
    - `smeared`: on faces whose UVs have no area.
    - `mirrored`, `turned`: mirrored, or turned from `up` by more than `angle`.
    - `stretched`: out of proportion by more than `stretch`.
    - `no-texture`, `no-mapping`: not bound; or missing, or without UVs.
    """

    kind, measures = "texture_fit", "how many times the picture lands"
    example = "select: /World/Label, view: {from: front}"

    view: ViewParameter | None = None
    """Judge only the faces seen from there, on the side that is seen. By default every face is
    judged, on the side that its winding makes its front."""
    up: Direction | None = None
    """The world axis that the picture's top points along. By default uphill, or on a level face
    away from a viewer at the front."""
    angle: AngleSize = 5.0
    """How far the picture may be turned."""
    tolerance: Share = 0.02
    """The share of the picture that may be cut off or repeated, and of the faces that may stray."""
    stretch: Annotated[Number, Field(ge=0)] | None = None
    """How far the picture's proportions may change, as a share. By default any."""

    def sentence(self) -> str:
        where = f" {self.view.phrase}" if self.view else ""
        shape = "" if self.stretch is None else f", stretched by at most {percent(self.stretch)}"
        return f"The texture of {self.select} lands once, upright and unmirrored{where}{shape}"

    def wanted(self) -> str:
        return f"1 ± {self.tolerance:g}"

    def involved(self, subjects: list[Subject], job: Job) -> list[Part]:
        return [part for subject in subjects for part in subject.parts]

    def lasts(self, viewed: ViewedSubject, lines: SightLines, span: Span) -> bool:
        """A turn about the up axis matters only to a view, and to a picture that lies level."""
        from sceneproof.render.texture_mapping import textured_faces

        if lines.is_steady(span, "translation"):
            return True
        up, faces = viewed.job.scene.up, textured_faces(viewed.snapshot, viewed.subject.parts, None)
        if self.up:
            may_turn = self.up[1] == wording.AXES[up]
        else:
            may_turn = all(np.abs(each.normals[:, up]).max() <= np.cos(_LEVEL) for each in faces)
        return (
            may_turn and (not self.view or self.view.is_camera) and lines.is_steady(span, "upright")
        )

    def measure_view(self, viewed: ViewedSubject) -> Measurement:
        from sceneproof.render.kernels.surfaces import COLOR
        from sceneproof.render.texture_mapping import textured_faces

        snapshot, name = viewed.snapshot, viewed.subject.path
        unmapped = [
            failed(name, "no-mapping", f"has {each.what}. Supply it")
            if each.certain
            else undecided(name, "unreadable-shader", f"has {each.what}. Judge it with an `ask`")
            for part in viewed.subject.parts
            for each in snapshot.bindings_of(part).fallbacks
            if each.channel == COLOR and not each.wraps
        ]
        if unmapped:
            return worst_of(unmapped)
        camera = viewed.camera(self.view) if self.view else None
        textured = textured_faces(snapshot, viewed.subject.parts, camera)
        if not textured:
            faces = f"the faces seen {self.view.phrase}" if self.view else "any face"
            return failed(name, "no-texture", f"has no base-colour texture on {faces}. Bind one")
        return worst_of(self._measure_faces(each, viewed) for each in textured)

    def _measure_faces(self, found: TexturedFaces, viewed: ViewedSubject) -> Measurement:
        name, where = viewed.subject.path, f" {self.view.phrase}" if self.view else ""
        if found.tiled:
            message = f"has a set of tiles, {found.name}, not one picture. Judge it with an `ask`"
            return undecided(name, "tiles", message)
        times, faults = found.times, [*self._coverage(found)]
        if times > SLACK:
            faults += self._orientation(found, viewed.job.scene.up)
        place = np.average(found.corners.mean(axis=1), axis=0, weights=found.areas)
        passed = Measurement(True, round(times, 3), badness=abs(times - 1), place=place)
        if not faults:
            return passed
        reasons = ", and ".join(why for _, why in faults)
        message = f"has {found.name}{where}{viewed.subject.when} {reasons}"
        return replace(passed, holds=False, code=faults[0][0], message=message)

    def _coverage(self, found: TexturedFaces) -> list[Fault]:
        low, high = found.uvs.min(axis=(0, 1)), found.uvs.max(axis=(0, 1))
        spans = " and ".join(
            f"{axis} from {wording.number(a, 3)} to {wording.number(b, 3)}"
            for axis, a, b in zip("uv", low, high, strict=True)
        )
        spans = f"(its UVs run {spans}; make both 0 to 1)"
        if (beyond := found.share_beyond(self.tolerance / 2)) > 0:
            if not found.repeats_beyond(self.tolerance / 2):
                return [("margin", f"short of the edges of {percent(beyond)} of its faces {spans}")]
            if found.times > 1 + self.tolerance:
                return [("repeated", f"repeated {wording.number(found.times, 3)} times {spans}")]
            return [("shifted", f"shifted, so that it wraps round {spans}")]
        if found.times > 1 + self.tolerance:
            hint = "" if self.view else "; if that is once on each side, give a `view`"
            times = wording.number(found.times, 3)
            return [("repeated", f"repeated {times} times (its faces share UVs{hint})")]
        if (shown := found.share_shown()) < 1 - self.tolerance:
            return [("cropped", f"cropped to {percent(shown)} of the picture {spans}")]
        flat = found.areas[np.abs(found.uv_areas) < NO_UV_AREA].sum() / found.areas.sum()
        if flat > self.tolerance:
            hint = "give them a plain material" + ("" if self.view else ", or give a `view`")
            return [("smeared", f"smeared over {percent(flat)} of its faces ({hint})")]
        return []

    def _orientation(self, found: TexturedFaces, up_axis: int) -> list[Fault]:
        weights = np.where(np.abs(found.uv_areas) < NO_UV_AREA, 0, found.areas)
        weights = weights / (weights.sum() or 1)
        across, rising = found.gradients()
        normals, faults = found.normals, []
        backwards = np.vecdot(np.cross(across, rising), normals) < 0
        if (mirrored := float(weights[backwards].sum())) > self.tolerance:
            some = "" if mirrored > 1 - self.tolerance else f" on {percent(mirrored)} of its faces"
            side = "" if self.view else ", or the winding if its front faces the wrong way"
            faults.append(("mirrored", f"mirrored{some} (reverse one direction of its UVs{side})"))
        uphill = self._uphill(normals, up_axis)
        sines = np.vecdot(np.cross(uphill, rising), normals)
        turns = np.degrees(np.arctan2(sines, np.vecdot(uphill, rising)))
        turns[~uphill.any(axis=1)] = 90
        turned_share = weights * (np.abs(turns) > self.angle + _UV_ANGLE_ROUNDING)
        if (turned := float(turned_share.sum())) > self.tolerance:
            turn = float(turns[turned_share.argmax()])
            sense = "anticlockwise" if turn > 0 else "clockwise"
            how = f"turned {wording.degrees(round(abs(turn), 1))} {sense}"
            how = "upside down" if abs(turn) > 175 else how
            some = f" on {percent(turned)} of its faces" if turned < 0.98 else ""
            faults.append(("turned", f"{how}{some} (turn its UVs, or say which way is `up`)"))
        if self.stretch is not None:
            wide, tall = (weights @ np.linalg.norm(each, axis=1) for each in (across, rising))
            columns, rows = found.size
            ratio = float(wide / tall * rows / columns)
            if not within(off := max(ratio, 1 / ratio) - 1, self.stretch):
                shape = f"{percent(off)} too {'wide' if ratio > 1 else 'tall'}"
                faults.append(("stretched", f"{shape} for its {columns} × {rows} pixels"))
        return faults

    def _uphill(self, normals: Floats, up_axis: int) -> Floats:
        """The direction along each face that the picture's top should take.

        It is zero where a face is square to the axis that was asked for.
        """
        if self.up:
            wanted = np.eye(3)["xyz".index(self.up[1])] * (1 if self.up[0] == "+" else -1)
            directions = np.broadcast_to(wanted, normals.shape)
        else:
            # As the top and bottom views show a level face.
            rear = np.array([0.0, 1, 0] if up_axis == 2 else [0.0, 0, -1])
            rises = normals[:, up_axis, None]
            directions = np.where(np.abs(rises) > np.cos(_LEVEL), rear * rises, np.eye(3)[up_axis])
        along: Floats = directions - normals * np.vecdot(directions, normals)[:, None]
        along[np.linalg.norm(along, axis=1) < EDGE_ON] = 0
        return along
