"""Questions about a mean-field approximation: `mu | q`, `E[tau | q]`, `elbo(q)` and `derive q`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sympy import Expr, Symbol, Tuple, sqrt

from symbayes.algebra.conditions import Indicator, InRange
from symbayes.algebra.moments import meaning_of, moments_in, standing
from symbayes.algebra.nodes import EACH, At, Element, Index, contains, symbols_of
from symbayes.algebra.queries import CovarianceOf, DeviationOf, MeanOf, ProbabilityOf, Quoted, VarianceOf
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import Answered, Approximate, plain, rewritten
from symbayes.derive.algorithms.assignments import put_in
from symbayes.derive.algorithms.bound import lower_bound
from symbayes.derive.algorithms.factors import BestFactor
from symbayes.derive.algorithms.fixed_point import Solved
from symbayes.derive.algorithms.log_joint import in_general
from symbayes.derive.algorithms.log_terms import is_label
from symbayes.derive.algorithms.mean_field import MeanField
from symbayes.derive.context import Answer, Found, in_turn, nothing_to_show
from symbayes.derive.engine import Engine
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.wording import listed, state_law
from symbayes.errors import CannotDerive, InputError
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Working
from symbayes.problem.questions.calls import Algorithm, Asked, QueryCall, Reply
from symbayes.problem.reading.lines import names_in
from symbayes.problem.reading.query_record import MOMENTS

_AVERAGES = {**MOMENTS, "P": ProbabilityOf, "Pr": ProbabilityOf}


class Approximation:
    """One `mean_field` within one statement.

    In symbols, the first factor that the statement names is the one being updated. Its moments are formulas in the
    moments of the others, which stay as they are.
    """

    def __init__(self, name: str, blocks: Sequence[Sequence[Symbol]], call: QueryCall) -> None:
        self.asking, context = call.asking, call.context
        key = ("mean field", name, tuple(tuple(block) for block in blocks), call.conditions)
        general = in_general(context.with_(call.asking.record.model))
        self.field = general.remembered(key, lambda fresh: MeanField(name, blocks, call.conditions, fresh))
        data = call.asking.top.context.data
        self.solved = general.with_(data=data).remembered(("solved", key), lambda _: Solved(self.field, data))
        self.conditions = self.solved.conditions
        self.updated: BestFactor | None = None
        call.asking.record.mistakes.append(self.field.mistakes())
        self._assume(self.field.assumptions, self.solved.data)

    @property
    def is_open(self) -> bool:
        """Whether its moments are symbols, which the equations of the fixed point tie together."""
        return self.solved.data is self.solved.given and not self.solved.stated

    def enter(self, call: QueryCall) -> None:
        """From here on the call is about the factors."""
        names = call.lowering.scope.reached_from(names_in(*call.arguments))
        named = [f for f in self.field.factors if any(x.name.partition("^")[0] in names for x in f.block)]
        self.updated = self.updated or next(iter(named), None)
        laws, asked = self.field.laws, call.context.model.assumptions
        if spans := [test for test in asked if isinstance(test, InRange) and test not in laws.assumptions]:
            laws = laws.assuming(*spans)
        call.conditions, call.context = self.conditions, call.context.with_(laws, self.solved.data)
        call.leads.append(partial(self._lead, named))

    def about(self, quantity: Expr, call: QueryCall) -> Asked:
        """A variable or a member has its factor as its law."""
        x, found = plain(quantity), None
        if x.is_symbol and self.field.joint.is_unknown(x) and not isinstance(x, Element):
            factor = self.field.summaries_of(x).factor
            places = dict(zip(getattr(factor.names[0], "indices", ()), getattr(x, "indices", ()), strict=True))
            if not factor.block[1:]:
                found = Found(factor.law.mapped(lambda expr: rewritten(expr, places)), nothing_to_show)
        for factor in self.field.factors:
            if factor.block[1:] and x == factor.quantity and factor.whole_law:
                found = Found(factor.whole_law, nothing_to_show)
        return Asked(quantity, call.conditions, call.context, found=found)

    def average(self, call: QueryCall) -> Expr | None:
        """A mean, a variance or a label's probability, in moments. None for any other query."""
        field, kind = self.field, _AVERAGES.get(call.node.name)
        if kind is None or not call.arguments or len(call.arguments) > 1 + (kind is CovarianceOf):
            return None
        inside = call.inside()
        parts = [(inside.condition if kind is ProbabilityOf else inside.operand)(node) for node in call.arguments]
        if (formula := self._in_moments(kind, plain(parts[0]), plain(parts[-1]))) is None:
            return None
        if any(isinstance(name, At) and EACH in name.indices for name in moments_in(formula)):
            raise InputError("name the member and the index of the sum, as in sum(P(z[i] = k | q), i)")
        body = Tuple(parts[0], parts[-1]) if kind is CovarianceOf else parts[0]
        query = kind(body, self.conditions, *field.expectation.unknown_in(plain(body)))
        opened = [name for name in moments_in(formula) if self._is_worked_out(name)]
        short = put_in(formula, [each for s in field.summaries for each in field.moments(s, opened) if opened])
        own = [each for each in field.parameters if self._has_formula(each.name, formula)]
        value = put_in(short, own) if opened else formula
        if self.solved.run is not None and not is_readable(value):
            value = short
        self._assume(field.expectation.ranges_in(value))
        if not opened:
            return standing(value, query)

        def explain(work: Working) -> None:
            in_turn(*call.leads)(work)
            if formula in opened:
                field.name_parameters(field.summaries_of(formula), work)
            else:
                field.show_moments(work, opened)
            if short != formula or not work.lead_in_is_open:
                work.say("Hence")
            owners = {field.summaries_of(name) for name in moments_in(formula)}
            is_of_one = len(owners) == 1 and not loose_elements(short)
            work.chain(query, inline=True).equals(field.shown(short, owners.pop()) if is_of_one else value)

        if not (
            loose_elements(value) or contains(value, Index) and symbols_of(value) & set(call.lowering.local.values())
        ):
            call.asking.record.replies.setdefault(query, (Reply(query, Answer(value, explain)), call.context))
            return Answered(value, query)
        return standing(value, query)

    def bound(self) -> Reply:
        is_solved = self.solved.run is not None
        query, answer = lower_bound(self.field, self.solved.data if is_solved else None, self.conditions)
        self._assume(self.field.expectation.ranges_in(answer.value))
        lead = self.solved.explain if is_solved else self.field.show_all
        return Reply(
            query,
            answer.after(lead),
            Sentence("Find the lower bound on the log evidence that {} gives.", query.args[2:]),
        )

    def algorithm(self, call: QueryCall) -> Algorithm:
        field, steps = self.field, []
        for factor in field.factors:
            context = Engine(field.laws.assuming(*factor.ranges), Data(), call.context.memory)
            found = Found(factor.whole_law, nothing_to_show) if factor.whole_law else None
            steps.append(Asked(factor.quantity, field.conditions, context, partial(field.show_step, factor), found))
        names = [Quoted(x) if not block[1:] else Tuple(*block) for block in field.scheme.blocks for x in block[:1]]
        given = (field.scheme.conditions,) if field.scheme.conditions.args else ()
        ask = Sentence(
            f"Derive the mean-field updates for {listed(len(names))}{' given {}' * len(given)}.", (*names, *given)
        )
        return Algorithm(steps, ask, self._close)

    def _close(self, laws: Sequence[Law], work: Working) -> None:
        self.field.show_moments(work)
        if self.solved.run is None:
            work.say("Each factor is written in moments of the others, so start from any values of these, and repeat")
            work.say("the updates in turn. No update can lower the bound on the log evidence.")
        else:
            self.solved.explain(work)
            work.say("At the fixed point,")
            for factor in (factor for factor in self.field.factors if not factor.ranges and not factor.block[1:]):
                state_law(work, factor.quantity, self.conditions, factor.law.mapped(self._rounded))

    def _rounded(self, part: Expr) -> Expr:
        return part if part in self.field.laws.variables else Approximate(self.solved.data.put_in(plain(part)))

    def _in_moments(self, kind: type, g: Expr, h: Expr) -> Expr | None:
        expectation = self.field.expectation
        unknown = expectation.unknown_in(Tuple(g, h))
        if strangers := [
            x
            for x in self.asking.record.model.random_in(Tuple(g, h))
            if self.field.joint.model.owner(x) not in self.field.joint.model.variables
            and self.asking.record.model.owner(x) not in self.field.joint.model.variables
        ]:
            raise InputError(f"{self.field.name} has no factor for {{}}", strangers[0])
        try:
            if kind is ProbabilityOf:
                is_of_labels = all(is_label(self.field.joint.model.law_of(x)) for x in unknown)
                return expectation.of(Indicator(g)) if is_of_labels else None
            if kind is MeanOf:
                return expectation.of(g)
            if g.is_Matrix or h.is_Matrix:
                return (
                    expectation.symbol_for(g, VarianceOf) if [g] == [h] == unknown and kind is not DeviationOf else None
                )
            if (spread := expectation.covariance(g, h)) is None:
                spread = expectation.of(g * h) - expectation.of(g) * expectation.of(h)
        except CannotDerive:
            return None
        return sqrt(spread) if kind is DeviationOf else spread

    def _is_worked_out(self, moment: Symbol) -> bool:
        factor = self.field.summaries_of(moment).factor
        if not {moment, getattr(moment, "sample", moment)}.isdisjoint(self.solved.stated):
            return False
        return self.solved.is_numeric(factor) or factor is self.updated and not isinstance(moment, Element)

    def _has_formula(self, parameter: Symbol, formula: Expr) -> bool:
        """Whether it is replaced by its formula. Under a sum it keeps its name, and so its numbers."""
        if loose_elements(formula) or contains(formula, Index):
            return False
        return not meaning_of(parameter) or self._is_worked_out(parameter)

    def _lead(self, factors: Sequence[BestFactor], work: Working) -> None:
        if self.solved.run is not None:
            self.solved.explain(work)
            return
        for factor in factors:
            self.field.show_factor(factor, work)

    def _assume(self, tests: Sequence[Expr], data: Data | None = None) -> None:
        """The whole statement learns the ranges of the moments, and any values that they have."""
        top, record = self.asking.top, self.asking.record
        known = self.solved.data.symbols
        tests = [test for test in tests if known.isdisjoint(getattr(x, "sample", x) for x in moments_in(test))]
        if new := [test for test in tests if test not in record.model.assumptions]:
            record.model = record.model.assuming(*new)
        top.context = top.context.with_(record.model, data)
