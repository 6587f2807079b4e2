"""Which things in a scene get a name in its picture."""

from collections import Counter, deque
from collections.abc import Iterable

from pxr import Kind, Usd

from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene

NamedParts = dict[str, list[Part]]


def objects(scene: Scene, most: int = 30, within: str = "") -> NamedParts:
    """By path: components and instances, and elsewhere the first level that has several prims.

    A group stays whole if its members would make more than `most`. `within` is a prim's path.
    """
    layout = scene.layout
    children: dict[str, list[Node]] = {}
    for path, node in layout.nodes.items():
        if node.stop > node.start:
            children.setdefault(path.rpartition("/")[0], []).append(node)
    level = children.get(within, [])
    while len(level) == 1 and level[0].path in children:
        level = children[level[0].path]
    models = {node.path for nodes in children.values() for node in nodes if _is_model(node)}
    holders = {path[:end] for path in models for end, letter in enumerate(path) if letter == "/"}
    found, waiting = NamedParts(), deque(level)
    while waiting:
        node = waiting.popleft()
        is_group = (node.type == "Scope" or node.path in holders) and node.path not in models
        members = node.instances or (children.get(node.path, []) if is_group else [])
        if members and len(found) + len(waiting) + len(members) <= most:
            waiting += members
        elif node.stop > node.start:
            found[node.path] = layout.parts[node.start : node.stop]
    return found


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest ending that tells it from the others."""
    steps = {path: path.strip("/").split("/") for path in paths}
    names: dict[str, str] = {}
    for length in range(1, max(map(len, steps.values()), default=0) + 1):
        ends = {path: "/".join(each[-length:]) for path, each in steps.items()}
        uses = Counter(ends.values())
        names = {path: end for path, end in ends.items() if uses[end] == 1} | names
    return {path: names.get(path, path) for path in steps}


def _is_model(node: Node) -> bool:
    kind = Usd.ModelAPI(node.prim).GetKind()
    return bool(node.prim.IsInstance() or (kind and Kind.Registry.IsA(kind, "component")))
