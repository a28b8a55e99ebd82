"""The lines of working that collect the kernel of a vector or a matrix."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Add, Expr, Integer, S, Symbol

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.nodes import Identity
from symbayes.algebra.matrices.polynomials import is_nothing
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.written import Factors, Negated, Transposed
from symbayes.derive.working.wording import side_by_side, sum_of
from symbayes.kernels.spaces.kernel import Completed, number_and_rest
from symbayes.model.working import Chain


def show_square(chain: Chain, square: Completed) -> None:
    """Goes on from the sum of the terms, as an identity."""
    _show_centring(chain, square, sum_of, "=")
    free = [term for term in square.centred if square.x not in symbols_of(term)]
    if len(square.centred) - len(free) > 1 or square.remainder != Add(*free):
        constants = [*Add.make_args(square.constant), *free]
        chain.equals(
            sum_of([*_expanded(square), *filter(None, constants)]), "expand; collect the terms in {}", square.x
        )
    chain.equals(sum_of([square.square, *filter(None, Add.make_args(square.remainder))]), "complete the square")


def show_square_in_exponent(chain: Chain, square: Completed, wrap: Callable[[Expr], Expr]) -> None:
    """Goes on from a kernel that is the exponential of the terms. `wrap` makes that kernel from a sum."""
    _show_centring(chain, square, lambda terms: wrap(sum_of([t for t in terms if square.x in symbols_of(t)])), "∝")
    if (
        sum(square.x in symbols_of(term) for term in square.centred) > 1
        or square.remainder != 0
        and square.centred == square.terms
    ):
        chain.proportional(wrap(sum_of(_expanded(square))), "expand; drop terms free of {}", square.x)
        chain.proportional(wrap(square.square), "complete the square")


def _show_centring(chain: Chain, square: Completed, line: Callable[[list[Expr]], Expr], relation: str) -> None:
    if square.centred != square.terms:
        mean = next(node for node in subexpressions(Add(*square.centred)) if isinstance(node, nodes.ArrayMean))
        chain.then(relation, line(square.centred), "add and subtract {}; the cross terms sum to zero", mean)


def _expanded(square: Completed) -> list[Expr]:
    x = square.x
    second = _between(x, square.matrix, x)
    return [second] if is_nothing(square.linear) else [second, Negated(Factors(Integer(2), _between(x, square.linear)))]


def _between(x: Symbol, array: Expr, *last: Expr) -> Expr:
    number, rest = number_and_rest(array) if not isinstance(array, nodes.ArraySum) else (S.One, array)
    return side_by_side(number, Transposed(x), *[rest] * (not isinstance(rest, Identity)), *last)
