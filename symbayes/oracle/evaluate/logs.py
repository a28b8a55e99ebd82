"""The logarithm of a product as a list of terms, so that a likelihood of 10^9 trials is never multiplied out."""

from __future__ import annotations

from functools import lru_cache

import sympy
from sympy import Basic, Expr, S

from symbayes.algebra import written
from symbayes.algebra.conditions import Indicator, conjuncts
from symbayes.algebra.nodes import Inert, contains
from symbayes.algebra.samples import ProductOver, Total
from symbayes.algebra.special import GammaFunction
from symbayes.algebra.written import Factors, Negated
from symbayes.oracle.evaluate import arithmetic
from symbayes.oracle.evaluate.arithmetic import Real
from symbayes.oracle.evaluate.formulas import GAMMAS, Formula, compiled, gamma_arguments, rule


class LogOf(Inert):
    """The logarithm of the absolute value."""


class LogGamma(Inert):
    pass


@lru_cache(maxsize=4096)
def log_terms(expr: Basic) -> tuple[Expr, ...]:
    """They add up to the logarithm of the absolute value."""
    if expr is S.One or expr is S.NegativeOne:
        return ()
    if expr.is_Mul or isinstance(expr, Factors):
        return tuple(term for factor in expr.args for term in log_terms(factor))
    if isinstance(expr, written.Fraction):
        return (*log_terms(expr.args[0]), *map(Negated, log_terms(expr.args[1])))
    if expr.is_Pow or isinstance(expr, written.Raised | written.Root):
        exponent = expr.args[1] if len(expr.args) == 2 else S.Half
        return tuple(Factors(exponent, term) for term in log_terms(expr.args[0]))
    if isinstance(expr, sympy.exp | written.Exp):
        return addends(expr.args[0])
    if isinstance(expr, Negated | written.Named | written.Absolute):
        return log_terms(expr.args[0])
    if isinstance(expr, GAMMAS):
        above, below = gamma_arguments(expr)
        return (*map(LogGamma, above), *(Negated(LogGamma(argument)) for argument in below))
    if isinstance(expr, ProductOver):
        return tuple(Total(term, expr.size) for term in log_terms(expr.body))
    if isinstance(expr, Indicator):
        return tuple(LogOf(Indicator(part)) for part in conjuncts(expr.args[0]))
    return (LogOf(expr),)


def addends(expr: Basic) -> tuple[Expr, ...]:
    return tuple(expr.args) if expr.is_Add or isinstance(expr, written.Terms) else (expr,)


def with_logs_spread(expr: Basic) -> Expr:
    """With each logarithm of a product as a sum, so that `Σ log(θ x)` is known once `Σ log x` is."""
    if isinstance(expr, sympy.log | written.Log | LogOf):
        return written.Terms(S.Zero, *log_terms(expr.args[0]))
    if contains(expr, (sympy.log, written.Log)) and not isinstance(expr, Indicator):
        return expr.func(*map(with_logs_spread, expr.args))
    return expr


def in_public_terms(expr: Basic) -> Expr:
    """For code outside the checker. What stands under these logarithms is positive."""
    if isinstance(expr, LogOf | LogGamma):
        return sympy.log(expr.args[0] if isinstance(expr, LogOf) else GammaFunction(expr.args[0]))
    return expr.func(*map(in_public_terms, expr.args)) if contains(expr, (LogOf, LogGamma)) else expr


@rule(LogOf, LogGamma)
def _logarithm(node: Basic, real: Real) -> Formula:
    inner, function = compiled(node.args[0], real), arithmetic.log if isinstance(node, LogOf) else arithmetic.log_gamma
    return lambda env: function(inner(env), real)
