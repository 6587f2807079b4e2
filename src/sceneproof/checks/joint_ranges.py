"""The `joints` of a requirement: which joints range, and how far."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, Tag

from sceneproof.basics import quantities, wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.base import missing_from
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Settled, failed, undecided
from sceneproof.checks.parameters import Selector
from sceneproof.collision.joint_space import JointSpace
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.expressions import evaluate, lineage, parse
from sceneproof.scene.joints import Joint
from sceneproof.scene.layout import Part
from sceneproof.scene.posing import Posing, value_in_words, written_unit
from sceneproof.scene.selection import select_prims

_Range = tuple[float, float]
_Written = tuple[float | str, float | str]


def _read_range(value: Any, dimension: quantities.Dimension) -> _Range:
    low, high = map(dimension.read, value)
    return low, high


def _written_range(value: Any) -> Any:
    """Only the scene tells whether a bare number is in degrees or in metres."""
    for dimension in (quantities.ANGLE, quantities.LENGTH):
        try:
            low, high = _read_range(value if isinstance(value, list | tuple) else (), dimension)
        except ValueError:
            continue
        if low > high:
            raise ValueError("must give the lesser value first")
        return value
    raise ValueError("must be two angles or two lengths, like [0, 90] or [0, 400 mm]")


JointRanges = Annotated[
    Annotated[Selector, Tag("selection")]
    | Annotated[
        dict[Selector, Annotated[_Written, BeforeValidator(_written_range)] | None],
        Field(min_length=1),
        Tag("map"),
    ],
    Discriminator(lambda value: "map" if isinstance(value, dict) else "selection"),
]


def joint_space(
    posing: Posing, joints: JointRanges, job: Job, within_limits: bool = False
) -> JointSpace:
    """A range that the requirement gives takes the place of the limits, unless `within_limits`."""
    given: dict[Joint, _Written | None] = {}
    for expression, written in ({joints: None} if isinstance(joints, str) else joints).items():
        for joint in _chosen(posing, expression, job):
            given[joint] = written or given.get(joint)
    stated: dict[Joint, _Range | None] = {}
    for joint, written in given.items():
        # A mimic joint can range only if the one that it follows does.
        name, ratio, offset = posing.follows(joint)
        leader = posing.joint_at[name]
        stated.setdefault(leader, None)
        if written and ratio:
            stated[leader] = _for_leader(_stated(joint, written), ratio, offset)
    ranges = {x: _range(posing, x, own, within_limits) for x, own in stated.items()}
    return JointSpace(posing, ranges)


def _chosen(posing: Posing, expression: str, job: Job) -> list[Joint]:
    """The hinges and slides at or beneath the matches. Each pattern of a list must give one."""
    selection = select_prims(job.scene, expression)
    if missing := missing_from(selection, job):
        raise Settled(*missing)
    for sentence in selection.notes:
        job.note(sentence)
    matches, found = evaluate(parse(expression), job.scene.stage), []
    for path, node in job.scene.layout.nodes.items():
        is_joint = node.type.startswith("Phys") and node.type.endswith("Joint")
        if not is_joint or node.type == "PhysicsFixedJoint" or not matches.cover(path):
            continue
        if (joint := posing.joint_at.get(path)) is None:
            raise Settled(failed(path, "no-joint", "is disabled; set physics:jointEnabled"))
        if not joint.has_value:
            message = f"is a {node.type}, and only revolute and prismatic joints can range"
            raise Settled(undecided(path, "joint-kind", f"{message}; subtract it from `joints`"))
        found.append(joint)
    holders = {path for joint in found for path in lineage(joint.name)}
    if dead := [term.text for term in matches.terms if holders.isdisjoint(term.paths)]:
        message = "is named in `joints`, but is no revolute or prismatic joint and holds none"
        raise Settled(*(failed(text, "no-joint", message) for text in dead))
    return found


def _stated(joint: Joint, written: _Written) -> _Range:
    dimension = quantities.ANGLE if joint.kind == "hinge" else quantities.LENGTH
    try:
        low, high = _read_range(written, dimension)
    except ValueError as error:
        message = f"{'turns' if joint.kind == 'hinge' else 'slides'}, so its range {error}"
        raise Settled(undecided(joint.name, "joint-range", message)) from error
    return min(low, high) * written_unit(joint), max(low, high) * written_unit(joint)


def _for_leader(values: _Range, ratio: float, offset: float) -> _Range:
    low, high = sorted((each - offset) / ratio for each in values)
    return low, high


def _range(posing: Posing, joint: Joint, stated: _Range | None, within_limits: bool) -> _Range:
    _require_sound([joint], [joint])
    low, high = stated or joint.limits
    follows = [(each, posing.follows(each)) for each in posing.joint_at.values()]
    driven = [(each, mimic) for each, mimic in follows if mimic.leader == joint.name]
    for each, (_, ratio, offset) in driven if within_limits or not stated else ():
        least, most = _for_leader(each.limits, ratio, offset) if ratio else (low, high)
        low, high = max(low, least), min(high, most)
    if low > high:
        message = "has no value that its limits, its range and the joints that mimic it all allow"
        raise Settled(failed(joint.name, "joint-range", message))
    repeats = all(each.kind == "hinge" and mimic.ratio.is_integer() for each, mimic in driven)
    if repeats and high - low > math.tau:
        low = max(low, min(-math.pi, high - math.tau))
        return low, low + math.tau
    if not math.isfinite(high - low):
        example = f"joints: {{{joint.name}: [0, {90 if joint.kind == 'hinge' else 1}]}}"
        message = f"can move without end; give it limits, or a range as in `{example}`"
        raise Settled(undecided(joint.name, "joint-range", message))
    return low, high


def _require_sound(joints: Iterable[Joint], moving: Collection[Joint]) -> None:
    """A joint that stays need only be valid, and known not to follow another."""
    for joint in joints:
        for code, fact, is_invalid in joint.faults:
            if is_invalid:
                raise Settled(failed(joint.name, code, fact))
            if code == "mimic" or (joint in moving and code != "outside-limits"):
                raise Settled(undecided(joint.name, code, fact, action=NextAction.REPAIR_SCENE))


def require_posable(space: JointSpace, bodies: Collection[str], job: Job) -> None:
    """Settles the row if the joints' values do not tell where these bodies are."""
    posing, nodes = space.posing, job.scene.layout.nodes
    _require_sound((x.joint for body in bodies for x in posing.chains[body]), space.driven)
    for joint in posing.loops:
        if joint in space.driven or space.route(*joint.bodies):
            message = (
                "closes a loop of links, whose joints cannot range on their own; "
                "remove it and make them mimic one joint, or check an animation of the mechanism"
            )
            raise Settled(undecided(joint.name, "closed-loop", message))
    held = (body for joint in space.driven for body in joint.bodies if body)
    if job.span.start and (animated := next((x for x in held if nodes[x].pose.moves), None)):
        message = "is animated, and its joints can range only from the start; ask with `at: 0`"
        raise Settled(undecided(animated, "animated", message))


def idle_joints(space: JointSpace, bodies: Iterable[str], what: str) -> Iterator[Measurement]:
    used = {variable for body in bodies for variable in space.variables(space.route(body))}
    for number, joint in enumerate(space.joints):
        if number not in used:
            message = f"moves {what}; correct its bodies, or subtract it from `joints`"
            yield undecided(joint.name, "idle-joint", message)


def unless_animated(
    found: Iterable[Measurement], space: JointSpace, parts: Iterable[Part], job: Job
) -> list[Measurement]:
    """Poses are searched at one moment, so nothing passes if time changes what was measured."""
    nodes = job.scene.layout.nodes
    held = (body for joint in space.driven for body in joint.bodies if body)
    changing = [x.name for x in parts if x.changes] + [x for x in held if nodes[x].pose.moves]
    if job.span.is_moment or not changing:
        return list(found)
    message = (
        f"complies at {wording.seconds(job.span.start)}, but {changing[0]} is animated, and "
        "joints range at one moment only; name it with `at`"
    )
    return [each.doubted("animated", message) if each.holds else each for each in found]


def _short(joint: Joint, space: JointSpace) -> str:
    name = joint.name.rpartition("/")[2]
    is_unique = sum(each.name.endswith(f"/{name}") for each in space.joints) == 1
    return name if is_unique else joint.name


def pose_in_words(space: JointSpace, values: Floats, variables: Collection[int]) -> str:
    """` with Shoulder at 30° and Elbow at 45°`."""
    joints = ((space.joints[number], values[number]) for number in sorted(variables))
    words = [f"{_short(x, space)} at {value_in_words(x, value)}" for x, value in joints]
    return f" with {wording.listing(words, len(words))}" if words else ""


def note_ranges(space: JointSpace, job: Job) -> None:
    """Limits are the producer's, so the row says how far they reach."""
    words = [
        f"{_short(joint, space)} from {value_in_words(joint, low)} to {value_in_words(joint, high)}"
        for joint, low, high in zip(space.joints, space.low, space.high, strict=True)
    ]
    followers = [each.name for each in space.driven if each not in space.joints]
    job.note(f"Joints range: {', '.join(words)}.")
    if followers:
        job.note(f"Mimic joints follow: {wording.listing(followers, 8)}.")
