"""The level sets of a density in the plane that has one peak, found along rays from that peak."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property

from flint import arb
from sympy import Basic, Symbol

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import AllOf
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.numeric.balls import precision
from symbayes.numeric.evaluate.formulas import compiled
from symbayes.numeric.evaluate.logic import tested
from symbayes.numeric.evaluate.values import scope_for

Point = tuple[float, float]
RAYS = 48
NODES = 12
DRAWN_RAYS = 120
_NO_PEAK = "the density has no single peak inside its support, so its region of highest density is not found"


class Surface:
    """`density` is normalised, and `start` is a point at which it is not small."""

    def __init__(
        self, density: Basic, names: Sequence[Symbol], inside: Sequence[Basic], values: Values, start: Point
    ) -> None:
        self._names, self._scope, self._start = names, scope_for(values, 12), start
        self._formula, self._test = compiled(density, frozenset(names)), tested(AllOf(*inside), frozenset(names), 30)
        self._heights: dict[float, float] = {}

    def height(self, probability: float) -> float:
        """The density on the edge of the densest region that has this probability."""
        return math.exp(self._log_height(probability))

    def edge(self, probability: float) -> list[Point]:
        rays = [self._ray(k / DRAWN_RAYS) for k in range(DRAWN_RAYS)]
        points = [ray(self._reach(ray, self._log_height(probability))) for ray in rays]
        return [*points, points[0]]

    def _log(self, point: Point) -> float:
        with precision(self._scope.bits):
            scope = self._scope.child(*self._names)
            scope.update(zip(self._names, map(arb, point), strict=True))
            try:
                value = float(self._formula(scope).log()) if self._test(scope) else -math.inf
            except DoesNotExist:
                return -math.inf
        return value if value == value else -math.inf

    @cached_property
    def _frame(self) -> tuple[Point, Point, Point]:
        """The peak, and two steps from it along which the logarithm falls like minus half their squares."""
        x, y = self._start
        steps = [self._width(0), self._width(1)]
        for _ in range(60):
            a, b = (step / 100 for step in steps)
            f = {(i, j): self._log((x + i * a, y + j * b)) for i in (-1, 0, 1) for j in (-1, 0, 1)}
            gx, gy = (f[1, 0] - f[-1, 0]) / (2 * a), (f[0, 1] - f[0, -1]) / (2 * b)
            xx, yy = (2 * f[0, 0] - f[1, 0] - f[-1, 0]) / a**2, (2 * f[0, 0] - f[0, 1] - f[0, -1]) / b**2
            xy = (f[1, -1] + f[-1, 1] - f[1, 1] - f[-1, -1]) / (4 * a * b)
            is_cap = xx > 0 and (det := xx * yy - xy**2) > 0
            dx, dy = (
                ((yy * gx - xy * gy) / det, (xx * gy - xy * gx) / det)
                if is_cap
                else (gx * steps[0] ** 2, gy * steps[1] ** 2)
            )
            if is_cap and gx * dx + gy * dy < 1e-6:
                return (x, y), (math.sqrt(yy / det), -xy / math.sqrt(yy * det)), (0.0, 1 / math.sqrt(yy))
            share = next((s for s in (1, 0.5, 0.25, 0.1, 0.01) if self._log((x + s * dx, y + s * dy)) > f[0, 0]), 0)
            x, y = x + share * dx, y + share * dy
        raise CannotDerive(_NO_PEAK)

    def _width(self, axis: int) -> float:
        """A step from the start over which the density changes by about a tenth."""
        (x, y), step = self._start, 1e-9 * (abs(self._start[axis]) or 1)
        while abs(self._log((x + step * (1 - axis), y + step * axis)) - self._log(self._start)) < 0.1 and step < 1e30:
            step *= 2
        return step

    def _ray(self, turn: float) -> Callable[[float], Point]:
        (x, y), first, second = self._frame
        c, s = math.cos(2 * math.pi * turn), math.sin(2 * math.pi * turn)
        return lambda r: (x + r * (c * first[0] + s * second[0]), y + r * (c * first[1] + s * second[1]))

    def _reach(self, ray: Callable[[float], Point], log_height: float) -> float:
        near, far = 0.0, 2.0
        while self._log(ray(far)) > log_height:
            near, far = far, 2 * far
        return _crossing(lambda r: self._log(ray(r)) - log_height, near, far)

    def _mass(self, log_height: float) -> float:
        _, first, second = self._frame
        total = 0.0
        for ray in (self._ray(k / RAYS) for k in range(RAYS)):
            half = self._reach(ray, log_height) / 2
            total += half * sum(w * half * (1 + u) * math.exp(self._log(ray(half * (1 + u)))) for u, w in self._rule)
        return total * 2 * math.pi / RAYS * abs(first[0] * second[1])

    @cached_property
    def _rule(self) -> list[Point]:
        pairs = (arb.legendre_p_root(NODES, k, weight=True) for k in range(NODES))
        return [(float(root), float(weight)) for root, weight in pairs]

    def _log_height(self, probability: float) -> float:
        """The logarithm of the probability outside is nearly linear in that of the height, so secants are quick."""
        if probability not in self._heights:
            top, wanted = self._log(self._frame[0]), math.log1p(-probability)
            (old, at_old), new = (top, 0.0), top + wanted
            for _ in range(30):
                at_new = math.log(max(1 - self._mass(new), 1e-300))
                old, at_old, new = new, at_new, new + (wanted - at_new) * (new - old) / (at_new - at_old)
                if abs(new - old) < 1e-5:
                    break
            else:
                raise CannotDerive(_NO_PEAK)
            self._heights[probability] = new
        return self._heights[probability]


def _crossing(function: Callable[[float], float], near: float, far: float) -> float:
    """Where a falling function turns negative, by the Illinois method; it may be minus infinity beyond."""
    above, below, side = function(near), function(far), 0
    for _ in range(80):
        middle = (near + far) / 2 if below < -50 else (near * below - far * above) / (below - above)
        value = function(middle)
        if abs(value) < 1e-8 or far - near < 1e-9:
            break
        if value > 0:
            near, above, below, side = middle, value, below / (2 if side == 1 else 1), 1
        else:
            far, below, above, side = middle, value, above / (2 if side == -1 else 1), -1
    return middle
