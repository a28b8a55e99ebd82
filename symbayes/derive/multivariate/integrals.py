"""Integrates one variable out of a product, by recognising its kernel, and shows how."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.nodes import ArraySymbol, VolumeIntegral
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.written import Dotted, Exp, Factors, Negated, plain
from symbayes.derive.working.array_steps import show_square, show_square_in_exponent
from symbayes.derive.working.wording import article, described, sum_of
from symbayes.errors import CannotDerive
from symbayes.families.family import Member
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import Factor, depends, factors_of, inverse, merged, partitioned
from symbayes.kernels.spaces.collect import Recognised, recognised
from symbayes.kernels.spaces.kernel import Completed
from symbayes.kernels.spaces.powers import closed, opened, shown, summands, varying_in, with_exponents_tidied
from symbayes.model.facts import Facts
from symbayes.model.working import Chain, Sentence, Working


class Removed(NamedTuple):
    """`outside` times the integral of `inside` over `x`, which is `value`."""

    x: Symbol
    support: Support
    outside: list[Factor]
    inside: list[Factor]
    value: list[Factor]
    provided: list[Expr]
    member: Member | None
    square: Completed | None = None

    @property
    def factors(self) -> list[Factor]:
        return merged([*self.outside, *self.value])

    def integral_of(self, body: Expr) -> Expr:
        return integral(body, self.x, self.support)


def integral(body: Expr, x: Symbol, support: Support) -> Expr:
    if isinstance(x, ArraySymbol):
        return VolumeIntegral(body, x)
    return support.integral(body, x)


def integrated(
    factors: Sequence[Factor],
    x: Symbol,
    facts: Facts,
    unknown: Collection[Symbol] = (),
    support: Support | None = None,
    mark: str = "n",
) -> Removed:
    """`unknown` are the variables that are left. A number needs its `support`."""
    if not isinstance(x, ArraySymbol):
        assert support is not None
        outside = [
            (b, e if b is not S.Exp1 else _terms(e, x, False))
            for b, e in merged(factors)
            if b is S.Exp1 or not depends((b, e), x)
        ]
        inside = with_exponents_tidied(varying_in(factors, [x]), facts)
        result = integrate(inside, x, support, facts)
        value = [
            f for base, exponent in result.factors for f in factors_of(facts.tidy(base), facts, facts.tidy(exponent))
        ]
        return Removed(
            x, support, merged(outside), inside, value, result.provided, result.found and result.found.member
        )
    found = recognised(factors, x, facts, unknown, mark=mark) if x.space != nodes.COUNTS else None
    if found is None:
        kernel = shown(varying_in(factors, [x]))
        raise CannotDerive("{} cannot be integrated out: {} is not recognised as the kernel of a family", x, kernel)
    constant = partitioned(opened(found.member.density(x), facts.also(*found.provided)), x)[0]
    collected = found.collected
    return Removed(
        x,
        Support(),
        collected.constant,
        collected.varying,
        inverse(constant),
        found.provided,
        found.member,
        collected.square,
    )


def show_completion(work: Working, square: Completed) -> None:
    """The identity that completes the square, on its own."""
    if not square.is_trivial:
        work.say("In the exponent, {} appears in", square.x)
        show_square(work.chain(sum_of(square.terms)), square)


def show_removal(
    work: Working, start: Expr, step: Removed, left: Sequence[Symbol], facts: Facts, exact: bool = False
) -> Chain:
    """From `start`, the density of the variables that are `left`, to its kernel; or with `exact`, to its value."""
    if step.square:
        show_completion(work, step.square)
    if step.member:
        name = named(step.member)
        work.say(f"As a function of {{}}, the integrand is the kernel of {name.template}.", step.x, *name.formulas)
        work.say("Its integral is the reciprocal of that density's constant, so")
    else:
        work.say("Integrating out {},", step.x)

    def kept(factors: Sequence[Factor]) -> list[Factor]:
        return with_exponents_tidied(factors if exact else varying_in(factors, left), facts)

    relation, outside = "=" if exact else "∝", kept(step.outside)
    chain = work.chain(start, varying=() if exact else left)
    inner = step.integral_of(shown(step.inside))
    chain.then(relation, Factors(shown(outside), inner) if outside else inner)
    if outside and kept(step.value):
        chain.then(relation, Dotted(shown(outside), shown(kept(step.value))))
    chain.then(relation, shown(kept(step.factors)))
    return chain


def show_kernel(work: Working, chain: Chain, found: Recognised, facts: Facts) -> None:
    """Carries a product on to the kernel, and names it."""
    collected, square = found.collected, found.collected.square
    if square and "square" in collected.kernel.statistics:
        show_square_in_exponent(chain, square, lambda inside: Exp(Negated(Factors(square.scale / 2, inside))))
    else:
        kernel = shown(collected.varying)
        reason = "collect exponents"
        if collected.kernel.x.space == nodes.DEFINITE and contains(plain(chain.last), nodes.Inner):
            reason = "a quadratic form is a trace; collect"
        elif square:
            reason = "matrix determinant lemma" if contains(chain.last, nodes.Det) else "take out the constant"
        if plain(kernel) != plain(chain.last) or isinstance(chain.last, Dotted):
            chain.proportional(kernel, reason)
    name = named(found.member)
    work.say(f"This is the kernel of {name.template}.", *name.formulas)


def named(member: Member) -> Sentence:
    """`a Wishart density with {} degrees of freedom and scale {}`."""
    if len(member.arguments) == 1 and member.arguments[0].is_Matrix:
        return Sentence(f"{article(member.family.title)} density with parameter {{}}", member.arguments)
    name = described(member)
    return name._replace(template=name.template.replace(" cov ", " covariance "))


def value_of(factors: Sequence[Factor], facts: Facts) -> Expr:
    return closed(with_exponents_tidied(factors, facts))


def _terms(exponent: Expr, x: Symbol, varying: bool) -> Expr:
    return sum((term for term in summands(exponent) if (x in symbols_of(term)) == varying), S.Zero)
