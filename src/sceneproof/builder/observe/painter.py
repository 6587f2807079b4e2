"""The one image of a step: the look code, the agent's view, a plan, and new objects."""

from __future__ import annotations

import io
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from PIL import Image

from sceneproof.builder.assets import Material
from sceneproof.builder.library import Library
from sceneproof.builder.observe import floor, plan, strip
from sceneproof.builder.observe.layout import HEIGHT, SIZE, STRIP, WIDTH, draw_headings, panes_for
from sceneproof.builder.observe.models import Kit, Model, Workshop
from sceneproof.builder.observe.overlays import annotate
from sceneproof.builder.observe.pen import WHITE, Pen
from sceneproof.builder.observe.scenery import Placed, Scenery
from sceneproof.builder.observe.sight import Hidden, sight_of
from sceneproof.builder.observe.viewpoints import (
    camera_for,
    cut_away,
    cut_in_plan,
    screens_of,
    solids_of,
)
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import FLOOR, AgentView, State, Switch
from sceneproof.render.camera import Size
from sceneproof.render.exposure import Lighting

__all__ = ["Hidden", "Painter", "Picture"]

_BETWEEN_KINDS = 12
_STUDIO = Lighting(backdrop=(0.6, 0.69, 0.81))
_PLAN_STUDIO = replace(_STUDIO, shadows=False)
"""In a plan, a shadow looks like a footprint."""


@dataclass(frozen=True)
class Picture:
    png: bytes
    shown: frozenset[str]
    """The objects that can be made out in it."""
    hidden: dict[str, Hidden]
    """Placed objects that are covered or too small, but not those that a close-up leaves out."""


class Painter:
    """Keeps what it prepared of each asset, so let it live as long as its world."""

    def __init__(self, library: Library) -> None:
        self._library, self._workshop = library, Workshop()
        self._sides: dict[Hashable, Image.Image] = {}

    def draw(
        self,
        state: State,
        code: str | None,
        without: Collection[Switch] = (),
        fresh: Sequence[str] = (),
    ) -> Picture:
        overlays, solids = "overlays" not in without, solids_of(state, self._library)
        exhibits = [] if "staging" in without else strip.exhibits_of(state, {*fresh})
        kit, scenery = self._scenery(state, solids, ruled=overlays)
        panes = panes_for(plan.bounds_of(solids), "plan" not in without, bool(exhibits))
        camera = camera_for(state.view, solids, panes[0].size)
        shots = [scenery.shoot(camera, _STUDIO, cut_away(state, camera.position))]
        for pane in panes[1:]:
            camera = plan.plan_camera(solids, pane.size)
            shots.append(scenery.shoot(camera, _PLAN_STUDIO, cut_in_plan(state)))
            plan.draw_edges(shots[1])
            if state.room is not None and not overlays:
                plan.draw_walls(Pen(shots[1].image), camera, state.room, named=False)
        shown, hidden = sight_of(state, solids, scenery, shots)
        if overlays:
            annotate(state, solids, scenery, shots)
        pen = Pen(Image.new("RGB", SIZE, WHITE))
        for pane, shot in zip(panes, shots, strict=True):
            pen.image.paste(shot.image, pane.corner)
        draw_headings(pen, panes, code, state.view, overlays)
        self._strip(pen, kit, exhibits, overlays)
        shown.update(name for each in exhibits for name in each.objects)
        hidden = {name: why for name, why in hidden.items() if name not in shown}
        file = io.BytesIO()
        pen.image.save(file, "PNG", compress_level=1)
        return Picture(file.getvalue(), frozenset(shown), hidden)

    def portrait(self, state: State, size: Size) -> Image.Image:
        """The whole scene with nothing written on it, from the agent's side if that is oblique."""
        view, solids = state.view, solids_of(state, self._library)
        oblique = not view.focus and 15 <= view.elevation <= 60
        view = AgentView(azimuth=view.azimuth, elevation=view.elevation) if oblique else AgentView()
        doubled = 2 * size[0], 2 * size[1]
        camera = camera_for(view.model_copy(update={"zoom": 0.95}), solids, doubled)
        _, scenery = self._scenery(state, solids, ruled=False)
        return scenery.shoot(camera, _STUDIO, cut_away(state, camera.position)).image.reduce(2)

    def _scenery(
        self, state: State, solids: Mapping[str, Solid], ruled: bool
    ) -> tuple[Kit, Scenery]:
        """A `ruled` floor has a line at each metre, unless it has a texture."""
        material, repeat = floor.floor_material(state, self._library)
        material = _ruled() if ruled and state.floor is None else material
        box = floor.floor_box(state, solids)
        slab = box.tobytes(), material, repeat
        ground = self._workshop.models(slab, [floor.floor_mesh(box, material, repeat)])
        assets = [item.asset for item in (state.items | state.fixed).values()]
        models = {key: self._models(key) for key in assets}
        objects: dict[str, Placed] = {FLOOR: (ground, np.eye(4))}
        objects |= {name: (models[s.item.asset], s.matrix) for name, s in solids.items()}
        keys: list[Hashable] = [slab, *models]
        for name, screens in screens_of(state).items():
            pieces = self._pieces(solids[name].item.asset, [each.mesh for each in screens])
            objects[name] = [it for own in pieces.values() for it in own], solids[name].matrix
            keys += pieces
        if state.site is not None and state.site.has_floor:
            del objects[FLOOR]
        kit = self._workshop.kit(keys)
        return kit, Scenery(kit, objects)

    def _models(self, key: str) -> list[Model]:
        return self._workshop.models(key, self._library.asset(key).meshes)

    def _pieces(self, key: str, apart: list[int]) -> dict[Hashable, list[Model]]:
        """A model for each of those meshes, and then those of the rest."""
        meshes = self._library.asset(key).meshes
        groups = [[n] for n in apart] + [[n for n in range(len(meshes)) if n not in apart]]
        return {
            (key, *group): self._workshop.models((key, *group), [meshes[n] for n in group])
            for group in groups
        }

    def _strip(self, pen: Pen, kit: Kit, exhibits: list[strip.Exhibit], overlays: bool) -> None:
        earlier, self._sides = self._sides, {}
        for number, exhibit in enumerate(exhibits):
            item, pitch = exhibit.item, (WIDTH + _BETWEEN_KINDS) // len(exhibits)
            solid, size = self._library.solid(item), (pitch - _BETWEEN_KINDS, STRIP - strip.TITLE)
            key = item.asset, item.scale, size, overlays
            if (sides := earlier.get(key)) is None:
                alone = Scenery(kit, {item.kind: (self._models(item.asset), solid.matrix)})
                studio = replace(_STUDIO, ground=solid.bottom)
                sides = strip.draw_sides(alone, solid, size, studio, overlays)
            self._sides[key] = sides
            pen.image.paste(sides, (number * pitch, HEIGHT - size[1]))
            strip.draw_title(pen, number * pitch, HEIGHT - STRIP, size[0], exhibit, solid)


@cache
def _ruled() -> Material:
    tile, file = np.full((256, 256), 255, np.uint8), io.BytesIO()
    tile[[0, -1]] = tile[:, [0, -1]] = 205
    Image.fromarray(tile).save(file, "PNG")
    return replace(floor.PLAIN, image=file.getvalue())
