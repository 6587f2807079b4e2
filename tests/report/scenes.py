"""Small scenes whose reports have known places in them."""

from support import box, ops, write_contract, write_scene

import sceneproof


def passing(folder, unit=1.0, up="Z", name="gap"):
    """A 1 m cart is nearest to a post at 1 s: from x = 5 m to 5.2 m. Writes `folder/out`."""

    def point(*metres):
        return tuple(each / unit for each in metres)

    drive = ops(translate={0: point(0, 0, 0), 1: point(4, 0, 0), 2: point(0, 0, 0)})
    body = box("Cart", high=point(1, 1, 1), more=drive)
    body += box("Post", point(5.2, 0, 0), point(6, 1, 1))
    header = f'metersPerUnit = {unit}\nupAxis = "{up}"'
    scene = write_scene(folder / "scene.usda", body, seconds=2, header=header)
    gap = {"check": "clearance", "select": "/World/Cart", "target": "/World/Post", "min": "0.5 m"}
    contract = write_contract(folder / "contract.json", {"id": name, **gap})
    result = sceneproof.check(scene, contract=contract, out=folder / "out")
    assert result.verdict == "REJECT", result.error
    return result
