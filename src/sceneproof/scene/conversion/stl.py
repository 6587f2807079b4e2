"""STL, binary or text.

trimesh's loader does not serve: it reads a truncated or padded binary file as empty, and drops a
truncated last solid, with no error.
"""

import re
from collections.abc import Iterator

import numpy as np
from pxr import Sdf

from sceneproof.geometry.arrays import Floats
from sceneproof.scene.conversion.registry import Converter
from sceneproof.scene.conversion.source import MalformedFileError, SourceFiles, unitless_tree

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("color", "<u2")])
_SOLID = re.compile(r"\s*solid([^\r\n]*)(.*?)endsolid[^\r\n]*", re.DOTALL | re.IGNORECASE)
_VERTEX = re.compile(r"vertex\s+(\S+)\s+(\S+)\s+(\S+)", re.IGNORECASE)


def convert_stl(source: SourceFiles, layer: Sdf.Layer) -> None:
    tree = unitless_tree(source, layer, 0.001, "Z")
    for name, corners in _solids(source):
        # Points are numbered as they are met, so that moving one does not renumber the rest.
        _, first, inverse = np.unique(corners + 0.0, axis=0, return_index=True, return_inverse=True)
        indices = first.argsort().argsort()[inverse.ravel()]
        prim = tree.add(tree.world, name, "Mesh")
        tree.write_mesh(prim, corners[np.sort(first)], np.full(len(corners) // 3, 3), indices)


def _solids(source: SourceFiles) -> Iterator[tuple[str, Floats]]:
    """A lone solid is always `Mesh`, so that one contract fits whatever an exporter calls it."""
    data = source.scene.read()
    count = int.from_bytes(data[80:_HEADER], "little")
    needed = _HEADER + count * _FACET.itemsize
    # A binary file may start with "solid" too, and may be padded.
    is_text = b"\0" not in data.rstrip(b"\0") and b"solid" in data[:80].lower()
    if len(data) != needed and is_text:
        solids = list(_text_solids(data.decode("utf-8-sig", "replace").rstrip("\0\x1a \t\r\n")))
        yield from solids if len(solids) > 1 else [("Mesh", solids[0][1])]
        return
    if len(data) < needed:
        raise MalformedFileError("it is cut short, or is not STL")
    if len(data) - needed >= _FACET.itemsize and data[needed:].strip(b"\0"):
        counted = f"the {count:,} triangles that its header counts"
        raise MalformedFileError(f"it holds more than {counted}")
    facets = np.frombuffer(data, _FACET, count, _HEADER)
    if facets["color"].any():
        source.notes.lose("The colours of facets.")
    yield "Mesh", facets["corners"].reshape(-1, 3).astype(np.float64)


def _text_solids(text: str) -> Iterator[tuple[str, Floats]]:
    at = 0
    while at < len(text):
        if not (found := _SOLID.match(text, at)):
            raise MalformedFileError("it is cut short: a solid has no endsolid")
        at, corners = found.end(), _VERTEX.findall(found[2])
        if len(corners) != 3 * found[2].lower().count("endfacet"):
            raise MalformedFileError("a facet does not have three vertices")
        yield found[1].strip() or "Mesh", np.array(corners, np.float64).reshape(-1, 3)


CONVERTER = Converter("STL", convert_stl)
