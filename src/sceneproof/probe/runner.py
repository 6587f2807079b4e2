"""Plants one fault after another in a session layer, which lives only in memory."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pxr import Usd
from pydantic import BaseModel

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import compose, find_file, open_bundle
from sceneproof.advisers.candidates import Group, require_measurable
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.context import Context
from sceneproof.probe.detection import Detection, Detector, SceneChange, change_of
from sceneproof.probe.faults import KINDS, Fault, FaultFactory, fault_targets
from sceneproof.probe.overrides import override_of
from sceneproof.probe.remedies import Remedy, RemedyFinder
from sceneproof.scene import diagnostics
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.workflows.options import ProbeOptions

_HEAD_START = 3
"""How many faults each group of objects gets before any of their parts gets one."""
_MAX_INEFFECTIVE = 8
"""A kind of fault is given up after this many overrides in a row that change nothing."""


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


@dataclass(frozen=True)
class Trial:
    """A planted fault. Its scene is valid only until the next is planted."""

    kind: str
    group: Group
    fault: Fault
    change: SceneChange
    faulty: Context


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
            planted.append(_assess(trial, detector, remedies))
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


def _assess(trial: Trial, detector: Detector, remedies: RemedyFinder) -> PlantedFault:
    kind, subject = trial.kind, trial.fault.subject
    outcome, by = detector.outcome(subject.path, trial.faulty)
    remedy = None
    if outcome != "caught":
        remedy = remedies.find(kind, subject, trial.group, trial.change, trial.faulty)
    says = trial.fault.says
    return PlantedFault(
        kind=kind, subject=subject.path, says=says, outcome=outcome, by=by, remedy=remedy
    )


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
            fault = getattr(FaultFactory(subject, original, rng), kind)() if subject else None
            if fault is None:
                del left[group]
            elif (kind, name := fault.subject.path) not in seen:
                seen.add((kind, name))
                faulty = _plant(fault, original, copy, stage)
                change = change_of(kind, name, original, faulty)
                ineffective = 0 if change else ineffective + 1
                if change:
                    used[group] += 1
                    yield Trial(kind, group, fault, change, faulty)

    turns = [of_kind(kind) for kind in KINDS]
    while turns:
        if trial := next(kind := turns.pop(0), None):
            turns.append(kind)
            yield trial


def _plant(fault: Fault, original: Context, copy: Bundle, stage: Usd.Stage) -> Context:
    stage.GetSessionLayer().Clear()
    # This target allows for the session layer's own rate of time codes.
    with Usd.EditContext(stage, stage.GetEditTargetForLocalLayer(stage.GetSessionLayer())):
        fault.plant(override_of(fault.subject.path, original.scene, stage))
    return Context(Scene(copy, stage), original.baseline)
