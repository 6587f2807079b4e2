"""What a check or a rule hands to the runner."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sceneproof.basics.statuses import NextAction, Status

Measured = float | int | list[float] | None
Point = tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Curve:
    """How a measurement runs through time. It is worked out only if a report plots it."""

    label: str
    unit: str
    at: Callable[[float], float | None]
    """None where there is nothing to measure."""
    interval: tuple[float, float]
    min: float | None = None
    max: float | None = None
    """The limits."""


@dataclass(frozen=True, slots=True)
class Observation:
    """What was seen of one subject. All but a PASS become findings.

    Metres, degrees and seconds; places and moves are along the stage's world axes.
    """

    subject: str
    status: Status
    message: str = ""
    """Reads on from the subject: "is 60 mm too narrow along x". Gives the fact, then the fix."""
    code: str = ""
    """The kind of fault. Findings of a row that share a code fold into one line."""
    measured: Measured = None
    badness: float = 0.0
    """Orders the subjects of a row: the highest supplies the row's `measured`."""
    other: str | None = None
    """The second prim of a pair."""
    mutual: bool = False
    """`other` is a subject too, and shares the fault."""
    time: float | None = None
    place: Point | None = None
    mend: Point | None = None
    """The move of the subject that would mend the fault."""
    action: NextAction | None = None
    """Only where it is not the usual one for the status."""
    segment: tuple[Point, Point] | None = None
    """The length that was measured."""
    box: tuple[Point, Point] | None = None
    """The least and greatest corner of a box that the requirement is about."""
    curve: Curve | None = None
    one_way: bool = False
    """A like fault of `other` against the subject is a second fault, and no repeat."""


@dataclass(slots=True)
class Outcome:
    """Everything seen for one row. With no subjects at all, the row is NO_SUBJECTS."""

    observations: list[Observation] = field(default_factory=list)
    inspected: int | None = None
    """How many subjects were looked at, where those that passed have no observation."""
    complete: bool = False
    """A subject's absence is itself checked, so an earlier finding that is gone has been mended."""
    together: bool = False
    """The subjects pass or fail as one, as in a count."""
    measured: Measured = None
    """Only where it is not the worst observation's."""
    notes: list[str] = field(default_factory=list)
    """Whole sentences that qualify the result without changing it."""
    interval: tuple[float, float] | None = None
    hidden: int = 0
    """Matches that were passed over as invisible."""


def failed(subject: str, code: str, message: str) -> Observation:
    return Observation(subject, Status.FAIL, message, code)


def undecided(subject: str, code: str, message: str) -> Observation:
    return Observation(subject, Status.UNKNOWN, message, code)


def status_of(holds: bool) -> Status:
    return Status.PASS if holds else Status.FAIL


def as_point(vector: Iterable[float]) -> Point:
    x, y, z = map(float, vector)
    return x, y, z
