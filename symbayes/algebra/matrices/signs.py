"""The signs of numbers that are made from arrays, as far as their form shows them."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr

from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import is_mirrored, is_symmetric
from symbayes.algebra.matrices.nodes import SignsOf

POSITIVE, NOT_NEGATIVE, ANY = frozenset((1,)), frozenset((0, 1)), frozenset((-1, 0, 1))


def signs(node: Expr, signs_of: SignsOf) -> frozenset[int]:
    if isinstance(node, nodes.Squares):
        return NOT_NEGATIVE
    if isinstance(node, nodes.OverEntries):
        return found if (found := signs_of(node.args[0])) <= NOT_NEGATIVE else ANY
    if isinstance(node, nodes.Inner):
        return _of_chain(node.args, signs_of)
    if isinstance(node, nodes.Entry) and len(node.args) == 2:
        return _of_entries(node.whole, signs_of)
    if isinstance(node, nodes.Trace) and isinstance(product := node.args[0], nodes.ArrayProduct):
        parts = [definiteness(factor, signs_of) for factor in product.args[1:]]
        if len(parts) == 2 and ANY not in parts:
            return parts[0] | parts[1]
    if isinstance(node, nodes.Entry) and node.args[1] != node.args[2]:
        return ANY
    return definiteness(node.args[0], signs_of)


def definiteness(array: Expr, signs_of: SignsOf) -> frozenset[int]:
    """The signs that the eigenvalues of a symmetric matrix may have."""
    if not array.is_Matrix:
        return signs_of(array)
    if not is_symmetric(array):
        return ANY
    if isinstance(array, nodes.ArraySymbol | nodes.Identity):
        return POSITIVE
    if isinstance(array, nodes.ArraySum):
        parts = [definiteness(term, signs_of) for term in array.args]
        return ANY if ANY in parts else POSITIVE if POSITIVE in parts else NOT_NEGATIVE
    if isinstance(array, nodes.ArrayProduct):
        found = signs_of(array.args[0]) | _of_chain(array.args[1:], signs_of)
        return found if found <= NOT_NEGATIVE else ANY
    if isinstance(array, nodes.Inverse):
        return ANY if definiteness(array.args[0], signs_of) == ANY else POSITIVE
    if isinstance(array, nodes.Diagonal):
        return _of_entries(array.args[0], signs_of)
    if isinstance(array, nodes.Zero):
        return NOT_NEGATIVE
    if not concrete.is_concrete(array):
        return definiteness(array.args[0], signs_of)
    definite = concrete.is_definite(array)
    if definite is None:
        definite = all(signs_of(minor) == POSITIVE for minor in concrete.leading_minors(array))
    return POSITIVE if definite else ANY


def _of_chain(chain: Sequence[Expr], signs_of: SignsOf) -> frozenset[int]:
    if len(chain) == 1:
        return definiteness(chain[0], signs_of)
    if not is_mirrored(chain) or len(chain) % 2 and definiteness(chain[len(chain) // 2], signs_of) == ANY:
        return ANY
    return NOT_NEGATIVE


def _of_entries(vector: Expr, signs_of: SignsOf) -> frozenset[int]:
    if isinstance(vector, nodes.ArraySymbol):
        return {nodes.POSITIVE: POSITIVE, nodes.SIMPLEX: POSITIVE, nodes.COUNTS: NOT_NEGATIVE}.get(vector.space, ANY)
    if isinstance(vector, nodes.ArrayTotal | nodes.ArrayMean):
        return _of_entries(vector.body, signs_of)
    if concrete.is_concrete(vector):
        return frozenset().union(*map(signs_of, concrete.entries_of(vector)))
    return ANY
