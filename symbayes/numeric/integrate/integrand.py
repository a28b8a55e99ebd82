"""An expression on one smooth piece, as a function of the chart's coordinate."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from sympy import Basic

from symbayes.errors import CannotDerive, NotFinite, Undefined
from symbayes.numeric.balls import MAX_PRECISION, UNKNOWN, ZERO, Ball, magnitude, precision, two_to
from symbayes.numeric.evaluate.formulas import compiled, is_costly
from symbayes.numeric.evaluate.scope import Scope
from symbayes.numeric.integrate.charts import Chart
from symbayes.numeric.integrate.pieces import Piece, Point, fixed_point

_MOST_BITS_FOR_A_POINT = 1 << 19  # 1 - 10^-100000 must still differ from 1
_ASIDE = (0.0137, -0.0113)  # steps in the chart that meet no special point
_INNER_MARGIN = 4  # bits by which an inner integral beats the outer one


class SingularPoint(CannotDerive):
    """An inner integral diverges at one value of the outer variable, which shows nothing about the outer integral."""

    def __init__(self, expr: Basic, variable: Basic, at: Ball) -> None:
        super().__init__("{} cannot be integrated numerically: it is infinite at some value of {}", expr, variable)
        self.variable, self.at = variable, at


class Level(NamedTuple):
    """What is needed to work at one precision."""

    scope: Scope
    chart: Chart
    nearest: Ball
    """The least offset from an end, relative to that end, that this precision resolves."""


class Integrand:
    """Each value is worked out at the precision that it needs.

    With `weighted`, values are multiplied by `dx/du`. With `discrete`, the expression is taken at the floor of `x`.
    """

    def __init__(
        self, expr: Basic, variable: Basic, piece: Piece, scope: Scope, weighted: bool = True, discrete: bool = False
    ) -> None:
        # An end that comes from a search or an integral cannot be had more precisely, so its midpoint stands for it.
        self.rough_ends = [
            (end.value, side) for end, side in ((piece.lower, 1), (piece.upper, -1)) if _is_rough(end, scope)
        ]
        if self.rough_ends:
            lower, upper = (fixed_point(end.value.mid()) if _is_rough(end, scope) else end for end in piece[:2])
            piece = Piece(lower, upper, piece.landmarks)
        self.expr, self.variable, self.piece, self.scope = expr, variable, piece, scope
        self.weighted, self.discrete = weighted, discrete
        self.formula = compiled(expr, frozenset((variable,)))
        self.costly = is_costly(expr, variable)
        self.base = self._level(scope, Chart(piece.lower.value, piece.upper.value))
        self.chart = self.base.chart
        self.levels = {scope.bits: self.base}
        self.wanted = scope.goal + 6
        """The relative accuracy of a value, in bits..."""
        self.negligible = ZERO
        """...unless its error is below this."""

    def __call__(self, u: Ball) -> Ball:
        try:
            value = self._at(u, self.base)
        except NotFinite:
            if self.discrete or not self.weighted:
                raise
            for step in _ASIDE:
                self._at(u + step, self.base)  # raises if the divergence fills an interval
            raise SingularPoint(self.expr, self.variable, self.point(u)) from None
        if value.rel_accuracy_bits() >= self.wanted or value.rad() < self.negligible:
            return value
        return self._improved(u, value, self._at)

    def at_point(self, x: Ball) -> Ball:
        """The expression itself, at an exact `x`."""
        value = self._at_point(x, self.base)
        if value.rel_accuracy_bits() >= self.wanted or value.rad() < self.negligible:
            return value
        return self._improved(x, value, self._at_point)

    def doubt_at_ends(self) -> Ball:
        """How much the integral may be changed by the errors of its limits."""
        inside = (((end.mid() + side * 2 * end.rad()).mid(), end.rad()) for end, side in self.rough_ends)
        return sum((self.at_point(x).abs_upper() * 2 * error for x, error in inside if self.chart.surrounds(x)), ZERO)

    def point(self, u: Ball) -> Ball:
        """The `x` of `u`, with as many bits as tell it from an end."""
        end, offset, _ = self.chart.place(u)
        if not abs(offset / end) < self.base.nearest:
            return (end + offset).mid()
        with precision(min(self.scope.bits + magnitude(end) - magnitude(offset), _MOST_BITS_FOR_A_POINT)):
            return (end + offset).mid()

    def _at_point(self, x: Ball, level: Level) -> Ball:
        level.scope[self.variable] = x
        return self.formula(level.scope)

    def _at(self, u: Ball, level: Level) -> Ball:
        scope, chart, nearest = level
        end, offset, slope = chart.place(u)
        if abs(offset / end) < nearest and not self.discrete:
            value = self._near_an_end(level, end, offset)
        else:
            x = (end + offset).mid()
            scope[self.variable] = self._floor(x) if self.discrete else x
            value = self.formula(scope)
        return value * slope if self.weighted else value

    def _floor(self, x: Ball) -> Ball:
        return x.floor().mid() if x < self.chart.upper else self.chart.upper - 1

    def _near_an_end(self, level: Level, end: Ball, offset: Ball) -> Ball:
        """The expression where `x` takes more bits than the level has. Often nothing else needs them."""
        bits = 1 << (self.scope.bits + magnitude(end) - magnitude(offset)).bit_length()
        if bits > _MOST_BITS_FOR_A_POINT:
            return UNKNOWN
        with precision(bits):
            exact = self._level_at(bits)
            end = exact.chart.lower if offset > ZERO else exact.chart.upper
            if not end.rad() < abs(offset) * two_to(-self.wanted):
                return UNKNOWN
            x = (end + offset).mid()
        with suppress(Undefined):  # at this precision, x may have been rounded onto the end
            if end.is_exact() and (value := self._at_point(x, level)).rel_accuracy_bits() >= self.wanted:
                return value
        with precision(bits):
            return self._at_point(x, exact)

    def _improved(self, where: Ball, value: Ball, work_out: Callable[[Ball, Level], Ball]) -> Ball:
        bits = self.scope.bits
        while bits < (4 * self.scope.bits if self.costly else 2 * MAX_PRECISION):
            bits *= 2 if self.costly or bits == self.scope.bits else 4
            with precision(bits):
                before, value = value, work_out(where, self._level_at(bits))
            accuracy = value.rel_accuracy_bits()
            if accuracy >= self.wanted or value.rad() < self.negligible:
                break
            if accuracy > 0 and value.rad() * 4 > before.rad():
                # The error is that of an inner integral or search, which the caller's next attempt will reduce.
                self.wanted = min(self.wanted, max(accuracy - 1, self.scope.goal // 2))
                break
        return value

    def _level_at(self, bits: int) -> Level:
        if bits not in self.levels:
            scope = self.scope.sharper(bits, self.scope.goal)
            self.levels[bits] = self._level(
                scope, Chart(self.piece.lower.formula(scope), self.piece.upper.formula(scope))
            )
        return self.levels[bits]

    def _level(self, scope: Scope, chart: Chart) -> Level:
        inner = scope.child(self.variable)
        inner.goal += _INNER_MARGIN
        inner.diffuse = self.weighted and not self.discrete
        known = min([scope.bits, *(end.rel_accuracy_bits() for end in (chart.lower, chart.upper) if end.is_finite())])
        return Level(inner, chart, two_to(scope.goal + 16 - known))


def _is_rough(end: Point, scope: Scope) -> bool:
    return bool(end.value.is_finite() and end.value.rel_accuracy_bits() < scope.bits - 24)
