"""Special functions, kept inert so that numbers can be put in last."""

from __future__ import annotations

from sympy import Add, Expr, Integer, S, Symbol, exp, pi, sqrt

from symbayes.algebra.nodes import Inert, symbols_of
from symbayes.algebra.written import exponential, power
from symbayes.errors import CannotDerive


class Special(Inert):
    folds = True

    def partial(self, position: int) -> Expr | None:
        """The derivative in one argument, where it has a closed form."""
        return None

    def _eval_derivative(self, variable: Symbol) -> Expr:
        terms = []
        for position, arg in enumerate(self.args):
            if variable in symbols_of(arg):
                if (partial := self.partial(position)) is None:
                    raise CannotDerive("the derivative of {} in {} has no closed form", self, variable)
                terms.append(partial * arg.diff(variable))
        return Add(*terms)


class GammaFunction(Special):
    def gammas(self) -> list[tuple[Expr, int]]:
        return [(self.args[0], 1)]

    def reduced(self) -> Expr:
        return S.One if self.args[0] in (1, 2) else sqrt(pi) if self.args[0] == S.Half else self

    def partial(self, position: int) -> Expr:
        return self * digamma(self.args[0])


class GammaRatio(Special):
    """A function that is a product of gamma functions."""

    def gammas(self) -> list[tuple[Expr, int]]:
        """The argument and the power of each."""
        raise NotImplementedError

    def _eval_derivative(self, variable: Symbol) -> Expr:
        return self * Add(*(sign * digamma(arg) * arg.diff(variable) for arg, sign in self.gammas()))


class Factorial(GammaRatio):
    def gammas(self) -> list[tuple[Expr, int]]:
        return [(self.args[0] + 1, 1)]

    def reduced(self) -> Expr:
        return S.One if self.args[0] in (0, 1) else self


class BetaFunction(GammaRatio):
    def gammas(self) -> list[tuple[Expr, int]]:
        a, b = self.args
        return [(a, 1), (b, 1), (a + b, -1)]

    def reduced(self) -> Expr:
        a, b = self.args
        return 1 / b if a == 1 else 1 / a if b == 1 else self


class Choose(GammaRatio):
    def gammas(self) -> list[tuple[Expr, int]]:
        n, k = self.args
        return [(n + 1, 1), (k + 1, -1), (n - k + 1, -1)]

    def reduced(self) -> Expr:
        n, k = self.args
        return S.One if k in (0, n) else n if k == 1 else self


class Polygamma(Special):
    """`(order, x)`: digamma is order 0."""

    def partial(self, position: int) -> Expr | None:
        return Polygamma(self.args[0] + 1, self.args[1]) if position else None


class Phi(Special):
    """The standard normal cdf."""

    def reduced(self) -> Expr:
        sign, score = self.args[0].as_coeff_Mul()
        if isinstance(score, PhiInverse) and sign in (1, -1):
            return score.args[0] if sign == 1 else 1 - score.args[0]
        return {S.Zero: S.Half, S.Infinity: S.One, S.NegativeInfinity: S.Zero}.get(self.args[0], self)

    def partial(self, position: int) -> Expr:
        return exp(-(self.args[0] ** 2) / 2) / sqrt(2 * pi)


class PhiInverse(Special):
    def reduced(self) -> Expr:
        return S.Zero if self.args[0] == S.Half else self

    def partial(self, position: int) -> Expr:
        return sqrt(2 * pi) * exp(self**2 / 2)


class BesselI(Special):
    """`(order, x)`."""

    def partial(self, position: int) -> Expr | None:
        order, x = self.args
        return BesselI(order + 1, x) + order * self / x if position else None


class BesselK(Special):
    """`(order, x)`."""

    def partial(self, position: int) -> Expr | None:
        order, x = self.args
        return order * self / x - BesselK(order + 1, x) if position else None


class LowerGamma(Special):
    """`(a, x)`: the regularised lower incomplete gamma function, the cdf of Gamma(a, rate 1)."""

    def reduced(self) -> Expr:
        upper = UpperGamma(*self.args).reduced()
        return self if isinstance(upper, UpperGamma) else 1 - upper

    def partial(self, position: int) -> Expr | None:
        a, x = self.args
        return power(x, a - 1) * exp(-x) / GammaFunction(a) if position else None


class UpperGamma(Special):
    """`(a, x)`: one minus `LowerGamma`, without the cancellation."""

    def reduced(self) -> Expr:
        a, x = self.args
        return S.One if x == 0 else S.Zero if x is S.Infinity or a == 0 else exponential(-x) if a == 1 else self

    def partial(self, position: int) -> Expr | None:
        slope = LowerGamma(*self.args).partial(position)
        return None if slope is None else -slope


class IncompleteBeta(Special):
    """`(x, a, b)`: the regularised incomplete beta function, the cdf of Beta(a, b)."""

    def reduced(self) -> Expr:
        x, a, b = self.args
        if a == 0 and x != 0:  # the tail of a count from 0 on
            return S.One
        return x if x in (0, 1) else power(x, a) if b == 1 else 1 - power(1 - x, b) if a == 1 else self

    def partial(self, position: int) -> Expr | None:
        x, a, b = self.args
        return None if position else power(x, a - 1) * power(1 - x, b - 1) / BetaFunction(a, b)


class StudentCdf(Special):
    """`(x, df)`: the cdf of the standard Student t."""

    def reduced(self) -> Expr:
        return {S.Zero: S.Half, S.Infinity: S.One, S.NegativeInfinity: S.Zero}.get(self.args[0], self)

    def partial(self, position: int) -> Expr | None:
        x, df = self.args
        return None if position else power(1 + x**2 / df, -(df + 1) / 2) / (sqrt(df) * BetaFunction(S.Half, df / 2))


TABULATED = (LowerGamma, UpperGamma, IncompleteBeta, StudentCdf)
"""What students look up as a cdf, and do not write as a formula."""


def digamma(x: Expr) -> Expr:
    return Polygamma(S.Zero, x)


def trigamma(x: Expr) -> Expr:
    return Polygamma(Integer(1), x)
