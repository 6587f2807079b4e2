"""Assets and floors for actions that give only a description."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.assets import textures
from sceneproof.builder.assets.allowance import Ledger, Unaffordable
from sceneproof.builder.assets.colors import NAMES, color_in, read_color
from sceneproof.builder.assets.descriptions import fit_size, matching_files, subject_of, words_of
from sceneproof.builder.assets.exchange import import_asset
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.library import FloorTexture, Library
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.parts.looks import PLAIN
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.assets.sources import ServiceError, Sources, SourceSettings
from sceneproof.builder.assets.textures import KINDS, SYNONYMS, draw_texture, kind_in
from sceneproof.scene.shading.material import GREY

_OBJECT_PROMPT = (
    "One whole object alone in the middle of a plain white background, seen from the front and a "
    "little above, evenly lit, with no shadow, floor or text: {}"
)
_GIVE_PARTS = (
    'Give `parts`, like [{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}], as the '
    'guide explains under "Parts".'
)
_MOST_FILES_TRIED = 3
_FLOOR_PROMPT = (
    "A seamless, tileable floor texture seen from straight above, two metres across, evenly lit, "
    "with no objects, shadows or text: {}"
)
_DEFAULT_KIND = "concrete"
_FLOOR_PIXELS, _FLOOR_METRES = 1024, 2.0
_OVERLAP = 8
"""One part in this many of a generated image is blended into its opposite edge."""
_PATTERNED = ("checks", "stripes", "hazard", "plaid", "dots")

_Found = tuple[AssetLayer, str] | None
"""The asset and where it came from. A source that fails adds why to `failures`, and gives None."""
Modeller = Callable[[str, Callable[[], None]], object]
"""From a description to parts. It calls its second argument before each try but the first."""


class Supply:
    """Serves one batch from the owner's sources, within the allowance. Gives the library's keys."""

    def __init__(
        self,
        library: Library,
        settings: SourceSettings | None = None,
        spare: Mapping[str, str] | None = None,
        modeller: Modeller | None = None,
    ) -> None:
        """`spare` is what was supplied for a batch that was refused. It is not bought twice."""
        settings = settings or SourceSettings()
        self._library, self._sources, self._modeller = library, settings.sources(), modeller
        self._ledger = Ledger(library.folder.parent, settings)
        self.spare = dict(spare or {})
        self.given: dict[str, str] = {}
        """By request, as `spare` is."""
        self.made: list[str | None] = []
        """For a replay: the key for each request in order, or None where it failed."""
        self.notes: list[str] = []

    def asset(self, description: str) -> str:
        return self._provide(f"asset: {description}", lambda: self._asset(description))

    def floor(self, description: str) -> str:
        return self._provide(f"floor: {description}", lambda: self._floor(description))

    def _provide(self, request: str, make: Callable[[], str]) -> str:
        self.made.append(None)
        self.made[-1] = self.given[request] = key = self.spare.pop(request, None) or make()
        return key

    def _asset(self, description: str) -> str:
        spend, modeller = partial(self._ledger.spend, "asset", description), self._modeller
        pay_again = partial(spend, "model")
        write_parts = (lambda text: modeller(text, pay_again)) if modeller else None
        sources = replace(self._sources, spend=spend, write_parts=write_parts)
        key = self._library.add(find_asset(description, sources, self.notes.append))
        self._ledger.settle("asset", description)
        return key

    def _floor(self, description: str) -> str:
        spend = partial(self._ledger.spend, "floor", description)
        try:
            floor = floor_texture(description, replace(self._sources, spend=spend))
            self._ledger.settle("floor", description)
        except Unaffordable as error:
            self.notes.append(f"{error} The floor was drawn without it.")
            floor = floor_texture(description, replace(self._sources, images=None))
        self.notes += filter(None, [floor.note])
        return self._library.add_floor(floor)


class RecordedSupply(Supply):
    """Gives what an earlier run was given, out of that run's library."""

    def __init__(self, library: Library, earlier: Library, made: Sequence[str | None]) -> None:
        super().__init__(library)
        self._earlier, self._keys = earlier, iter(made)

    def _next(self) -> str:
        if (key := next(self._keys, None)) is None:
            raise InputError("no source supplied it.")
        return key

    def _asset(self, description: str) -> str:
        # A run file may be a stranger's, so its assets are read as any foreign file is.
        return self._library.add(import_asset(self._earlier.path(self._next())))

    def _floor(self, description: str) -> str:
        return self._library.add_floor(self._earlier.floor(self._next()))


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
        lacking = "asset folder, generator or model to make an object from a description alone"
        raise InputError(f"this world has no {lacking}. {_GIVE_PARTS}")
    raise InputError(f"no source could supply it. {' '.join(failures)} {_GIVE_PARTS}")


def _from_library(description: str, sources: Sources, failures: list[str]) -> _Found:
    if sources.library is None:
        return None
    root = sources.library.resolve()
    try:
        paths = matching_files(description, root)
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


def _from_generators(description: str, sources: Sources, failures: list[str]) -> _Found:
    if sources.images is None or sources.meshes is None:
        return None
    service = "image"
    try:
        sources.spend(service)
        image = sources.images.draw(_OBJECT_PROMPT.format(description))
        service = "mesh"
        sources.spend(service)
        asset = _generated(sources.meshes.model(image))
    except ServiceError as error:
        failures.append(f"The {service} service {error}.")
        return None
    _color_if_grey(asset, description)
    if fit_size(asset, description):
        return asset, "was generated. Check its front."
    return asset, "was generated. Its size is a guess: Scale it, and check its front."


def _from_model(description: str, sources: Sources, failures: list[str]) -> _Found:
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


def floor_texture(description: str, sources: Sources) -> FloorTexture:
    """From the image service if there is one and it works, else drawn from noise."""
    words, notes = words_of(description), []
    named_kind = _kind_of(description)
    kind = named_kind or _DEFAULT_KIND
    if sources.images is not None:
        sources.spend("image")
        try:
            image = _tileable(sources.images.draw(_FLOOR_PROMPT.format(description)))
            return FloorTexture(textures.encode_image(image), _FLOOR_METRES, KINDS[kind].roughness)
        except ServiceError as error:
            notes.append(f"The image service {error}, so the floor was drawn without it.")
    if named_kind is None:
        known = wording.listing([*KINDS], len(KINDS), "or")
        notes.append(f"The floor is plain {_DEFAULT_KIND}. For another, name one of {known}.")
    # "Stone" and "oak" are colours too, but a word that is only a colour takes precedence.
    named = [word for word in words if word in NAMES and word not in KINDS]
    named = [word for word in named if (kind, word) != ("brick", "red")]  # Not the red of paint.
    named.sort(key=lambda word: word in SYNONYMS)
    rest = [word for word in words if word not in NAMES]
    colors = [color_in([*named[:1], *rest], read_color(KINDS[kind].color))]
    colors += [read_color(word) for word in named[1:2] if word not in SYNONYMS]
    drawn = draw_texture(kind, tuple(colors))
    return FloorTexture(drawn, KINDS[kind].metres, KINDS[kind].roughness, " ".join(notes))


def _kind_of(description: str) -> str | None:
    words = words_of(description)
    patterned = (kind for word in words if (kind := kind_in([word])) in _PATTERNED)
    subject = words[: len(subject_of(description))]  # In "grass with stones", the grass.
    material = [word for word in subject if word not in ("paving", "road", "street")]
    kind = kind_in(material) or kind_in(words)
    kind = next(patterned, kind) if kind in ("tiles", "marble", "carpet") else kind
    return "planks" if kind == "wood" else kind


def _tileable(image: Image.Image) -> Image.Image:
    """Generators ignore "seamless", so opposite edges are cross-faded."""
    margin = _FLOOR_PIXELS // _OVERLAP
    square = ImageOps.fit(image.convert("RGB"), (_FLOOR_PIXELS, _FLOOR_PIXELS))
    colors = textures.linear_pixels(square)
    fade = np.linspace(0, 1, margin)[:, None, None]
    for _ in range(2):
        blended = colors[:margin] * fade + colors[-margin:] * (1 - fade)
        colors = np.concatenate([blended, colors[margin:-margin]]).swapaxes(0, 1)
    return textures.srgb_image(colors)
