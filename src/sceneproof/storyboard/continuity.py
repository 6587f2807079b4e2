"""What a panel shows, and what differs between two."""

import hashlib
from collections.abc import Callable, Mapping

import numpy as np
from PIL import ImageColor

from sceneproof.basics import wording
from sceneproof.builder.assets.colors import NAMES
from sceneproof.builder.edit.solids import point
from sceneproof.builder.observe.staged_scene import LEAST_PIXELS
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.tolerances import TINY
from sceneproof.render.material_table import BoundMaterial
from sceneproof.render.renderer import Frame, RenderScene
from sceneproof.render.textures import StoredTexture, Textures
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.shading.base_color import Constant, Texture
from sceneproof.scene.shading.material import linear_to_srgb
from sceneproof.storyboard.board import PanelChanges, ShotObject

Figures = Mapping[str, ShotObject]
_METRES, _DEGREES = 0.002, 0.5
_TURNING_METRES = 0.02
"""A turn alone shifts the middle of the box around a thing a little."""
_HUE_NAMES = (
    "white grey charcoal black red burgundy orange yellow green forest teal blue navy purple "
    "pink brown tan beige"
)
_HUES = {name: np.array(ImageColor.getrgb(NAMES[name])) for name in _HUE_NAMES.split()}


def drawn_parts(snapshot: RenderScene, node: Node) -> list[Part]:
    parts = snapshot.scene.layout.parts[node.start : node.stop]
    return [part for part in parts if part in snapshot.numbers]


def figures_in(frame: Frame, cast: Mapping[str, Node]) -> dict[str, ShotObject]:
    """Of those that the scene shows at that time, in frame or not."""
    snapshot, found = frame.snapshot, {}
    counts = np.bincount(
        np.append(frame.ids, frame.solid_ids[frame.solid_ids != frame.ids]) + 1,
        minlength=len(snapshot.parts) + 1,
    )[1:]
    for name, node in cast.items():
        if not (parts := drawn_parts(snapshot, node)):
            continue
        numbers, boxes = [snapshot.numbers[part] for part in parts], boxes_of(parts, snapshot.time)
        pixels, axes = int(counts[numbers].sum()), node.pose.at(snapshot.time)[:3, :3]
        x, y, z = map(point, axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(TINY))
        own = [(snapshot.forms[number].box, snapshot.parts[number]) for number in numbers]
        own.sort(key=lambda each: -round(float(np.sort(np.ptp(each[0], axis=0))[1:].prod()), 6))
        colors = [
            _color(material, snapshot.textures)
            for _, part in own
            for material in snapshot.bindings_of(part).materials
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


def changes(since: str, before: Figures, now: Figures) -> PanelChanges:
    """What changes out of frame is told too, since a later shot will show it."""
    was, shown = in_frame(before), in_frame(now)

    def told(compare: Callable[[ShotObject, ShotObject], str]) -> dict[str, str]:
        return {
            name: how if name in shown else f"{how}, out of frame"
            for name in now
            if name in before and (how := compare(before[name], now[name]))
        }

    return PanelChanges(
        since=since,
        entered=[name for name in shown if name not in was],
        left=[name for name in was if name not in shown],
        moved=told(_move),
        changed_color=told(_repaint),
    )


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


def _color(material: BoundMaterial, textures: Textures) -> str:
    """The material's own, so that light and shadow change nothing; of an image, its mean."""
    source, values = material.inputs[0].source, material.values[0]
    if isinstance(source, Texture) and isinstance(textures.load(source.files), StoredTexture):
        mean = textures.mean(source)
        return _named(mean * source.scale + source.bias)
    if isinstance(source, Constant):
        return _named(np.array(source.color))
    return "unknown" if values is None else _named(values.rows.mean(axis=0))


def _named(light: Floats) -> str:
    """`red #c42b26`"""
    encoded = np.rint(255 * linear_to_srgb(light))
    name = min(_HUES, key=lambda each: float(np.square(_HUES[each] - encoded).sum()))
    return f"{name} #{encoded.astype(np.uint8).tobytes().hex()}"
