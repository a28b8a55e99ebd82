"""The answer to a `derive`: its exact form, its number, and its working, each found when first asked for."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from sympy import Expr, ImmutableMatrix, Tuple

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import AllOf, Stated
from symbayes.algebra.nodes import Element, Label, by_name, contains, subexpressions, symbols_of
from symbayes.algebra.queries import DensityOf, Ends, Pieces, Query, Quoted, Subject
from symbayes.algebra.written import Answered, Fraction, Named, plain
from symbayes.derive.context import Context, called
from symbayes.derive.formulas.calculus import inner_limit
from symbayes.derive.laws.distribution import law_or_improper_prior
from symbayes.derive.working.comparisons import compare_with_earlier, remark_on_equal_formula
from symbayes.derive.working.conclusion import NO_FORMULA, as_answer, conclude, exact, state_conditions
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.results import Result
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError, LimitExceeded, NotFinite
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.ledger import Ledger
from symbayes.model.working import Sentence, Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import affordable_digits, evaluate
from symbayes.outcome import PastFloats
from symbayes.problem.questions.calls import Record, without_name
from symbayes.problem.reading.expressions import ScopeLowering

SMALLEST_EXPONENT, LARGEST_EXPONENT = -(10**9), 10**6


class Derivation:
    """A formula, a number, an interval or an action."""

    law: Law | None = None
    parts: Sequence[Derivation] = ()  # each is worked and checked by itself, before this one's working

    def __init__(self, query: Expr, lowering: ScopeLowering) -> None:
        assert lowering.asking is not None
        self.query, self.context, self.record = query, lowering.asking.context, lowering.asking.record
        self._unusable = lowering.scope.unusable

    @property
    def whole_context(self) -> Context:
        """With any variable that a query has added, such as a statistic among its conditions."""
        return self.context.with_(self.record.model)

    @property
    def bare_query(self) -> Expr | None:
        """The query, if the answer is that of one query and nothing more."""
        inner = without_name(self.query)
        return inner.args[1] if isinstance(inner, Answered) else None

    @cached_property
    def formula(self) -> Expr:
        """Before any given value is put in."""
        formula = plain(self.query)
        return formula if self.bare_query is not None else self.context.all_facts().tidy(formula)

    @cached_property
    def result(self) -> Expr:
        self.refuse_unusable(self.formula)
        return exact(self.formula, self.context.all_facts())

    @property
    def answer(self) -> Expr:
        """The result in the form that the working ends with."""
        return as_answer(self.formula, self.context.all_facts())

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
        reply = None if (query := self.bare_query) is None else self.record.replies.get(query)
        return with_stand_ins(reply and reply[0].ask or Sentence("Find {}.", (self.query,)), self.record)

    def in_place_of_a_letter(self, work: Working) -> Expr | None:
        """In symbols, a number that only a search gives is a bare letter. So its equation is the answer."""
        numbers = list(self.result) if isinstance(self.result, ImmutableMatrix) else [self.result]
        if self.value is not None:
            return None
        if all(isinstance(number, Computed) for number in numbers):
            last = next((step for step in reversed(list(work.steps())) if step.boxed), None)
            if last and plain(last.right) not in (self.result, self.formula):
                return Stated(last.left, last.right, last.relation)
            if equations := [equation for number in numbers for equation in number.recipe.equations]:
                return AllOf.of(equations)
        elif not any((NO_FORMULA, node) in work.stated for node in subexpressions(self.formula)):
            return None
        if not (free := sorted(symbols_of(self.result) - self.context.data.symbols, key=by_name)):
            raise CannotDerive("{} has no formula", self.query)
        cause = f"{{}} has no formula that could be found; give values to {listed(len(free))} to find it numerically"
        raise CannotDerive(cause, self.query, *map(Quoted, free))

    def refuse_unusable(self, formula: Expr) -> None:
        for name in symbols_of(formula):
            if line := self._unusable.get(name.name.partition("^")[0]):
                raise InputError(f"this needs the value of {name.name}, but line {line} has an error")

    def working(self, shown: Ledger | None = None) -> Working:
        work, whole = Working(shown), self.bare_query
        if not self._show_ratio(work):
            self.show_queries(work, final=whole)
        if whole is None:
            conclude(work, self.query, self.formula, self.context.all_facts())
            remark_on_equal_formula(work, self.formula, self.record.replies)
        state_conditions(work, self.context)
        compare_with_earlier(work, Result(self.query, self.result, self.context))
        work.vouch(self.query, "=", self.formula)
        return work

    def bare_working(self) -> Working:
        """The answer alone, as a claim for the checker."""
        work = Working()
        work.vouch(self.query, "=", self.result)
        return work

    def _show_ratio(self, work: Working) -> bool:
        """Of one density at two points."""
        ratio = without_name(self.query)
        sides = [side.args[1] for side in ratio.args if isinstance(side, Answered)]
        if not isinstance(ratio, Fraction) or len(sides) != 2 or sides != [*self.record.replies]:
            return False
        if not all(isinstance(side, DensityOf) and len(side.points) == 1 for side in sides):
            return False
        about = {(side.points[0].variable, side.conditions, self.record.replies[side][1].model) for side in sides}
        (x, conditions, model), context = about.pop(), self.record.replies[sides[0]][1]
        if about or x not in model.variables or isinstance(x, Element) or model.law_of(x).atoms or x.is_Matrix:
            return False
        work.data = context.data
        law_or_improper_prior(x, conditions, context).explain(work)
        work.data = Data()
        work.say("In a ratio of two values of the density, its constant cancels:")
        work.chain(self.query).equals(self.formula)
        return True

    def show_queries(self, work: Working, final: Expr | None = None) -> None:
        risks = [query for query, (reply, _) in self.record.replies.items() if reply.answer.name == called("r")]
        shown_by_outer = set(map(inner_limit, self.record.replies))
        for query, (reply, context) in self.record.replies.items():
            if (query == reply.answer.value or query in shown_by_outer) and query != final:
                continue
            work.data = context.data
            start = len(work.blocks)
            show_result(work, query, reply.answer, context.all_facts(), final=query == final)
            if len(risks) == 1 and query != risks[0]:
                work.map_from(start, partial(_with_letter_of_risk, risks[0]))
        work.data = Data()


class LikelihoodDerivation(Derivation):
    """A sample's density, where the summaries given fix all but a constant factor."""

    def __init__(self, query: Expr, kernel: Expr, lowering: ScopeLowering) -> None:
        super().__init__(query, lowering)
        self.kernel = kernel

    @cached_property
    def result(self) -> Expr:
        return exact(self.kernel, self.context.all_facts())

    @property
    def answer(self) -> Expr:
        return Stated(self.query, self.result, "∝")

    def working(self, shown: Ledger | None = None) -> Working:
        work, varying = Working(shown), sorted(symbols_of(self.result), key=by_name)
        self.record.replies[self.query.args[1]][0].answer.explain(work)
        chain = work.ends_in(self.query.args[1]) or work.chain(self.query)
        chain.varying = tuple(varying)
        chain.proportional(self.kernel, f"drop factors free of {listed(len(varying))}", *varying)
        chain.equals(self.result).box()
        return work

    def bare_working(self) -> Working:
        work = Working()
        work.chain(self.query, sorted(symbols_of(self.result), key=by_name)).proportional(self.kernel)
        return work


def _with_letter_of_risk(risk: Expr, formula: Expr) -> Expr:
    """The working has called a Bayes risk `r`, and so does what is built on it."""
    answers = (node for node in subexpressions(formula) if isinstance(node, Answered) and node.args[1] == risk)
    return formula.xreplace({node: Named(node, "r") for node in answers})  # under a limit too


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
    number = evaluate(result, values, affordable_digits(result))
    if number == 0 or not MP.isfinite(number) or sys.float_info.min <= abs(number) <= sys.float_info.max:
        return float(number)
    if not SMALLEST_EXPONENT <= MP.log10(abs(number)) <= LARGEST_EXPONENT:
        size, limit = ("large", LARGEST_EXPONENT) if abs(number) > 1 else ("small", SMALLEST_EXPONENT)
        raise LimitExceeded(f"this number is too {size}: the limit is 10^{limit}; ask for its log")
    return PastFloats(MP.nstr(MP.mpf(number), 15))


def with_stand_ins(question: Sentence, record: Record) -> Sentence:
    template, formulas = question
    for stand_in, original in record.stand_ins.items():
        meaning = "the normal approximation to {}" if isinstance(original, Subject) else "{}"
        template, formulas = f"{template} Here {{}} is {meaning}.", (*formulas, stand_in, original)
    return Sentence(template, formulas)
