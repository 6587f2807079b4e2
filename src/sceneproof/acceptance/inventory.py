"""The result's account of what was delivered."""

from sceneproof.acceptance.result import Conversion, DeliveredFile, Inventory, Unmeasured
from sceneproof.basics.deadlines import in_time
from sceneproof.basics.limits import PastLimitError
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import PolygonMesh, Surface, Unmeasurable


def conversion_of(bundle: Bundle) -> Conversion | None:
    account = bundle.conversion
    return None if account is None else Conversion.model_validate(account, from_attributes=True)


def take_inventory(bundle: Bundle, scene: Scene | None) -> Inventory:
    files = [DeliveredFile(path=f.path, bytes=f.bytes, sha256=f.sha256) for f in bundle.files]
    if scene is None:
        return Inventory(files=files)
    try:
        return in_time("taking the inventory", lambda: _inventory_of(scene, files))
    except PastLimitError:
        raise
    except Exception:  # The rules met the same fault, and have reported it as ERROR rows.
        return Inventory(files=files)


def _inventory_of(scene: Scene, files: list[DeliveredFile]) -> Inventory:
    layout = scene.layout
    nodes = [node for each in (layout, *layout.prototypes.values()) for node in each.nodes.values()]
    shapes = [part.shape for part in scene.visible_parts]
    forms = [shape.at(0.0) for shape in shapes if isinstance(shape, Surface)]
    unmeasured = {
        part.path: part.shape.reason
        for part in layout.parts
        if isinstance(part.shape, Unmeasurable) and part.shown.ever(scene.clock.whole)
    }
    bounds = None if scene.bounds is None else scene.bounds.round(9).tolist()
    return Inventory(
        files=files,
        prims=len(layout.nodes),
        gprims=len(shapes),
        triangles=sum(form.faces.triangle_count for form in forms if isinstance(form, PolygonMesh)),
        materials=len({node.path for node in nodes if node.type == "Material"}),
        cameras=[node.path for node in layout.nodes.values() if node.type == "Camera"],
        moving=sum(part.changes for part in layout.parts),
        bounds=bounds,
        meters_per_unit=scene.meters_per_unit,
        up_axis="XYZ"[scene.up],
        rate=scene.clock.rate,
        duration=scene.clock.duration,
        unmeasured=[Unmeasured(path=path, reason=reason) for path, reason in unmeasured.items()],
    )
