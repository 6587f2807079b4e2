"""Subjects that must keep their shape."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import MotionCheck, at
from sceneproof.checks.outcome import Observation, as_point, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.checks.proof import at_most, concluded
from sceneproof.geometry.motion.pose import seen_from
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.search.goal import Worst
from sceneproof.geometry.search.strain import strain_of
from sceneproof.scene.layout import Part
from sceneproof.scene.posed.clumps import Clump, alike
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface

_CURVE_ERROR = 2 * MILLIMETRE
"""Coarse triangles will do: a change of distance is a share of the distance."""


class Rigid(MotionCheck):
    """No distance between a subject's points changes."""

    kind, measures = "rigid", "a distance's largest minus its least"

    tolerance: Length = MILLIMETRE

    def sentence(self) -> str:
        return f"{self.select} keeps its shape within {wording.length(self.tolerance)}"

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def measure(self, subject: Subject, job: Job) -> Observation:
        return worst_of(self._observe(subject, job))

    def _observe(self, subject: Subject, job: Job) -> Iterator[Observation]:
        shapes = (part.shape for part in subject.parts if isinstance(part.shape, Surface))
        spans = job.span.split(merge(shape.breaks for shape in shapes))
        if len(spans) > 1:
            when = wording.seconds(spans[1].start)
            message = f"has other points from {when} on, so no distance can be followed throughout"
            yield undecided(subject.name, "new-points", message)
        for span in spans:
            if parts := [part for part in subject.parts if part.shown.ever(span)]:
                yield self._through(subject.name, parts, span)

    def _through(self, name: str, parts: list[Part], span: Span) -> Observation:
        clumps = [Clump(group, span, _CURVE_ERROR) for group in alike(parts)]
        main = max(clumps, key=lambda clump: clump.size).world.chain
        frames = [seen_from(clump.world.chain, main)[0] for clump in clumps]
        if not all(clump.world.moves for clump in clumps):
            frames = [clump.world for clump in clumps]
        tracks = [clump.track(frame) for clump, frame in zip(clumps, frames, strict=True)]
        if span.is_moment or not any(track.moves for track in tracks):
            return Observation(name, Status.PASS, measured=0.0)
        goal = at_most(self.tolerance)
        strain = strain_of(tracks, [clump.parts[0].shown for clump in clumps], span, goal.limit)
        shortens = strain.greatest_at <= strain.least_at
        time = strain.least_at if shortens else strain.greatest_at
        starts = np.cumsum([0, *(track.count for track in tracks)])
        ends = []
        for point in strain.points:
            index = int(np.searchsorted(starts, point, side="right")) - 1
            clump, own = clumps[index], point - int(starts[index])
            ends.append((clump.part_of(own).name, at(clump.track(), time)[own]))
        lengths = [(strain.greatest, strain.greatest_at), (strain.least, strain.least_at)]
        was, now = (
            f"{wording.length(size)} at {wording.seconds(round(when, 4))}"
            for size, when in (lengths if shortens else lengths[::-1])
        )
        within = wording.listing(sorted({part for part, _ in ends} - {name}))
        message = (
            f"{'shortens' if shortens else 'lengthens'} by {wording.length(strain.change)}: "
            f"a span{' across ' + within if within else ''} is {was} and {now}"
        )
        place = as_point((ends[0][1] + ends[1][1]) / 2)
        change = float(strain.change)
        seen = Observation(
            name, Status.FAIL, message, "deforms", change, change, time=float(time), place=place
        )
        return concluded(seen, Worst(change, float(time), strain.bound), goal)
