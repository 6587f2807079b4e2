"""Subjects that must keep the shape that they have in the baseline."""

from __future__ import annotations

from typing import Literal

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.baseline.base import BaselineCheck, largest_separation
from sceneproof.checks.baseline.versions import Versions, largest_offset
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed
from sceneproof.checks.parameters import within
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform, union
from sceneproof.geometry.motion.pose import Chain, Pose, relative_poses
from sceneproof.geometry.motion.steps import translations
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.registration import rigid_fit
from sceneproof.geometry.search.worst_case import WorstCase
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of


class SameShape(BaselineCheck):
    """Each subject has the shape that it has in the baseline, wherever it now is.

    Subjects are matched by path, and compared at every moment. One that only the scene or only the
    baseline has FAILs. Without a baseline, or with one that lacks a layer, the row is UNKNOWN.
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
        when = job.when(versions.time) if versions.time else ""
        message = (
            f"departs from its shape in the baseline by {wording.length(deviation)} near "
            f"{wording.point(place)}{when} (allowed: {self.allowed}){hint}"
        )
        holds = within(deviation, self.tolerance)
        mine, theirs = (
            [part.name for part in side if part.shape.states_no_scheme]
            for side in (versions.now, versions.then)
        )
        if holds and len(mine) != len(theirs):
            names = wording.listing(sorted({*mine} ^ {*theirs}) or mine)
            message = (
                f"states a subdivisionScheme in only one of the scene and the baseline ({names}), "
                "so USD draws another shape; state the same in both"
            )
            return Measurement(None, deviation, message, code="no-scheme")
        return Measurement(holds, deviation, message, code="reshaped", place=place)

    def is_animated(self, parts: list[Part]) -> bool:
        chains = {part.pose.chain for part in parts}
        stretches = any(chain.rigid_tail < len(chain.steps) for chain in chains)
        return len(chains) > 1 or stretches or any(part.shape.deforms for part in parts)

    def worst_between(self, versions: Versions, span: Span, first: float) -> WorstCase | None:
        boxes, tracks = versions.box_tracks(span), versions.tracks(span)
        if boxes and self.allow == "rigid":
            return WorstCase(first, span.start, first)
        proofs = [(boxes, first)] if boxes else []
        proofs += [(tracks, 0.0)] if tracks else []
        found = None
        for pairs, besides in proofs:
            found = largest_separation(pairs, self.goal, besides, centred=True)
            if found.bound <= self.goal.limit:
                return found
        if tracks and self.allow == "rigid":
            return self._worst_on_board(versions, span)
        return found

    def _worst_on_board(self, versions: Versions, span: Span) -> WorstCase | None:
        """Each version is seen from its largest part, and the two are aligned at the start."""
        pairs = versions.pairs
        assert not isinstance(pairs, str)
        sizes = lengths(np.ptp(boxes_of([part for part, _ in pairs], span.start), axis=1))
        main = pairs[int(sizes.argmax())]

        def views(parts: list[Part], seat: Part) -> dict[Chain, Pose]:
            return {x.pose.chain: relative_poses(x.pose.chain, seat.pose.chain)[0] for x in parts}

        mine, theirs = views(versions.now, main[0]), views(versions.then, main[1])
        tracks, start = versions.tracks(span, mine, theirs) or [], np.array([span.start])
        now, then = (
            np.vstack([each.at(start)[0] for each in side]) for side in zip(*tracks, strict=True)
        )
        move = Pose(rigid_fit(then, now))
        aligned = versions.tracks(
            span, mine, {key: view.then(move) for key, view in theirs.items()}
        )
        return largest_separation(aligned, self.goal) if aligned else None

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
