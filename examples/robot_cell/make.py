"""Writes a robot cell whose arm stands off its mark and has a weak elbow drive, and the repair.

Usage: python make.py [FOLDER]
"""

import sys
from pathlib import Path

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

sys.path.insert(0, str(Path(__file__).parents[1]))
from modelling import Node, Point, arc, new_world, tidy

SHOULDER, ELBOW, WRIST = (0, 0, 0.55), (0, 0, 0.95), (0.35, 0, 0.95)
STIFF = 500.0  # N·m a degree


def make_solid(node: Node) -> None:
    """Each gprim collides as it is drawn. The meshes are convex."""
    for prim in Usd.PrimRange(node.prim):
        if prim.IsA(UsdGeom.Gprim):
            UsdPhysics.CollisionAPI.Apply(prim)
        if prim.IsA(UsdGeom.Mesh):
            UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr("convexHull")


def add_link(robot: Node, name: str, at: Point, mass: float) -> Node:
    link = robot.group(name, at)
    UsdPhysics.RigidBodyAPI.Apply(link.prim)
    UsdPhysics.MassAPI.Apply(link.prim).CreateMassAttr(mass)
    return link


def add_joint(
    kind: type, name: str, parent: Node, child: Node, axis: str, limits: tuple[float, float]
) -> Usd.Prim:
    """It lies at the child's origin."""
    joint = kind.Define(parent.stage, f"/World/Robot/Joints/{name}")
    joint.CreateBody0Rel().AddTarget(parent.prim.GetPath())
    joint.CreateBody1Rel().AddTarget(child.prim.GetPath())
    origins = [UsdGeom.Xformable(each.prim).GetLocalTransformation() for each in (parent, child)]
    offset = origins[1].ExtractTranslation() - origins[0].ExtractTranslation()
    joint.CreateLocalPos0Attr(tidy(offset))
    joint.CreateAxisAttr(axis)
    joint.CreateLowerLimitAttr(limits[0])
    joint.CreateUpperLimitAttr(limits[1])
    return joint.GetPrim()


def add_drive(joint: Usd.Prim, kind: str, stiffness: float) -> None:
    drive = UsdPhysics.DriveAPI.Apply(joint, kind)
    drive.CreateStiffnessAttr(stiffness)
    drive.CreateDampingAttr(stiffness / 10)


def add_robot(world: Node, y: float, elbow_stiffness: float) -> None:
    robot = world.component("Robot", (0, y, 0))
    UsdPhysics.ArticulationRootAPI.Apply(robot.prim)
    base = add_link(robot, "Base", (0, 0, 0), 12)
    base.rod("Flange", "Graphite", 0.17, (0, 0, 0), "z", 0.025)
    base.rod("Column", "Graphite", 0.11, (0, 0, 0.025), "z", 0.375)
    turret = add_link(robot, "Turret", (0, 0, 0.4), 4)
    turret.rod("Table", "Orange", 0.12, (0, 0, 0), "z", 0.05)
    cheek = [(-0.09, 0.05), (0.09, 0.05), *arc((0, 0.15), 0.07, 10, 170)]
    turret.plate("CheekFront", "Orange", cheek, "y", -0.075, -0.045)
    turret.plate("CheekRear", "Orange", cheek, "y", 0.045, 0.075)
    upper = add_link(robot, "UpperArm", SHOULDER, 4)
    beam = [*arc((0, 0), 0.06, 180, 360), *arc((0, 0.4), 0.05, 0, 180)]
    upper.plate("Beam", "White", beam, "y", -0.045, 0.045)
    fore = add_link(robot, "Forearm", ELBOW, 2.5)
    fore.rod("Motor", "Graphite", 0.055, (0, -0.07, 0), "y", 0.14)
    beam = [*arc((0, 0), 0.045, 90, 270), *arc((0.35, 0), 0.03, -90, 90)]
    fore.plate("Beam", "Orange", beam, "y", -0.03, 0.03)
    hand = add_link(robot, "Hand", WRIST, 1)
    hand.rod("Motor", "Graphite", 0.04, (0, -0.045, 0), "y", 0.09)
    hand.box("Palm", "White", (0.05, 0.12, 0.055), (0, 0, -0.09))
    hand.group("Tool", (0, 0, -0.15)).turn("x", 180)

    UsdGeom.Scope.Define(world.stage, "/World/Robot/Joints")
    mount = UsdPhysics.FixedJoint.Define(world.stage, "/World/Robot/Joints/Mount")
    mount.CreateBody1Rel().AddTarget(base.prim.GetPath())
    mount.CreateLocalPos0Attr((0, y, 0))
    for name, parent, child, axis, limits, stiffness in (
        ("Waist", base, turret, "Z", (-120, 120), STIFF),
        ("Shoulder", turret, upper, "Y", (-30, 80), STIFF),
        ("Elbow", upper, fore, "Y", (-80, 50), elbow_stiffness),
        ("Wrist", fore, hand, "Y", (-100, 45), STIFF),
    ):
        joint = add_joint(UsdPhysics.RevoluteJoint, name, parent, child, axis, limits)
        add_drive(joint, "angular", stiffness)

    grips = []
    for name, side, limits in (("Front", -1, (0, 0.03)), ("Rear", 1, (-0.03, 0))):
        finger = add_link(robot, f"Finger{name}", (0.35, side * 0.045, 0.86), 0.1)
        finger.box("Pad", "Steel", (0.03, 0.015, 0.07), (0, 0, -0.07))
        grips.append(add_joint(UsdPhysics.PrismaticJoint, f"Grip{name}", hand, finger, "Y", limits))
    leader, follower = grips
    add_drive(leader, "linear", 2000)
    follower.AddAppliedSchema("NewtonMimicAPI")
    follower.CreateRelationship("newton:mimicJoint", False).AddTarget(leader.GetPath())
    follower.CreateAttribute("newton:mimicCoef1", Sdf.ValueTypeNames.Float, False).Set(-1)
    make_solid(robot)


def add_fence(world: Node) -> None:
    """Its inner faces are 1 m from the robot's mark, and 0.7 m behind it. The front is open."""
    fence = world.component("Fence")
    for name, start, turn, length in (
        ("Left", (-0.72, -0.98, 0), 90, 2),
        ("Rear", (-0.72, 1.02, 0), 0, 1.74),
        ("Right", (1.02, 1.02, 0), -90, 1),
    ):
        side = fence.group(name, start, turn)
        side.box("Post", "Yellow", (0.04, 0.04, 1.3))
        for number, z in enumerate((0.2, 0.45, 0.7, 0.95, 1.2), 1):
            side.box(f"Rail{number}", "Steel", (length - 0.04, 0.02, 0.05), (length / 2, 0, z))
    fence.box("EndPost", "Yellow", (0.04, 0.04, 1.3), (1.02, 0.02, 0))
    make_solid(fence)


def add_table(world: Node, name: str, at: Point, look: str) -> None:
    table = world.component(name, at)
    table.box("Stand", "Graphite", (0.2, 0.2, 0.35))
    table.box("Top", look, (0.36, 0.36, 0.03), (0, 0, 0.35))
    make_solid(table)


def write_cell(path: Path, y: float, elbow_stiffness: float) -> None:
    world = new_world()
    UsdPhysics.Scene.Define(world.stage, "/World/Physics")
    floor = world.component("Floor")
    floor.box("Slab", "Concrete", (2.1, 2.4, 0.05), (0.15, 0, -0.05))
    make_solid(floor)
    add_fence(world)
    add_table(world, "Infeed", (0.35, -0.55, 0), "Blue")
    add_table(world, "Outfeed", (0.5, 0.4, 0), "Teal")
    add_robot(world, y, elbow_stiffness)
    world.camera("Overview", (2.4, -3.4, 2.1), (0.15, 0, 0.5), 35)
    world.save(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    write_cell(folder / "scene.usda", y=0.15, elbow_stiffness=0.2)
    write_cell(folder / "repaired.usda", y=0, elbow_stiffness=STIFF)
