"""The end of the working of a full conditional that no family names: a kernel, or a label's probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.conditions import TRUE, Equal, Indicator, InRange
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Index, contains, index, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import ProbabilityOf, density_of
from symbayes.algebra.samples import Plate, ProductOver, Total, index_of, plate_of
from symbayes.algebra.special import BetaFunction, GammaFunction
from symbayes.algebra.written import Dotted, Fraction, Named, Subscripts, Terms, plain, rewritten, substitute
from symbayes.derive.context import Found
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.posterior_steps import (
    Bayes,
    opening,
    show_eliminations,
    show_kernel,
    without_constant_exponents,
)
from symbayes.derive.working.wording import listed, side_by_side, state_law
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import factors_of, product
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, TableLaw
from symbayes.model.working import Working

if TYPE_CHECKING:
    from symbayes.kernels.spaces.integrals import NormalisedArray

_GAMMAS = (BetaFunction, GammaFunction)


def left_open(bayes: Bayes, normalised: Normalised | NormalisedArray, law: Law) -> Found | None:
    """The law with this working, if it is a full conditional in symbols: no table or constant would make it clearer."""
    if not _is_left_open(bayes, law):
        return None
    return cited(bayes.x, bayes.conditions, law, lambda work: _show(work, bayes, normalised))


def _is_left_open(bayes: Bayes, law: Law) -> bool:
    return bayes.conditions.are_the_others and is_in_symbols(law, bayes.facts.data.without([bayes.x]))


def is_in_symbols(law: Law, data: Data) -> bool:
    formulas = data.put_in(plain(Tuple(law.density, *(mass for _, mass in law.atoms))))
    names = symbols_of(formulas) - {law.variable}
    return any(type(name) is not Index and getattr(name, "sample", name) not in data.symbols for name in names)


def by_values(bayes: Bayes, weights: Sequence[tuple[Expr, Expr]], law: Law) -> Found | None:
    """Likewise, for a few values, each with the product of the factors there."""
    x, conditions = bayes.x, bayes.conditions
    if not _is_left_open(bayes, law):
        return None

    def explain(work: Working) -> None:
        if bayes.eliminations:
            show_eliminations(work, bayes, TRUE)
        else:
            work.say(opening(work, bayes), x)
            labels = side_by_side(*dict.fromkeys(term.label for term in bayes.terms))
            work.chain(density_of(x, conditions), varying=[x]).proportional(labels)
        letter, points = _unused("qrsu", bayes), [point for point, _ in weights]
        values = _in_lowest_terms([weight for _, weight in weights], bayes.facts)
        names = [Named(value, letter, Subscripts(point)) for point, value in zip(points, values, strict=True)]
        work.say(f"At {listed(len(points))} this is proportional to", Equal(x, points[0]), *points[1:])
        for name in names:
            work.chain(name).equals(name.args[0])
        work.say("Dividing by their sum,")
        shares = [Fraction(name, Terms(*names)) for name in names]
        if law.member:
            state_law(work, x, conditions, MemberLaw(x, law.member.mapped(lambda _: shares[1])))
        else:
            state_law(work, x, conditions, TableLaw(x, list(zip(points, shares, strict=True))))

    return cited(x, conditions, law, explain)


def _in_lowest_terms(weights: list[Expr], facts: Facts) -> list[Expr]:
    """Without the factors that all share, or what the gamma functions of a collapsed conditional have in common."""
    parts = [factors_of(_without_powers_of_zero(facts.tidy(weight)), facts) for weight in weights]
    gammas = [product(f for f in factors if contains(f[0], _GAMMAS)) for factors in parts]
    ratios = [facts.tidy(each / gammas[0]) for each in gammas]
    if not any(contains(ratio, _GAMMAS) for ratio in ratios):
        below = Mul(*{factor for ratio in ratios for factor in Mul.make_args(ratio.as_numer_denom()[1])})
        parts = [
            [*factors_of(ratio * below, facts), *(f for f in factors if not contains(f[0], _GAMMAS))]
            for ratio, factors in zip(ratios, parts, strict=True)
        ]
    shared = [factor for factor in parts[0] if all(factor in others for others in parts) and facts.sign(factor[0]) == 1]
    return [product(factor for factor in factors if factor not in shared) for factors in parts]


def _without_powers_of_zero(weight: Expr) -> Expr:
    """`0^y` says that `y` is 0."""
    for factor in Mul.make_args(weight):
        if factor.is_Pow and factor.base == 0 and factor.exp.is_Symbol:
            return Indicator(Equal(factor.exp, S.Zero)) * substitute(weight, {factor.exp: S.Zero})
    return weight


def _show(work: Working, bayes: Bayes, normalised: Normalised | NormalisedArray) -> None:
    x, support = bayes.x, normalised.support
    chain, factors = show_kernel(work, bayes, normalised)
    kernel = product(without_constant_exponents(normalised.varying, [x]))
    is_finite = support.discrete and support.is_bounded
    if is_finite and isinstance(x, At):
        _show_label(work, bayes, support, _under_one_sign(kernel))
        return
    if product(factors) != kernel or isinstance(chain.last, Dotted):
        chain.proportional(kernel, "collect factors")
    if is_finite:
        work.say("Dividing this by its sum over the values of {} gives their probabilities.", x)
    else:
        work.say("We find no standard family with this kernel, so it is left as it is.")


def _show_label(work: Working, bayes: Bayes, support: Support, kernel: Expr) -> None:
    x, first = bayes.x, _unused("kljc", bayes)
    value, running = symbol(first), index(_unused("lrsu", bayes, first))
    inside = InRange(value, support.lower, support.upper)
    total = Total(rewritten(kernel, {x: running}), plate_of(running, support.lower, support.upper))
    work.say("Dividing by the sum over the values of {} gives, for {},", x, inside)
    last = work.chain(ProbabilityOf(Equal(x, value), bayes.conditions, x), where=[inside])
    last.equals(Fraction(rewritten(kernel, {x: value}), total))


def _under_one_sign(kernel: Expr) -> Expr:
    """With the products over one plate as one."""
    bodies: dict[Expr, Expr] = {}
    products = [factor for factor in Mul.make_args(kernel) if isinstance(factor, ProductOver)]
    for factor in products:
        bodies[factor.plate] = bodies.get(factor.plate, S.One) * factor.body
    return kernel / Mul(*products) * Mul(*(ProductOver(body, plate) for plate, body in bodies.items()))


def _unused(letters: str, bayes: Bayes, *others: str) -> str:
    formulas = Tuple(*(term.whole_written for term in bayes.terms), *bayes.conditions.observed)
    bound: set[Symbol] = {index_of(node) for node in subexpressions(formulas) if isinstance(node, Plate)}
    taken = {*others, *(name.name.partition("[")[0].rstrip("0123456789") for name in symbols_of(formulas) | bound)}
    return next((letter for letter in letters if letter not in taken), f"{letters[0]}_prime")
