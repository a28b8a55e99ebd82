"""The normal form of matrix algebra: a sum of words, each a product of symbols and inverses with a number in front.

An inverse of a sum is a letter of its own. Where it meets the leading word of that sum, the two are rewritten by the
definition of the inverse, so that `(A + B)^-1 A` and `I - (A + B)^-1 B` have one form.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache

from sympy import Add, Expr, S

from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import (
    Chain,
    added,
    det,
    is_listable,
    is_symmetric,
    scaled_chain,
    times,
    trace,
    transposed,
)
from symbayes.algebra.matrices.entries import entry, explicit, in_entries
from symbayes.algebra.matrices.nodes import (
    ArrayMean,
    ArrayProduct,
    ArraySum,
    ArrayTotal,
    Det,
    Entry,
    Identity,
    Inner,
    Inverse,
    Short,
    Trace,
    Transpose,
    Zero,
    arrays_in,
    shape_of,
)
from symbayes.algebra.matrices.statistics import sample_total
from symbayes.algebra.nodes import contains, has_arrays, subexpressions
from symbayes.algebra.rational import is_zero
from symbayes.algebra.samples import Mean, Total, in_totals, loose_elements, split_common, varies
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import rebuilt, substitute
from symbayes.errors import CannotDerive

Words = dict[Chain, Expr]
"""Each word with its coefficient. The empty word is the identity."""
Opens = Callable[[Expr], bool]
MAX_WORDS = 2000
MAX_REWRITES = 2000
MAX_LISTED = 4  # rows of a matrix that is written out for a proof


def expanded(array: Expr, opens: Opens) -> list[tuple[Expr, Chain]]:
    """The terms of a product once those brackets are multiplied out that `opens` picks. No factors are collapsed."""
    if isinstance(array, Zero):
        return []
    if isinstance(array, ArrayProduct):
        return [(array.args[0] * c, word) for c, word in expanded_chain(array.args[1:], opens)]
    if isinstance(array, ArraySum | Transpose | Short) and opens(array):
        inner = array.args if isinstance(array, ArraySum) else array.args[:1]
        terms = [term for part in inner for term in expanded(part, opens)]
        return [(c, _mirrored(word)) for c, word in terms] if isinstance(array, Transpose) else terms
    return [(S.One, () if isinstance(array, Identity) else (array,))]


def expanded_chain(chain: Iterable[Expr], opens: Opens) -> list[tuple[Expr, Chain]]:
    terms: list[tuple[Expr, Chain]] = [(S.One, ())]
    for factor in chain:
        terms = [(a * b, left + right) for a, left in terms for b, right in expanded(factor, opens)]
        if len(terms) > MAX_WORDS:
            raise CannotDerive("this product of matrices has too many terms to multiply out")
    return terms


def multiplied_out(array: Expr) -> Expr:
    """Without brackets, but with its short names."""
    terms = expanded(array, lambda part: not isinstance(part, Short))
    return added(Zero(*shape_of(array)), *(times(tidy(c), Identity(shape_of(array)[0]), *word) for c, word in terms))


def is_equal(left: Expr, right: Expr) -> bool:
    """Whether two plain numbers or arrays are provably equal. False leaves the question open."""
    if left == right:
        return True
    if left.is_Matrix != right.is_Matrix:
        return False
    try:
        difference = added(left, times(S.NegativeOne, right))
        return _vanishes(difference, depth=2) or _vanishes_entry_by_entry(difference)
    except CannotDerive:
        return False


@lru_cache(maxsize=4096)
def normal_number(expr: Expr) -> Expr:
    """A number with every quadratic form, trace, entry and determinant in it in normal form."""
    if not has_arrays(expr):
        return in_totals(expr)
    if isinstance(expr, Short):
        return normal_number(expr.args[0])
    if isinstance(expr, Inner):
        return _closed(_normal_product(expr.args), lambda word: S.One)
    if isinstance(expr, Trace):
        return _closed(normal_words(expr.args[0]), lambda word: _trace(word, shape_of(expr.args[0])[0]))
    if isinstance(expr, Entry) and expr.whole.args:
        whole = Identity(shape_of(expr.whole)[0])
        return _closed(normal_words(expr.whole), lambda word: entry(times(whole, *word), *expr.args[1:]))
    if isinstance(expr, Det):
        lead, monic = _monic(normal_words(expr.args[0]), shape_of(expr.args[0])[0])
        return lead ** shape_of(monic)[0] * det(monic)
    if isinstance(expr, Total | Mean) and not expr.is_Matrix:
        terms = Add.make_args(normal_number(expr.body).expand(deep=False))
        whole = Add(*(common * _total(varying, expr.size) for common, varying in map(split_common, terms)))
        return whole / expr.size if isinstance(expr, Mean) else whole
    return rebuilt(expr, [arg if arg.is_Matrix else normal_number(arg) for arg in expr.args]) if expr.args else expr


@lru_cache(maxsize=4096)
def normal_words(array: Expr) -> Words:
    if isinstance(array, Zero | Identity):
        return {(): S.One} if isinstance(array, Identity) else {}
    if isinstance(array, Short):
        return normal_words(array.args[0])
    if isinstance(array, ArraySum):
        return _collected(pair for term in array.args for pair in normal_words(term).items())
    if isinstance(array, ArrayProduct):
        number = normal_number(array.args[0])
        return {word: number * c for word, c in _normal_product(array.args[1:]).items()}
    if isinstance(array, Transpose) and array.args[0].args:
        return _rewritten({_mirrored(word): c for word, c in normal_words(array.args[0]).items()})
    if isinstance(array, Inverse):
        lead, monic = _monic(normal_words(array.args[0]), shape_of(array)[0])
        coefficient, chain = scaled_chain(monic**S.NegativeOne)
        return {tuple(letter for letter in chain if not isinstance(letter, Identity)): coefficient / lead}
    if isinstance(array, ArrayTotal | ArrayMean):
        whole, scale = Identity(shape_of(array)[0]), 1 / array.size if isinstance(array, ArrayMean) else S.One
        parts = (sample_total(times(c, whole, *word), array.plate) for word, c in normal_words(array.body).items())
        return _collected((w, scale * c) for part in parts for c, w in expanded(part, lambda _: True))
    return {(array,): S.One}


def _normal_product(chain: Chain) -> Words:
    words: Words = {(): S.One}
    for factor in chain:
        pairs = ((left + right, a * b) for left, a in words.items() for right, b in normal_words(factor).items())
        words = _rewritten(_collected(pairs))
    return words


def _collected(pairs: Iterable[tuple[Chain, Expr]]) -> Words:
    words: Words = {}
    for word, coefficient in pairs:
        words[word] = words.get(word, S.Zero) + coefficient
    if len(words) > MAX_WORDS:
        raise CannotDerive("this product of matrices has too many terms to multiply out")
    return {word: coefficient for word, coefficient in words.items() if not is_zero(coefficient)}


def _rewritten(words: Words) -> Words:
    waiting = list(words.items())
    done: list[tuple[Chain, Expr]] = []
    for _ in range(MAX_REWRITES + len(words)):
        if not waiting:
            return _collected(done)
        word, coefficient = waiting.pop()
        if (replacement := _rewrite(word)) is None:
            done.append((word, coefficient))
        else:
            waiting += [(other, coefficient * c) for c, other in replacement]
    raise CannotDerive("these inverses do not simplify")


def _rewrite(word: Chain) -> list[tuple[Expr, Chain]] | None:
    for k, letter in enumerate(word):
        if isinstance(letter, Inverse):
            (_, lead), *rest = expanded(letter.args[0], lambda _: True)
            after, before = k + 1 + len(lead), k - len(lead)
            if word[k + 1 : after] == lead:
                return [(S.One, word[:k] + word[after:]), *((-c, word[: k + 1] + w + word[after:]) for c, w in rest)]
            if before >= 0 and word[before:k] == lead:
                return [(S.One, word[:before] + word[k + 1 :]), *((-c, word[:before] + w + word[k:]) for c, w in rest)]
    ends = [k for k, letter in enumerate(word) if letter.shape[1] == 1]
    for end in ends:
        if starts := [k for k in range(end + 1) if word[k].shape[0] == 1]:
            return [(_number(word[starts[-1] : end + 1]), word[: starts[-1]] + word[end + 1 :])]
    return None


def _order(word: Chain) -> tuple[int, str]:
    return len(word), str(word)


def _mirrored(word: Chain) -> Chain:
    return tuple(map(transposed, reversed(word)))


def _number(word: Chain) -> Expr:
    return times(*min(word, _mirrored(word), key=_order))


def _closed(words: Words, close: Callable[[Chain], Expr]) -> Expr:
    return Add(*(coefficient * close(word) for word, coefficient in words.items()))


def _trace(word: Chain, rows: Expr) -> Expr:
    if not word:
        return rows
    turns = [whole[k:] + whole[:k] for whole in (word, _mirrored(word)) for k in range(len(word))]
    for turn in turns:
        if (replacement := _rewrite(turn)) is not None:
            inside = S.One if turn[0].shape[0] == 1 else shape_of(turn[0])[0]
            return Add(*(c * _trace(other, inside) for c, other in replacement))
    return trace(times(*min(turns, key=_order)))


def _total(summand: Expr, plate: Expr) -> Expr:
    """A sum of quadratic forms over a sample, through the totals of its vectors and of their outer products."""
    if isinstance(summand, Inner):
        inside = [k for k, factor in enumerate(summand.args) if varies(factor, plate)]
        if inside == [0, len(summand.args) - 1]:
            first, *middle, last = summand.args
            return normal_number(trace(times(*middle, ArrayTotal.over(times(last, first), plate))))
        if len(inside) == 1:
            factors = [sample_total(f, plate) if varies(f, plate) else f for f in summand.args]
            return normal_number(times(*factors))
    return in_totals(Total(summand, plate).reduced())


def _monic(words: Words, rows: Expr) -> tuple[Expr, Expr]:
    """A leading coefficient, and the sum divided by it, with the longest word first."""
    if not words:
        return S.One, Zero(rows, rows)
    ordered = sorted(words, key=_order, reverse=True)
    lead = words[ordered[0]]
    terms = [times(tidy(words[word] / lead), Identity(rows), *word) for word in ordered]
    return lead, ArraySum(*terms) if len(terms) > 1 else terms[0]


def _vanishes(difference: Expr, depth: int) -> bool:
    if not difference.is_Matrix:
        return is_zero(_with_totals(normal_number(difference)))
    words = {word: c for word, c in normal_words(difference).items() if not is_zero(_with_totals(c))}
    if not words or not depth:
        return not words
    # It is enough that an invertible matrix times the difference vanishes.
    fronts = dict.fromkeys(word[0].args[0] for word in words if word and isinstance(word[0], Inverse))
    return any(_vanishes(ArrayProduct(S.One, front, difference), depth - 1) for front in fronts)


def _vanishes_entry_by_entry(difference: Expr) -> bool:
    arrays = [node for node in subexpressions(difference) if node.is_Matrix and not concrete.is_concrete(node)]
    if not all(map(is_listable, arrays)) or any(max(array.shape) > MAX_LISTED for array in arrays_in(difference)):
        return False
    if contains(difference, (Inverse, Det)) and sum(a.shape[0] * a.shape[1] for a in arrays_in(difference)) > 24:
        return False
    cells = concrete.entries_of(explicit(difference)) if difference.is_Matrix else [difference]
    return all(is_zero(_with_totals(in_totals(in_entries(cell)))) for cell in cells)


def _with_totals(expr: Expr) -> Expr:
    """With the last entry of each vector whose total is fixed written through the others."""
    last = {}
    for vector in arrays_in(expr):
        if vector.total is not None and vector.shape[0].is_Integer and not loose_elements(vector):
            *others, final = concrete.entries_of(explicit(vector))
            last[final] = vector.total - Add(*others)
    return substitute(expr, last)


def tidy_with_totals(expr: Expr, tidied: Callable[[Expr], Expr] = tidy) -> Expr:
    """The shorter of a number and the same with `y[1] + y[2] + y[3]` as `n`."""
    return min(tidied(expr), tidied(_with_totals(expr)), key=size)


def symmetrised(array: Expr) -> Expr:
    return array if not array.is_Matrix or is_symmetric(array) else times(S.Half, added(array, transposed(array)))
