"""The rules of a storyboard. None can be switched off, and they object before the others."""

from __future__ import annotations

from sceneproof.basics import wording
from sceneproof.builder.session.gates import GateInput
from sceneproof.builder.verbs.course import Undo
from sceneproof.builder.verbs.objects import Delete
from sceneproof.storyboard.board import Board, batch_warning
from sceneproof.storyboard.verbs import Describe, Shot

MOST_AT_ONCE = 4
"""More panels in one image could not be read."""
_DIRECTORS = "A redraw is the director's call: say what is wrong, and wait."


def redraw(case: GateInput, board: Board) -> str | None:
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
    for action in case.batch.actions.values():
        for name in action.name if isinstance(action, Delete) else ():
            if name not in case.last.state.session.objects and (panel := board.panel(name)):
                return f'"{panel.name}" is a panel, which cannot be deleted. {_DIRECTORS}'
    return None


def turn(case: GateInput, board: Board) -> str | None:
    """A turn has one Shot, and ends when that is described. Only the director opens the next."""
    if board.closed:
        return "Your turn is over. Report to the director, who alone opens the next."
    if _shots(case) and not board.left:
        return "This turn has no shot left. Only the director opens the next."
    return None


def consent(case: GateInput, board: Board) -> str | None:
    """A turn has more shots only if the director was warned, and then consented to that many."""
    count, left = len(_shots(case)), board.left
    if not 0 < left < count:
        return None
    return (
        f"The batch holds {count} shots, and this turn has {left} left. More need the director's "
        f"consent, which you cannot give. {batch_warning(count)}"
    )


def readback(case: GateInput, board: Board) -> str | None:
    """Shot ends its batch. The next batch describes each panel that was drawn, and does no more."""
    actions, unread, shots = [*case.batch.actions.values()], board.unread, _shots(case)
    if case.batch.faults or board.closed:
        return None
    described = [each.name.lower() for each in actions if isinstance(each, Describe)]
    if unread:
        if len(described) == len(actions) and sorted(described) == sorted(map(str.lower, unread)):
            return None
        which = wording.listing(unread, MOST_AT_ONCE)
        return f"Look at the image, and send one Describe for {which}, with nothing else."
    if described:
        return "No panel is waiting. Send Shot, look at the image, and then send Describe."
    if len(shots) > MOST_AT_ONCE:
        return f"One image shows {MOST_AT_ONCE} panels. Draw and describe those, then the rest."
    if len({*map(str.lower, shots)}) < len(shots):
        return "Each Shot needs a name of its own."
    if shots and not isinstance(actions[-1], Shot):
        return "Shot comes last in its batch, so that the panel shows all that was staged."
    return None


GATES = (redraw, turn, consent, readback)


def _shots(case: GateInput) -> list[str]:
    return [each.name for each in case.batch.actions.values() if isinstance(each, Shot)]
