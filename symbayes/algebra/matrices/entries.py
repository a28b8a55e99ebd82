"""The entries of arrays: picking one, writing all of them out, and sums and products that run over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

from sympy import Add, Basic, Expr, ImmutableMatrix, Integer, Mul, S

from symbayes.algebra import written
from symbayes.algebra.conditions import Equal, Indicator, InRange
from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import added, described, is_listable, is_symmetric, scaled_chain, times
from symbayes.algebra.matrices.concrete import entries_of, is_concrete
from symbayes.algebra.matrices.nodes import (
    ArrayMean,
    ArrayProduct,
    ArraySum,
    ArraySymbol,
    ArrayTotal,
    Diagonal,
    Entry,
    EntryProduct,
    EntrySum,
    Entrywise,
    Identity,
    Inverse,
    J,
    OverEntries,
    Scalar,
    ShortArray,
    Transpose,
    Zero,
    has_unknown_arrays,
    in_full,
    is_written_out,
    shape_of,
)
from symbayes.algebra.nodes import At, Inert, contains, has_arrays, split_factors
from symbayes.algebra.samples import Mean, Total, total
from symbayes.algebra.tidy import tidy
from symbayes.algebra.written import has_vectors, plain, power, rebuilt
from symbayes.errors import InputError

SPELLED_OUT = 6  # the most entries that a sum or product over them lists


def vector_of(entries: Sequence[Expr]) -> Expr:
    """As it was written. Unlike the bare node, this brings the rules that give it its meaning."""
    return written.Vector(*entries)


def stacked(rows: Sequence[Expr]) -> Expr:
    """A column of numbers, or a matrix of its rows."""
    if not any(row.is_Matrix for row in rows):
        return concrete.matrix(len(rows), 1, list(rows))
    if not all(row.is_Matrix and row.shape[1] == 1 and is_listable(row) for row in rows):
        raise InputError("a matrix is a list of rows, each a list of numbers, like [[2, 1], [1, 2]]")
    for place, row in enumerate(rows):
        if row.shape[0] != rows[0].shape[0]:
            raise InputError(f"row {place + 1} has {row.shape[0]} entries, but row 1 has {rows[0].shape[0]}")
    cells = [cell for row in rows for cell in entries_of(explicit(row))]
    return concrete.matrix(len(rows), int(rows[0].shape[0]), cells)


def entry(array: Expr, *position: Expr) -> Expr:
    if not array.is_Matrix:
        return array
    shape = shape_of(array)
    if len(position) == 1 and 1 not in shape:
        raise InputError(f"{{}} is {described(array)}: an entry has two indices, like A[1, 2]", array)
    row, column = position if len(position) == 2 else (position[0], S.One) if shape[1] == 1 else (S.One, position[0])
    for index, size in zip((row, column), shape, strict=True):
        if index.is_Number and size.is_Number and not (index.is_Integer and 1 <= index <= size):
            raise InputError(f"{{}} is {described(array)}, so it has no entry {', '.join(map(str, position))}", array)
    return _entry(array, row, column)


def _entry(array: Expr, row: Expr, column: Expr) -> Expr:
    if isinstance(array, ArraySum):
        return Add(*(_entry(term, row, column) for term in array.args))
    if isinstance(array, Transpose):
        return _entry(array.args[0], column, row)
    if isinstance(array, Identity | Diagonal):
        on_diagonal = Indicator(Equal(row, column).reduced()).reduced()
        return on_diagonal * (_entry(array.args[0], row, S.One) if isinstance(array, Diagonal) else 1)
    if isinstance(array, Zero | Entrywise):
        return S.Zero if isinstance(array, Zero) else at_position(array.args[0], row)
    if isinstance(array, ArrayProduct):
        coefficient, chain = scaled_chain(array)
        if len(chain) == 1:
            return coefficient * _entry(chain[0], row, column)
        if len(chain) == 2 and chain[0].shape[1] == 1:
            return coefficient * _entry(chain[0], row, S.One) * _entry(chain[1], S.One, column)
        if coefficient != 1:
            return coefficient * _entry(ArrayProduct(S.One, *chain), row, column)
    if is_concrete(array) and len(set(entries_of(array))) == 1:
        return entries_of(array)[0]
    if row.is_Integer and column.is_Integer:
        if is_listable(array) and is_written_out(array):
            return entries_of(explicit(array))[(int(row) - 1) * int(array.shape[1]) + int(column) - 1]
        if row > column and is_symmetric(array):
            row, column = column, row
    return Entry(array, row) if array.shape[1] == 1 else Entry(array, row, column)


def cells_of(array: Expr) -> list[Expr]:
    """Row by row. An entry of an inverse is only named, where `explicit` would work it out."""
    rows, columns = map(int, array.shape)
    return [_entry(array, Integer(i + 1), Integer(j + 1)) for i in range(rows) for j in range(columns)]


@lru_cache(maxsize=1024)
def explicit(array: Expr) -> Expr:
    """With its entries written out. It has to be listable."""
    if is_concrete(array):
        return array
    rows, columns = map(int, array.shape)
    concrete.refuse_large(rows, columns)
    if isinstance(array, ArraySum):
        return reduce(concrete.total, map(explicit, array.args))
    if isinstance(array, ArrayProduct):
        whole = reduce(lambda right, left: concrete.product(left, right), map(explicit, reversed(array.args[1:])))
        return concrete.scaled(array.args[0], whole)
    if isinstance(array, Inverse | Transpose | ShortArray):
        inner = explicit(array.args[0])
        turn = concrete.inverse if isinstance(array, Inverse) else concrete.transposed
        return inner if isinstance(array, ShortArray) else turn(inner)
    if isinstance(array, ArrayTotal | ArrayMean):
        kind = Total if isinstance(array, ArrayTotal) else Mean
        cells = [kind(cell, array.plate).reduced() for cell in entries_of(explicit(array.body))]
    elif isinstance(array, Identity):
        cells = [S.One if i == j else S.Zero for i in range(rows) for j in range(rows)]
    else:
        cells = cells_of(array)
    return concrete.matrix(rows, columns, cells)


def in_entries(expr: Expr, wanted: Callable[[Expr], bool] = lambda _: True) -> Expr:
    """The plain expression with each wanted number that is made from listable arrays written in their entries."""
    if not has_arrays(expr) or isinstance(expr, ArraySymbol):
        return expr
    if is_concrete(expr):
        return concrete.shaped(expr.shape, [in_entries(cell, wanted) for cell in entries_of(expr)])
    if isinstance(expr, Scalar) and wanted(expr):
        if isinstance(expr, OverEntries) and expr.args[1].is_Integer:
            parts = [in_entries(at_position(expr.args[0], Integer(k + 1)), wanted) for k in range(expr.args[1])]
            return Add(*parts) if isinstance(expr, EntrySum) else Mul(*parts)
        if all(is_listable(arg) for arg in expr.args if arg.is_Matrix) and any(arg.is_Matrix for arg in expr.args):
            return rebuilt(expr, [_with_plain_entries(arg) if arg.is_Matrix else arg for arg in expr.args])
    args = [in_entries(arg, wanted) for arg in expr.args]
    return expr if args == list(expr.args) else rebuilt(expr, args)


def _with_plain_entries(array: Expr) -> Expr:
    return in_entries(explicit(array)) if not isinstance(array, ArraySymbol) else explicit(array)


def finished(expr: Expr) -> Expr:
    """An answer: without short names, and entry by entry if no array in it is still a symbol."""
    expr = in_full(expr)
    if not expr.is_Matrix or not is_written_out(expr) or not is_listable(expr):
        return expr
    if isinstance(scaled_chain(expr)[1][0], Identity) and expr.shape[0] > SPELLED_OUT:
        return expr
    return concrete.shaped(expr.shape, list(map(tidy, entries_of(explicit(expr)))))


def diagonal(vector: Expr) -> Expr:
    if not vector.is_Matrix or vector.shape[1] != 1:
        raise InputError("diag takes a vector, like diag([1, 2])")
    return explicit(Diagonal(vector)) if is_concrete(vector) else Diagonal(vector)


def unit(position: Expr, size: Expr) -> Expr:
    return entrywise(Indicator(Equal(J, position)), size)


@lru_cache(maxsize=4096)
def has_position(expr: Basic) -> bool:
    """Whether it depends on `J`, outside any sum or product that runs over it."""
    parts = expr.indices if isinstance(expr, At) else expr.args
    return expr == J or not isinstance(expr, OverEntries) and any(map(has_position, parts))


def at_position(expr: Expr, position: Expr, evaluate: bool = True) -> Expr:
    if not has_position(expr):
        return expr
    if expr == J:
        return position
    if isinstance(expr, At):
        return expr.sample.at(*(plain(at_position(at, position)) for at in expr.indices))
    args = [at_position(arg, position, evaluate) for arg in expr.args]
    return rebuilt(expr, args) if evaluate else expr.func(*args)


def entrywise(body: Expr, size: Expr) -> Expr:
    """The vector whose entry `J` is the body."""
    vectors, others = [], []
    for term in Add.make_args(body):
        common, varying = split_factors(term, has_position)
        if varying.is_Add:
            vectors.append(times(common, entrywise(varying, size)))
        elif (vector := _whole_vector(varying)) is not None:
            vectors.append(times(common, vector))
        elif term != 0:
            others.append(term)
    if others:
        common, varying = split_factors(others[0], has_position) if len(others) == 1 else (S.One, Add(*others))
        node, is_short = Entrywise(varying, size), size.is_Integer and varying != 1 and not contains(varying, Total)
        vectors.append(times(common, explicit(node) if is_short else node))
    return added(*vectors) if vectors else Zero(size, S.One)


def vector_from(cells: Sequence[Expr]) -> Expr:
    """The vector with these entries, in which `[1 + y[1], 2 + y[2]]` is found again as `[1, 2] + y`."""
    places = [Integer(k + 1) for k in range(len(cells))]
    patterns = [
        [_general(term, place) for term in Add.make_args(cell)] for cell, place in zip(cells, places, strict=True)
    ]
    shared = Add(*(term for term in patterns[0] if has_position(term) and all(term in other for other in patterns)))
    rest = [cell - at_position(shared, place) for cell, place in zip(cells, places, strict=True)]
    return added(stacked(rest), entrywise(shared, places[-1]))


def _general(expr: Expr, place: Expr) -> Expr:
    """With `J` for this place, where it is the index of a vector or the number of a category."""
    if isinstance(expr, Entry | Equal) and expr.args[1:] == (place,):
        return expr.func(expr.args[0], J)
    return expr.func(*(_general(arg, place) for arg in expr.args)) if expr.args and not expr.is_Matrix else expr


def entry_sum(body: Expr, size: Expr) -> Expr:
    terms = []
    for term in Add.make_args(body):
        common, varying = split_factors(term, has_position)
        vector = _whole_vector(varying)
        if varying == 1 or varying.is_Add:
            terms.append(common * (size if varying == 1 else entry_sum(varying, size)))
        elif isinstance(vector, ArraySymbol) and vector.total is not None:
            terms.append(common * vector.total)
        elif isinstance(varying, Total):
            terms.append(common * total(entry_sum(varying.body, size), varying.plate))
        elif isinstance(varying, Indicator) and isinstance(varying.args[0], Equal) and J in varying.args[0].args:
            terms.append(common)  # a category is one of 1..k
        else:
            terms.append(common * (Add(*listed) if (listed := _listed(varying, size)) else EntrySum(varying, size)))
    return Add(*terms)


def sum_of_entries(vector: Expr) -> Expr:
    return entry_sum(entry(vector, J), shape_of(vector)[0])


def entry_product(body: Expr, size: Expr) -> Expr:
    common, varying = split_factors(body, has_position)
    listed = [S.One] if varying == 1 else _listed(varying, size)
    if not listed and (chosen := chosen_factor(EntryProduct(varying, size))):
        place = chosen[0].args[0]
        listed = [chosen[1]] if place.is_Integer and place > 0 else []
    return power(common, size) * (Mul(*listed) if listed else EntryProduct(varying, size))


def chosen_factor(node: Expr) -> tuple[Expr, Expr] | None:
    """Of `Π w[j]^I(k = j)`: that `k` is one of the positions, and then its value `w[k]`."""
    base, power_of = node.args[0].as_base_exp() if isinstance(node, EntryProduct) else (node, S.One)
    if isinstance(power_of, Indicator) and isinstance(test := power_of.args[0], Equal) and test.right == J:
        return InRange(test.left, S.One, node.args[1]), at_position(base, test.left)
    return None


def over_entries(kind: type, body: Expr) -> Expr | None:
    """A written sum or product that goes through the vectors in the body together; None if there are none."""
    sizes: list[Expr] = []
    general = _at_each(body, sizes)
    if not sizes:
        return None
    size = max(sizes, key=lambda size: size.is_Number)
    if any(other != size and other.is_Number == size.is_Number for other in sizes):
        raise InputError("these vectors have different lengths, so they cannot be taken entry by entry")
    if not (size.is_Integer and (size <= SPELLED_OUT or contains(general, (ImmutableMatrix, written.Vector)))):
        return kind(general, size)
    parts = [_picked(at_position(general, Integer(k + 1), evaluate=False)) for k in range(size)]
    wholes: dict[type, type[Expr]] = {EntrySum: written.Terms, EntryProduct: written.Factors, Entrywise: written.Vector}
    return wholes[kind](*parts)


def _at_each(expr: Expr, sizes: list[Expr]) -> Expr:
    """The written formula with each vector in it replaced by its entry `J`."""
    if not has_vectors(expr) or isinstance(expr, OverEntries) and not expr.is_Matrix:
        return expr
    if isinstance(expr, written.Factors) and not all(map(_is_entrywise, expr.args)) or not _goes_through(expr):
        value = plain(expr)
        if not value.is_Matrix:
            return expr
        if value.shape[1] != 1:
            raise InputError(f"this goes through the entries of a vector, but {{}} is {described(value)}", expr)
        sizes.append(shape_of(value)[0])
        if isinstance(expr, Entrywise):
            return expr.args[0]
        return entry(expr, J) if expr.is_Matrix else Entry(expr, J)
    return expr.func(*(_at_each(arg, sizes) for arg in expr.args))


def _goes_through(expr: Expr) -> bool:
    """Whether it acts on a vector entry by entry."""
    whole = (Scalar, written.Named, written.Answered, written.Vector, written.Transposed)
    return isinstance(expr, Inert) and not expr.is_Matrix and not isinstance(expr, whole)


def _is_entrywise(factor: Expr) -> bool:
    """Whether a factor leaves its product one of entries, as against a product of matrices."""
    try:
        return bool(shape_of(factor)[1] == 1)
    except InputError:
        return True


def _picked(expr: Expr) -> Expr:
    """With each entry of a written-out vector in the place of the reference to it."""
    if isinstance(expr, Entry):
        return expr.whole.args[expr.args[1] - 1] if isinstance(expr.whole, written.Vector) else plain(expr)
    return (
        expr.func(*map(_picked, expr.args))
        if has_vectors(expr) and (_goes_through(expr) or expr.is_Add or expr.is_Mul)
        else expr
    )


def _whole_vector(body: Expr) -> Expr | None:
    """The vector whose entry `J` this is."""
    if isinstance(body, Total) and (inner := _whole_vector(body.body)) is not None:
        return ArrayTotal(inner, body.plate)
    return body.whole if isinstance(body, Entry) and body.args[1:] == (J,) else None


def _listed(body: Expr, size: Expr) -> list[Expr]:
    if size.is_Integer and (size <= SPELLED_OUT or contains(body, ImmutableMatrix) or not has_unknown_arrays(body)):
        return [at_position(body, Integer(k + 1)) for k in range(size)]
    return []


def at_each_entry(build: Callable[..., Expr], arguments: Sequence[Expr]) -> Expr:
    """A function of numbers, applied to vectors as in R."""
    places = [written.Decimal(str(position)) for position in range(len(arguments))]
    shell = build(*places)
    found = None
    if not shell.is_Function and not shell.is_Number and not isinstance(shell, written.Named):
        found = over_entries(Entrywise, build(*arguments))
    if found is None:
        raise InputError("this function takes numbers, not vectors or matrices")
    return found
