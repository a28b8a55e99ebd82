"""The standard moments of a named law, which are quoted for the family and then taken at the law's parameters."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from sympy import Expr, Poly, Rational, S, Symbol, exp, log, pi, sqrt

from symbayes.algebra.calculus import IntegralOf
from symbayes.algebra.conditions import Condition, Equal, Extreme
from symbayes.algebra.nodes import contains, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, MeanOf
from symbayes.algebra.special import Phi
from symbayes.algebra.written import (
    Approximate,
    Dotted,
    Exp,
    Factors,
    Fraction,
    Named,
    Negated,
    Terms,
    filled,
    plain,
    substitute,
)
from symbayes.derive.moments.in_moments import at_given_values, is_number
from symbayes.derive.moments.probabilities import MAX_DEGREE
from symbayes.derive.working.conclusion import exact, is_readable
from symbayes.derive.working.integral_steps import show_value
from symbayes.derive.working.numbers import readable
from symbayes.derive.working.wording import article, described, family_kernel, lead_in
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.families.family import Member
from symbayes.kernels.averages import average
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.inversion import INFINITIES
from symbayes.kernels.products import factors_of
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, TruncatedLaw
from symbayes.model.working import Chain, Sentence, Working

_USUAL = {"mean": "m", "var": "v", "sd": "s", "precision": "tau", "meanlog": "m", "varlog": "v", "sdlog": "s", "p": "q"}
_SPARE = (("a", "b"), ("alpha", "beta"), ("r", "s"), ("c", "d"), ("u", "w"), ("a_tilde", "b_tilde"))


def for_family(member: Member) -> str:
    return f"For {article(member.family.title)} distribution,"


def mean_at_values(law: Law, facts: Facts, otherwise: Expr) -> Expr:
    """A named law's mean, as its family's formula with the numbers in it."""
    if not isinstance(law, MemberLaw) or law.shape or not law.member.family.mean:
        return otherwise
    values = {symbol(name): at_given_values(part, facts) for name, part in law.member.parameters.items()}
    formula = Member(law.member.family, list(values), law.member.form).moment("mean")[0]
    return filled(formula, values) if is_readable(formula) else otherwise


class Standard(NamedTuple):
    """`E[statistic] = formula` throughout a family. `values` are those of the letters that were brought in for it."""

    member: Member
    statistic: Expr
    formula: Expr
    values: dict[Expr, Expr]

    def show(self, work: Working, query: Expr, x: Symbol, values: dict[Expr, Expr]) -> Chain:
        if self.values:
            under = described(self.member)
            rule = Equal(MeanOf(self.statistic, NO_CONDITIONS, x), self.formula)
            opening = Sentence(f"Under {under.template},", under.formulas)
            if Sentence("{}, so", (rule,)) in work.blocks:
                work.say("In the same way,")
            else:
                work.blocks.append(Sentence("Likewise") if opening in work.blocks[-3:] else opening)
                work.say("{}, so", rule)
        else:
            lead_in(work, for_family(self.member))
        return work.chain(query, inline=True).equals(filled(self.formula, values) if values else self.formula)


def is_standard(body: Expr, x: Symbol) -> bool:
    """Whether it is a power, an exponential or a logarithm, of which books list the means."""
    base, exponent = body.as_base_exp()
    if base is S.Exp1:
        return x not in symbols_of(exponent / x)
    powers = body.as_powers_dict()
    if powers.keys() == {x, 1 - x}:  # such as the odds
        return all(power.is_Integer and abs(power) <= 2 for power in powers.values())
    return base in (x, 1 - x) and x not in symbols_of(exponent) or body in (log(x), log(1 - x))


def standard_moment(body: Expr, law: Law, value: Expr, facts: Facts, taken: Collection[str]) -> Standard | None:
    """Found by integrating with letters for the parameters."""
    x, member = law.variable, law.member
    if not isinstance(law, MemberLaw) or member is None or law.traits.is_binary or x not in symbols_of(law.density):
        return None
    if not is_standard(body, x) or not is_closed(value):
        return None
    letters = _letters(member, taken)
    values = {letter: old for letter, old in zip(letters, member.arguments, strict=True) if letter != plain(old)}
    if isinstance(body, exp) and not (rate := body.args[0] / x).is_Symbol and rate != 1:
        t = next(symbol(name) for name in ("t", "u", "k", "t_tilde") if name not in {*taken, *map(str, letters)})
        is_negative = rate.could_extract_minus_sign()
        body = Exp(Negated(Factors(t, x)) if is_negative else Factors(t, x))
        values |= {t: -rate if is_negative else rate}
    general = MemberLaw(x, Member(member.family, letters, member.form))
    known = Facts([*facts.conditions, *general.member.conditions]).within(x, general.support)
    try:
        result = average(factors_of(body, known), general, known)
    except (CannotDerive, DoesNotExist):
        return None
    formula = known.also(*result.provided).tidy(result.value).replace(exp, lambda power: exp(power.expand()))
    if not is_readable(formula) or contains(formula, (Condition, Extreme)):
        return None
    try:
        here = substitute(formula, {letter: plain(old) for letter, old in values.items()})
    except DoesNotExist:  # these parameters are a special case
        return None
    return None if here.has(S.ComplexInfinity, S.NaN) else Standard(general.member, body, formula, values)


def _letters(member: Member, taken: Collection[str]) -> list[Expr]:
    """A parameter that is one letter, or that is zero, stands for itself."""
    given = list(member.parameters.values())
    usual = tuple(_USUAL.get(name, "") for name in member.form.names)
    choices = [usual] if all(usual) else []
    choices += [("mu", "sigma" if "sd" in member.form.names else "w")] if member.family.is_gaussian else []
    spare = [(*pair, f"{pair[0]}_star", f"{pair[1]}_star") for pair in _SPARE]
    names = next((names for names in (*choices, *spare) if not {*names} & {*taken}), spare[-1])
    if all(part.is_Symbol or part == 0 for part in given) and len({*given}) == len(given):
        return given
    return [part if part == 0 else symbol(name) for part, name in zip(given, names, strict=False)]


def show_truncated_polynomial(work: Working, query: Expr, body: Expr, law: Law, facts: Facts) -> bool:
    """Where the kernel, at the given values, is a polynomial that can be integrated by hand."""
    x, data = law.variable, facts.data.without([law.variable])
    if not (isinstance(law, TruncatedLaw) and law.member) or law.is_discrete:
        return False
    ends, parameters = ([data.put_in(plain(it)) for it in its] for its in (law.support[:2], law.member.arguments))
    if not all(end.is_Rational for end in ends) or not all(n.is_Integer and 0 < n <= MAX_DEGREE for n in parameters):
        return False
    kernel = data.put_in(plain(family_kernel(law.member, x)[1]))
    parts = [data.put_in(body) * kernel, kernel]
    if not all(symbols_of(part) == {x} and part.is_polynomial(x) for part in parts):
        return False
    areas = [(area := Poly(part, x).integrate())(ends[1]) - area(ends[0]) for part in parts]
    work.say("The density is the kernel divided by its integral over this range, so")
    chain = work.chain(query).equals(Fraction(*(IntegralOf(part, x, *law.support[:2]) for part in parts)))
    chain.equals(Fraction(*map(readable, areas))).equals(readable(areas[0] / areas[1]))
    return True


def show_memoryless_mean(work: Working, query: Expr, law: Law, value: Expr) -> bool:
    """Of a tail on which the density falls exponentially, so that a shift changes only its constant."""
    x, member, (lower, upper) = law.variable, law.member, law.support[:2]
    if not (isinstance(law, TruncatedLaw) and member) or law.is_discrete or upper is not S.Infinity:
        return False
    base, exponent = plain(family_kernel(member, x)[1]).as_base_exp()
    if base is not S.Exp1 or x in symbols_of(exponent / x) or member.support.lower != 0:
        return False
    work.say(
        "An exponential distribution has no memory, so the excess {} has the original mean:", Terms(x, Negated(lower))
    )
    show_value(work.chain(query, inline=True).equals(Terms(lower, plain(member.moment("mean")[0]))), value)
    return True


def show_truncated_mean(work: Working, query: Expr, law: Law, value: Expr, facts: Facts) -> bool:
    """Of a normal, in numbers, as it is worked out from tables."""
    member = law.member
    if not (isinstance(law, TruncatedLaw) and member and member.family.is_gaussian and is_number(value, facts)):
        return False
    centre, spread = plain(member.moment("mean")[0]), sqrt(plain(member.moment("variance")[0]))
    ends = [
        None if end in INFINITIES else at_given_values((plain(end) - centre) / spread, facts) for end in law.support[:2]
    ]
    low, high = (None if z is None else Named(exp(-(plain(z) ** 2) / 2) / sqrt(2 * pi), "phi", z) for z in ends)
    heights = Terms(low, Negated(high)) if low is not None and high is not None else low or high
    mass = Terms.of([S.One if ends[1] is None else Phi(ends[1]), *([] if ends[0] is None else [Negated(Phi(ends[0]))])])
    if facts.sign(plain(mass) - Rational(1, 10**6)) != 1:  # no table goes that far
        return False
    work.say(
        "Standardise, and let {} and {} be the standard normal density and cdf.",
        *(Named(S.One, f) for f in ("phi", "Phi")),
    )
    work.say("The mean of a truncated normal is")
    scale, ratio = at_given_values(spread, facts), Fraction(heights, mass)
    shift = ratio if plain(scale) == 1 else Dotted(scale, ratio)
    formula = Terms(at_given_values(centre, facts), Negated(shift) if low is None else shift)
    work.chain(query, inline=True).equals(formula).equals(Approximate(exact(value, facts)))
    return True
