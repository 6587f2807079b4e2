"""An asset from a description."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.assets.asset import Asset, Material, Mesh
from sceneproof.builder.assets.colors import color_in
from sceneproof.builder.assets.files.loading import load_asset
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.sources import folder
from sceneproof.builder.assets.sources.settings import Sources
from sceneproof.builder.assets.sources.sizes import sized
from sceneproof.builder.assets.sources.web import ServiceError
from sceneproof.builder.assets.sources.words import words_of

_PROMPT = (
    "One whole object alone in the middle of a plain white background, seen from the front and a "
    "little above, evenly lit, with no shadow, floor or text: {}"
)
_GIVE_PARTS = (
    'Give `parts`, like [{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}], as the '
    'guide explains under "Parts".'
)
_MOST_FILES_TRIED = 3

Found = tuple[Asset, str] | None
"""With where it came from. A source that fails adds the reason to `failures`, and gives None."""


def find_asset(
    description: str, sources: Sources, tell: Callable[[str], None] = lambda note: None
) -> Asset:
    """`tell` hears where it came from, and why the sources before that one failed."""
    failures: list[str] = []
    for source in (_from_library, _from_generators, _from_model):
        if found := source(description, sources, failures):
            asset, whence = found
            size = wording.size(round(side, 3) for side in asset.box[1] - asset.box[0])
            tell(" ".join([*failures, f'"{description[:60]}" ({size}) {whence}']))
            return asset
    if not failures:
        raise InputError(
            "this world has no asset folder, generator or model to make an object from a "
            f"description alone. {_GIVE_PARTS}"
        )
    raise InputError(f"no source could supply it. {' '.join(failures)} {_GIVE_PARTS}")


def _from_library(description: str, sources: Sources, failures: list[str]) -> Found:
    if sources.library is None:
        return None
    root = sources.library.resolve()
    try:
        paths = folder.matches(description, root)
    except InputError as error:
        failures.append(f"The asset folder {error}.")
        return None
    for path in paths[:_MOST_FILES_TRIED]:
        name = path.relative_to(root).as_posix()
        try:
            asset = load_asset(path, root)
        except InputError as error:
            failures.append(f"In the asset folder, {error}")
            continue
        if asset.triangle_count:
            return replace(asset, origin="library"), f"is the asset folder's {name}."
        failures.append(f"In the asset folder, {name} has no surface.")
    return None


def _from_generators(description: str, sources: Sources, failures: list[str]) -> Found:
    if sources.images is None or sources.meshes is None:
        return None
    service = "image"
    try:
        sources.spend(service)
        image = sources.images.draw(_PROMPT.format(description))
        service = "mesh"
        sources.spend(service)
        asset = _generated(sources.meshes.model(image))
    except ServiceError as error:
        failures.append(f"The {service} service {error}.")
        return None
    asset, known = sized(_colored(asset, description), description)
    doubt = "Check its front" if known else "Its size is a guess: Scale it, and check its front"
    return asset, f"was generated. {doubt}."


def _from_model(description: str, sources: Sources, failures: list[str]) -> Found:
    if sources.write_parts is None:
        return None
    sources.spend("model")
    try:
        asset = build_parts(sources.write_parts(description))
    except WriteError:
        raise
    except InputError as error:
        failures.append(f"The model that writes parts failed: {error}")
        return None
    return replace(asset, origin="model"), "was modelled by a separate call."


def _generated(glb: bytes) -> Asset:
    try:
        with tempfile.TemporaryDirectory(prefix="sceneproof-") as scratch:
            (path := Path(scratch, "mesh.glb")).write_bytes(glb)
            asset = load_asset(path)
    except InputError as error:
        raise ServiceError(f"failed: {str(error).rstrip('.')}") from None
    if not asset.triangle_count:
        raise ServiceError("sent an empty mesh")
    return replace(asset, origin="generated")


def _colored(asset: Asset, description: str) -> Asset:
    """A server that paints nothing leaves it grey."""
    if len(asset.meshes) > 1 or not _is_grey(asset.meshes[0]):
        return asset
    paint = Material(color_in(words_of(description), Material().color))
    return replace(asset, meshes=tuple(replace(mesh, material=paint) for mesh in asset.meshes))


def _is_grey(mesh: Mesh) -> bool:
    return mesh.colors is None and mesh.material.image is None and len({*mesh.material.color}) == 1
