"""The frame of a thing, taken from its geometry: what moves as one, and which of it is the bulk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.base import Check, missing_from
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import Separation, inverse_at, topology_doubt, triangles_of
from sceneproof.checks.outcome import Measurement, Settled, worst_of
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.collision.rigid_groups import RigidGroup, rigid_groups_of
from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.boxes import box_gaps, box_of, corners, transform, union
from sceneproof.geometry.motion.fitting import AffineFit, Fitted, rigid_pieces
from sceneproof.geometry.motion.pose import IDENTITY, Chain, Pose, relative_poses
from sceneproof.geometry.motion.steps import translations
from sceneproof.geometry.motion.timeline import ALWAYS, Span, grid
from sceneproof.geometry.motion.track import MovingPoints, Track
from sceneproof.geometry.proximity import nearest_point
from sceneproof.geometry.tolerances import INSTANT, SLACK
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.flipbook import join_swaps
from sceneproof.scene.frames import POINT
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Selection, Subject
from sceneproof.scene.shapes import Surface, Unmeasurable

_BULK = 0.75
"""The share of a thing's area that speaks for all of it."""
_MINOR = 1 / 3
"""A mover with less than this share of the largest one's area may go its own way."""
_BODY_SHARE, _BODY_LEAD = 1 / 3, 1.5
"""A body that carries the rest needs this share of the area, and this factor over any of it."""
_DISSENT = 0.05
"""Parts with this share of the area between them are too much for the bulk to speak for."""
_SPECK = 0.1
"""A mover with less than this share of the largest one's area cannot stand for the thing."""
_MOST_POSES = 16
_PATCH = 8
"""The triangles nearest to a point whose motion it shares, where a surface bends."""


@dataclass(eq=False)
class Mover:
    """Geometry that moves as one: the parts under one transform, or a piece of a deforming one."""

    groups: list[RigidGroup]
    """One for each stretch of time in which some of its parts are shown."""
    chain: Chain
    """From its frame to the world."""
    patch: "_Patch | None" = None
    """Where it is a piece of a deforming part."""
    doubt: Measurement | None = None
    """Why it has no frame."""

    @property
    def name(self) -> str:
        return ("a piece of " if self.patch and self.patch.is_piece else "") + self.part.name

    @property
    def part(self) -> Part:
        return self.groups[0].parts[0]

    @cached_property
    def runs(self) -> list[RigidGroup]:
        """Spans that overlap are joined, so a lamp blinking on a door does not split its motion."""
        runs: list[list[RigidGroup]] = []
        end = -1.0
        for group in sorted(self.groups, key=lambda group: group.span.start):
            if group.span.start > end + INSTANT:
                runs.append([])
            runs[-1].append(group)
            end = max(end, group.span.end)
        return [run[0] if len(run) == 1 else _whole(run) for run in runs]

    @cached_property
    def box(self) -> Floats:
        """In its frame."""
        if self.patch:
            return box_of(self.patch.points[self.patch.triangles.ravel()])
        return union(np.array([group.box for group in self.groups]))

    @cached_property
    def weight(self) -> float:
        """Its area, times the time for which it is shown. Folds and hidden layers add nothing."""
        total = 0.0
        for group in self.groups:
            if self.patch:
                faces = self.patch.points[self.patch.triangles]
            else:
                faces = group.points[triangles_of(group)]
            span, sides = group.span, np.diag(np.ptp(faces.reshape(-1, 3), axis=0))
            frame = group.world.at((span.start + span.end) / 2)[:3, :3]
            of_box = 2 * lengths(np.cross(sides @ frame, np.roll(sides, 1, axis=0) @ frame)).sum()
            area = min(lengths(area_vectors(faces @ frame)).sum(), of_box)
            total += float(area) * max(span.end - span.start, INSTANT)
        return total

    def gap_to(self, points: Floats, time: float) -> float:
        """From its box to the box around points in the world, both along its own axes.

        To a single point it is from its surface, since a wheel's box holds all that is within it.
        """
        if len(points) == 1 and not (self.patch or self.doubt):
            meshes = [(transform(x.points, x.world.at(time)), triangles_of(x)) for x in self.groups]
            return float(lengths(nearest_point(meshes, points[0]) - points[0]))
        matrix = self.chain.at(time)
        own = box_of(transform(points, np.asarray(np.linalg.pinv(matrix), np.float64)))
        apart = np.maximum(self.box[0] - own[1], own[0] - self.box[1]).clip(0)
        in_world = box_gaps(box_of(transform(corners(self.box), matrix)), box_of(points))
        return float(max(lengths(apart @ matrix[:3, :3]), in_world))

    def around(self, point: Floats, time: float) -> "Mover":
        """Where its part bends, only the patch that is nearest to a point in the world."""
        if not (patch := self.patch) or not patch.bends:
            return self
        triangles = patch.whole.meshes[0].triangles
        places = patch.whole.track().at(np.array([time]))[0][triangles]
        distances = lengths(places - point).min(axis=1) + lengths(places.mean(axis=1) - point)
        count = min(_PATCH, max(1, len(places) // _PATCH))
        near = replace(patch, triangles=triangles[np.argsort(distances)[:count]])
        return Mover(self.groups, near.chain(), near)


@dataclass(frozen=True, eq=False)
class _Patch:
    """Some triangles of a deforming part. Its frame is where `points` lie."""

    whole: RigidGroup
    points: Floats
    triangles: Ints
    is_rigid: bool
    bends: bool
    """Whether any of the part does."""

    @property
    def is_piece(self) -> bool:
        return len(self.triangles) < len(self.whole.meshes[0].triangles)

    @cached_property
    def fit(self) -> AffineFit:
        return AffineFit(self.points, self.triangles)

    def chain(self) -> Chain:
        fitted = Fitted(self.fit, self.whole.track(Pose(IDENTITY)))
        return Chain((fitted, *self.whole.world.chain.steps))


def _whole(run: list[RigidGroup]) -> RigidGroup:
    last = max((group.span for group in run), key=lambda span: (span.end, not span.open))
    largest = max(run, key=lambda group: group.size)
    return RigidGroup(largest.parts, Span(run[0].span.start, last.end, last.open), MILLIMETRE)


def movers_of(thing: Subject, span: Span) -> list[Mover]:
    """The largest first. A bare frame has none."""
    by_motion: dict[object, list[RigidGroup]] = {}
    for group in rigid_groups_of(join_swaps(thing.parts), span, MILLIMETRE):
        part = group.parts[0]
        deforms = part.shape.deforms and not span.is_moment
        by_motion.setdefault(part if deforms else group.world.chain, []).append(group)
    movers: list[Mover] = []
    for key, groups in by_motion.items():
        movers += [Mover(groups, key)] if isinstance(key, Chain) else _pieces(thing, groups, span)
    return sorted(movers, key=lambda mover: -mover.weight) if movers[1:] else movers


def _pieces(thing: Subject, groups: list[RigidGroup], span: Span) -> Iterator[Mover]:
    """The pieces of a deforming part that keep their shape, and all the rest as one more."""
    part = groups[0].parts[0]
    shape = part.shape
    assert isinstance(shape, Surface)
    if len(shape.breaks):
        span = Span(groups[0].span.start, groups[-1].span.end, groups[-1].span.open)
    if doubt := topology_doubt(replace(thing, parts=[replace(part, shown=shape.present)]), span):
        yield Mover(groups, part.pose.chain, doubt=doubt)
        return
    # A subdivision surface moves as its cage does, which is far quicker to pose.
    whole = RigidGroup([replace(part, shape=shape.cage)], span, MILLIMETRE)
    # Between two keys a turn that is baked to points shrinks, so only keys tell what is rigid.
    first, last = np.searchsorted(shape.keys, (span.start + INSTANT, span.end - INSTANT))
    times = shape.keys[max(first - 1, 0) : last + 1]
    if len(shape.breaks):
        times = np.array(
            [time for time in grid(times, span.start, span.end) if part.shown.at(time)]
        )
        times = times[: -1 if span.open and times[1:].size else None]
    times = times[np.unique(np.linspace(0, len(times) - 1, _MOST_POSES).astype(int))]
    track = whole.track(Pose(IDENTITY))
    poses = track.at(times)
    if not len(shape.breaks):
        poses = np.concatenate((track.at(times[:1], before=True), poses))
    sizes = lengths(np.ptp(poses, axis=1))
    poses = np.roll(poses, -int((sizes >= sizes.max() / 2).argmax()), axis=0)
    triangles = whole.meshes[0].triangles
    rigid, rest = rigid_pieces(poses, triangles)
    for flags in (*rigid, rest):
        if flags.any():
            patch = _Patch(whole, poses[0], triangles[flags], flags is not rest, bool(rest.any()))
            yield Mover(groups, patch.chain(), patch)


def is_speck(mover: Mover, movers: list[Mover]) -> bool:
    return mover is not movers[0] and mover.weight < _SPECK * movers[0].weight


def nearest_mover(movers: Sequence[Mover], points: Floats, time: float) -> Mover:
    """To points in the world. Of several that are as near, the largest."""
    if len(movers) == 1:
        return movers[0]
    gaps = np.array([mover.gap_to(points, time) for mover in movers])
    return movers[int((gaps <= gaps.min() + SLACK).argmax())]


def has_bulk(thing: Subject, movers: list[Mover]) -> bool:
    """Whether the largest mover speaks for the thing: it is most of it, or carries the rest."""
    largest, *others = movers
    if not others:
        return True
    total, own = sum(mover.weight for mover in movers), thing.pose.chain.steps
    if largest.weight >= _BULK * total:
        return True
    return (
        largest.chain is thing.pose.chain
        and largest.weight >= max(_BODY_SHARE * total, _BODY_LEAD * others[0].weight)
        and all(each.chain.steps[len(each.chain.steps) - len(own) :] == own for each in others)
    )


def centre_of(thing: Subject, span: Span) -> Subject:
    """Where a thing's parts move differently: its first centre, as a point on its bulk."""
    movers = movers_of(thing, span)
    if len(movers) < 2 or not has_bulk(thing, movers) or (bulk := movers[0]).doubt:
        return thing
    inverse = inverse_at(bulk.chain, span.start)
    if inverse is None or bulk.runs[0].span != span:
        return thing
    pose = Pose(translations(thing.at(span.start).box().mean(axis=0)) @ inverse, bulk.chain)
    return replace(thing, parts=[replace(bulk.part, shape=POINT, pose=pose, shown=ALWAYS)])


def measure_bulk(
    thing: Subject, movers: list[Mover], job: Job, measure: Callable[[Mover], Measurement]
) -> Measurement:
    """What holds for the bulk of a thing. Where no one mover is that, the large ones must agree."""
    largest, *others = movers
    if others:
        job.note("Where the parts of a thing move differently, its bulk counts.")
    if has_bulk(thing, movers):
        found = largest.doubt or measure(largest)
        if found.holds or not (apart := [each for each in others if each.part is not largest.part]):
            return found
        return replace(found, message=f"{found.message}; if {_names(apart)} is meant, select that")
    total, measured = sum(mover.weight for mover in movers), {}
    weights = dict.fromkeys(Status, 0.0)
    for mover in movers:
        is_minor = mover.weight < _MINOR * largest.weight
        if is_minor and weights[Status.PASS] >= _BULK * total:
            break
        measured[mover] = mover.doubt or measure(mover)
        weights[measured[mover].status] += mover.weight
    passing = [mover for mover, each in measured.items() if each.holds]
    failing = [mover for mover in measured if mover not in passing]
    is_minor = not failing or failing[0].weight < _MINOR * largest.weight
    if is_minor and weights[Status.PASS] >= _BULK * total:
        return measured[passing[0]]
    worst = worst_of(measured.values())
    if worst.status is not Status.FAIL or not passing or weights[Status.FAIL] >= _BULK * total:
        return worst
    culprit = next(mover for mover in failing if measured[mover] is worst)
    message = (
        f"has parts that move differently: {_names(passing)} would pass, "
        f"but {culprit.name} {worst.message}; select the part that is meant, or each of them"
    )
    return worst.doubted("many-motions", message)


def measure_whole(
    thing: Subject, movers: list[Mover], job: Job, measure: Callable[[Mover], Measurement]
) -> Measurement:
    """As `measure_bulk`, but it is left open if a sizeable share of the thing does otherwise.

    A handle or a rotor, which turns in its place on the bulk, goes with the bulk.
    """
    measure = cache(measure)
    found, weights = measure_bulk(thing, movers, job, measure), 0.0
    if not (found.holds and movers[1:]):
        return found
    allowed = _DISSENT * sum(mover.weight for mover in movers)
    if sum(mover.weight for mover in movers[1:]) < allowed:
        return found
    failing = []
    for mover in movers:
        own = mover.doubt or measure(mover)
        if not (own.holds or _keeps_its_place(mover, movers[0], job.span)):
            failing.append((mover, own))
            if (weights := weights + mover.weight) >= allowed:
                mover, own = failing[0]
                message = (
                    f"complies only in its bulk: {mover.name} {own.message}; move that with the "
                    "rest, select the part that is meant, or have a reviewer `decide`"
                )
                return own.doubted("many-motions", message, action=NextAction.REVIEW_FINDING)
    return found


def _keeps_its_place(mover: Mover, bulk: Mover, span: Span) -> bool:
    inverse = inverse_at(bulk.chain, span.start)
    if mover is bulk or mover.doubt or inverse is None:
        return False
    centre = mover.box.mean(axis=0, keepdims=True)
    places = centre, transform(centre, mover.chain.at(span.start) @ inverse)
    views = relative_poses(mover.chain, bulk.chain)
    mine, theirs = (Track(x, view, span) for x, view in zip(places, views, strict=True))
    return Separation(MovingPoints(mine), theirs, MILLIMETRE).is_proved


def _names(movers: list[Mover]) -> str:
    return wording.listing(list(dict.fromkeys(mover.name for mover in movers)), joiner="or")


def things_of(check: Check, expression: str, job: Job) -> Selection:
    """The matches that are shown, each with its geometry, and those that are bare frames."""
    drawn, layout = check.choose(expression, job, geometry=True), job.scene.layout
    bare = {}
    for each in check.choose(expression, job, geometry=False).subjects:
        node = layout.nodes.get(each.path)
        parts = layout.parts[node.start : node.stop] if node else []
        if not any(isinstance(part.shape, Surface | Unmeasurable) for part in parts):
            bare[each.path] = each
            job.saw_keys(each.pose.chain.keys)
    things = bare | {each.path: each for each in drawn.subjects}
    absent = {path: why for path, why in drawn.absent.items() if path not in bare}
    return replace(drawn, subjects=list(things.values()), absent=absent)


def targets_of(check: Check, expression: str, job: Job) -> tuple[list[Subject], list[Measurement]]:
    """The targets, and failures for any that are missing. With none, the row fails."""
    selection = things_of(check, expression, job)
    if not selection.subjects:
        raise Settled(*missing_from(selection, job))
    return selection.subjects, missing_from(selection, job)


class Targets:
    """The movers of targets, each found once. A subject within a target is no part of it."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self._known: dict[Subject, tuple[set[Part], list[Mover]]] = {}

    def movers(self, target: Subject, subject: Subject) -> list[Mover]:
        if target not in self._known:
            self._known[target] = set(target.parts), movers_of(target, self._span)
        parts, movers = self._known[target]
        if parts.isdisjoint(own := set(subject.parts)):
            return movers
        others = [part for part in target.parts if part not in own]
        return movers_of(replace(target, parts=others), self._span)
