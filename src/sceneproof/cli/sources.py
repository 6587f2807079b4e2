"""The flags that say where `Create` looks when it is given no parts."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

if TYPE_CHECKING:
    from sceneproof.builder.assets.sources.settings import SourceSettings


@Parameter(name="*", group="Sources of assets")
@dataclass(frozen=True, kw_only=True)
class SourceFlags:
    """A command takes them as `sources: SourceFlags = NO_SOURCES`.

    Parameters
    ----------
    library
        A folder of USD, glTF and OBJ files for Create to choose from.
    image_url
        A text-to-image API, like http://localhost:8000/v1. Its key is SCENEPROOF_IMAGE_KEY.
    image_model
        The model to ask that API for.
    mesh_url
        An image-to-3D server with Hunyuan3D-2's API. Its key is SCENEPROOF_MESH_KEY.
    allowance
        How many calls of those services, or of a model that writes parts, may be made; by
        default 20. Beyond it the agent can only propose.
    """

    library: Path | None = None
    image_url: str | None = None
    image_model: str | None = None
    mesh_url: str | None = None
    allowance: int | None = None

    def settings(self) -> "SourceSettings":
        from sceneproof.builder.assets.sources.settings import SourceSettings

        settings = SourceSettings(
            library=self.library and self.library.resolve(),
            image_url=self.image_url,
            image_model=self.image_model,
            mesh_url=self.mesh_url,
            allowance=self.allowance,
        )
        settings.require_sound()
        return settings


NO_SOURCES = SourceFlags()
