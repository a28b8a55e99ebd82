"""The working of completing a square, in an exponent or in the base of a power."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Add, Expr, Rational, S, Symbol

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import Equal, Indicator
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.rational import cancelled
from symbayes.algebra.samples import Total
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Approximate, Exp, Factors, Fraction, Negated, Raised, Terms, plain, rewritten
from symbayes.derive.working.literals import Literals
from symbayes.derive.working.numbers import is_awkward
from symbayes.derive.working.wording import article, dotted, side_by_side
from symbayes.families.family import Member
from symbayes.kernels.products import Factor, substituted
from symbayes.kernels.split import Splitter, centred, split
from symbayes.model.facts import Facts
from symbayes.model.working import Chain, Working


class Square(NamedTuple):
    """`-precision (x - centre)²/2`, as the working has written it. `weighted` is their product."""

    precision: Expr
    weighted: Expr
    centre: Expr


def complete_square(chain: Chain, factors: list[Factor], kernel: Kernel, literals: Literals) -> Square | None:
    """None if there was one square to begin with."""
    x, facts = kernel.x, literals.facts.within(kernel.x, kernel.support)
    exponents = [exponent for base, exponent in factors if base is S.Exp1]
    sums = {node for e in exponents for node in subexpressions(e) if isinstance(node, Total) and x in symbols_of(node)}
    recentred = {node: about_mean for node in sums if (about_mean := centred(node, x)) is not None}
    if recentred and len(exponents) == sum(not isinstance(base, Indicator) for base, _ in factors):
        offsets = {node: about_mean.as_independent(x, as_Add=True)[1] for node, about_mean in recentred.items()}
        line = dotted([Exp(exponent) for base, exponent in substituted(factors, offsets, facts) if base is S.Exp1])
        chain.proportional(line, "as {}", Equal(*next(iter(recentred.items()))))
    if len(exponents) == 1 and not exponents[0].is_Add and (recentred or _is_a_square(exponents[0], x)):
        return None
    kernels = [split([factor], x, kernel.support, facts).kernel for factor in factors] if literals else [kernel]
    precision, weighted = (
        _added([scale * each.statistics.get(statistic, S.Zero) for each in kernels], literals)
        for scale, statistic in ((-2, x**2), (1, x))
    )
    inside, centre = side_by_side(precision, Raised(x, S(2))), S.Zero
    if weighted != 0:
        linear = Factors(S(2), weighted, x) if literals or weighted.is_Add else 2 * weighted * x
        inside = Terms(inside, Negated(linear))
    chain.proportional(Exp(Negated(Factors(S.Half, inside))), "expand; drop terms free of {}", x)
    if weighted != 0:
        stays_apart = literals or weighted.is_Add and precision.is_Add
        centre = Fraction(weighted, precision) if stays_apart else facts.tidy(weighted / precision)
        completed = Raised(Terms(x, Negated(centre)), S(2))
        chain.proportional(Exp(Negated(side_by_side(S.Half, precision, completed))), "complete the square")
    return Square(*map(literals.restored, (precision, weighted, centre)))


def _added(coefficients: list[Expr], literals: Literals) -> Expr:
    """With typed numbers, each factor's share stays apart, and in the order of the factors."""
    reduced = (min(whole, cancelled(whole), key=size) for whole in coefficients)
    terms = [literals.facts.tidy(term) for whole in reduced for term in Add.make_args(whole.expand()) if term != 0]
    if not literals:
        return Add(*terms)
    written = []
    for term in terms:
        top, bottom = (-term if term.could_extract_minus_sign() else term).as_numer_denom()
        share = top if bottom == 1 else Fraction(top, bottom)
        written.append(Negated(share) if term.could_extract_minus_sign() else share)
    return Terms.of(written)


def read_off(work: Working, square: Square, member: Member) -> None:
    """Names the family, with the parameters in the form that the square has, and then as the law will state them."""
    mean = member.parameters[member.form.names[0]]
    lead = f"This is the kernel of {article(member.family.title)} density with precision"
    if mean in work.typed and _has_letters(square.precision):  # the law is about to repeat the centre
        work.say(lead + " {}.", square.precision)
        return
    for words, written, value in ((lead, square.precision, plain(square.precision)), ("and mean", square.centre, mean)):
        if (
            written == value
            or _has_letters(value)
            and (work.typed.get(value) == written or written is square.precision)
        ):
            work.say(words + (" {}" if words == lead else " {}."), written)
        else:
            work.say(words)
            chain = work.chain(written, inline=True).equals(value)
            if not symbols_of(value):
                chain.then("≈", value)


def keep_typed_square(work: Working, square: Square, member: Member, facts: Facts) -> None:
    """The sums, the mean, and the weights that make it an average; unless the mean has a plainly simpler form."""
    mean = member.parameters[member.form.names[0]]
    is_simple = not _has_letters(square.precision) and not any(map(is_awkward, mean.atoms(Rational)))
    shares = [term.as_coeff_Mul() for term in sorted(Add.make_args(mean), key=lambda term: bool(symbols_of(term)))]
    if is_simple and mean.is_Add and all(0 < c < 1000 and 10 % c.q == 0 for c, _ in shares) and shares[-1][0].q > 2:
        work.keep_typed(mean, Terms(*(side_by_side(Approximate(c), rest) for c, rest in shares)))  # 12.8 + 0.8 y
    if is_simple or symbols_of(square.centre) != symbols_of(mean):
        return
    for total in (square.precision, square.weighted):
        if plain(total).is_Add:
            work.keep_typed(plain(total), total)
    work.keep_typed(mean, square.centre)
    for share in square.precision.args if isinstance(square.precision, Terms) else ():
        weight = Fraction(share, square.precision)
        if not _is_simple(facts.tidy(plain(weight))):
            work.keep_typed(facts.tidy(plain(weight)), weight)


def _has_letters(formula: Expr) -> bool:
    """A fitted parameter is a number, but goes by its letter."""
    return bool(symbols_of(formula)) or contains(formula, Computed)


def _is_simple(formula: Expr) -> bool:
    return all(number.is_Integer and abs(number) < 10 for number in formula.atoms(Rational))


def _is_a_square(exponent: Expr, x: Symbol) -> bool:
    base, power = exponent.as_independent(x, as_Add=False)[1].as_base_exp()
    return bool(power == 2 and base.diff(x) == 1)


def complete_square_in_base(
    chain: Chain, factors: list[Factor], kernel: Kernel, centre: Expr, rest: Expr, names: dict[Expr, Expr], facts: Facts
) -> None:
    """Takes a power of a quadratic to the form `(1 + (x - m)²/c)^-k` of a t kernel."""
    x, exponent = kernel.x, facts.tidy(next(iter(kernel.statistics.values())))
    square = Raised(x if centre == 0 else Terms(x, Negated(rewritten(centre, names))), S(2))
    if len(factors) == 1:
        leading = facts.tidy(Splitter(x, facts).combination(factors[0][0]).get(x**2, S.One))
        least = rewritten(facts.tidy(rest * leading), names)
        completed = Raised(Terms(least, side_by_side(leading, square)), exponent)
        if not factors[0][0].has(plain(square)) or factors[0][0].has(Total):
            chain.proportional(completed, "complete the square in {}", x)
        top, bottom = leading.as_numer_denom()
        ratio = Fraction(side_by_side(top, square), side_by_side(bottom, least))
    else:
        ratio = Fraction(square, rewritten(rest, names))
    chain.proportional(Raised(Terms(S.One, ratio), exponent), "take out a constant factor")
