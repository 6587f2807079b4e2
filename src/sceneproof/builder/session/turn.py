"""One batch's way through the gates and into the edit layer.

A gate has no objection, or says what to send instead. The guide quotes its docstring.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.assets.allowance import Unaffordable
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.state import WorldState
from sceneproof.builder.observe.step_image import Picture
from sceneproof.builder.session.batch import Batch
from sceneproof.builder.session.notices import NO_VIEW
from sceneproof.builder.session.observation import JsonObject, Refusal, StepRecord
from sceneproof.builder.session.store import Settings, Store
from sceneproof.builder.verbs.base import Action, BatchPreview, Workspace
from sceneproof.builder.verbs.control import Finish, Undo
from sceneproof.builder.verbs.objects import Create, Duplicate

MOST_KINDS = 3
_MOST_LISTED = 8


class BoardUpdate(NamedTuple):
    """What an extension keeps in a step, and tells the agent."""

    record: JsonObject
    bulletin: JsonObject
    closed: bool
    """Whether the agent has to stop. It stands in for Finish."""


@dataclass(frozen=True)
class TurnResult:
    state: WorldState
    undo_to: int | None = None
    notes: Sequence[str] = ()
    fresh: Collection[str] = ()
    lifted: Mapping[str, float] = field(default_factory=dict)
    checkpoints: Sequence[WorldState] = ()
    board: BoardUpdate | None = None
    picture: Callable[[str | None], Picture] | None = None
    """From the look code to the step's image, where that is not the usual one."""


class Extension(Protocol):
    """More verbs and gates, as a storyboard has. They apply from the first order of a director."""

    @property
    def verbs(self) -> Sequence[type[Action]]: ...

    def guide(self) -> str:
        """Its section of the agent's guide."""

    def objections(self, case: Turn, usual: dict[str, str]) -> dict[str, str]:
        """All objections to a batch by the names of their gates, given the builder's own."""

    def conclude(self, result: TurnResult, case: Turn, editor: SceneEditor) -> TurnResult | Refusal:
        """Follows up a batch that has run."""

    def obey(
        self, order: JsonObject, last: StepRecord, editor: SceneEditor
    ) -> tuple[TurnResult, int]:
        """Carries out an order. Also gives the number of steps that the agent has at least."""


@dataclass
class Turn:
    """A batch, and the world before it."""

    batch: Batch
    looked: bool
    last: StepRecord
    finished: bool
    settings: Settings
    extension: Extension | None
    preview: BatchPreview = field(init=False)

    def play(self, work: Workspace, store: Store) -> TurnResult | Refusal:
        """Nothing is generated or paid for until every gate has passed."""
        start, editor = self._after_undoing(store), work.editor
        self.preview = BatchPreview(editor.load(start.state))
        for number, action in self.batch.actions.items():
            try:
                action.declare(self.preview)
            except (ActionError, InputError) as error:
                self.batch.blame(number, type(action).__name__, error)
        if refusal := self._refusal():
            return refusal
        editor.change(finished=False)
        if start is not self.last:
            work.notes.append(f"The scene is as it was after step {start.step}.")
        try:
            self._run(work)
        except Unaffordable as error:
            return Refusal.of({"allowance": f"{error} Give `parts`, or wait."})
        if refusal := self._refusal():
            return refusal
        state = editor.save()
        undo_to = start.step if _undoable(state) != _undoable(start.state) else start.undo_to
        result = TurnResult(state, undo_to, work.notes, work.fresh, work.lifted, work.checkpoints)
        return self.extension.conclude(result, self, editor) if self.extension else result

    def _refusal(self) -> Refusal | None:
        gates = (gate for gate in GATES if gate.__name__ not in self.settings.without)
        objections = {gate.__name__: said for gate in gates if (said := gate(self))}
        if self.extension:
            objections = self.extension.objections(self, objections)
        return Refusal.of(objections) if objections else None

    def _after_undoing(self, store: Store) -> StepRecord:
        start = self.last
        undos = (number for number, it in self.batch.actions.items() if isinstance(it, Undo))
        for done, number in enumerate(undos):
            if number != done + 1:
                self.batch.blame(number, "Undo", ActionError("it must come first in its batch."))
            elif start.undo_to is None:
                self.batch.blame(number, "Undo", ActionError("there is no batch to take back."))
            else:
                start = store.record(start.undo_to)
        return start

    def _run(self, work: Workspace) -> None:
        for number, action in self.batch.actions.items():
            # Moves by numbers may pass beneath the floor, but verbs that measure need real poses.
            if action.computed and action.moves:
                work.lift_sunken()
            try:
                action.run(work)
            except WriteError:
                raise
            except (ActionError, InputError) as error:
                self.batch.blame(number, type(action).__name__, error)
                return
            if "staging" in self.settings.without and isinstance(action, Create | Duplicate):
                objects = work.editor.objects.items()
                work.editor.change(objects={name: it.but(placed=True) for name, it in objects})
        work.lift_sunken()


def _undoable(state: WorldState) -> object:
    """All but the camera, and whether the world is finished."""
    return state.layer, state.session.objects, state.session.allowed


def budget(case: Turn) -> str | None:
    """Every batch costs a step. After the last, only Finish is taken."""
    if case.finished:
        return "The world is finished. Only the owner can reopen it, with an instruction."
    alone = len(case.batch.actions) == 1 and not case.batch.faults
    if case.last.step < case.settings.steps or (alone and case.batch.holding(Finish)):
        return None
    return f"All {case.settings.steps} steps are used. Send Finish alone."


def invalid(case: Turn) -> str | None:
    """A batch can be read, names only what exists, and can be carried out."""
    return _first(case.batch.faults) or None


def look(case: Turn) -> str | None:
    """`seen` quotes the look code drawn at the top left of the latest image."""
    if case.looked or not case.batch.readable:
        return None
    cause = "is missing" if case.batch.seen is None else "is not the code in the latest image"
    return f"`seen` {cause}. Open the image, and give the look code at its top left as `seen`."


def mixing(case: Turn) -> str | None:
    """Create and Duplicate share no batch with an action that moves, turns or scales anything."""
    moves = dict.fromkeys(type(it).__name__ for it in case.batch.actions.values() if it.moves)
    creates = any(isinstance(it, Create | Duplicate) for it in case.batch.actions.values())
    if not (moves and creates):
        return None
    return (
        "A new object is seen before it is placed. Send Create and Duplicate now, and "
        f"{wording.listing([*moves], _MOST_LISTED)} in the next batch."
    )


def kinds(case: Turn) -> str | None:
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


def sight(case: Turn) -> str | None:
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


def finish(case: Turn) -> str | None:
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


GATES = (budget, invalid, look, mixing, kinds, sight, finish)


def _first(faults: Sequence[str]) -> str:
    more = len(faults) - _MOST_LISTED
    return " ".join([*faults[:_MOST_LISTED], *[f"And {more:,} more."] * (more > 0)])
