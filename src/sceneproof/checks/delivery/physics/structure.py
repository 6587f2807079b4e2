"""Faults in how a mechanism hangs together: links that nothing holds, and roots too many."""

from collections import defaultdict

from sceneproof.checks.delivery.physics.base import Found, Rig, box_around
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.tolerances import SUPPORT_GAP
from sceneproof.scene.expressions import lineage

_JOIN_IT = "Add a joint, or remove its PhysicsRigidBodyAPI"


def loose_links(rig: Rig) -> Found:
    """Bodies that belong to a tree of links by their place in the stage, but by no joint."""
    tied = {body for joint in rig.loops for body in joint.bodies}
    pairs = (x.bodies[::order] for x in rig.joint_at.values() for order in (1, -1))
    held = {body for body, other in pairs if not other.startswith(f"{body}/")}
    # A joint whose body is missing is reported as that.
    broken = (x for x in rig.joints if rig.joint_at[x.path].frames is None)
    mended = {body for joint in broken for body in rig.held_by(joint)}
    robots = _robots(rig)
    for body in rig.own_bodies:
        tree, local, parent = rig.trees[body], rig.bodies[body].local, body.rpartition("/")[0]
        if rig.is_kinematic(body) or body in mended or (local and local.resets):
            continue
        if outer := rig.body_at(parent):
            if rig.trees[outer] is not tree and body not in held:
                fact = f"is a rigid body beneath {outer} with no joint to it"
                yield body, ("loose", f"{fact}, and being its child does not hold it. {_JOIN_IT}")
        elif not rig.links[body].joints and tied.isdisjoint(tree):
            main = next((robots[x] for x in lineage(parent) if x in robots), tree)
            if main is not tree and (link := _touched(body, main, rig)):
                fact = f"touches {link} and is grouped with it, but no joint holds it"
                yield body, ("loose", f"{fact}, so it falls off. {_JOIN_IT}")


def _robots(rig: Rig) -> dict[str, list[str]]:
    """By each group that holds one articulation and no scenery, that articulation's main tree."""
    found = defaultdict[str, list[list[str]]](list)
    static = (part.instancer or part.path for part in rig.geometry([""])) if rig.roots else ()
    with_scenery = {above for path in static for above in lineage(path)}
    for root, bodies in rig.articulations.items():
        if not (tops := sorted({rig.trees[body][0] for body in bodies})):
            continue
        top = max(tops, key=lambda x: (bool(rig.links[x].joints), len(rig.trees[x])))
        is_group = top.startswith(f"{root}/") and root not in rig.bodies
        group = root if is_group else top.rpartition("/")[0]
        if group not in with_scenery or (is_group and len(rig.trees[top]) > 1):
            found[group].append(rig.trees[top])
    return {group: trees[0] for group, trees in found.items() if len(trees) == 1}


def _touched(body: str, links: list[str], rig: Rig) -> str | None:
    if not (own := rig.geometry([body])):
        return None
    box = box_around(own)
    near = (
        x
        for x in links
        if (parts := rig.geometry([x])) and box_gaps(box_around(parts), box) <= SUPPORT_GAP
    )
    return next(near, None)


def extra_roots(rig: Rig) -> Found:
    """The root that is nearest to the base of a tree is taken as the one that is meant."""
    order = {body: number for number, body in enumerate(rig.links)}

    def depth(root: str) -> tuple[int, int]:
        named = rig.joint_at[root].bodies if root in rig.joint_at else ()
        own = (x for x in rig.articulations[root] if x in named or root in lineage(x))
        return min(map(order.__getitem__, own), default=0), len(root)

    first: dict[str, str] = {}
    for root in sorted(rig.articulations, key=depth):
        others = {first.setdefault(body, root) for body in rig.articulations[root]} - {root}
        if others:
            fact = f"is a second articulation root on the bodies of {min(others)}"
            yield root, ("second-root", f"{fact}. Remove its PhysicsArticulationRootAPI")
