"""Probes a contract: checks each planted fault, and finds a remedy for each that it misses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import compose, find_file, open_bundle
from sceneproof.advisers.candidates import (
    Candidate,
    Gauge,
    Group,
    groups_of,
    motion,
    placing,
    require_measurable,
    support,
    try_out,
)
from sceneproof.advisers.contents import capacity
from sceneproof.advisers.writing import RequirementIds, flow
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Context
from sceneproof.geometry.boxes import box_gaps
from sceneproof.probe.detection import Detection, Detector, SceneChange
from sceneproof.probe.faults import KINDS
from sceneproof.probe.planting import Trial, trials
from sceneproof.probe.tricks import TRICKS
from sceneproof.review.scope import require_comparison
from sceneproof.scene import diagnostics
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject
from sceneproof.workflows.options import ProbeOptions

_CHECKS_BY_FAULT = {
    "resize": ("capacity", "size"),
    "stretch": ("size",),
    "shift": ("position", "inside"),
    "turn": ("size", "position", "inside", "faces"),
    "delete": ("count",),
    "lift": ("rests_on", "position", "inside"),
    "sink": ("rests_on", "position", "inside"),
    "detach": ("position", "path", "size"),
    "retime": ("path", "size", "position", "count"),
    "rebind": ("material",),
    **dict.fromkeys(("hide", "rename", "empty", "fade", "blink", "stack"), ("count", "position")),
    **dict.fromkeys(("speck", "defer", "levitate", "truncate"), ("rests_on", "position")),
    "subdivide": ("size",),
}
"""For each kind of fault, the checks that describe it, the most direct first."""
_MAX_FACING_TARGETS = 2


class Remedy(BaseModel):
    """A requirement that the delivered scene passes and the faulty one fails."""

    requirement: dict[str, Any]
    needs_baseline: bool
    """It compares with the scene as delivered, which `--baseline` must then name."""


class RemedyFinder:
    """`taken` are the ids that the contract already uses."""

    def __init__(self, original: Context, taken: Iterable[str]) -> None:
        self._original = Context(original.scene, original.scene)
        self._groups, self._ids = groups_of(original), RequirementIds()
        self._is_met: dict[str, bool] = {}
        self._remedies: dict[str, Remedy] = {}
        for name in taken:
            self._ids.new(name)

    def find(self, trial: Trial) -> Remedy | None:
        against_original = Context(trial.faulty.scene, self._original.scene)
        for written in self._candidates(trial):
            key = flow(written)
            if key not in self._is_met:
                self._is_met[key] = _gives(Status.PASS, written, self._original)
            if self._is_met[key] and _gives(Status.FAIL, written, against_original):
                if key not in self._remedies:
                    self._remedies[key] = self._named(written)
                return self._remedies[key]
        return None

    def _named(self, written: Candidate) -> Remedy:
        select = written.get("for_each", "") + written["select"].removeprefix(".")
        steps = select.replace("[0-9]", "").split("/")
        name = self._ids.new(*(steps[2:] or steps)[-2:], written["check"])
        needs_baseline = written["check"] == "unchanged"
        return Remedy(requirement={"id": name, **written}, needs_baseline=needs_baseline)

    def _candidates(self, trial: Trial) -> Iterator[Candidate]:
        """For each check, a requirement on the whole group comes before one on the subject."""
        subject, group, change = trial.fault.subject, trial.group, trial.change
        path, alone = subject.path.partition("[")[0], Group(subject.path, [subject])
        found: list[Candidate] = []
        holders, _, name = group.select.rpartition("/")
        if "*" in holders and "*" not in name and trial.kind == "delete":
            found.append({"for_each": holders, "check": "count", "select": f"./{name}", "min": 1})
        if subject in group.members and (group.members[1:] or path != subject.path):
            found += chain(placing(group, False), self._support(group))
        if path == subject.path:
            found += chain(placing(alone, True), self._support(alone), self._facing(alone))
            found += motion(alone, self._original.scene) if change.time else ()
            found += capacity(alone, self._original) if trial.kind == "resize" else ()
            found += self._material(subject, change)
            found.append({"check": "count", "select": path, "equals": 1})
            found += _for_part(alone, change)
        for check in _CHECKS_BY_FAULT.get(trial.kind, ()):
            yield from (written for written in found if written["check"] == check)
        yield Gauge(alone).check("unchanged", path, **({"at": change.time} if change.time else {}))

    def _support(self, group: Group) -> Iterator[Candidate]:
        return support(group, self._others(group), self._original.scene.up)

    def _others(self, group: Group) -> list[Group]:
        mine = set(group.parts)
        return [each for each in self._groups if mine.isdisjoint(each.parts)]

    def _facing(self, alone: Group) -> Iterator[Candidate]:
        others = self._others(alone)
        others.sort(key=lambda other: float(np.min(box_gaps(other.boxes, alone.boxes[0]))))
        for other in others[:_MAX_FACING_TARGETS]:
            faces = {"check": "faces", "select": alone.select, "target": other.select}
            yield from (faces | {"front": front} for front in ("-y", "+y", "+x", "-x", "+z", "-z"))

    def _material(self, subject: Subject, change: SceneChange) -> Iterator[Candidate]:
        materials = self._original.materials(self._original.scene)
        bound = [str(each.GetPath()) for each, _ in materials.of(change.part.prim, 1) if each]
        for select in dict.fromkeys((subject.path, change.part.path)):
            yield from ({"check": "material", "select": select, "material": it} for it in bound)


def _gives(status: Status, written: Candidate, context: Context) -> bool:
    row = try_out(written, context)
    return row is not None and row.status is status


def _for_part(alone: Group, change: SceneChange) -> Iterator[Candidate]:
    """Requirements on the gprim, and at the time, where the fault shows most."""
    part, gauge, when = change.part, Gauge(alone), {"at": change.time} if change.time else {}
    if part.instance:
        return
    shown = part.shown.at(change.time)
    yield {"check": "count", "select": part.path, "equals": int(shown), **when}
    if shown:
        box = boxes_of([part], change.time)[0]
        yield gauge.check("position", part.path, center=gauge.round(box.mean(axis=0)), **when)
        yield gauge.check("size", part.path, size=gauge.round(box[1] - box[0]), **when)


class PlantedFault(BaseModel):
    kind: str
    subject: str
    says: str
    """Continues a sentence that starts with the subject."""
    outcome: Detection
    by: list[str]
    """The rows that newly failed, became UNKNOWN, or gave advice."""
    remedy: Remedy | None = None


class ProbeResult(BaseModel):
    sceneproof: Literal[1] = 1
    scene: str
    contract: str
    revision: str
    seed: int
    planted: int
    caught: int
    unknown: int
    """Not caught, but a required row becomes undecided."""
    flagged: int
    """Only an advisory row newly fails."""
    missed: int
    faults: list[PlantedFault]
    notes: list[str]


def probe(
    scene: Path,
    options: ProbeOptions,
    allow_roots: Sequence[Path] = (),
    progress: Progress = silent,
) -> ProbeResult:
    """Plant faults, and check each against the contract. Raises `InputError`."""
    most = options.faults
    if most < 1:
        raise InputError(f"--faults must be at least 1, not {most}.")
    contract = read_contract(find_file(options.contract, options.bundle_root, "contract"))
    if options.baseline is not None:
        require_comparison(contract)

    def opened(path: Path, what: str = "scene") -> Bundle:
        return open_bundle(path, options.bundle_root, what, contract.conversion, allow_roots)

    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        # All are walked before any is composed, since walking reloads the layers that they share.
        delivered, copy = opened(scene), opened(scene)
        earlier = opened(options.baseline, "baseline") if options.baseline else None
        original = Context(compose(delivered), compose(earlier, "baseline") if earlier else None)
        require_measurable(original.scene, f"{scene} shows nothing to plant a fault in", "Probe")
        detector = Detector(contract, original, progress)
        remedies = RemedyFinder(original, (clause.heading.id for clause in contract.clauses))
        planted: list[PlantedFault] = []
        for trial in trials(original, copy, options.seed):
            progress("checking faults", len(planted), most)
            subject, says = trial.fault.subject.path, trial.fault.says
            outcome, by = detector.outcome(subject, trial.faulty, trial.kind in TRICKS)
            fault = PlantedFault(
                kind=trial.kind, subject=subject, says=says, outcome=outcome, by=by
            )
            fault.remedy = None if outcome == "caught" else remedies.find(trial)
            planted.append(fault)
            if len(planted) == most:
                break
    notes, outcomes = [*detector.notes()], Counter(each.outcome for each in planted)
    if len(planted) < most and (absent := [k for k in KINDS if all(f.kind != k for f in planted)]):
        notes.append(f"Nothing was found to {wording.listing(absent, len(KINDS), 'or')}.")
    return ProbeResult(
        scene=delivered.path.relative_to(delivered.root).as_posix(),
        contract=contract.name,
        revision=delivered.revision,
        seed=options.seed,
        planted=len(planted),
        caught=outcomes["caught"],
        unknown=outcomes["unknown"],
        flagged=outcomes["flagged"],
        missed=outcomes["missed"],
        faults=planted,
        notes=notes,
    )
