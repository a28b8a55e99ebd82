"""Finds the given values that contradict each other, or that the model rules out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import (
    At,
    Index,
    by_name,
    contains,
    symbols_of,
)
from symbayes.algebra.samples import (
    along_each,
    loose_elements,
    plate_of,
    reindexed,
)
from symbayes.algebra.written import plain, substitute
from symbayes.errors import InputError, SymbayesError
from symbayes.model.data import Data, exactly
from symbayes.model.facts import Facts
from symbayes.model.model import Variable
from symbayes.problem.reading.conditions_in_words import needed
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.soundness import refuse_negative
from symbayes.problem.values.summaries import impossible_summaries

if TYPE_CHECKING:
    from symbayes.problem.values.givens import GivenReader


class Conflicts:
    """`repeated` are summaries that others on their own line must agree with."""

    def __init__(self, reader: GivenReader, repeated: Sequence[tuple[Expr, Expr]]) -> None:
        self.reader, self.scope, self.model, self._repeated = reader, reader.scope, reader.model, repeated

    def faults(self) -> Iterator[tuple[str, SymbayesError]]:
        """Each with the entry of the scope that is at fault. Only the first can be relied on."""
        if self.scope.arrays:
            from symbayes.problem.values.array_givens import array_fault

            if fault := array_fault(self.reader):
                yield fault
        data = self.reader.read_so_far()
        facts = Facts(self.model.assumptions, data)
        for target, members in self.reader.samples.items():
            size = data.put_in(stated := ScopeLowering(self.scope, "").size_of(target))
            if size.is_Number and size != len(members):
                other = [s for s in self.reader.samples if s != target and len(self.reader.samples[s]) == size]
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
        for name in self.reader.numbers:
            if isinstance(name, At) and name != (owner := self.model.owner(name)):
                sample = self.model.variables[owner]
                ranges.append(plain(reindexed(sample.law.possible(), sample.places(name))))
        unobserved = (v.law for name, v in self.model.variables.items() if name not in data.symbols and not v.parents)
        facts = facts.also(*(plain(condition) for law in unobserved for condition in law.range_conditions()))
        for condition in (*self.reader.requirements, *ranges):
            values = tuple(map(self.reader.numbers.get, sorted(symbols_of(condition), key=by_name)))
            if (condition, values) in self.reader.met:
                continue
            names = {*symbols_of(condition), *(name.sample for name in symbols_of(condition) if isinstance(name, At))}
            for case in _at_each_position(condition, data) if names & self.reader.keys.keys() else ():
                if cause := self._violation(case, facts):
                    yield self._latest(names), cause
            if all(value is not None for value in values):
                self.reader.met.add((condition, values))
        for name, variable in self.model.variables.items():
            if cause := self._fault_in(variable, facts):
                yield self._latest([name] if name in data.summarised else variable.law.symbols), cause

    def _latest(self, names: Iterable[Symbol]) -> str:
        """Of values that do not go together, the fault is with the last."""
        keys = self.reader.keys
        return max((keys[name] for name in names if name in keys), key=list(self.scope.givens).index)

    def _fault_in(self, variable: Variable, facts: Facts) -> InputError | None:
        name, law = variable.symbol, variable.law
        if name.is_Matrix:
            return None
        if name in facts.data.summarised:
            return impossible_summaries(variable, facts)
        fixed = {other for other in law.symbols if other not in self.model.variables}
        declaration = self.scope.declarations.get(name.name)
        if declaration and declaration.relation != "~" and fixed and fixed <= self.reader.numbers.keys():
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
        if not all(member in self.reader.samples for member in members):
            return None
        for position in _telling_positions([self.reader.samples[member] for member in members]):
            row = {member: exactly(self.reader.samples[member][position]) for member in members}
            if facts.holds(substitute(condition, row)) is False:
                column = self.reader.rows.get(members[0])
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
