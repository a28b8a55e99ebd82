"""Draws from a distribution by inverting its cdf, and works out formulas at the draws."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from flint import arb
from sympy import Basic

from symbayes.algebra.calculus import Values
from symbayes.errors import Undefined
from symbayes.numeric.balls import precision
from symbayes.numeric.evaluate.formulas import compiled
from symbayes.numeric.evaluate.values import scope_for
from symbayes.numeric.laws.law import NumericLaw
from symbayes.numeric.search.brackets import middle

DIGITS = 10
_CDF_ERROR = 2e-5  # far below the sampling error of a million draws
_WIDEST_CELL = 0.03  # in probability
_MANY_VALUES = 64  # a cell with more whole numbers than this may be treated as continuous


def uniforms(count: int, stream: Random) -> list[float]:
    return [stream.random() or 0.5 for _ in range(count)]


def draws(law: NumericLaw, chances: Sequence[float]) -> list[float]:
    """The quantile at each chance. The cdf is interpolated in cells, which are halved until that is accurate."""
    order = sorted(range(len(chances)), key=chances.__getitem__)
    ascending = [chances[index] for index in order]
    first, last = (float(law.quantile(chance)) for chance in (ascending[0], ascending[-1]))
    masses = {float(point): float(mass) for point, mass in zip(law.atoms.points, law.atoms.masses, strict=True)}
    totals = {float(point): float(law.cdf(point)) for point in law.atoms.points}
    edges = [(x, totals.get(x) or float(law.cdf(x))) for x in sorted({first, last, *masses}) if first <= x <= last]
    inverse = _Inverse(law, ascending)
    inverse.fill(edges[0][1], first)
    for (left, below), (right, total) in pairwise(edges):
        if law.density != 0:
            inverse.cell(left, below, right, total - masses.get(right, 0.0))
        inverse.fill(total, right)
    inverse.fill(1.0, last)
    placed = [0.0] * len(order)
    for index, value in zip(order, inverse.found, strict=True):
        placed[index] = value
    return placed


class _Inverse:
    """Works through the chances in ascending order."""

    def __init__(self, law: NumericLaw, chances: list[float]) -> None:
        self.law, self.chances = law, chances
        self.found: list[float] = []

    def _waiting(self, total: float) -> list[float]:
        return self.chances[len(self.found) : bisect_right(self.chances, total)]

    def fill(self, total: float, value: float) -> None:
        self.found += [value] * len(self._waiting(total))

    def cell(self, left: float, below: float, right: float, total: float, depth: int = 0) -> None:
        if bisect_right(self.chances, total) <= len(self.found):
            return
        discrete = self.law.discrete
        x = float((left + right) // 2 if discrete else middle(arb(left), arb(right), depth))
        if not left < x < right:
            self.fill(total, right)
            return
        reached, mass = float(self.law.cdf(x)), total - below
        error = abs(reached - below - mass * (x - left) / (right - left))
        is_straight = error < min(_CDF_ERROR, mass / 100) and mass < _WIDEST_CELL
        for a, start, b, end in ((left, below, x, reached), (x, reached, right, total)):
            if is_straight and not (discrete and right - left < _MANY_VALUES):
                points = [a + (b - a) * (chance - start) / (end - start) for chance in self._waiting(end)]
                self.found += [float(math.ceil(point)) for point in points] if discrete else points
            else:
                self.cell(a, start, b, end, depth + 1)


def at_draws(expr: Basic, columns: dict[Basic, Sequence[float]], values: Values) -> list[float]:
    """The formula at each row of draws."""
    if expr in columns:
        return list(columns[expr])
    fixed, names = scope_for(values, DIGITS), tuple(columns)
    formula, found = compiled(expr, frozenset(names)), []
    with precision(fixed.bits):
        scope = fixed.child(*names)
        for row in zip(*columns.values(), strict=True):
            scope.update(zip(names, map(arb, row), strict=True))
            found.append(float(formula(scope)))
    if not all(map(math.isfinite, found)):
        raise Undefined("{} has no finite value at one of the draws", expr)
    return found
