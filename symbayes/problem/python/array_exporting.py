"""Our vectors and matrices as SymPy's matrix expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy
from sympy import Basic, ImmutableMatrix

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.entries import at_position
from symbayes.algebra.nodes import At, Element


def _entry(array: Any, row: Any, column: Any = 1) -> Any:
    return array[row - 1, column - 1]


_NODES: dict[type, Callable[..., Any]] = {
    nodes.ArraySum: sympy.MatAdd,
    nodes.ArrayProduct: lambda coefficient, *chain: sympy.MatMul(*([coefficient] if coefficient != 1 else []), *chain),
    nodes.Inner: lambda *chain: sympy.Trace(sympy.MatMul(*chain)),
    nodes.Inverse: sympy.Inverse,
    nodes.Transpose: sympy.Transpose,
    nodes.Identity: sympy.Identity,
    nodes.Zero: sympy.ZeroMatrix,
    nodes.Diagonal: sympy.DiagMatrix,
    nodes.Det: sympy.Determinant,
    nodes.Trace: sympy.Trace,
    nodes.Entry: _entry,
}


def exported(expr: Basic, convert: Callable[[Basic], Any]) -> Any:
    """None where SymPy has no word for it, as for a sum over a sample of vectors."""
    if isinstance(expr, nodes.ArraySymbol):
        return None if isinstance(expr, Element) else sympy.MatrixSymbol(expr.name, *map(convert, expr.shape))
    if isinstance(expr, nodes.Entry) and isinstance(member := expr.whole, At | Element):
        return sympy.IndexedBase(member.sample.name)[tuple(map(convert, (*member.indices, *expr.args[1:])))]
    if isinstance(expr, nodes.EntrySum | nodes.EntryProduct):
        place, kind = sympy.Dummy("j"), sympy.Sum if isinstance(expr, nodes.EntrySum) else sympy.Product
        return kind(convert(at_position(expr.args[0], place)), (place, 1, convert(expr.args[1])))
    if isinstance(expr, nodes.Short):
        return convert(expr.args[0])
    if isinstance(expr, nodes.Entrywise) and expr.args[0] == 1:
        return (
            ImmutableMatrix.ones(expr.args[1], 1)
            if expr.args[1].is_Integer
            else sympy.OneMatrix(convert(expr.args[1]), 1)
        )
    return _NODES[type(expr)](*map(convert, expr.args)) if type(expr) in _NODES else None
