"""Small mechanisms as text, and what the physics rules and checks say of them."""

from pxr import Usd
from support import attribute, group, ops

import sceneproof
from sceneproof.checks.registry import RULES
from sceneproof.scene.scene import Scene

METRES = 'metersPerUnit = 1\nupAxis = "Z"'
GUIDE = 'uniform token purpose = "guide"\n'


def apis(*names):
    return f"prepend apiSchemas = {[f'Physics{name}' for name in names]}\n".replace("'", '"')


def cube(name, size=(0.1, 0.1, 0.4), at=(0, 0, 0.2), more="", collides=True, **turns):
    meta = apis("CollisionAPI") if collides else ""
    placed = ops(translate=at, **turns, scale=size)
    return f'def Cube "{name}" ({meta}) {{\ndouble size = 1\n{placed}\n{more}\n}}\n'


def trough(name, approximation, more=""):
    """A V that is 2 wide, 2 long and 1 deep, with its keel along y."""
    points = [(x, y, abs(x)) for x in (-1, 0, 1) for y in (-1, 1)]
    return f"""def Mesh "{name}" ({apis("CollisionAPI", "MeshCollisionAPI")}) {{
        point3f[] points = {points}
        int[] faceVertexCounts = [4, 4]
        int[] faceVertexIndices = [0, 2, 3, 1, 2, 4, 5, 3]
        uniform token subdivisionScheme = "none"
        uniform token physics:approximation = "{approximation}"
        {more}
    }}
    """


def body(name, *children, at=(0, 0, 0), more="", schemas=(), **turns):
    meta = apis("RigidBodyAPI", "MassAPI", *schemas)
    return group(name, *children, more=f"{ops(translate=at, **turns)}\n{more}", meta=meta)


def joint(name, first, second, at=(0, 0, 0.4), kind="Revolute", more="", meta="", **values):
    """Bodies are paths from the joint's parent. Keywords are `physics:` floats."""
    named = (f"rel physics:body{n} = <../{x}>\n" for n, x in enumerate((first, second)) if x)
    floats = (attribute("float", f"physics:{key}", value) for key, value in values.items())
    axis = 'uniform token physics:axis = "Y"\n' if kind in ("Revolute", "Prismatic") else ""
    lines = "".join((*named, *floats, axis, f"point3f physics:localPos0 = {at}\n", more))
    return f'def Physics{kind}Joint "{name}" ({meta}) {{\n{lines}\n}}\n'


def arm(*hand, link="", turn=0, **elbow):
    """Two links of 0.4 m, one on the other, and the elbow between them."""
    upper = body("Hand", *(hand or [cube("Shell")]), at=(0, 0, 0.4), more=link, rotateY=turn)
    return body("Base", cube("Shell")) + upper + joint("Elbow", "Base", "Hand", **elbow)


def stage_of(text, header=METRES):
    stage = Usd.Stage.CreateInMemory()
    header += "\nstartTimeCode = 0\nendTimeCode = 24" if "timeSamples" in text else ""
    stage.GetRootLayer().ImportFromString(
        f'#usda 1.0\n(\ndefaultPrim = "World"\n{header}\n)\ndef Xform "World" {{\n{text}\n}}\n'
    )
    return stage


def told(text, header=METRES):
    """Each finding of the physics rules, as `rule prim code`."""
    scene = Scene.of_stage(stage_of(text, header))
    return {
        f"{rule} {each.subject.rpartition('/')[2]} {each.code}"
        for rule in ("physics", "colliders", "joints", "masses", "schemas")
        for each in RULES[f"delivery.{rule}"].evaluate(scene).measurements
    }


def result_of(text, header=METRES, **requirement):
    contract = {"sceneproof": 1, "requirements": [{"id": "r", **requirement}]}
    return sceneproof.check(stage_of(text, header), contract=contract)


def row_of(text, header=METRES, **requirement):
    result = result_of(text, header, **requirement)
    assert result.error is None, result.error
    return result["r"]
