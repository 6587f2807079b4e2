"""The flags that say where `Create` looks when it is given no parts."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

if TYPE_CHECKING:
    from sceneproof.builder.assets.sources.settings import SourceSettings


@Parameter(name="*", group="Sources of assets")
@dataclass(frozen=True, kw_only=True)
class SourceFlags:
    """A command takes them as `sources: SourceFlags = NO_SOURCES`."""

    library: Path | None = None
    """A folder of USD, glTF and OBJ files for Create to choose from."""
    image_url: str | None = None
    """A text-to-image API, like http://localhost:8000/v1. Its key is SCENEPROOF_IMAGE_KEY."""
    image_model: str | None = None
    """The model to ask that API for."""
    mesh_url: str | None = None
    """An image-to-3D server with Hunyuan3D-2's API. Its key is SCENEPROOF_MESH_KEY."""
    allowance: int | None = None
    """How many calls of those services, or of a model that writes parts, may be made; by default
    20. Beyond it the agent can only propose."""

    def settings(self) -> "SourceSettings":
        from sceneproof.builder.assets.sources.settings import SourceSettings

        library = self.library and self.library.resolve()
        settings = SourceSettings(**asdict(self) | {"library": library})
        settings.require_sound()
        return settings


NO_SOURCES = SourceFlags()
