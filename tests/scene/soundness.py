"""Holds a track's bounds against dense samples."""

import numpy as np

from sceneproof.geometry.arrays import lengths
from sceneproof.geometry.motion.track import Track


def assert_sound(track: Track, noise=1e-9, samples=41):
    """`noise` is the rounding of the places, as a share of their size."""
    rng, rates = np.random.default_rng(0), track.rates
    assert np.isfinite(rates).all()
    for piece in rng.permutation(len(track.grid) - 1)[:12]:
        start, end = track.grid[piece : piece + 2]
        for first, last in ((start, end), np.sort(rng.uniform(start, end, 2))):
            times, places = _sampled(track, first, last, samples)
            slack, step = noise * (1 + np.abs(places).max()), times[1] - times[0]
            if first == start:
                assert lengths(places - places[0]).max() <= rates.reach[piece] + slack
            assert lengths(np.diff(places, axis=0)).max() <= rates.speed[piece] * step + slack
            bends = lengths(np.diff(places, 2, axis=0))
            assert bends.max() <= rates.acceleration[piece] * step**2 + slack
            ends = np.array([first]), np.array([last])
            assert _off_chord(places) <= track.chord_errors(*ends)[0] + slack
            tips = np.concatenate((track.at(ends[0]), track.at(ends[1], True)), axis=1)[0]
            stray = track.chord_errors(*ends)[0]
            low, high = tips.min(axis=0) - stray, tips.max(axis=0) + stray
            assert (low - slack <= places).all()
            assert (places <= high + slack).all()
    for first, last in np.sort(rng.uniform(track.span.start, track.span.end, (3, 2))):
        _, places = _sampled(track, first, last, samples)
        slack = noise * (1 + np.abs(places).max())
        assert _off_chord(places) <= track.chord_error_over(first, last) + slack


def _sampled(track, first, last, samples):
    times = np.linspace(first, last, samples)
    return times, np.concatenate((track.at(times[:-1]), track.at(times[-1:], before=True)))


def _off_chord(places):
    return lengths(places - np.linspace(places[0], places[-1], len(places))).max()
