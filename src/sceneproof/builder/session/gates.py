"""The rules that a batch must pass. Each has no objection, or says what to send instead."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sceneproof.basics import wording
from sceneproof.builder.session.batch import Batch
from sceneproof.builder.session.notices import NO_VIEW
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.store import Settings
from sceneproof.builder.verbs.base import BatchPreview
from sceneproof.builder.verbs.course import Finish
from sceneproof.builder.verbs.objects import Create, Duplicate

MOST_KINDS = 3
_MOST_LISTED = 8


@dataclass(frozen=True)
class GateInput:
    """A batch, and the world before it."""

    batch: Batch
    preview: BatchPreview
    looked: bool
    last: StepRecord
    settings: Settings
    finished: bool

    @property
    def only_finishes(self) -> bool:
        alone = len(self.batch.actions) == 1 and not self.batch.faults
        return alone and bool(self.batch.holding(Finish))


def budget(case: GateInput) -> str | None:
    """Every batch costs a step. After the last, only Finish is taken."""
    if case.finished:
        return "The world is finished. Only the owner can reopen it, with an instruction."
    if case.last.step < case.settings.steps or case.only_finishes:
        return None
    return f"All {case.settings.steps} steps are used. Send Finish alone."


def invalid(case: GateInput) -> str | None:
    """A batch can be read, names only what exists, and can be carried out."""
    return _first(case.batch.faults) or None


def look(case: GateInput) -> str | None:
    """`seen` quotes the look code drawn at the top left of the latest image."""
    if case.looked or not case.batch.readable:
        return None
    cause = "is missing" if case.batch.seen is None else "is not the code in the latest image"
    return f"`seen` {cause}. Open the image, and give the look code at its top left as `seen`."


def mixing(case: GateInput) -> str | None:
    """Create and Duplicate share no batch with an action that moves, turns or scales anything."""
    moves = dict.fromkeys(type(it).__name__ for it in case.batch.actions.values() if it.moves)
    if not (moves and case.batch.holding(Create, Duplicate)):
        return None
    return (
        "A new object is seen before it is placed. Send Create and Duplicate now, and "
        f"{wording.listing([*moves], _MOST_LISTED)} in the next batch."
    )


def kinds(case: GateInput) -> str | None:
    """A batch creates or changes three kinds of object at most. An object and its copies are one
    kind; targets, deletions and the room do not count.
    """
    changed = [*case.preview.changed]
    if len(changed) <= MOST_KINDS:
        return None
    return (
        f"The batch creates or changes {len(changed)} kinds of object, and may {MOST_KINDS}. Send "
        f"the actions on {wording.listing(changed[:MOST_KINDS])} now, and those on "
        f"{wording.listing(changed[MOST_KINDS:], _MOST_LISTED)} later."
    )


def sight(case: GateInput) -> str | None:
    """An object is moved only if an image has shown it since it last changed."""
    if not (unseen := [*case.preview.moved_unseen]):
        return None
    hidden = [
        each.notice.message
        for each in case.last.standing
        if each.notice.kind == "hidden" and {*each.notice.objects} & {*unseen}
    ]
    advice = " ".join(hidden[:2]) or f'Send FocusOn("{unseen[0]}") or ViewScene first, and look.'
    if NO_VIEW in advice:
        advice += " Move what hides it, or Delete it."
    if unseen[0] not in case.last.state.session.objects:
        advice = "Create it in one batch, and move it in the next."
    which = wording.listing(unseen, _MOST_LISTED)
    return f"No image has shown {which} since {'they' if unseen[1:] else 'it'} changed. {advice}"


def finish(case: GateInput) -> str | None:
    """Finish comes alone, for a world that is not empty and has no unplaced object, collision,
    floating object or failed requirement.
    """
    if not case.batch.holding(Finish):
        return None
    if len(case.batch.actions) > 1:
        return "Finish comes alone. Send the other actions now, look, and then send Finish."
    objects = case.last.state.session.objects
    if not objects:
        return "The world is empty. Create and place what the prompt asks for."
    faults = [each.notice.message for each in case.last.standing if each.blocks]
    if unplaced := [name for name, entry in objects.items() if not entry.placed]:
        faults.insert(0, f"Place or Delete {wording.listing(unplaced, _MOST_LISTED)}.")
    return f"It cannot be finished yet. {_first(faults)}" if faults else None


GATES: tuple[Callable[[GateInput], str | None], ...] = (
    budget, invalid, look, mixing, kinds, sight, finish,
)  # fmt: skip


def _first(faults: Sequence[str]) -> str:
    more = len(faults) - _MOST_LISTED
    return " ".join([*faults[:_MOST_LISTED], *[f"And {more:,} more."] * (more > 0)])
