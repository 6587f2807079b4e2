"""Telling a group of things from one thing made of pieces.

USD says which is which through `kind`, but most scenes set none, so names and structure decide too.
"""

import re
from functools import lru_cache

from pxr import Kind, Usd, UsdPhysics

from sceneproof.scene.layout import Layout, Node

_THROUGH_INSTANCES = Usd.TraverseInstanceProxies()
_NUMBERING = re.compile(r"_[A-Za-z](?=_|$)|[\d_]+")


@lru_cache(4096)
def stem(name: str) -> str:
    """A name without its numbering: `Crate_12`, `crate_B` and `Crate` all give `crate`."""
    return _NUMBERING.sub("", name).lower()


def name_of(node: Node) -> str:
    return node.path[node.path.rfind("/") + 1 :]


def stem_of(node: Node) -> str:
    return stem(name_of(node).rstrip("0123456789"))  # Without its number, it is in the cache.


def size_of(node: Node) -> int:
    """How many parts it has."""
    return node.stop - node.start


def is_gprim(node: Node) -> bool:
    return node.local is not None and node.local.shape is not None


def has_body_schema(prim: Usd.Prim) -> bool:
    return "PhysicsRigidBodyAPI" in prim.GetAppliedSchemas()


def has_transform(node: Node) -> bool:
    return "xformOpOrder" in node.names


def is_piece(inner: Node, outer: Node) -> bool:
    """Whether a prim that matches the same pattern as one above it is only a piece of that one."""
    mine, theirs = stem_of(inner), stem_of(outer)
    if inner.instances is not None:
        return False
    if theirs and theirs in mine and theirs != mine:  # Bolt_1/Bolt_head
        return True
    if collects(outer, inner):
        return False
    name, outer_name = name_of(inner), name_of(outer)
    if outer_name[-1].isdigit() and name.startswith(f"{outer_name}_"):  # Bolt_1/Bolt_1_0
        return True
    if is_gprim(outer):
        return False
    # Exporters write an object as an Xform with its mesh, light or camera beneath it.
    is_data, has_all = (
        inner.type not in ("", "Xform", "Scope"),
        0 < size_of(inner) == size_of(outer),
    )
    if is_data and mine == theirs:
        return has_all or not has_transform(inner) or name == outer_name
    return has_all and (is_data or mine in theirs)


def collects(outer: Node, inner: Node) -> bool:
    """Whether it is named for several of the other, as `Crates` or `CrateStack` for `Crate_1`."""
    mine, theirs = stem_of(outer), stem_of(inner)
    if mine == theirs or not theirs or theirs[:-1] not in mine:
        return False
    is_plural = mine in (f"{theirs}s", f"{theirs}es", f"{theirs[:-1]}ies", f"{theirs[:-1]}ves")
    return is_plural or (theirs in mine and size_of(inner) < size_of(outer))


def children_of(node: Node, layout: Layout) -> list[Node]:
    prims = node.prim.GetFilteredChildrenNames(_THROUGH_INSTANCES)
    return [child for name in prims if (child := layout.nodes.get(f"{node.path}/{name}"))]


def components_of(node: Node, layout: Layout) -> list[Node]:
    """The children that are things in their own right. A prim that is one thing has none."""
    drawn = possible_components(node, layout)
    return _candidates(node, drawn) if drawn else []


def possible_components(node: Node, layout: Layout) -> list[Node]:
    """The children that draw something, unless the scene says that the prim is one thing."""
    if node.type not in ("", "Xform", "Scope") or size_of(node) < 2 or _is_one_thing(node.prim):
        return []
    children = children_of(node, layout)
    if any(_joins(each, layout) for each in children):
        return []
    return [child for child in children if size_of(child)]


def _candidates(node: Node, drawn: list[Node]) -> list[Node]:
    is_folder, kind = node.type != "Xform" or not has_transform(node), node.prim.GetKind()
    if node.type == "Scope" or kind == "group":
        return drawn
    is_group = bool(kind) and Kind.Registry.IsA(kind, "group")
    if (is_folder or is_group) and not any(map(is_gprim, drawn)):
        return drawn
    return [
        child
        for child in drawn
        if collects(node, child)
        or child.instances is not None
        or _is_kind(child.prim, "model")
        or has_body_schema(child.prim)
        or (is_group and not is_gprim(child))
    ]


def _is_one_thing(prim: Usd.Prim) -> bool:
    """A rigid body, a robot, a component model, or something within a component."""
    if has_body_schema(prim) or prim.HasAPI(UsdPhysics.ArticulationRootAPI):
        return True
    while prim and not prim.IsPseudoRoot():
        if _is_kind(prim, "component"):
            return True
        prim = prim.GetParent()
    return False


def _joins(node: Node, layout: Layout) -> bool:
    """Whether it makes its parent a mechanism: it is a joint, or a link or folder that has one."""
    if node.prim.IsA(UsdPhysics.Joint):
        return True
    if size_of(node) and not has_body_schema(node.prim):
        return False
    return any(_joins(child, layout) for child in children_of(node, layout))


def _is_kind(prim: Usd.Prim, kind: str) -> bool:
    return bool((own := prim.GetKind()) and Kind.Registry.IsA(own, kind))
