"""Sums, products, inverses and determinants of plain arrays.

Numbers move to the front, like terms are collected, a matrix cancels against its inverse, and concrete matrices are
multiplied out. Brackets are never expanded: that is for `words`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce

from sympy import Add, Expr, Mul, S

from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.concrete import is_concrete
from symbayes.algebra.matrices.nodes import (
    ANY_SIZE,
    DEFINITE,
    Array,
    ArrayMean,
    ArrayProduct,
    ArraySum,
    ArraySymbol,
    ArrayTotal,
    Det,
    Diagonal,
    Entry,
    EntrySum,
    Entrywise,
    Identity,
    Inner,
    Inverse,
    J,
    OverEntries,
    Shape,
    ShortArray,
    Trace,
    Transpose,
    Zero,
    is_written_out,
    shape_of,
)
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.tidy import tidy
from symbayes.algebra.written import ARRAY_RULES, Raised, plain, power
from symbayes.errors import InputError, Undefined

Chain = tuple[Expr, ...]
MAX_POWER = 64


def fits(first: Expr, second: Expr) -> bool:
    """Whether two sizes can be equal. A symbol may stand for a number, but two formulas have to be the same."""
    return bool(first == second or first.is_Number != second.is_Number or ANY_SIZE in (first, second))


def described(array: Expr) -> str:
    """For a message."""
    if not array.is_Matrix:
        return "a number"
    rows, columns = shape_of(array)
    return f"a vector of length {rows}" if columns == 1 else f"a {rows} by {columns} matrix"


def scaled_chain(array: Expr) -> tuple[Expr, Chain]:
    """The coefficient and the factors."""
    return (array.args[0], array.args[1:]) if isinstance(array, ArrayProduct) else (S.One, (array,))


def terms_of(array: Expr) -> Chain:
    return array.args if isinstance(array, ArraySum) else () if isinstance(array, Zero) else (array,)


def added(*terms: Expr) -> Expr:
    """A number is added to each entry of a vector."""
    arrays = [term for term in terms if term.is_Matrix]
    if not arrays:
        return Add(*terms)
    shape = _common_shape(arrays)
    collected: dict[Chain, list[Expr]] = {}
    for term in terms:
        if not term.is_Matrix:
            if term == 0:
                continue
            if shape[1] != 1:
                raise InputError("cannot add a number to a matrix; for a multiple of the identity write c Identity(k)")
            term = _chained(term, (Entrywise(S.One, shape[0]),))
        coefficient, chain = scaled_chain(term)
        if isinstance(chain[0], Identity):
            term = _chained(coefficient, chain := (Identity(shape[0]),))
        spread = len(chain) == 1 and isinstance(chain[0], ArraySum) and coefficient in (1, -1)
        for part in terms_of(chain[0]) if spread or isinstance(term, Zero) else (term,):
            inner, factors = scaled_chain(part)
            collected.setdefault(factors, []).append(inner * coefficient if spread else inner)
    sums = ((parts[0] if len(parts) == 1 else tidy(Add(*parts)), chain) for chain, parts in collected.items())
    kept = _folded([_chained(coefficient, chain) for coefficient, chain in sums if coefficient != 0])
    return ArraySum(*kept) if len(kept) > 1 else kept[0] if kept else Zero(*shape)


def times(*factors: Expr) -> Expr:
    numbers: list[Expr] = []
    stack: list[Expr] = []
    for factor in factors:
        if not factor.is_Matrix:
            numbers.append(factor)
            continue
        coefficient, chain = scaled_chain(factor)
        numbers.append(coefficient)
        for array in chain:
            stack.append(array)
            starts = [k for k, other in enumerate(stack) if other.shape[0] == 1] if array.shape[1] == 1 else []
            if starts:
                numbers.append(_inner(stack[starts[-1] :]))
                del stack[starts[-1] :]
    if not stack:
        return Mul(*numbers)
    coefficient, chain = _simplified(stack)
    return _chained(Mul(coefficient, *numbers), chain)


def transposed(array: Expr) -> Expr:
    if not array.is_Matrix or is_symmetric(array):
        return array
    if isinstance(array, Transpose):
        return array.args[0]
    if isinstance(array, ArrayProduct):
        return times(array.args[0], *map(transposed, reversed(array.args[1:])))
    if isinstance(array, Inverse):
        return Inverse(transposed(array.args[0]))
    if isinstance(array, Zero):
        return Zero(*array.args[::-1])
    return concrete.transposed(array) if is_concrete(array) else Transpose(array)


def inverse(array: Expr) -> Expr:
    if not array.is_Matrix:
        return power(array, S.NegativeOne)
    _need_square(array, "an inverse")
    if isinstance(array, Zero):
        raise Undefined("a matrix that has to be inverted is singular")
    coefficient, chain = _without_content(array)
    if len(chain) > 1 and not all(map(_is_square, chain)):
        return times(1 / coefficient, Inverse(ArrayProduct(S.One, *chain)))
    return times(1 / coefficient, *map(_inverted, reversed(chain)))


def raised(array: Expr, exponent: Expr) -> Expr:
    """A vector is raised entry by entry, as in R."""
    if exponent.is_Matrix or array.shape[1] == 1 != array.shape[0]:
        return plain(ARRAY_RULES[OverEntries](Entrywise, Raised(array, exponent)))
    _need_square(array, "powers")
    if not exponent.is_Integer or abs(exponent) > MAX_POWER:
        raise InputError(f"the power of a matrix is a whole number from -{MAX_POWER} to {MAX_POWER}")
    base = inverse(array) if exponent < 0 else array
    return times(Identity(S(array.shape[0])), *[base] * abs(int(exponent)))


def det(array: Expr) -> Expr:
    if not array.is_Matrix:
        return array
    _need_square(array, "a determinant")
    coefficient, chain = _without_content(array)
    if len(chain) > 1 and not all(map(_is_square, chain)):
        return power(coefficient, shape_of(array)[0]) * Det(ArrayProduct(S.One, *chain))
    return Mul(power(coefficient, shape_of(array)[0]), *map(_det, chain))


def trace(array: Expr) -> Expr:
    if not array.is_Matrix:
        return array
    _need_square(array, "a trace")
    coefficient, chain = _without_content(array)
    if isinstance(array, Identity | Zero) or isinstance(chain[0], Identity):
        return S.Zero if isinstance(array, Zero) else coefficient * chain[0].args[0]
    if (spelled := _spelled_out(_chained(S.One, chain))) is not None:
        return coefficient * Add(*concrete.entries_of(spelled)[:: spelled.shape[0] + 1])
    if len(chain) == 1 and isinstance(chain[0], Diagonal):
        return coefficient * plain(EntrySum(Entry(chain[0].args[0], J), shape_of(chain[0])[0]))
    for k, factor in enumerate(chain):
        if factor.shape[0] == 1:  # the trace of an outer product is the inner product
            return times(coefficient, *chain[k:], *chain[:k])
    if len(chain) > 1 and len(scaled_chain(turned := times(chain[-1], *chain[:-1]))[1]) < len(chain):
        return coefficient * trace(turned)
    return coefficient * Trace(_chained(S.One, chain))


@lru_cache(maxsize=4096)
def is_symmetric(array: Expr) -> bool:
    """By its form alone."""
    if not _is_square(array):
        return False
    if isinstance(array, ArraySymbol):
        return array.space == DEFINITE
    if isinstance(array, ArraySum):
        return all(map(is_symmetric, array.args))
    if isinstance(array, Inverse | ArrayTotal | ArrayMean | ShortArray):
        return is_symmetric(array.args[0])
    if isinstance(array, ArrayProduct):
        return is_mirrored(array.args[1:])
    return array == concrete.transposed(array) if is_concrete(array) else isinstance(array, Identity | Zero | Diagonal)


def is_mirrored(chain: Sequence[Expr]) -> bool:
    """Whether a product reads the same when it is transposed, as `X V X'` does."""
    return all(left == transposed(right) for left, right in zip(chain, reversed(chain), strict=True))


def gathered(array: Expr) -> Expr:
    """A sum with the factors that all its terms start with, and then the common number, in front of a bracket."""
    if not isinstance(array, ArraySum):
        return array
    parts = [scaled_chain(term) for term in array.args]
    first = parts[0][1][0]
    if any(len(chain) < 2 or chain[0] != first for _, chain in parts):
        return _chained(*_without_content(array))
    return times(first, gathered(added(*(times(coefficient, *chain[1:]) for coefficient, chain in parts))))


def _is_square(array: Expr) -> bool:
    rows, columns = shape_of(array)
    return bool(rows == columns or 1 not in (rows, columns) and fits(rows, columns))


def _need_square(array: Expr, what: str) -> None:
    if array.shape[0] == ANY_SIZE and what.startswith(("a det", "a trace")):
        raise InputError("the size of I cannot be told here: write Identity(n)")
    if not _is_square(array):
        raise InputError(f"only a square matrix has {what}, and {{}} is {described(array)}", array)


def _common_shape(arrays: Sequence[Expr]) -> Shape:
    shape = shape_of(arrays[0])
    for other in arrays[1:]:
        pairs = list(zip(shape, shape_of(other), strict=True))
        if not all(_conform(*pair) for pair in pairs):
            raise InputError(f"cannot add {{}}, {described(arrays[0])}, and {{}}, {described(other)}", arrays[0], other)
        shape = tuple(second if second.is_Number or first == ANY_SIZE else first for first, second in pairs)
    return shape


def _conform(first: Expr, second: Expr) -> bool:
    return fits(first, second) and (first == 1) == (second == 1)


def _chained(coefficient: Expr, chain: Chain) -> Expr:
    if coefficient == 0 or any(isinstance(factor, Zero) for factor in chain):
        return Zero(shape_of(chain[0])[0], shape_of(chain[-1])[1])
    if len(chain) == 1 and is_concrete(chain[0]) and not symbols_of(coefficient):
        return concrete.scaled(coefficient, chain[0])
    return chain[0] if coefficient == 1 and len(chain) == 1 else ArrayProduct(coefficient, *chain)


def _folded(terms: list[Expr]) -> list[Expr]:
    """With those terms added up that are matrices of numbers, or vectors that are written out."""
    numeric = [term for term in terms if not symbols_of(term) or is_concrete(term) and term.shape[1] == 1]
    spelled = [_spelled_out(term) for term in numeric] if len(numeric) > 1 else []
    if spelled and None not in spelled:
        whole = reduce(concrete.total, spelled)
        terms = [whole if term is numeric[0] else term for term in terms if term is numeric[0] or term not in numeric]
    kept = [term for term in terms if not (is_concrete(term) and not any(concrete.entries_of(term)))]
    return kept or terms[:1]


def _spelled_out(array: Expr) -> Expr | None:
    return ARRAY_RULES[Array](array) if is_listable(array) and is_written_out(array) else None


def _simplified(chain: Sequence[Expr]) -> tuple[Expr, Chain]:
    for left, right in zip(chain, chain[1:], strict=False):
        if not _conform(shape_of(left)[1], shape_of(right)[0]):
            hint = "; for an inner product write a' b" if left.shape[1] == right.shape[1] == 1 else ""
            cause = f"cannot multiply {{}}, {described(left)}, by {{}}, {described(right)}{hint}"
            raise InputError(cause, left, right)
    numbers, kept = [], []
    for factor in chain:
        coefficient, parts = _without_content(factor) if len(chain) > 1 else (S.One, (factor,))
        numbers.append(coefficient)
        kept += [part for part in parts if not isinstance(part, Identity)]
    while (shorter := _cancelled(kept)) is not None:
        kept = shorter
    if len(kept) > 1 and any(map(is_concrete, kept)):
        kept = _multiplied_out(kept)
    return Mul(*numbers), tuple(kept) or (Identity(shape_of(chain[0])[0]),)


def _cancelled(chain: list[Expr]) -> list[Expr] | None:
    for k, factor in enumerate(chain):
        if isinstance(factor, Inverse):
            inside = list(scaled_chain(factor.args[0])[1])
            if chain[k + 1 : k + 1 + len(inside)] == inside:
                return chain[:k] + chain[k + 1 + len(inside) :]
            if k >= len(inside) and chain[k - len(inside) : k] == inside:
                return chain[: k - len(inside)] + chain[k + 1 :]
    return None


def _multiplied_out(chain: list[Expr]) -> list[Expr]:
    """From the right, where a vector keeps the work small."""
    chain = [
        spelled if not symbols_of(factor) and (spelled := _spelled_out(factor)) is not None else factor
        for factor in chain
    ]
    done = [chain[-1]]
    for factor in reversed(chain[:-1]):
        if is_concrete(factor) and is_concrete(done[0]):
            done[0] = concrete.product(factor, done[0])
        else:
            done.insert(0, factor)
    return done


def _inner(chain: Sequence[Expr]) -> Expr:
    coefficient, chain = _simplified(chain)
    if any(
        isinstance(factor, Zero) or is_concrete(factor) and not any(concrete.entries_of(factor)) for factor in chain
    ):
        return S.Zero
    spelled = [None] if not all(map(is_written_out, chain)) else [_spelled_out(factor) for factor in chain]
    if None in spelled:
        return coefficient * Inner(*chain)
    return coefficient * concrete.entries_of(reduce(lambda b, a: concrete.product(a, b), reversed(spelled)))[0]


def _without_content(array: Expr) -> tuple[Expr, Chain]:
    """The coefficient and the factors; from a sum, what the coefficients of its terms have in common."""
    coefficient, chain = scaled_chain(array)
    inner = chain[0].args[0] if isinstance(chain[0], Transpose) else chain[0]
    if len(chain) > 1 or not isinstance(inner, ArraySum):
        return coefficient, chain
    parts = [scaled_chain(term) for term in inner.args]
    first, *others = (Mul.make_args(own) for own, _ in parts)
    common = Mul(*(factor for factor in first if all(factor in other for other in others)))
    if common == 1:
        return coefficient, chain
    rest = ArraySum(*(_chained(own / common, factors) for own, factors in parts))
    return coefficient * common, (rest if inner is chain[0] else Transpose(rest),)


def _inverted(array: Expr) -> Expr:
    if isinstance(array, Inverse | Identity):
        return array.args[0] if isinstance(array, Inverse) else array
    if not symbols_of(array) and (spelled := _spelled_out(array)) is not None:
        return concrete.inverse(spelled)
    return Inverse(array)


def _det(array: Expr) -> Expr:
    if isinstance(array, Identity | Zero):
        return S.One if isinstance(array, Identity) else S.Zero
    if isinstance(array, Inverse | Transpose):
        return power(det(array.args[0]), S.NegativeOne) if isinstance(array, Inverse) else det(array.args[0])
    spelled = _spelled_out(array)
    return Det(array) if spelled is None else concrete.det(spelled)


def is_listable(array: Expr) -> bool:
    """Whether its size, and that of each part, is a number."""
    if is_concrete(array):
        return True
    parts = [arg for arg in array.args if arg.is_Matrix] if not isinstance(array, OverEntries) else []
    return all(S(size).is_Integer for size in array.shape) and all(map(is_listable, parts))
