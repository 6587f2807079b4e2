"""States made of coloured boxes, without the verbs."""

import io

import numpy as np
from PIL import Image

from sceneproof.builder.assets import Asset, Material
from sceneproof.builder.library import Library
from sceneproof.builder.observe.floor import floor_mesh
from sceneproof.builder.state import CEILING, INWARDS, Item, Opening, RoomLayout, State

RED, GREEN, GREY = (0.8, 0, 0), (0, 0.6, 0), (0.4, 0.4, 0.4)


class Blocks:
    def __init__(self, folder):
        self.library, self.items, self.room = Library(folder / "library"), {}, None

    def item(self, kind, size, center, color=GREY, look=None, **more):
        box = np.array([np.zeros(3), size])  # Its own origin is off its centre.
        asset = Asset((floor_mesh(box, Material(color, **look or {}), 1.0),))
        fields = {"kind": kind, "center": center, "placed": True, **more}
        return Item(asset=self.library.add(asset), **fields)

    def add(self, name, size, center=(0, 0, 0), color=GREY, **more):
        self.items[name] = self.item(name.partition("_copy_")[0], size, center, color, **more)

    def enclose(self, side=4.0, height=2.5, color=GREY):
        walls = {CEILING: self.item(CEILING, (side, side, 0.1), (0, 0, height + 0.05), color)}
        for name, way in INWARDS.items():
            size = (0.1, side, height) if way[0] else (side + 0.2, 0.1, height)
            center = (*(-np.array(way[:2]) * (side / 2 + 0.05)), height / 2)
            walls[name] = self.item(name, size, center, color)
        door = Opening(what="door", wall="wall_west", along=1, width=0.9, bottom=0, top=2)
        self.room = RoomLayout(size=(side, side, height), walls=walls, openings=(door,))

    def state(self, **more):
        return State(items=dict(self.items), room=self.room, **more)


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.png))).astype(int)


def where(image, channel):
    """The pixels that are plainly red (0) or green (1)."""
    return image[..., channel] > np.delete(image, channel, axis=2).max(axis=2) + 70


def png_of(colors):
    file = io.BytesIO()
    Image.fromarray(np.uint8(colors)).save(file, "PNG")
    return file.getvalue()
