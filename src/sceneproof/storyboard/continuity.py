"""What a panel shows, what differs between two, and what a redraw carries into later shots."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import ImageColor

from sceneproof.basics import wording
from sceneproof.builder.assets.colors import NAMES, linear, srgb
from sceneproof.builder.observe.sight import LEAST_PIXELS
from sceneproof.builder.space.solids import point
from sceneproof.builder.state import Item, State
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import union
from sceneproof.render.frames import Frame
from sceneproof.render.material_table import BoundMaterial
from sceneproof.render.textures import Stored, Textures
from sceneproof.scene.base_color import Constant, Texture
from sceneproof.scene.layout import Node
from sceneproof.scene.placement import boxes_of
from sceneproof.storyboard.board import Changes
from sceneproof.storyboard.takes import ShotObject

Figures = Mapping[str, ShotObject]
_METRES, _DEGREES = 0.002, 0.5
_TURNING_METRES = 0.02
"""A turn alone shifts the middle of the box around a thing a little."""
_HUE_NAMES = (
    "white grey charcoal black red burgundy orange yellow green forest teal blue navy purple "
    "pink brown tan beige"
)
_HUES = {name: np.array(ImageColor.getrgb(NAMES[name])) for name in _HUE_NAMES.split()}
_LOOKS = ("asset", "bound", "description")


def figures_in(frame: Frame, cast: Mapping[str, Node]) -> dict[str, ShotObject]:
    """Of those that the scene shows at that time, in frame or not."""
    snapshot, found = frame.snapshot, {}
    counts = np.bincount(
        np.append(frame.ids, frame.solid_ids[frame.solid_ids != frame.ids]) + 1,
        minlength=len(snapshot.parts) + 1,
    )[1:]
    for name, node in cast.items():
        parts = snapshot.scene.layout.parts[node.start : node.stop]
        if not (parts := [part for part in parts if part in snapshot.numbers]):
            continue
        numbers, boxes = [snapshot.numbers[part] for part in parts], boxes_of(parts, snapshot.time)
        pixels, axes = int(counts[numbers].sum()), node.pose.at(snapshot.time)[:3, :3]
        x, y, z = map(point, axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-12))
        own = [(snapshot.forms[number].box, snapshot.parts[number]) for number in numbers]
        own.sort(key=lambda each: -round(float(np.sort(np.ptp(each[0], axis=0))[1:].prod()), 6))
        colors = [
            _color(coat, snapshot.textures)
            for _, part in own
            for coat in snapshot.outfit(part).coats
        ]
        places = sorted((boxes.reshape(-1, 6).round(3) + 0.0).tolist())
        found[name] = ShotObject(
            place=_place(frame.pixels_of(parts)) if pixels >= LEAST_PIXELS else None,
            pixels=pixels,
            center=point(union(boxes).mean(axis=0), 5),
            axes=(x, y, z),
            shape=hashlib.sha256(repr(places).encode()).hexdigest()[:12],
            colors=colors,
        )
    return found


def in_frame(figures: Figures) -> dict[str, str]:
    largest = sorted(figures.items(), key=lambda each: -each[1].pixels)
    return {name: figure.place for name, figure in largest if figure.place}


def changes(since: str, before: Figures, now: Figures) -> Changes:
    """What changes out of frame is told too, since a later shot will show it."""
    was, shown = in_frame(before), in_frame(now)
    both = [name for name in now if name in before]

    def told(differences: dict[str, str]) -> dict[str, str]:
        unseen = ", out of frame"
        return {
            name: how + unseen * (name not in shown) for name, how in differences.items() if how
        }

    return Changes(
        since=since,
        entered=[name for name in shown if name not in was],
        left=[name for name in was if name not in shown],
        moved=told({name: _move(before[name], now[name]) for name in both}),
        changed_color=told({name: _repaint(before[name], now[name]) for name in both}),
    )


def carry(old: State, new: State, later: State) -> State:
    """A later staging with what changed from `old` to `new`, but for what it changed itself."""
    items = {}
    for name in later.items | new.items:
        was, now, own = (state.items.get(name) for state in (old, new, later))
        if was and now and own:
            items[name] = _merged(was, now, own)
        elif item := now if _same(was, own) else own:
            items[name] = item
    for name, item in items.items():
        if item.kind not in items:
            items[name] = items[name].model_copy(update={"kind": name})
        if item.holder in {*old.items, *later.items} - {*items}:
            items[name] = items[name].model_copy(update={"holder": None, "hold": None})
    setting = {
        key: getattr(new, key)
        for key in ("room", "floor", "allowed")
        if getattr(old, key) == getattr(later, key)
    }
    return later.model_copy(update={"items": items, **setting})


def differing(first: State, second: State) -> list[str]:
    names = [
        n for n in first.items | second.items if not _same(first.items.get(n), second.items.get(n))
    ]
    return names + [
        f"the {it}" for it in ("room", "floor") if getattr(first, it) != getattr(second, it)
    ]


def _merged(was: Item, now: Item, own: Item) -> Item:
    """Its look and its pose are carried apart, so one that was moved still takes a new colour."""
    pose = [key for key in Item.model_fields if key not in (*_LOOKS, "seen", "kind")]
    for keys in (_LOOKS, pose):
        if _values(was, keys) == _values(own, keys):
            own = own.model_copy(update=_values(now, keys))
    return own


def _values(item: Item, keys: Sequence[str]) -> dict[str, Any]:
    return {key: getattr(item, key) for key in keys}


def _same(first: Item | None, second: Item | None) -> bool:
    if first is None or second is None:
        return first is second
    keys = [key for key in Item.model_fields if key not in ("seen", "kind")]
    return _values(first, keys) == _values(second, keys)


def _place(mask: Flags) -> str:
    across = np.flatnonzero(mask) % mask.shape[1] / mask.shape[1]
    side = ("left", "centre", "right")[int(3 * across.mean())]
    return f"{side}, cut by the edge" if mask[[0, -1]].any() or mask[:, [0, -1]].any() else side


def _move(before: ShotObject, now: ShotObject) -> str:
    shift = float(np.linalg.norm(np.subtract(now.center, before.center)))
    cosine = (np.multiply(before.axes, now.axes).sum() - 1) / 2
    turn = float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))
    least = _TURNING_METRES if turn >= _DEGREES else _METRES
    told = [wording.length(round(shift, 3))] * (shift >= least)
    told += [f"turned {turn:.0f} degrees"] * (turn >= _DEGREES)
    return ", ".join(told) or "in its pose or shape" * (before.shape != now.shape)


def _repaint(before: ShotObject, now: ShotObject) -> str:
    """Part by part where they still pair up, since one may take a colour that another has."""
    if len(before.colors) == len(now.colors):
        if sorted(before.colors) == sorted(now.colors) and before.shape != now.shape:
            return ""
        pairs = [pair for pair in zip(before.colors, now.colors, strict=True) if len({*pair}) > 1]
        return wording.listing([*dict.fromkeys(f"{old} to {new}" for old, new in pairs)], 2)
    gone = [*dict.fromkeys(each for each in before.colors if each not in now.colors)]
    added = [*dict.fromkeys(each for each in now.colors if each not in before.colors)]
    told = (("lost", gone), ("gained", added))
    return ", ".join(f"{verb} {wording.listing(which)}" for verb, which in told if which)


def _color(coat: BoundMaterial, textures: Textures) -> str:
    """The material's own, so that light and shadow change nothing; of an image, its mean."""
    source, values = coat.inputs[0].source, coat.values[0]
    if isinstance(source, Texture) and isinstance(stored := textures.load(source.files), Stored):
        levels, texels = textures.arrays()
        first = levels[stored.end - 1, 1]
        mean = texels[first : first + 4][[*source.channels]] / 255
        return _named((linear(mean) if source.srgb else mean) * source.scale + source.bias)
    if isinstance(source, Constant):
        return _named(np.array(source.color))
    return "unknown" if values is None else _named(values.rows.mean(axis=0))


def _named(light: Floats) -> str:
    """`red #c42b26`"""
    encoded = np.rint(255 * srgb(light))
    name = min(_HUES, key=lambda each: float(np.square(_HUES[each] - encoded).sum()))
    return f"{name} #{encoded.astype(np.uint8).tobytes().hex()}"
