"""The warnings about a world. Collisions and floating are found by the checker's own searches."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Set

from sceneproof.basics import wording
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.setting import FLOOR_PATH
from sceneproof.builder.edit.solids import Solid, parts_by_name
from sceneproof.builder.edit.state import Notice, ObjectEntry, WarningKind
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.observe.step_image import Picture
from sceneproof.builder.session.observation import ActiveWarning
from sceneproof.builder.verbs.placing.context import is_rug
from sceneproof.builder.verbs.placing.floor import doorway
from sceneproof.collision.clashes import Clash, object_clashes
from sceneproof.collision.contact_graph import SupportGraph
from sceneproof.collision.sweeping import DOWN
from sceneproof.geometry.tolerances import RESTING_GAP, SUPPORT_GAP
from sceneproof.scene.layout import Part

MOST_COLLISIONS = 200
"""Past so many, further pairs are not measured: the world cannot be finished anyway."""
NO_VIEW = "No view shows it."

_MOST_INHERITED = 12


def active(
    kind: WarningKind, objects: list[str], message: str, topic: str = "", blocks: bool = False
) -> ActiveWarning:
    notice = Notice(kind=kind, objects=objects, message=message)
    return ActiveWarning(notice=notice, topic=topic, blocks=blocks)


class PlacementMonitor:
    """Finds collisions and floating objects. It searches again only where something changed."""

    def __init__(self) -> None:
        self._searched: dict[str, tuple[list[Part], bool]] = {}
        self._clashes: list[tuple[str, str, Clash]] = []

    def warnings(self, editor: SceneEditor) -> list[ActiveWarning]:
        """Those that came with a delivery are last, and block nothing until an object is moved."""
        untouched = {name for name, entry in editor.present.items() if entry.untouched}
        delivered = editor.base.delivery.faults if editor.base.delivery else []
        inherited = [each for each in delivered if untouched.issuperset(each.objects)]
        found = self.collisions(editor, editor.present.keys() - untouched)
        if len(found) == MOST_COLLISIONS:
            return found
        afloat = [each.objects[0] for each in inherited if each.kind == "floating"]
        return [*found, *floating(editor, afloat), *_abridged(inherited)]

    def collisions(self, editor: SceneEditor, suspects: Set[str]) -> list[ActiveWarning]:
        """Of any of the suspects with anything, in the order of the objects."""
        order = {name: index for index, name in enumerate(editor.present)}
        fixed, session = editor.fixed, editor.session
        unallowed = (
            (one, other, clash)
            for one, other, clash in self._search(editor, suspects)
            if not ((one in fixed and other in fixed) or session.allows_overlap(one, other))
        )
        found = sorted(
            itertools.islice(unallowed, MOST_COLLISIONS),
            key=lambda each: sorted((order[each[0]], order[each[1]])),
        )
        return [_collision(editor, one, other, clash, order) for one, other, clash in found]

    def _search(self, editor: SceneEditor, suspects: Set[str]) -> Iterator[tuple[str, str, Clash]]:
        """Its findings are remembered only if it is run to its end."""
        parts = editor.parts()
        now = {name: (parts[name], name in suspects) for name in editor.present}
        same = {name for name in now if self._searched.get(name) == now[name]}
        if not suspects >= now.keys() - same:
            same = set()
        clashes = [each for each in self._clashes if same.issuperset(each[:2])]
        yield from clashes
        if changed := [name for name in now if name in suspects and name not in same]:
            among = [*now]
            subjects, targets = ([parts[name] for name in each] for each in (changed, among))
            for clash in object_clashes(subjects, targets):
                clashes.append((changed[clash.subject], among[clash.target], clash))
                yield clashes[-1]
        self._searched, self._clashes = now, clashes


def faults_as_delivered(editor: SceneEditor) -> list[Notice]:
    found = [*PlacementMonitor().collisions(editor, editor.objects.keys()), *floating(editor)]
    return [each.notice.but(message=f"As delivered, {each.notice.message}") for each in found]


def floating(editor: SceneEditor, afloat: Collection[str] = ()) -> Iterator[ActiveWarning]:
    """The floor holds things up, and so does what may float or was delivered `afloat`."""
    scene, delivery = editor.scene, editor.base.delivery
    parts, solids = editor.parts(), editor.solids()
    things = {name: parts[name] for name in solids}
    if delivery is None:
        things |= parts_by_name(scene, {FLOOR: FLOOR_PATH})
    if not things:
        return
    anchors = {*afloat, *(delivery.floors if delivery else [FLOOR])}
    for each in editor.session.allowed:
        is_buried = each.what == "sunk" and each.name in solids and solids[each.name].bottom < 0
        if each.what == "floating" or is_buried:
            anchors.add(each.name)
    # With no floor of its own, a delivery's ground stays where its lowest point was.
    ground = delivery.level if delivery and not delivery.floors else None
    order = [*things]
    support = SupportGraph([*things.values()], scene.up)
    for index in support.floating(ground, (at for at, name in enumerate(order) if name in anchors)):
        if (name := order[index]) in editor.objects:
            others = {each: solid for each, solid in solids.items() if each != name}
            yield active("floating", [name], _why_floating(name, solids[name], others), blocks=True)


def _why_floating(name: str, solid: Solid, others: Mapping[str, Solid]) -> str:
    stop = solid.travel(DOWN, others)
    assert stop is not None, "the floor stops every fall"
    if stop.distance > SUPPORT_GAP:
        fall = wording.number(round(stop.distance, 4))
        return (
            f"{name} floats {_length(stop.distance)} above {stop.by}. "
            f'Translate("{name}", "z", -{fall}) sets it down.'
        )
    if stop.by == FLOOR:
        return (
            f"{name} is off the edge of the floor, with nothing under it. Move it onto the floor."
        )
    return f"{name} rests on {stop.by}, which floats."


def _collision(
    editor: SceneEditor, one: str, other: str, clash: Clash, order: Mapping[str, int]
) -> ActiveWarning:
    """It is told of the smaller, unless that is fixed."""

    def rank(name: str) -> tuple[bool, float, int]:
        return name not in editor.objects, editor.solid(name).size.prod(), order[name]

    mover, obstacle = sorted((one, other), key=rank)
    message = f"{mover} is {_length(clash.depth)} deep in {obstacle}."
    if clash.overlap:
        move = clash.overlap.move @ editor.to_agent[:3, :3] * (1 if mover == one else -1)
        if editor.solid(mover).bottom + move[2] >= -RESTING_GAP:
            message += f" Moving {mover} by {wording.point(move.round(3))} would part them."
    return active("collision", [mover, obstacle], message, blocks=True)


def _abridged(inherited: list[Notice]) -> Iterator[ActiveWarning]:
    for kind in ("collision", "floating"):
        alike = [each for each in inherited if each.kind == kind]
        yield from (ActiveWarning(notice=each) for each in alike[:_MOST_INHERITED])
        if rest := alike[_MOST_INHERITED:]:
            objects = [*dict.fromkeys(name for each in rest for name in each.objects)]
            which = wording.listing(objects, 8)
            yield active(kind, objects, f"As delivered, {which} have at least {len(rest):,} more.")


def malformed(editor: SceneEditor) -> Iterator[ActiveWarning]:
    users: dict[str, list[str]] = {}
    for name in editor.objects:
        if asset := editor.asset(name):
            users.setdefault(asset, []).append(name)
    mend = "Mend it, or Delete it, unless that is meant."
    for asset, objects in users.items():
        for flaw in editor.library.flaws(asset):
            yield active("malformed", objects, f"{objects[0]}: {flaw.message} {mend}", flaw.message)


def lifts(editor: SceneEditor, lifted: Mapping[str, float]) -> Iterator[Notice]:
    for name, height in lifted.items():
        if name in editor.objects:
            z = round(editor.solid(name).center[2] + editor.base.level, 4)
            message = (
                f"{name} was {_length(height)} below the floor, and was lifted onto it: its centre "
                f"is at z = {wording.number(z)}."
            )
            yield Notice(kind="lifted", objects=[name], message=message)


def blocked_doors(editor: SceneEditor) -> Iterator[str]:
    if (room := editor.session.room) is None:
        return
    for door in (each for each in room.openings if each.what == "door"):
        low, high = doorway(room, door)
        blocking = [
            name
            for name, solid in editor.solids().items()
            if name not in editor.session.walls and solid.bottom < door.top and not is_rug(solid)
            if (solid.box[0, :2] < high).all() and (low < solid.box[1, :2]).all()
        ]
        if blocking:
            yield f"In front of the door in {door.wall}: {wording.listing(blocking)}."


def hidden(picture: Picture, objects: Mapping[str, ObjectEntry]) -> Iterator[ActiveWarning]:
    """Copies that may be moved anyway, as at the back of a stack, share one warning."""
    alike: dict[tuple[str, bool], list[str]] = {}
    for name in picture.hidden:
        entry = objects[name]
        alike.setdefault((entry.kind if entry.seen else name, entry.seen), []).append(name)
    for name, *others in alike.values():
        why = picture.hidden[name]
        cause = f"is hidden by {wording.listing(why.by)}" if why.by else "is too small to see"
        advice = f"{why.advice} shows it." if why.advice else NO_VIEW
        advice += f" Also hidden: {wording.listing(others)}." if others else ""
        yield active("hidden", [name, *others], f"{name} {cause} in this image. {advice}")


def to_report(
    now: list[ActiveWarning], before: list[ActiveWarning], without: Collection[str]
) -> list[Notice]:
    """Without reminders, a warning is given only at the step where it arises."""
    known = {each.key for each in before} if "reminders" in without else set()
    return [each.notice for each in now if each.key not in known]


def _length(metres: float) -> str:
    return wording.length(round(metres, 3) or metres)
