"""delivery.content: something is drawn."""

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import survey, time_codes
from sceneproof.checks.outcome import Outcome, failed, undecided
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, Surface


def check_content(scene: Scene) -> Outcome:
    """Fails if nothing of default or render purpose is visible at any time.

    Curves, points and volumes count as geometry. Lights, empty meshes and untyped prims do not.
    """
    drawn = (part for part in scene.layout.parts if _draws(part, scene))
    if any(part.shown.ever(scene.clock.whole) for part in drawn):
        return Outcome(inspected=1)
    name = scene.bundle.path.name
    if unread := [problem.subject for problem in scene.bundle.problems if problem.undecided]:
        message = f"has no visible geometry, unless it is in {wording.listing(unread)}"
        return Outcome([undecided(name, "unread", f"{message}. Deliver that as USD")], inspected=1)
    message = f"has no visible geometry{_why(scene)}"
    return Outcome([failed(name, "no-geometry", message)], inspected=1)


def _draws(part: Part, scene: Scene) -> bool:
    if part.shape is EMPTY or isinstance(part.shape, Surface):
        return part.shape is not EMPTY
    points = part.prim.GetAttribute("points")
    return not points or any(points.Get(code) for code in time_codes(scene, points))


def _why(scene: Scene) -> str:
    """The likeliest reason and its fix, reading on from the fact."""
    if hidden := [part.name for part in scene.layout.parts if _draws(part, scene)]:
        return f": all of it is invisible ({wording.listing(hidden)}). Make it visible"
    entries = survey(scene)
    if aids := [each.node.path for each in entries if each.shape is not EMPTY and not each.part]:
        return (
            f": all of it is a proxy, a guide or an unused prototype ({wording.listing(aids)}). "
            "Give it default or render purpose"
        )
    untyped = [
        each.node.path
        for each in entries
        if "faceVertexIndices" in each.names and each.node.type != "Mesh"
    ]
    if untyped:
        return f": there are faces on {wording.listing(untyped)}, but no Mesh. Write def Mesh"
    if empty := [part.name for part in scene.layout.parts]:
        return f": there are no faces or no points on {wording.listing(empty)}. Export it again"
    return ". Export it with its geometry, as prims that are active and defined with def"
