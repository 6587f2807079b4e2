"""What a storyboard adds to a world: two verbs, four gates and the director's orders."""

from importlib import resources

from pydantic import ValidationError

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import quoted
from sceneproof.builder.session.guide import gate_list, verb_list
from sceneproof.builder.session.observation import JsonObject, Refusal, StepRecord
from sceneproof.builder.session.turn import Turn, TurnResult
from sceneproof.builder.session.world import World
from sceneproof.builder.verbs.control import Undo
from sceneproof.builder.verbs.objects import Delete
from sceneproof.render.views import cameras
from sceneproof.storyboard.board import (
    MOST_CONSENTED,
    TURN_IS_OVER,
    Board,
    DirectorCommand,
    batch_warning,
)
from sceneproof.storyboard.shooting import shoot
from sceneproof.storyboard.verbs import Describe, Shot

_STEPS_A_SHOT, _MOST_CAMERAS = 8, 40
_LONGEST_DIRECTION = 10_000
_MOST_AT_ONCE = 4
"""More panels in one image could not be read."""
_DIRECTORS = "A redraw is the director's call: say what is wrong, and wait."


class Storyboard:
    """The `Extension` that a world is handed."""

    verbs = (Shot, Describe)

    def guide(self) -> str:
        template = resources.files(__package__).joinpath("guide.md").read_text("utf-8")
        return template.format(gates=gate_list(_GATES), verbs=verb_list(self.verbs))

    def objections(self, case: Turn, usual: dict[str, str]) -> dict[str, str]:
        board = Board.model_validate(case.last.board)
        own = {gate.__name__: said for gate in _GATES if (said := gate(case, board))}
        if board.unread:  # A panel can be described even after the last step.
            usual = {gate: said for gate, said in usual.items() if gate != "budget"}
        return own | usual

    def conclude(self, result: TurnResult, case: Turn, editor: SceneEditor) -> TurnResult | Refusal:
        return shoot(result, case.batch, Board.model_validate(case.last.board), editor)

    def obey(
        self, order: JsonObject, last: StepRecord, editor: SceneEditor
    ) -> tuple[TurnResult, int]:
        """The first order makes a world a storyboard. A turn takes the place of the one before."""
        try:
            command = DirectorCommand.model_validate(order)
        except ValidationError:
            raise InputError(f"{quoted(order)} is no order that a director can give.") from None
        if last.board is None:
            seconds = round(editor.scene.clock.duration, 4)
            board = Board(seconds=seconds, cameras=(*cameras(editor.scene)[:_MOST_CAMERAS],))
        else:
            board = Board.model_validate(last.board)
        _require_sound(command, board)
        state, world = last.state, editor.library.folder.parent
        if command.what == "warn":
            return TurnResult(state, board=board.but(warned=command.shots).update()), 0
        opened = board.but(direction=command.direction, left=command.shots, redraw=None, warned=0)
        if command.what == "redraw":
            if (panel := board.panel(command.shot)) is None:
                hint = wording.suggestion(command.shot, [each.name for each in board.panels])
                raise InputError(
                    f'no shot is named "{command.shot}". {hint or "None is drawn yet."}'
                )
            direction = f"{panel.direction} Redraw: {command.direction}"
            opened, state = opened.but(redraw=panel.name, direction=direction), panel.state(world)
        elif board.redraw and board.panels:
            state = board.panels[-1].state(world)
        state = state.but(session=state.session.but(finished=False))
        steps = command.steps or _STEPS_A_SHOT * command.shots
        return TurnResult(state, board=opened.update()), steps


def board_of(world: World) -> Board:
    if (board := world.latest().board) is None:
        raise InputError(
            "this world is no storyboard yet. Its director begins with `sceneproof shots next`."
        )
    return Board.model_validate(board)


def _require_sound(order: DirectorCommand, board: Board) -> None:
    if board.unread:
        raise InputError(
            f"the assistant has yet to describe {wording.listing(board.unread, 4)}. Let it, or "
            "take the panel back with `sceneproof world rewind`."
        )
    if order.what != "warn" and not 0 < len(order.direction) <= _LONGEST_DIRECTION:
        raise InputError(f"a direction has 1 to {_LONGEST_DIRECTION:,} characters.")
    if order.steps is not None and order.steps < 1:
        raise InputError(f"--steps must be 1 or more, not {order.steps}.")
    if order.what in ("next", "redraw"):
        if order.shots != 1:
            raise InputError("a turn has one shot. More need consent.")
    elif not 2 <= order.shots <= MOST_CONSENTED:
        raise InputError(f"a batch has 2 to {MOST_CONSENTED} shots, not {order.shots}.")
    if order.what == "consent" and order.shots > board.warned:
        warned = f"The warning was for {board.warned} shots. " if board.warned else ""
        raise InputError(
            f"consent counts only after the warning, and once. {warned}"
            f"Read it with `sceneproof shots batch DIR {order.shots}`."
        )


def redraw(case: Turn, board: Board) -> str | None:
    """A panel stays unless the director orders its redraw. Its name is not used again, and neither
    Delete nor Undo takes it back.
    """
    ordered = board.redraw if board.left else None
    for name in _shots(case):
        if ordered and name.lower() != ordered.lower():
            return f'This turn is for the redraw of "{ordered}". Give the Shot that name.'
        if not ordered and (panel := board.panel(name)):
            return f'"{panel.name}" is drawn already. {_DIRECTORS} A new shot needs a new name.'
    if board.panels and case.batch.holding(Undo) and case.last.undo_to is None:
        return f"Undo does not reach back past a panel, or out of your turn. {_DIRECTORS}"
    for action in case.batch.holding(Delete):
        for name in action.name:
            if name not in case.last.state.session.objects and (panel := board.panel(name)):
                return f'"{panel.name}" is a panel, which cannot be deleted. {_DIRECTORS}'
    return None


def turn(case: Turn, board: Board) -> str | None:
    """A turn has one Shot, and ends when that is described. Only the director opens the next."""
    if board.closed:
        return TURN_IS_OVER
    if _shots(case) and not board.left:
        return "This turn has no shot left. Only the director opens the next."
    return None


def consent(case: Turn, board: Board) -> str | None:
    """A turn has more shots only if the director was warned, and then consented to that many."""
    count, left = len(_shots(case)), board.left
    if not 0 < left < count:
        return None
    return (
        f"The batch holds {count} shots, and this turn has {left} left. More need the director's "
        f"consent, which you cannot give. {batch_warning(count)}"
    )


def readback(case: Turn, board: Board) -> str | None:
    """Shot ends its batch. The next batch describes each panel that was drawn, and does no more."""
    actions, unread, shots = [*case.batch.actions.values()], board.unread, _shots(case)
    if case.batch.faults or board.closed:
        return None
    described = [each.name.lower() for each in case.batch.holding(Describe)]
    if unread:
        if len(described) == len(actions) and sorted(described) == sorted(map(str.lower, unread)):
            return None
        which = wording.listing(unread, _MOST_AT_ONCE)
        return f"Look at the image, and send one Describe for {which}, with nothing else."
    if described:
        return "No panel is waiting. Send Shot, look at the image, and then send Describe."
    if len(shots) > _MOST_AT_ONCE:
        return f"One image shows {_MOST_AT_ONCE} panels. Draw and describe those, then the rest."
    if len({*map(str.lower, shots)}) < len(shots):
        return "Each Shot needs a name of its own."
    if shots and not isinstance(actions[-1], Shot):
        return "Shot comes last in its batch, so that the panel shows all that was staged."
    return None


_GATES = (redraw, turn, consent, readback)
"""None can be switched off, and they object before the builder's own."""


def _shots(case: Turn) -> list[str]:
    return [each.name for each in case.batch.holding(Shot)]
