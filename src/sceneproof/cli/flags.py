"""Groups of flags that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sceneproof.basics import limits
from sceneproof.basics.errors import InputError
from sceneproof.models.settings import ModelSettings, OutputMode

JsonFlag = Annotated[bool, Parameter(name="--json")]


@Parameter(name="*", group="Limits")
@dataclass(frozen=True, kw_only=True)
class BoundFlags:
    """A command takes them as `bounds: BoundFlags = USUAL_BOUNDS`.

    Parameters
    ----------
    allow_root
        A further folder that the scene's files may lie in, such as a shared library. It may be
        repeated.
    limit
        Change a limit, like prims=5000000: prims, triangles, instances, nesting, layers, unpacked,
        pixels, aliases or seconds. It may be repeated.
    """

    allow_root: tuple[Path, ...] = ()
    limit: tuple[str, ...] = ()

    def limits(self) -> dict[str, float]:
        return limits.parse(self.limit)


USUAL_BOUNDS = BoundFlags()


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    """A command takes them as `models: ModelFlags = NO_MODEL`.

    Parameters
    ----------
    model
        openai:NAME, anthropic:NAME, gemini:NAME, replay:FILE, or the name that --base-url serves.
    base_url
        The address of your own server, like http://localhost:8080/v1.
    output
        How the model is told the shape of its reply; by default prompted. Use native for local
        servers.
    timeout
        Seconds to wait for one reply; by default 180.
    retries
        Further attempts after a timeout or a busy server; by default 3.
    reply_tokens
        The longest reply, reasoning included; by default 16000.
    token_budget
        Tokens for all calls together, in and out; by default 1000000.
    """

    model: str | None = None
    base_url: str | None = None
    output: OutputMode = ModelSettings.output
    timeout: float = ModelSettings.timeout
    retries: int = ModelSettings.retries
    reply_tokens: int = ModelSettings.reply_tokens
    token_budget: int = ModelSettings.token_budget

    def settings(self) -> ModelSettings:
        """Raises `InputError` without --model. Where that may be left out, test `model` first."""
        if self.model is None:
            raise InputError("this needs a model. Give --model PROVIDER:NAME.")
        settings = asdict(self)
        return ModelSettings(settings.pop("model"), **settings)


NO_MODEL = ModelFlags()
