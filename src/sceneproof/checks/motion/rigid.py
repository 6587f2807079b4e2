"""Subjects that must keep their shape."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import (
    MotionCheck,
    conclude_motion,
    plot_span,
    refined,
    topology_doubt,
)
from sceneproof.checks.outcome import Measurement, worst_of
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.checks.proof import curve_of
from sceneproof.collision.rigid_groups import RigidGroup, grouped_by_motion, moving_points_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import relative_poses
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import MovingPoints
from sceneproof.geometry.search.strain import Strain, strain_of
from sceneproof.geometry.search.worst_case import WorstCase
from sceneproof.geometry.tolerances import JUST_BEFORE, PRECISION_SHARE
from sceneproof.scene.flipbook import join_swaps
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.selection import Grain, Subject
from sceneproof.scene.shapes import Surface


class Rigid(MotionCheck, ToleranceCheck):
    """No distance between a subject's points changes.

    USD blends matrices and points in straight lines, so a part that is baked to either shrinks
    a little between its keys as it turns. That counts.

    On a mesh of over 64 points, a change just under the tolerance may be UNKNOWN. It compares one
    moment with another, so with `at` it is UNKNOWN.
    """

    kind, measures, compares_moments = "rigid", "a distance's largest minus its least", True
    example, follows_swaps = "select: /World/Arm/Link", True

    tolerance: Length = MILLIMETRE
    """How much any distance may change."""

    def grain(self) -> Grain:
        return "things"

    def sentence(self) -> str:
        return f"{self.select} keeps its shape within {self.allowed}"

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        subject = replace(subject, parts=join_swaps(subject.parts))
        return worst_of(self._measure_spans(subject, job))

    def _measure_spans(self, subject: Subject, job: Job) -> Iterator[Measurement]:
        shapes = (part.shape for part in subject.parts if isinstance(part.shape, Surface))
        spans = job.span.split(merge(shape.breaks for shape in shapes))
        if doubt := topology_doubt(subject, job.span):
            yield doubt
        # A mesh that only vanishes and comes back is still held against its earlier self.
        for span in spans if doubt or not _same_points(subject.parts, spans) else [job.span]:
            if parts := [part for part in subject.parts if part.shown.ever(span)]:
                yield self._measure_span(subject.path, parts, span)

    def _measure_span(self, name: str, parts: list[Part], span: Span) -> Measurement:
        groups = [RigidGroup(group, span, MILLIMETRE) for group in grouped_by_motion(parts)]
        frames = [group.world for group in groups]
        if all(frame.moves for frame in frames):
            main = groups[0] if len(groups) == 1 else max(groups, key=lambda group: group.size)
            frames = [relative_poses(frame.chain, main.world.chain)[0] for frame in frames]
        deforms = any(group.deforms for group in groups)
        if span.is_moment or not (deforms or any(frame.moves for frame in frames)):
            return Measurement(True, 0.0)
        groups, goal = [refined(group) for group in groups], self.goal
        clouds = list(map(moving_points_of, groups, frames))
        strain = strain_of(clouds, [group.parts[0].shown for group in groups], span, goal.limit)
        if strain.bound <= goal.limit:
            return Measurement(True, strain.change)
        failure = self._failure(name, groups, strain)
        worst = WorstCase(strain.change, failure.time or 0.0, strain.bound)
        return conclude_motion(failure, worst, goal)

    def _failure(self, name: str, groups: list[RigidGroup], strain: Strain) -> Measurement:
        clouds, span = [moving_points_of(group) for group in groups], groups[0].span
        firsts = np.cumsum([0, *(cloud.count for cloud in clouds)])
        indices = np.searchsorted(firsts, strain.points, side="right") - 1
        pair = list(zip(indices.tolist(), (strain.points - firsts[indices]).tolist(), strict=True))

        def ends(time: float) -> list[Floats]:
            return [clouds[index].at(time)[point] for index, point in pair]

        def distance(time: float) -> float | None:
            is_shown = all(groups[index].parts[0].shown.at(time) for index, _ in pair)
            return math.dist(*ends(time)) if is_shown else None

        # An extreme that equals the starting length is dated to the start, so that a link that
        # shrinks and recovers is said to shorten.
        first, tie = distance(span.start), PRECISION_SHARE * strain.change
        extremes = (strain.greatest, strain.greatest_at), (strain.least, strain.least_at)
        (then, was), (time, now) = sorted(
            (span.start if first is not None and abs(size - first) < tie else when, size)
            for size, when in extremes
        )
        owners = {groups[index].part_of(point).name for index, point in pair}
        owned = wording.listing(sorted(owners))
        where = "of its points" if owners == {name} else f"points of {owned}"
        message = (
            f"{'shortens' if now < was else 'lengthens'} by {wording.length(strain.change)}: two "
            f"{where} are {wording.length(was)} apart at {wording.seconds(round(then, 4))} and "
            f"{wording.length(now)} at {wording.seconds(round(time, 4))}; wanted: {self.wanted()}"
        )
        if now < was and _lies_between_keys(time, clouds):
            message += "; that is between its keys, so key it more often, or turn it by a rotate op"
        one, other = ends(time)
        limits = max(was - self.tolerance, 0.0), was + self.tolerance
        return Measurement(
            False,
            strain.change,
            message,
            code="deforms",
            place=(one + other) / 2,
            segment=(one, other),
            curve=curve_of("distance between the two points", distance, plot_span(span), *limits),
            time=time,
        )


def _lies_between_keys(time: float, clouds: list[MovingPoints]) -> bool:
    """Whether one linearly interpolated thing is between keys, where a baked turn shrinks."""
    track = clouds[0].track
    is_straight = len(clouds) == 1 and not track.rates.acceleration.any()
    return is_straight and bool(np.abs(track.grid - time).min() > 2 * JUST_BEFORE)


def _same_points(parts: list[Part], spans: list[Span]) -> bool:
    """Whether each part has as many points in every span, shown there or not."""
    return len(spans) == 1 or all(
        len({len(form_of(part, span.start).cage.points_at(span.start)) for span in spans}) == 1
        for part in parts
    )
