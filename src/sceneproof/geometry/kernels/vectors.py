"""Vectors as tuples, which compiled code keeps in registers."""

import math
from typing import TypeAlias

from sceneproof.geometry.kernels.jit import Table, inner

Vector: TypeAlias = tuple[float, float, float]

ZERO: Vector = (0.0, 0.0, 0.0)


@inner
def row(table: Table, index: int) -> Vector:
    return table[index, 0], table[index, 1], table[index, 2]


@inner
def put(table: Table, index: int, v: Vector) -> None:
    table[index, 0], table[index, 1], table[index, 2] = v


@inner
def minus(u: Vector, v: Vector) -> Vector:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@inner
def along(start: Vector, direction: Vector, amount: float) -> Vector:
    """start + direction * amount"""
    x, y, z = direction
    return start[0] + x * amount, start[1] + y * amount, start[2] + z * amount


@inner
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@inner
def cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@inner
def distance(u: Vector, v: Vector) -> float:
    return math.sqrt((u[0] - v[0]) ** 2 + (u[1] - v[1]) ** 2 + (u[2] - v[2]) ** 2)


@inner
def unit(v: Vector) -> Vector:
    """The direction of v, or zero if it has none."""
    length = distance(v, ZERO)
    return along(ZERO, v, 1 / length) if length > 0 else ZERO
