"""Compiles an expression into a closure over an environment. Other modules add a `rule` for further kinds of node."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from typing import Any

import sympy
from sympy import Add, Basic, Expr, Mul, Pow, Rational, S, Symbol, Tuple

from symbayes.algebra import conditions, special, written
from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.nodes import At, Element, Label, contains, symbols_of
from symbayes.algebra.queries import Ends, Pieces, Query
from symbayes.algebra.samples import Aggregate
from symbayes.errors import CannotDerive, SymbayesError, Undefined
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.evaluate import arithmetic
from symbayes.oracle.evaluate.arithmetic import INF, LARGE, MP, SMALL, Number, Real, converted, narrowed, order

Env = dict[str, Any]
"""A number or label under each symbol's `key`, a `SampleColumn` under each sample's, and the `World` under `WORLD`."""
Formula = Callable[[Env], Any]
Rule = Callable[[Any, Real], Formula]

WORLD = "<world>"
SMOOTH = "<smooth>"  # set while a long sum is taken as an integral, so that a count may lie between whole numbers
_RULES: dict[type, Rule] = {}


def rule(*kinds: type) -> Callable[[Rule], Rule]:
    def register(build: Rule) -> Rule:
        _RULES.update(dict.fromkeys(kinds, build))
        return build

    return register


@lru_cache(maxsize=4096)
def compiled(expr: Basic, real: Real) -> Formula:
    for kind in type(expr).__mro__:
        if kind in _RULES:
            return _worked_out(expr, _RULES[kind](expr, real))
    raise CannotDerive("the checker cannot evaluate {}", expr)


def _worked_out(expr: Basic, formula: Formula) -> Formula:
    """Arithmetic on plain numbers, such as `2 pi`, is done once. What has no value fails only where it is needed."""
    if (
        expr.args
        and not symbols_of(expr)
        and not contains(expr, (Query, Binder, Computed, Aggregate, conditions.InRange))
    ):
        with suppress(ArithmeticError, SymbayesError):
            return constant(formula({}))
    return formula


def key(name: Symbol) -> str:
    """Strings hash much faster than symbols do."""
    if isinstance(name, Element):
        return f"{name.name}[]"
    return f"{name.name}#{name.dummy_index}" if name.is_Dummy else str(name.name)


def member_key(name: Element) -> str:
    """Of the member that a sum over the sample has reached."""
    return f"{name.name}[i]"


@lru_cache(maxsize=4096)
def keys_of(expr: Basic) -> tuple[str, ...]:
    """All that an expression can read from its environment."""
    keys = set()
    for name in symbols_of(expr):
        keys.add(key(name))
        if isinstance(name, At):
            keys.add(f"{name.owner}[]")
        elif isinstance(name, Element):
            keys.add(member_key(name))
    return tuple(sorted(keys))


def parts(expr: Basic, real: Real) -> list[Formula]:
    return [compiled(arg, real) for arg in expr.args]


def function_of(formula: Formula, variable: Symbol, env: Env) -> Callable[[Number], Number]:
    name = key(variable)
    return lambda x: formula({**env, name: x})


def constant(value: Any) -> Formula:
    return lambda env: value


@rule(Symbol)
def _symbol(name: Symbol, real: Real) -> Formula:
    return itemgetter(key(name))


@rule(Element)
def _element(name: Element, real: Real) -> Formula:
    """Outside a sum, the first member stands for any."""
    member, sample = member_key(name), key(name)
    return lambda env: env[member] if member in env else env[sample].rows[0]


@rule(At)
def _item(name: At, real: Real) -> Formula:
    own, sample, position = key(name), f"{name.owner}[]", name.position
    return lambda env: env[own] if own in env else env[sample].member(position)


@rule(sympy.Number, sympy.NumberSymbol)
def _number(number: Basic, real: Real) -> Formula:
    named = {S.Pi: MP.pi, S.Exp1: MP.e, S.EulerGamma: MP.euler, S.Infinity: INF, S.NegativeInfinity: -INF}
    if number is S.NaN:
        raise Undefined("not a number")
    return constant(converted(named.get(number, number), real))


@rule(written.Decimal)
def _decimal(number: written.Decimal, real: Real) -> Formula:
    return compiled(Rational(number.text), real)


@rule(Label)
def _label(label: Label, real: Real) -> Formula:
    return constant(label.text)


@rule(written.Named)
def _named(node: written.Named, real: Real) -> Formula:
    return compiled(node.args[0], real)


@rule(written.Filled)
def _filled(node: written.Filled, real: Real) -> Formula:
    formula = compiled(replaced(node.args[0], node.values), real)
    if not contains(node.args[0], Query):
        return formula
    # A query reads the model's symbols without showing them.
    values = {key(name): compiled(value, real) for name, value in node.values.items() if name.is_symbol}
    return lambda env: formula(env[WORLD].moved(env, {name: value(env) for name, value in values.items()}))


@rule(written.Written)
def _written(node: written.Written, real: Real) -> Formula:
    if (meaning := node.reduced()) is node:
        raise CannotDerive("the checker cannot evaluate {}", node)
    return compiled(meaning, real)


def replaced(expr: Basic, values: Mapping[Basic, Basic]) -> Expr:
    """With the values under a name, which keeps SymPy from working anything out."""
    return written.rewritten(expr, {old: written.Named(new, "") for old, new in values.items()})


@rule(Tuple, Ends, Pieces, Query, written.Vector)
def _several(node: Basic, real: Real) -> Formula:
    entries = parts(node, real)
    return lambda env: tuple(entry(env) for entry in entries)


@rule(Add, written.Terms)
def _sum(node: Basic, real: Real) -> Formula:
    return sum_of(parts(node, real))


def sum_of(terms: list[Formula]) -> Formula:
    if len(terms) < 2:
        return terms[0] if terms else constant(0.0)
    first, rest = sum_of(terms[: len(terms) // 2]), sum_of(terms[len(terms) // 2 :])
    return lambda env: first(env) + rest(env)


@rule(written.Negated)
def _negated(node: Basic, real: Real) -> Formula:
    inner = compiled(node.args[0], real)
    return lambda env: -inner(env)


def _indicators_in(product: Basic) -> Iterator[Basic]:
    for factor in product.args:
        if isinstance(factor, conditions.Indicator):
            yield factor
        elif isinstance(factor, written.Factors):
            yield from _indicators_in(factor)


@rule(Mul, written.Factors)
def _product(node: Basic, real: Real) -> Formula:
    """Where an indicator is 0 the other factors need no value, and `0 log 0` is 0."""
    gates = [compiled(gate, real) for gate in _indicators_in(node)]
    first, *rest = [compiled(arg, real) for arg in node.args if not isinstance(arg, conditions.Indicator)] or gates

    def product(env: Env) -> Number:
        for gate in gates:
            if not gate(env):
                return 0.0
        value = first(env)
        for factor in rest:
            other = factor(env)
            result = value * other
            is_safe = SMALL < abs(result) < LARGE if type(result) is float else result == result
            value = result if is_safe else value and other and MP.mpf(value) * other
        return value

    return product


@rule(written.Fraction)
def _fraction(node: Basic, real: Real) -> Formula:
    top, bottom = parts(node, real)

    def fraction(env: Env) -> Number:
        above, below = top(env), bottom(env)
        value = above / below
        return value if SMALL < abs(value) < LARGE or not above else MP.mpf(above) / below

    return fraction


@rule(Pow, written.Raised, written.Root)
def _power(node: Basic, real: Real) -> Formula:
    degree = S.Half if isinstance(node, written.Root) else node.args[1]
    if degree == -1 and isinstance(node.args[0], GAMMAS):  # which is zero at a pole
        return _gamma_ratio(*gamma_arguments(node.args[0])[::-1], real)
    base, exponent = compiled(node.args[0], real), compiled(degree, real)
    if not (degree.is_Integer and abs(degree) <= 4):
        return lambda env: arithmetic.power(base(env), exponent(env), real)
    times = int(degree)

    def whole_power(env: Env) -> Number:
        value = base(env)
        return (value if 1e-35 < abs(value) < 1e35 or not value else MP.mpf(value)) ** times

    return whole_power


@rule(sympy.exp, written.Exp)
def _exp(node: Basic, real: Real) -> Formula:
    inner = compiled(node.args[0], real)
    return lambda env: arithmetic.exp(inner(env), real)


@rule(sympy.log, written.Log)
def _log(node: Basic, real: Real) -> Formula:
    inner = compiled(node.args[0], real)

    def logarithm(env: Env) -> Number:
        if (value := inner(env)) < 0:
            raise Undefined("the logarithm of a negative number")
        return arithmetic.log(value, real)

    return logarithm


@rule(sympy.Abs, written.Absolute)
def _absolute(node: Basic, real: Real) -> Formula:
    inner = compiled(node.args[0], real)
    return lambda env: abs(inner(env))


@rule(sympy.floor, sympy.ceiling)
def _rounded(node: Basic, real: Real) -> Formula:
    inner, side = compiled(node.args[0], real), 1 if isinstance(node, sympy.floor) else -1

    def rounded(env: Env) -> Number:
        value = inner(env)
        nearest = real(MP.nint(value))
        return nearest - side if order(nearest, value, real) == side else nearest

    return rounded


@rule(sympy.Function)
def _function(node: Basic, real: Real) -> Formula:
    """Such as `cos`, which has the same name in `math` or mpmath."""
    name, arguments = type(node).__name__, parts(node, real)
    function = getattr(math, name, None) if real is float else None
    if (function := function or getattr(MP, name, None)) is None:
        raise CannotDerive("the checker cannot evaluate {}", node)

    def value(env: Env) -> Number:
        numbers = [argument(env) for argument in arguments]
        try:
            found = function(*numbers)
        except ValueError:  # both libraries' word for a point outside the domain
            found = None
        if found is None or found.imag:
            raise Undefined("{} has no real value here", node)
        return converted(found, real)

    return value


def gamma_arguments(node: Basic) -> tuple[list[Basic], list[Basic]]:
    """Of the gamma functions above and below the line."""
    a, b = node.args[0], node.args[-1]
    if isinstance(node, special.BetaFunction):
        return [a, b], [written.Terms(a, b)]
    if isinstance(node, special.Choose):
        return [written.Terms(a, S.One)], [written.Terms(b, S.One), written.Terms(a, written.Negated(b), S.One)]
    return [written.Terms(a, S.One) if isinstance(node, special.Factorial) else a], []


GAMMAS = (special.GammaFunction, special.Factorial, special.BetaFunction, special.Choose)


@rule(*GAMMAS)
def _gammas(node: Basic, real: Real) -> Formula:
    return _gamma_ratio(*gamma_arguments(node), real)


def _gamma_ratio(upper: list[Basic], lower: list[Basic], real: Real) -> Formula:
    above, below = ([compiled(argument, real) for argument in side] for side in (upper, lower))
    return lambda env: arithmetic.gamma_ratio([top(env) for top in above], [bottom(env) for bottom in below], real)


@rule(special.Phi)
def _normal_cdf(node: Basic, real: Real) -> Formula:
    inner = compiled(node.args[0], real)

    def cdf(env: Env) -> Number:
        if (x := inner(env)) > 1e6 or x < -1e6:
            return real(1 if x > 0 else 0)
        return math.erfc(-x / math.sqrt(2)) / 2 if real is float and x > -24 else MP.ncdf(x)

    return cdf


@rule(special.Special)
def _special(node: Basic, real: Real) -> Formula:
    """By the routines that print the answers, so these too are tested against the checker's quadrature."""
    names = [Symbol(f"argument{position}") for position in range(len(node.args))]
    general, arguments = node.func(*names), parts(node, real)

    @lru_cache(maxsize=64)
    def at(*numbers: Number) -> Number:
        value = MP.mpf(evaluate(general, dict(zip(names, numbers, strict=True)), 14 if real is float else 32))
        return narrowed(value) if real is float else value

    return lambda env: at(*(argument(env) for argument in arguments))


@rule(conditions.Relation)
def _relation(node: conditions.Relation, real: Real) -> Formula:
    (left, right), signs = parts(node, real), node.holds_for_signs
    return lambda env: order(left(env), right(env), real) in signs


@rule(conditions.InRange)
def _in_range(node: Basic, real: Real) -> Formula:
    number, lower, upper = parts(node, real)

    def in_range(env: Env) -> bool:
        value = number(env)
        whole = SMOOTH in env or not value % 1 or not order(value, real(MP.nint(value)), real)
        return bool(whole and lower(env) - 1e-9 <= value <= upper(env) + 1e-9)

    return in_range


@rule(conditions.AllOf, conditions.AnyOf)
def _joined(node: Basic, real: Real) -> Formula:
    tests, join = parts(node, real), all if isinstance(node, conditions.AllOf) else any
    return lambda env: join(test(env) for test in tests)


@rule(conditions.Indicator)
def _indicator(node: Basic, real: Real) -> Formula:
    test, one = compiled(node.args[0], real), real(1)
    return lambda env: one if test(env) else 0.0


@rule(conditions.Cases)
def _cases(node: Basic, real: Real) -> Formula:
    then, test, otherwise = parts(node, real)
    return lambda env: then(env) if test(env) else otherwise(env)


@rule(conditions.Extreme, sympy.Max, sympy.Min)
def _extreme(node: Basic, real: Real) -> Formula:
    entries, pick = parts(node, real), max if isinstance(node, conditions.Largest | sympy.Max) else min
    return lambda env: pick(entry(env) for entry in entries)
