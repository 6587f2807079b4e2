"""What the builder chose for itself, as items for the owner to sign off."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from sceneproof.acceptance.contract import Contract, read_contract
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.basics import wording
from sceneproof.basics.statuses import Severity
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.edit.editor import ROOM, SceneEditor
from sceneproof.builder.edit.state import Session
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.world import World
from sceneproof.checks.repeated import Repeated
from sceneproof.checks.shape.size import Size
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select

_Assets = Mapping[str, AssetLayer]
_Paths = Mapping[str, str]
_SIDES = ("wide", "deep", "high")
_ALIGNED = 0.999
_MOST_NAMED = 6
_SOURCES = {
    "library": "the nearest match by name in the asset folder",
    "generated": "generated from its description",
    "model": "modelled in simple shapes by a separate call, from its description alone",
}
_EXEMPTIONS = {"floating": "float", "sunk": "reach below the floor", "overlap": "overlap"}


def choices_of(world: World, contract: Contract | None = None) -> list[DeclaredItem]:
    """The contract is by default the world's own, if it has one."""
    if contract is None and (own := world.settings.contract):
        contract = read_contract(world.folder / own)
    record = world.latest()
    with world.reading() as editor:
        # What came with a delivery was not the builder's choice.
        assets = {name: editor.asset(name) for name, it in editor.objects.items() if it.placed}
        made = {name: editor.library.asset(key) for name, key in assets.items() if key}
        paths = {name: entry.path for name, entry in editor.present.items()}
        # Over a delivery the walls have no prim of their own above them.
        walls = _paths([*editor.session.walls], paths)
        paths[ROOM] = walls if editor.base.delivery else f"{editor.base.parent}/{ROOM}"
        return [
            *_sizes(editor, made, _fixed_sides(editor.scene, contract), paths),
            *_stand_ins(editor, made, paths),
            *_allowances(editor.session, paths),
            *_unfinished(record),
        ]


def _fixed_sides(scene: Scene, contract: Contract | None) -> Mapping[str, set[int]]:
    """For each prim, those of its own axes along which a required check gives its size."""
    fixed: dict[str, set[int]] = defaultdict(set)
    for clause in contract.clauses if contract else ():
        check = clause.body
        if not (isinstance(check, Size) and clause.severity is Severity.REQUIRED):
            continue
        if isinstance(check, Repeated):  # It may cover only some of what it selects.
            continue
        asked = [axis for axis, side in enumerate(check.size) if side is not None]
        for subject in select(scene, check.select, scene.clock.whole).subjects:
            turn = nearest_rotations(subject.pose.at(0.0)[:3, :3])
            along = np.eye(3) if check.axes == "own" else abs(turn)
            fixed[subject.path] |= {own for own in range(3) if along[own, asked].max() > _ALIGNED}
    return fixed


def _sizes(
    editor: SceneEditor, made: _Assets, fixed: Mapping[str, set[int]], paths: _Paths
) -> Iterator[DeclaredItem]:
    """One item for the copies that are alike."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in made:
        solid = editor.solid(name)
        sides = np.ptp(solid.shape.points, axis=0) * solid.scale
        alike[solid.entry.kind, _assumed(sides.tolist(), fixed[paths[name]])].append(name)
    if room := editor.session.room:
        alike[ROOM, _assumed([*room.size], fixed[paths[ROOM]])].append(ROOM)
    for (_, assumed), names in alike.items():
        if assumed:
            yield DeclaredItem(
                id=f"size-{names[0]}",
                says=f"{_subject(names)} taken to be {assumed}",
                kind="inference",
                about=_paths(names, paths),
                basis="No required size check fixes it",
            )


def _assumed(sides: list[float], fixed: set[int]) -> str:
    free = [axis for axis in range(3) if axis not in fixed]
    return wording.listing([f"{wording.length(round(sides[a], 3))} {_SIDES[a]}" for a in free])


def _stand_ins(editor: SceneEditor, made: _Assets, paths: _Paths) -> Iterator[DeclaredItem]:
    shaped, supplied = [], defaultdict[AssetLayer, list[str]](list)
    for name, asset in made.items():
        if asset.origin == "parts":
            shaped.append(name)
        else:
            supplied[asset].append(name)
    for asset, names in supplied.items():
        asked = editor.objects[names[0]].description.strip()
        what = "stand-ins" if names[1:] else "a stand-in"
        yield DeclaredItem(
            id=f"stand-in-{names[0]}",
            says=f"{_subject(names)} {what}: {_SOURCES[asset.origin]}",
            kind="approximation",
            about=_paths(names, paths),
            basis=f"It was asked for as: {asked}" if asked else None,
        )
    if shaped:
        kinds = [*dict.fromkeys(editor.objects[name].kind for name in shaped)]
        yield DeclaredItem(
            id="simple-shapes",
            says=f"{_subject(kinds)} modelled in simple shapes, and not after any real product",
            kind="approximation",
            about=_paths(shaped, paths),
        )


def _allowances(session: Session, paths: _Paths) -> Iterator[DeclaredItem]:
    standing = {(each.what, each.name, each.other): each for each in session.allowed}
    for each in standing.values():
        if each.name in paths:
            other = f" {each.other or 'anything'}" * (each.what == "overlap")
            yield DeclaredItem(
                id="-".join(filter(None, ("allowed", each.what, each.name, each.other))),
                says=f"{each.name} is allowed to {_EXEMPTIONS[each.what]}{other}",
                about=paths[each.name],
                basis=each.reason.strip() or None,
            )


def _unfinished(record: StepRecord) -> Iterator[DeclaredItem]:
    """No finish gate has vouched for such a world."""
    if not (session := record.state.session).finished:
        left = [f"{name} is not placed." for name, it in session.objects.items() if not it.placed]
        left += [each.notice.message for each in record.standing if each.blocks]
        yield DeclaredItem(
            id="unfinished",
            says="The builder had not finished",
            basis=" ".join(left[:_MOST_NAMED]) or None,
        )


def _subject(names: list[str]) -> str:
    return f"{wording.listing(names, _MOST_NAMED)} {'are' if names[1:] else 'is'}"


def _paths(names: list[str], paths: _Paths) -> str:
    return " + ".join(paths[name] for name in names)
