"""Formulas as they are written: nodes that keep their order and never simplify. `plain` gives the SymPy form.

A step of working may mix these with ordinary SymPy expressions. The checker evaluates the very nodes that are printed.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from sympy import Abs, Add, Basic, Expr, Mul, Rational, S, Symbol, Tuple, exp, log

from symbayes.algebra.conditions import FALSE, TRUE, Cases, Indicator
from symbayes.algebra.nodes import At, Element, Inert, contains, has_arrays, symbols_of
from symbayes.algebra.operations import exp_of, multiplied, raised_to, with_arguments
from symbayes.errors import InputError, LimitExceeded, Undefined

EXACT_POWER_BITS = 4096
LIKELIHOOD = "the likelihood"  # as the name of a `Named`, it prints as a letter that the author has not used
ARRAY_RULES: dict[type, Callable[..., Expr]] = {}
"""What a node means where it has arrays. `algebra.matrices` fills this in, and is loaded with the first array."""


class Written(Inert):
    """A node that `plain` replaces by what it means."""


class Decimal(Written):
    """`(text)`: a number as it was typed, or as it was rounded."""

    @property
    def text(self) -> str:
        return str(self.args[0].name)

    def reduced(self) -> Expr:
        return Rational(self.text)


class Approximate(Written):
    """A number that is printed rounded. A step that holds one is printed with `≈`."""

    def reduced(self) -> Expr:
        return self.args[0]


class Terms(Written):
    """A sum. A `Negated` term is subtracted, and a sum within a sum keeps its brackets."""

    @classmethod
    def of(cls, parts: Sequence[Expr]) -> Expr:
        return super().of(parts or [S.Zero])

    def reduced(self) -> Expr:
        return ARRAY_RULES[Terms](*self.args) if _has_matrix(self.args) else Add(*self.args)


class Negated(Written):
    def reduced(self) -> Expr:
        return -self.args[0]


class Factors(Written):
    """A product, side by side."""

    @classmethod
    def of(cls, parts: Sequence[Expr]) -> Expr:
        return super().of(parts or [S.One])

    def reduced(self) -> Expr:
        return ARRAY_RULES[Factors](*self.args) if _has_matrix(self.args) else multiplied(*self.args)


class Dotted(Factors):
    """A product with a dot between its factors, as in prior · likelihood."""


class Fraction(Written):
    def reduced(self) -> Expr:
        top, bottom = self.args
        if bottom.is_Matrix and (top.is_Matrix or bottom.shape[1] != 1):
            raise InputError("cannot divide by a vector or a matrix; for an inverse write A^-1")
        return Factors(top, power(bottom, S.NegativeOne)).reduced()


class Raised(Written):
    """A power. One too large to work out, like `2^(10^9)`, stays in this form even in a plain expression."""

    def reduced(self) -> Expr:
        return power(*self.args)

    def _eval_derivative(self, variable: Symbol) -> Expr:
        base, exponent = self.args
        return self * (exponent * base.diff(variable) / base + log(base) * exponent.diff(variable))


class Root(Written):
    """A square root."""

    def reduced(self) -> Expr:
        return power(self.args[0], S.Half)


class Exp(Written):
    def reduced(self) -> Expr:
        return exponential(self.args[0])


class Log(Written):
    def reduced(self) -> Expr:
        return log(self.args[0])


class Absolute(Written):
    def reduced(self) -> Expr:
        return Abs(self.args[0])


class Vector(Written):
    """A column of its entries, or a matrix of its rows."""

    def reduced(self) -> Expr:
        return ARRAY_RULES[Vector](self.args)


class Transposed(Written):
    def reduced(self) -> Expr:
        return ARRAY_RULES[Transposed](self.args[0]) if self.args[0].is_Matrix else self.args[0]


class Subscripts(Inert):
    """As arguments of a `Named`, one prints below each word of the name: `n_k`, or `n_k ȳ_k`."""


class Named(Written):
    """`(meaning, name, *arguments)`: prints as a name or a call, such as `w`, `K(t, theta)` or `R'(t)`."""

    @property
    def name(self) -> str:
        return str(self.args[1].name)

    @property
    def is_subscripted(self) -> bool:
        return isinstance(self.args[-1], Subscripts)

    def reduced(self) -> Expr:
        return self.args[0]


class Answered(Written):
    """`(value, query)`: prints as the query. The engine uses the value; the checker evaluates the query afresh."""

    def reduced(self) -> Expr:
        return self.args[0]


class Filled(Written):
    """`(formula, *pairs)`: prints as the formula with each pair's value in the place of its symbol or statistic."""

    @property
    def values(self) -> dict[Expr, Expr]:
        return dict(pair.args for pair in self.args[1:])

    def reduced(self) -> Expr:
        return substitute(self.args[0], self.values)


def filled(formula: Expr, values: Mapping[Expr, Expr]) -> Expr:
    return Filled(formula, *(Tuple(*pair) for pair in values.items()))


def power(base: Expr, exponent: Expr) -> Expr:
    """`base^exponent`, unless SymPy would spend long on it or turn a decimal exponent into surds."""
    if exponent is S.One:
        return base
    if base.is_Matrix or exponent.is_Matrix:
        return ARRAY_RULES[Raised](base, exponent)
    if base is S.Exp1:
        return exponential(exponent)
    if (
        isinstance(exponent, Raised)
        and base.is_Rational
        and all(part.is_Integer and part > 1 for part in exponent.args)
    ):
        raise LimitExceeded("this number is too large: an exponent may have at most about 1000 digits")
    if isinstance(base, Raised):
        inner, degree = base.args
        loses_its_sign = degree.is_Integer and degree.is_even and exponent.is_Rational and not exponent.is_Integer
        return power(Abs(inner) if loses_its_sign else inner, degree * exponent)
    if exponent.is_Rational:
        if base is S.Zero and exponent.p < 0:
            raise Undefined("division by zero")
        if exponent is not S.NegativeOne and _too_large(base, exponent):
            return Raised(base, exponent)
    return raised_to(base, exponent)


def quotient(top: Expr, bottom: Expr) -> Expr:
    inverse = power(bottom, S.NegativeOne)
    return top * inverse if _has_matrix((top, inverse)) else multiplied(top, inverse)


def to_whole(rounding: Callable[[Expr], Expr], value: Expr) -> Expr:
    """`floor` or `ceiling`, for which SymPy would work out every digit of a huge number."""
    if value.is_number and not value.is_Number and abs(value.evalf(3)) > 2**EXACT_POWER_BITS:
        raise LimitExceeded("this number is too large: a whole number may have at most about 1000 digits")
    return rounding(value)


def exponential(argument: Expr) -> Expr:
    """`exp(argument)`, with each `k log(b)` in it taken out as `b^k`."""
    if not contains(argument, log):
        return exp_of(argument)
    powers, rest = [], []
    for term in Add.make_args(argument):
        logarithms = [factor for factor in Mul.make_args(term) if contains(factor, log)]
        if len(logarithms) == 1 and isinstance(logarithms[0], log):
            powers.append(power(logarithms[0].args[0], term / logarithms[0]))
        else:
            rest.append(term)
    return multiplied(*powers, exp_of(Add(*rest)))


@lru_cache(maxsize=4096)
def plain(expr: Basic) -> Expr:
    """What a written formula means, as an ordinary expression."""
    if not expr.args or not contains(expr, Inert):
        return expr
    if isinstance(expr, Named | Answered):
        return plain(expr.args[0])
    return rebuilt(expr, [plain(arg) for arg in expr.args])


def substitute(expr: Basic, values: Mapping[Basic, Expr]) -> Expr:
    """A plain expression with symbols or whole subexpressions replaced at once, leaving bound variables alone."""
    return _replaced(expr, values, evaluate=True)


def rewritten(expr: Basic, values: Mapping[Basic, Expr]) -> Expr:
    """Like `substitute`, but written nodes stay as they are."""
    return _replaced(expr, values, evaluate=False)


def folded(expr: Expr) -> Expr:
    """A written formula with the arithmetic on plain numbers done: `θ^(1 - 1)` goes, and `√1` with it."""
    if not isinstance(expr, Terms | Negated | Factors | Fraction | Raised | Root | Exp):
        return expr.func(*map(folded, expr.args)).reduced() if isinstance(expr, Inert) and expr.folds else expr
    args = [folded(arg) for arg in expr.args]
    if not isinstance(expr, Raised | Exp) and all(arg.is_Rational or isinstance(arg, Decimal) for arg in args):
        value = plain(expr.func(*args))
        if (
            value.is_Integer
            and (value >= 0 or isinstance(expr, Negated))
            or value.is_Rational
            and isinstance(expr, Terms)
        ):
            return value
    if isinstance(expr, Factors | Terms):
        idle = (S.One,) if isinstance(expr, Factors) else (S.Zero, Negated(S.Zero))
        return expr.of([arg for arg in args if arg not in idle])
    if isinstance(expr, Raised) and args[1] == 2 and has_a_surd(args[0]):
        return plain(args[0]) ** 2
    if isinstance(expr, Fraction | Raised) and args[1] == 1:
        return args[0]
    if isinstance(expr, Fraction) and getattr(expr.args[1], "folds", False) and args[1].as_numer_denom()[1] != 1:
        return Factors(1 / args[1], args[0])  # B(1, b) is 1/b
    if isinstance(expr, Fraction) and args[1].is_Rational and args[1].p == 1:
        return Factors(S(args[1].q), args[0])
    return S.One if isinstance(expr, Raised) and (args[1] == 0 or args[0] == 1) else expr.func(*args)


def has_vectors(formula: Basic) -> bool:
    """Like `has_arrays`, for a written formula, in which a list counts too."""
    return has_arrays(formula) or contains(formula, Vector)


def has_a_surd(formula: Expr) -> bool:
    """Whether the square root of a number is one of its factors, and no other root is."""
    roots = [part for part in Mul.make_args(plain(formula)) if part.is_Pow and not part.exp.is_Integer]
    return bool(roots) and all(root.base.is_Integer and root.exp is S.Half for root in roots)


def settled(expr: Expr) -> Expr:
    """A written formula with only the case that holds, where a condition is in numbers."""
    if not contains(expr, (Cases, Indicator)):
        return expr
    if isinstance(expr, Cases) and (verdict := plain(expr.args[1])) in (TRUE, FALSE):
        return settled(expr.args[0 if verdict == TRUE else 2])
    if isinstance(expr, Indicator):
        return value if (value := plain(expr)).is_Number else expr
    args = [settled(arg) for arg in expr.args]
    if isinstance(expr, Factors):
        return S.Zero if 0 in args else expr.of([arg for arg in args if arg != 1])
    return expr.of([arg for arg in args if arg != 0]) if isinstance(expr, Terms) else expr.func(*args)


def rebuilt(expr: Basic, args: Sequence[Basic]) -> Expr:
    """The same kind of node on new, plain arguments."""
    if expr.is_Pow:
        return power(*args)
    if type(expr) is Mul:
        return multiplied(*args)
    if isinstance(expr, exp):
        return exponential(args[0])
    node = expr.func(*args)
    return node.reduced() if isinstance(node, Inert) else node


def _replaced(expr: Basic, values: Mapping[Basic, Expr], evaluate: bool) -> Expr:
    if expr in values:
        return values[expr]
    if isinstance(expr, At):
        indices = tuple(plain(_replaced(place, values, evaluate)) for place in expr.indices)
        moved = expr if indices == expr.indices else expr.sample.at(*indices)
        return values.get(moved, moved)
    if not (old := expr.args):
        return expr
    if evaluate and isinstance(expr, Cases):
        # The branch not taken may be undefined at these values.
        condition = _replaced(expr.args[1], values, evaluate)
        if condition in (TRUE, FALSE):
            return _replaced(expr.args[0 if condition == TRUE else 2], values, evaluate)
    if isinstance(expr, Inert) and (bound := expr.bound):
        inner = {name: new for name, new in values.items() if not symbols_of(name) & bound}
        args = [_replaced(expr.args[0], inner, evaluate)]
        args += [arg if arg in bound else _replaced(arg, values, evaluate) for arg in expr.args[1:]]
    else:
        whole = isinstance(expr, Inert) and expr.takes_samples_whole
        args = [arg if whole and isinstance(arg, Element) else _replaced(arg, values, evaluate) for arg in old]
    if all(map(operator.is_, args, old)):
        return expr
    return rebuilt(expr, args) if evaluate else with_arguments(expr, args)


def _too_large(base: Expr, exponent: Rational) -> bool:
    bits = 0
    for factor in Mul.make_args(base):
        number = factor.base if factor.is_Pow else factor
        if number.is_Rational and (abs(number.p) > 1 or number.q > 1):
            bits += number.p.bit_length() + number.q.bit_length()
    surds = exponent.q > 1 and (bits > 128 or exponent.q > 12)
    return bool(bits and (surds or bits * abs(exponent.p) > EXACT_POWER_BITS * exponent.q))


def _has_matrix(args: Sequence[Expr]) -> bool:
    return any(arg.is_Matrix for arg in args)
