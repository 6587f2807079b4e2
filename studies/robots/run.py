"""Plant physics faults in real robots, and count those that the rules name at the right prim.

    python studies/robots/run.py FOLDER [--findings]

FOLDER holds a folder for each robot, as the URDF and MJCF converters write them. Each fault goes
in the session layer, so no file changes. `--findings` also lists what the sound robot is told.
"""

import argparse
import math
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from sceneproof.checks.delivery.physics.base import box_around, rigs_of
from sceneproof.checks.registry import RULES
from sceneproof.scene.scene import Scene

PHYSICS_RULES = ("physics", "colliders", "joints", "masses", "schemas")


def findings(stage, rules=PHYSICS_RULES):
    """The message of each (rule, prim, code)."""
    scene = Scene.of_stage(stage)
    return {
        (rule, each.subject, code): each.message
        for rule in rules
        for each in RULES[f"delivery.{rule}"].evaluate(scene).measurements
        for code in each.code.split("+")
    }


class Site:
    """Where faults are planted: the last link with geometry, one hinge and no finding."""

    def __init__(self, stage, known):
        self.stage, rig = stage, rigs_of(Scene.of_stage(stage))[0]
        faulty = {prim for _, prim, _ in known}
        links = [
            link
            for body, link in rig.links.items()
            if [joint.kind for joint in link.joints] == ["hinge"] and link.parent
            if rig.drawn[body] and rig.solid[body]
        ]
        link = max(links[::-1], key=lambda x: faulty.isdisjoint((x.body, x.joints[0].name)))
        self.body = stage.GetPrimAtPath(link.body)
        self.joint = UsdPhysics.RevoluteJoint(link.joints[0].prim)
        self.colliders = [part.prim for body in rig.welds[link.body] for part in rig.solid[body]]
        to_body = np.linalg.inv(rig.bodies[link.body].pose.at(0.0))
        self.box = box_around(rig.drawn[link.body], to_body)
        near = {*rig.welds[link.body], *rig.welds[link.parent]}
        far = next(x for x in rig.trees[link.body] if rig.solid[x] and x not in near)
        self.far_link = box_around(rig.solid[far][:1], to_body)
        self.later_link = max(far, link.body, key=list(rig.links).index)
        self.aside = Gf.Vec3d(*(np.array([50.0, 0, 50, 1]) @ to_body)[:3])
        self.upright = Gf.Matrix4d(to_body.tolist()).ExtractRotationMatrix()

    def cube(self, box):
        cube = UsdGeom.Cube.Define(self.stage, self.body.GetPath().AppendChild("planted"))
        cube.CreatePurposeAttr("guide")
        cube.AddTranslateOp().Set(tuple(box.mean(axis=0)))
        cube.AddScaleOp().Set(tuple((box[1] - box[0]) / 2))
        UsdPhysics.CollisionAPI.Apply(cube.GetPrim())
        return self.body

    def tray(self, approximation):
        """A V-shaped trough, fixed to the link and far from all else."""
        mesh = UsdGeom.Mesh.Define(self.stage, self.body.GetPath().AppendChild("tray"))
        mesh.CreatePointsAttr([(x, y, abs(x)) for x in (-0.1, 0, 0.1) for y in (-0.1, 0.1)])
        mesh.CreateFaceVertexCountsAttr([4, 4])
        mesh.CreateFaceVertexIndicesAttr([0, 2, 3, 1, 2, 4, 5, 3])
        mesh.AddTransformOp().Set(Gf.Matrix4d(self.upright, self.aside))
        UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
        UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr(approximation)
        return mesh.GetPrim()


def frames_apart(site):
    position = site.joint.GetLocalPos0Attr()
    position.Set(position.Get() + Gf.Vec3f(0.003, 0.003, 0.003))
    return site.joint.GetPrim()


def limits(low, high, site):
    site.joint.CreateLowerLimitAttr(low)
    site.joint.CreateUpperLimitAttr(high)
    return site.joint.GetPrim()


def missing_body(site):
    site.joint.GetBody0Rel().SetTargets([site.body.GetPath().AppendChild("gone")])
    return site.joint.GetPrim()


def inertia(factors, site):
    """That of a solid box, with each moment multiplied."""
    mass, squares = UsdPhysics.MassAPI.Apply(site.body), np.ptp(site.box, axis=0) ** 2
    mass.CreateMassAttr(1.0)
    mass.CreateDiagonalInertiaAttr(tuple((squares.sum() - squares) / 12 * factors))
    return site.body


def centre_in_millimetres(site):
    centre = site.box.mean(axis=0) + np.ptp(site.box, axis=0) / 10
    UsdPhysics.MassAPI.Apply(site.body).CreateCenterOfMassAttr(tuple(centre * 1000))
    return site.body


def animated(move, site):
    """`move` takes the share of the time, and gives a matrix in the joint's frame."""
    turn = Gf.Rotation(site.joint.GetLocalRot1Attr().Get())
    frame = Gf.Matrix4d(turn, Gf.Vec3d(site.joint.GetLocalPos1Attr().Get()))
    axis = Gf.Vec3d.Axis("XYZ".index(site.joint.GetAxisAttr().Get()))
    op = UsdGeom.Xformable(site.body).AddTransformOp(opSuffix="planted")
    for code in range(11):
        op.Set(frame.GetInverse() * move(code / 10, axis) * frame, code)
    site.stage.SetStartTimeCode(0)
    site.stage.SetEndTimeCode(10)
    return limits(-40, 40, site)


def no_joint(site):
    site.joint.GetPrim().SetActive(False)
    return site.body


def second_root(site):
    return UsdPhysics.ArticulationRootAPI.Apply(site.body).GetPrim()


def drive_without_schema(site):
    prim = site.joint.GetPrim()
    prim.CreateAttribute("drive:angular:physics:stiffness", Sdf.ValueTypeNames.Float).Set(100)
    return prim


def switched_off(site):
    for prim in site.colliders:
        UsdPhysics.CollisionAPI(prim).CreateCollisionEnabledAttr(False)
    return site.body


def collider(scale, shift, site):
    """A box in place of the link's colliders. Its shortest side is scaled."""
    for prim in site.colliders:
        prim.RemoveAPI(UsdPhysics.CollisionAPI)
    sides = np.ptp(site.box, axis=0)
    half = np.where(np.arange(3) == sides.argmin(), scale, 1) * sides / 2
    return site.cube(site.box.mean(axis=0) + shift * sides + np.array([-half, half]))


def filled_cavity(site):
    ball = UsdGeom.Sphere.Define(site.stage, "/Ball")
    ball.CreateRadiusAttr(0.01)
    ball.AddTranslateOp().Set((50, 0, 50.2))
    UsdPhysics.RigidBodyAPI.Apply(ball.GetPrim())
    UsdPhysics.CollisionAPI.Apply(ball.GetPrim())
    return site.tray("convexHull")


def collision(site):
    """It is reported on whichever of the two links is farther from the base."""
    site.cube(site.far_link)
    return site.stage.GetPrimAtPath(site.later_link)


TWICE = math.degrees(1)
FAULTS = {
    "frames 5 mm apart": ("physics", "frames-apart", frames_apart),
    "limits reversed": ("physics", "limits-reversed", partial(limits, 40, -40)),
    "impossible inertia": ("physics", "inertia", partial(inertia, np.array([1, 1, 300]))),
    "missing body": ("physics", "missing-body", missing_body),
    "inertia 1000 times too large": ("masses", "large-inertia", partial(inertia, 1000)),
    "inertia 1000 times too small": ("masses", "small-inertia", partial(inertia, 0.001)),
    "centre of mass in millimetres": ("masses", "centre", centre_in_millimetres),
    "limits in radians": ("joints", "radians", partial(limits, -2.8973, 1.7628)),
    "limits converted twice": (
        "joints",
        "converted-twice",
        partial(limits, -45 * TWICE, 45 * TWICE),
    ),
    "rest pose outside the limits": ("joints", "outside-limits", partial(limits, 20, 60)),
    "animation past a limit": (
        "joints",
        "animation",
        partial(animated, lambda t, axis: Gf.Matrix4d().SetRotate(Gf.Rotation(axis, 60 * t))),
    ),
    "animation pulls a joint apart": (
        "joints",
        "animation",
        partial(animated, lambda t, axis: Gf.Matrix4d().SetTranslate(axis * 0.01 * t)),
    ),
    "link with no joint": ("joints", "loose", no_joint),
    "second articulation root": ("joints", "second-root", second_root),
    "drive without its schema": ("schemas", "not-applied", drive_without_schema),
    "raw triangles": ("colliders", "triangles", lambda site: site.tray("none")),
    "collider switched off": ("colliders", "no-collider", switched_off),
    "collider out of place": ("colliders", "far", partial(collider, 1, 1)),
    "collider a tenth as thick": ("colliders", "thin", partial(collider, 0.1, 0)),
    "hull fills a cavity": ("colliders", "fills-cavity", filled_cavity),
    "links start in collision": (
        "colliders",
        "in-collision",
        collision,
    ),
}


def study(path):
    """The sound robot's findings, and for each fault whether it is named at its prim.

    A fault that the prim has already is not planted.
    """
    stage = Usd.Stage.Open(str(path))
    stage.SetEditTarget(stage.GetSessionLayer())
    known, named = findings(stage), {}
    site = Site(stage, known)
    site_paths = site.body.GetPath(), site.joint.GetPath(), [x.GetPath() for x in site.colliders]
    for name, (rule, code, plant) in FAULTS.items():
        body, joint, colliders = site_paths
        site.body, site.joint = (
            stage.GetPrimAtPath(body),
            UsdPhysics.RevoluteJoint.Get(stage, joint),
        )
        site.colliders = [stage.GetPrimAtPath(each) for each in colliders]
        key = rule, str(plant(site).GetPath()), code
        if key not in known:
            named[name] = key in findings(stage, [rule])
        stage.GetSessionLayer().Clear()
    return known, named


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--findings", action="store_true")
    options, totals = parser.parse_args(), Counter()
    for path in sorted(options.folder.glob("*/*.usd*")):
        known, named = study(path)
        missed = [name for name, is_named in named.items() if not is_named]
        totals.update(robots=1, findings=len(known), planted=len(named), missed=len(missed))
        print(f"{path.parent.name}: {len(known)} findings as delivered; missed: {missed or 'none'}")
        for (rule, prim, _), message in known.items() if options.findings else ():
            print(f"  delivery.{rule}  {prim} {message}")
    print(", ".join(f"{name}: {count}" for name, count in totals.items()))


if __name__ == "__main__":
    main()
