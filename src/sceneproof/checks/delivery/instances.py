"""delivery.instances: what is instanced has something to draw."""

from collections import Counter

from pxr import Usd, UsdGeom, UsdPhysics

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import Faults, survey
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY

_GROUPS = ("", "Xform", "Scope")
_FIX = "Export it with its geometry, or mend the reference that should bring that in"


@rule("delivery.instances", "Every prototype that is instanced holds something")
def check_instances(scene: Scene) -> Outcome:
    """Fails on a prototype that is in use, and holds only groups and gprims with no faces.

    That of a PointInstancer and that of an instanceable prim are both tested. A prototype of lights
    or guides passes. So does an empty instance under a rigid body: a robot's link with no shape.
    """
    faults, inspected = Faults(), 0
    hollow = {
        path
        for path, layout in scene.layout.prototypes.items()
        if all(_is_hollow(node, scene) for node in layout.nodes.values())
    }
    inspected += len(scene.layout.prototypes)
    uses = Counter(
        str(instance.prim.GetPath())
        for entry in (survey(scene) if hollow else ())
        for instance in entry.node.instances or ()
    )
    for path in sorted(hollow):
        drawn = f"its {wording.counted(uses[path], 'instance')}" if uses[path] else "its instances"
        faults.add(
            path, ("empty", f"is an empty prototype, so nothing is drawn for {drawn}. {_FIX}")
        )
    for prototype in scene.stage.GetPrototypes():
        inspected += 1
        instances = prototype.GetInstances()
        nodes = [scene.layout.nodes.get(str(each.GetPath())) for each in instances[:1]]
        if nodes and nodes[0] and _holds_nothing(nodes[0], scene):
            more = len(instances) - 1
            others = f" (as {'are' if more > 1 else 'is'} {wording.counted(more, 'other')})"
            message = f"is an instance of an empty prototype{others if more else ''}. {_FIX}"
            faults.add(nodes[0].path, ("empty", message))
    return faults.outcome(inspected)


def _is_hollow(node: Node, scene: Scene) -> bool:
    has_arcs = node.prim.HasAuthoredReferences() or node.prim.HasAuthoredPayloads()
    if has_arcs and any(problem.of_layer for problem in scene.bundle.problems):
        return False  # Its layer may be the one that delivery.files reports.
    if node.prim.IsA(UsdGeom.Gprim):
        return node.local is not None and node.local.shape is EMPTY
    return node.type in (*_GROUPS, "Material", "Shader", "NodeGraph", "GeomSubset")


def _holds_nothing(instance: Node, scene: Scene) -> bool:
    if instance.prim.GetParent().HasAPI(UsdPhysics.RigidBodyAPI):
        return False
    types = set()
    for prim in Usd.PrimRange(instance.prim, Usd.TraverseInstanceProxies()):
        if (node := scene.layout.nodes.get(str(prim.GetPath()))) is None or not _is_hollow(
            node, scene
        ):
            return False
        types.add(node.type)
    # Materials are instanced for their own sake.
    return "Mesh" in types or types.isdisjoint(("Material", "Shader", "NodeGraph"))
