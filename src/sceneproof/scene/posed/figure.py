"""All that a subject shows through a span in which nothing of it appears or vanishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.posed.clumps import Clump, clumps_of, joined, switches
from sceneproof.scene.shapes import Mesh


class Figure:
    def __init__(self, clumps: list[Clump], span: Span) -> None:
        self.clumps, self.span = clumps, span

    @cached_property
    def main(self) -> Clump:
        """The largest."""
        return max(self.clumps, key=lambda clump: clump.size)

    @cached_property
    def hulls(self) -> list[Track]:
        return [clump.hull() for clump in self.clumps]

    @cached_property
    def keys(self) -> Floats:
        return merge(hull.keys for hull in self.hulls)

    @cached_property
    def size(self) -> int:
        """About how many points one of its boxes is worked out from."""
        forms = (form_of(part, self.span.start) for clump in self.clumps for part in clump.parts)
        return sum(len(form.points) if isinstance(form, Mesh) else 8 for form in forms)

    def boxes(self, times: Floats, before: bool = False) -> Floats:
        return reduce(joined, (clump.boxes(times, before) for clump in self.clumps))

    def centres(self, times: Floats, before: bool = False) -> Floats:
        return np.asarray(self.boxes(times, before).mean(axis=1))

    def stray(self, starts: Floats, ends: Floats) -> Floats:
        """How far a side of its box can pass outside the line between its ends, in each piece."""
        return np.asarray(np.max([hull.stray(starts, ends) for hull in self.hulls], axis=0))

    def sag(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 2, 3): how far each side can fall inside that line.

        Were the points to go straight, a side would be convex in time, and such a curve is
        nowhere more than twice as far from its chord as it is halfway.
        """
        halfway = reduce(joined, (clump.chord_boxes(starts, ends) for clump in self.clumps))
        chord = (self.boxes(starts) + self.boxes(ends, True)) / 2
        return np.asarray(2 * np.abs(chord - halfway) + self.stray(starts, ends)[:, None, None])

    def centre_stray(self, starts: Floats, ends: Floats) -> Floats:
        """(k, 3): how far its box's centre can be from the line between its ends."""
        stray = self.stray(starts, ends)[:, None]
        return np.asarray((self.sag(starts, ends).max(axis=1) + stray) / 2)


def figures_of(parts: Sequence[Part], span: Span, error: float) -> Iterator[Figure]:
    """One for each stretch in which any of the parts is shown, in order."""
    for stretch in span.split(switches(parts)):
        if clumps := clumps_of(parts, stretch, error):
            yield Figure(clumps, stretch)
