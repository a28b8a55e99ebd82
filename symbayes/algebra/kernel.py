"""Where a variable lives, and the part of a density that depends on it."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.calculus import IntegralOf, SumOf
from symbayes.algebra.conditions import AllOf, InRange, Less
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.special import GammaFunction
from symbayes.algebra.written import Log, exponential, plain


class Support(NamedTuple):
    """An interval, or the whole numbers in it with both ends included."""

    lower: Expr = S.NegativeInfinity
    upper: Expr = S.Infinity
    discrete: bool = False

    @property
    def is_bounded(self) -> bool:
        return self.lower is not S.NegativeInfinity and self.upper is not S.Infinity

    @property
    def plain(self) -> Support:
        """With what its ends mean, in place of how they were written."""
        return Support(plain(self.lower), plain(self.upper), self.discrete)

    @property
    def hull(self) -> Support:
        """The interval between its plain ends."""
        return self.plain._replace(discrete=False)

    def condition(self, x: Expr) -> Expr:
        if self.discrete:
            return InRange(x, self.lower, self.upper)
        above = [] if self.lower is S.NegativeInfinity else [Less(self.lower, x)]
        below = [] if self.upper is S.Infinity else [Less(x, self.upper)]
        if above and not below:
            return above[0].mirrored()
        return AllOf(*above, *below) if len(above + below) != 1 else below[0]

    def integral(self, body: Expr, x: Symbol) -> Expr:
        """The integral over it, or the sum, written down."""
        if x.is_Matrix:
            return x.integral(body)
        return (SumOf if self.discrete else IntegralOf)(body, x, self.lower, self.upper)


class GammaShape(NamedTuple):
    """`ratio^x` times gamma functions of `x + c` (rising) and `c - x` (falling), given by their `c`."""

    ratio: Expr
    rising_above: list[Expr]
    rising_below: list[Expr]
    falling_above: list[Expr]
    falling_below: list[Expr]

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(len(offsets) for offsets in self[1:])


class Kernel(NamedTuple):
    """`exp(Σ coefficient · statistic)` on the support.

    The statistics are powers of `x`; `Log` of `x - r`, `r - x`, `(x - m)^2 + c` or `Γ(±x + c)`; `Log(x)^2`;
    `Absolute(x - r)`; `cos(x)` and `sin(x)`; and anything else as it stands.
    """

    x: Symbol
    support: Support
    statistics: dict[Expr, Expr]

    def coefficients(self, *statistics: Expr) -> list[Expr] | None:
        """The coefficients of these statistics, or None if the kernel has any other."""
        if not self.statistics.keys() <= set(statistics):
            return None
        return [self.statistics.get(statistic, S.Zero) for statistic in statistics]

    def other_than(self, *statistics: Expr) -> Expr | None:
        """The one statistic that the kernel has beside these."""
        others = self.statistics.keys() - set(statistics)
        return others.pop() if len(others) == 1 else None

    def shift_in(self, statistic: Expr | None) -> Expr | None:
        """The `c` of a statistic `Log(x + c)`."""
        shift = statistic.args[0] - self.x if isinstance(statistic, Log) else self.x
        return None if self.x in symbols_of(shift) else shift

    def square_in(self, statistic: Expr | None) -> tuple[Expr, Expr] | None:
        """The `m` and `c` of a statistic `Log((x - m)^2 + c)`."""
        if not isinstance(statistic, Log):
            return None
        rest, square = statistic.args[0].as_independent(self.x, as_Add=True)
        if not (square.is_Pow and square.exp == 2) or self.x in symbols_of(centre := self.x - square.base):
            return None
        return centre, rest

    def gamma_shape(self, *factorials: Expr) -> GammaShape | None:
        """The shape of a discrete kernel, once it is multiplied by the factorials of these numbers."""
        powers = dict(self.statistics)
        for number in factorials:
            key = Log(GammaFunction(number + 1))
            powers[key] = powers.get(key, S.Zero) + 1
        shape = GammaShape(exponential(plain(powers.pop(self.x, S.Zero))), [], [], [], [])
        for statistic, count in powers.items():
            if not (isinstance(statistic, Log) and isinstance(statistic.args[0], GammaFunction) and count.is_Integer):
                return None
            argument = statistic.args[0].args[0]
            slope = argument.coeff(self.x)
            if slope not in (1, -1) or abs(count) > 3:
                return None
            above, below = shape[1:3] if slope == 1 else shape[3:]
            (below if count < 0 else above).extend([argument - slope * self.x] * abs(count))
        return shape
