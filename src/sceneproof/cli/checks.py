"""`sceneproof checks`."""

from sceneproof.cli.console import print_aside, print_document, printable


def checks(*names: str, markdown: bool = False) -> int:
    """List the checks that are built in or that packs add, with an example of each.

    Parameters
    ----------
    names
        Checks to describe in full, with their parameters.
    markdown
        Print the full reference as Markdown, for a pack's own docs.
    """
    from rich.console import Console
    from rich.markdown import Markdown
    from rich.text import Text

    from sceneproof.checks.packs import find_check, installed
    from sceneproof.report.reference import example, section, summary

    packs, console = installed(), Console()
    chosen = [*map(find_check, names)] or [*packs.checks.values()]
    for fault in packs.faults:
        print_aside(f"warning: {fault}")
    if markdown or names:
        text = "\n".join(block for check in chosen for block in section(check))
        print_document(text) if markdown else console.print(Markdown(text))
        return 0
    for check in chosen:
        origin = f" ({packs.origins[check.kind]})" if check.kind in packs.origins else ""
        heading = Text.assemble((check.kind, "bold"), printable(f"{origin}: {summary(check)}"))
        console.print(heading, soft_wrap=True)
        if check.example:
            console.print(Text(f"  {printable(example(check))}", "dim"), soft_wrap=True)
    return 0
