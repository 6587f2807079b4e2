"""Edit, on an object that was delivered or is a copy of one."""

from __future__ import annotations

from dataclasses import replace

from sceneproof.basics import wording
from sceneproof.builder.assets import Material, recolored
from sceneproof.builder.assets.recoloring import named_meshes
from sceneproof.builder.names import ActionError, quoted
from sceneproof.builder.working_state import WorkingState


def recolor(bench: WorkingState, name: str, color: object, part: str | None) -> None:
    """`color` may be the path of one of the delivery's materials."""
    item, site = bench.state.items[name], bench.state.site
    assert site is not None
    delivery, asset = bench.library.delivery(site.delivery), bench.library.asset(item.asset)
    if why := delivery.origins[str(item.prim)].unpaintable:
        raise ActionError(f"{name} cannot be given a colour, as {why}. Leave it as it is.")
    chosen = named_meshes(asset, part)
    inner = dict.fromkeys(mesh.name for mesh in chosen)
    bound = [pair for pair in item.bound if pair[0] not in inner]
    if isinstance(color, str) and color.startswith("/"):
        if (look := delivery.materials.get(color)) is None:
            hint = wording.suggestion(color[:200], delivery.materials)
            raise ActionError(f"the delivery has no material {quoted(color)}. {hint}")
        material = Material(**look.model_dump())
        meshes = (
            replace(m, material=material, colors=None) if m in chosen else m for m in asset.meshes
        )
        asset = replace(asset, meshes=tuple(meshes))
        bound += [(each, color) for each in inner]
    else:
        # A dyed image would need the delivery's own shader network around it.
        asset = recolored(asset, color, part, grain=False)
    changes = {"asset": bench.library.add(asset), "bound": tuple(bound), "seen": False}
    bench.set(name, item.model_copy(update=changes))
