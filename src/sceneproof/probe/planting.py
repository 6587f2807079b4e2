"""Plants faults and tricks, one at a time, in a session layer that lives only in memory."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pxr import Usd

from sceneproof.acceptance.opening import compose
from sceneproof.advisers.candidates import Group, grouped, groups_of
from sceneproof.checks.context import Context
from sceneproof.probe.detection import SceneChange, change_of
from sceneproof.probe.faults import KINDS, Fault, children_of
from sceneproof.probe.overrides import override_of
from sceneproof.probe.tricks import TRICKS, TrickFactory
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

_FEW_GROUPS = 8
_HEAD_START = 3
"""How many faults each group of objects gets before any of their parts gets one."""
_MAX_INEFFECTIVE = 8
"""A kind of fault is given up after this many overrides in a row that change nothing."""


@dataclass(frozen=True)
class Trial:
    """A planted fault. Its scene is valid only until the next is planted."""

    kind: str
    group: Group
    fault: Fault
    change: SceneChange
    faulty: Context


def trials(original: Context, copy: Bundle, seed: int) -> Iterator[Trial]:
    """Plant each kind of fault in turn, always in the group that has had the fewest faults."""
    rng, stage = random.Random(seed), compose(copy).stage
    objects, parts = fault_targets(original)
    groups, used = [*objects, *parts], Counter(dict.fromkeys(parts, _HEAD_START))
    rng.shuffle(groups)
    seen: set[tuple[str, str]] = set()

    def members(group: Group) -> Iterator[Subject]:
        return iter(rng.sample(group.members, len(group.members)))

    def of_kind(kind: str) -> Iterator[Trial]:
        left, ineffective = {group: members(group) for group in groups}, 0
        while left and ineffective < _MAX_INEFFECTIVE:
            group = min(left, key=lambda each: used[each])
            subject = next(left[group], None)
            fault = _fault_of(kind, subject, original, rng) if subject else None
            if fault is None:
                del left[group]
            elif (kind, name := fault.subject.path) not in seen:
                seen.add((kind, name))
                faulty = _plant(fault, original, copy, stage)
                change = (
                    SceneChange(0.0, fault.subject.parts[0])
                    if kind in TRICKS
                    else change_of(kind, name, original, faulty)
                )
                ineffective = 0 if change else ineffective + 1
                if change:
                    used[group] += 1
                    yield Trial(kind, group, fault, change, faulty)

    turns = [of_kind(kind) for kind in (*KINDS, *TRICKS)]
    while turns:
        if trial := next(kind := turns.pop(0), None):
            turns.append(kind)
            yield trial


def _fault_of(kind: str, subject: Subject, context: Context, rng: random.Random) -> Fault | None:
    if kind in TRICKS and "[" in subject.path:
        return None
    if kind in ("defer", "blink", "truncate") and not context.scene.clock.duration:
        return None
    fault: Fault | None = getattr(TrickFactory(subject, context, rng), kind)()
    return fault


def _plant(fault: Fault, original: Context, copy: Bundle, stage: Usd.Stage) -> Context:
    stage.GetSessionLayer().Clear()
    # This target allows for the session layer's own rate of time codes.
    with Usd.EditContext(stage, stage.GetEditTargetForLocalLayer(stage.GetSessionLayer())):
        fault.plant(override_of(fault.subject.path, original.scene, stage))
    return Context(Scene(copy, stage), original.baseline)


def fault_targets(context: Context) -> tuple[list[Group], list[Group]]:
    """The objects and their independently moving parts; then, in a small scene, other parts.

    The contract plays no part, so that two contracts meet the same faults.
    """
    objects = groups_of(context)
    is_small, moving, static = len(objects) < _FEW_GROUPS, list[str](), list[str]()
    for member in (member for group in objects for member in group.members):
        if is_small or any(part.changes for part in member.parts):
            for child in children_of(member, context.scene):
                (moving if _moves_within(child, member) else static).append(child.path)
    return [*objects, *grouped(moving, context)], grouped(static if is_small else [], context)


def _moves_within(child: Subject, whole: Subject) -> bool:
    return any(
        part.pose.chain is not whole.pose.chain or part.shape.deforms or len(part.shown.keys)
        for part in child.parts
    )
