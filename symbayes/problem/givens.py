"""Reads the `given` lines into data, and refuses values that the model rules out."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sympy import Expr, Integer, S, Symbol

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import Element, Label, by_name, subexpressions, symbol, symbols_of
from symbayes.algebra.samples import Aggregate, Mean, SampleVariance, in_totals, loose_elements
from symbayes.algebra.written import plain, substitute
from symbayes.errors import InputError, SymbayesError
from symbayes.model.data import Data, exactly
from symbayes.model.facts import Facts
from symbayes.model.model import Model
from symbayes.notation import tree
from symbayes.problem.building import Fault
from symbayes.problem.expressions import ScopeLowering
from symbayes.problem.scope import Assigned, Scope, variable_name


class GivenReader:
    """A value with a fault is taken out of the scope and its name marked as broken, so nothing uses it unawares."""

    def __init__(self, scope: Scope, model: Model, requirements: list[Expr], columns: Columns) -> None:
        self.scope, self.model, self.requirements, self.columns = scope, model, requirements, columns
        self.numbers: dict[Symbol, Expr] = {}
        self.samples: dict[Element, Sequence[Any]] = {}
        self.summaries: dict[Expr, Expr] = {}
        self.keys: dict[Symbol, str] = {}  # the entry of the scope that each symbol has its value from
        self.rows: dict[Element, Any] = {}
        self.faults: list[Fault] = []

    def data(self) -> Data:
        for key, given in list(self.scope.givens.items()):
            try:
                self._read(key, given)
            except SymbayesError as error:
                self._refuse(key, error)
        if not self.faults:
            self._validate()
        if self.faults:
            again = GivenReader(self.scope, self.model, self.requirements, self.columns)
            data = again.data()
            self.faults += again.faults
            return data
        return Data(self.numbers, self.samples, self.summaries)

    def _refuse(self, key: str, error: SymbayesError) -> None:
        if given := self.scope.givens.pop(key, None):
            error.span = error.span or given.target.span
            self.scope.unusable[key.partition(" ")[0].partition("^")[0]] = given.statement.line
            self.faults.append((given.statement, error))

    def _read(self, key: str, given: Assigned) -> None:
        lowering = ScopeLowering(self.scope, given.statement.text)
        name = variable_name(given.target)
        if name in self.scope.definitions:
            raise InputError(f"{name} is defined by `let`, so it cannot be given a value")
        target = plain(lowering.lower(given.target)) if name not in self.scope.broken else symbol(key)
        if target.is_Matrix:
            from symbayes.problem.array_givens import read_array

            if members := read_array(self, key, given, target):
                self._sample(target, members, lowering)
                self.keys[target] = key
            return
        if isinstance(target, Element):
            self._sample(target, self._members(given, target, lowering), lowering)
            self.keys[target] = key
            return
        value = self._number(given.value, lowering)
        if target.is_Pow and target.base.is_symbol:  # a square that is not a variable, or the root of one that is
            if Facts().sign(value) == -1:
                raise InputError("{} cannot be negative", target)
            target, value = target.base, value ** (1 / target.exp)
        if target.is_symbol:
            self.numbers[target], self.keys[target] = value, key
        elif any(isinstance(node, Aggregate) for node in subexpressions(target)):
            if target.has(SampleVariance) and Facts().sign(value) == -1:
                raise InputError("{} cannot be negative", target)
            self.summaries = {old: v for old, v in self.summaries.items() if _totals_in(old) != _totals_in(target)}
            self.summaries[target] = value
            self.keys.update(dict.fromkeys((s for s in symbols_of(target) if isinstance(s, Element)), key))
        else:
            raise InputError("give a value to a name, or to a summary such as mean(x)")

    def _number(self, value: Any, lowering: ScopeLowering) -> Expr:
        if not isinstance(value, tree.Node):
            if isinstance(value, Sequence) and not isinstance(value, str):
                raise InputError("this is one number, not a sample")
            return Label(value) if isinstance(value, str) else exactly(value)
        if isinstance(value, tree.Listing | tree.Group) and len(value.items) != 1 or _is_column(value):
            raise InputError(
                "this is one number, not a sample; a sample is declared like `x[i] ~ ... for i in 1..n`",
                span=value.span,
            )
        number = Data(self.numbers, self.samples).put_in(plain(lowering.lower(value)))
        if (
            symbols_of(number)
            or number.is_Matrix
            or number.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit, S.Infinity, S.NegativeInfinity)
        ):
            raise InputError("a given value is a number; use `let` for a formula", span=value.span)
        return number

    def _members(self, given: Assigned, target: Element, lowering: ScopeLowering) -> Sequence[Any]:
        value = given.value
        if not isinstance(value, tree.Node):
            if not isinstance(value, Sequence) or isinstance(value, str):
                raise InputError(f"{target.name} is a sample: give it a sequence of numbers")
            return [Label(member) for member in value] if value and isinstance(value[0], str) else value
        if _is_column(value):
            column = self.columns.read(value)
            self.rows[target] = column
            return column.values
        if not isinstance(value, tree.Listing):
            raise InputError(
                f"{target.name} is a sample: give a list like [3, 1, 4], or a summary like mean({target.name})",
                span=value.span,
            )
        return [self._number(member, lowering) for member in value.items]

    def _sample(self, target: Element, members: Sequence[Any], lowering: ScopeLowering) -> None:
        if not members:
            raise InputError("the sample is empty")
        self.samples[target] = members
        if (size := lowering.size_of(target)).is_symbol:
            earlier = self.scope.givens.get(size.name)
            if not earlier or earlier.statement != self.scope.givens[target.name].statement or size not in self.numbers:
                self.numbers[size] = Integer(len(members))

    def _validate(self) -> None:
        if self.scope.arrays:
            from symbayes.problem.array_givens import array_fault

            if fault := array_fault(self):
                return self._refuse(*fault)
        data = Data(self.numbers, self.samples, self.summaries)
        facts = Facts(self.model.assumptions, data)
        order = list(self.scope.givens)
        for target, members in self.samples.items():
            size = data.put_in(ScopeLowering(self.scope, "").size_of(target))
            if size.is_Number and size != len(members):
                other = [s for s in self.samples if s != target and len(self.samples[s]) == size]
                source = f"{other[0].name} has {size}" if other else f"its size is {size}"
                self._refuse(self.keys[target], InputError(f"{target.name} has {len(members)} values, but {source}"))
                return
        ranges = [
            plain(variable.law.possible()) for name, variable in self.model.variables.items() if name in data.symbols
        ]
        for condition in (*self.requirements, *ranges):
            involved = [name for name in symbols_of(condition) if name in self.keys]
            if involved and (cause := self._violation(condition, facts)):
                self._refuse(max((self.keys[name] for name in involved), key=order.index), cause)
                return

    def _violation(self, condition: Expr, facts: Facts) -> InputError | None:
        members = sorted(loose_elements(condition), key=by_name)
        values = {
            name: self.numbers[name] for name in sorted(symbols_of(condition), key=by_name) if name in self.numbers
        }
        if not members:
            return _ruled_out(condition, values) if facts.holds(condition) is False else None
        if not all(member in self.samples for member in members):
            return self._summary_violation(condition, members, facts)
        for position in _telling_positions([self.samples[member] for member in members]):
            row = {member: exactly(self.samples[member][position]) for member in members}
            if facts.holds(substitute(condition, row)) is False:
                column = self.rows.get(members[0])
                place = f"row {column.row(position)}" if column else f"value {position + 1}"
                error = _ruled_out(condition, {**row, **values})
                error.message += f" ({place})"
                return error
        return None

    def _summary_violation(self, condition: Expr, members: list[Element], facts: Facts) -> InputError | None:
        """A sample's mean lies within any bounds that all its members do."""
        variable = self.model.variables.get(members[0])
        if variable is None or variable.symbol not in facts.data.summarised:
            return None
        lower, upper, _ = variable.law.support
        mean = Mean(variable.symbol, variable.size)
        value = facts.data.put_in(mean)
        outside = value.is_Number and -1 in (facts.sign(value - plain(lower)), facts.sign(plain(upper) - value))
        return _ruled_out(condition, {mean: value}) if outside else None


class Columns:
    """Reads each data column once, however often the model changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: list[Path] = []
        self._read: dict[tuple[str, ...], Any] = {}

    def read(self, node: tree.Call) -> Any:
        from symbayes.sources.columns import read_column

        parts = [named[1] if (named := tree.as_named(part)) else part for part in node.arguments]
        texts = tuple(part.value for part in parts if isinstance(part, tree.Text))
        if len(texts) != len(parts) or len(texts) not in (2, 3):
            raise InputError('write column("file.csv", "name"), with sheet="name" for a workbook', span=node.span)
        if texts not in self._read:
            self.paths.append(self.folder / texts[0])
            self._read[texts] = read_column(self.paths[-1], *texts[1:])
        return self._read[texts]


def _is_column(node: tree.Node) -> bool:
    return isinstance(node, tree.Call) and node.name == "column"


def _totals_in(summary: Expr) -> set[Expr]:
    return {node for node in subexpressions(in_totals(summary)) if isinstance(node, Aggregate)}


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
    distinct = set(column)
    if len(distinct) <= 200:
        return sorted(map(column.index, distinct))
    telling = [
        min(distinct),
        max(distinct),
        *(value for value in [next((v for v in distinct if v % 1), None)] if value is not None),
    ]
    return sorted(map(column.index, telling))


def _ruled_out(condition: Expr, values: dict[Expr, Expr]) -> InputError:
    shown = [Equal(name, value) for name, value in values.items()]
    return InputError(f"the model rules out {' with '.join(['{}'] * len(shown))}: it needs {{}}", *shown, condition)
