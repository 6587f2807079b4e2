"""Rewrites tests/blender: a scene exported by Blender, and Blender's own figures for it.

Run it with a Python that has `bpy`, or as `blender --background --python THIS_FILE`.
"""

import json
import math
from pathlib import Path

import bpy

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "blender"
FRAMES = (1, 7, 13)
LEVEL = 6
"""Blender measures its facets, so they must be fine enough to stand for the limit surface."""
SAMPLES = 24


def finished(name, color):
    thing = bpy.context.object
    thing.name = thing.data.name = name
    material = bpy.data.materials.new(name)
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*color, 1)
    thing.data.materials.append(material)
    return thing


def subdivide(thing):
    modifier = thing.modifiers.new("Subdivision", "SUBSURF")
    modifier.levels = modifier.render_levels = LEVEL
    modifier.quality, modifier.use_limit_surface = 10, True


def crease(thing, weight_of):
    """`weight_of` takes the two ends of an edge."""
    mesh = thing.data
    weights = mesh.attributes.new("crease_edge", "FLOAT", "EDGE")
    for edge, weight in zip(mesh.edges, weights.data, strict=True):
        weight.value = weight_of(*(mesh.vertices[index].co for index in edge.vertices))


def add_shapes():
    bpy.ops.mesh.primitive_cube_add(size=1, location=(-1.9, 0, 0.42))
    subdivide(finished("Blob", (0.8, 0.3, 0.1)))
    bpy.ops.mesh.primitive_cylinder_add(vertices=8, radius=0.5, depth=1.2, location=(-0.6, 0, 0.6))
    tank = finished("Tank", (0.1, 0.3, 0.7))
    crease(tank, lambda a, b: 0 if a.z != b.z else 1 if a.z < 0 else 0.35)
    subdivide(tank)
    bpy.ops.mesh.primitive_cube_add(size=0.8, location=(0.7, 0, 0.4), rotation=(0, 0, 0.5))
    case = finished("Case", (0.2, 0.6, 0.2))
    crease(case, lambda a, b: 0.5)
    subdivide(case)


def add_arm():
    bpy.ops.object.armature_add(location=(1.9, 0, 0), enter_editmode=True)
    rig = bpy.context.object
    rig.name = "Rig"
    lower, upper = rig.data.edit_bones[0], rig.data.edit_bones.new("Upper")
    lower.name, lower.tail = "Lower", (0, 0, 0.7)
    upper.head, upper.tail, upper.parent = (0, 0, 0.7), (0, 0, 1.4), lower
    bpy.ops.object.mode_set(mode="OBJECT")
    square = [(-0.2, -0.2), (0.2, -0.2), (0.2, 0.2), (-0.2, 0.2)]
    points = [(x, y, ring * 0.35) for ring in range(5) for x, y in square]
    sides = [(n, n - n % 4 + (n + 1) % 4) for n in range(16)]
    faces = [(3, 2, 1, 0), *((a, b, b + 4, a + 4) for a, b in sides), (16, 17, 18, 19)]
    bpy.ops.object.add(type="MESH", location=(0, 0, 0))
    arm = finished("Arm", (0.8, 0.7, 0.1))
    arm.data.from_pydata(points, [], faces)
    arm.parent = rig
    for name, shares in (("Lower", (1, 1, 0.5, 0, 0)), ("Upper", (0, 0, 0.5, 1, 1))):
        group = arm.vertex_groups.new(name=name)
        for index in range(len(points)):
            group.add([index], shares[index // 4], "REPLACE")
    arm.modifiers.new("Armature", "ARMATURE").object = rig
    subdivide(arm)
    bone = rig.pose.bones["Upper"]
    bone.rotation_mode = "XYZ"
    for frame, degrees in ((FRAMES[0], 30), (FRAMES[-1], 80)):
        bone.rotation_euler.z = math.radians(degrees)
        bone.keyframe_insert("rotation_euler", frame=frame)


def add_cable(name, places, radius):
    bpy.ops.curve.primitive_bezier_curve_add(location=(0, 0, 0))
    curve = finished(name, (0.03, 0.03, 0.03)).data
    # The exporter takes a curve's width from its points' radii, and ignores the bevel's depth.
    curve.bevel_depth, curve.bevel_resolution, curve.resolution_u = 1, 8, 64
    curve.use_fill_caps = True
    points = curve.splines[0].bezier_points
    points.add(len(places) - len(points))
    for point, place in zip(points, places, strict=True):
        point.co, point.radius = place, radius
        point.handle_left_type = point.handle_right_type = "AUTO"


def figures():
    """Each object's box in the world, and some points of its surface."""
    found = {}
    for thing in bpy.context.evaluated_depsgraph_get().objects:
        if thing.type in ("MESH", "CURVE"):
            points = [thing.matrix_world @ vertex.co for vertex in thing.to_mesh().vertices]
            box = [[side(each) for each in zip(*points, strict=True)] for side in (min, max)]
            some = points[:: len(points) // SAMPLES + 1]
            found[thing.name] = {"box": rounded(box), "points": rounded(some)}
    return found


def rounded(rows):
    return [[round(each, 5) for each in row] for row in rows]


def main():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = FRAMES[0], FRAMES[-1]
    add_shapes()
    add_arm()
    add_cable("Hose", [(-1.9, 0, 0.8), (-1.3, 0, 1.6), (-0.6, 0, 1.2)], 0.03)
    add_cable(
        "Cable", [(-0.6, -0.45, 0.5), (-0.2, -1, 0.02), (1, -0.9, 0.02), (1.9, -0.2, 0.3)], 0.02
    )
    scene.frame_set(FRAMES[0])
    bpy.ops.wm.usd_export(filepath=str(FOLDER / "default.usdc"))
    bpy.ops.wm.usd_export(filepath=str(FOLDER / "animated.usdc"), export_animation=True)
    frames = {}
    for frame in FRAMES:
        scene.frame_set(frame)
        frames[frame] = figures() if frame == FRAMES[0] else {"Arm": figures()["Arm"]}
    (FOLDER / "figures.json").write_text(json.dumps(frames) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
