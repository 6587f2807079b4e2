"""Writes a press line whose transfer arm shortens as it swings, and its repair.

Usage: python make.py [FOLDER]
"""

import sys
from pathlib import Path

from pxr import UsdGeom

sys.path.insert(0, str(Path(__file__).parents[1]))
from modelling import Node, arc, new_world, polar, tidy

PIVOT, REACH = (0.0, 1.0), 2.0
DIE_X, DIE_TOP, BLANK = polar(REACH, 30)[0], 1.0, 0.02
# Lift the blank out of press 1, swing it to press 2, set it down, and park between them.
SWING = {0.5: -150, 2.5: -30, 3.5: -30, 4.5: -90}
LIFT = {0: 0, 0.5: 0.1, 2.5: 0.1, 3: 0, 3.5: 0.1}
STROKE = {4.5: 0, 5.2: -0.55, 5.3: -0.55, 6: 0}
ARM_Z = DIE_TOP + BLANK + 0.16


def add_press(world: Node, name: str, x: float) -> Node:
    """A gap-frame press with its die at (x, 0). Returns its ram."""
    press = world.component(name, (x, 0, 0))
    frame = press.group("Frame")
    throat = [*arc((0.5, 0.92), 0.2, -90, 0, 3), *arc((0.5, 2.15), 0.2, 0, 90, 3)]
    side = [(-0.55, 0.1), (-0.4, 0.72), *throat, (-0.35, 2.35), (-0.35, 3.1), (-0.1, 3.35)]
    side += [(1.0, 3.35), (1.45, 2.6), (1.6, 0.1)]
    frame.plate("Left", "Teal", side, "x", -0.5, -0.38)
    frame.plate("Right", "Teal", side, "x", 0.38, 0.5)
    frame.box("Base", "Graphite", (1.3, 2.4, 0.1), (0, 0.52, 0))
    frame.box("Bed", "Teal", (0.76, 1.1, 0.62), (0, 0.2, 0.1))
    frame.box("Back", "Teal", (0.76, 0.5, 2.3), (0, 1.05, 0.1))
    frame.box("Crown", "White", (0.76, 1.45, 0.85), (0, 0.31, 2.4))
    frame.box("Stripe", "Orange", (0.76, 0.01, 0.1), (0, -0.42, 2.55))
    frame.rod("Gauge", "Graphite", 0.14, (0, -0.415, 2.95), "y", -0.03)
    frame.box("Bolster", "Steel", (1.15, 0.95, 0.14), (0, 0, 0.72))
    frame.rod("Motor", "Graphite", 0.2, (-0.3, 0.7, 3.45), "x", 0.82)
    rim = [(0.1, 0.5), (0.62, 0.52), (0.62, 0.72), (0.48, 0.72), (0.45, 0.6), (0.14, 0.6)]
    frame.lathe("Flywheel", "Yellow", [*rim, (0.12, 0.76)], "x").move((0, 0.45, 2.85))
    press.rod("Die", "Graphite", 0.33, (0, 0, 0.86), "z", DIE_TOP - 0.86)
    ram = press.group("Ram")
    ram.rod("Punch", "Steel", 0.22, (0, 0, 1.57), "z", 0.15)
    ram.box("Slide", "White", (0.74, 0.62, 0.36), (0, 0, 1.72))
    for label, offset in (("Left", -0.22), ("Right", 0.22)):
        ram.rod(f"Guide{label}", "Stainless", 0.08, (offset, 0, 2.08), "z", 0.95)
    return ram


def add_transfer(world: Node, baked: bool) -> None:
    transfer = world.component("Transfer", (*PIVOT, 0))
    pedestal = [(0.42, 0), (0.42, 0.06), (0.27, 0.12), (0.22, 0.85)]
    transfer.lathe("Pedestal", "Graphite", pedestal)

    def carrier(name: str, swings: bool = True) -> Node:
        node = transfer.group(name).move({time: (0, 0, z) for time, z in LIFT.items()})
        return node.turn("z", SWING) if swings else node

    turret = carrier("Turret")
    turret.rod("Quill", "Stainless", 0.14, (0, 0, 0.6), "z", 0.55)
    turret.rod("Hub", "Orange", 0.25, (0, 0, ARM_Z - 0.06), "z", 0.3)
    turret.rod("Drive", "Graphite", 0.15, (0, 0, ARM_Z + 0.24), "z", 0.28)
    turret.box("Counterweight", "Graphite", (0.3, 0.3, 0.22), (-0.36, 0, ARM_Z - 0.02))

    gripper = carrier("Gripper").move((REACH, 0, DIE_TOP + BLANK), "reach")
    gripper.rod("Wrist", "Graphite", 0.07, (0, 0, 0.09), "z", 0.07)
    gripper.box("BarA", "Yellow", (0.4, 0.06, 0.04), (0, 0, 0.05))
    gripper.box("BarB", "Yellow", (0.06, 0.4, 0.04), (0, 0, 0.05))
    for number in range(4):
        gripper.rod(f"Cup{number + 1}", "Rubber", 0.045, (*polar(0.17, 90 * number), 0), "z", 0.05)

    sections = [
        [(x, -half, ARM_Z), (x, half, ARM_Z), (x, half, ARM_Z + depth), (x, -half, ARM_Z + depth)]
        for x, half, depth in ((0, 0.13, 0.2), (REACH, 0.07, 0.1))
    ]
    beam = UsdGeom.Mesh(carrier("Arm", swings=not baked).loft("Beam", "Orange", sections).prim)
    if baked:
        bake_swing(beam)


def bake_swing(beam: UsdGeom.Mesh) -> None:
    """The fault: the swing is stored as point positions, which USD joins by straight lines."""
    rest, poses = beam.GetPointsAttr().Get(), {}
    for time, angle in SWING.items():
        cos, sin = polar(1, angle)
        poses[time] = [tidy((x * cos - y * sin, x * sin + y * cos, z)) for x, y, z in rest]
    extents = {time: UsdGeom.PointBased.ComputeExtent(points) for time, points in poses.items()}
    Node(beam.GetPrim()).key(beam.GetPointsAttr(), poses).key(beam.GetExtentAttr(), extents)


def add_blank(world: Node) -> None:
    """It follows the gripper until it is set down at 3 s."""
    blank = world.component("Blank")
    blank.move({time: (*PIVOT, DIE_TOP + z) for time, z in LIFT.items() if time <= 3})
    blank.turn("z", {time: angle for time, angle in SWING.items() if time <= 3})
    blank.rod("Disc", "Brass", 0.28, (REACH, 0, 0), "z", BLANK)


def add_surroundings(world: Node) -> None:
    floor = world.component("Floor")
    floor.box("Slab", "Concrete", (8.4, 6, 0.1), (0, 0, -0.1))
    for name, y in (("WalkwayInner", -1.7), ("WalkwayOuter", -2.8)):
        floor.box(name, "Yellow", (8.4, 0.08, 0.001), (0, y, 0))

    fence = world.component("Fence", (0, 2.6, 0))
    for number in range(6):
        fence.box(f"Post{number + 1}", "Yellow", (0.07, 0.07, 1.5), (1.56 * number - 3.9, 0, 0))
    for number in range(3):
        fence.box(f"Rail{number + 1}", "Yellow", (7.8, 0.04, 0.06), (0, 0, 0.4 + 0.5 * number))

    console = world.component("Console", (3.3, -0.7, 0))
    desk = [(-0.2, 0), (-0.2, 0.75), (-0.3, 0.85), (-0.3, 0.95), (0.05, 1.1), (0.05, 1.5)]
    console.plate("Body", "White", [*desk, (0.25, 1.5), (0.25, 0)], "x", -0.35, 0.35)
    console.box("Screen", "Blue", (0.54, 0.01, 0.28), (0, 0.045, 1.16))
    console.rod("Stop", "Red", 0.04, (0.2, -0.18, 0.98), "z", 0.08)
    console.rod("Start", "Green", 0.03, (-0.2, -0.18, 0.98), "z", 0.06)

    stock = world.component("Stock", (-3.25, -0.4, 0))
    for number in range(3):
        stock.box(f"Runner{number + 1}", "Wood", (0.1, 1.3, 0.1), (0.35 * number - 0.35, 0, 0))
    stock.box("Deck", "Wood", (0.8, 1.3, 0.03), (0, 0, 0.1))
    stock.rod("StackA", "Brass", 0.28, (0, 0.32, 0.13), "z", 0.55)
    stock.rod("StackB", "Brass", 0.28, (0, -0.32, 0.13), "z", 0.3)


def write_line(path: Path, baked: bool) -> None:
    world = new_world(seconds=6)
    add_surroundings(world)
    add_press(world, "Press1", -DIE_X)
    add_press(world, "Press2", DIE_X).move({time: (0, 0, z) for time, z in STROKE.items()})
    add_transfer(world, baked)
    add_blank(world)
    world.camera("Overview", (3.6, -9.2, 4.6), (0, 0.2, 1.3), 38)
    world.camera("Swing", (2.2, -4.2, 3.1), (0, 0, 1.1), 38)
    world.save(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    write_line(folder / "scene.usda", baked=True)
    write_line(folder / "repaired.usda", baked=False)
