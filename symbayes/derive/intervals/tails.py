"""Intervals whose ends are quantiles: equal tails, and one-sided bounds."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, Pow, Rational, S, Symbol

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import AllOf, AtLeast, AtMost, Equal, Greater, Indicator, Less
from symbayes.algebra.kernel import Support
from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import contains, symbol, symbols_of
from symbayes.algebra.queries import ClosedEnds, Ends, ProbabilityOf
from symbayes.algebra.special import PhiInverse
from symbayes.algebra.written import (
    Approximate,
    Decimal,
    Fraction,
    Named,
    Negated,
    Raised,
    Root,
    Terms,
    plain,
    rewritten,
    substitute,
)
from symbayes.derive.context import Answer, called
from symbayes.derive.intervals.subject import IntervalSubject, record, show_equations
from symbayes.derive.points.computed import searched
from symbayes.derive.points.quantiles import closed_cdf, in_family_formula, quantile, quantile_search
from symbayes.derive.working.conclusion import exact
from symbayes.derive.working.in_numbers import go_on_in_numbers
from symbayes.derive.working.shorthand import LONG_TO_REUSE, define, long_parts, named
from symbayes.derive.working.wording import article, dotted, side_by_side
from symbayes.families.family import Member
from symbayes.kernels.averages import average
from symbayes.kernels.inversion import invert
from symbayes.model.laws import MemberLaw
from symbayes.model.working import Working
from symbayes.numeric.evaluate.values import evaluate

_MOST_DECIMALS = 12


def equal_tail(about: IntervalSubject, level: Expr) -> Answer:
    below, above = equal_tails(level)
    answer = central(about, below, above)

    def explain(work: Working) -> None:
        share = Equal(Fraction(Terms(S.One, Negated(level)), S(2)), below) if plain(level).is_Number else below
        most = "" if about.is_continuous else "at most "
        if about.is_continuous and not work.is_new(("equal tails", level)):
            return
        work.say(f"The interval {{}} leaves probability {most}{{}} in each tail.", Ends(*about.free_ends), share)

    return answer.after(explain)


def equal_tails(level: Expr) -> list[Expr]:
    """The probabilities below the two ends."""
    halves = [Fraction(Terms(S.One, part), S(2)) for part in (Negated(level), level)]
    return [half if plain(level).is_symbol else written_like(plain(half), level) for half in halves]


def central(about: IntervalSubject, below: Expr, above: Expr) -> Answer:
    """From the `below` quantile to the `above` one, which add up to 1."""
    if not about.is_continuous:
        return _central_values(about, below, above)
    if (standard := _standardised(about)) is not None:
        return _by_standard_quantile(about, *standard, above)
    upper = about.quantile(above, about.names[1])
    if about.is_unspecified and about.centre is not None:
        return _mirrored(about, upper, below, above)
    ends = Ends(about.quantile(below, about.names[0]), upper)
    points = about.named(ends).args
    record(ends, [Less(*ends.args)])

    def explain(work: Working) -> None:
        work.say("In terms of the cdf, the ends solve")
        show_quantiles(work, about, list(zip(points, (below, above), strict=True)))

    return Answer(ends, explain, about.named(ends))


def bound(about: IntervalSubject, level: Expr, is_lower: bool) -> Answer:
    p = written_like(1 - plain(level), level) if is_lower else level
    name = about.letter("L", "l") if is_lower else about.letter("U", "u")
    value = about.quantile(p, name)
    point = Named(value, name)

    def explain(work: Working) -> None:
        if about.is_continuous:
            event = (Greater if is_lower else Less)(about.quantity, point)
            work.say("The bound {} has {}, so it is a quantile:", point, Equal(chance(about, event), level))
            show_quantiles(work, about, [(point, p)])
        else:
            event = (AtLeast if is_lower else AtMost)(about.quantity, point)
            work.say("The bound {} needs {}.", point, AtLeast(chance(about, event), level))
            quantile(about.quantity, about.conditions, about.found, p, about.context, name).explain(work)

    return Answer(value, explain, called(name))


def show_quantiles(work: Working, about: IntervalSubject, points: Sequence[tuple[Expr, Expr]]) -> None:
    """The equations of these named points, each with its probability, and how they are solved."""
    law, values = about.simplest_law, [plain(point) for point, _ in points]
    is_searched = any(contains(value, Computed) for value in values)
    is_result = is_searched and not about.is_numeric(*values)
    show_equations(work, [Equal(about.cdf(point), p) for point, p in points], boxed=is_result)
    if is_result:
        return
    if is_searched:
        work.say(f"Solving {'these' if len(points) > 1 else 'this'} numerically,")
    elif isinstance(law, MemberLaw) and law.member.family.quantile:
        go_on_in_numbers(work, law, about.facts.data)
        work.say(f"Inverting the cdf of {article(law.member.family.title)} distribution,")
        for point, p in points:
            work.chain(point, inline=True).equals(about.facts.decided(in_family_formula(law.member, p)))
    elif (cdf := closed_cdf(law, about.facts)) is not None:
        at = symbol(about.letter("t", "s", "v"))
        work.say("Here")
        work.chain(about.cdf(at), where=[law.support.condition(at)]).equals(rewritten(cdf, {law.variable: at}))
        work.say("which can be inverted:")
        support = Support(*map(plain, law.support[:2]))
        if inverse := invert(cdf, law.variable, support, about.facts.within(law.variable, support)):
            for point, p in points:
                work.chain(point, inline=True).equals(_with_powers_kept(inverse.undo(at), at, p))


def _with_powers_kept(expr: Expr, at: Symbol, p: Expr) -> Expr:
    """The formula at `p`, where a root such as `0.05^(1/11)` is left as it is."""
    powers = {
        node: Raised(written_like(substitute(node.base, {at: plain(p)}), p), node.exp)
        for node in expr.atoms(Pow)
        if at in symbols_of(node.base) and not node.exp.is_Integer
    }
    return rewritten(expr, {**powers, at: p})


def chance(about: IntervalSubject, event: Expr) -> Expr:
    return ProbabilityOf(event, about.conditions, *about.context.unknown_in(plain(about.quantity), about.conditions))


def show_coverage(work: Working, about: IntervalSubject, pieces: Sequence[Expr]) -> None:
    """The probability of a set with these exact ends, which a discrete law seldom makes equal to the level."""
    x, data = about.law.variable, about.facts.data

    def within(value: Expr, piece: Expr) -> Expr:
        lower, upper = piece.args
        return Equal(value, lower) if lower == upper else AllOf(AtMost(lower, value), AtMost(value, upper))

    masses = [average([(Indicator(within(x, piece)), S.One)], about.law, about.facts).value for piece in pieces]
    chances = [chance(about, within(about.quantity, piece)) for piece in pieces]
    work.chain(Terms.of(chances), inline=True).then("≈", data.put_in(sum(masses)))


def written_like(value: Expr, like: Expr) -> Expr:
    """As a decimal, if the level that it comes from was written as one."""
    if isinstance(like, Decimal) and value.is_Rational and 0 < value < 1:
        for places in range(1, _MOST_DECIMALS + 1):
            if (scaled := value * 10**places).is_Integer:
                return Decimal(f"0.{int(scaled):0{places}d}")
    return value


def _central_values(about: IntervalSubject, below: Expr, above: Expr) -> Answer:
    ends = ClosedEnds(*map(about.quantile, (below, above), about.names))

    def explain(work: Working) -> None:
        work.say("Its ends, which belong to it, are the least values at which the cdf reaches {} and {}.", below, above)
        if about.is_numeric(ends) and about.law.is_discrete:
            data = about.facts.data
            exact = [data.put_in(end) for end in ends.args]
            exact = [Rational(round(evaluate(end, data.values))) if contains(end, Computed) else end for end in exact]
            work.say("They are {} and {}, and the interval has probability", *exact)
            show_coverage(work, about, [Ends(*exact)])

    return Answer(ends, explain, about.named(ends))


def _mirrored(about: IntervalSubject, upper: Expr, below: Expr, above: Expr) -> Answer:
    ends = Ends(about.mirrored(upper), upper)
    left, right = about.named(ends).args

    def explain(work: Working) -> None:
        work.say("By symmetry about {},", about.centre)
        show_equations(work, [Equal(left, about.mirrored(right)), Equal(about.cdf(right), above)], boxed=True)
        work.vouch(about.cdf(left), "=", below)

    return Answer(ends, explain, about.named(ends))


def _standardised(about: IntervalSubject) -> tuple[Expr, Expr, Member] | None:
    """The centre, the scale and the standard member, for a symmetric family whose quantiles come from tables."""
    law = about.law
    if not isinstance(law, MemberLaw) or (about.lower, about.upper) != (S.NegativeInfinity, S.Infinity):
        return None
    family, given = law.member.family, {name.name: value for name, value in law.member.standard.items()}
    if family.quantile and not contains(formula(family.quantile), PhiInverse) or about.centre is None:
        return None
    if "scale" not in given and "var" not in given:
        return None
    unit = {"mean": S.Zero, "location": S.Zero, "var": S.One, "scale": S.One}
    scale = given["scale"] if "scale" in given else law.member.parameters.get("sd", Root(given["var"]))
    return about.centre, scale, Member(family, [unit.get(name, value) for name, value in given.items()])


def _by_standard_quantile(about: IntervalSubject, centre: Expr, scale: Expr, standard: Member, above: Expr) -> Answer:
    family, facts, p = standard.family, about.facts, plain(above)
    name = about.letter("z", "c") if family.quantile else about.letter("t", "c")
    if family.quantile:
        multiple = standard.declared(family.quantile, p)[0]
    else:
        unit = MemberLaw(about.law.variable, standard)
        multiple = about.context.remembered(
            ("standard quantile", standard.arguments, family.name, p),
            lambda _: searched(name, unit, facts, quantile_search, [p]),
        )
        record(multiple, [Equal(standard.cdf(multiple), p), Less(S.Zero, multiple)])
    reach = multiple * facts.tidy(plain(scale))
    ends = Ends(centre - reach, centre + reach)

    def explain(work: Working) -> None:
        point, unit = Named(multiple, name), "standard deviation" if family.quantile else "scale"
        rule = f"the ends are the centre minus and plus {{}} times the {unit}"
        if family.quantile and about.is_numeric(ends) and not work.is_new(key := ("multiple", name, multiple)):
            work.say(f"Again {rule}, with {{}} from {{}}:", point, point, work.place_of(key))
            _show_either_side(work, about, ends, centre, point, scale)
            return
        work.say(f"For {article(family.title)} distribution, {rule},", point)
        if family.quantile:
            work.say("where")
            chain = work.chain(point, inline=True).equals(rewritten(multiple, {p: above}))
            if about.is_numeric(multiple):
                chain.then("≈", facts.data.put_in(multiple))
        else:
            degrees = [exact(value, facts) for key, value in standard.parameters.items() if key == "df"]
            number = Equal(point, Approximate(facts.data.put_in(multiple))) if about.is_numeric(multiple) else point
            table = "the standard one" + " with {} degrees of freedom" * len(degrees)
            work.say(f"where {{}} is the {{}} quantile of {table}.", number, above, *degrees)
            work.vouch(standard.cdf(point), "=", above)
        if about.is_numeric(ends):
            work.say("Hence")
        _show_either_side(work, about, ends, centre, point, scale)

    return Answer(ends, explain, about.named(ends))


def _show_either_side(
    work: Working, about: IntervalSubject, ends: Expr, centre: Expr, point: Expr, scale: Expr
) -> None:
    if about.is_numeric(ends):
        numbers = (about.facts.data.put_in(plain(part)) for part in (centre, point, scale))
        middle, *factors = (number if number.is_Integer else Approximate(number) for number in numbers)
        work.chain(about.named(ends), inline=True).equals(
            _either_side(middle, dotted([it for it in factors if it != 1]))
        )
        return
    assert about.law.member is not None
    parts = long_parts(about.law.member, about.law.variable, (), LONG_TO_REUSE / 2)  # each comes twice
    names, new = named(work, parts)
    define(work, "Write", new)
    work.say("Hence")
    middle, unit = rewritten(centre, names), rewritten(scale, names)
    work.chain(about.named(ends), inline=True).equals(_either_side(middle, side_by_side(point, unit)))


def _either_side(centre: Expr, reach: Expr) -> Expr:
    sides = [Negated(reach), reach]
    return Ends(*(sides if plain(centre) == 0 else (Terms(centre, side) for side in sides)))
