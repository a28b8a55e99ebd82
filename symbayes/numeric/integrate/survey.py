"""Looks over an integrand before it is integrated: whether its tails die away, and where its peaks are.

Balls have no smallest exponent, so even the far flank of a narrow peak shows which way the peak lies.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from sympy import Basic

from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.numeric.balls import HALF, ONE, UNKNOWN, ZERO, Ball, is_infinite, two_to
from symbayes.numeric.integrate.charts import OUTWARD
from symbayes.numeric.integrate.features import features_of
from symbayes.numeric.integrate.integrand import Integrand

_STEEP = 50  # a peak is resolved once its neighbours are within this factor of it
_FARTHEST_BITS = 90


class TooNarrow(Exception):
    """A peak is too narrow for the working precision."""


class Peak(NamedTuple):
    u: Ball
    size: Ball
    left: Ball
    """The distance to the neighbouring sample."""
    right: Ball

    @property
    def mass(self) -> Ball:
        return (self.size * (self.left + self.right) * HALF).mid()


class Survey:
    """Samples of an integrand in order of `u`, with their absolute sizes. A size that is lost in its error is 0."""

    def __init__(self, integrand: Integrand) -> None:
        self.integrand = integrand
        self.places: list[Ball] = []
        self.sizes: list[Ball] = []
        self.values: list[Ball] = []
        self.largest = ZERO
        self.tolerance = two_to(-integrand.scope.goal - 16)
        self.landmarks = [integrand.chart.coordinate(x) for x in integrand.piece.landmarks]

    def look(self, u: Ball) -> Ball:
        """The value at `u`, which is recorded if it is finite."""
        index = bisect_left(self.places, u)
        if index < len(self.places) and self.places[index] == u:
            return self.values[index]
        value = self.integrand(u)
        is_known = value.rel_accuracy_bits() > 4
        if not is_known and value.rad() > self.largest > ZERO:
            return UNKNOWN
        if value.is_finite():
            size = abs(value).mid() if is_known else ZERO
            self.places.insert(index, u)
            self.values.insert(index, value)
            self.sizes.insert(index, size)
            if size > self.largest:
                self.largest = size
                self.integrand.negligible = (size * self.tolerance).mid()
        return value

    def scan(self, seen: set[Basic] | None = None) -> None:
        """`seen` are the components that have been surveyed already."""
        self.landmarks += self._component_peaks(set() if seen is None else seen)
        for u in (ZERO, *self.landmarks):
            if is_infinite(self.look(u)):
                raise Undefined("it is infinite")
        sides = [-1, 1]
        for distance in OUTWARD:
            for side in list(sides):
                is_lost = not self.look_far(distance * side).is_finite()
                # Inner integrals are dear, and hard at absurd values: once the tail is gone, one far probe must do.
                if self.integrand.costly and distance > 3 and self._has_died(side):
                    self.look_far(OUTWARD[6] * side)
                    sides.remove(side)
                elif is_lost and distance > 3 and self._has_died(side):  # it cancels, and more so further out
                    sides.remove(side)
        if not self.places:
            raise CannotDerive("{} cannot be worked out numerically", self.integrand.expr)

    def look_far(self, u: Ball) -> Ball:
        try:
            return self.look(u)
        except CannotDerive:
            return UNKNOWN

    def _component_peaks(self, seen: set[Basic]) -> list[Ball]:
        whole, places = self.integrand, []
        for term in features_of(whole.expr, whole.variable).components:
            if term in seen:
                continue
            seen.add(term)
            survey = Survey(Integrand(term, whole.variable, whole.piece, whole.scope, False, whole.discrete))
            try:
                survey.scan(seen)
                places += [peak.u for peak in survey.peaks()]
            except (DoesNotExist, CannotDerive):  # the term may lie in a branch that is not taken here
                continue
        return places

    def _outermost(self, side: int, count: int) -> list[tuple[Ball, Ball]]:
        """`|u|` and `|u| size` of the last samples on one side, going outward. The latter must die away."""
        indices = [i for i in range(len(self.places))[::side][-count:] if self.places[i] * side > 0]
        # A size that was lost to cancellation is not 0, or the next one would seem to rise from it.
        sizes = [
            self.values[i].abs_upper() if self.sizes[i].is_zero() and i != indices[-1] else self.sizes[i]
            for i in indices
        ]
        return [(abs(self.places[i]), abs(self.places[i]) * size) for i, size in zip(indices, sizes, strict=True)]

    def _has_died(self, side: int) -> bool:
        if len(tail := self._outermost(side, 2)) < 2:
            return False
        (_, before), (_, last) = tail
        return bool(last.is_zero() or last < before * HALF and last < self.largest * self.tolerance)

    def follow_tail(self, side: int) -> bool:
        """Goes outward until the tail has died away. False if it does not, so that the integral diverges."""
        distance = self.places[-1 if side > 0 else 0] * side
        while not self._has_died(side):
            distance = max(distance, ONE) * (2 if distance < 1e5 else 16)
            if distance > two_to(_FARTHEST_BITS) or not self.look_far(distance * side).is_finite():
                if self._diverges(side):
                    return False
                raise CannotDerive("the tail of {} falls too slowly to be integrated", self.integrand.expr)
        return True

    def _diverges(self, side: int) -> bool:
        """Whether `|u| size` is level or rising at the last samples, and is not bending down towards a fall."""
        tail = self._outermost(side, 3)
        if len(tail) < 3:
            return False
        (u0, h0), (u1, h1), (u2, h2) = tail
        if h0.is_zero() or h1.is_zero():
            return bool(h2 > h1 or h2 > h0)
        earlier, later = (h1 / h0).log() / (u1 / u0).log(), (h2 / h1).log() / (u2 / u1).log()
        return bool(later > 1 - 1e-9 or later > -1e-9 and later > earlier - 1e-9)

    def peaks(self) -> list[Peak]:
        """The local maxima of the size, each with samples close enough to show its width."""
        index, stride = 1, 2
        while index < len(self.places) - 1:
            u = self.places[index]
            if self._is_peak(index) and self._sharpen(index, stride):
                index = bisect_left(self.places, u)
                # A sample that stays on top, as a landmark often does, is closed in on ever faster.
                stride = min(stride * 2, 1 << 16) if self._is_peak(index) else 2
                index = max(index - 1, 1)
            else:
                index += 1
        places = self.places
        return [
            Peak(places[i], self.sizes[i], (places[i] - places[i - 1]).mid(), (places[i + 1] - places[i]).mid())
            for i in range(1, len(places) - 1)
            if self._is_peak(i)
        ]

    def negligible(self, peaks: list[Peak]) -> Ball:
        """A mass that does not count beside these."""
        return (max(peak.mass for peak in peaks) * self.tolerance).mid()

    def _is_peak(self, index: int) -> bool:
        return bool(self.sizes[index - 1] < self.sizes[index] >= self.sizes[index + 1])

    def _sharpen(self, index: int, stride: int) -> bool:
        """Adds samples beside a peak that is not yet resolved."""
        u, size = self.places[index], self.sizes[index]
        sides = [(self.places[i] - u, self.sizes[i]) for i in (index - 1, index + 1)]
        narrowest = min(abs(gap).mid() for gap, _ in sides)
        scope, count = self.integrand.scope, len(self.places)
        for gap, neighbour in sides:
            steep = neighbour * _STEEP < size
            # A neighbour that is level with it, on the far flank of a higher peak, must not pass for a flat top.
            if not (steep or abs(gap) > 4 * narrowest and self._may_rise(sides, size)) or self._is_last_step(u, gap):
                continue
            if abs(gap) < abs(u).max(ONE) * two_to(scope.goal + 12 - scope.bits):
                if any(beside * 1.001 > size and abs(far) > abs(gap) / 4 for far, beside in sides):
                    continue  # the top of a jump
                raise TooNarrow
            fall = (size / neighbour).log() if neighbour > 0 else ONE
            self.look((u + gap / max(min(stride // 4, float(fall.sqrt()) / 2), 2)).mid())
        return len(self.places) > count

    @staticmethod
    def _may_rise(sides: list[tuple[Ball, Ball]], size: Ball) -> bool:
        """Whether the slope from the nearer neighbour, kept up towards the farther, leads much higher."""
        (near, beside), (far, _) = sorted(sides, key=lambda side: abs(side[0]).mid())
        return bool(beside > 0 and (size / beside).log() * abs(far / near) > 16)

    def _is_last_step(self, u: Ball, gap: Ball) -> bool:
        chart = self.integrand.chart
        return self.integrand.discrete and bool(abs(chart.point((u + gap).mid()) - chart.point(u)) < 1)
