"""Which picture subjects show."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled
from sceneproof.checks.context import Job
from sceneproof.checks.look import pictures
from sceneproof.checks.look.coats import Comparer, Comparison, LookCheck, MaterialFaces, agreed
from sceneproof.checks.look.colors import PASSED, Channel, ColorJudge, unbound, unreadable
from sceneproof.checks.outcome import undecided
from sceneproof.checks.parameters import NamedFile, within
from sceneproof.scene import images
from sceneproof.scene.base_color import BaseColor, Texture, Unreadable
from sceneproof.scene.images import Pixels, UnreadableImageError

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

    def judge(self, job: Job) -> Comparer:
        try:
            return _TextureJudge(self, images.pixels(self.image.read_bytes()), job)
        except UnreadableImageError as error:
            message = f"cannot be read: {error}. Give the contract a PNG or a JPEG"
            raise Settled(undecided(self.image.name, "unreadable-image", message)) from None


class _TextureJudge(ColorJudge):
    def __init__(self, check: TextureCheck, reference: Pixels, job: Job) -> None:
        super().__init__(job, check.tolerance)
        self._reference, self._name = reference, check.image.name

    def judge(self, coats: list[MaterialFaces]) -> Iterable[tuple[MaterialFaces, Comparison]]:
        judged = [(coat, self._of_coat(coat)) for coat in coats]
        textured = [each for each in judged if each[1].code not in ("no-texture", "unbound")]
        # A label on one side of a plain box is that box's texture.
        if textured and len(textured) < len(judged):
            self._job.note("Faces with no texture are passed over where their mesh has one.")
        return textured or judged

    def _of_coat(self, coat: MaterialFaces) -> Comparison:
        if coat.material is None:
            return unbound(coat, f"Bind one that shows {self._name}")
        return agreed([self._of_color(color, coat) for color in coat.colors], coat)

    def _of_color(self, color: BaseColor, coat: MaterialFaces) -> Comparison:
        if isinstance(color, Texture):
            return self.of_texture(color, coat)
        if isinstance(color, Unreadable):
            return unreadable(color, coat)
        fact = f"no base-colour texture in its material, {coat.path}"
        return Comparison(Status.FAIL, "no-texture", fact, f"Connect {self._name} to it")

    def of_pixels(self, stored: Pixels, texture: Texture, name: str) -> Comparison:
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
        return Comparison(Status.FAIL, "wrong-texture", fact, fix, found.mean)
