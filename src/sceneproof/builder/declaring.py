"""What the builder chose for itself, as items for the owner to sign off."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from sceneproof.acceptance.contract import Contract
from sceneproof.acceptance.declared import DeclaredItem
from sceneproof.basics import wording
from sceneproof.basics.statuses import Severity
from sceneproof.builder.library import Library
from sceneproof.builder.observation import StepRecord
from sceneproof.builder.stage import prim_paths
from sceneproof.builder.state import ROOM, State
from sceneproof.checks.shape import Size
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select

_SIDES = ("wide", "deep", "high")
_ALIGNED = 0.999
_MOST_NAMED = 6
_SOURCES = {
    "library": "the nearest match by name in the asset folder",
    "generated": "generated from its description",
    "model": "modelled in simple shapes by a separate call, from its description alone",
}
_LICENCES = {"floating": "float", "sunk": "reach below the floor", "overlap": "overlap"}


def choices(
    record: StepRecord, library: Library, scene: Scene, contract: Contract | None
) -> list[DeclaredItem]:
    """`scene` is the saved one of that step."""
    state, fixed = record.state, _fixed_sides(scene, contract)
    # What came with a delivery was not the builder's choice.
    made = {name: item for name, item in state.items.items() if item.prim is None}
    own, paths = state.model_copy(update={"items": made}), prim_paths(state, library)
    paths |= {
        name: it.prim or f"/World/{ROOM}/{name}"
        for name, it in state.fixed.items()
        if name not in paths
    }
    if state.room is not None:
        paths[ROOM] = _paths([*state.walls], paths) if state.site else f"/World/{ROOM}"
    return [
        *_sizes(own, library, fixed, paths),
        *_stand_ins(own, library, paths),
        *_allowances(state, paths),
        *_unfinished(record),
    ]


def _fixed_sides(scene: Scene, contract: Contract | None) -> Mapping[str, set[int]]:
    """For each prim, those of its own axes along which a required check gives its size."""
    fixed: dict[str, set[int]] = defaultdict(set)
    for clause in contract.clauses if contract else ():
        check = clause.body
        if not (isinstance(check, Size) and clause.severity is Severity.REQUIRED):
            continue
        asked = [axis for axis, side in enumerate(check.size) if side is not None]
        for subject in select(scene, check.select, scene.clock.whole).subjects:
            turn = nearest_rotations(subject.pose.at(0.0)[:3, :3])
            along = np.eye(3) if check.axes == "own" else abs(turn)
            fixed[subject.name] |= {own for own in range(3) if along[own, asked].max() > _ALIGNED}
    return fixed


def _sizes(
    state: State, library: Library, fixed: Mapping[str, set[int]], paths: Mapping[str, str]
) -> Iterator[DeclaredItem]:
    """One item for the copies that are alike."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, item in state.items.items():
        if item.placed:
            low, high = library.asset(item.asset).box
            sides = abs((high - low) * item.scale).tolist()
            alike[item.kind, _assumed(sides, fixed[paths[name]])].append(name)
    if state.room is not None:
        alike[ROOM, _assumed([*state.room.size], fixed[paths[ROOM]])].append(ROOM)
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


def _stand_ins(state: State, library: Library, paths: Mapping[str, str]) -> Iterator[DeclaredItem]:
    shaped, supplied = [], defaultdict[str, list[str]](list)
    for name, item in state.items.items():
        if item.placed and library.asset(item.asset).origin == "parts":
            shaped.append(name)
        elif item.placed:
            supplied[item.asset].append(name)
    for asset, names in supplied.items():
        asked = state.items[names[0]].description.strip()
        what = "stand-ins" if names[1:] else "a stand-in"
        yield DeclaredItem(
            id=f"stand-in-{names[0]}",
            says=f"{_subject(names)} {what}: {_SOURCES[library.asset(asset).origin]}",
            kind="approximation",
            about=_paths(names, paths),
            basis=f"It was asked for as: {asked}" if asked else None,
        )
    if shaped:
        kinds = [*dict.fromkeys(state.items[name].kind for name in shaped)]
        yield DeclaredItem(
            id="simple-shapes",
            says=f"{_subject(kinds)} modelled in simple shapes, and not after any real product",
            kind="approximation",
            about=_paths(shaped, paths),
        )


def _allowances(state: State, paths: Mapping[str, str]) -> Iterator[DeclaredItem]:
    standing = {(each.what, each.name, each.other): each for each in state.allowed}
    for each in standing.values():
        if each.name in state.present:
            other = f" {each.other or 'anything'}" * (each.what == "overlap")
            yield DeclaredItem(
                id="-".join(filter(None, ("allowed", each.what, each.name, each.other))),
                says=f"{each.name} is allowed to {_LICENCES[each.what]}{other}",
                about=paths[each.name],
                basis=each.reason.strip() or None,
            )


def _unfinished(record: StepRecord) -> Iterator[DeclaredItem]:
    """No finish gate has vouched for such a world."""
    if not record.state.finished:
        left = [
            f"{name} is not placed." for name, it in record.state.items.items() if not it.placed
        ]
        left += [each.notice.message for each in record.standing if each.blocks]
        yield DeclaredItem(
            id="unfinished",
            says="The builder had not finished",
            basis=" ".join(left[:_MOST_NAMED]) or None,
        )


def _subject(names: list[str]) -> str:
    return f"{wording.listing(names, _MOST_NAMED)} {'are' if names[1:] else 'is'}"


def _paths(names: list[str], paths: Mapping[str, str]) -> str:
    return " + ".join(paths[name] for name in names)
