"""Where an owner lets `Create` look."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.sources.services import (
    IMAGE_KEY,
    MESH_KEY,
    ImageService,
    MeshService,
)
from sceneproof.models.addresses import key_in, require_plain


def _free(what: str) -> None:
    """No limit on spending."""


@dataclass(frozen=True)
class Sources:
    library: Path | None = None
    images: ImageService | None = None
    meshes: MeshService | None = None
    write_parts: Callable[[str], object] | None = None
    """The call of a model, from a description to parts."""
    spend: Callable[[str], None] = _free
    """Called with `image`, `mesh` or `model` before each paid call. What it raises stops that."""


class SourceSettings(BaseModel):
    """It holds no key, so it may be saved."""

    model_config = ConfigDict(frozen=True)

    library: Path | None = None
    image_url: str | None = None
    image_model: str | None = None
    mesh_url: str | None = None
    allowance: int | None = None
    """The paid calls that may be made, where it is not the usual number."""
    shared_from: int = Field(default=0, ge=0)
    """How many folders above the world they are counted, together with other worlds'."""

    def require_sound(self) -> None:
        if self.allowance is not None and self.allowance < 0:
            raise InputError(f"--allowance must be 0 or more, not {self.allowance}.")
        if self.library is not None and not self.library.is_dir():
            raise InputError(f"--library {self.library} is not a folder. Check the path.")
        if (self.image_url is None) != (self.image_model is None):
            raise InputError("--image-url and --image-model go together. Give both.")
        if self.image_url is not None:
            require_plain(self.image_url, "--image-url", IMAGE_KEY)
        if self.mesh_url is not None:
            require_plain(self.mesh_url, "--mesh-url", MESH_KEY)
            if self.image_url is None:
                raise InputError("--mesh-url turns images into meshes. Give --image-url too.")

    def sources(self) -> Sources:
        """With the keys that the environment holds now."""
        images = meshes = None
        if self.image_url and self.image_model:
            images = ImageService(self.image_url, self.image_model, key_in(IMAGE_KEY))
        if self.mesh_url:
            meshes = MeshService(self.mesh_url, key_in(MESH_KEY))
        return Sources(self.library, images, meshes)
