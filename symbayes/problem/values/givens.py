"""Reads the `given` lines into data."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from sympy import Expr, Integer, Rational, S, Symbol

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.nodes import (
    At,
    Element,
    Label,
    by_name,
    contains,
    index,
    subexpressions,
    symbol,
    symbols_of,
)
from symbayes.algebra.samples import (
    Aggregate,
    SampleVariance,
    ends_of,
    index_of,
    reindexed,
)
from symbayes.algebra.written import Terms, plain
from symbayes.errors import InputError, SymbayesError, as_error
from symbayes.model.data import Data, exactly
from symbayes.model.facts import Facts
from symbayes.model.model import Model
from symbayes.notation import tree
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.rounding import significant
from symbayes.problem.reading.building import Fault
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in, root_of, variable_name
from symbayes.problem.reading.members import plates_at
from symbayes.problem.reading.records import Assigned
from symbayes.problem.reading.scope import Scope, Unavailable
from symbayes.problem.reading.soundness import refuse_huge
from symbayes.problem.values.column_calls import is_column
from symbayes.problem.values.columns import Columns, group_counts, members_of
from symbayes.problem.values.conflicts import Conflicts
from symbayes.problem.values.summaries import replaced_by

KEPT_DIGITS = 10  # of a value that a search or a quadrature gives


class GivenReader:
    """A value with a fault is taken out of the scope and its name marked as broken, so nothing uses it unawares."""

    def __init__(
        self, scope: Scope, model: Model, requirements: list[Expr], columns: Columns, met: set[Hashable]
    ) -> None:
        self.scope, self.model, self.requirements, self.columns = scope, model, requirements, columns
        self.met = met  # conditions, each with values for all its symbols, that an earlier reading has passed
        self.numbers: dict[Symbol, Expr] = {}
        self.samples: dict[Element, Sequence[Any]] = {}
        self.summaries: dict[Expr, Expr] = {}
        self.keys: dict[Symbol, str] = {}  # the entry of the scope that each symbol has its value from
        self.rows: dict[Element, Any] = {}
        self.faults: list[Fault] = []
        self._lines: dict[Expr, tree.Statement] = {}  # of each summary
        self._repeated: list[tuple[Expr, Expr]] = []  # summaries that others on their own line must agree with

    def data(self) -> Data:
        entries = self.scope.givens.items()
        for key, given in sorted(entries, key=self._turn):
            try:
                self._read(key, given)
            except Unavailable:
                if root_of(key) not in self.scope.broken:
                    self.scope.unusable[root_of(key)] = given.statement.line
            except Exception as error:
                self._refuse(key, as_error(error))
        if not self.faults and self.scope.givens:
            try:
                if fault := next(Conflicts(self, self._repeated).faults(), None):
                    self._refuse(*fault)
            except Exception as error:
                self._refuse(next(reversed(self.scope.givens)), as_error(error))
        if self.faults:
            again = GivenReader(self.scope, self.model, self.requirements, self.columns, self.met)
            data = again.data()
            self.faults += again.faults
            return data
        return self.read_so_far()

    def read_so_far(self) -> Data:
        return Data(self.numbers, self.samples, self.summaries)

    def _refuse(self, key: str, error: SymbayesError) -> None:
        if given := self.scope.givens.pop(key, None):
            error.span = error.span or given.target.span
            self.scope.unusable[root_of(key)] = given.statement.line
            if all(statement != given.statement for statement, _ in self.faults):
                self.faults.append((given.statement, error))

    def _turn(self, entry: tuple[str, Assigned]) -> tuple[bool, bool]:
        """What needs other given values is read after them."""
        key, (_, value, _) = entry
        is_short = isinstance(value, tree.Node) and not isinstance(value, tree.Listing)
        is_formula = is_short and any(name in self.scope.givens for name in self.scope.reached_from(names_in(value)))
        return key in self.scope.remainders, is_formula

    def _remainder(self, key: str, value: Expr) -> None:
        """It has no symbol of its own, so its value fixes one of the other probabilities, or must agree with them."""
        others = list(map(symbol, self.scope.remainders[key]))
        missing, whole = [name for name in others if name not in self.numbers], Terms(*others, symbol(key))
        total = value + sum(self.numbers.get(name, S.Zero) for name in others)
        if missing[1:]:
            raise InputError("{} is assumed to be 1, so give values to all of these, or to all but one", whole)
        if missing:
            self.numbers[missing[0]], self.keys[missing[0]] = 1 - total, key
        elif total != 1:
            raise InputError("{} is assumed to be 1, but these values add up to {}", whole, total)

    def _read(self, key: str, given: Assigned) -> None:
        lowering = ScopeLowering(self.scope, given.statement.text)
        lowering.answer_in_model = self._answer
        name = variable_name(given.target)
        sample = (name or "").removesuffix("bar").removesuffix("_")
        if sample != name and sample in self.scope.axes and not self.scope.is_in_model(name or ""):
            raise InputError(f"{name} is a name of its own; for the mean of the sample write mean({sample})")
        if name in self.scope.definitions:
            raise InputError(f"{name} is defined by `let`, so it cannot be given a value")
        if key in self.scope.remainders:
            self._remainder(key, self._number(given.value, lowering))
            return
        if any(map(self.scope.factors_behind, getattr(given.target, "conditions", ()))):
            from symbayes.problem.values.moments import stated_moment

            target = stated_moment(given.target, lowering, self.model)
        else:
            target = plain(lowering.lower(given.target))
        if isinstance(target, Element) and len(self.scope.axes.get(target.name, ())) > 1:
            self._grid(target, given.value, lowering)
            self.keys[target] = key
            return
        if target.is_Matrix:
            from symbayes.problem.values.array_givens import read_array

            if members := read_array(self, key, given, target):
                self._sample(target, members, lowering)
                self.keys[target] = key
            return
        if isinstance(target, Element):
            self._sample(target, self._members(given, target, lowering), lowering)
            self.keys[target] = key
            return
        value = self._number(given.value, lowering)
        self._refuse_wrong_kind(root_of(key), value)
        if target.is_Pow and target.base.is_symbol and name:  # a square that is no variable, or the root of one that is
            if Facts().sign(value) == -1:
                raise InputError("{} must be positive, not negative", target)
            target, value = target.base, value ** (1 / target.exp)
        if target.is_symbol:
            self.numbers[target], self.keys[target] = value, key
        elif any(isinstance(node, Aggregate) for node in subexpressions(target)):
            self._summary(target, value, given.statement)
            self.keys.update(dict.fromkeys((s for s in symbols_of(target) if isinstance(s, Element)), key))
        else:
            raise InputError("give a value to a name, or to a summary such as mean(x)")

    def _answer(self, node: tree.Call, lowering: ScopeLowering) -> Expr:
        from symbayes.problem.reading.model_queries import answer_in_value

        return answer_in_value(node, lowering, self.model, self.read_so_far())

    def _summary(self, target: Expr, value: Expr, statement: tree.Statement) -> None:
        if target.has(SampleVariance) and Facts().sign(value) == -1:
            raise InputError("{} cannot be negative: a variance or standard deviation is positive or zero", target)
        replaced = {old: self.summaries.pop(old) for old in replaced_by(target, list(self.summaries))}
        self.summaries[target], self._lines[target] = value, statement
        self._repeated += [(old, replaced[old]) for old in replaced if self._lines[old] == statement]

    def _refuse_wrong_kind(self, name: str, value: Expr) -> None:
        """A label for a number, or a number for a label."""
        if labels := self.scope.labels_of(name):
            if not isinstance(value, Label):
                raise InputError(f'{name} takes labels, such as "{labels[0]}", not numbers')
        elif isinstance(value, Label):
            lines = [line for line in self.scope.model_lines() if name in names_in(*line.items)]
            if lines and not any('"' in line.text for line in lines):
                raise InputError(f"{name} is a number, so its value goes without quotes")

    def _number(self, value: Any, lowering: ScopeLowering) -> Expr:
        if not isinstance(value, tree.Node):
            if isinstance(value, Sequence) and not isinstance(value, str):
                raise InputError("this is one number, not a sample")
            return Label(value) if isinstance(value, str) else exactly(value)
        if isinstance(value, tree.Listing | tree.Group) and len(value.items) != 1 or is_column(value):
            raise InputError(
                "this is one number, not a sample; a sample is declared like `x[i] ~ ... for i in 1..n`",
                span=value.span,
            )
        if isinstance(value, tree.Text):
            return Label(value.value)
        self.columns.read_within(value, self.scope)
        if isinstance(value, tree.Listing):
            value = value.items[0]
        if not (number := plain(lowering.operand(value))).is_Rational:
            number = self._worked_out(number)
        if symbols_of(number) or number.is_Matrix:
            unknown = "".join(f"{name.name} has no value: " for name in sorted(symbols_of(number), key=by_name)[:1])
            cause = f"{unknown}a given value is a number; use `let` for a formula, and quotes for a label"
            raise InputError(cause, span=value.span)
        if number.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit, S.Infinity, S.NegativeInfinity):
            raise InputError("a given value is a finite real number; for a limit ask limit(...)", span=value.span)
        refuse_huge(number)
        return number

    def _worked_out(self, formula: Expr) -> Expr:
        data = self.read_so_far()
        number = data.put_in(formula)
        if contains(number, (Computed, Binder)) and not number.is_Matrix and data.is_numeric(number):
            return Rational(significant(evaluate(number, data.values, KEPT_DIGITS + 3), KEPT_DIGITS))
        return number

    def _members(self, given: Assigned, target: Element, lowering: ScopeLowering) -> Sequence[Any]:
        value = given.value
        if not isinstance(value, tree.Node):
            if not isinstance(value, Sequence) or isinstance(value, str):
                raise InputError(f"{target.name} is a sample: give it a sequence of numbers")
            return [Label(member) for member in value] if value and isinstance(value[0], str) else value
        if is_column(value):
            column = self.rows[target] = self.columns.read(value, self.scope)
            for size in group_counts(target.name, self.scope) - self.scope.givens.keys() if column.labels else ():
                self._set_size(symbol(size), Integer(len(column.labels)), target)
            return members_of(column, target.name, self.scope)
        if not isinstance(value, tree.Listing | tree.Group):
            if isinstance(value, tree.Call) and value.name in ("c", "list", "array"):
                raise lowering.unknown_function(value)
            raise InputError(
                f"{target.name} is a sample: give a list like [3, 1, 4], or a summary like mean({target.name})",
                span=value.span,
            )
        return [self._number(member, lowering) for member in value.items]

    def _sample(self, target: Element, members: Sequence[Any], lowering: ScopeLowering) -> None:
        if not members:
            raise InputError("the sample is empty")
        if target in self.samples and list(map(exactly, members)) != list(self.samples[target]):
            raise InputError(
                f"the lengths do not match: {target.name} differs from those of the lists of {self.keys[target]}"
            )
        self.samples[target] = members
        if not target.is_Matrix:
            for kind in sorted(set(map(type, members)), key=str):
                example = next(member for member in members if type(member) is kind)
                self._refuse_wrong_kind(target.name, exactly(example))
        if (size := lowering.size_of(target)).is_symbol:
            stated, own = self.scope.givens.get(size.name), self.scope.givens[target.name]
            is_older = stated and stated.statement != own.statement and not self.scope.is_size_of_summaries(size.name)
            if size not in self.numbers or is_older and self.keys.get(size) == size.name:
                self.numbers[size], self.keys[size] = Integer(len(members)), target.name

    def _grid(self, target: Element, value: Any, lowering: ScopeLowering) -> None:
        """Nested lists. The outer one is along the index that another's range depends on, or else the first."""
        general = [index(axis.letter) for axis in self.scope.axes[target.name]]
        declared = plates_at(target.name, general, lowering)
        plates = sorted(declared, key=lambda plate: len(symbols_of(plate).intersection(general)))

        def read(node: Any, places: dict[Expr, Expr]) -> None:
            if len(places) == len(plates):
                if isinstance(node, tree.Listing):
                    raise InputError(
                        f"{target.name} has {len(plates)} indices, but these lists go deeper", span=node.span
                    )
                self.numbers[target.at(*map(places.__getitem__, general))] = self._number(node, lowering)
                return
            rows = node.items if isinstance(node, tree.Listing) else node
            if isinstance(rows, tree.Node | str) or not isinstance(rows, Sequence) or not rows:
                cause = f"{target.name} has {len(plates)} indices: give it lists within a list, like [[1, 2], [3, 5]]"
                raise InputError(cause, span=getattr(node, "span", None))
            first, last = ends_of(reindexed(plates[len(places)], places))
            self._set_size(last, first + len(rows) - 1, target)
            for position, row in enumerate(rows):
                read(row, {**places, index_of(plates[len(places)]): first + position})

        read(value, {})

    def _set_size(self, size: Expr, count: Expr, source: Element) -> None:
        stated = Data(self.numbers, self.samples).put_in(size)
        if stated.is_Number and stated != count:
            raise InputError(
                f"the lengths do not match: a list of {source.name} has {count} values, but {{}} is {stated}", size
            )
        if stated.is_symbol and isinstance(stated, At) and stated.is_numbered:
            self.samples[stated.sample] = [*self.samples.get(stated.sample, ()), count]
            self.keys[stated.sample] = source.name
        elif stated.is_symbol:
            self.numbers[stated], self.keys[stated] = count, source.name
