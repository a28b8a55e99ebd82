"""The normal approximation at the mode."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from sympy import Abs, Add, Expr, S, Tuple, log

from symbayes.algebra.calculus import Computed, DerivativeOf
from symbayes.algebra.conditions import Condition
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import inverse, times
from symbayes.algebra.matrices.entries import cells_of, finished
from symbayes.algebra.matrices.nodes import ArraySymbol, shape_of
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import contains, symbol, symbols_of
from symbayes.algebra.queries import Conditions, density_of, has_parts, parts_in, subject, summary
from symbayes.algebra.written import Exp, Fraction, Named, Negated, filled, plain, substitute
from symbayes.derive.context import Answer, Context, Found, called, nothing_to_show, saying
from symbayes.derive.information.hessians import second_derivatives
from symbayes.derive.intervals.subject import IntervalSubject
from symbayes.derive.laws.array_terms import of_term
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.linear_images import normal_law
from symbayes.derive.points.maxima import mode_of
from symbayes.derive.points.modes import mode
from symbayes.derive.points.smoothness import between_corners, interior_maximum, smooth_maximum
from symbayes.derive.working.conclusion import exact, is_readable
from symbayes.derive.working.in_numbers import go_on_in_numbers, with_numbers
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.numbers import is_awkward
from symbayes.derive.working.peak_steps import log_terms, show_logarithm
from symbayes.derive.working.shorthand import Shorthand
from symbayes.derive.working.wording import hatted, state_law, weighted_sum
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.products import factors_of
from symbayes.kernels.spaces.collect import tidied
from symbayes.kernels.spaces.kernel import Singular, need_definite
from symbayes.kernels.spaces.powers import opened, varying_in, with_exponents_tidied
from symbayes.kernels.split import split
from symbayes.model.facts import Facts
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Explain, Step, Working

_NO_APPROXIMATION = "the normal approximation does not exist"


class Fit(NamedTuple):
    """The mode, and the variance with the working that leads to it."""

    top: Answer
    variance: Expr
    explain: Explain


def laplace(quantity: Expr, conditions: Conditions, found: Found, name: str, context: Context) -> Found:
    """The law of a new variable: normal, with the mode and the curvature of the logarithm of the subject's density."""
    fit = fit_at_mode(quantity, conditions, found, context)
    centre, facts = fit.top.value, context.facts(conditions)
    stand_in = ArraySymbol(name, shape_of(centre)) if centre.is_Matrix else symbol(name)
    law = normal_law(stand_in, centre, fit.variance, facts)

    def explain(work: Working) -> None:
        if not isinstance(found.law.variable, Tuple):
            found.explain(work)
        work.say("The approximation matches the log density to second order at its mode.")
        show_result(work, summary("mode", subject(quantity, conditions)), fit.top, context.facts(conditions))
        fit.explain(work)
        go_on_in_numbers(work, found.law, facts.data)
        work.say("So, writing {} for the approximation to {},", stand_in, quantity)
        state_law(work, stand_in, conditions, law)

    return Found(law, explain)


def fit_at_mode(quantity: Expr, conditions: Conditions, found: Found, context: Context) -> Fit:
    return (_of_several if has_parts(found.law.variable) else _of_number)(quantity, conditions, found, context)


def _of_number(quantity: Expr, conditions: Conditions, found: Found, context: Context) -> Fit:
    law, x, facts = found.law, found.law.variable, context.facts(conditions)
    if isinstance(law, UnspecifiedLaw):
        raise CannotDerive("the normal approximation needs a formula for the density")
    if law.is_discrete or law.atoms:
        raise DoesNotExist(f"{_NO_APPROXIMATION}: {{}} has no density to differentiate", quantity)
    turning = context.fresh()
    top = mode(quantity, conditions, found, turning)
    is_symmetric = False
    if isinstance(top.value, Computed):
        about = IntervalSubject(quantity, conditions, found, context)
        if is_symmetric := about.centre is not None and bool(about.shape):
            top = Answer(about.centre, saying("The density is symmetric, and falls on each side of its centre."))
    shorthand = Shorthand([law], {x}, facts)
    short = shorthand.law(law)
    support = short.support.hull
    inside = shorthand.facts.within(x, support)
    kernel = split(factors_of(short.density, inside), x, support, inside).kernel
    terms = log_terms(kernel, inside)
    logarithm = weighted_sum(terms)
    whole, hull = shorthand.full(plain(logarithm)), Support(*map(plain, law.support[:2]))
    context.provide(turning.provided)  # the slope then changes sign inside the support
    at = smooth_maximum(
        "the normal approximation", whole, x, top.value, hull, facts, turning if turning.provided else context
    )
    facts = context.facts(conditions)
    curved = [
        (coefficient, second) for coefficient, key in terms if (second := between_corners(key.diff(x).diff(x))) != 0
    ]
    bend = weighted_sum(curved) if curved else S.Zero
    curvature = facts.tidy(substitute(shorthand.full(plain(bend)), {x: at}))
    if facts.sign(-curvature) in (0, -1):
        raise DoesNotExist(f"{_NO_APPROXIMATION}: the logarithm of the density has no curvature at the mode")
    variance = facts.tidy(-1 / curvature)
    name, within = hatted(x.name), [support.condition(x)]

    second = Named(substitute(shorthand.full(plain(bend)), {x: at}), "ell''", Named(at, name))

    def explain(work: Working) -> None:
        with shorthand.shown(work, may_be_numbers=True):
            if (isinstance(at, Computed) or is_symmetric) and ("logarithm", x) not in work.stated:
                show_logarithm(work, logarithm, x, within)
            work.say("The second derivative of the log density is")
            work.chain(Named(DerivativeOf(logarithm, x, S(2)), "ell''", x), where=within).equals(bend)
        full = Exp(shorthand.full(plain(logarithm)))
        inner = (law.support.condition(x),)
        work.unprinted.append(Step(density_of(quantity, conditions, x), "∝", full, varying=(x,), where=inner))
        if x in symbols_of(bend) and is_readable(curvature):
            work.say("At the mode this is")
            chain = work.chain(second, inline=True)
            if work.numbers and (number := exact(at, facts)).is_Rational and not is_awkward(number):
                chain.equals(filled(with_numbers(shorthand.full(plain(bend)), work.numbers[1]), {x: number}))
            chain.equals(curvature)
        work.say("so the variance is")

    show = partial(show_result, query=Negated(Fraction(S.One, second)), answer=Answer(variance, explain), facts=facts)
    return Fit(top._replace(value=at, name=called(name)), variance, show)


def _of_several(quantity: Expr, conditions: Conditions, found: Found, context: Context) -> Fit:
    theta, facts = plain(quantity), context.facts(conditions)
    parts = parts_in(theta)
    is_free = isinstance(theta, ArraySymbol) and theta.space == nodes.REAL
    if not (is_free or all(part.is_symbol and not part.is_Matrix for part in parts)):
        raise CannotDerive("laplace takes one number, several numbers in round brackets, or a vector of free entries")
    top = mode_of(quantity, conditions, lambda: found._replace(explain=nothing_to_show), context)
    joint = Joint(parts, conditions, context)
    whole = opened(found.law.density, facts) if joint.latent else [f for t in joint.terms for f in of_term(t, facts)]
    logarithm = Add(
        *(exponent * log(base) for base, exponent in with_exponents_tidied(varying_in(whole, parts), facts))
    )
    second = second_derivatives(logarithm, theta, facts)
    at = dict(zip(parts, [top.value] if is_free else cells_of(top.value), strict=True))
    for part, value in at.items():
        if not part.is_Matrix:
            support = context.model.variables[part].law.support
            at[part] = interior_maximum("the normal approximation", part, value, support, facts, context)
    if logarithm.has(Abs) or contains(logarithm, Condition):
        raise CannotDerive("the normal approximation to several variables needs a density without corners or edges")
    curvature = _tidied(times(S.NegativeOne, substitute(second, at)), context.facts(conditions))
    try:
        context.provide(need_definite(curvature, parts[0], facts))
    except Singular:
        raise DoesNotExist(f"{_NO_APPROXIMATION}: the mode is flat in some direction") from None

    def explain(work: Working) -> None:
        work.say("Up to a constant, the logarithm of the density is")
        work.chain(Named(logarithm, "ell", *parts)).equals(logarithm)
        work.say("The matrix of its second derivatives is {}. At the mode, minus that matrix is", second)
        work.chain(Named(curvature, "H")).equals(curvature)
        work.vouch(summary("curvature", subject(quantity, conditions), at=top.value), "=", curvature)
        work.say("Its inverse is the covariance.")

    return Fit(top, _tidied(inverse(curvature), facts), explain)


def _tidied(matrix: Expr, facts: Facts) -> Expr:
    if not concrete.is_concrete(matrix := finished(matrix)):
        return tidied(matrix, facts)
    return concrete.shaped(matrix.shape, [S.Zero if is_equal(c, S.Zero) else facts.tidy(c) for c in cells_of(matrix)])
