"""Jointed scenes for tests, and forward kinematics and distances that share no code with ours."""

from dataclasses import dataclass

import fcl
import numpy as np
import trimesh
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics
from trimesh.transformations import random_rotation_matrix, rotation_matrix

import sceneproof


class Rig:
    """A stage, written in metres whatever its unit."""

    def __init__(self, unit=1.0, up="Z"):
        self.stage, self.unit = Usd.Stage.CreateInMemory(), unit
        UsdGeom.SetStageMetersPerUnit(self.stage, unit)
        UsdGeom.SetStageUpAxis(self.stage, up)
        self.stage.SetDefaultPrim(UsdGeom.Xform.Define(self.stage, "/W").GetPrim())

    def prim(self, name):
        return self.stage.GetPrimAtPath(f"/W/{name}")

    def frame(self, name, at=(0, 0, 0)):
        frame = UsdGeom.Xform.Define(self.stage, f"/W/{name}")
        frame.AddTranslateOp().Set(Gf.Vec3d(*np.divide(at, self.unit)))
        return frame.GetPrim()

    def mesh(self, name, solid):
        mesh = UsdGeom.Mesh.Define(self.stage, f"/W/{name}")
        mesh.CreatePointsAttr((solid.vertices / self.unit).tolist())
        mesh.CreateFaceVertexCountsAttr([3] * len(solid.faces))
        mesh.CreateFaceVertexIndicesAttr(solid.faces.ravel().tolist())
        mesh.CreateSubdivisionSchemeAttr("none")
        return mesh

    def box(self, name, low, high):
        return self.mesh(name, trimesh.creation.box(bounds=[low, high]))

    def link(self, name, low=None, high=None):
        UsdPhysics.RigidBodyAPI.Apply(self.frame(name))
        if low is not None:
            self.box(f"{name}/Shape", low, high)

    def joint(self, name, parent, child, at=(0, 0, 0), axis="Z", limits=None, kind="Revolute"):
        """`axis` is a letter or a vector, and `limits` are in degrees or metres."""
        joint = getattr(UsdPhysics, f"{kind}Joint").Define(self.stage, f"/W/{name}")
        turn = Gf.Rotation((1, 0, 0), Gf.Vec3d(*_vector(axis)))
        for side, body in enumerate((parent, child)):
            if body:
                getattr(joint, f"CreateBody{side}Rel")().AddTarget(f"/W/{body}".rstrip("./"))
            getattr(joint, f"CreateLocalPos{side}Attr")(Gf.Vec3f(*np.divide(at, self.unit)))
            getattr(joint, f"CreateLocalRot{side}Attr")(Gf.Quatf(turn.GetQuat()))
        if limits is not None:
            scale = self.unit if kind == "Prismatic" else 1
            joint.CreateLowerLimitAttr(float(limits[0]) / scale)
            joint.CreateUpperLimitAttr(float(limits[1]) / scale)
        return joint.GetPrim()

    def mimic(self, follower, leader, ratio):
        prim = self.prim(follower)
        prim.AddAppliedSchema("NewtonMimicAPI")
        prim.CreateRelationship("newton:mimicJoint").AddTarget(f"/W/{leader}")
        prim.CreateAttribute("newton:mimicCoef1", Sdf.ValueTypeNames.Float).Set(ratio)

    def filter(self, one, other):
        pairs = UsdPhysics.FilteredPairsAPI.Apply(self.prim(one))
        pairs.CreateFilteredPairsRel().AddTarget(f"/W/{other}")

    def rows(self, *requirements):
        rows = [{"id": f"r{index}", **each} for index, each in enumerate(requirements)]
        result = sceneproof.check(self.stage, contract={"sceneproof": 1, "requirements": rows})
        assert result.error is None, result.error
        found = [result[each["id"]] for each in rows]
        assert not [each.findings for each in found if each.status == "ERROR"]
        return found

    def row(self, **requirement):
        return self.rows(requirement)[0]


def _vector(axis):
    return np.eye(3)["XYZ".index(axis)] if isinstance(axis, str) else np.asarray(axis, float)


def _collider(solid):
    faces = np.column_stack([np.full(len(solid.faces), 3), solid.faces]).ravel()
    return fcl.CollisionObject(fcl.Convex(solid.vertices, len(solid.faces), faces))


def _shell(solid):
    model = fcl.BVHModel()
    model.beginModel(len(solid.vertices), len(solid.faces))
    model.addSubModel(solid.vertices, solid.faces)
    model.endModel()
    return fcl.CollisionObject(model)


@dataclass
class Axle:
    anchor: np.ndarray
    axis: np.ndarray
    turns: bool
    limits: tuple[float, float]
    follows: float = 0.0
    """If not 0, the ratio at which it mimics the first joint."""


class RandomArm(Rig):
    """A chain of links among convex things. Some joints are reversed, and some are mimics."""

    def __init__(self, seed, joints):
        rng = self.rng = np.random.default_rng(seed)
        super().__init__(rng.choice([1.0, 0.01]), str(rng.choice(["Y", "Z"])))
        self.axles, self.links, self.things, at = [], [], [], np.zeros(3)
        for k in range(joints + (has_mimic := int(seed % 3 == 0))):
            axis, arm = trimesh.unitize(rng.normal(size=(2, 3)))
            is_mimic = bool(has_mimic and k == joints)
            turns = self.axles[0].turns if is_mimic else rng.random() < 0.75
            limits = np.round(rng.uniform((-1, 0), (0, 1)) * (150 if turns else 0.3), 2)
            self.axles.append(Axle(at, axis, turns, tuple(limits), -0.5 * is_mimic))
            self.links.append(self._solid(at + 0.2 * arm, 0.08))
            self.link(f"Arm/L{k}")
            self.mesh(f"Arm/L{k}/Shape", self.links[-1])
            bodies = f"Arm/L{k - 1}" * (k > 0), f"Arm/L{k}"
            if rng.random() < 0.3:
                bodies, axis = bodies[::-1], -axis
            kind = "Revolute" if turns else "Prismatic"
            self.joint(f"Joints/J{k}", *bodies, at, axis, None if is_mimic else limits, kind)
            if is_mimic:
                self.mimic(f"Joints/J{k}", "Joints/J0", -0.5)
            at = at + 0.3 * arm
        self.tool, self.tool_path = at, f"/W/Arm/L{len(self.links) - 1}/Tool"
        self.frame(self.tool_path[3:], at)
        for k, way in enumerate(trimesh.unitize(rng.normal(size=(5, 3)))):
            self.things.append(self._solid(way * rng.uniform(0.15, 0.3) * len(self.links), 0.07))
            self.mesh(f"Things/T{k}", self.things[-1])
        self._shells = [[*map(_shell, side)] for side in (self.links, self.things)]
        self._solids = [[*map(_collider, side)] for side in (self.links, self.things)]

    def _solid(self, centre, size):
        is_box = self.rng.random() < 0.5
        solid = trimesh.creation.box((2, 2, 2)) if is_box else trimesh.creation.icosphere(1)
        turn = random_rotation_matrix(self.rng.random(3))[:3, :3]
        points = solid.vertices * self.rng.uniform(0.2, 1.2, 3) * size @ turn + centre
        return trimesh.Trimesh(points, solid.faces, process=False)

    def samples(self, count):
        """Poses as a finding gives them, some at the limits."""
        free = {f"/W/Joints/J{k}": x.limits for k, x in enumerate(self.axles) if not x.follows}
        shares = self.rng.uniform(-0.05, 1.05, (count, len(free))).clip(0, 1)
        low, high = np.array([*free.values()]).T
        return [dict(zip(free, each, strict=True)) for each in low + shares * (high - low)]

    def allows(self, pose):
        limits = (self.axles[int(path[-1])].limits for path in pose)
        return all(
            a - 1e-4 <= x <= b + 1e-4 for x, (a, b) in zip(pose.values(), limits, strict=True)
        )

    def placed(self, pose):
        """Each link's rotation and translation, for column vectors."""
        turn, shift, found = np.eye(3), np.zeros(3), []
        for k, axle in enumerate(self.axles):
            value = axle.follows * pose["/W/Joints/J0"] if axle.follows else pose[f"/W/Joints/J{k}"]
            if axle.turns:
                own = rotation_matrix(np.radians(value), axle.axis)[:3, :3]
                turn, shift = turn @ own, shift + turn @ (axle.anchor - own @ axle.anchor)
            else:
                shift = shift + turn @ axle.axis * value
            found.append((turn, shift))
        return found

    def points(self, pose):
        return [
            x.vertices @ r.T + t for x, (r, t) in zip(self.links, self.placed(pose), strict=True)
        ]

    def gaps(self, pose):
        """(links, things), by FCL. 0 where they meet."""
        gaps = np.zeros((len(self.links), len(self.things)))
        for i, place in enumerate(self.placed(pose)):
            for kind in (self._shells, self._solids):
                kind[0][i].setTransform(fcl.Transform(*place))
            for j in range(len(self.things)):
                if not fcl.collide(self._solids[0][i], self._solids[1][j]):
                    gaps[i, j] = fcl.distance(self._shells[0][i], self._shells[1][j])
        return gaps

    def depth(self, pose, link, other):
        """Of a link in a convex mesh, by all separating axes."""
        one = trimesh.Trimesh(self.points(pose)[link], self.links[link].faces, process=False)
        edges = [np.diff(x.vertices[x.edges_unique], axis=1)[:, 0] for x in (one, other)]
        across = np.cross(edges[0][:, None], edges[1]).reshape(-1, 3)
        axes = trimesh.unitize(np.vstack([one.face_normals, other.face_normals, across]), True)[0]
        mine, theirs = one.vertices @ axes.T, other.vertices @ axes.T
        return np.minimum(mine.max(0) - theirs.min(0), theirs.max(0) - mine.min(0)).min()
