"""The objects and the room, as an observation lists them."""

from sceneproof.builder.observation import ObjectRow, RoomRow
from sceneproof.builder.space.solids import UP, Solid, point
from sceneproof.builder.space.surfaces import SupportSurface, Surfaces
from sceneproof.builder.state import State
from sceneproof.builder.working_state import WorkingState

_DIGITS = 4
_OFF_CENTRE = 0.02
_FLAT = 0.001
_LEAST_BOARD = 0.05
"""Square metres."""
_LEAST_SHELF = 0.1
"""Square metres of floor that an object covers before its shelves are worth a mention."""


class Lister:
    """Remembers each shape's shelves."""

    def __init__(self) -> None:
        self._shelves: dict[object, list[float]] = {}

    def objects(self, bench: WorkingState, shelves: bool) -> list[ObjectRow]:
        return [self._row(name, bench, shelves) for name in bench.state.items]

    def surroundings(self, bench: WorkingState) -> list[ObjectRow]:
        site = bench.state.site
        return [self._row(name, bench, False) for name in site.surroundings] if site else []

    def _row(self, name: str, bench: WorkingState, shelves: bool) -> ObjectRow:
        solid, level = bench.solid(name), bench.state.level
        item, origin = solid.item, solid.matrix[3, :3]
        lopsided = abs(origin - solid.center)[:2].max() > _OFF_CENTRE
        lopsided = lopsided and bench.library.has_parts(item.asset)
        return ObjectRow(
            name=name,
            placed=item.placed,
            center=point(solid.center + UP * level, _DIGITS),
            size=point(solid.size, _DIGITS),
            rotation=point(item.rotation, 2),
            scale=None if item.scale == (1, 1, 1) else item.scale,
            origin=point(origin + UP * level, _DIGITS) if lopsided else None,
            shelves=self._shelves_of(solid, level) if shelves else None,
        )

    def _shelves_of(self, solid: Solid, floor: float) -> list[float] | None:
        if solid.size[:2].prod() < _LEAST_SHELF or solid.item.backdrop:
            return None
        key = solid.item.asset, solid.item.rotation[:2], solid.item.scale
        if key not in self._shelves:
            surfaces = Surfaces(solid)
            # Leaves and lampshades have levels too, but no flat ones.
            flat = sum(_flat_area(level, surfaces) >= _LEAST_BOARD for level in surfaces.levels)
            levels = surfaces.levels if flat > 1 else []
            self._shelves[key] = [level.height - solid.bottom for level in levels]
        return [round(floor + solid.bottom + height, 3) for height in self._shelves[key]] or None


def _flat_area(level: SupportSurface, surfaces: Surfaces) -> float:
    return float((abs(level.heights - level.height) < _FLAT).sum() * surfaces.cell.prod())


def room_row(state: State) -> RoomRow | None:
    if (room := state.room) is None:
        return None
    return RoomRow(size=room.size, walls=[*room.walls], openings=[*room.openings])
