"""`sceneproof schema`."""

from typing import Literal

from sceneproof.cli.console import print_document, print_error


def schema(
    document: Literal["contract", "declared", "engine-results", "result"] = "contract", /
) -> int:
    """Print a JSON Schema, for an editor. The contract's has the checks of installed packs too.

    Parameters
    ----------
    document
        Which one; by default the contract's.
    """
    from sceneproof.checks.packs import installed
    from sceneproof.workflows.schemas import schema_text

    packs = installed()
    for fault in packs.faults:
        print_error(fault)
    print_document(schema_text(document, packs.checks))
    return 0
