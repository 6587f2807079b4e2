"""The frame of points that move by themselves: which of them move as one, and how."""

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, batches, lengths
from sceneproof.geometry.motion.steps import MotionBounds, Step, embedded
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.tolerances import FLOAT32_SHARE, NEGLIGIBLE_SHARE, TINY
from sceneproof.geometry.topology import area_vectors

_FLAT = 0.02
"""Points whose thickness is under this share of their width give no third axis."""
_RIGID_SHARE = 2e-3
"""Of a mesh's size: how much the distances within a rigid piece may change, as by rounding."""
_LEAST_PIECE = 0.005
"""Of a mesh's area. A bending surface is nearly rigid in patches smaller than this."""
_MOST_SEEDS = 32


class AffineFit:
    """The least-squares affine map from some triangles to other positions of their corners.

    Corners are weighted by area, so a fine tessellation counts for no more than a coarse one.
    """

    def __init__(self, points: Floats, triangles: Ints) -> None:
        areas = lengths(area_vectors(points[triangles])) + TINY
        weights = np.bincount(triangles.ravel(), areas.repeat(3), len(points)) / (3 * areas.sum())
        self.centre = weights @ points
        offsets = points - self.centre
        variances, axes = np.linalg.eigh((offsets.T * weights) @ offsets)
        variances, axes = variances[::-1], axes.T[::-1]
        self.axes = np.array([axes[0], axes[1], np.cross(axes[0], axes[1])])
        """Its principal axes as rows, the longest first."""
        self.is_flat = variances[2] <= _FLAT**2 * variances[1]
        spanned = variances > NEGLIGIBLE_SHARE * variances[0] + TINY
        spanned[2] &= not self.is_flat
        slopes = self.axes @ offsets.T * weights / np.where(spanned, variances, np.inf)[:, None]
        self.weights = np.vstack((slopes, weights))
        """(4, n): the images of the axes and of the centre are these sums of the positions."""

    def matrices(self, positions: Floats) -> Floats:
        """From (k, n, 3) positions to (k, 4, 4)."""
        centres = self.weights[3] @ positions
        images = self.weights[:3] @ (positions - centres[:, None])
        if self.is_flat:
            images[:, 2] = np.cross(images[:, 0], images[:, 1])
        matrices = embedded(self.axes.T @ images)
        matrices[:, 3, :3] = centres - self.centre @ matrices[:, :3, :3]
        return matrices


class Fitted(Step):
    """An affine fit that follows a track. It is the first step of its chain.

    The fit is a fixed sum of the track's points, so their bounds give its own.
    """

    def __init__(self, fit: AffineFit, track: Track) -> None:
        self.keys, self._fit, self._track = track.keys, fit, track

    def matrices(self, times: Floats, before: bool = False) -> Floats:
        track, found = self._track, np.empty((len(times), 4, 4))
        for some in batches(len(times), track.count):
            found[some] = self._fit.matrices(track.at(times[some], before))
        return found

    def propagate(
        self, points: Floats, rates: MotionBounds, starts: Floats, ends: Floats
    ) -> MotionBounds:
        assert not np.any(rates), "nothing moves before a fitted step"
        fit, pieces = self._fit, self._track.intervals_of(starts)
        speed, acceleration = (each[pieces] for each in self._track.rates[1:])
        gains = np.abs(fit.weights[:3]).sum(axis=1)
        along = np.abs((points - fit.centre) @ fit.axes.T)
        gain = 1 + (along @ gains).max(axis=1)
        swirl = np.zeros(len(starts))
        if fit.is_flat:  # The third axis is the product of the other two.
            height = along[:, :, 2].max(axis=1)
            sides = lengths(fit.axes[:2] @ self.matrices(starts)[:, :3, :3])
            sides += np.outer(speed * (ends - starts), gains[:2])
            gain += height * (sides @ gains[1::-1])
            swirl = 2 * height * gains[0] * gains[1] * speed**2
        speed = gain * speed
        return MotionBounds(speed * (ends - starts), speed, gain * acceleration + swirl)


def rigid_pieces(poses: Floats, triangles: Ints) -> tuple[list[Flags], Flags]:
    """The sets of triangles that keep their shape in all (k, n, 3) poses, and those left over."""
    areas = lengths(area_vectors(poses[0][triangles]))
    slack = _RIGID_SHARE * np.ptp(poses[0], axis=0).max() + 4 * FLOAT32_SHARE * np.abs(poses).max()
    pieces: list[Flags] = []
    left, untried = np.ones((2, len(triangles)), bool)
    for _ in range(_MOST_SEEDS):
        if not untried.any():
            break
        seed = int(np.where(untried, areas, -1).argmax())
        changes = [np.ptp(lengths(poses - poses[:, [end]]), axis=0) for end in triangles[seed]]
        piece = left & (np.max(changes, axis=0) <= slack)[triangles].all(axis=1)
        if piece[seed] and areas[piece].sum() >= _LEAST_PIECE * areas.sum():
            pieces.append(piece)
            left = left & ~piece
        untried &= ~piece
        untried[seed] = False
    return pieces, left
