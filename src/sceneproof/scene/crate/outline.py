"""Where in a large layer there is anything to follow."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from pxr import Sdf

from sceneproof.geometry.arrays import Flags, Ints
from sceneproof.scene.crate.tables import PRIM, Tables, read_tables
from sceneproof.scene.locations import Location

LINKS = ("references", "payload", "inheritPaths", "specializes", "clips")
"""The fields by which a prim brings in others."""

_VARIANTS = ("variantSetChildren", "variantSetNames", "variantSelection")
_OTHER_OPINIONS = ("subLayers", "relocates", "layerRelocates")
_ASSET_TYPES = (Sdf.ValueTypeNames.Asset, Sdf.ValueTypeNames.AssetArray)
_INLINE_TOKEN = 0x400B
_VARIANT = 10


def read_outline(place: Location) -> Outline | None:
    with place.open() as stream:
        tables = read_tables(stream)
    return Outline(tables) if tables else None


class Outline:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.prim_count = int(np.isin(tables.spec_types, (PRIM, _VARIANT)).sum()) + 1
        """Variants and the pseudo-root included."""
        self.is_keyed = bool(tables.fields_named("timeSamples", "spline").any())
        self._links = tables.rows_with(tables.fields_named(*LINKS, *_VARIANTS))

    @cached_property
    def depth(self) -> int:
        """No path has more elements."""
        return int(self._inherited(np.ones(len(self._links), np.int32)).max())

    @cached_property
    def plain(self) -> dict[str, int]:
        """The row of each prim, by path, with no link or variant at it or above it."""
        tables = self.tables
        is_prim = (tables.spec_types == PRIM) & ~tables.is_property
        rows = np.flatnonzero(self._inherited((self._links | ~is_prim).astype(np.int32)) == 0)[1:]
        paths, tokens = {0: ""}, tables.tokens
        parents, names = tables.parents[rows].tolist(), tables.names[rows].tolist()
        for row, parent, name in zip(rows.tolist(), parents, names, strict=True):
            paths[row] = f"{paths[parent]}/{tokens[name]}"
        return {path: row for row, path in paths.items() if row}

    @property
    def stands_alone(self) -> bool:
        """As a stage's root, whether it holds all that is said of its plain prims."""
        return not (self._links[0] or self.tables.fields_named(*_OTHER_OPINIONS).any())

    def asks_nothing(self, path: str) -> bool:
        """Whether it is certain that no link or asset lies at or beneath this prim."""
        row = self.plain.get(path)
        return row is not None and not self._asking[row]

    @cached_property
    def _asking(self) -> Flags:
        asking = self._links | self.tables.rows_with(self._asset_fields())
        rows = np.flatnonzero(asking)
        while len(rows):
            rows = np.unique(self.tables.parents[rows])
            asking[rows := rows[~asking[rows]]] = True
        return asking

    def _asset_fields(self) -> Flags:
        tables = self.tables
        is_type = tables.fields_named("typeName")
        harmless = [
            value
            for value in np.unique(tables.field_values[is_type]).tolist()
            if divmod(value, 2**48)[0] == _INLINE_TOKEN
            and (token := value % 2**48) < len(tables.tokens)
            and Sdf.ValueTypeNames.Find(tables.tokens[token]) not in _ASSET_TYPES
        ]
        return is_type & ~np.isin(tables.field_values, np.array(harmless, np.uint64))

    def _inherited(self, own: Ints) -> Ints:
        """For each row, the sum over it and its ancestors, but for the pseudo-root."""
        own[0], above = 0, self.tables.parents
        while above.any():
            own, above = own + own[above], above[above]
        return own
