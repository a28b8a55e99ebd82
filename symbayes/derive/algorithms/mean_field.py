"""The mean-field approximation: a factor for each block of unknowns, each in the moments of the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import Equal, Follows, InRange
from symbayes.algebra.moments import Carried, Under, WhateverTheLaws, meaning_of, moments_in, query_of, standing
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Conditions, Quoted, density_of, subject
from symbayes.algebra.samples import ProductOver
from symbayes.algebra.written import Factors, plain, rewritten
from symbayes.derive.algorithms.assignments import along, put_in
from symbayes.derive.algorithms.expectation import Expectation
from symbayes.derive.algorithms.factors import BestFactor
from symbayes.derive.algorithms.log_joint import JointInLogs, as_one_condition, free_letter
from symbayes.derive.algorithms.summaries import Summaries
from symbayes.derive.context import Context, Mistake
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, InputError
from symbayes.model.laws import MemberLaw
from symbayes.model.model import Model
from symbayes.model.schemes import Assignment, Scheme
from symbayes.model.working import Working


class MeanField:
    """In symbols. `context` has no given values, so the updates hold for all data."""

    def __init__(self, name: str, blocks: Sequence[Sequence[Symbol]], conditions: Conditions, context: Context) -> None:
        listed_names = [x for block in blocks for x in block]
        self.name, self.context = name, context
        self.joint = joint = JointInLogs(listed_names, conditions, context)
        if chains := [v for v in joint.model.variables.values() if v.is_chain and v.symbol in listed_names]:
            raise CannotDerive("mean_field does not take a chain such as {}", Quoted(chains[0].symbol))
        if missing := [x for x in joint.unknown if x not in listed_names]:
            raise InputError("{} is unknown too: list it in mean_field, or put it after the bar", Quoted(missing[0]))
        # A mean is taken given its variance; normal variables stay as they are listed.
        blocks = [sorted(block, key=lambda x: joint.model.law_of(x).traits.is_gaussian) for block in blocks]
        self.expectation = Expectation(joint, name, blocks)
        self.factors = [BestFactor(block, self.expectation, context) for block in blocks]
        for factor in self.factors:
            context.provide(factor.provided)

        self.assumptions = list(dict.fromkeys(test for factor in self.factors for test in factor.assumptions))
        known = (v.law for v in joint.model.variables.values() if v.symbol not in listed_names)
        tests = [*joint.model.assumptions, *(test for law in known for test in law.range_conditions())]
        tests = [test for test in map(plain, tests) if not any(map(joint.is_unknown, symbols_of(test)))]
        self.laws = Model([v for factor in self.factors for v in factor.variables], [*tests, *self.assumptions])
        taken = context.names_taken()
        self.summaries = [Summaries(factor, context, context.with_(self.laws), taken) for factor in self.factors]

        plain_conditions = Conditions(Under(name))
        claims = [factor.claim(plain_conditions) for factor in self.factors]
        self.scheme = Scheme(joint.model, conditions, blocks, self.laws, claims)
        self.general = WhateverTheLaws(Carried(self.scheme))
        self.conditions: Conditions = Conditions(Under(name, Carried(self.scheme)))

    def summaries_of(self, name: Symbol) -> Summaries:
        """Of the factor that a variable or a moment belongs to."""
        about = self.expectation.unknown_in(query_of(name).body)[0] if meaning_of(name) else name
        return next(each for each in self.summaries if self.joint.model.owner(about) in each.factor.block)

    @cached_property
    def parameters(self) -> list[Assignment]:
        return [parameter for each in self.summaries for parameter in each.parameters]

    def with_shares_scaled(self, formula: Expr) -> Expr:
        """The same under any law; but the probabilities of a label's values now add up to 1, whatever they are."""
        shares = (each.parameters[0] for each in self.summaries if each.factor.is_label and not each.factor.law.member)
        return put_in(plain(formula), [Assignment(name, name / along(r[:1], name), r) for name, _, r in shares])

    def moments(self, summaries: Summaries, formulas: Sequence[Expr] = ()) -> list[Assignment]:
        """Those of one factor that these formulas need, or else that the updates do; less its own parameters."""
        factor, found = summaries.factor, {}
        whole = Tuple(*(formulas or [other.exponent for other in self.factors]))
        for moment in (name for name in moments_in(whole) if self.summaries_of(name) is summaries):
            letters, ranges = list(getattr(factor.names[0], "indices", ())), factor.ranges
            if len(getattr(moment, "indices", ())) > len(letters) and factor.names[0].is_Matrix:
                letters.append(free_letter(self.context, *letters))
                ranges = (InRange(letters[-1], S.One, factor.names[0].shape[0]), *ranges)
            if not any(meaning_of(name) == meaning_of(moment) for name, *_ in summaries.parameters):
                general = moment.sample.at(*letters) if letters else moment
                found[general] = Assignment(general, summaries.of(general), ranges)
        return list(found.values())

    def asked(self, moment: Symbol) -> Expr:
        """The query that a moment stands for, about the factors as they were derived."""
        query = query_of(moment)
        return query.func(query.body, self.conditions, *self.expectation.unknown_in(query.body))

    def mistakes(self) -> Iterator[Mistake]:
        moments = moments_in(Tuple(*(factor.exponent for factor in self.factors)))
        for words, wrong in self.expectation.plugged_in(moments):
            yield Mistake(words, partial(_with_put_in, wrong))

    def show_factor(self, factor: BestFactor, work: Working) -> None:
        key = ("factor", self.name, factor.quantity, factor.exponent)
        if work.is_new(key):
            self._show_rule(work)
            self._name_shares(work, factor)
            factor.show(work, self.conditions, self.general)
        elif work.is_uncited(key):
            work.say("From {},", work.place_of(key))
            factor.state(work, self.conditions)

    def show_step(self, factor: BestFactor, work: Working) -> None:
        self._show_rule(work)
        where = f", for {listed(len(factor.ranges))}" if factor.ranges else ""
        number = self.factors.index(factor) + 1
        work.say(f"Step {number}: {{}}{where}.", subject(factor.quantity, self.conditions), *factor.ranges)
        work.shown.in_view.discard(("factor", self.name, factor.quantity, factor.exponent))
        self.show_factor(factor, work)

    def show_all(self, work: Working) -> None:
        new = [f for f in self.factors if ("factor", self.name, f.quantity, f.exponent) not in work.shown]
        for factor in new:
            (self.show_step if new == self.factors else self.show_factor)(factor, work)
        self.show_moments(work)

    def show_moments(self, work: Working, formulas: Sequence[Expr] = ()) -> None:
        """Of those that have not been given yet."""
        for summaries in self.summaries:
            factor = summaries.factor
            moments = self.moments(summaries, formulas)
            moments = [each for each in moments if work.is_new(("moment", each, factor.exponent))]
            if not moments:
                continue
            self.name_parameters(summaries, work)
            work.say("Under {},", subject(factor.quantity, self.conditions))
            for name, formula, ranges in moments:
                work.chain(self.asked(name), where=as_one_condition(ranges)).equals(self.shown(formula, summaries))

    def name_parameters(self, summaries: Summaries, work: Working) -> None:
        if not summaries.is_by_moments and work.is_new(("parameters", *summaries.parameters)):
            law = summaries.factor.law
            names = [summaries.shown(name) for name, *_ in summaries.parameters]
            assert law.member is not None
            short = type(law.member)(law.member.family, names, law.member.form)
            shown = (type(law) if isinstance(law, MemberLaw) else MemberLaw)(law.variable, short).written()
            work.say("For short, write {}.", Follows(subject(law.variable, self.conditions), shown))

    def shown(self, formula: Expr, summaries: Summaries) -> Expr:
        """With the names of parameters, and a factor's own moments, standing for what they are."""
        own = {name: self.asked(name) for name in moments_in(formula) if self.summaries_of(name) is summaries}
        return rewritten(summaries.shown(formula), own)

    def _name_shares(self, work: Working, factor: BestFactor) -> None:
        for meaning in dict.fromkeys(filter(None, map(meaning_of, moments_in(factor.exponent)))):
            if meaning.letter and work.is_new(("share", meaning)):
                (name,) = (each.name for each in self.parameters if meaning_of(each.name) == meaning)
                work.say("Write {}.", Equal(name, query_of(name)))

    def _show_rule(self, work: Working) -> None:
        if work.is_new(("mean field", self.name, *(factor.quantity for factor in self.factors))):
            plain_conditions = Conditions(Under(self.name))
            whole = density_of(Tuple(*(x for factor in self.factors for x in factor.block)), plain_conditions)
            parts = (
                reduce(
                    ProductOver,
                    v.plates,
                    density_of(Tuple(*f.block) if f.block[1:] else v.law.variable, plain_conditions),
                )
                for f in self.factors
                for v in f.variables[:1]
            )
            work.say("Each factor is best when its logarithm is the mean of the log joint density under the others,")
            work.say("plus a constant. The factors are")
            work.chain(standing(S.One, whole)).equals(standing(S.One, Factors(*parts)))


def _with_put_in(assignments: Sequence[Assignment], formula: Expr) -> Expr:
    return put_in(plain(formula), assignments)
