"""Which picture subjects show."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sceneproof.checks.context import Job
from sceneproof.checks.look import pictures
from sceneproof.checks.look.base import (
    PASSED,
    Channel,
    Comparer,
    Comparison,
    LookCheck,
    MaterialRegion,
    combined,
    unbound,
    unreadable,
)
from sceneproof.checks.outcome import Settled, undecided
from sceneproof.checks.parameters import NamedFile, within
from sceneproof.scene.files import images
from sceneproof.scene.files.images import Pixels, UnreadableImageError
from sceneproof.scene.shading.base_color import BaseColor, Texture, Unreadable

_STRIKING_PATCH = 0.2
"""A patch this different is pointed out even when the mean passes."""


class TextureCheck(LookCheck):
    """The base-colour texture of each gprim is that picture."""

    kind, measures = "texture", "the mean difference of the channels"
    example = "select: /World/Label, image: label.png"

    image: NamedFile
    """The picture. It may differ from the texture in size and file format."""
    tolerance: Channel = 0.02

    def sentence(self) -> str:
        return f"The texture of {self.select} is {self.image.name} within {self.tolerance:g}"

    def wanted(self) -> str:
        return f"at most {self.tolerance:g}"

    def comparer(self, job: Job) -> Comparer:
        try:
            return _TextureComparer(self, images.pixels(self.image.read_bytes()), job)
        except UnreadableImageError as error:
            message = f"cannot be read: {error}. Give the contract a PNG or a JPEG"
            raise Settled(undecided(self.image.name, "unreadable-image", message)) from None


class _TextureComparer(Comparer):
    def __init__(self, check: TextureCheck, reference: Pixels, job: Job) -> None:
        super().__init__(job, check.tolerance)
        self._reference, self._name = reference, check.image.name

    def compare(self, regions: list[MaterialRegion]) -> Iterable[tuple[MaterialRegion, Comparison]]:
        compared = [(region, self._compare_region(region)) for region in regions]
        textured = [each for each in compared if each[1].code not in ("no-texture", "unbound")]
        # A label on one side of a plain box is that box's texture.
        if textured and len(textured) < len(compared):
            self._job.note("Faces with no texture are passed over where their mesh has one.")
        return textured or compared

    def _compare_region(self, region: MaterialRegion) -> Comparison:
        if region.material is None:
            return unbound(region, f"Bind one that shows {self._name}")
        return combined([self._compare_color(color, region) for color in region.colors], region)

    def _compare_color(self, color: BaseColor, region: MaterialRegion) -> Comparison:
        if isinstance(color, Texture):
            return self.compare_texture(color, region)
        if isinstance(color, Unreadable):
            return unreadable(color, region)
        fact = f"no base-colour texture in its material, {region.path}"
        return Comparison(False, "no-texture", fact, f"Connect {self._name} to it")

    def compare_pixels(self, stored: Pixels, texture: Texture, name: str) -> Comparison:
        shown = pictures.as_shown(stored, texture)
        found = pictures.difference(shown, self._reference)
        if within(found.mean, self._tolerance):
            if found.patch > max(_STRIKING_PATCH, self._tolerance):
                self._job.note(
                    f"{name} passes on average, but a patch at its {found.where} differs from "
                    f"{self._name} by {found.patch:.2f}."
                )
            return replace(PASSED, difference=found.mean)
        fact = f"a texture, {name}, that differs from {self._name} by {found.mean:.3f}"
        fix = f"It differs most at the {found.where}; use the right picture"
        if change := pictures.rearrangement(shown, self._reference, self._tolerance):
            fix = f"It is that picture {change}; undo that"
        elif shown is not stored and within(
            pictures.difference(stored, self._reference).mean, self._tolerance
        ):
            fix = "The file is right, but its shader tints it; reset the scale, bias or channel"
        return Comparison(False, "wrong-texture", fact, fix, found.mean)
