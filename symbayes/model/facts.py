"""What is known about the symbols, and the conditions and shorter formulas that follow from their signs."""

from __future__ import annotations

from functools import cached_property

from sympy import Abs, Basic, Expr, Mul, S

from symbayes.algebra import special
from symbayes.algebra.calculus import Binder, IntegralOf, SumOf
from symbayes.algebra.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Cases,
    Condition,
    Equal,
    Extreme,
    Indicator,
    InRange,
    Largest,
    Least,
    Less,
    Relation,
    Unequal,
    truth,
)
from symbayes.algebra.nodes import Label, contains, subexpressions
from symbayes.algebra.queries import Query
from symbayes.algebra.samples import Plate, Total, ends_of, index_of, varies
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import rebuilt, substitute
from symbayes.errors import Undefined
from symbayes.model.signs import NEGATIVE, NOT_NEGATIVE, ZERO, SignProver, minus

MAX_TURNED = 50  # the size of a factor whose sign `tidy` still looks for


class Facts(SignProver):
    """Decides conditions by their signs, and shortens formulas by those that it has decided."""

    def holds(self, condition: Expr) -> bool | None:
        """True or false for all values that the facts allow; otherwise None."""
        if isinstance(condition, AllOf | AnyOf):
            verdicts = [self.holds(part) for part in condition.args]
            decisive = isinstance(condition, AnyOf)
            return decisive if decisive in verdicts else None if None in verdicts else not decisive
        if isinstance(condition, InRange):
            return self._in_range(*condition.args)
        try:
            left, right = self.data.put_in(condition.left), self.data.put_in(condition.right)
        except Undefined:
            return False
        if contains(left, Label) or contains(right, Label):
            return {truth(True): True, truth(False): False}.get(condition.func(left, right).reduced())
        signs, wanted = ZERO if left == right else self.signs(minus(left, right)), set(condition.holds_for_signs)
        return True if signs <= wanted else None if signs & wanted else False

    def tidy(self, expr: Expr) -> Expr:
        """The plain expression, decided as far as the facts go and in its shortest form."""
        if expr not in self._tidied:
            self._tidied[expr] = self._with_factorials(
                tidy(self._without_powers_of_zero(self.decided(expr)), self._evident_side)
            )
        return self._tidied[expr]

    def _without_powers_of_zero(self, expr: Expr) -> Expr:
        zeros = (node for node in subexpressions(expr) if node.is_Pow and node.base is S.Zero)
        known = {node: S.Zero for node in zeros if self.sign(node.exp) == 1}
        return substitute(expr, known) if known else expr

    def _evident_side(self, expr: Expr) -> int | None:
        """Which way round a factor is written is worth no quadrature and no long search."""
        if contains(expr, Plate) and contains(expr, Indicator) and self.data.samples:
            return None  # the data would make one open case of each member
        return None if contains(expr, (IntegralOf, SumOf)) or size(expr) > MAX_TURNED else self.side(expr)

    def _with_factorials(self, short: Expr) -> Expr:
        if not contains(short, special.GammaFunction):
            return short
        whole = (node for node in short.atoms(special.GammaFunction) if node.args[0].as_coeff_Add()[0] == 1)
        return substitute(short, {g: special.Factorial(g.args[0] - 1) for g in whole if self.is_whole(g.args[0])})

    def decided(self, expr: Basic) -> Expr:
        """With each absolute value, maximum, indicator and case that the facts settle replaced."""
        if expr.is_Mul and expr.args[0] in (S.Infinity, S.NegativeInfinity):
            return expr.args[0] * (self.sign(rest := Mul(*expr.args[1:])) or rest)
        if not contains(expr, (Abs, Extreme, Condition)) or isinstance(expr, Query):
            return expr
        if isinstance(expr, IntegralOf | SumOf):
            cases = () if contains(expr.body, (Binder, Query, Plate)) else expr.body.atoms(Cases)
            outer = [node for node in cases if not node.has(expr.variable)]
            return substitute(expr, {node: self.decided(node) for node in outer})
        if isinstance(expr, Cases) and (condition := self.decided(expr.args[1])) in (truth(True), truth(False)):
            return self.decided(expr.args[0 if condition == truth(True) else 2])
        node = rebuilt(expr, [self.decided(arg) for arg in expr.args])
        if isinstance(node, Relation | InRange) and (verdict := self.holds(node)) is not None:
            return truth(verdict)
        if isinstance(node, Total) and isinstance(node.body, Indicator) and (count := self._counted(node)) is not None:
            return self.decided(count)
        if isinstance(node, Abs) and (side := self.side(node.args[0])):
            return side * node.args[0]
        if isinstance(node, Extreme):
            kept = list(node.args)
            for arg in node.args:
                if any(other is not arg and self.holds(node.order(other, arg)) for other in kept):
                    kept.remove(arg)
            return node.func(*kept).reduced()
        return node

    def _counted(self, node: Total) -> Expr | None:
        """How many positions meet a bound on the index: `Σ I(i <= k)` is `k`."""
        test, (first, last) = node.body.args[0], ends_of(node.plate)
        if not isinstance(test, Relation) or test.left != index_of(node.plate) or not self.is_whole(test.right):
            return None
        if isinstance(test, Equal | Unequal):
            there = Indicator(InRange(test.right, first, last))
            return there if isinstance(test, Equal) else node.size - there
        up_to = test.right - (1 if isinstance(test, Less | AtLeast) else 0) - first + 1
        below = Least(Largest(up_to, S.Zero), node.size)
        return None if varies(up_to, node.plate) else below if test.operator[0] == "<" else node.size - below

    def _in_range(self, value: Expr, lower: Expr, upper: Expr) -> bool | None:
        number = self.data.put_in(value)
        gaps = self._gap(lower, value), self._gap(value, upper)
        if _is_fractional(number) or NEGATIVE in gaps:
            return False
        return True if self.is_whole(number) and all(gap <= NOT_NEGATIVE for gap in gaps) else None

    @cached_property
    def _tidied(self) -> dict[Expr, Expr]:
        return {}


def _is_fractional(number: Expr) -> bool:
    return bool(number.is_number and number.is_finite and number.is_integer is False)
