"""Reads given vectors, matrices and samples of vectors, and sets the sizes that they fix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from sympy import Add, Expr, Integer, Rational, S, Symbol

from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import described, fits, is_listable
from symbayes.algebra.matrices.entries import explicit, stacked
from symbayes.algebra.matrices.nodes import ArraySymbol, shape_of
from symbayes.algebra.nodes import Element, subexpressions, symbols_of
from symbayes.algebra.samples import Aggregate, loose_elements
from symbayes.algebra.written import plain
from symbayes.errors import InputError, SymbayesError
from symbayes.model.array_laws import ArrayMember, refuse_outside
from symbayes.model.data import Data, exactly
from symbayes.notation import tree
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.records import Assigned
from symbayes.problem.reading.scope import Scope

if TYPE_CHECKING:
    from symbayes.problem.values.columns import Columns
    from symbayes.problem.values.givens import GivenReader


class _ValueLowering(ScopeLowering):
    """In a given value, `column(...)` is a vector."""

    columns: Columns

    def call(self, node: tree.Call) -> Expr:
        if node.name == "column":
            return _from_python(self.columns.read(node, self.scope).values)
        return super().call(node)

    def lower_any(self, node: tree.Node) -> Expr:
        numbers = _typed_numbers(node) if isinstance(node, tree.Listing) else None
        return super().lower_any(node) if numbers is None else numbers


def given_array(given: Assigned, scope: Scope, columns: Columns) -> Expr | None:
    """The value, before other given values are put into it; None if it is a number."""
    if not isinstance(given.value, tree.Node):
        is_list = isinstance(given.value, Sequence) and not isinstance(given.value, str)
        return _from_python(given.value) if is_list else None
    lowering = _ValueLowering(scope, given.statement.text)
    lowering.columns = columns
    value = plain(lowering.lower(given.value))
    return value if value.is_Matrix else None


def read_array(reader: GivenReader, key: str, given: Assigned, target: Expr) -> Sequence[Expr] | None:
    """Stores a vector, a matrix or a summary. Of a sample it returns the members."""
    if isinstance(target, Element) and target.cols != 1:
        return _matrices(reader, given, target)
    value = given_array(given, reader.scope, reader.columns)
    name = getattr(target, "name", "this summary")
    if value is None:
        form = "a list of rows, like [[2, 1], [1, 2]]" if target.cols != 1 or isinstance(target, Element) else "a list"
        raise InputError(
            f"{name} is {'a sample of vectors' if isinstance(target, Element) else described(target)}: give it {form}"
        )
    sizes = {
        size: S(n)
        for old, v in reader.numbers.items()
        if old.is_Matrix
        for size, n in zip(old.shape, v.shape, strict=True)
    }
    known = {**{size: n for size, n in sizes.items() if size.is_symbol}, **reader.numbers}
    value = Data(known, reader.samples).put_in(value)
    if symbols_of(value) or not is_listable(value):
        raise InputError("a given vector or matrix holds numbers; use `let` for a formula")
    if not isinstance(value, nodes.Identity):
        value = explicit(value)
    if isinstance(target, Element):
        cells, width = concrete.entries_of(explicit(value)), int(value.shape[1])
        if not fits(target.shape[0], S(width)) or width == 1 != target.shape[0]:
            raise InputError(f"each member of {name} is {described(target)}: give a list of rows of that length")
        return [concrete.matrix(width, 1, list(cells[k : k + width])) for k in range(0, len(cells), width)]
    if not all(map(_may_be, target.shape, shape_of(value))):
        raise InputError(f"{name} is {described(target)}, but this is {described(value)}")
    if target.is_symbol:
        reader.numbers[target], reader.keys[target] = value, key
    elif isinstance(target, Aggregate):
        if target.cols != 1 and value != value.T:
            raise InputError("a sum of outer products is symmetric, but this is not")
        reader.summaries[target] = value
        reader.keys.update(dict.fromkeys((s for s in symbols_of(target) if isinstance(s, Element)), key))
    else:
        raise InputError("give a value to a name, or to a summary such as mean(x)")
    return None


def _matrices(reader: GivenReader, given: Assigned, target: Expr) -> list[Expr]:
    items = given.value.items if isinstance(given.value, tree.Listing) else ()
    members = [given_array(given._replace(value=item), reader.scope, reader.columns) for item in items]
    shapes = {None if member is None or symbols_of(member) else shape_of(member) for member in members}
    if (
        len(shapes) != 1
        or (shape := shapes.pop()) is None
        or shape[0] != shape[1]
        or not fits(target.shape[0], shape[0])
    ):
        usage = f"give a list of them, like [[[2, 1], [1, 2]], [[1, 0], [0, 1]]], or sum({target.name})"
        raise InputError(f"{target.name} is a sample of matrices, each {described(target)}: {usage}")
    return [explicit(member) for member in members]


def array_fault(reader: GivenReader) -> tuple[str, SymbayesError] | None:
    """Sets the sizes and totals that the arrays fix. Returns the first given value that cannot stand, and why."""
    order = list(reader.scope.givens)
    sources = dict(reader.keys)
    key = ""
    try:
        for size, number in _sizes_in_model(reader):
            key = sources.get(size, "")
            if reader.numbers.setdefault(size, number) != number:
                raise InputError(f"{size} is {number} in this model, by the size of its vectors")
        for name, values in _given_arrays(reader):
            key = reader.keys[min(symbols_of(name) & reader.keys.keys(), key=lambda s: not isinstance(s, Element))]
            for size, number in _fixed_by(name, values):
                if size.is_symbol and size not in reader.numbers:
                    reader.numbers[size], sources[size] = number, key
                elif (known := Data(reader.numbers).put_in(size)).is_Number and known != number:
                    key = max(key, sources.get(size, key), key=order.index)
                    raise _clash(name, values[0], size, number, known)
            for value in dict.fromkeys(values) if isinstance(name, ArraySymbol) and name.space != nodes.REAL else ():
                refuse_outside(value, name.space, name.name)
        data = reader.read_so_far()
        for member in _members(reader):
            for parameter, value in member.parameters.items():
                involved = [reader.keys[name] for name in symbols_of(value) if name in reader.keys]
                space = member.family.arrays.get(parameter, nodes.REAL)
                if (
                    involved
                    and space != nodes.REAL
                    and not value.is_symbol
                    and symbols_of(value) <= data.numbers.keys()
                ):
                    key = max(involved, key=order.index)
                    refuse_outside(data.put_in(value), space, f"the {parameter} of {member.family.name}")
    except SymbayesError as error:
        return key, error
    return None


def _clash(name: Expr, value: Expr, size: Expr, number: Expr, known: Expr) -> InputError:
    if size == getattr(name, "total", None):
        return InputError(f"{{}} adds up to {number}, but it has to add up to {known}", name)
    return InputError(f"{{}} is {described(value)}, but {{}} is {known}", name, size)


def _may_be(size: Expr, number: Expr) -> bool:
    return fits(size, number) and not (size == 1 != number)


def _given_arrays(reader: GivenReader) -> Iterator[tuple[Expr, Sequence[Expr]]]:
    given = [*reader.numbers.items(), *reader.summaries.items()]
    yield from [(name, [value]) for name, value in given if name.is_Matrix]
    yield from ((name, values) for name, values in reader.samples.items() if name.is_Matrix)


def _fixed_by(name: Expr, values: Sequence[Expr]) -> Iterator[tuple[Expr, Expr]]:
    yield from zip(name.shape, shape_of(values[0]), strict=True)
    if isinstance(name, ArraySymbol) and name.space == nodes.COUNTS and not loose_elements(name.total):
        yield from ((name.total, Add(*concrete.entries_of(value))) for value in values)


def _members(reader: GivenReader) -> list[ArrayMember]:
    members = (variable.law.member for variable in reader.model.variables.values())
    return [member for member in members if isinstance(member, ArrayMember)]


def _sizes_in_model(reader: GivenReader) -> Iterator[tuple[Symbol, Expr]]:
    """Each size that is a name in one place and a number in another, as `Identity(n)` is beside a given `X`."""
    groups: list[list[Expr]] = []
    for name, variable in reader.model.variables.items():
        if isinstance(member := variable.law.member, ArrayMember):
            arrays = [value for value in (name, *member.parameters.values()) if value.is_Matrix]
            groups.append([shape_of(array)[0] for array in arrays])
            for node in (node for array in arrays for node in subexpressions(array)):
                if isinstance(node, nodes.ArraySum):
                    groups += map(list, zip(*map(shape_of, node.args), strict=True))
                elif isinstance(node, nodes.ArrayProduct):
                    groups += (
                        [shape_of(a)[1], shape_of(b)[0]] for a, b in zip(node.args[1:], node.args[2:], strict=False)
                    )
    for group in groups:
        yield from ((size, number) for size in group for number in group if size.is_symbol and number.is_Integer)


def _from_python(values: Sequence[Any]) -> Expr:
    if not len(values):
        raise InputError("the list is empty")
    if any(isinstance(value, str) for value in values):
        raise InputError("a vector holds numbers, not labels")
    return stacked([_from_python(value) if isinstance(value, Sequence) else exactly(value) for value in values])


@lru_cache(maxsize=16)
def _typed_numbers(node: tree.Listing) -> Expr | None:
    """A list of rows that holds nothing but short numbers, as a long table of data does."""
    rows = [row.items if isinstance(row, tree.Listing) else None for row in node.items]
    if not rows or None in rows or len({len(row or ()) for row in rows}) != 1 or not rows[0]:
        return None
    cells = []
    for cell in (cell for row in rows for cell in row or ()):
        negative = isinstance(cell, tree.Unary) and cell.operator == "-"
        digits = getattr(cell.operand if negative else cell, "text", "")  # type: ignore[union-attr]
        if not digits.replace(".", "").isdigit() or len(digits) > 40:
            return None
        whole, _, part = digits.partition(".")
        cells.append(Rational(int(whole + part) * (-1 if negative else 1), Integer(10) ** len(part)))
    return concrete.matrix(len(rows), len(rows[0]), cells)
