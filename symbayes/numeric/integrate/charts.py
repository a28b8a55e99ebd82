"""Maps the whole line onto an interval, so that a power law at either end becomes an exponential one."""

from __future__ import annotations

from flint import arb

from symbayes.numeric.balls import ONE, ZERO, Ball

OUTWARD = tuple(map(arb, (1, 2, 3.5, 6, 10, 17, 30, 55, 100)))
"""Where a function is first looked at, on either side of zero: out to about `10^43`, and as near to a finite end."""


class Chart:
    """The point `x` for each `u`: logistic between finite ends, exponential from one, `sinh` on the whole line."""

    __slots__ = ("from_lower", "from_upper", "lower", "upper", "width")

    def __init__(self, lower: Ball, upper: Ball) -> None:
        self.lower, self.upper, self.width = lower, upper, upper - lower
        self.from_lower, self.from_upper = lower.is_finite(), upper.is_finite()

    def place(self, u: Ball) -> tuple[Ball, Ball, Ball]:
        """The end that `x` is measured from, its offset from there, and `dx/du`."""
        if self.from_lower and self.from_upper:
            below = u < ZERO
            odds = (u if below else -u).exp()
            offset = self.width * odds / (total := ONE + odds)
            return (self.lower, offset, offset / total) if below else (self.upper, -offset, offset / total)
        if self.from_lower:
            return self.lower, (offset := u.exp()), offset
        if self.from_upper:
            return self.upper, -(offset := (-u).exp()), offset
        return ZERO, *u.sinh_cosh()

    def point(self, u: Ball) -> Ball:
        end, offset, _ = self.place(u)
        return (end + offset).mid()

    def coordinate(self, x: Ball) -> Ball:
        """The `u` of a point that is strictly inside."""
        if not (self.from_lower or self.from_upper):
            return x.asinh().mid()
        above = (x - self.lower).mid() if self.from_lower else ONE
        below = (self.upper - x).mid() if self.from_upper else ONE
        return (above / below).log().mid()

    def surrounds(self, x: Ball) -> bool:
        return bool(self.lower < x < self.upper)

    def grid(self) -> list[Ball]:
        points = map(self.point, (*(-u for u in reversed(OUTWARD)), ZERO, *OUTWARD))
        return [x for x in points if self.surrounds(x)]


def ascending(points: list[Ball]) -> list[Ball]:
    """Exact points, sorted and without repeats."""
    points = sorted(points)
    return [x for index, x in enumerate(points) if index == 0 or x > points[index - 1]]
