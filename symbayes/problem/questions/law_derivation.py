"""The answer to a `derive` of a distribution."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import Follows, Indicator, Stated
from symbayes.algebra.moments import factors_in
from symbayes.algebra.nodes import At, Element, Index, contains, subexpressions, symbols_of
from symbayes.algebra.queries import Quoted, Rest, density_of, subject
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import Vector
from symbayes.derive.algorithms import gibbs
from symbayes.derive.laws.distribution import law_or_improper_prior
from symbayes.derive.working.comparisons import compare_with_earlier
from symbayes.derive.working.conclusion import exact_law, state_conditions
from symbayes.derive.working.full_conditionals import is_in_symbols
from symbayes.derive.working.groups import naming_groups
from symbayes.derive.working.law_conclusion import conclude_law, law_as_answer
from symbayes.derive.working.lemmas import law_key, show_asked_law
from symbayes.derive.working.posterior_steps import without_constant_exponents
from symbayes.derive.working.results import Result
from symbayes.derive.working.wording import state_law
from symbayes.kernels.products import factors_of, partitioned, product
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw
from symbayes.model.ledger import Ledger
from symbayes.model.working import Chain, Sentence, Working
from symbayes.problem.questions.calls import Asked, Asking
from symbayes.problem.questions.conditioning import rest_of
from symbayes.problem.questions.derivation import Derivation, with_stand_ins
from symbayes.problem.questions.topics import stage
from symbayes.problem.reading.expressions import ScopeLowering


class DistributionDerivation(Derivation):
    law: Law

    def __init__(self, asked: Asked, lowering: ScopeLowering) -> None:
        super().__init__(asked.node, lowering)
        self.asked, self._lowering = asked, lowering
        self.found = asked.found or law_or_improper_prior(asked.quantity, asked.conditions, asked.context)
        self.facts = asked.context.facts(asked.conditions)
        members = [name for name in asked.conditions.symbolic if isinstance(name, At) and name.is_numbered]
        # the facts leave out a sample that is not all known
        if values := asked.context.data.values_in(Tuple(*members)):
            self.facts = Facts(self.facts.conditions, self.facts.data.with_numbers(values))
        if asked.conditions.are_the_others and _mixes_data_with_unknowns(self.found.law, data := self.facts.data):
            self.facts = Facts(self.facts.conditions, data.without(data.samples))
        self.refuse_unusable(Tuple(*self.found.law.symbols))
        self.law = exact_law(self.found.law, self.facts)

    @cached_property
    def result(self) -> Expr:
        """The named distribution, or else the density."""
        written = self.law.written()
        return self.law.density if written is None else written

    @property
    def answer(self) -> Expr:
        law = law_as_answer(self.found.law, self.facts)
        return law.density if (written := law.written()) is None else written

    @property
    def value(self) -> Any:
        return None

    @property
    def ask(self) -> Sentence:
        quantity, conditions, context, *_ = self.asked
        if quantity in self.record.stand_ins:
            return Sentence("Find the normal approximation to {} at its mode.", (self.record.stand_ins[quantity],))
        if factors_in(conditions):
            return Sentence("Find the mean-field factor {}.", (self.asked.node,))
        if Rest() in conditions.args:
            return Sentence("Find the full conditional distribution of {}.", (Quoted(quantity),))
        kind = f"{stage(quantity, conditions, context)} ".lstrip()
        if conditions.args:
            question = Sentence(f"Find the {kind}distribution of {{}} given {{}}.", (quantity, conditions))
            return with_stand_ins(question, self.record)
        return Sentence(f"Find the {kind}distribution of {{}}.", (quantity,))

    @cached_property
    def parts(self) -> Sequence[DistributionDerivation]:  # type: ignore[override]
        """The full conditional of a chain's general member is shown for the interior and for each end."""
        member, conditions, context, *_ = self.asked
        if not (
            isinstance(member, At) and Rest() in conditions.args and all(type(at) is Symbol for at in member.indices)
        ):
            return ()
        switches = (node for node in subexpressions(self.result) if isinstance(node, Indicator))
        if not any(
            symbols_of(node) & {*member.indices} and not contains(node, (At, Element, Index)) for node in switches
        ):
            return ()
        kinds = list(gibbs.kinds_of_member(context.model.variables[member.sample], context, member.indices))
        updates = (
            gibbs.Update(each, rest_of(each, context.model), gibbs.within(context, ranges, needs), ranges)
            for each, ranges, needs in (kinds if len(kinds) > 1 else ())
        )
        steps = (Asked(*update[:3], update.heading("Take")) for update in updates)
        return [PartDerivation(step, self._lowering) for step in steps]

    def working(self, shown: Ledger | None = None) -> Working:
        work, asked, law = Working(shown), self.asked, self.found.law
        if self.parts:
            work.unprinted += self.bare_working().steps()
            return work
        self.show_queries(work)
        work.data, work.asked = self.facts.data, law_key(asked.quantity, asked.conditions, law)
        asked.lead(work)
        with naming_groups(work, asked.context.model):
            show_asked_law(work, asked.quantity, asked.conditions, self.found, self.facts.data)
            if self.is_left_open and (chains := [block for block in work.blocks if isinstance(block, Chain)]):
                chains[-1].box()
            else:
                conclude_law(work, asked.quantity, asked.conditions, law, self.facts)
        state_conditions(work, self.context)
        compare_with_earlier(work, Result(self.query, self.result, self.context))
        return work

    @property
    def is_left_open(self) -> bool:
        """Whether it is a full conditional in symbols that no family names."""
        law = self.found.law
        is_unnamed = self.asked.conditions.are_the_others and not law.member and not isinstance(law, MixtureLaw)
        return is_unnamed and is_in_symbols(law, self.facts.data.without([law.variable]))

    def bare_working(self) -> Working:
        work, quantity = Working(), self.asked.quantity
        is_vector = isinstance(quantity, Tuple) and self.law.shape
        state_law(work, Vector(*quantity) if is_vector else quantity, self.asked.conditions, self.law)
        return work


class PartDerivation(DistributionDerivation):
    """A part of a longer answer, in a model of its own that has the ranges of its letters."""

    parts = ()

    def __init__(self, asked: Asked, lowering: ScopeLowering) -> None:
        super().__init__(asked, lowering.asking_within(Asking(asked.context)))

    @property
    def statement(self) -> Expr:
        quantity, conditions, *_ = self.asked
        if (written := self.law.written()) is not None:
            return Follows(subject(quantity, conditions), written)
        x = self.law.variable
        kernel = product(without_constant_exponents(partitioned(factors_of(self.law.density, self.facts), x)[1], [x]))
        return Stated(density_of(quantity, conditions), kernel, "∝")


def _mixes_data_with_unknowns(law: Law, data: Data) -> bool:
    """Whether it has a sum that putting in the data would only write out, term by term."""
    for total in (node for node in subexpressions(law.density) if isinstance(node, Aggregate)):
        tests = (node for node in subexpressions(total) if isinstance(node, Indicator))
        names = {getattr(name, "sample", name) for test in tests for name in symbols_of(test) & symbols_of(total)}
        if data.samples and names - data.symbols:
            return True
    return False
