"""How the 3D view may move rigid bodies: by the values of joints, or as they were simulated."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import corners, union
from sceneproof.render.labels import short_names
from sceneproof.render.renderer import LARGEST_FLOAT32
from sceneproof.report import text
from sceneproof.report.drawing.locating import LocatedFinding, SurfaceIndex
from sceneproof.report.viewer.buffers import SampledMotion
from sceneproof.report.viewer.model import ViewerModel
from sceneproof.scene.joints import Joint
from sceneproof.scene.layout import Part
from sceneproof.scene.posing import Crossing, Posing, written_unit
from sceneproof.scene.scene import Scene

_SAMPLES_A_SECOND = 120


class ViewerBodies:
    """Radians and metres, from the model's origin. `scripts/bodies.js` reads what it gives."""

    def __init__(
        self, posing: Posing, model: ViewerModel, findings: Sequence[LocatedFinding]
    ) -> None:
        self._posing, self._model, self._findings = posing, model, findings
        self._carried = defaultdict[str, list[Part]](list)
        for part in model.rows:
            if body := posing.carrier(part):
                self._carried[body].append(part)
        self._runs = list(dict.fromkeys(each.simulated for each in findings if each.simulated))
        # Each hinge and slide of the trees, after the one that carries it.
        self._crossings: dict[Joint, tuple[Crossing, tuple[Crossing, ...]]] = {}
        for chain in posing.chains.values():
            for index, crossing in enumerate(chain):
                self._crossings.setdefault(
                    crossing.joint, (crossing, chain[max(index - 1, 0) : index])
                )
        self._numbers = {joint.name: number for number, joint in enumerate(self._crossings)}

    def document(self, most_poses: int) -> dict[str, Any]:
        posing, names = self._posing, short_names(self._numbers)
        jointed = (posing.bodies[body] for body, chain in posing.chains.items() if chain)
        most = most_poses // max(len(self._carried) * len(self._runs), 1)
        return {
            "joints": [self._joint(*each, names) for each in self._crossings.values()],
            "bodies": [
                {
                    "rows": self._model.runs_of(parts),
                    "joint": self._last_of(posing.chains[body]),
                    "pivot": (self._pivot(body)[:3] - self._model.origin).tolist(),
                }
                for body, parts in self._carried.items()
            ],
            "animated": any(node.pose.moves for node in jointed),
            "simulations": [self._simulation(run, most) for run in self._runs],
        }

    def of_stop(self, located: LocatedFinding) -> dict[str, Any]:
        joints, run = self._posing.joint_at, located.simulated
        pose = [
            (self._numbers[path], value * written_unit(joints[path]))
            for path, value in (located.finding.pose or {}).items()
            if path in self._numbers
        ]
        return {"pose": pose, "simulation": self._runs.index(run) if run else -1}

    @property
    def notes(self) -> list[str]:
        has_loop = bool(self._numbers and self._posing.loops)
        return ["The sliders do not keep a loop of joints closed."] * has_loop

    def workspace(self, surfaces: SurfaceIndex) -> list[list[float]]:
        """Points round each chain's first hinge, as far off as what it carries."""
        radii: dict[Joint, float] = {}
        for body, parts in self._carried.items():
            hinges = (x.joint for x in self._posing.chains[body] if x.joint.kind == "hinge")
            drawn = [part for part in parts if part in surfaces.numbers]
            if drawn and (hinge := next(hinges, None)):
                far = lengths(corners(union(surfaces.boxes(drawn, 0.0))) - hinge.anchor).max()
                radii[hinge] = max(radii.get(hinge, 0.0), float(far))
        ways, origin = np.vstack((np.eye(3), -np.eye(3))), self._model.origin
        return [
            point
            for hinge, radius in radii.items()
            for point in np.nan_to_num(hinge.anchor - origin + radius * ways).tolist()
        ]

    def _last_of(self, chain: Sequence[Crossing]) -> int:
        return self._numbers[chain[-1].joint.name] if chain else -1

    def _joint(
        self, crossing: Crossing, before: Sequence[Crossing], names: dict[str, str]
    ) -> dict[str, Any]:
        joint = crossing.joint
        leader, ratio, offset = self._posing.follows(joint)
        follows = leader != joint.name and leader in self._numbers
        return {
            "path": text.visible(joint.name),
            "label": text.visible(names[joint.name]),
            "hinge": joint.kind == "hinge",
            "carrier": self._last_of(before),
            "axis": np.nan_to_num(crossing.sign * joint.axis).tolist(),
            "anchor": np.nan_to_num(joint.anchor - self._model.origin).tolist(),
            "start": float(np.nan_to_num(joint.start)),
            "limits": [end if math.isfinite(end) else None for end in joint.limits],
            "mimic": (self._numbers[leader], ratio, offset) if follows else None,
        }

    def _pivot(self, body: str) -> Floats:
        return np.asarray(np.nan_to_num(self._posing.bodies[body].pose.at(0.0)[3]))

    def _simulation(self, run: Scene, most: int) -> dict[str, Any]:
        """For each body, a track of the move from its delivered pose to its simulated one."""
        duration, delivered = run.clock.duration, self._posing.scene.clock.duration
        count = max(min(int(duration * _SAMPLES_A_SECOND), most), 2)
        moments = [each.time for each in self._findings if each.simulated is run]
        times, tracks = np.union1d(np.linspace(0, duration, count), moments), []
        for body in self._carried:
            before = self._posing.bodies[body].pose.matrices(np.minimum(times, delivered))
            moves = (np.linalg.pinv(before) @ run.layout.nodes[body].pose.matrices(times))[:, :, :3]
            moves[:, 3] = self._pivot(body) @ moves - self._model.origin
            values = np.nan_to_num(moves.reshape(-1, 12)).clip(-LARGEST_FLOAT32, LARGEST_FLOAT32)
            tracks.append(self._model.buffers.track(SampledMotion(times, values, False)))
        return {"duration": duration, "tracks": tracks}
