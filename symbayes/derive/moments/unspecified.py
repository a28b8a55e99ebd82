"""Expectations under `any`, where all that can be used is linearity and the cdf."""

from __future__ import annotations

from sympy import Add, Expr, Mul, S, Symbol

from symbayes.algebra.calculus import IntegralOf
from symbayes.algebra.conditions import Indicator
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import CdfOf, DensityOf, MeanOf, cdf_of
from symbayes.algebra.written import Factors, plain, substitute
from symbayes.derive.context import Answer
from symbayes.kernels.products import Factor, factors_of, indicator, partitioned, product
from symbayes.kernels.regions import branches, regions
from symbayes.kernels.split import Splitter
from symbayes.model.facts import Facts
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Working


def unspecified_mean(query: Expr, g: Expr, body: Expr, law: UnspecifiedLaw, facts: Facts) -> Answer:
    """In terms of `E[statistic]` over the whole support, and of `F` and integrals against `f` over parts of it."""
    x = law.variable
    facts = facts.within(x, law.support)
    value = Add(*(_over(part, support, law, facts) for part, support in smooth_pieces(body, law, facts)))

    def explain(work: Working) -> None:
        if value != query:
            chain = work.chain(query)
            if value.has(IntegralOf):
                chain.equals(IntegralOf(Factors(g, law.density), x, *law.support[:2]))
            how = (
                "split where it changes form"
                if value.has(IntegralOf)
                else ("by linearity" if not value.has(CdfOf) else "")
            )
            chain.equals(value, how)

    return Answer(value, explain)


def unspecified_integral(integrand: Expr, x: Symbol, support: Support, law: UnspecifiedLaw, facts: Facts) -> Expr:
    """An integral against `f` that the user wrote, in the form that expectations take, so that the two can meet."""
    renamed = substitute(integrand, {x: law.variable})
    body = facts.tidy(renamed / law.density)
    if contains(body, DensityOf) or x != law.variable and law.variable in symbols_of(integrand):
        return IntegralOf(integrand, x, support.lower, support.upper)
    pieces = smooth_pieces(
        body * product(indicator(support.condition(law.variable))), law, facts.within(law.variable, law.support)
    )
    return Add(*(_over(part, where, law, facts) for part, where in pieces))


def smooth_pieces(body: Expr, law: UnspecifiedLaw, facts: Facts) -> list[tuple[Expr, Support]]:
    """The function as a sum of smooth ones, each on an interval of the support."""
    x = law.variable
    waiting, pieces = [factors_of(body, facts)], []
    while waiting:
        factors = waiting.pop()
        if (halves := branches(factors, x, facts)) is not None:
            waiting += reversed(halves)
        elif product(factors) != 0:
            for region in regions(factors, x, law.support, facts):
                pieces.append((product(region.factors) * Mul(*map(Indicator, region.conditions)), region.support))
    return pieces


def _over(body: Expr, support: Support, law: UnspecifiedLaw, facts: Facts) -> Expr:
    x, conditions = law.variable, law.conditions
    if support == law.support:
        terms = linear_terms(body, x, facts)
        centre = {} if law.centre is None else {x: plain(law.centre)}
        return Add(
            *(c * (S.One if key == 1 else centre.get(key, MeanOf(key, conditions, x))) for key, c in terms.items())
        )
    constant, varying = (product(part) for part in partitioned(factors_of(body, facts), x))
    if varying != 1:
        return constant * IntegralOf(varying * law.density, x, support.lower, support.upper)
    top = S.One if support.upper == law.support.upper else cdf_of(x, conditions, support.upper)
    return constant * (top if support.lower == law.support.lower else top - cdf_of(x, conditions, support.lower))


def linear_terms(body: Expr, x: Symbol, facts: Facts) -> dict[Expr, Expr]:
    """Functions of the variable alone, with their coefficients: `exp(c (t - x))` is `exp(c t)` times `exp(-c x)`."""
    splitter = Splitter(x, facts)
    terms: dict[Expr, Expr] = {}
    for key, coefficient in splitter.combination(body).items():
        constant, varying = partitioned(_exponents_split(factors_of(plain(key), facts), splitter), x)
        statistic = product(varying)
        terms[statistic] = terms.get(statistic, S.Zero) + coefficient * product(constant)
    return terms


def _exponents_split(factors: list[Factor], splitter: Splitter) -> list[Factor]:
    result = []
    for base, exponent in factors:
        terms = splitter.combination(exponent) if not splitter.varies(base) else {S.One: exponent}
        result += [(base, plain(key) * coefficient) for key, coefficient in terms.items()]
    return result
