"""Verdicts on `S ~ Family`. A refutation takes a support or a shape that differs, not just a kernel unrecognised."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

from sympy import Expr, Rational, S, Symbol, Tuple

from symbayes.algebra.calculus import Values
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.rational import Ring
from symbayes.algebra.written import Log, plain, substitute
from symbayes.derive.context import Context
from symbayes.derive.points.computed import numeric_law
from symbayes.derive.working.wording import article
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.families.family import Family, Member
from symbayes.kernels.products import factors_of
from symbayes.kernels.recognise import recognise_as
from symbayes.kernels.split import split
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, UnspecifiedLaw
from symbayes.model.working import Sentence
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate
from symbayes.verify.claims import PROVED, REFUTED, UNDECIDED, Finding, LawClaim
from symbayes.verify.trials.domain import Domain
from symbayes.verify.trials.shrinking import simplest
from symbayes.verify.wording import capitalised, joined, place, said

DIGITS = 40
MAX_SIMPLER_POINTS = 8
SINGULAR = MP.mpf(10) ** -25
SAME_SPACING = 1e-10
_OF_ONE_TRIAL = ("Bernoulli", "Binomial")


def judge_membership(claim: LawClaim, context: Context) -> Finding:
    law, families, x = claim.law, claim.families, claim.law.variable
    if law.family == families[0].name:
        return Finding(PROVED)
    title = article(f"{families[0].title} distribution")
    if isinstance(law, UnspecifiedLaw):
        return Finding(REFUTED, evidence=Sentence(f"Nothing in the model makes this posterior {title}."))
    if law.is_discrete != families[0].discrete:
        kinds = ("discrete", "continuous") if law.is_discrete else ("continuous", "discrete")
        return Finding(REFUTED, evidence=Sentence(f"The distribution is {kinds[0]}, and {title} is {kinds[1]}."))
    if law.atoms:
        return _with_atoms(law, families[0], title)
    domain = Domain(context, (law.density, x, claim.subject), [plain(law.support.condition(x))], [x])
    facts, density = domain.facts, domain.data.put_in(plain(law.density))
    lower, upper = (domain.data.put_in(plain(end)) for end in law.support[:2])
    support = Support(lower, upper, law.support.discrete)
    if support == (0, 1, True) and families[0].name in _OF_ONE_TRIAL:
        return Finding(PROVED)
    kernel = split(factors_of(density, facts), x, support, facts).kernel
    for family in families:
        if (found := recognise_as(kernel, family, facts)) and not found.truncated and not found.provided:
            return Finding(PROVED)

    def differs(point: Values) -> bool:
        return all(_difference(density, x, support, family, point) for family in families)

    for point in filter(differs, islice(domain.usual_points(), 2)):
        reason = _other_support(x, support, _generic(families[0]), point)
        if reason and not symbols_of(Tuple(*support[:2])):
            return Finding(REFUTED, evidence=capitalised(said("{}.", reason)))
        point = simplest(domain, point, differs, MAX_SIMPLER_POINTS)
        at = place([name for name in domain.free if name != x], point)
        reason = _difference(density, x, support, families[0], point)
        return Finding(REFUTED, evidence=reason and capitalised(said("{}{}.", at, reason)))
    return Finding(UNDECIDED, evidence=Sentence(f"It was not recognised as {title}, nor shown to differ from all."))


def _with_atoms(law: Law, family: Family, title: str) -> Finding:
    points = {plain(point) for point, _ in law.atoms}
    if not family.discrete:
        return Finding(REFUTED, evidence=Sentence(f"The distribution has a point mass, and {title} has none."))
    if plain(law.density) == 0 and points == {0, 1} and family.name in _OF_ONE_TRIAL:
        return Finding(PROVED)
    if plain(law.density) == 0 and _generic(family).support.upper is S.Infinity:
        return Finding(REFUTED, evidence=Sentence(f"The distribution has finitely many values, unlike {title}."))
    return Finding(UNDECIDED, evidence=Sentence(f"A table is compared with {title} only if its arguments are given."))


def _generic(family: Family) -> Member:
    return Member(family, [symbol(f"#{name}") for name in family.forms[0].names])


def _difference(density: Expr, x: Symbol, support: Support, family: Family, point: Values) -> Sentence | None:
    """Why no member of the family has this density at this point."""
    member = _generic(family)
    try:
        return _other_support(x, support, member, point) or _other_shape(density, x, support, member, point)
    except (CannotDerive, DoesNotExist):
        return None


def _other_support(x: Symbol, support: Support, member: Member, point: Values) -> Sentence | None:
    title = article(f"{member.family.title} distribution")
    for end, other in zip(support[:2], member.support[:2], strict=True):
        value = evaluate(end, point)
        if not MP.isfinite(value) if symbols_of(other) else value != evaluate(other):
            if symbols_of(other):
                return Sentence(f"the support is unbounded where that of {title} is bounded")
            if symbols_of(member.support[0]) | symbols_of(member.support[1]) or support.condition(x).args == ():
                return said(f"the support has its end at {{}}, and that of {title} at {{}}", end, other)
            return said(f"the support is {{}}, and that of {title} is not", support.condition(x))
    return None


def _other_shape(density: Expr, x: Symbol, support: Support, member: Member, point: Values) -> Sentence | None:
    facts = Facts([*map(plain, member.conditions), member.support.condition(x)])
    statistics = split(factors_of(member.density(x), facts), x, member.support, facts).kernel.statistics
    title = article(f"{member.family.title} {'mass function' if support.discrete else 'density'}")
    if all(symbols_of(statistic) == {x} for statistic in statistics):
        fixed = sum((plain(key) * value for key, value in statistics.items() if not symbols_of(value)), S.Zero)
        free = [key for key, value in statistics.items() if symbols_of(value)]
        if not _are_independent([Log(density) - fixed, S.One, *free], x, support, point):
            return None
        if fixed != 0 or not free:
            return Sentence(f"the density does not vary with {{}} as {title} does", (x,))
        return said(f"the log density is not linear in {{}}, as that of {title} is", joined(free))
    degrees = _degrees(_slope(plain(member.density(x)), x, support), x)
    if degrees is None or _is_location_scale(member.family) and not support.discrete:
        return _other_spacing(density, x, support, member.family, point)
    slope, (top, bottom) = _slope(density, x, support), degrees
    own = _degrees(substitute(slope, {k: v for k, v in point.items() if k != x and isinstance(v, Rational)}), x)
    columns = [*(x**k for k in range(top + 1)), *(slope * x**k for k in range(bottom + 1))]
    if own and own[0] - own[1] > top - bottom or _are_independent(columns, x, support, point):
        what = "ratio of successive probabilities" if support.discrete else "derivative of the log density"
        return Sentence(f"the {what} does not have the form that it has for {title}")
    return None


def _other_spacing(density: Expr, x: Symbol, support: Support, family: Family, point: Values) -> Sentence | None:
    """In a family of shifts and scalings, of `x` or of its logarithm, the quantiles are all spaced alike."""
    if support.discrete or not _is_location_scale(family):
        return None
    own, usual = _spacing(Law(x, support, density), point), _spacing(_example(family, 1), {})
    if _agree(own, usual):
        return None
    return Sentence(f"the quantiles are not spaced as those of {article(f'{family.title} distribution')} are")


@cache
def _is_location_scale(family: Family) -> bool:
    is_possible = (
        len(family.forms[0].names) == 2 and not family.discrete and not symbols_of(Tuple(*_generic(family).support[:2]))
    )
    return is_possible and _agree(*(_spacing(_example(family, seed), {}) for seed in (1, 2)))


def _example(family: Family, seed: int) -> Law:
    return MemberLaw(symbol("#x"), Member(family, [Rational(3 * seed, 2), Rational(seed**2, 3)]))


def _spacing(law: Law, point: Values) -> list[Any]:
    numbers = numeric_law(law, {name: value for name, value in point.items() if name != law.variable})
    first, second, *others = (numbers.quantile(Rational(k, 20)) for k in (10, 15, 1, 18))
    scale = MP.log if plain(law.support.lower) == 0 else MP.mpf
    return [(scale(other) - scale(first)) / (scale(second) - scale(first)) for other in others]


def _agree(some: Sequence[Any], others: Sequence[Any]) -> bool:
    return all(abs(a - b) < SAME_SPACING for a, b in zip(some, others, strict=True))


def _slope(density: Expr, x: Symbol, support: Support) -> Expr:
    """A rational function of `x` for most families, whose degrees no choice of parameters can raise."""
    facts = Facts([support.condition(x)])
    if support.discrete:
        return facts.tidy(substitute(density, {x: x + 1}) / density)
    return sum(
        (
            exponent * base.diff(x) / base + exponent.diff(x) * plain(Log(base))
            for base, exponent in factors_of(density, facts)
        ),
        S.Zero,
    )


def _degrees(slope: Expr, x: Symbol) -> tuple[int, int] | None:
    ring = Ring(x, slope)
    if any(x in symbols_of(generator) for generator in ring.generators[1:]):
        return None
    top, bottom = ring.fraction(slope)
    return int(top.degrees()[0]), int(bottom.degrees()[0])


def _are_independent(functions: Sequence[Expr], x: Symbol, support: Support, point: Values) -> bool:
    """Whether no combination of them vanishes throughout the support: their determinant at some points does not."""
    places = _places(support, point, len(functions))
    if len(places) < len(functions):
        return False
    rows = [[evaluate(function, {**point, x: value}, DIGITS) for function in functions] for value in places]
    scale = MP.fprod(max(map(abs, row)) for row in rows)
    return bool(abs(MP.det(MP.matrix(rows))) > SINGULAR * scale)


def _places(support: Support, point: Values, count: int) -> list[Any]:
    lower, upper = (evaluate(end, point, DIGITS) for end in support[:2])
    start = lower if MP.isfinite(lower) else min(upper, 2) - count - 1
    step = 1 if support.discrete else min((upper - start) / (count + 1), 1) * MP.mpf(61) / 64
    places = [start + step * (k if support.discrete else k + 1) for k in range(count)]
    return [value for value in places if value < upper]
