"""`sceneproof mcp`."""

from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.cli.sources import NO_SOURCES, SourceFlags


def mcp(
    root: Path,
    /,
    *,
    contract: Path | None = None,
    steps: int = 20,
    without: tuple[str, ...] = (),
    sources: SourceFlags = NO_SOURCES,
) -> int:
    """Offer building, checking, inspecting and rendering to an assistant, over stdio.

    Parameters
    ----------
    root
        The only folder that the tools may read and write.
    contract
        Requirements that every new world must meet before it can be finished.
    steps
        The batches that each world allows; by default 20.
    without
        A gate or an aid to switch off in every world. It may be repeated.
    """
    from importlib.util import find_spec

    if find_spec("mcp") is None:
        raise InputError(wording.needs_extra("the MCP server", "mcp"))
    from sceneproof.server.app import new_server
    from sceneproof.server.builder import OwnerTerms

    new_server(root, OwnerTerms(contract, steps, without, sources.settings())).run()
    return 0
