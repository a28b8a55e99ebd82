"""Reads the `given` lines into data, and refuses values that the model rules out."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from sympy import Expr, Integer, Rational, S, Symbol

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import (
    At,
    Element,
    Index,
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
    along_each,
    ends_of,
    index_of,
    loose_elements,
    plate_of,
    reindexed,
)
from symbayes.algebra.written import plain, substitute
from symbayes.errors import InputError, SymbayesError, as_error
from symbayes.model.data import Data, exactly
from symbayes.model.facts import Facts
from symbayes.model.model import Model, Variable
from symbayes.notation import tree
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.rounding import significant
from symbayes.problem.reading.building import Fault
from symbayes.problem.reading.conditions_in_words import needed
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in, root_of, variable_name
from symbayes.problem.reading.members import plates_at
from symbayes.problem.reading.records import Assigned
from symbayes.problem.reading.scope import Scope, Unavailable
from symbayes.problem.reading.soundness import refuse_huge, refuse_negative
from symbayes.problem.values.column_calls import is_column
from symbayes.problem.values.columns import Columns, group_counts, members_of
from symbayes.problem.values.summaries import impossible_summaries, replaced_by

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
        for key, given in sorted(entries, key=lambda entry: self._is_formula(entry[1].value)):
            try:
                self._read(key, given)
            except Unavailable:
                if root_of(key) not in self.scope.broken:
                    self.scope.unusable[root_of(key)] = given.statement.line
            except Exception as error:
                self._refuse(key, as_error(error))
        if not self.faults and self.scope.givens:
            try:
                self._validate()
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

    def _is_formula(self, value: Any) -> bool:
        """Whether it needs other given values, which are therefore read first."""
        is_short = isinstance(value, tree.Node) and not isinstance(value, tree.Listing)
        return is_short and any(name in self.scope.givens for name in self.scope.reached_from(names_in(value)))

    def _latest(self, names: Iterable[Symbol]) -> str:
        """Of values that do not go together, the fault is with the last."""
        return max((self.keys[name] for name in names if name in self.keys), key=list(self.scope.givens).index)

    def _read(self, key: str, given: Assigned) -> None:
        lowering = ScopeLowering(self.scope, given.statement.text)
        lowering.answer_in_model = self._answer
        name = variable_name(given.target)
        sample = (name or "").removesuffix("bar").removesuffix("_")
        if sample != name and sample in self.scope.axes and not self.scope.is_in_model(name or ""):
            raise InputError(f"{name} is a name of its own; for the mean of the sample write mean({sample})")
        if name in self.scope.definitions:
            raise InputError(f"{name} is defined by `let`, so it cannot be given a value")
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

    def _validate(self) -> None:
        if fault := next(self._conflicts(), None):
            self._refuse(*fault)

    def _conflicts(self) -> Iterator[tuple[str, SymbayesError]]:
        """Each with the entry of the scope that is at fault. Only the first can be relied on."""
        if self.scope.arrays:
            from symbayes.problem.values.array_givens import array_fault

            if fault := array_fault(self):
                yield fault
        data = self.read_so_far()
        facts = Facts(self.model.assumptions, data)
        for target, members in self.samples.items():
            size = data.put_in(stated := ScopeLowering(self.scope, "").size_of(target))
            if size.is_Number and size != len(members):
                other = [s for s in self.samples if s != target and len(self.samples[s]) == size]
                source = f"{other[0].name} has {size}" if other else f"its size is {size}"
                error = InputError(f"the lengths do not match: {target.name} has {len(members)} values, but {source}")
                yield self._latest([target, *symbols_of(stated)]), error
        for summary, value in self._repeated:
            if (found := data.put_in(summary)).is_Number and found != value:
                error = InputError("these summaries contradict each other: the others make {}", Equal(summary, found))
                yield self._latest(symbols_of(summary)), error
        ranges = [
            plain(variable.law.possible()) for name, variable in self.model.variables.items() if name in data.symbols
        ]
        for name in self.numbers:
            if isinstance(name, At) and name != (owner := self.model.owner(name)):
                sample = self.model.variables[owner]
                ranges.append(plain(reindexed(sample.law.possible(), sample.places(name))))
        unobserved = (v.law for name, v in self.model.variables.items() if name not in data.symbols and not v.parents)
        facts = facts.also(*(plain(condition) for law in unobserved for condition in law.range_conditions()))
        for condition in (*self.requirements, *ranges):
            values = tuple(map(self.numbers.get, sorted(symbols_of(condition), key=by_name)))
            if (condition, values) in self.met:
                continue
            names = {*symbols_of(condition), *(name.sample for name in symbols_of(condition) if isinstance(name, At))}
            for case in _at_each_position(condition, data) if names & self.keys.keys() else ():
                if cause := self._violation(case, facts):
                    yield self._latest(names), cause
            if all(value is not None for value in values):
                self.met.add((condition, values))
        for name, variable in self.model.variables.items():
            if cause := self._fault_in(variable, facts):
                yield self._latest([name] if name in data.summarised else variable.law.symbols), cause

    def _fault_in(self, variable: Variable, facts: Facts) -> InputError | None:
        name, law = variable.symbol, variable.law
        if name.is_Matrix:
            return None
        if name in facts.data.summarised:
            return impossible_summaries(variable, facts)
        fixed = {other for other in law.symbols if other not in self.model.variables}
        declaration = self.scope.declarations.get(name.name)
        if declaration and declaration.relation != "~" and fixed and fixed <= self.numbers.keys():
            try:
                refuse_negative(law, self.model.facts(self.model.variables, facts.data.without(self.model.variables)))
            except InputError as error:
                error.message = f"with these values, the density of {name.name} is negative near {{}}"
                return error
        return None

    def _violation(self, condition: Expr, facts: Facts) -> InputError | None:
        members = sorted(loose_elements(condition), key=by_name)
        values = {
            name: value
            for name in sorted(symbols_of(condition), key=by_name)
            if (value := facts.data.put_in(name)) != name
        }
        is_observed = bool(self.model.random_in(condition))
        if not members:
            return _ruled_out(condition, values, is_observed) if facts.holds(condition) is False else None
        if not all(member in self.samples for member in members):
            return None
        for position in _telling_positions([self.samples[member] for member in members]):
            row = {member: exactly(self.samples[member][position]) for member in members}
            if facts.holds(substitute(condition, row)) is False:
                column = self.rows.get(members[0])
                place = f"row {column.row(position)}" if column else f"value {position + 1}"
                error = _ruled_out(condition, {**row, **values}, is_observed)
                error.message += f" ({place})"
                return error
        return None


def _at_each_position(condition: Expr, data: Data) -> list[Expr]:
    """A condition with named indices, as one along `EACH` if it can be; else at each member that has a value."""
    general = [name for name in symbols_of(condition) if isinstance(name, At) and contains(name, Index)]
    if not general:
        return [] if contains(condition, Index) else [condition]
    member = max(general, key=lambda name: (len(name.indices), name.name))
    if (
        simple := along_each(
            condition, plate_of(min((s for s in symbols_of(member) if isinstance(s, Index)), key=by_name), S.One, S.One)
        )
    ) is not None:
        return [simple]
    if not all(isinstance(place, Index) for place in member.indices):
        return []
    given = (name for name in data.numbers if isinstance(name, At) and name.sample == member.sample)
    return [plain(reindexed(condition, dict(zip(member.indices, name.indices, strict=True)))) for name in given]


def _telling_positions(columns: list[Sequence[Any]]) -> Sequence[int]:
    """Every row of a short sample. Of a long one: its extremes, and its first value that is not a whole number."""
    if len(columns[0]) <= 200:
        return range(len(columns[0]))
    if len(columns) > 1:
        firsts: dict[tuple[Any, ...], int] = {}
        for position, row in enumerate(zip(*columns, strict=True)):
            firsts.setdefault(
                (*(value % 1 == 0 for value in row), *(a <= b for a in row for b in row), *(v > 0 for v in row)),
                position,
            )
        return sorted(firsts.values())
    column = columns[0]
    if len(set(column[:2000])) <= 200 and len(distinct := set(column)) <= 200:
        return sorted(map(column.index, distinct))
    return sorted(map(column.index, (min(column), max(column), *islice((v for v in column if v % 1), 1))))


def _ruled_out(condition: Expr, values: dict[Expr, Expr], is_observed: bool) -> InputError:
    shown = [Equal(name, value) for name, value in values.items()]
    words, formulas = needed(condition)
    listed = " with ".join(["{}"] * len(shown))
    kind = "impossible, outside the support" if is_observed else "impossible"
    return InputError(f"the model rules out {listed} as {kind}: {words}", *shown, *formulas)
