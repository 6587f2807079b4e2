"""The gate on paid calls. Its ledger lies outside the steps, so nothing refunds a call."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import locked, read_record, write_whole
from sceneproof.builder.assets.sources import SourceSettings

FOLDER = ".spending"
USUAL_ALLOWANCE = 20
_What = Literal["asset", "floor"]


class Unaffordable(Exception):
    """A paid call lies beyond the owner's allowance, and was not made."""


class PaidCall(BaseModel):
    service: str
    description: str
    proposal: int | None = None
    """The grant that paid for it, where the allowance did not."""


class SpendingProposal(BaseModel):
    number: int
    what: _What
    description: str
    calls: int
    """The most that it takes."""
    granted: bool = False

    def line(self) -> str:
        state = "granted: send it again, word for word" if self.granted else "waiting for the owner"
        return f'{self.number}. {self.what} "{self.description}": {state}'


class SpendingAccount(BaseModel):
    sceneproof: Literal[1] = 1
    allowance: int | None = None
    """What the owner set last, which overrides what the world began with."""
    calls: list[PaidCall] = []
    proposals: list[SpendingProposal] = []
    proposed: int = 0

    @property
    def spent(self) -> int:
        return sum(call.proposal is None for call in self.calls)

    def proposal(self, what: _What, description: str) -> SpendingProposal | None:
        same = (it for it in self.proposals if (it.what, it.description) == (what, description))
        return next(same, None)


class Ledger:
    def __init__(self, world: Path, sources: SourceSettings) -> None:
        above = [world, *world.parents]
        self.path = above[min(sources.shared_from, len(above) - 1)] / FOLDER / "ledger.json"
        self._first = USUAL_ALLOWANCE if sources.allowance is None else sources.allowance

    def read(self) -> SpendingAccount:
        if not self.path.exists():
            return SpendingAccount()
        fix = "Restore it, or delete it to count from nothing. Until then nothing can be spent"
        return read_record(self.path, SpendingAccount, fix)

    def allowance(self, account: SpendingAccount) -> int:
        return self._first if account.allowance is None else account.allowance

    def allow(self, calls: int) -> None:
        if calls < 0:
            raise InputError(f"an allowance is 0 calls or more, not {calls}.")
        with self._changed() as account:
            account.allowance = calls

    def grant(self, number: int) -> None:
        with self._changed() as account:
            if not (found := [each for each in account.proposals if each.number == number]):
                waiting = wording.listing([str(each.number) for each in account.proposals], 12)
                hint = f"Open proposals: {waiting}." if waiting else "None is open."
                raise InputError(f"there is no proposal {number}. {hint}")
            found[0].granted = True

    def spend(self, what: _What, description: str, service: str) -> None:
        """Saves the call before it is made, or else a proposal, and then raises `Unaffordable`."""
        # An image is of no use to an object without the call that makes it a mesh.
        needed = 2 if (what, service) == ("asset", "image") else 1
        with self._changed() as account:
            proposal, allowed = account.proposal(what, description), self.allowance(account)
            call = PaidCall(service=service, description=description)
            if proposal and proposal.granted and proposal.calls >= needed:
                proposal.calls, call.proposal = proposal.calls - 1, proposal.number
                if not proposal.calls:
                    account.proposals.remove(proposal)
            if call.proposal or account.spent + needed <= allowed:
                account.calls.append(call)
                return
            if proposal is None:
                account.proposed += 1
                proposal = SpendingProposal(
                    number=account.proposed, what=what, description=description, calls=0
                )
                account.proposals.append(proposal)
            proposal.calls, proposal.granted = 1 if what == "floor" else 2, False
        raise Unaffordable(
            f'"{description[:60]}" needs {wording.counted(needed, "paid call")}, and the owner\'s '
            f"allowance has {max(allowed - account.spent, 0)} left. The call was not made. It is "
            f"proposal {proposal.number}, which only the owner can grant."
        )

    def settle(self, what: _What, description: str) -> None:
        """What is left of a grant lapses once its request is met."""
        if self.read().proposal(what, description):
            with self._changed() as account:
                met = account.proposal(what, description)
                account.proposals = [each for each in account.proposals if each is not met]

    @contextmanager
    def _changed(self) -> Iterator[SpendingAccount]:
        """It has a lock of its own, since several worlds may share it."""
        with locked(self.path.with_name(".lock")):
            yield (account := self.read())
            write_whole(self.path, account.model_dump_json(indent=1).encode())
