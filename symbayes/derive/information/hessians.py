"""The matrix of second derivatives of a log density, in a vector or in several numbers, and its mean."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from sympy import Add, Dummy, Expr, S, Symbol, log

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import is_listable, times
from symbayes.algebra.matrices.entries import cells_of, in_entries, stacked
from symbayes.algebra.matrices.polynomials import NotPolynomial, quadratic_in
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.queries import MeanOf, VarianceOf, parts_in
from symbayes.algebra.written import Named, plain, substitute
from symbayes.derive.laws.array_terms import written_density
from symbayes.derive.moments.array_logs import spelled_out
from symbayes.derive.moments.quadratics import mean_of_quadratic
from symbayes.errors import CannotDerive
from symbayes.kernels.averages import average
from symbayes.kernels.products import factors_of
from symbayes.kernels.regions import switches
from symbayes.kernels.spaces.collect import tidied
from symbayes.kernels.spaces.powers import opened, varying_in
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Explain, Working


def by_second_derivatives(law: Law, own: Symbol, theta: Expr, facts: Facts, name: str) -> tuple[Expr, Explain]:
    """The information in one observation. The working writes `own` for the law's variable."""
    x, names = law.variable, symbols_of(theta)
    if getattr(theta, "space", nodes.REAL) != nodes.REAL or any(n.is_Matrix for n in names - {theta}):
        raise CannotDerive("the information matrix is about a vector whose entries are free, or about several numbers")
    factors = varying_in(opened(written_density(law), facts), names)
    logarithm = Add(*(term for base, exponent in factors for term in spelled_out(exponent * log(base), x)))
    if law.atoms and not law.member or any(True for part in names for _ in switches(logarithm, part)):
        raise CannotDerive("the information about {} needs a density without corners or point masses", theta)
    second = second_derivatives(logarithm, theta, facts)
    mean = second_derivatives(logarithm, theta, facts, lambda g: _mean(g, law, facts))
    each = tidied(times(S.NegativeOne, mean), facts)

    def explain(work: Working) -> None:
        written = substitute(logarithm, {x: own})
        work.chain(Named(written, "ell", *parts_in(theta))).equals(written)
        words = "The matrix of its second derivatives is {}." if each.is_Matrix else "Its second derivative is {}."
        work.say(words, substitute(second, {x: own}))
        work.say("The information is minus the mean of that over {}:", own)
        work.chain(Named(each, name, *parts_in(theta))).equals(each)

    return each, explain


def second_derivatives(logarithm: Expr, theta: Expr, facts: Facts, mean: Callable[[Expr], Expr] = lambda g: g) -> Expr:
    """`mean` is applied to the whole matrix where that has a formula, and else to each entry."""
    if theta.is_Matrix:
        try:
            return mean(times(S(2), quadratic_in(logarithm, theta).second))
        except NotPolynomial:
            if not is_listable(theta):
                raise CannotDerive("the information about {} needs its length as a number", theta) from None
    names = symbols_of(theta)
    letters = {cell: Dummy(real=True) for cell in (cells_of(theta) if theta.is_Matrix else parts_in(theta))}
    spelled = substitute(in_entries(logarithm, lambda node: bool(symbols_of(node) & names)), letters)
    opaque = {node: Dummy(real=True) for node in subexpressions(spelled) if isinstance(node, nodes.Scalar)}
    if any(symbols_of(node) & {*letters.values(), *names} for node in opaque):
        raise CannotDerive("the information about {} needs the sizes of the matrices as numbers", theta)
    spelled, back = spelled.xreplace(opaque), {letter: part for part, letter in (*letters.items(), *opaque.items())}

    def bend(a: Symbol, b: Symbol) -> Expr:
        cell = Add(*(facts.tidy(substitute(term.diff(a).diff(b), back)) for term in Add.make_args(spelled)))
        return facts.tidy(averaged) if (averaged := mean(cell)) != cell else cell

    rows = [[bend(a, b) for b in letters.values()] for a in letters.values()]
    return rows[0][0] if len(rows) == 1 else stacked([stacked(row) for row in rows])


def _mean(g: Expr, law: Law, facts: Facts) -> Expr:
    x = law.variable
    if x not in symbols_of(g):
        return facts.tidy(g) if not g.is_Matrix else g
    if not x.is_Matrix and not g.is_Matrix:
        return Add(*(average(factors_of(term, facts), law, facts).value for term in Add.make_args(g)))
    if x.is_Matrix and x.space != nodes.DEFINITE and law.member:
        declared: dict[type, list[Expr]] = {
            MeanOf: law.member.moment("mean"),
            VarianceOf: law.member.moment("variance"),
        }
        if all(len(moment) == 1 for moment in declared.values()):  # they exist with no further condition
            with suppress(NotPolynomial):
                return mean_of_quadratic(g, x, lambda kind: plain(declared[kind][0]))[0]
    raise CannotDerive("no formula is found for the mean of {} over {}", g, x)
