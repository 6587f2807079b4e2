"""Named objects in their places, to be drawn or looked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from sceneproof.builder.observe.models import Kit, Model
from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_of, corners, transform
from sceneproof.render.camera import Camera
from sceneproof.render.exposure import Lighting, expose
from sceneproof.render.kernels.surfaces import ShadingTables
from sceneproof.render.tracer import Tracer

Placed = tuple[Sequence[Model], Floats]
"""An object's models, and its matrix."""
_STEPS = 1.324717957244746 ** -np.arange(1.0, 3.0)
"""Multiples of these, less their whole parts, fill a square evenly."""
_FAINTEST = 0.98


@dataclass(frozen=True, eq=False)
class Shot:
    camera: Camera
    image: Image.Image
    layers: tuple[Ints, Ints]
    """The number of the object at each pixel, or -1: the nearest, then the one behind glass."""
    depth: Floats
    pixels: dict[str, int]
    """How many show each object."""
    cut: Collection[str]


@dataclass(frozen=True)
class Glimpse:
    """How much of an object a camera sees."""

    pixels: float = 0.0
    whole: float = 0.0
    """The pixels that it would have with nothing in the way."""
    by: Counter[str] = field(default_factory=Counter)
    """The rays that each other object stopped."""
    framed: bool = True


class Scenery(Tracer):
    def __init__(self, kit: Kit, objects: Mapping[str, Placed]) -> None:
        self.names = list(objects)
        self.numbers = {name: number for number, name in enumerate(objects)}
        parts = [model for models, _ in objects.values() for model in models]
        counts = [len(models) for models, _ in objects.values()]
        self._owners = np.repeat(np.arange(len(objects), dtype=np.int32), counts)
        matrices = np.array([matrix for _, matrix in objects.values()])[self._owners]
        own = np.array([model.form.box for model in parts]).reshape(-1, 2, 3)
        self._corners = transform(corners(own), matrices)
        self._looks = kit.looks(parts)
        numbers, translucent = (
            [kit.pool.numbers[m.form] for m in parts],
            [m.translucent for m in parts],
        )
        super().__init__(kit.pool, numbers, matrices, box_of(self._corners), translucent)

    @property
    def shading_tables(self) -> ShadingTables:
        return self._looks

    def shoot(self, camera: Camera, studio: Lighting, cut: Collection[str] = ()) -> Shot:
        buffers = expose(self, camera, self.roles * ~self._mask(cut), studio)
        owners = np.append(self._owners, np.int32(-1))
        nearest, solid = owners[buffers.ids], owners[buffers.solid_ids]
        seen = np.concatenate((nearest.ravel(), solid[solid != nearest]))
        counts = np.bincount(seen + 1, minlength=len(self.names) + 1)[1:].tolist()
        pixels = dict(zip(self.names, counts, strict=True))
        image = Image.fromarray(buffers.color)
        return Shot(camera, image, (nearest, solid), buffers.depth, pixels, cut)

    def glimpse(self, name: str, camera: Camera, cut: Collection[str], rays: int) -> Glimpse:
        """Through every pixel around the object, or through `rays` of them if they are more."""
        own = self._mask([name])
        places = camera.project(self._corners[own].reshape(-1, 3))[:, :2]
        behind = np.isnan(places[:, 0])
        if behind.all():
            return Glimpse(framed=not own.any())
        ends = [(0, 0), camera.size] if behind.any() else [places.min(0), places.max(0)]
        low, high = np.clip([np.floor(ends[0]), np.ceil(ends[1])], 0, camera.size)
        if (high <= low).any():
            return Glimpse(framed=False)
        area = float((high - low).prod())
        if area <= rays:
            pixels = low + 0.5 + np.indices((high - low).astype(int)).reshape(2, -1).T
        else:
            pixels = low + (0.5 + np.arange(rays)[:, None] * _STEPS) % 1 * (high - low)
        origins, directions = camera.rays(pixels)
        distances = self.cast(origins, directions, among=own, least=_FAINTEST).distances
        met = np.isfinite(distances)
        others = ~own & ~self._mask(cut)
        # Of two faces in one plane either may be drawn, so such a face hides too.
        far = distances[met] * (1 + 1e-5)
        stops = self.cast(origins[met], directions[met], 0.0, far, others).parts
        by = Counter(self.names[owner] for owner in self._owners[stops[stops >= 0]].tolist())
        each = area / len(pixels)
        whole = ((places >= 0) & (places <= camera.size)).all()
        return Glimpse(int((stops < 0).sum()) * each, len(stops) * each, by, bool(whole))

    def _mask(self, names: Collection[str]) -> Flags:
        """`name/n` is the nth model of that object."""
        chosen = np.zeros(len(self.names), dtype=bool)
        chosen[[self.numbers[name] for name in names if "/" not in name]] = True
        mask = chosen[self._owners]
        for name, number in (each.split("/") for each in names if "/" in each):
            mask[np.searchsorted(self._owners, self.numbers[name]) + int(number)] = True
        return mask
