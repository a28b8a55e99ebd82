"""The normal approximation at the mode."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.calculus import Computed, DerivativeOf
from symbayes.algebra.kernel import Support
from symbayes.algebra.queries import Conditions, density_of, subject, summary
from symbayes.algebra.written import Exp, Fraction, Named, Negated, plain, substitute
from symbayes.derive.context import Answer, Context, Found, called, saying
from symbayes.derive.intervals.subject import IntervalSubject
from symbayes.derive.points.modes import log_terms, mode
from symbayes.derive.points.smoothness import between_corners, smooth_maximum
from symbayes.derive.working.conclusion import conclude
from symbayes.derive.working.shorthand import Shorthand
from symbayes.derive.working.wording import state_law, weighted_sum
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.families import gaussian_family
from symbayes.families.family import Member
from symbayes.kernels.products import factors_of
from symbayes.kernels.split import split
from symbayes.model.laws import MemberLaw, UnspecifiedLaw
from symbayes.model.working import Explain, Step, Working

_NO_APPROXIMATION = "the normal approximation does not exist"


class Approximation(NamedTuple):
    law: MemberLaw
    explain: Explain


def laplace(quantity: Expr, conditions: Conditions, found: Found, stand_in: Symbol, context: Context) -> Approximation:
    """The law of `stand_in`: normal, with the mode and the curvature of the logarithm of the subject's density."""
    law, x, facts = found.law, found.law.variable, context.facts(conditions)
    if isinstance(law, UnspecifiedLaw):
        raise CannotDerive("the normal approximation needs a formula for the density")
    if law.is_discrete or law.atoms:
        raise DoesNotExist(f"{_NO_APPROXIMATION}: {{}} has no density to differentiate", quantity)
    top = mode(quantity, conditions, found, context.fresh())
    is_symmetric = False
    if isinstance(top.value, Computed):
        about = IntervalSubject(quantity, conditions, found, context)
        if is_symmetric := about.centre is not None and bool(about.shape):
            top = Answer(about.centre, saying("The density is symmetric, and falls on each side of its centre."))
    shorthand = Shorthand([law], {x}, facts)
    short = shorthand.law(law)
    support = Support(plain(short.support.lower), plain(short.support.upper))
    inside = shorthand.facts.within(x, support)
    kernel = split(factors_of(short.density, inside), x, support, inside).kernel
    terms = log_terms(kernel, inside)
    logarithm = weighted_sum(terms)
    whole, hull = shorthand.full(plain(logarithm)), Support(*map(plain, law.support[:2]))
    at = smooth_maximum("the normal approximation", whole, x, top.value, hull, facts, context)
    facts = context.facts(conditions)
    curved = [
        (coefficient, second) for coefficient, key in terms if (second := between_corners(key.diff(x).diff(x))) != 0
    ]
    bend = weighted_sum(curved) if curved else S.Zero
    curvature = facts.tidy(substitute(shorthand.full(plain(bend)), {x: at}))
    if facts.sign(-curvature) in (0, -1):
        raise DoesNotExist(f"{_NO_APPROXIMATION}: the logarithm of the density has no curvature at the mode")
    variance = facts.tidy(-1 / curvature)
    normal = MemberLaw(stand_in, Member(gaussian_family(of_vectors=False), [at, variance]))

    def explain(work: Working) -> None:
        found.explain(work)
        name, within = f"{x.name.partition('^')[0]}_hat", [support.condition(x)]
        work.say("The approximation matches the logarithm of the density to second order at its mode.")
        top.explain(work)
        conclude(
            work,
            summary("mode", subject(quantity, conditions)),
            top._replace(value=at, name=called(name)),
            facts,
            final=False,
        )
        with shorthand.shown(work):
            if isinstance(at, Computed) or is_symmetric:
                work.say("Up to a constant, the logarithm of the density is")
                work.chain(Named(logarithm, "ell", x), where=within).equals(logarithm)
            work.say("The second derivative is")
            work.chain(Named(DerivativeOf(logarithm, x, S(2)), "ell''", x), where=within).equals(bend)
        full = Exp(shorthand.full(plain(logarithm)))
        inner = (law.support.condition(x),)
        work.unprinted.append(Step(density_of(quantity, conditions, x), "∝", full, varying=(x,), where=inner))
        work.say("and its value at the mode gives the variance:")
        second = Named(substitute(shorthand.full(plain(bend)), {x: at}), "ell''", Named(at, name))
        left = Negated(Fraction(S.One, second))
        conclude(work, left, variance, facts, final=False)
        work.say("So, writing {} for the approximation to {},", stand_in, quantity)
        state_law(work, stand_in, conditions, normal)

    return Approximation(normal, explain)
