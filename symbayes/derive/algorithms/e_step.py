"""EM's E step: each moment of the latent variables that Q needs, given the data and the current values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import Equal, InRange
from symbayes.algebra.gammas import with_cdfs_spelled_out
from symbayes.algebra.moments import meaning_of, query_of, standing
from symbayes.algebra.nodes import At, Element, contains, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Event, ProbabilityOf
from symbayes.algebra.samples import Aggregate, SampleMax, SampleMin, index_of, reindexed
from symbayes.algebra.special import LowerGamma, UpperGamma
from symbayes.algebra.written import Dotted, Fraction, Terms, plain, rewritten
from symbayes.derive.algorithms.expectation import Expectation
from symbayes.derive.algorithms.gibbs import within
from symbayes.derive.algorithms.grouped_counts import GroupedCounts
from symbayes.derive.algorithms.log_joint import as_one_condition, free_letter, general_member
from symbayes.derive.algorithms.log_terms import is_binary, is_label, share_of, without_short_names
from symbayes.derive.context import Answer, Context
from symbayes.derive.engine import Engine
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.schemes import Assignment
from symbayes.model.working import Chain, Explain, Step, Working
from symbayes.numeric.evaluate.values import evaluate

_TAILS = (UpperGamma, LowerGamma)


class EStep:
    """`formulas` are those that have a closed form. The moments of a chain, `unlisted`, are found only in numbers."""

    def __init__(self, needed: Sequence[Symbol], expectation: Expectation, context: Context) -> None:
        self.expectation, self.joint, self.context = expectation, expectation.joint, context
        self.formulas: list[Assignment] = []
        self.steps: list[Step] = []
        self.unlisted: list[Symbol] = []
        self._workings: dict[Symbol, Explain] = {}
        by_meaning = {meaning_of(moment): moment for moment in reversed(needed)}
        for moment in reversed(by_meaning.values()):
            if any(v.is_chain for v in self.joint.model.variables.values() if self.joint.is_unknown(v.symbol)):
                self.unlisted.append(moment)
            else:
                self._derive(*self._general(moment))

    def asked(self, moment: Symbol, conditions: Conditions | None = None) -> Expr:
        query = query_of(moment)
        conditions = self.joint.conditions if conditions is None else conditions
        return query.func(query.body, conditions, *self.expectation.unknown_in(query.body))

    def in_numbers(self, moments: Sequence[Symbol], data: Data, digits: int) -> dict[Symbol, Any]:
        context = Engine(self.joint.model, data)
        answers = {moment: _average(self.asked(moment), context).value for moment in moments}
        return {moment: evaluate(data.put_in(value), data.values, digits) for moment, value in answers.items()}

    def show(self, work: Working) -> None:
        for moment, _, ranges in self.formulas:
            with work.provided(as_one_condition(ranges)):
                self._workings[moment](work)
        if self.unlisted:
            needs = [Equal(name, self.asked(name)) if _has_letter(name) else self.asked(name) for name in self.unlisted]
            work.say(
                f"We need {listed(len(needs))}. These come from one pass forward along the chain and one back.", *needs
            )

    def _general(self, moment: Symbol) -> tuple[Symbol, tuple[Expr, ...]]:
        """At the letters of its sample, and with one more for the value of a label."""
        if not isinstance(moment, At | Element):
            return moment, ()
        unknown = self.expectation.unknown_in(query_of(moment).body)
        variable = max(
            (self.joint.model.variables[self.joint.model.owner(x)] for x in unknown), key=lambda v: len(v.plates)
        )
        member, ranges = general_member(variable, self.context) if variable.plates else (variable.symbol, ())
        letters = list(getattr(member, "indices", ()))
        for label in [x for x in unknown if is_label(self.joint.model.law_of(x))][: len(moment.indices) - len(letters)]:
            letters.append(free_letter(self.context, *letters))
            ranges = (InRange(letters[-1], S.One, self.joint.model.law_of(label).support.upper), *ranges)
        if len(letters) != len(moment.indices):
            raise CannotDerive("the E step needs {}, for which no general formula is found", query_of(moment))
        return moment.sample.at(*letters), ranges

    def _derive(self, moment: Symbol, ranges: tuple[Expr, ...]) -> None:
        query = query_of(moment)
        x, *others = self.expectation.unknown_in(query.body)
        law, terms = self.joint.model.law_of(x), self.joint.terms_with([x], ranges)
        is_alone = not others and all({*self.expectation.unknown_in(term.written)} <= {x} for term in terms)
        conditions = self._conditions_on(x, is_alone)
        query = self.asked(moment, conditions)
        if is_label(law) and is_alone and not conditions.events:
            value = S.One if is_binary(law) else query.body.right
            formula = share_of(
                [p.holding(lambda e: x in symbols_of(e)) for p in self.joint.pieces(terms, [x])], x, value, law
            )
            query = ProbabilityOf(Equal(x, value), conditions, x)
            lead: Explain = partial(_show_share, moment, query, formula)
        elif x in self.joint.counts and getattr(query.body, "whole", None) == x:
            formula, lead = self._of_cell(query, self.joint.counts[x])
        else:
            narrower = within(self.context, ranges, ())
            answer = _average(query, narrower)
            self.context.provide(narrower.provided)
            formula = _in_powers(without_short_names(answer.value), narrower.all_facts())
            lead = partial(_show_moment, moment, query, answer, formula)
        self.formulas.append(Assignment(moment, plain(formula), ranges))
        self.steps.append(Step(query, "=", formula, where=ranges))
        self._workings[moment] = lead

    def _of_cell(self, query: Expr, counts: GroupedCounts) -> tuple[Expr, Explain]:
        """Given the total of some counts, its trials fall among them in proportion to their chances."""
        chances, groups = counts.chances, counts.totals
        group = next(group for group in groups if query.body in group)
        share = Fraction(chances[query.body], Terms.of([chances[cell] for cell in group]))
        formula = self.joint.facts.tidy(groups[group] * plain(share))

        def explain(work: Working) -> None:
            short = standing(formula, query_of(self.expectation.symbol_for(query.body)))
            if not group[1:]:
                work.say("The trials that are left over all fall in {}, so", query.body)
                work.chain(short, inline=True).equals(formula)
                return
            words = f"The {{}} trials of {listed(len(group))} fall among them in proportion to their chances, so"
            if work.is_new(("shared out", *group, *(chances[cell] for cell in group), groups[group])):
                work.say(words, groups[group], *group)
            chain = work.chain(short, inline=True).equals(Dotted(groups[group], share))
            chain.equals(_in_names(chain.last, work.shown.own_names, self.joint.facts))

        return formula, explain

    def _conditions_on(self, x: Symbol, is_alone: bool) -> Conditions:
        """`min(u) > c` says the same of each member, and nothing more."""
        parts = []
        for part in self.joint.conditions.args:
            if not (isinstance(part, Event) and contains(part.args[0], Aggregate)):
                parts.append(part)
                continue
            test = part.args[0] if isinstance(part.args[0].args[0], Aggregate) else part.args[0].mirrored()
            kind = {"<": SampleMax, ">": SampleMin}.get(getattr(test, "operator", "=")[0])
            if not (is_alone and kind and isinstance(test.left, kind) and not self.expectation.unknown_in(test.right)):
                usage = "a condition on a whole sample must bound each member, as min(u) > c does"
                raise CannotDerive(f"the E step is not found under {{}}: {usage}", part.args[0])
            if self.joint.model.owner(x) in part.bound:
                body = reindexed(test.left.body, {index_of(test.left.plate): x.indices[0]})
                parts.append(Event(test.func(body, test.right), x))
        conditions: Conditions = Conditions(*parts)
        return conditions


def _in_names(formula: Expr, names: Mapping[Expr, Expr], facts: Facts) -> Expr:
    """Cancelled, with each of the author's names left as one letter."""
    marks = {meaning: symbol(f"name {name.name}") for meaning, name in names.items()}
    short = facts.tidy(plain(rewritten(formula, marks)))
    return rewritten(short, {mark: names[meaning] for meaning, mark in marks.items()})


def _average(query: Expr, context: Context) -> Answer:
    return context.average(type(query), query.body, query.conditions)


def _in_powers(formula: Expr, facts: Facts) -> Expr:
    """A gamma tail of small whole shape is a short sum, as the mean of a censored lifetime needs."""
    return facts.tidy(with_cdfs_spelled_out(formula)) if contains(formula, _TAILS) else formula


def _has_letter(moment: Symbol) -> bool:
    meaning = meaning_of(moment)
    return bool(meaning and meaning.letter)


def _show_share(moment: Symbol, query: Expr, formula: Expr, work: Working) -> None:
    work.say("By Bayes' theorem, the responsibilities are" if isinstance(moment, At) else "By Bayes' theorem,")
    work.chain(standing(query, moment) if _has_letter(moment) else query, inline=True).equals(query).equals(formula)


def _show_moment(moment: Symbol, query: Expr, answer: Answer, formula: Expr, work: Working) -> None:
    answer.explain(work)
    if not (isinstance(last := work.blocks[-1], Chain) and last.last == answer.value):
        if not work.lead_in_is_open:
            work.say("Hence")
        work.chain(query, inline=True).equals(answer.value)
    if contains(answer.value, _TAILS) and isinstance(last := work.blocks[-1], Chain):
        last.equals(formula)
    if _has_letter(moment):
        work.say("Call this {}.", moment)
