"""`sceneproof world allowance` and `sceneproof world grant`."""

from collections import Counter
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.cli.console import print_line


def allowance(folder: Path, /, *, calls: int | None = None) -> int:
    """For the owner: show the paid calls and proposals, or set how many calls may be made.

    Parameters
    ----------
    folder
        The world.
    calls
        The new allowance, counting the calls that were made already.
    """
    from sceneproof.workflows.worlds.world import open_world

    ledger = open_world(folder).ledger
    if calls is not None:
        ledger.allow(calls)
    account = ledger.read()
    print(f"Spent {account.spent} of {wording.counted(ledger.allowance(account), 'call')}.")
    if granted := len(account.calls) - account.spent:
        print(f"Grants paid for {granted} more.")
    if services := Counter(call.service for call in account.calls):
        print(f"By service: {', '.join(f'{name} {count}' for name, count in services.items())}.")
    for each in account.proposals:
        cost = f"up to {wording.counted(each.calls, 'call')}" + ", granted" * each.granted
        print_line(f'Proposal {each.number} ({cost}): {each.what} "{each.description}"')
    if waiting := [each.number for each in account.proposals if not each.granted]:
        print_line(f"To pay for one: sceneproof world grant {folder} {waiting[0]}")
    return 0


def grant(folder: Path, proposal: int, /) -> int:
    """For the owner: pay for a proposal. The grant buys that request and no other.

    Parameters
    ----------
    folder
        The world.
    proposal
        Its number, as `world allowance` lists it.
    """
    from sceneproof.workflows.worlds.world import open_world

    open_world(folder).ledger.grant(proposal)
    return allowance(folder)
