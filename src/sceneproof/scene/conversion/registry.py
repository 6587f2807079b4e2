"""The converter for each file suffix: those that are built in, and those that packages add."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.scene.diagnostics import one_line
from sceneproof.scene.files.locations import USD_SUFFIXES

if TYPE_CHECKING:
    from pxr import Sdf

    from sceneproof.scene.conversion.source import SourceFiles

ENTRY_POINTS = "sceneproof.converters"
"""Each is named for a suffix, without its dot, and gives a `Converter`."""
_BUILT_IN = {
    f".{suffix}": metadata.EntryPoint(suffix, f"{__package__}.{module}:CONVERTER", ENTRY_POINTS)
    for module, suffixes in (
        ("gltf", ("gltf", "glb")),
        ("obj", ("obj",)),
        ("stl", ("stl",)),
        ("ifc", ("ifc", "ifczip")),
        ("step", ("step", "stp")),
    )
    for suffix in suffixes
}


@dataclass(frozen=True)
class Converter:
    """Reads one format as USD."""

    format: str
    convert: Callable[[SourceFiles, Sdf.Layer], None]
    """Fills the empty layer."""
    keys: tuple[str, ...] = ("unit", "up")
    """Those of a contract's `conversion` that it heeds."""


def import_extra(module: str, extra: str, file: str) -> None:
    try:
        import_module(module)
    except ImportError as error:
        raise InputError(wording.needs_extra(f"reading {file}", extra)) from error


@cache
def _added() -> dict[str, list[metadata.EntryPoint]]:
    found: dict[str, list[metadata.EntryPoint]] = {}
    for entry in metadata.entry_points(group=ENTRY_POINTS):
        found.setdefault(f".{entry.name.lower()}", []).append(entry)
    return found


def scene_suffixes() -> list[str]:
    return list(dict.fromkeys((*USD_SUFFIXES, *_BUILT_IN, *sorted(_added()))))


def is_scene(path: Path) -> bool:
    """By its name alone. No package is looked at for a format that is built in."""
    suffix = path.suffix.lower()
    return suffix in USD_SUFFIXES or suffix in _BUILT_IN or suffix in _added()


def converter_for(path: Path) -> Converter | None:
    """None for USD. A package cannot replace a converter that is built in."""
    if (suffix := path.suffix.lower()) in USD_SUFFIXES or not is_scene(path):
        return None
    entry, *rivals = [_BUILT_IN[suffix]] if suffix in _BUILT_IN else _added()[suffix]
    if rivals:
        both = f"{entry.module} and {rivals[0].module}"
        raise InputError(f"{both} both convert {suffix} files. Uninstall one.")
    try:
        if not isinstance(converter := entry.load(), Converter):
            raise TypeError("it is no Converter")
    except (Exception, SystemExit) as error:
        cause = one_line(f"{type(error).__name__}: {error}").rstrip(".")
        raise InputError(f"{entry.value}, for {suffix} files, cannot be loaded: {cause}.") from None
    return converter
