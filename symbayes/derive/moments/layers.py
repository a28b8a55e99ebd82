"""Means, variances and covariances by the tower rule alone: one layer of the model at a time, from the bottom up."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, partial

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import At, contains, has_arrays, symbols_of
from symbayes.algebra.queries import (
    NO_CONDITIONS,
    Average,
    Conditions,
    MeanOf,
    ProbabilityOf,
    Quoted,
    VarianceOf,
    parts_in,
)
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import Aggregate, loose_elements
from symbayes.algebra.written import Named, Raised, Terms, plain, substitute
from symbayes.derive.context import Answer, Context, nothing_to_show
from symbayes.derive.laws.joint import informs
from symbayes.derive.laws.statistics import refuse_empty
from symbayes.derive.moments.expectation import asked, body_of
from symbayes.derive.moments.monomials import BeyondTwoMoments, Members
from symbayes.derive.working.lemmas import lemma, show_result
from symbayes.derive.working.wording import lead_in, listed
from symbayes.errors import CannotDerive
from symbayes.kernels.averages import average
from symbayes.kernels.products import factors_of
from symbayes.model.laws import MemberLaw, MomentLaw, UnspecifiedLaw
from symbayes.model.model import Variable
from symbayes.model.working import Working


def by_layers(query: Average, context: Context) -> Answer:
    """Of a layer whose law is known only by its moments, the formula must be linear, or for a mean quadratic."""
    return lemma(query, context.remembered(("layers", query), lambda fresh: Layer(query, fresh).answer()), context.data)


def layered(kind: type, body: Expr, conditions: Conditions, context: Context) -> Answer:
    """By layers for as long as there are samples, which need no law for their sums this way."""
    query = asked(kind, body, conditions, context)
    above = context.model.unknown_ancestry(query.bound, conditions.observed)
    if not above:
        value = body_of(body, conditions) if kind is MeanOf else S.Zero
        return Answer(context.facts(conditions).tidy(value), nothing_to_show)
    return by_layers(query, context) if any(v.plates for v in above) else context.average(kind, body, conditions)


def own_moment(variable: Variable, moment: str, context: Context) -> Expr:
    """The mean or the variance of the general member, given its parents."""
    law, facts = variable.law, context.averaging(NO_CONDITIONS).all_facts()
    if isinstance(law, MomentLaw):
        if (stated := getattr(law, moment)) is None:
            raise law.refusal()
        return plain(stated)
    if isinstance(law, MemberLaw) and (declared := law.member.moment(moment)):
        value, needs = plain(declared[0]), list(map(plain, declared[1:]))
    elif law.normalised and not isinstance(law, UnspecifiedLaw):
        body = law.variable if moment == "mean" else (law.variable - own_moment(variable, "mean", context)) ** 2
        found = average(factors_of(body, facts), law, facts)
        value, needs = found.value, found.provided
    else:
        raise CannotDerive(f"the {moment} of {{}} is not known", law.variable)
    for need in needs:
        if context.model.random_in(need) and not facts.holds(need):
            raise CannotDerive(
                f"the {moment} of {{}} needs {{}}, which could not be shown to be certain", law.variable, need
            )
        context.require(need, facts, (MeanOf if moment == "mean" else VarianceOf)(law.variable, NO_CONDITIONS))
    return facts.tidy(value)


class Layer:
    """The last unknown of the query is averaged out given all the others."""

    def __init__(self, query: Average, context: Context) -> None:
        self.query, self.conditions, self.context = query, query.conditions, context
        self.written = Indicator(query.body) if isinstance(query, ProbabilityOf) else query.body
        self.sides = [body_of(side, self.conditions) for side in parts_in(self.written)]
        model = context.model
        unknowns = context.unknown_in(Tuple(*self.sides), self.conditions)
        *_, self.variable = model.unknown_ancestry(unknowns or query.bound, self.conditions.observed)
        x = self.variable.symbol
        near = [*map(model.owner, unknowns), *self.variable.parents, *model.random_in(Tuple(*self.variable.plates))]
        self.given = [name for name in context.unknown_in(Tuple(*near), self.conditions) if name != x]
        self.more = self.conditions.also(*self.given)
        self.inside = context.without_values(self.given)

    def answer(self) -> Answer:
        variable, model = self.variable, self.context.model
        vague = model.moment_law_above([variable.symbol], self.conditions.observed)
        if informs(variable.symbol, self.conditions, self.context) or variable.partners or variable.is_chain:
            if vague and not variable.is_chain:
                raise vague.refusal("a posterior; for an estimate, use linear=true")
            raise CannotDerive("the tower rule does not give {}", self.query)
        if any(has_arrays(side) or loose_elements(side) for side in self.sides) or variable.law.shape:
            raise CannotDerive("{} is found for one number at a time: ask about a member, a sum or a mean", self.query)
        if any(map(self._has_random_place, symbols_of(Tuple(*self.sides)))):
            raise CannotDerive("the tower rule does not give {}, as a member in it is picked at random", self.query)
        refuse_empty(self.written, self.conditions, self.context, lambda *asked: asked[2].average(MeanOf, *asked[:2]))
        return self._mean() if isinstance(self.query, MeanOf | ProbabilityOf) else self._spread()

    def _has_random_place(self, name: Symbol) -> bool:
        is_own = isinstance(name, At) and name.sample == self.variable.symbol
        return is_own and bool(self.context.unknown_in(Tuple(*name.indices), self.conditions))

    @cached_property
    def _members(self) -> Members:
        mean, variance = (partial(self._own, moment) for moment in ("mean", "variance"))
        return Members(self.variable, mean(), variance, self.inside.facts(self.more))

    def _own(self, moment: str) -> Expr:
        return substitute(own_moment(self.variable, moment, self.context), self.conditions.fixed)

    def _inner(self, kind: type, body: Expr) -> tuple[Expr, Answer]:
        """The query given the other unknowns, and its answer. That has no working if two moments settle it."""
        query, law = asked(kind, body, self.more, self.context), self.variable.law
        sides = [body_of(side, self.conditions) for side in parts_in(body)]
        try:
            value = self._members.mean(*sides) if kind is MeanOf else self._members.covariance(sides[0], sides[-1])
        except BeyondTwoMoments:
            if isinstance(law, MomentLaw):
                raise law.refusal("{}", self.query) from None
            apart = self.inside.fresh()
            answer = apart.average(kind, body, self.more)
            if any(self.context.unknown_in(need, self.conditions) for need in apart.provided):
                raise CannotDerive("{} could not be shown to exist", self.query) from None
            self.context.provide(apart.provided)
            return query, answer
        return query, Answer(self.inside.facts(self.more).tidy(value), nothing_to_show)

    def _outer(self, kind: type, body: Expr) -> tuple[Expr, Answer]:
        return asked(kind, body, self.conditions, self.context), layered(kind, body, self.conditions, self.context)

    def _mean(self) -> Answer:
        inner, square = self._inner(MeanOf, self.written), self._square()
        outer = self._outer(MeanOf, inner[1].value)

        def explain(work: Working) -> None:
            self._show_given(work, square or [inner], bool(square) or self._is_quadratic)
            if square:
                (centre, _), (spread, _) = square
                work.say("The mean of a square is the square of the mean, plus the variance:")
                work.chain(inner[0]).equals(Terms(Raised(centre, S(2)), spread)).equals(inner[1].value)
            if self.given:
                self._show_outer(work, outer)
                lead_in(work, "By the tower rule,")
                chain = work.chain(self.query, inline=True).equals(MeanOf(inner[0], self.conditions, *self.given))
                chain.equals(outer[0] if outer[0].bound else outer[1].value).equals(outer[1].value)

        return Answer(outer[1].value, explain)

    @property
    def _is_quadratic(self) -> bool:
        with suppress(BeyondTwoMoments):
            self._members.monomials(self.sides[0], 1)
            return False
        return True

    def _square(self) -> list[tuple[Expr, Answer]]:
        """The mean and the variance of what is squared, if the formula is a square of something linear."""
        body = self.written
        while isinstance(body, Named):
            body = body.args[0]
        if (body.is_Pow or isinstance(body, Raised)) and body.args[1] == 2:
            with suppress(BeyondTwoMoments):
                self._members.monomials(body_of(body.args[0], self.conditions), 1)
                return [self._inner(kind, body.args[0]) for kind in (MeanOf, VarianceOf)]
        return []

    def _spread(self) -> Answer:
        kind, sides = type(self.query), parts_in(self.written)
        within = self._inner(kind, self.written)
        if not self.given:
            return Answer(within[1].value, partial(self._show_given, found=[within], with_variance=True))
        means = [self._inner(MeanOf, side) for side in sides]
        centres = [
            answer.value if query.bound and plain(query.body) != answer.value else query.body for query, answer in means
        ]
        same = len(set(map(plain, centres))) == 1
        parts = [
            self._outer(MeanOf, within[1].value),
            self._outer(VarianceOf, centres[0]) if same else self._outer(kind, Tuple(*centres)),
        ]
        values = [answer.value for _, answer in parts]
        value = self.context.facts(self.conditions).tidy(Add(*values))

        def explain(work: Working) -> None:
            shown = [pair for pair in means if pair[0].bound]
            is_one_fixed = len(shown) < len(means)
            self._show_given(work, shown if is_one_fixed else [*shown, within], with_variance=within[1].value != 0)
            for part in parts:
                self._show_outer(work, part)
            of_means = Tuple(*(query if query.bound else query.body for query, _ in means))
            between = kind(of_means if len(sides) > 1 else of_means[0], self.conditions, *self.given)
            if is_one_fixed:
                lead_in(work, "By the tower rule,")
                work.chain(self.query, inline=True).equals(between).equals(parts[1][0]).equals(value)
                return
            work.say(f"By the law of total {'variance' if kind is VarianceOf else 'covariance'},")
            chain = work.chain(self.query).equals(Terms(MeanOf(within[0], self.conditions, *self.given), between))
            chain.equals(Terms(*(query if query.bound else answer.value for query, answer in parts)))
            chain.equals(Terms(*values) if 0 not in values else value).equals(value)

        return Answer(value, explain)

    def _show_outer(self, work: Working, outer: tuple[Expr, Answer]) -> None:
        """A moment that the model states needs no working."""
        query, answer = outer
        laws = [self.context.model.variables[self.context.model.owner(name)] for name in query.bound]
        is_stated = len(query.bound) == 1 and isinstance(laws[0].law, MomentLaw) and not laws[0].parents
        if not (
            is_stated
            and not contains(query.body, Aggregate)
            and all(linear_in(side, *query.bound) for side in parts_in(query.body))
        ):
            answer.explain(work)

    def _show_given(self, work: Working, found: list[tuple[Expr, Answer]], with_variance: bool) -> None:
        with work.leaving_open(self.given):
            if any(answer.explain is not nothing_to_show for _, answer in found):
                for query, answer in found:
                    show_result(work, query, answer, self.inside.facts(self.more))
                return
        variable, known = self.variable, self.more.observed
        held = [
            Quoted(name)
            for name in self.context.model.random_in(Tuple(*variable.parents, *self.given))
            if name in known
        ]
        found = [pair for pair in found if not self.given or work.is_uncited(("given", pair[0], pair[1].value))]
        is_plain = all(plain(query.body) == variable.symbol for query, _ in found)
        if not found:
            return
        if is_plain and not self.given:
            work.say("By the model,")
        else:
            moments = [self._own("mean"), *([self._own("variance")] if with_variance else [])]
            have = "mean {}" + " and variance {}" * with_variance
            each = f"the {{}} are independent, each with {have}" if variable.plates else f"{{}} has {have}"
            words = f"Given {listed(len(held))}, {each}" if held else f"By the model, {each}"
            work.say(words + ("." if is_plain else ". So"), *held, variable.law.variable, *moments)
        for query, answer in found:
            if is_plain and self.given:
                work.vouch(query, "=", answer.value)
            else:
                work.chain(query, inline=True).equals(answer.value)
