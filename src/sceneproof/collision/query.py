"""The input of a pairwise query: which groups of parts are tested against which, and when."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from sceneproof.collision.broad_phase import NO_SUBJECT, BroadPhase
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Flags, Ints
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import box_gaps, diagonal, union
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import COARSEST_TESSELLATION, FINEST_TESSELLATION
from sceneproof.scene.bodies import body_of
from sceneproof.scene.joining import Joined, join, joined_parts
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.solids import members_of


class PairQuery:
    """Every subject against every target through a span. Both are known by their indices.

    A subject is never tested against its own parts, even where a target contains them.
    """

    def __init__(
        self,
        subjects: Sequence[Sequence[Part]],
        targets: Sequence[Sequence[Part]],
        span: Span,
        subject_of: Mapping[Part, int] | None = None,
    ) -> None:
        """`subject_of` says which parts count as a subject's own, if not those that it lists."""
        self.subjects, self.targets, self.span = subjects, targets, span
        if subject_of is None:
            subject_of = {part: index for index, parts in enumerate(subjects) for part in parts}
        self.subject_of = subject_of

    def broad_phases(self, error: float) -> tuple[BroadPhase, BroadPhase]:
        """Of the subjects and of the targets, with curved surfaces true to `error` metres."""
        subjects, targets = self._solids
        of_targets = BroadPhase(targets, self.span, error, self.subject_of)
        if targets is subjects:
            return of_targets, of_targets
        return BroadPhase(subjects, self.span, error), of_targets

    def fused(self) -> "PairQuery":
        """The same query, in which subjects that are the faces of one solid give way to it."""
        return PairQuery(*self._joined(fuse=True), self.span, self.subject_of)

    def posed(
        self, subject: int, target: int, time: float, error: float, reach: float
    ) -> "PosedPair":
        subjects, targets = self._solids
        theirs = [part for part in targets[target] if self.subject_of.get(part) != subject]
        return PosedPair(subjects[subject], theirs, time, error, reach)

    @cached_property
    def _solids(self) -> tuple[Joined, Joined]:
        return self._joined(fuse=False)

    def _joined(self, fuse: bool) -> tuple[Joined, Joined]:
        targets = join(self.targets, self.span.start, self.subject_of, fuse)
        if self.targets is self.subjects:
            return targets, targets
        return join(self.subjects, self.span.start, fuse=fuse), targets

    def target_parts(self, subject: int, target: int) -> list[Part]:
        """The target's parts, without the subject's own."""
        return [part for part in self.targets[target] if self.subject_of.get(part) != subject]

    def span_of(self, subject: int, target: int) -> Span:
        """The whole span if either changes, or else only its first moment."""
        moves = any(part.changes for part in (*self.subjects[subject], *self.targets[target]))
        return self.span if moves else Span(self.span.start, self.span.start)

    def once(self, subjects: Ints, targets: Ints) -> Flags:
        """A pair filter: false for the second time that a pair comes up, the other way round."""
        same = self._as_subject[targets]
        return np.asarray((same == NO_SUBJECT) | (same > subjects) | ~self._is_target[subjects])

    def is_mutual(self, subject: int, target: int) -> bool:
        """Whether each of the two is both a subject and a target."""
        return bool(self._as_subject[target] != NO_SUBJECT and self._is_target[subject])

    @cached_property
    def _as_subject(self) -> Ints:
        """For each target, the subject that has the same parts."""
        subjects, (mine, theirs) = [], self._solids
        for parts in theirs:
            subject = self.subject_of.get(parts[0], NO_SUBJECT) if parts else NO_SUBJECT
            is_same = subject != NO_SUBJECT and _are_same(mine[subject], parts)
            subjects.append(subject if is_same else NO_SUBJECT)
        return np.array(subjects, np.int64)

    @cached_property
    def _is_target(self) -> Flags:
        return np.isin(np.arange(len(self.subjects)), self._as_subject)


def _are_same(parts: Sequence[Part], others: Sequence[Part]) -> bool:
    return parts is others or list(map(members_of, parts)) == list(map(members_of, others))


class PosedPair:
    """A subject (`one`) and a target (`other`) as bodies at one moment.

    `mine` and `theirs` begin with the part behind each piece of those bodies. For a solid of
    several meshes, that is the one nearest to the other body.
    """

    def __init__(
        self, mine: Sequence[Part], theirs: Sequence[Part], time: float, error: float, reach: float
    ) -> None:
        """Of a large target it takes the parts that a move of the subject's size could reach."""
        shown = [[part for part in parts if part.shown.at(time)] for parts in (mine, theirs)]
        self._time, self._error = time, error
        self._mine, self._theirs = (joined_parts(parts, time) for parts in shown)
        self.target_has_many_parts = sum(len(members_of(part)) for part in shown[1]) > 1
        if self._mine and len(self._theirs) > 1:
            box = union(boxes_of(self._mine, time))
            gaps = box_gaps(boxes_of(self._theirs, time), box)
            near = gaps <= gaps.min() + 2 * reach + diagonal(box)
            self._theirs = [part for part, kept in zip(self._theirs, near, strict=True) if kept]
        snapshot = Snapshot(Joined([self._mine, self._theirs]), time, error)
        self.one = snapshot.body(snapshot.members(0))
        self.other = snapshot.body(snapshot.members(1))

    @property
    def has_both(self) -> bool:
        return bool(self._mine and self._theirs)

    @cached_property
    def mine(self) -> list[Part]:
        return self._named(self._mine, self.other)

    @cached_property
    def theirs(self) -> list[Part]:
        return self._named(self._theirs, self.one)

    def _named(self, parts: Sequence[Part], other: Body) -> list[Part]:
        named, rest = [], []
        for members in map(members_of, parts):
            gap = nearest(body_of(members, self._time, self._error), other) if members[1:] else None
            named.append(members[gap.piece_a if gap else 0])
            rest += [part for part in members if part is not named[-1]]
        return named + rest


def tessellation_error(tolerance: float) -> float:
    """How near a curved shape's triangles must lie to its surface, for a query's tolerance."""
    return min(max(tolerance / 10, FINEST_TESSELLATION), COARSEST_TESSELLATION)
