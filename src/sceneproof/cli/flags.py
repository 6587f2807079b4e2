"""The arguments and groups of flags that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from cyclopts import Parameter

from sceneproof.basics import limits
from sceneproof.basics.errors import InputError
from sceneproof.models.settings import ModelSettings, OutputMode

if TYPE_CHECKING:
    from sceneproof.builder.assets.sources import SourceSettings


def about(text: str) -> Parameter:
    """A parameter's line in --help."""
    return Parameter(help=text)


_Options = TypeVar("_Options")
Flags = Annotated[_Options, Parameter(name="*")]
"""A record of `workflows.options`, with a flag for each field."""
SceneFile = Annotated[Path, about("A USD file, or a glTF, OBJ, STL, IFC or STEP one.")]
WorldFolder = Annotated[Path, about("The world.")]
JsonFlag = Annotated[bool, Parameter(name="--json")]
JsonDocumentFlag = Annotated[JsonFlag, about("Print a JSON document.")]


@Parameter(name="*", group="Limits")
@dataclass(frozen=True, kw_only=True)
class BoundFlags:
    """A command takes them as `bounds: BoundFlags = USUAL_BOUNDS`."""

    allow_root: tuple[Path, ...] = ()
    """A further folder that the scene's files may lie in, such as a shared library. It may be
    repeated."""
    limit: tuple[str, ...] = ()
    """Change a limit, like prims=5000000: prims, triangles, instances, nesting, layers, unpacked,
    pixels, aliases or seconds. It may be repeated."""

    def limits(self) -> dict[str, float]:
        return limits.parse(self.limit)


USUAL_BOUNDS = BoundFlags()


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    """A command takes them as `models: ModelFlags = NO_MODEL`."""

    model: str | None = None
    """openai:NAME, anthropic:NAME, gemini:NAME, replay:FILE, or the name that --base-url serves."""
    base_url: str | None = None
    """The address of your own server, like http://localhost:8080/v1."""
    output: OutputMode | None = None
    """How the model is told the shape of its reply; by default prompted. Use native for local
    servers."""
    timeout: float | None = None
    """Seconds to wait for one reply; by default 180."""
    retries: int | None = None
    """Further attempts after a timeout or a busy server; by default 3."""
    reply_tokens: int | None = None
    """The longest reply, reasoning included; by default 16000."""
    token_budget: int | None = None
    """Tokens for all calls together, in and out; by default 1000000."""

    def settings(self) -> ModelSettings:
        if self.model is None:
            raise InputError("this needs a model. Give --model PROVIDER:NAME.")
        return ModelSettings(self.model, **self._given())

    def settings_if_given(self) -> ModelSettings | None:
        if self.model is None and (given := list(self._given())):
            flag = given[0].replace("_", "-")
            raise InputError(
                f"--{flag} has no effect without a model. Give --model, or leave it out."
            )
        return None if self.model is None else self.settings()

    def _given(self) -> dict[str, Any]:
        settings = asdict(self).items()
        return {name: value for name, value in settings if value is not None and name != "model"}


NO_MODEL = ModelFlags()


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
        from sceneproof.builder.assets.sources import SourceSettings

        library = self.library and self.library.resolve()
        settings = SourceSettings(**asdict(self) | {"library": library})
        settings.require_sound()
        return settings


NO_SOURCES = SourceFlags()
