"""The mass below and above a point, each to a relative accuracy, for a density with no closed-form cdf."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Protocol

from flint import arb
from sympy import Basic

from symbayes.numeric.balls import ZERO, Ball, precision, whole, widened
from symbayes.numeric.evaluate.scope import Scope
from symbayes.numeric.integrate.gauss import gauss_rule
from symbayes.numeric.integrate.integrand import Integrand
from symbayes.numeric.integrate.pieces import Piece, Point, fixed_point, pieces_of
from symbayes.numeric.integrate.quadrature import Quadrature, integral, quadrature
from symbayes.numeric.integrate.sums import summed

_TABULATED = 500
_SPARE_BITS = 8  # how far short of the goal the table may fall before a tail is integrated by itself


class Tails(Protocol):
    def mass(self, x: Ball, upward: bool) -> Ball:
        """Above `x`, or else up to and including it. `x` lies within the support."""


class IntegratedTails:
    """The panels of one quadrature serve every point but those far out in a tail."""

    def __init__(self, density: Basic, variable: Basic, lower: Point, upper: Point, scope: Scope) -> None:
        self.density, self.variable, self.lower, self.upper, self.scope = density, variable, lower, upper, scope
        self.parts = [
            quadrature(density, variable, piece, scope) for piece in pieces_of(density, variable, lower, upper, scope)
        ]
        self.totals = [part.total for part in self.parts]

    def edges(self) -> list[Ball]:
        return [part.integrand.point(panel.start) for part in self.parts for panel in part.panels]

    def mass(self, x: Ball, upward: bool) -> Ball:
        total = ZERO
        for part, mass in zip(self.parts, self.totals, strict=True):
            chart = part.integrand.chart
            if chart.surrounds(x):
                with precision(part.integrand.scope.bits):
                    total += self._within(part, chart.coordinate(x), upward)
            elif (x < chart.upper) == upward:
                total += mass
        if total.rel_accuracy_bits() >= self.scope.goal - _SPARE_BITS:
            return total
        ends = (fixed_point(x), self.upper) if upward else (self.lower, fixed_point(x))
        return integral(self.density, self.variable, *ends, self.scope)

    def _within(self, part: Quadrature, u: Ball, upward: bool) -> Ball:
        total, error = ZERO, part.neglected
        for panel in part.panels:
            if panel.start < u < panel.end:
                span = (u, panel.end) if upward else (panel.start, u)
                share = gauss_rule(self.scope.goal).panel(part.integrand, *span, None)
            elif (u < panel.end) == upward:
                share = panel
            else:
                continue
            total, error = total + share.value, error + share.error
        return widened(total, error)


class SummedTails:
    """The first masses are added up once and for all."""

    def __init__(self, density: Basic, variable: Basic, lower: Point, upper: Point, scope: Scope, total: Ball) -> None:
        self.density, self.variable, self.lower, self.upper, self.scope = density, variable, lower, upper, scope
        self.term = Integrand(density, variable, Piece(lower, upper, []), scope, weighted=False).at_point
        self.total, self.running = total, [ZERO]

    def mass(self, x: Ball, upward: bool) -> Ball:
        k, lower = x.floor(), self.lower.value
        if not k - lower < _TABULATED:
            ends = (k + 1, self.upper.value) if upward else (lower, k)
            return summed(self.density, self.variable, *ends, self.scope)
        count = whole(k - lower) + 1
        while len(self.running) <= count:
            self.running.append(self.running[-1] + self.term(lower + arb(len(self.running) - 1)))
        value = self.total - self.running[count] if upward else self.running[count]
        if upward and value.rel_accuracy_bits() < self.scope.goal - _SPARE_BITS:
            return summed(self.density, self.variable, k + 1, self.upper.value, self.scope)
        return value


class Atoms:
    """Point masses, in ascending order."""

    def __init__(self, pairs: Sequence[tuple[Ball, Ball]]) -> None:
        self.points: list[Ball] = []
        self.masses: list[Ball] = []
        ordered = all(isinstance(point, arb) for point, _ in pairs)
        for point, mass in sorted(pairs, key=lambda pair: pair[0].mid()) if ordered else pairs:
            if ordered and self.points and point.overlaps(self.points[-1]):
                self.masses[-1] += mass
            elif not mass.is_zero():
                self.points.append(point)
                self.masses.append(mass)
        self.below = list(accumulate(self.masses, initial=ZERO))
        self.above = list(accumulate(reversed(self.masses), initial=ZERO))[::-1]

    def mass(self, x: Ball, upward: bool) -> Ball:
        count = bisect_right(self.points, False, key=lambda point: bool(point > x))
        return self.above[count] if upward else self.below[count]
