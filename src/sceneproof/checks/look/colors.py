"""What the judges of materials and of textures share."""

from __future__ import annotations

from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Job
from sceneproof.checks.look.coats import Comparer, Comparison, MaterialFaces, agreed
from sceneproof.checks.parameters import Number
from sceneproof.scene import images
from sceneproof.scene.base_color import Texture, Unreadable
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.images import Pixels, UnreadableImageError
from sceneproof.scene.locations import UNREADABLE, Location, lies_in

PASSED = Comparison(Status.PASS)
ASK_INSTEAD = "Judge it in a render, with an `ask`"
Channel = Annotated[Number, Field(ge=0, le=1)]


class ColorJudge(Comparer):
    """Reads each texture once."""

    def __init__(self, job: Job, tolerance: float) -> None:
        self._job, self._tolerance = job, tolerance
        self._textures: dict[tuple[Texture, str], Comparison] = {}

    @abstractmethod
    def of_pixels(self, stored: Pixels, texture: Texture, name: str) -> Comparison: ...

    def of_texture(self, texture: Texture, coat: MaterialFaces) -> Comparison:
        # Materials that share a picture share its judgement, unless its tiles disagree.
        key = texture, coat.path if texture.files.places[1:] else ""
        if key not in self._textures:
            tiles = [self._of_file(place, texture) for place in texture.files.places]
            fact = f"a texture that is missing, {texture.files.authored}"
            missing = Comparison(Status.FAIL, "missing-texture", fact, "Deliver it")
            self._textures[key] = agreed(tiles, coat) if tiles else missing
        return self._textures[key]

    def _of_file(self, place: Location, texture: Texture) -> Comparison:
        root = self._job.scene.bundle.root
        name = place.relative_to(root)
        try:
            if not lies_in(place, self._job.scene.bundle.roots):
                raise UnreadableImageError("it lies outside the bundle")
            stored = images.pixels(place.read())
        except (UnreadableImageError, *UNREADABLE) as error:
            fact = f"a texture, {name}, that cannot be read: {cause(error)}"
            fix = "Deliver it in the bundle as a PNG or a JPEG"
            return Comparison(Status.UNKNOWN, "unreadable-image", fact, fix)
        return self.of_pixels(stored, texture, name)


def unbound(coat: MaterialFaces, fix: str) -> Comparison:
    binding = coat.part.prim.GetRelationship("material:binding")
    if binding and (targets := binding.GetTargets()):
        return Comparison(Status.FAIL, "unbound", f"a dead binding to {targets[-1]}", fix)
    display = coat.part.prim.GetAttribute("primvars:displayColor")
    only = ", only a display colour" if display and display.HasAuthoredValue() else ""
    return Comparison(Status.FAIL, "unbound", f"no material{only}", fix)


def unreadable(color: Unreadable, coat: MaterialFaces) -> Comparison:
    fact = f"the material {coat.path}, whose {color.reason}"
    return Comparison(Status.UNKNOWN, "unreadable-shader", fact, ASK_INSTEAD)
