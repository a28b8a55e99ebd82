"""Our expressions as ordinary SymPy ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import sympy
from sympy import Basic, Dummy, Expr, IndexedBase, Piecewise, Symbol, UnevaluatedExpr, erf, gamma, sqrt

from symbayes.algebra import calculus, conditions, samples, special
from symbayes.algebra.nodes import EACH, At, Element, Inert, Label, OfArrays
from symbayes.algebra.operations import exp_of, multiplied, raised_to
from symbayes.algebra.queries import ClosedEnds, Ends, Pieces
from symbayes.algebra.written import Raised, plain, rewritten, substitute
from symbayes.model.relevance import every_node

_LARGEST_EXPANDED = 300  # SymPy multiplies out the gamma function of a whole number


class _NoClosedForm(Exception):
    """The expression holds a number that only a search gives, or a node that SymPy has no word for."""


def _held(function: Callable[..., Expr]) -> Callable[..., Expr]:
    def build(*args: Expr) -> Expr:
        return function(*args, evaluate=not any(arg.is_Rational and abs(arg) > _LARGEST_EXPANDED for arg in args))

    return build


def _student_cdf(x: Expr, df: Expr) -> Expr:
    return (1 + sympy.sign(x) * sympy.betainc_regularized(sympy.S.Half, df / 2, 0, x**2 / (df + x**2))) / 2


_NODES: dict[type, Callable[..., Any]] = {
    sympy.Mul: multiplied,
    sympy.Pow: raised_to,
    sympy.exp: exp_of,
    special.GammaFunction: _held(gamma),
    special.Factorial: _held(sympy.factorial),
    special.BetaFunction: _held(sympy.beta),
    special.Choose: _held(sympy.binomial),
    special.Polygamma: _held(sympy.polygamma),
    special.Phi: lambda x: (1 + erf(x / sqrt(2))) / 2,
    special.PhiInverse: lambda p: sqrt(2) * sympy.erfinv(2 * p - 1),
    special.BesselI: sympy.besseli,
    special.BesselK: sympy.besselk,
    special.LowerGamma: lambda a, x: _held(sympy.lowergamma)(a, x) / _held(gamma)(a),
    special.UpperGamma: lambda a, x: _held(sympy.uppergamma)(a, x) / _held(gamma)(a),
    special.IncompleteBeta: lambda x, a, b: sympy.betainc_regularized(a, b, 0, x),
    special.StudentCdf: _student_cdf,
    Raised: lambda base, exponent: UnevaluatedExpr(sympy.Pow(base, exponent, evaluate=False)),
    calculus.IntegralOf: lambda body, *limits: sympy.Integral(body, limits),
    calculus.SumOf: lambda body, *limits: sympy.Sum(body, limits),
    calculus.LimitOf: sympy.Limit,
    calculus.DerivativeOf: lambda body, *by: sympy.Derivative(body, by),
    conditions.Less: sympy.Lt,
    conditions.AtMost: sympy.Le,
    conditions.Greater: sympy.Gt,
    conditions.AtLeast: sympy.Ge,
    conditions.Equal: sympy.Eq,
    conditions.Unequal: sympy.Ne,
    conditions.InRange: lambda x, lower, upper: sympy.And(sympy.Eq(x, sympy.floor(x)), lower <= x, x <= upper),
    conditions.AllOf: sympy.And,
    conditions.AnyOf: sympy.Or,
    conditions.Indicator: lambda condition: Piecewise((1, condition), (0, True)),
    conditions.Cases: lambda then, condition, otherwise: Piecewise((then, condition), (otherwise, True)),
    conditions.Largest: sympy.Max,
    conditions.Least: sympy.Min,
    Ends: sympy.Tuple,
    ClosedEnds: sympy.Tuple,
    Pieces: sympy.Tuple,
}


def to_sympy(expr: Expr, own_symbols: Mapping[str, Symbol]) -> Expr | None:
    """Symbols are plain ones, as `sympy.symbols` makes them, or the caller's own. A sample `x` is `x[i]`."""
    try:
        return _converted(plain(expr), own_symbols, Symbol("i"))
    except _NoClosedForm:
        return None


def _converted(expr: Basic, own: Mapping[str, Symbol], index: Symbol) -> Any:
    if isinstance(expr, OfArrays):
        from symbayes.problem.python.array_exporting import exported

        if (array := exported(expr, lambda part: _converted(part, own, index))) is None:
            raise _NoClosedForm
        return array
    if isinstance(expr, Element | At):
        return IndexedBase(expr.sample.name)[tuple(_converted(place, own, index) for place in expr.indices)]
    if expr == EACH:
        return index
    if isinstance(expr, calculus.Binder) and isinstance(expr.variable, At | Element):
        letter = Dummy("k" if isinstance(expr, calculus.SumOf) else expr.variable.sample.name)
        return _converted(expr.func(substitute(expr.body, {expr.variable: letter}), letter, *expr.args[2:]), own, index)
    if isinstance(expr, Dummy):
        return expr
    if isinstance(expr, Symbol):
        root, square, _ = expr.name.partition("^")
        name = own.get(root) or Symbol(root)
        return name**2 if square else name
    if isinstance(expr, Label):
        return Symbol(expr.text)
    if isinstance(expr, samples.Aggregate):
        return _statistic(expr, own, index)
    if isinstance(expr, sympy.MatrixBase):
        return expr.applyfunc(lambda entry: _converted(entry, own, index))
    if isinstance(expr, Inert) and type(expr) not in _NODES:
        raise _NoClosedForm
    args = [_converted(arg, own, index) for arg in expr.args]
    return _NODES.get(type(expr), expr.func)(*args) if args or isinstance(expr, Inert) else expr


def _statistic(node: samples.Aggregate, own: Mapping[str, Symbol], index: Symbol) -> Expr:
    if isinstance(node, samples.Mean | samples.SampleVariance):
        return _converted(samples.in_totals(node), own, index)
    if not isinstance(node, samples.Total | samples.ProductOver):
        name = "min" if isinstance(node, samples.SampleMin) else "max"
        return sympy.Function(name)(_converted(node.body, own, index))
    kind = sympy.Sum if isinstance(node, samples.Total) else sympy.Product
    ends = [_converted(end, own, index) for end in samples.ends_of(node.plate)]
    position = samples.index_of(node.plate)
    others = (name for name in every_node(node.body) if name.is_symbol and name != position)
    if position == EACH:
        letter = index = Dummy("i") if any(name.name == index.name for name in others) else index
        return kind(_converted(node.body, own, index), (letter, *ends))
    is_taken = any(name.name == position.name for name in others)
    is_taken |= position.name == index.name and bool(samples.loose_elements(node.body))
    letter = Dummy(position.name) if is_taken else position
    body = _converted(rewritten(node.body, {position: letter}), own, index)
    return kind(body, (_converted(letter, own, index), *ends))
