"""The answer to a `derive`: its exact form, its number, and its working, each found when first asked for."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from sympy import Expr, Tuple

from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.queries import Ends, Pieces, Query, Subject
from symbayes.algebra.written import Answered, Named, Vector, plain
from symbayes.derive.laws.distribution import informs, law_or_improper_prior
from symbayes.derive.working.conclusion import conclude, conclude_law, exact, exact_law, state_conditions
from symbayes.derive.working.wording import state_law
from symbayes.errors import DoesNotExist, InputError, LimitExceeded, NotFinite
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Working
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate
from symbayes.outcome import PastFloats
from symbayes.problem.questions.calls import Asked, Record
from symbayes.problem.reading.expressions import ScopeLowering

SMALLEST_EXPONENT, LARGEST_EXPONENT = -(10**9), 10**6


class Derivation:
    """A formula, a number, an interval or an action."""

    law: Law | None = None

    def __init__(self, query: Expr, lowering: ScopeLowering) -> None:
        assert lowering.asking is not None
        self.query, self.context, self.record = query, lowering.asking.context, lowering.asking.record
        self._unusable = lowering.scope.unusable

    @cached_property
    def formula(self) -> Expr:
        """Before any given value is put in."""
        formula = plain(self.query)
        return formula if isinstance(self._innermost, Answered) else self.context.all_facts().tidy(formula)

    @cached_property
    def result(self) -> Expr:
        self.refuse_unusable(self.formula)
        return exact(self.formula, self.context.all_facts())

    @cached_property
    def value(self) -> Any:
        """As in `--json`: None unless every symbol has a value."""
        data = self.context.data
        if (
            contains(self.result, Query)
            or not data.is_numeric(self.result)
            or self.context.model.is_unspecified
            and not self.result.is_Number
        ):
            return None
        try:
            return _numbers(self.result, data.values)
        except NotFinite:
            raise DoesNotExist("{} does not exist: an integral or a sum that it needs diverges", self.query) from None

    @property
    def ask(self) -> Sentence:
        reply = self.record.replies.get(self._innermost.args[1]) if isinstance(self._innermost, Answered) else None
        return _with_stand_ins(reply and reply[0].ask or Sentence("Find {}.", (self.query,)), self.record)

    def refuse_unusable(self, formula: Expr) -> None:
        for name in symbols_of(formula):
            if line := self._unusable.get(name.name.partition("^")[0]):
                raise InputError(f"this needs the value of {name.name}, but line {line} has an error")

    def working(self, shown: set[Hashable] | None = None) -> Working:
        work = Working(shown)
        whole = self._innermost.args[1] if isinstance(self._innermost, Answered) else None
        self.show_queries(work, final=whole)
        if whole is None:
            conclude(work, self.query, self.formula, self.context.all_facts())
        state_conditions(work, self.context)
        work.vouch(self.query, "=", self.formula)
        return work

    def bare_working(self) -> Working:
        """The answer alone, as a claim for the checker."""
        work = Working()
        work.vouch(self.query, "=", self.result)
        return work

    def show_queries(self, work: Working, final: Expr | None = None) -> None:
        for query, (reply, context) in self.record.replies.items():
            if query == reply.answer.value and query != final:
                continue
            work.data = context.data
            reply.answer.explain(work)
            conclude(work, query, reply.answer, context.all_facts(), final=query == final)
        work.data = Data()

    @cached_property
    def _innermost(self) -> Expr:
        query = self.query
        while isinstance(query, Named) and len(query.args) == 2:
            query = query.args[0]
        return query


class DistributionDerivation(Derivation):
    law: Law

    def __init__(self, asked: Asked, lowering: ScopeLowering) -> None:
        super().__init__(asked.node, lowering)
        self.asked = asked
        self.found = asked.found or law_or_improper_prior(asked.quantity, asked.conditions, asked.context)
        self.facts = asked.context.facts(asked.conditions)
        self.refuse_unusable(Tuple(*self.found.law.symbols))
        self.law = exact_law(self.found.law, self.facts)

    @cached_property
    def result(self) -> Expr:
        """The named distribution, or else the density."""
        written = self.law.written()
        return self.law.density if written is None else written

    @property
    def value(self) -> Any:
        return None

    @property
    def ask(self) -> Sentence:
        quantity, conditions, context, *_ = self.asked
        if quantity in self.record.stand_ins:
            return Sentence("Find the normal approximation to {} at its mode.", (self.record.stand_ins[quantity],))
        unknowns = context.unknown_in(plain(quantity), conditions)
        if any(informs(name, conditions, context) for name in unknowns):
            kind = "posterior "
        elif any(v.symbol not in (*unknowns, *conditions.observed) for v in context.model.ancestry(unknowns)):
            kind = "posterior predictive " if conditions.args else "prior predictive "
        else:
            kind = ""
        if conditions.args:
            question = Sentence(f"Find the {kind}distribution of {{}} given {{}}.", (quantity, conditions))
            return _with_stand_ins(question, self.record)
        return Sentence(f"Find the {kind}distribution of {{}}.", (quantity,))

    def working(self, shown: set[Hashable] | None = None) -> Working:
        work, asked, law = Working(shown), self.asked, self.found.law
        self.show_queries(work)
        asked.lead(work)
        self.found.explain(work)
        conclude_law(work, asked.quantity, asked.conditions, law, self.facts)
        state_conditions(work, self.context)
        return work

    def bare_working(self) -> Working:
        work, quantity = Working(), self.asked.quantity
        is_vector = isinstance(quantity, Tuple) and self.law.shape
        state_law(work, Vector(*quantity) if is_vector else quantity, self.asked.conditions, self.law)
        return work


def derivation(node: Node, lowering: ScopeLowering) -> Derivation:
    """A subject gives its distribution; so does a formula in random variables that have no given value."""
    asking = lowering.asking
    assert asking is not None
    while isinstance(node, tree.Group) and len(node.items) == 1:
        node = node.items[0]
    node = lowering.named_subject(node) or node
    if lowering.scope.gives_distribution(node):
        return DistributionDerivation(asking.subject(node, lowering), lowering)
    if isinstance(node, tree.Compare | tree.Distributed):
        raise InputError("this is a claim or an event: test it with `check`, or ask for P(...) of it", span=node.span)
    query = lowering.lower(node)
    model, data = asking.context.model, asking.context.data
    random = [] if asking.record.replies else model.random_in(plain(query))
    if random and (plain(query).is_symbol or not data.symbols.issuperset(map(model.owner, random))):
        return DistributionDerivation(asking.subject(node, lowering), lowering)
    return Derivation(query, lowering)


def _numbers(result: Expr, values: Any) -> Any:
    if isinstance(result, Label):
        return result.text
    if result.is_Matrix:
        rows = [[_numbers(entry, values) for entry in row] for row in result.tolist()]
        return [row[0] for row in rows] if result.cols == 1 else rows
    if isinstance(result, Ends | Pieces | Tuple):
        return [_numbers(part, values) for part in result.args]
    if result.is_Integer and abs(result) < 2**53:
        return int(result)
    number = evaluate(result, values, 15)
    if number == 0 or not MP.isfinite(number) or sys.float_info.min <= abs(number) <= sys.float_info.max:
        return float(number)
    if not SMALLEST_EXPONENT <= MP.log10(abs(number)) <= LARGEST_EXPONENT:
        size, limit = ("large", LARGEST_EXPONENT) if abs(number) > 1 else ("small", SMALLEST_EXPONENT)
        raise LimitExceeded(f"this number is too {size}: the limit is 10^{limit}; ask for its log")
    return PastFloats(MP.nstr(MP.mpf(number), 15))


def _with_stand_ins(question: Sentence, record: Record) -> Sentence:
    template, formulas = question
    for stand_in, original in record.stand_ins.items():
        meaning = "the normal approximation to {}" if isinstance(original, Subject) else "{}"
        template, formulas = f"{template} Here {{}} is {meaning}.", (*formulas, stand_in, original)
    return Sentence(template, formulas)
