"""What a check or a rule hands to the runner."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sceneproof.basics.diagrams import DiagramLink
from sceneproof.basics.statuses import NextAction, Severity, Status
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.scene import Scene

if TYPE_CHECKING:
    from sceneproof.checks.context import Job

Measured = float | int | list[float] | None
Point = tuple[float, float, float] | Floats

_BEST_FIRST = (Status.PASS, Status.UNKNOWN, Status.FAIL)


@dataclass(frozen=True, slots=True)
class Curve:
    """A measured value as a function of time. It is evaluated only if a report plots it."""

    label: str
    unit: str
    at: Callable[[float], float | None]
    """None where there is nothing to measure."""
    interval: tuple[float, float]
    min: float | None = None
    max: float | None = None
    """The limits."""


@dataclass(frozen=True, slots=True, eq=False)
class Measurement:
    """What a check found for one subject. Each one that does not hold becomes a finding.

    Values are in metres, degrees and seconds. Points and moves are along the stage's world axes.
    """

    holds: bool | None
    """None where it cannot be decided, which makes the row UNKNOWN."""
    measured: Measured = None
    message: str = ""
    """The fact, then the fix. It follows the subject's path: "is 60 mm too narrow along x"."""
    badness: float = None  # type: ignore[assignment]
    """The subject where it is highest gives the row's `measured`. By default `measured` itself."""
    _: KW_ONLY
    margin: float | None = None
    """How far every point may move, in any direction, with the check still holding.

    A check that gives it is proved between its samples, so give it only where nothing but the
    geometry decides. For a pair it bounds the sum of the subject's move and the target's.
    """
    code: str = ""
    """The kind of fault. Findings of a row that share a code fold into one line."""
    place: Point | None = None
    """Where the report puts its marker."""
    mend: Point | None = None
    """The move of the subject that would mend the fault."""
    segment: tuple[Point, Point] | None = None
    """The ends of the length that was measured."""
    box: tuple[Point, Point] | None = None
    """The least and greatest corner of a box that the requirement is about."""
    curve: Curve | None = None
    subject: str = ""
    """Its path. `Check` fills it in, as it does `other` and `time`."""
    other: str | None = None
    """The second prim of a pair."""
    time: float | None = None
    pose: dict[str, float] | None = None
    """The values of joints, by path, at which it was measured. Its points are in that pose."""
    simulated: Scene | None = None
    """The simulation that it was measured in, for the report to show."""
    mutual: bool = False
    """`other` is a subject too, and shares the fault."""
    one_way: bool = False
    """A fault of `other` against the subject is a separate fault, not a duplicate."""
    action: NextAction | None = None
    """Only where it is not the usual one for the status."""
    error: bool = False
    """The checker or its environment is at fault, not the scene."""

    def __post_init__(self) -> None:
        if not isinstance(self.holds, bool | np.bool | None):
            raise TypeError("measure() must return a Measurement that holds True, False or None")
        if isinstance(self.measured, np.generic | np.ndarray):
            object.__setattr__(self, "measured", self.measured.tolist())
        if self.badness is None:
            is_number = isinstance(self.measured, int | float)
            object.__setattr__(self, "badness", self.measured if is_number else 0.0)

    @property
    def status(self) -> Status:
        if self.holds is None:
            return Status.ERROR if self.error else Status.UNKNOWN
        return Status.PASS if self.holds else Status.FAIL

    def doubted(self, code: str, message: str, **changes: Any) -> Measurement:
        """The same values, but UNKNOWN."""
        return replace(self, holds=None, code=code, message=message, **changes)


@dataclass(slots=True)
class Outcome:
    """All the measurements of one row. With no subjects at all, the row is NO_SUBJECTS."""

    measurements: list[Measurement] = field(default_factory=list)
    inspected: int | None = None
    """How many subjects were looked at, where those that passed have no measurement."""
    complete: bool = False
    """A subject's absence is itself checked, so an earlier finding that is gone has been mended."""
    together: bool = False
    """The subjects pass or fail as one, as in a count."""
    measured: Measured = None
    """Only where it is not the worst measurement's."""
    notes: list[str] = field(default_factory=list)
    """Whole sentences that qualify the result without changing it."""
    interval: tuple[float, float] | None = None
    hidden: int = 0
    """Matches that were skipped as invisible."""
    chosen: set[str] | None = None
    """Every subject and target. None if the row did not get as far as selecting."""
    diagram: list[DiagramLink] | None = None
    """A network against its list, for the report to draw."""
    job: Job | None = None
    """What the check touched, until its doubts have been weighed."""


class Settled(Exception):
    """Ends a check early: these measurements decide the row, and no subject is inspected."""

    def __init__(self, *measurements: Measurement) -> None:
        self.measurements = list(measurements)


def failed(subject: str, code: str, message: str, **details: Any) -> Measurement:
    return Measurement(False, subject=subject, code=code, message=message, **details)


def undecided(subject: str, code: str, message: str, **details: Any) -> Measurement:
    return Measurement(None, subject=subject, code=code, message=message, **details)


def errored(subject: str, code: str, message: str, **details: Any) -> Measurement:
    return undecided(subject, code, message, error=True, **details)


def severity_of(measurement: Measurement) -> tuple[int, float]:
    """A sort key: passes first, failures last."""
    return _BEST_FIRST.index(measurement.status), measurement.badness


def worst_of(measurements: Iterable[Measurement]) -> Measurement:
    return max(measurements, key=severity_of)


@dataclass(frozen=True)
class Rule:
    id: str
    says: str
    """What holds when it passes."""
    evaluate: Callable[[Scene], Outcome]
    severity: Severity = Severity.ADVISORY
    on_failure: NextAction = NextAction.REPAIR_SCENE
    background: bool = False
    """Releases the interpreter and reads only the stage, so it may run beside the other rules."""
    version: int = 1
    """Raised when the rule's meaning changes; it is part of a result's `scope`."""


def rule(id: str, says: str, **options: Any) -> Callable[[Callable[[Scene], Outcome]], Rule]:
    """A decorator that makes a function a rule. Its docstring says exactly what fails."""
    return lambda evaluate: Rule(id, says, evaluate, **options)


required_rule = partial(rule, severity=Severity.REQUIRED)
suspect_rule = partial(rule, on_failure=NextAction.REVIEW_FINDING)
