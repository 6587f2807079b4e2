"""Which picture subjects show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated

import numpy as np
from pxr import UsdGeom
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.look import pictures
from sceneproof.checks.look.base import (
    ASK_INSTEAD,
    Channel,
    Compared,
    Comparison,
    KnownTextures,
    LookCheck,
    MaterialRegion,
    unbound,
    unreadable,
)
from sceneproof.checks.look.coverage import CELLS, UvTriangles, uv_triangles
from sceneproof.checks.outcome import Settled, undecided
from sceneproof.checks.parameters import NamedFile, within
from sceneproof.geometry.arrays import Flags
from sceneproof.geometry.tolerances import TINY
from sceneproof.scene.files import images
from sceneproof.scene.files.images import Pixels, UnreadableImageError
from sceneproof.scene.files.locations import Location
from sceneproof.scene.shading.base_color import Constant, Primvar, Texture, Unreadable, base_color
from sceneproof.scene.shading.effects import effects_of
from sceneproof.scene.shading.networks import MaterialInput, read_opacity
from sceneproof.scene.shading.uv_mapping import UNCONNECTED, missing_uvs

_SLIVER = 0.25
"""With less than this share of its detail, a picture is not shown."""
_MASKED, _CROPPED = 0.02, 0.002
"""The shares of its detail that an opacity map may hide, and that may lie off the faces."""
_FAINT = 0.1
"""Below this opacity a picture is not made out."""
_SMEARED = 0.03
"""A face with less than this share of the subject's texels for its area shows only a smear."""
_FEW_FACES, _SPECK = 0.05, 2e-5
"""The least share of the textured area, and of the whole mesh's, that must show the picture."""


@dataclass(frozen=True, slots=True)
class _Placed:
    """The picture on one region, as one of its material's shaders places it."""

    region: MaterialRegion
    triangles: UvTriangles
    opaque: Flags
    """The picture's cells that its opacity lets be seen."""


class TextureCheck(LookCheck):
    """The base-colour texture of each gprim is that picture, and the subject shows it.

    It fails on a difference in one spot, such as a changed digit, that recompression or resizing
    does not explain, and a fainter spot that stands out is UNKNOWN. So is any such difference in
    small print that compression has washed out, as it does red on green.

    It also fails if the picture is not seen: no UVs, collapsed UVs, a transparent
    material, or under 25% of its detail on the subject's faces. If any other detail lies off
    them, it is UNKNOWN. To require the picture once and upright, add `texture_fit`.
    """

    kind = "texture"
    measures = "the difference of the channels: the mean, or that of the worst spot if it is more"
    example = "select: /World/Label, image: label.png"

    image: NamedFile
    """The picture. It may differ from the texture in size and file format."""
    tolerance: Channel = 0.02
    """With 0, the size and every pixel must be the same."""
    min_shown: Annotated[Channel, Field(ge=_SLIVER)] | None = None
    """For an atlas: the share of the picture's detail that must lie on the faces, if not all."""

    def sentence(self) -> str:
        words = f"The texture of {self.select} is {self.image.name} within {self.tolerance:g}"
        return words + (f", {wording.percent(self.min_shown)} shown" if self.min_shown else "")

    def wanted(self) -> str:
        return f"at most {self.tolerance:g}"

    @cached_property
    def _reference(self) -> Pixels:
        try:
            return images.pixels(self.image.read_bytes())
        except UnreadableImageError as error:
            message = f"cannot be read: {error}. Give the contract a PNG or a JPEG"
            raise Settled(undecided(self.image.name, "unreadable-image", message)) from None

    @cached_property
    def _detail(self) -> tuple[Pixels, Pixels, bool]:
        """Each cell's share of the picture's detail; its alpha; whether alpha alone draws it."""
        colors, alpha = self._reference[..., :3], self._reference[..., 3:]
        outline = pictures.detail(alpha)
        whole = (pictures.detail(colors * alpha) + outline)[..., None]
        shares, cells = (pictures.resized(each, CELLS, CELLS)[..., 0] for each in (whole, alpha))
        shares = shares if shares.any() else np.ones_like(shares)
        is_stencil = outline.any() and pictures.detail(colors).sum() < _FAINT * outline.sum()
        return shares / shares.sum(), cells, bool(is_stencil)

    def compare_gprim(self, regions: list[MaterialRegion], known: KnownTextures) -> Compared:
        self._reference  # noqa: B018 (an unreadable one settles the row, whatever the scene has)
        compared = super().compare_gprim(regions, known)
        plain = ("no-texture", "unbound", "no-shader")
        textured = [each for each in compared if each[1].code not in plain]
        # A label on one side of a plain box is that box's texture.
        if textured and len(textured) < len(compared):
            regions[0].job.note("Faces with no texture are passed over where their mesh has one.")
        return textured or compared

    def compare_region(self, region: MaterialRegion, known: KnownTextures) -> Comparison:
        fault = unbound(region, f"Bind one that shows {self.image.name}")
        return fault or self.compare_colors(region, known)

    def compare_plain(self, color: Constant | Primvar, region: MaterialRegion) -> Comparison:
        fact = f"no base-colour texture in its material, {region.path}"
        return Comparison(False, "no-texture", fact, f"Connect {self.image.name} to it")

    def compare_pixels(self, stored: Pixels, texture: Texture, name: str) -> Comparison:
        shown, reference = pictures.as_shown(stored, texture), self._reference
        found = pictures.difference(shown, reference, exactly=not self.tolerance)
        fact = f"a texture, {name}, that differs from {self.image.name}"
        if not self.tolerance and shown.shape != reference.shape:
            sizes = (f"{each.shape[1]} × {each.shape[0]}" for each in (shown, reference))
            fact += f" in size: {' pixels, not '.join(sizes)}"
            return Comparison(False, "wrong-texture", fact, "Use the right picture", found.worst)
        if within(found.worst, self.tolerance):
            return Comparison(True, difference=found.worst)
        fact += f" by {wording.number(found.worst, 2)}"
        fix = f"It differs most at the {found.where}; use the right picture"
        if shown is not stored and self._matches(stored):
            fix = "The file is right, but its shader tints it; reset the scale, bias or channel"
        elif change := pictures.rearrangement(shown, reference, self.tolerance):
            fix = f"It is that picture {change}; undo that"
        return Comparison(False, "wrong-texture", fact, fix, found.worst)

    def _compare_file(self, place: Location, texture: Texture, job: Job) -> Comparison:
        found = super()._compare_file(place, texture, job)
        if not (found.holds and found.difference and self._reference[..., 3].min() == 1):
            return found
        data = images.delivered(place, job.scene.roots)
        stored, compress = images.pixels(data), partial(images.compressed_like, data=data)
        spot = pictures.outlier(stored, self._reference, compress)
        if spot is None or within(spot.local, self.tolerance):
            return found
        name = place.relative_to(job.scene.bundle.root)
        fact = f"a texture, {name}, that may have been edited at the {spot.where}"
        fix = f"Deliver {self.image.name} at its own size and without lossy compression"
        return Comparison(None, "wrong-texture", fact, fix, spot.local)

    def _matches(self, picture: Pixels) -> bool:
        found = pictures.difference(picture, self._reference, exactly=not self.tolerance)
        return within(found.worst, self.tolerance)

    def compare_subject(self, gprims: list[Compared]) -> Compared:
        """Whether the picture is seen. Several meshes may share it, as they do an atlas."""
        if not all(found.holds for each in gprims for _, found in each):
            return []
        moments = [_by_time(each) for each in gprims if each]
        for time in sorted({time for each in moments for time in each}):
            placed, faults = [], []
            for each in moments:
                latest = max((known for known in each if known <= time), default=min(each))
                for region in each[latest] if each[latest][0].part.shown.at(time) else []:
                    for found in self._placed(region):
                        if isinstance(found, _Placed):
                            placed.append(found)
                        else:
                            faults.append((region, found))
            if faults := faults or list(self._unseen(placed) if placed else []):
                return faults
        return []

    def _placed(self, region: MaterialRegion) -> Iterator[_Placed | Comparison]:
        prim = region.part.prim
        for surface in region.materials.surfaces(region.material):
            if not isinstance(texture := base_color(surface), Texture):
                continue
            mapping = texture.mapping
            if mapping.doubt and mapping.doubt != UNCONNECTED:
                yield unreadable(Unreadable(mapping.doubt), region)
            elif missing := missing_uvs(mapping, prim):
                yield Comparison(False, "no-mapping", *missing)
            elif not prim.IsA(UsdGeom.Mesh):
                fact = f"a texture on a {prim.GetTypeName()}, where each tool places it differently"
                yield Comparison(None, "no-mapping", fact, "Deliver it as a Mesh with UVs")
            elif not (
                triangles := uv_triangles(
                    region, mapping, mapping.primvar_on(prim), texture.is_tiled
                )
            ):
                fact = "a texture, but UVs that do not fit its faces"
                yield Comparison(False, "no-mapping", fact, "Correct their number or interpolation")
            elif (opaque := self._opaque(read_opacity(surface), texture, region)) is None:
                yield unreadable(Unreadable("opacity may hide the picture"), region)
            else:
                yield _Placed(region, triangles, opaque)

    def _opaque(
        self, opacity: MaterialInput, texture: Texture, region: MaterialRegion
    ) -> Flags | None:
        """The picture's cells that can be made out. None if that is not known."""
        _, alpha, is_stencil = self._detail
        source = opacity.source
        if is_stencil and not isinstance(source, Texture):
            return np.zeros((CELLS, CELLS), dtype=bool)
        if isinstance(source, Primvar) and not source.on(region.part.prim):
            opacity = MaterialInput(Constant(source.fallback), opacity.threshold)
        if (values := effects_of(region.job.scene).opacity_map(opacity)) is None:
            return None
        if isinstance(source, Texture) and not source.mapping.lies_like(texture.mapping):
            return np.ones((CELLS, CELLS), dtype=bool) if values.min() >= _FAINT else None
        return np.asarray(
            pictures.resized(values[..., None], CELLS, CELLS)[..., 0] >= _FAINT * alpha
        )

    def _unseen(self, placed: list[_Placed]) -> Iterator[tuple[MaterialRegion, Comparison]]:
        name, (detail, _, is_stencil) = self.image.name, self._detail
        texels = sum(each.triangles.uv_areas.sum() for each in placed)
        density = texels / max(sum(each.triangles.areas.sum() for each in placed), TINY)
        mapped, seen = np.zeros((2, CELLS, CELLS), dtype=bool)
        for each in placed:
            areas, uv_areas = each.triangles.areas, each.triangles.uv_areas
            sound = uv_areas > _SMEARED * density * areas
            cells = each.triangles.cells(sound)
            area = areas[sound].sum()
            if not {"repeat", "mirror"} & {
                *each.triangles.wrap
            }:  # It may fill only part of a face.
                area /= max(uv_areas.sum(), 1)
            if areas[sound].sum() <= _FEW_FACES * areas.sum():
                fact = f"UVs that are collapsed, so that it shows a smear and not {name}"
                yield each.region, Comparison(False, "not-shown", fact, "Unwrap it")
                return
            if area < _SPECK * each.triangles.whole_area:
                fact = f"{name} on a mere speck of its surface"
                yield (
                    each.region,
                    Comparison(False, "not-shown", fact, "Make it large enough to see"),
                )
                return
            mapped |= cells
            seen |= cells & each.opaque
        on_faces, shown = float(detail[mapped].sum()), float(detail[seen].sum())
        cropped = detail[~pictures.grown(mapped)].sum()  # Padding lies next to the faces.
        if cropped > max(_CROPPED, 1 - (self.min_shown or 1)):
            fact = f"UVs that show {wording.percent(on_faces)} of the detail in {name}"
            fix = "Make them run from 0 to 1; for an atlas, select all of it or give `min_shown`"
        elif on_faces - shown > _MASKED:
            fact = f"an opacity that hides {wording.percent(1 - shown / on_faces)} of {name}"
            fix = "Make it opaque there" if shown < _SLIVER else ASK_INSTEAD
            if is_stencil and not shown:
                fact = f"an opacity that does not follow the alpha of {name}, which is all it shows"
                fix = "Connect the texture's alpha to it"
        else:
            return
        holds = False if shown < _SLIVER else None
        yield placed[0].region, Comparison(holds, "not-shown", fact, fix)


def _by_time(compared: Compared) -> dict[float, list[MaterialRegion]]:
    moments: dict[float, list[MaterialRegion]] = {}
    for region, _ in compared:
        moments.setdefault(region.time, []).append(region)
    return moments
