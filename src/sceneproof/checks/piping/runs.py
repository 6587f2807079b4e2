"""A scene's pipes as runs: all that is joined without passing equipment."""

from dataclasses import dataclass, field

from sceneproof.checks.space.pipe_network import PipeJoint, PipeNetwork, Station, way_to
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.scene.layout import Part

_ONE_PLACE = 3
"""Ends within so many of their radii are one: a tube's, and its flange's."""


@dataclass(eq=False)
class Outlet:
    """A place at which a run meets equipment."""

    node: int
    joint: PipeJoint
    """From the run to the equipment."""
    parts: set[Part]
    """Those of the equipment that it meets there."""


@dataclass(frozen=True)
class LooseEnd:
    shell: int
    point: Floats
    is_sure: bool = True
    """Otherwise the run stops at a shape that may be a cap or a valve."""


@dataclass(eq=False)
class PipeRun:
    shells: list[int]
    """None where two nozzles are bolted together."""
    outlets: list[Outlet] = field(default_factory=list)
    loose: list[LooseEnd] = field(default_factory=list)

    def add(self, joint: PipeJoint, network: PipeNetwork) -> None:
        node, parts = joint.stations[1].node, network.parts_of(joint.shells[1])
        for each in self.outlets:
            reach = _ONE_PLACE * max(_radius(each.joint, network), _radius(joint, network))
            if each.node == node and lengths(each.joint.point - joint.point) <= reach:
                each.parts.update(parts)
                return
        self.outlets.append(Outlet(node, joint, set(parts)))


def _radius(joint: PipeJoint, network: PipeNetwork) -> float:
    whole = network.shells[joint.shells[0]].reach
    return min((seat.end.reach for _, seat in joint.seats), default=whole)


def runs_of(network: PipeNetwork, sure: bool) -> list[PipeRun]:
    """With `sure`, a joint that is in doubt is none."""
    runs, seen = [], set[Station]()
    for start in network.stations:
        if start.is_pipe and start not in seen:
            found = network.spread([start], lambda each: each.is_pipe, sure)
            seen.update(found)
            runs.append(run := PipeRun([each.shell for each in found if each.is_pipe]))
            for shell in run.shells:
                joints = network.joints[network.stations[shell]]
                joints = [each for each in joints if not (sure and each.doubt)]
                for joint in (each for each in joints if not each.stations[1].is_pipe):
                    run.add(joint, network)
                run.loose += _loose_ends(shell, joints, network, run.loose)
    bolted: dict[tuple[Station, Station], PipeRun] = {}
    for joint in network.all_joints():
        if not (joint.stations[0].is_pipe or joint.stations[1].is_pipe or (sure and joint.doubt)):
            run = bolted.setdefault(joint.stations, PipeRun([]))
            run.add(joint.reversed(), network)
            run.add(joint, network)
    return [*runs, *bolted.values()]


def _loose_ends(
    shell: int, joints: list[PipeJoint], network: PipeNetwork, known: list[LooseEnd]
) -> list[LooseEnd]:
    own = network.shells[shell]
    if not own.has_plain_ends:
        is_last = len({each.stations[1] for each in joints}) == 1 and joints[0].seats
        return [LooseEnd(shell, joints[0].point, False)] if is_last else []
    covered = {
        seat.end
        for joint in joints
        for owner, seat in joint.seats
        if owner == shell
        and (not joint.stations[1].is_pipe or network.shells[joint.shells[1]].goes_beyond(seat.end))
    }
    return [
        LooseEnd(shell, end.centre)
        for end in own.ends
        if end not in covered and all(lengths(end.centre - x.point) > end.radius for x in known)
    ]


def shells_between(outlets: list[Outlet], network: PipeNetwork, sure: bool) -> set[int]:
    """Those on the shortest ways from the first outlet to the others."""
    first, *others = stations = [each.joint.stations[0] for each in outlets]
    if not first.is_pipe:
        return set()
    found = network.spread([first], lambda each: each.is_pipe, sure)
    stations += [joint.stations[1] for each in others for joint in way_to(each, found)]
    return {each.shell for each in stations}
