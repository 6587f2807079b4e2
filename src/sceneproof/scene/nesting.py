"""Which of an expression's matches are subjects, and which parts belong to each."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from pxr import Usd, UsdPhysics

from sceneproof.basics import wording
from sceneproof.geometry.motion.timeline import ALWAYS
from sceneproof.scene.expressions import Matches, lineage
from sceneproof.scene.grouping import (
    children_of,
    collects,
    components_of,
    is_gprim,
    is_piece,
    possible_components,
    size_of,
)
from sceneproof.scene.kinematics import KinematicTree
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.reading.local_attributes import schema_type
from sceneproof.scene.scene import Scene

if TYPE_CHECKING:
    from sceneproof.scene.selection import Subject

Found = list[tuple[Node, list[Part]]]
_ASSET_KINDS = ("component", "assembly", "group")
_CONTAINERS = ("", "Xform", "Scope", "SkelRoot", "PointInstancer")
_SHADING_TYPES = ("Material", "Shader", "NodeGraph", "GeomSubset")


class Nesting:
    """A match within another is a subject of its own, unless it is a piece of the outer one.

    The outer one then keeps what is left. A rigid body that is asked for by name also goes without
    the rigid bodies beneath it that joints hold, unless its `kind` says that it is a whole asset.
    """

    def __init__(self, scene: Scene, matches: Matches, into_components: bool = False) -> None:
        self.scene, self.matches, self.layout = scene, matches, scene.layout
        self.holders: dict[str, list[Node]] = {}
        """Each subject that has others within it, and the outermost of those."""
        self.groups: set[str] = set()
        """The holders that are not one of the things asked for."""
        self._left_out: dict[str, set[str]] = {}
        self._sources: dict[str, str] = {}
        self._tree = KinematicTree(scene)
        self._bodies: dict[str, bool] = {}
        self._paths = self._subjects()
        if into_components:
            self._take_apart()
        self.groups.update(path for path in self.holders if self._is_group(path))

    def is_body(self, path: str) -> bool:
        if (found := self._bodies.get(path)) is None:
            node = self.node(path)
            found = self._bodies[path] = node is not None and self._tree.is_body(node.prim)
        return found

    def prims(self) -> list[Node]:
        """The subjects' own prims, in the order of the stage. An instancer stands for itself."""
        return self._in_layout() + [node for node, _ in self._copies()]

    def with_parts(self) -> Found:
        """A PointInstancer gives one subject for each instance."""
        found: Found = []
        parts, matches = self.layout.parts, self.matches
        for node in self._in_layout():
            for each in node.instances or (node,):
                mine = parts[each.start : each.stop]
                if node.path in self.holders:
                    mine = self._without_subjects(node)
                if len(mine) > 1 and each is node and node.path in matches.by_name:
                    mine = self._without_bodies(node, mine)
                if matches.subtracted:
                    mine = [part for part in mine if not self._is_subtracted(part, node)]
                found.append((each, mine))
        copies = self._copies()
        if taken := {part for _, mine in copies for part in mine}:
            for node, mine in found:
                if not taken.isdisjoint(mine):
                    mine[:] = [part for part in mine if part not in taken]
                    self.holders.setdefault(node.path, [])
                    self.groups.add(node.path)
        return found + copies

    def source_of(self, node: Node | Subject) -> str:
        """The path that matched, which for an instance is its instancer's or its prototype's."""
        return self._sources.get(node.path) or node.path.partition("[")[0]

    def pieces(self) -> set[str]:
        """The matches that are no subjects, since they belong to one."""
        return {path for path in self.matches.paths - self._paths if self.node(path)}

    def reached_by(self, subjects: list[Subject]) -> set[str]:
        """Every prim that is one of the subjects, holds one, or draws some of one."""
        reached: set[str] = set()
        for subject in subjects:
            parts = (*subject.parts, *subject.unmeasured)
            starts = {path for part in parts for path in (part.path, part.instancer)}
            for start in (self.source_of(subject), *starts):
                for path in lineage(start):
                    if path in reached:
                        break
                    reached.add(path)
        return reached

    def beneath(self, node: Node) -> Iterator[Node]:
        """The node and all that it holds, but for other subjects and what is subtracted."""
        yield node
        for child in children_of(node, self.layout):
            if child.path not in self._paths and child.path not in self.matches.subtracted:
                yield from self.beneath(child)

    def guides_of(self, node: Node) -> list[Part]:
        """The parts that a subject with none would have, if purposes were disregarded."""
        guides = (each for each in self.beneath(node) if each.purpose in ("guide", "proxy"))
        return [part for each in guides if (part := each.as_part())]

    def should_draw(self, node: Node) -> bool:
        """Whether a subject that draws nothing is not a light, a joint, a material or the like."""
        parent = node.path.rpartition("/")[0]
        owner = next((path for path in lineage(parent) if path in self._paths), None)
        if node.path not in self.layout.nodes or (owner and owner not in self.groups):
            return False
        held = list(self.beneath(node))
        if any(map(is_gprim, held)):
            return True
        # A thing that has lost its meshes may still have its materials, but is no folder of them.
        allowed = _CONTAINERS + (_SHADING_TYPES if node.type == "Xform" else ())
        return all(each.type in allowed for each in held) and not self.is_body(parent)

    def notes(self) -> list[str]:
        bodies = sorted({body for each in self._left_out.values() for body in each})
        if not bodies:
            return []
        left_out = f"{wording.listing(bodies)}, beneath {wording.listing(list(self._left_out))}"
        return [f"Left out, as rigid bodies of their own: {left_out}."]

    def node(self, path: str) -> Node | None:
        """In the layout or in a prototype. None for a prim that is never drawn, such as a class."""
        if node := self.layout.nodes.get(path):
            return node
        prototypes = self.layout.prototypes
        top = next((each for each in lineage(path) if each in prototypes), None)
        return prototypes[top].nodes.get(path) if top else None

    def _subjects(self) -> set[str]:
        matches, paths = self.matches, self.matches.paths
        above: dict[str, str] = {"": ""}
        """For a prim, the nearest match at or above it."""

        def match_above(parent: str) -> str:
            if (found := above.get(parent)) is None:
                found = parent if parent in paths else match_above(parent[: parent.rfind("/")])
                above[parent] = found
            return found

        subjects, inner = set(), []
        for path in paths:
            parent = path[: path.rfind("/")]
            is_put_back = path in matches.named or path in matches.restored
            if not match_above(parent) or (is_put_back and not matches.cover(parent)):
                subjects.add(path)
            else:
                inner.append((path, above[parent]))
        owners: dict[str, str] = {}
        for path, outer in sorted(inner, key=lambda each: len(each[0])):
            owner = owners.get(outer, outer)
            if self._stands_alone(path, owner):
                subjects.add(path)
                if (node := self.node(path)) and self._share_layout(path, owner):
                    self.holders.setdefault(owner, []).append(node)
            else:
                owners[path] = owner
        return subjects

    def _share_layout(self, path: str, owner: str) -> bool:
        return (path in self.layout.nodes) == (owner in self.layout.nodes)

    def _stands_alone(self, path: str, owner: str) -> bool:
        matches = self.matches
        if path not in matches.by_name and path not in matches.by_schema:
            return self.is_body(owner) and self.is_body(path)
        inner, outer = self.node(path), self.node(owner)
        if inner is None or (outer is not None and outer.instances is not None):
            return False
        if outer is None or path in matches.named or path in matches.by_schema:
            return True
        if inner.type in _SHADING_TYPES:
            return False
        if not is_piece(inner, outer):
            return True
        return (size_of(inner) < size_of(outer) or self.is_body(owner)) and self.is_body(path)

    def _take_apart(self) -> None:
        waiting = self._in_layout()
        while waiting:
            node = waiting.pop()
            for child in self._components(node):
                if child.path not in self._paths and child.path not in self.matches.subtracted:
                    self._paths.add(child.path)
                    waiting.append(child)
                    held = self.holders.setdefault(node.path, [])
                    if within := [each for each in held if each.path.startswith(f"{child.path}/")]:
                        self.holders[child.path] = within
                        held[:] = [each for each in held if each not in within]
                    held.append(child)

    def _components(self, node: Node) -> list[Node]:
        """A root prim that holds the whole scene is no thing, so `//*` means what is in it."""
        if node.path.count("/") == 1 and size_of(node) == len(self.layout.parts):
            held = possible_components(node, self.layout)
            if held and all(each.path in self.matches.paths for each in held):
                return held
        return components_of(node, self.layout)

    def _is_group(self, path: str) -> bool:
        node, held = self.node(path), self.holders[path]
        if node is None or is_gprim(node) or node.type not in _CONTAINERS or self.is_body(path):
            return False
        if path in self.matches.by_schema:
            return False
        is_named_so = node.type == "Scope" or any(collects(node, each) for each in held)
        return is_named_so or 0 < size_of(node) == sum(map(size_of, held))

    def _in_layout(self) -> list[Node]:
        nodes = self.layout.nodes
        found = [nodes[path] for path in self._paths if path in nodes]
        return sorted(found, key=lambda node: (node.start, node.path))

    def _without_subjects(self, node: Node) -> list[Part]:
        kept, start = [], node.start
        for each in sorted(self.holders[node.path], key=lambda each: (each.start, each.stop)):
            kept += self.layout.parts[start : each.start]
            start = max(start, each.stop)
        return kept + self.layout.parts[start : node.stop]

    def _without_bodies(self, node: Node, parts: list[Part]) -> list[Part]:
        if not self.is_body(node.path) or node.prim.GetKind() in _ASSET_KINDS:
            return parts
        bodies = [self._link_between(part.instancer or part.path, node.path) for part in parts]
        if all(bodies) and node.path not in self.holders:
            return parts  # With no geometry of its own, its name can only stand for what it holds.
        if any(bodies):
            self._left_out[node.path] = set(filter(None, bodies))
        return [part for part, body in zip(parts, bodies, strict=True) if not body]

    def _link_between(self, path: str, top: str) -> str:
        """As `_body_between`, of the bodies that a joint holds."""
        between = (each for each in lineage(path) if len(each) > len(top))
        return next((each for each in between if self.is_body(each) and each in self._jointed), "")

    @cached_property
    def _jointed(self) -> set[str]:
        prims = (node.prim for node in self.layout.nodes.values() if "physics:body1" in node.names)
        joints = [UsdPhysics.Joint(prim) for prim in prims if prim.IsA(UsdPhysics.Joint)]
        ends = (end for each in joints for end in (each.GetBody0Rel(), each.GetBody1Rel()))
        return {self._body_between(str(path), "") for end in ends for path in end.GetTargets()}

    def _body_between(self, path: str, top: str) -> str:
        """The innermost rigid body at or above `path` and beneath `top`, or empty."""
        return next((x for x in lineage(path) if len(x) > len(top) and self.is_body(x)), "")

    def _is_subtracted(self, part: Part, top: Node) -> bool:
        owner = part.instancer or part.path
        for path in (*(lineage(part.path) if part.instance else ()), *lineage(owner)):
            if path == top.path and not part.instance:
                return False
            if path not in self.matches.subtracted or top.path.startswith(path + "/"):
                continue
            if not (self.is_body(path) and self._body_between(owner, path)):
                return True
        return False

    def _copies(self) -> Found:
        """A match in a PointInstancer's prototype is a subject in each instance that draws it."""
        layout, matches = self.layout, self.matches
        paths = self._paths - layout.nodes.keys() if layout.prototypes else ()
        copies: dict[tuple[str, str], list[Part]] = {}
        for part in layout.parts if paths else ():
            instancer = part.instancer
            if not instancer or instancer in matches.paths or instancer in matches.subtracted:
                continue
            root = next((path for path in lineage(part.path) if path in paths), None)
            if root is None or not matches.cover(part.path):
                continue
            if root in matches.by_name or not matches.cover(instancer):
                copies.setdefault((part.instance, root), []).append(part)
        found = []
        for (instance, root), parts in copies.items():
            first = parts[0]
            top = next(path for path in lineage(first.path) if path in layout.prototypes)
            nodes = layout.prototypes[top].nodes
            source = nodes.get(root, nodes[top])
            name = instance if source.path == top else f"{instance}/{source.prim.GetName()}"
            assert first.placing is not None
            pose = source.pose.then(first.placing)
            self._sources[name] = root
            found.append((Node(name, source.prim, source.type, pose, ALWAYS, "default", 0), parts))
        return found


def only_holds_materials(node: Node) -> bool:
    if node.type not in ("", "Scope"):
        return False
    children = node.prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
    return bool(children) and all(schema_type(child) in _SHADING_TYPES for child in children)
