"""A weight along one variable: its parts, cut into ranges on which it is smooth, and means against it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from symbayes.errors import CannotDerive, Undefined
from symbayes.oracle.evaluate.arithmetic import INF, MP, Number, exp, log, order
from symbayes.oracle.integrate.quadrature import NOTHING, Effort, Points, Stretch, Sums, counted
from symbayes.oracle.integrate.searches import Function, attempt

MOST_LISTED = 96


class LinePart(NamedTuple):
    """Some of a line: an interval, its whole numbers, or (if `lower` is `upper`) one point, which may be a label."""

    log_weight: Function
    lower: Number
    upper: Number
    discrete: bool = False

    @property
    def reach(self) -> tuple[Number, Number]:
        """Where it may be cut: for whole numbers, a little beyond its ends."""
        return (self.lower - 1, self.upper + 1) if self.discrete else (self.lower, self.upper)

    @property
    def is_listed(self) -> bool:
        """Whether it is summed point by point, and so never needs cutting."""
        return self.lower is self.upper or self.discrete and self.upper - self.lower <= MOST_LISTED


Integrand = Callable[[int, Number], Number]
"""Of the number of a part, and a point in it."""


class Trail:
    """Where the last peak of a family of weights was, which is where the next search begins."""

    start: Number = None


class WeightedLine:
    """A weight on some parts. `breaks` are where it jumps or has a corner.

    In a careful pass, a line that is not within another is searched for further humps, and must converge.
    """

    def __init__(
        self, parts: Sequence[LinePart], breaks: Sequence[Number], effort: Effort, trail: Trail, inner: bool = False
    ):
        self.parts, self.breaks, self.effort, self.trail = parts, tuple(breaks), effort, trail
        self._rules: dict[tuple[int, Number, Number], list[Points | Stretch]] = {}
        self._log_total: Number = None
        self._is_thorough = not (inner or effort.is_quick)
        if self._is_thorough:
            self.breaks += tuple(self._between_humps())

    @property
    def log_total(self) -> Number:
        if self._log_total is None:
            sums = self.sums()
            self._log_total = sums.scale + log(sums.signed, self.effort.real)
        return self._log_total

    def mean(self, function: Integrand | None, cuts: Sequence[Number] = (), gate: Function | None = None) -> Sums:
        if not abs(self.log_total) < INF:
            raise Undefined("the conditions are impossible")
        sums = self.sums(function, cuts, gate)
        factor = exp(sums.scale - self.log_total, self.effort.real)
        # What is left of a mean that cancels is noise, which an integral around this one would chase.
        is_noise = abs(sums.signed) < self.effort.settled**2 * sums.absolute
        return Sums(0.0, 0.0 if is_noise else sums.signed * factor, sums.absolute * factor)

    def sums(
        self, function: Integrand | None = None, cuts: Sequence[Number] = (), gate: Function | None = None
    ) -> Sums:
        """`cuts` are where the function jumps or has a corner. Where the gate is shut between two, it is 0."""
        found, is_settled = [], []
        for index, lower, upper in self._ranges(cuts):
            if gate is None or attempt(gate, _inside(lower, upper), True):
                inner = function and partial(function, index)
                rules = self._rule(index, lower, upper)
                found += [rule.sums(inner) for rule in rules]
                is_settled += [rule.is_settled for rule in rules]
        if self._is_thorough and not all(is_settled):
            sizes = [sums.scale + log(sums.absolute) for sums in found]
            if any(size > max(sizes) - 14 for size, settled in zip(sizes, is_settled, strict=True) if not settled):
                raise CannotDerive("the checker's quadrature does not settle")
        if len(found := [sums for sums in found if sums.scale > -INF]) < 2:
            return found[0] if found else NOTHING
        top = max(sums.scale for sums in found)
        scaled = [(exp(sums.scale - top, self.effort.real), sums) for sums in found]
        return Sums(top, sum(k * sums.signed for k, sums in scaled), sum(k * sums.absolute for k, sums in scaled))

    def nodes(self, cuts: Sequence[Number] = ()) -> list[tuple[Number, float]]:
        """Points in order, with their rough probabilities."""
        if not abs(self.log_total) < INF:
            raise Undefined("the conditions are impossible")
        if cuts:
            self.sums(None, cuts)
        rules = (rule for place in self._ranges(cuts) for rule in self._rule(*place))
        return sorted((x, float(exp(share - self.log_total))) for rule in rules for x, share in rule.nodes())

    def support(self) -> list[tuple[Number, Number]]:
        """The ranges that have any weight."""
        found = []
        for index, lower, upper in self._ranges(()):
            if rules := [rule for rule in self._rule(index, lower, upper) if rule.top > -INF]:
                is_listed = self.parts[index].is_listed
                points = [x for x, _ in rules[0].nodes()] if is_listed else [lower, upper]
                found.append((points[0], points[-1]))
        return found

    def _between_humps(self) -> Iterator[Number]:
        """Where a range has several humps, each top and each valley."""
        for index, lower, upper in list(self._ranges(())):
            for rule in self._rule(index, lower, upper):
                if isinstance(rule, Stretch) and not self.parts[index].discrete and rule.top > -INF:
                    for start, top, end in rule.humps():
                        alone = Stretch(rule.log_weight, start, end, self.effort, top)
                        yield from (alone.place(alone.centre)[0], end) if alone.top > -INF else ()

    def _ranges(self, cuts: Sequence[Number]) -> Iterator[tuple[int, Number, Number]]:
        real = self.effort.real
        for index, (_, lower, upper, discrete) in enumerate(self.parts):
            if lower is upper:
                yield index, lower, upper
                continue
            ends = [lower]
            for x in sorted((*self.breaks, *cuts)):
                if discrete:
                    nearest = real(MP.nint(x))
                    starts = (nearest, nearest + 1) if abs(x - nearest) < 1e-6 else (real(MP.ceil(x)),)
                    ends += [start for start in starts if ends[-1] < start <= upper]
                elif order(ends[-1], x, real) < 0 and order(x, upper, real) < 0:
                    ends.append(x)
            gap = 1 if discrete else 0  # between one range and the next
            if lower < upper + gap:
                yield from ((index, a, b - gap) for a, b in pairwise([*ends, upper + gap]))

    def _rule(self, index: int, lower: Number, upper: Number) -> list[Points | Stretch]:
        if (index, lower, upper) not in self._rules:
            log_weight, *_, discrete = self.parts[index]
            rules: list[Points | Stretch]
            if lower == upper:
                rules = [Points(log_weight, [(lower, 1.0)], self.effort.real)]
            elif discrete:
                rules = counted(log_weight, lower, upper, self.effort)
            else:
                rules = [stretch := Stretch(log_weight, lower, upper, self.effort, self.trail.start)]
                if stretch.top > -INF and 1e-12 < abs(peak := stretch.place(stretch.centre)[0]) < 1e12:
                    self.trail.start = peak
            self._rules[index, lower, upper] = rules
        return self._rules[index, lower, upper]


def _inside(lower: Number, upper: Number) -> Number:
    if lower == upper:
        return lower
    if lower == -INF:
        return 0.1 if upper == INF else upper - 1 - abs(upper)
    return lower + 1 + abs(lower) if upper == INF else (lower + upper) / 2
