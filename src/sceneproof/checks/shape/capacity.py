"""What a vessel holds."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import Volume, limits_in_words, require_limits
from sceneproof.checks.proof import FEW_SAMPLES, Sample, prove
from sceneproof.collision.movement import stays_within
from sceneproof.geometry.arrays import lengths
from sceneproof.geometry.boxes import diagonal
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import COARSEST_WELD_SHARE, TESSELLATION_SHARE
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.placement import form_of, surface_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh

if TYPE_CHECKING:
    from sceneproof.geometry.body import Piece
    from sceneproof.geometry.capacity import Holding

_BASE_SHARE = 0.5
"""Of a vessel's outline: a smaller hole in its underside is a drain, and no missing base."""


def capacity_of(subject: Subject) -> tuple[float, "Holding"]:
    """The likeliest volume in m³, and bounds that allow for the tessellation of curved shapes."""
    from sceneproof.geometry.capacity import holding_of

    error, area = TESSELLATION_SHARE * float(np.median(np.ptp(subject.box(), axis=0))), 0.0
    error = error or TESSELLATION_SHARE * diagonal(subject.box())
    for part in subject.parts:
        if not isinstance(form_of(part, subject.time), PolygonMesh):
            mesh, points = surface_of(part, subject.time, error)
            is_curved = len(mesh.triangles) > 2 and not mesh.is_box
            area += is_curved * float(lengths(area_vectors(points[mesh.triangles])).sum())
    held = holding_of(_pieces(subject, error), subject.up_axis)
    doubt = held.doubt if held.high - held.low > area * error + _rounding(held.high) else ""
    low, high = max(held.low - area * error, 0.0), held.high + area * error
    return held.low, replace(held, low=low, high=high, doubt=doubt)


def _pieces(subject: Subject, error: float) -> list["Piece"]:
    """A base that it stands on is closed, as for any solid, but a drain in that base stays open."""
    from sceneproof.geometry.body import Piece
    from sceneproof.scene.joining import joined_parts
    from sceneproof.scene.solids import as_solid

    def plan_area(piece: Piece) -> float:
        areas = area_vectors(piece.points[piece.mesh.triangles])
        return float(np.abs(areas[:, subject.up_axis]).sum())

    found = []
    for part in joined_parts(subject.parts, subject.time):
        piece = Piece(*surface_of(part, subject.time, error))
        if (solid := as_solid(part, subject.time)) is not part:
            closed = Piece(*surface_of(solid, subject.time, error))
            cap, outline = plan_area(closed) - plan_area(piece), plan_area(closed) / 2
            piece = closed if cap >= _BASE_SHARE * outline else piece
        found.append(piece)
    return found


def _rounding(volume: float) -> float:
    return COARSEST_WELD_SHARE * volume


def keeps_capacity(subject: Subject, held: "Holding", spare: float, span: Span) -> bool:
    """Whether what it holds at the span's start changes by no more than `spare` in the span."""
    parts, up = subject.parts, subject.up_axis
    if not stays_within(parts, span, 0.0, "rigid"):
        return False
    if held.spill is None:
        return True
    # While no point moves farther than d, the level changes by no more than 2 d.
    surface = math.pi / 4 * diagonal(subject.at(span.start).box()) ** 2
    return stays_within(parts, span, spare / (2 * surface), "upright", up)


class Capacity(Check):
    """Each subject holds that much liquid before it spills, as it stands.

    - A vessel with walls, thin or thick, is filled to its lowest opening: its rim, a hole or an
      open nozzle. A hole in a sheet is shut if one plate covers it.
    - Solids within it take up room, so subtract any content that is drawn.
    - A tank that is drawn solid holds its own volume, with that of heads that have its outline
      and taper. A solid that stands flat beneath another may be a plinth.
    - It is UNKNOWN if the answer depends on solid legs and fittings, on further compartments, on
      sheets that meet without sharing edges, or on the error of curved shapes, about 0.1%.

    Over an interval it can PASS while the subject moves as one. Leave a turning agitator out.
    """

    kind, unit, measures = "capacity", "m³", "the volume of its largest compartment"
    simulates = True
    example = "select: /World/Tank, min: 2000 L"

    min: Volume | None = None
    """In m³, or with a unit such as `L`."""
    max: Volume | None = None
    """Like `min`."""

    def validate_parameters(self) -> None:
        require_limits(self.min, self.max)
        if self.min == 0 and self.max is None:
            raise ValueError("`min: 0` alone could never fail")

    def sentence(self) -> str:
        return f"{self.select} holds {self.wanted()}"

    def wanted(self) -> str:
        return limits_in_words(self.min, self.max, wording.volume)

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        def sample_at(time: float, _: Collection[str]) -> dict[str, Sample]:
            if not (posed := subject.at(time)).parts:
                return {}
            volume, held = capacity_of(posed)
            lasts = partial(keeps_capacity, subject, held, self._spare(held.low, held.high))
            return {subject.path: Sample(self.completed(self._judged(volume, held), posed), lasts)}

        parts = subject.parts
        return prove(sample_at, {subject.path: parts}, parts, job.span, FEW_SAMPLES)[0]

    def _spare(self, low: float, high: float) -> float:
        over = math.inf if self.min is None else low - self.min + _rounding(self.min)
        return min(over, math.inf if self.max is None else self.max + _rounding(self.max) - high)

    def _judged(self, volume: float, held: "Holding") -> Measurement:
        spill = held.spill if held.low > 0 else None
        where = "" if spill is None else f" before it spills at {wording.point(spill)}"
        found = Measurement(
            self._spare(held.low, held.high) >= 0,
            volume,
            f"holds {wording.volume(volume)}{where} (wanted: {self.wanted()})",
            -self._spare(volume, volume),
            code="wrong-capacity",
            place=held.spill,
        )
        if found.holds or self._spare(held.high, held.low) < 0:
            return found
        why = f"{held.doubt}; select only its shell, drawn as one" if held.doubt else ""
        message = (
            f"holds between {wording.volume(held.low)} and {wording.volume(held.high)} (wanted: "
            f"{self.wanted()}), since {why or 'its curved surfaces are tessellated; allow 0.2%'}"
        )
        return found.doubted("near-limit", message)
