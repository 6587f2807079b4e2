"""The sources of assets that an owner configures for `Create`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.sources.generators import (
    IMAGE_KEY,
    MESH_KEY,
    ImageService,
    MeshService,
)
from sceneproof.models.keys import key_in, require_plain


@dataclass(frozen=True)
class Sources:
    library: Path | None = None
    images: ImageService | None = None
    meshes: MeshService | None = None
    write_parts: Callable[[str], object] | None = None
    """Asks a model for the parts of a description."""
    spend: Callable[[str], None] = lambda service: None
    """Called with `image`, `mesh` or `model` before each paid call, and raises to prevent it."""


class SourceSettings(BaseModel):
    """The sources as a world saves them. API keys come from the environment, and are not saved."""

    model_config = ConfigDict(frozen=True)

    library: Path | None = None
    image_url: str | None = None
    image_model: str | None = None
    mesh_url: str | None = None
    allowance: int | None = None
    """How many paid calls may be made. None means the default."""
    shared_from: int = Field(default=0, ge=0)
    """How many folders above the world its paid calls are counted, with those of other worlds."""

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
