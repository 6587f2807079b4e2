"""The guide and JSON Schema of the parts language, which a model is given."""

from typing import Annotated, Any

from pydantic import WithJsonSchema

from sceneproof.builder.assets.parts.building import GROUPS, OWN_COORDINATES, SHAPES
from sceneproof.builder.assets.parts.context import SIDES
from sceneproof.builder.assets.parts.fields import MOST_PARTS, MOST_TRIANGLES
from sceneproof.builder.assets.parts.looks import MATERIALS
from sceneproof.builder.assets.textures import KINDS

_PART = {
    "type": "object",
    "description": "One shape. The guide gives the keys for its size, position, copies and look.",
    "properties": {
        "shape": {"type": "string", "enum": [*SHAPES, *GROUPS]},
        "name": {"type": "string"},
        "size": {"description": "[x, y, z] in metres"},
        "at": {"description": "Its centre, [x, y, z]"},
        "color": {"description": "A name or #rrggbb"},
    },
    "additionalProperties": True,
}
# Only `build_parts` judges a part, since its messages name the fix.
Parts = Annotated[list[Any], WithJsonSchema({"type": "array", "items": _PART, "minItems": 1})]

EXAMPLES = {
    "A stool": """[
{"shape":"cylinder","name":"seat","radius":0.17,"height":0.04,"round":0.012,"at":[0,0,0.45],"texture":"oak"},
{"shape":"cylinder","name":"leg","radius":0.012,"top_radius":0.018,"from":[0.18,0,0],"to":[0.1,0,0.44],"color":"black","repeat":{"count":3,"around":"z"}}]""",
    "A mug": """[{"name":"mug","color":"teal","roughness":0.2,"parts":[
{"shape":"cylinder","name":"cup","radius":0.04,"height":0.1,"wall":0.004,"at":[0,0,0.05]},
{"shape":"tube","radius":0.005,"path":[[0.038,0,0.08],[0.068,0,0.072],[0.066,0,0.035],[0.038,0,0.022]]},
{"shape":"text","text":"TEA","height":0.02,"at":"cup.front","bend":0.04,"color":"white"}]}]""",
    "A fern": """[{"shape":"lathe","profile":[[0.06,0],[0.09,0.12]],"color":"terracotta"},
{"color":"leaf","repeat":{"count":7,"around":"z"},"parts":[
{"shape":"tube","name":"stem","radius":[0.004,0.001],"path":[[0,0,0.1],[0.1,0,0.32],[0.3,0,0.36]]},
{"shape":"tube","path":[[0,0,0],[0.01,0.07,0.02]],"radius":[0.003,0.012,0],"flat":0.15,"repeat":{"count":10,"along":"stem","range":[0.3,1],"taper":0.4},"mirror":"y"}]}]""",
}


def parts_guide() -> str:
    samples = "\n".join(f"{title}: {text}" for title, text in EXAMPLES.items())
    return f"""\
`parts` is a list of shapes that make ONE object, at its real size. Metres and degrees; Z is up, \
the front is -Y, and it stands on z = 0. Parts may overlap, and each must touch another. \
Faces of two colours in one plane speckle: let one stand 1 mm proud. \
The simplest is {{"shape":"box","size":[0.6,0.4,0.3],"at":[0,0,0.15]}}. Round the edges and add \
the details by which the thing is known. At most {MOST_PARTS} parts and {MOST_TRIANGLES:,} \
triangles.

Shapes. Any takes size [x,y,z] in place of radius and height.
- box: size; round (edge radius); taper (scale of the top, or [x,y]; [1,0] is a roof); \
wall (hollows it) with open: top|bottom|front|back
- cylinder: radius, height; top_radius; round; sides (6 is a nut); inner_radius (a pipe); \
wall (a cup) with open: top|bottom|both; arc (degrees from +X)
- cone: a cylinder whose top_radius is 0
- sphere: radius, or size for an ellipsoid
- dome: a sphere's upper half; wall
- capsule: radius, height; top_radius. from, to are its balls' centres
- torus: radius (to the tube's middle), thickness (the tube's diameter); arc. It lies flat
- wedge: size. A ramp that rises to the back
- pyramid: size
- lathe: profile [[radius,z],…] from the bottom up; smooth or round; wall, open, sides, arc
- extrude: outline [[a,b],…] in plane: xy|xz|yz; depth (half to each side); smooth or round
- tube: path [[x,y,z],…], radius (or a list, from start to end). A smooth curve, unless round \
gives a bend radius between straight runs; closed; ends: round; flat (0.1 is a leaf)
- text: text, height (of a capital); depth. Upright, read from the front
- group: parts, which inherit its look and move as one; blend (a radius) melts those of one \
colour together, for animals and castings
- hull: parts, wrapped in one convex skin
In a smooth line, a point given twice is a sharp corner.

Position
- at: the centre; a list of points makes a copy at each. {", ".join(OWN_COORDINATES)} and groups \
are drawn in coordinates of their own, which at shifts (unless they have a size)
- from, to: the ends of a cylinder, cone, capsule, lathe, extrude or box (with size \
[width,thickness]). Prefer this to rotate for anything slanted
- axis: x|y|z|-x|-y|-z, where its top points (a wheel: "x"); rotate [x,y,z], in that order, \
about at (+x tips the top to the front); scale; offset [x,y,z]
- bend: wraps it round an upright cylinder of that radius behind it (negative: in front)
- name it (else messages call the 8th of its list cone_8), and any later point may be \
"name.side": {", ".join(SIDES)}, center, a mix like "seat.top.front", or an end, "name.from" and \
"name.to". anchor: its own side that goes to at
- on: "name" stands it on that part (at then gives only x and y); snap: "name" moves it until \
they touch; embed: "name" puts its centre on that surface (eyes, buttons)

Then, in this order
- cut: [parts] to subtract, in the same coordinates as the part (in a group: as its members)
- paint: [parts], likewise, which give their look to whatever of it they enclose: windows, \
stripes, markings, or text with some depth on a curved face
- repeat: {{count, step:[x,y,z]}} (count [nx,ny,nz] is a grid), {{count, around:"z", center, \
arc (first copy to last)}} (with step, a spiral) or {{count, along: a tube's name or points, \
range:[0,1], twist}} (draw it at the origin, turned as at the path's start). Also taper (the \
last copy's scale) and colors (in turn). A list of repeats applies each
- mirror: "x", "y" or "xy" adds its image across the origin (four legs: "xy")

Look
- color: a name ("dark green", "walnut") or "#rrggbb"; metal, roughness, opacity: 0 to 1; \
emission: 0.5 makes it glow, and over 1 washes it out (the image shows no light cast by it)
- material: {", ".join(MATERIALS)}
- texture, tinted by color: {", ".join(KINDS)}, none; or {{kind, colors:[a,b], size}}

{samples}"""
