"""Finds or makes an asset from a description: in the folder, by generators, or by a model."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.assets.colors import color_in
from sceneproof.builder.assets.importing import import_asset
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.parts.looks import PLAIN
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.assets.sources import folder
from sceneproof.builder.assets.sources.descriptions import fit_size, words_of
from sceneproof.builder.assets.sources.generators import ServiceError
from sceneproof.builder.assets.sources.settings import Sources
from sceneproof.scene.shading.material import GREY

_PROMPT = (
    "One whole object alone in the middle of a plain white background, seen from the front and a "
    "little above, evenly lit, with no shadow, floor or text: {}"
)
_GIVE_PARTS = (
    'Give `parts`, like [{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}], as the '
    'guide explains under "Parts".'
)
_MOST_FILES_TRIED = 3

Found = tuple[AssetLayer, str] | None
"""The asset and where it came from. A source that fails adds why to `failures`, and gives None."""


def find_asset(
    description: str, sources: Sources, report: Callable[[str], None] = lambda note: None
) -> AssetLayer:
    """`report` is told where it came from, and why the sources before that one failed."""
    failures: list[str] = []
    for source in (_from_library, _from_generators, _from_model):
        if found := source(description, sources, failures):
            asset, provenance = found
            size = wording.size(round(side, 3) for side in asset.box[1] - asset.box[0])
            report(" ".join([*failures, f'"{description[:60]}" ({size}) {provenance}']))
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
            asset = import_asset(path, root, "library")
        except InputError as error:
            failures.append(f"In the asset folder, {error}")
            continue
        if asset.prims:
            return asset, f"is the asset folder's {name}."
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
    _color_if_grey(asset, description)
    is_size_known = fit_size(asset, description)
    advice = (
        "Check its front" if is_size_known else "Its size is a guess: Scale it, and check its front"
    )
    return asset, f"was generated. {advice}."


def _from_model(description: str, sources: Sources, failures: list[str]) -> Found:
    if sources.write_parts is None:
        return None
    sources.spend("model")
    try:
        asset = build_parts(sources.write_parts(description), "model")
    except WriteError:
        raise
    except InputError as error:
        failures.append(f"The model that writes parts failed: {error}")
        return None
    return asset, "was modelled by a separate call."


def _generated(glb: bytes) -> AssetLayer:
    try:
        with tempfile.TemporaryDirectory(prefix="sceneproof-") as scratch:
            (path := Path(scratch, "mesh.glb")).write_bytes(glb)
            asset = import_asset(path, origin="generated")
    except InputError as error:
        raise ServiceError(f"failed: {str(error).rstrip('.')}") from None
    if not asset.prims:
        raise ServiceError("sent an empty mesh")
    return asset


def _color_if_grey(asset: AssetLayer, description: str) -> None:
    """A server that paints nothing leaves it grey. It then takes the description's colour."""
    prim, *others = asset.prims
    material = material_of(prim)
    is_grey = isinstance(material.color, tuple) and len({*material.color}) == 1
    if is_grey and not material.vertex_colors and not others:
        asset.set_materials({prim: replace(PLAIN, color=color_in(words_of(description), GREY))})
