"""Chooses a starter contract's requirements: the candidates that the scene passes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sceneproof.advisers import candidates, contents, mechanisms
from sceneproof.advisers.candidates import START, Candidate, Group, grouped, groups_of, try_out
from sceneproof.advisers.writing import CommentedRequirement, RequirementIds
from sceneproof.basics import wording
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Context
from sceneproof.report.kinematics import Kinematics, kinematics_of

_FEW_GROUPS, _MOST_GROUPS, _MOST_PLACED = 8, 80, 200
_MOST_MATERIALS, _MOST_SELECTIONS, _MOST_LINKS = 40, 40, 120
_SPEED_MARGIN, _NO_LIMIT = 1.1, 1e6


@dataclass
class StarterContract:
    sections: dict[str, list[CommentedRequirement]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """The changes that it will not notice."""

    @property
    def kinds(self) -> list[str]:
        return [entry.written["check"] for section in self.sections.values() for entry in section]


def choose(context: Context, progress: Progress) -> StarterContract:
    scene, chooser = context.scene, _Chooser(context)
    starter, objects = chooser.starter, groups_of(context)
    objects.sort(key=lambda group: -np.ptp(group.boxes, axis=1).max() * len(group.members))
    if left := objects[_MOST_GROUPS:]:
        names = wording.listing([group.select for group in left])
        starter.notes.append(f"Only the largest {_MOST_GROUPS} groups are measured, not {names}.")
    measured = sorted(objects[:_MOST_GROUPS], key=lambda group: group.select)
    groups = _with_parts(measured, context)
    chooser.keep("The stage", _stage(context, objects))
    if kinematics := kinematics_of(scene):
        progress("measuring links and joints", 0, 1)
        chooser.mechanism(kinematics)
    placed, room = set(), _MOST_PLACED
    for group in sorted(groups, key=lambda group: len(group.members)):
        if len(group.members) <= room and not any("[" in each.path for each in group.members):
            placed.add(group)
            room -= len(group.members)
    if boxed := [group.select for group in groups if group not in placed]:
        names = wording.listing(boxed)
        starter.notes.append(f"A move within its group's box goes unnoticed for {names}.")
    whole = Group("", [member for group in measured for member in group.members])
    for step, group in enumerate(groups):
        progress("measuring", step, len(groups))
        title = group.select + f" ({len(group.members):,} of them)" * (len(group.members) > 1)
        chooser.keep(title, candidates.placing(group, group in placed))
        if group in measured:
            chooser.keep(title, candidates.support(group, measured, scene.up))
            chooser.keep(title, [{"check": "closed", "select": group.select}])
            chooser.keep(title, contents.capacity(group, context))
            chooser.keep(title, contents.parts_of_each(group, context))
        moves = any(part.changes for part in group.parts)
        if scene.clock.duration and (group in measured or _moves_within(group, whole)):
            chooser.keep(title, candidates.motion(group, scene))
            chooser.keep(title, chooser.speed(group) if moves else [])
    progress("measuring materials", 0, 1)
    for index, (name, written) in enumerate(candidates.materials_used(context)):
        if index == _MOST_MATERIALS:
            starter.notes.append(f"Only the {_MOST_MATERIALS} most used materials are held.")
            break
        if isinstance(written["select"], list) and written["select"][_MOST_SELECTIONS:]:
            starter.notes.append(
                f"The material {name} is held on {_MOST_SELECTIONS} selections only."
            )
            written["select"] = written["select"][:_MOST_SELECTIONS]
        chooser.keep("Materials", [written], name)
    return starter


def _stage(context: Context, objects: list[Group]) -> Iterable[Candidate]:
    scene = context.scene
    yield {"check": "stage", "units": scene.meters_per_unit, "up_axis": "XYZ"[scene.up]}
    if scene.clock.duration:
        yield {"check": "duration", "seconds": round(scene.clock.duration, 4)}
    # These notice what is added, under whatever name.
    parents = dict.fromkeys(group.select.rpartition("/")[0] for group in objects)
    for select in [*(f"{each}/*" for each in list(parents)[:_FEW_GROUPS]), "//{isa:Gprim}"]:
        if count := len(context.select(scene, select, START, False).subjects):
            yield {"check": "count", "select": select, "equals": count}


def _with_parts(objects: list[Group], context: Context) -> list[Group]:
    """The objects, their parts that move by themselves, and in a small scene their other parts."""
    nodes, groups = context.scene.layout.nodes, list(objects)
    for group in groups:
        if len(groups) >= _FEW_GROUPS and not any(part.changes for part in group.parts):
            continue
        children = []
        for node in filter(None, (nodes.get(member.path) for member in group.members)):
            drawn = [node]
            while len(drawn) == 1:
                below = drawn[0].prim.GetChildren()
                inner = (nodes.get(child.GetPath().pathString) for child in below)
                drawn = [each for each in inner if each and each.start < each.stop]
            children += [each.path for each in drawn]
        found = grouped(children, context)
        if len(groups) >= _FEW_GROUPS:
            found = [each for each in found if _moves_within(each, group)]
        groups += found[: _MOST_GROUPS - len(groups)]
    return sorted(groups, key=lambda group: group.select)


def _moves_within(group: Group, whole: Group) -> bool:
    """Whether the group has animation of its own, besides what it inherits from the whole."""
    tops = {member.prim for member in whole.members}
    for part in group.parts:
        prim = part.prim
        while part.changes and prim and prim not in tops:
            if any(each.ValueMightBeTimeVarying() for each in prim.GetAuthoredAttributes()):
                return True
            prim = prim.GetParent()
    return False


class _Chooser:
    def __init__(self, context: Context) -> None:
        self._context, self._names = context, RequirementIds()
        self.starter = StarterContract()

    def keep(self, title: str, tried: Iterable[Candidate], name: str | None = None) -> None:
        for written in tried:
            row = try_out(written, self._context)
            if row is not None and row.status is Status.PASS:
                steps = (
                    str(written.get("for_each") or written.get("select", ""))
                    .replace("[0-9]", "")
                    .split("/")
                )
                subject = name or "-".join(steps[2:] or steps).replace("{isa:Gprim}", "gprim")
                named = self._names.new(subject if subject != "*" else "top", written["check"])
                self.starter.sections.setdefault(title, []).append(
                    CommentedRequirement({"id": named, **written})
                )

    def mechanism(self, kinematics: Kinematics) -> None:
        for name, written in mechanisms.counts(self._context):
            self.keep("Links and joints", [written], name)
        for link in kinematics.links[:_MOST_LINKS]:
            self.keep("Masses, in kg", mechanisms.masses(link), link.name)
        for joint in kinematics.joints[:_MOST_LINKS]:
            name = joint.name.removesuffix("_joint")  # The id ends in the check's name.
            self.keep("Joints, in degrees or metres", mechanisms.joint(joint), name)
        entries = (entry.written for each in self.starter.sections.values() for entry in each)
        held = {each["select"] for each in entries if each["check"] in ("mass", "joint")}
        paths = [*(x.path for x in kinematics.links), *(x.path for x in kinematics.joints)]
        if left := [path for path in paths if path not in held]:
            self.starter.notes.append(f"No mass or joint is stated for {wording.listing(left)}.")
        self.starter.notes.append("Inertias, drives and the ratios of mimic joints are not held.")

    def speed(self, group: Group) -> list[Candidate]:
        written: Candidate = {"check": "speed", "select": group.select}
        row = try_out(written | {"max": _NO_LIMIT}, self._context)
        if row is None or not isinstance(row.measured, float) or not 0 < row.measured < _NO_LIMIT:
            return []
        return [written | {"max": float(f"{row.measured * _SPEED_MARGIN:.3g}")}]
