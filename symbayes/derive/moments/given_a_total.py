"""A mean over a few members of a sample of counts, given its sum, as Rao and Blackwell's estimates are."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import product as cartesian_product
from math import prod
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.conditions import AllOf, Equal, Greater, Indicator, InRange, conjuncts
from symbayes.algebra.nodes import At, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Event, ProbabilityOf, subject
from symbayes.algebra.samples import Total, loose_elements
from symbayes.algebra.written import Dotted, Factors, Fraction, Named, Terms, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found
from symbayes.derive.laws.distribution import law_if_derived
from symbayes.derive.laws.sums_and_extremes import summed
from symbayes.derive.moments.expectation import asked, body_of
from symbayes.derive.working.wording import listed, side_by_side
from symbayes.kernels.products import factors_of, inverse, product, tidied
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Working

MOST_POINTS = 64
MOST_TERMS = 3

Point = dict[Symbol, Expr]


class _Term(NamedTuple):
    point: Point
    weight: Expr  # the value of the formula there
    masses: list[Expr]  # of each member, and then of the sum of the others
    share: Expr  # the chance of the point, given the total

    @property
    def tests(self) -> list[Expr]:
        return [Equal(*pair) for pair in self.point.items()]


def mean_given_a_total(query: Expr, g: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """By the definition of a conditional probability. None unless `g` is 0 at all but a few values of its members."""
    events = [plain(event) for event in conditions.events]
    if len(events) != 1 or not (isinstance(event := events[0], Equal) and isinstance(event.left, Total)):
        return None
    model, body, x = context.model, body_of(g, conditions), event.left.body
    members = sorted(context.unknown_in(body, conditions), key=str)
    are_numbered = all(isinstance(it, At) and it.sample == x and it.indices[0].is_Integer for it in members)
    if not (members and are_numbered) or model.is_indexed or x.is_Matrix:
        return None
    if model.random_in(Tuple(event.right, event.left.size)) or not {*conditions.observed} <= model.variables[x].parents:
        return None
    return _Ratio(query, body, members, event, conditions, context).answer()


class _Ratio:
    """The chance of the members' values and of what is left for the others, over that of the total."""

    def __init__(
        self, query: Expr, body: Expr, members: list[Symbol], event: Equal, conditions: Conditions, context: Context
    ) -> None:
        self.query, self.body, self.members, self.event = query, body, members, event
        x, given = event.left.body, Conditions(*(part for part in conditions.args if not isinstance(part, Event)))
        self.hidden = context.unknown_parents(x, given)
        self.given, self.with_total = given.also(*self.hidden), conditions.also(*self.hidden)
        self.context = context.without_values(self.hidden)
        self.one = context.model.law_of(x).mapped(lambda it: rewritten(it, {**given.fixed, x: symbol("member")}))

    def answer(self) -> Answer | None:
        (whole, t), one, context = self.event.args, self.one, self.context
        facts, count = context.facts(self.given), S(len(self.members))
        if not (one.is_discrete and one.member) or loose_elements(one.density):
            return None
        with_letter = context.with_(context.model.assuming(*context.fresh().provide_whole(self.event)))
        points = _where_it_counts(self.body, self.members, one, facts)
        if not (points and (found := law_if_derived(whole, self.given, with_letter)) and found.law.member):
            return None
        last = max(name.indices[0] for name in self.members)
        needs = [InRange(t, *map(plain, found.law.support[:2])), Greater(whole.size, max(count, last - 1))]
        if any(facts.holds(need) is False for need in needs):
            return None
        needs = [need for need in needs if not facts.holds(need)]
        facts = facts.also(*needs)
        others = summed(one, whole.size - count, symbol("the others"), facts)[0]
        terms = [self._term(point, others, found.law, facts) for point in points]
        terms = [term for term in terms if term.share != 0] or terms[:1]
        value = facts.tidy(Add(*(term.weight * term.share for term in terms)))
        if symbols_of(value).intersection(self.hidden):
            return None
        context.provide(needs)
        return Answer(value, partial(self._explain, found, terms, value, needs))

    def _term(self, point: Point, others: Law, whole: Law, facts: Facts) -> _Term:
        t, taken, weight = self.event.right, Add(*point.values()), facts.tidy(substitute(self.body, point))
        if facts.holds(others.support.condition(t - taken)) is False:
            return _Term(point, weight, [S.Zero], S.Zero)
        masses = [*(_mass(self.one, at) for at in point.values()), _mass(others, t - taken)]
        factors = factors_of(Factors(*masses), facts) + inverse(factors_of(_mass(whole, t), facts))
        share = facts.tidy(product(tidied(factors, facts)))
        return _Term(point, weight, masses, _within(share, t, taken, others, whole, facts))

    def _explain(self, whole: Found, terms: list[_Term], value: Expr, needs: list[Expr], work: Working) -> None:
        (total, t), members, context = self.event.args, self.members, self.context
        key = ("given a total", self.one.density, self.event, *(tuple(term.point.values()) for term in terms))
        if not work.is_new(key):
            work.say("By the argument from {},", work.place_of(key))
            work.chain(self.query, where=needs, inline=True).equals(value)
            return
        with work.leaving_open(self.hidden):
            whole.explain(work)
        letter = next(name for name in ("s", "S", "u", "s_prime") if name not in context.names_taken(t))
        rest = Named(total - Add(*members), letter)
        text = f"Likewise for {{}}, a sum of {{}} terms that is independent of {listed(len(members))}."
        work.say(text, Equal(rest, rest.args[0]), total.size - len(members), *members)
        work.say("By the definition of conditional probability,")

        def chance(event: Expr, known: Conditions = self.given) -> Expr:
            return asked(ProbabilityOf, event, known, context)

        def added(part: Callable[[_Term], Expr]) -> Expr:
            return Terms.of([side_by_side(term.weight, part(term)) for term in terms])

        def apart(term: _Term) -> Expr:
            left = Equal(rest, t - Add(*term.point.values()))
            return Factors(*map(chance, term.tests), Named(term.masses[-1], "P", subject(left, self.given)))

        chain = work.chain(asked(type(self.query), self.query.args[0], self.with_total, context), where=needs)
        if not isinstance(self.body, Indicator):
            chain.equals(added(lambda term: chance(AllOf.of(term.tests), self.with_total)))
        chain.equals(Fraction(added(apart), chance(self.event)))
        if value != 0:
            chain.equals(Fraction(added(lambda term: Dotted(*term.masses)), _mass(whole.law, t)))
        chain.equals(value)
        if self.hidden:
            work.say(f"This is free of {listed(len(self.hidden))}, so", *self.hidden)
            work.chain(self.query, where=needs).equals(value)


def _mass(law: Law, at: Expr) -> Expr:
    if law.traits.is_binary and law.member and at.is_Integer:
        return law.member.arguments[0] if at == 1 else 1 - plain(law.member.arguments[0])
    return rewritten(law.density, {law.variable: at})


def _where_it_counts(body: Expr, members: list[Symbol], one: Law, facts: Facts) -> list[Point]:
    events = (factor.args[0] for factor in Mul.make_args(body) if isinstance(factor, Indicator))
    tests = (test for event in events for test in conjuncts(event))
    pinned = {test.left: [test.right] for test in tests if isinstance(test, Equal) and test.right.is_Integer}
    lower, upper = map(plain, one.support[:2])
    every = list(map(S, range(lower, upper + 1))) if (upper - lower).is_Integer and upper - lower < MOST_POINTS else []
    choices = [[at for at in pinned.get(name, every) if facts.holds(one.support.condition(at))] for name in members]
    if prod(map(len, choices)) > MOST_POINTS:
        return []
    points = (dict(zip(members, values, strict=True)) for values in cartesian_product(*choices))
    counting = [point for point in points if facts.tidy(substitute(body, point)) != 0]
    return counting if len(counting) <= MOST_TERMS else []


def _within(share: Expr, t: Expr, taken: Expr, others: Law, whole: Law, facts: Facts) -> Expr:
    """It is 0 where the others cannot make up the total. The formula often says so by itself."""
    possible = others.support.condition(t - taken)
    gaps = [
        (plain(end), plain(own) + taken - plain(end), way)
        for end, own, way in zip(whole.support[:2], others.support[:2], (1, -1), strict=True)
        if plain(end).is_finite is not False
    ]
    if type(t) is Symbol and all(gap.is_Integer and abs(gap) <= MOST_POINTS for _, gap, _ in gaps):
        missed = (end + way * step for end, gap, way in gaps for step in range(abs(gap)))
        if all(facts.tidy(substitute(share, {t: at})) == 0 for at in missed):
            return share
    return share * facts.decided(Indicator(possible))
