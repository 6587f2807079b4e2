"""The tables of a crate file, USD's binary format, as arrays. No value is decoded."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import IO, Any

import lz4.block
import numpy as np
from numpy.typing import NDArray

from sceneproof.geometry.arrays import Flags, Ints

FEWEST_SPECS = 2000
"""For a smaller layer, asking USD is as quick."""

PRIM, PSEUDO_ROOT = 6, 7
"""Of `Sdf.SpecType`."""

_VERSIONS = (0, 4), (0, 16)
"""The first with compressed tables, and the last that has been tested."""
_GREATEST_RATIO = 255
"""Of LZ4."""
_WIDTHS = np.array([0, 1, 2, 4], np.int32)
_END = -1
_ODDITIES = (
    ValueError,
    LookupError,
    OverflowError,
    MemoryError,
    struct.error,
    lz4.block.LZ4BlockError,
)


@dataclass(frozen=True)
class Tables:
    """A *row* is a path, in depth-first order from the pseudo-root. A *set* is a spec's fields."""

    tokens: list[str]
    parents: Ints
    """For each row. The pseudo-root is its own."""
    names: Ints
    """For each row, the token of its last element."""
    is_property: Flags
    spec_types: Ints
    """For each row; 0 where the path has no spec."""
    sets: Ints
    """For each row. Specs with one set say the very same. The last set is that of no spec."""
    set_count: int
    field_sets: Ints
    """For each field of each set, the set."""
    field_names: Ints
    field_values: NDArray[np.uint64]
    """The type in the upper 16 bits, then the value or its place. Equal ones mean equal values."""

    def fields_named(self, *names: str) -> Flags:
        return np.isin(self.field_names, self.tokens_for(*names))

    def rows_with(self, fields: Flags) -> Flags:
        chosen = np.zeros(self.set_count, bool)
        chosen[self.field_sets[fields]] = True
        return chosen[self.sets]

    def tokens_for(self, *names: str) -> list[int]:
        wanted = set(names)
        return [index for index, token in enumerate(self.tokens) if token in wanted]


def read_tables(stream: IO[bytes]) -> Tables | None:
    """None for another format, a small layer, or anything that USD's own writer would not write."""
    try:
        return _read(stream)
    except _ODDITIES:
        return None


def _read(stream: IO[bytes]) -> Tables | None:
    file = _File(stream)
    magic, major, minor, contents = file.unpack("<8s2B6xq")
    if magic != b"PXR-USDC" or not _VERSIONS[0] <= (major, minor) <= _VERSIONS[1]:
        return None
    listed = [file.unpack("<16s2q") for _ in range(file.at(contents).count())]
    starts = {name.partition(b"\0")[0].decode(): start for name, start, _ in listed}
    _require(len(starts) == len(listed))
    if (count := file.at(starts["SPECS"]).count()) < FEWEST_SPECS:
        return None
    spec_paths, spec_offsets, spec_types = (file.integers(count) for _ in range(3))

    count, size = file.at(starts["TOKENS"]).count(), file.count()
    tokens = file.unpacked(size).decode().split("\0")[:-1]
    _require(len(tokens) == len(set(tokens)) == count)

    field_names = file.integers(count := file.at(starts["FIELDS"]).count())
    field_values = np.frombuffer(file.unpacked(8 * count), "<u8", count)
    members = file.integers(file.at(starts["FIELDSETS"]).count())
    ends = members == _END
    set_of_member, fields = np.cumsum(ends, dtype=np.int32) - ends, members[~ends]
    _require(ends[-1] and ends[spec_offsets - 1].all())
    set_count = int(set_of_member[-1]) + 2

    path_count, count = file.at(starts["PATHS"]).count(), file.count()
    paths, elements, jumps = (file.integers(count) for _ in range(3))
    parents, names = _parents(jumps), np.abs(elements)
    names[0] = 0
    _require(path_count <= 2 * count and _are_distinct(paths) and _are_distinct(spec_paths))
    _require(_are_distinct((parents.astype(np.int64) << 32)[1:] + elements[1:]))
    _require(all(each.min() >= 0 for each in (paths, spec_paths, spec_offsets, fields, names)))
    _require(names.max() < len(tokens))
    # USD would take a name like ".." for a step to another prim, so two rows could be one path.
    steps = (tokens[name] for name in elements[1:][elements[1:] >= 0].tolist())
    _require(all(step.isidentifier() or step.startswith("{") for step in steps))
    row_of_path = np.full(path_count, count, np.int32)
    row_of_path[paths] = np.arange(count)
    rows = row_of_path[spec_paths]
    types, sets = np.zeros(count, np.int32), np.full(count, set_count - 1, np.int32)
    types[rows], sets[rows] = spec_types, set_of_member[spec_offsets]
    _require(types[0] == PSEUDO_ROOT)
    return Tables(
        tokens, parents, names, elements < 0, types, sets, set_count,
        set_of_member[~ends], field_names[fields], field_values[fields],
    )  # fmt: skip


def _parents(jumps: Ints) -> Ints:
    """A row's first child follows it. Its next sibling is a jump away, or follows it at jump 0."""
    rows = np.arange(len(jumps), dtype=np.int32)
    elders, has_child = np.flatnonzero(jumps >= 0), (jumps > 0) | (jumps == -1)
    juniors, eldest = elders + np.maximum(jumps[elders], 1), np.flatnonzero(has_child) + 1
    _require(np.array_equal(np.bincount(np.append(juniors, eldest)), rows > 0) and jumps[0] < 0)
    rows[juniors] = elders
    while not np.array_equal(further := rows[rows], rows):
        rows = further
    return np.maximum(rows - 1, 0)


def _are_distinct(numbers: Ints) -> bool:
    return bool(np.diff(np.sort(numbers)).all())


def _require(holds: object) -> None:
    if not holds:
        raise ValueError


class _File:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._size = stream, stream.seek(0, 2)
        stream.seek(0)

    def at(self, offset: int) -> _File:
        _require(0 <= offset < self._size)
        self._stream.seek(offset)
        return self

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self._stream.read(struct.calcsize(layout)))

    def count(self) -> int:
        return int(self.unpack("<Q")[0])

    def unpacked(self, most: int) -> bytes:
        """A length, then 0 for a single chunk, then an LZ4 block."""
        _require(0 < (size := self.count()) <= self._size and self._stream.read(1) == b"\0")
        room = min(most, _GREATEST_RATIO * size)
        return bytes(lz4.block.decompress(self._stream.read(size - 1), uncompressed_size=room))

    def integers(self, count: int) -> Ints:
        """Steps from one to the next: the commonest, two bits of width for each, then the rest."""
        coded = (count + 3) // 4
        data = self.unpacked(4 + coded + 4 * count) + bytes(4)
        packed = np.frombuffer(data, np.uint8, coded, 4)
        codes = (packed[:, None] >> np.array([0, 2, 4, 6], np.uint8) & 3).ravel()[:count]
        steps = np.full(count, struct.unpack_from("<i", data)[0], np.int32)
        widths = _WIDTHS[codes[stated := np.flatnonzero(codes)]]
        words = np.ndarray(len(data) - 3, "<i4", data, strides=(1,))
        spare = 32 - 8 * widths
        steps[stated] = words[4 + coded + np.cumsum(widths) - widths] << spare >> spare
        return np.cumsum(steps, dtype=np.int32)
