"""Rules for vectors and matrices."""

from __future__ import annotations

import sympy
from sympy import Expr, S, Symbol
from sympy.matrices.expressions.matexpr import MatrixElement

from symbayes.algebra import written
from symbayes.outcome import Math
from symbayes.render import ink
from symbayes.render.arithmetic import raised
from symbayes.render.ink import ATOM, POWER, Ink, at_least
from symbayes.render.names import name_ink
from symbayes.render.ordering import is_negative, ordered_terms
from symbayes.render.pen import Pen, Rule

LONGEST_COLUMN = 4  # a longer vector is written as a transposed row
MOST_COLUMNS = 10  # amsmath's limit
MOST_LISTED = 30  # rows or columns; of more, the first few and the last are printed


class _Dots(Symbol):
    pass


_ALONG, _DOWN = _Dots("cdots"), _Dots("vdots")


def _array(pen: Pen, rows: list[list[Expr]]) -> Ink:
    if len(rows) > MOST_LISTED:
        rows = [*rows[:3], [_DOWN if len(rows[0]) > 1 else _ALONG] * len(rows[0]), rows[-1]]
    if len(rows[0]) > MOST_LISTED:
        rows = [[*row[:3], _ALONG, row[-1]] for row in rows]
    cells = [[pen.small(entry) if entry.is_Rational else pen.write(entry) for entry in row] for row in rows]
    if all(len(row) == 1 for row in cells):
        entries = ink.joined([row[0] for row in cells], ink.WIDE_COMMA)
        text = f"[{entries.text}]"
        as_row = ink.affixed(ink.NOTHING, ink.bracketed(entries), Math(r"^{\top}", ""), POWER, ATOM)
        if len(cells) > LONGEST_COLUMN:
            return as_row._replace(text=text)
        parts = as_row.parts
    else:
        listed = ink.bracketed(ink.joined([ink.bracketed(ink.joined(row), "[") for row in cells]), "[")
        if len(cells[0]) > MOST_COLUMNS:
            return listed
        text, parts = listed.text, listed.parts
    separator = r" \\[1ex] " if any(cell.tall for row in cells for cell in row) else r" \\ "
    body = separator.join(" & ".join(cell.latex for cell in row) for row in cells)
    return Ink(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}", text, ATOM, ATOM, True, parts)


def _vector(pen: Pen, node: written.Vector) -> Ink:
    return _array(pen, [list(row.args) if isinstance(row, written.Vector) else [row] for row in node.args])


def _transposed(pen: Pen, node: Expr) -> Ink:
    return ink.affixed(ink.NOTHING, at_least(pen.write(node.args[0]), ATOM), Math(r"^{\top}", "ᵀ"), POWER)


def _product(pen: Pen, node: sympy.MatMul) -> Ink:
    scalar = sympy.Mul(*(factor for factor in node.args if not factor.is_Matrix))
    negative = is_negative(scalar)
    product = written.Factors(-scalar if negative else scalar, *(factor for factor in node.args if factor.is_Matrix))
    return pen.write(written.Negated(product) if negative else product)


def _sum(pen: Pen, node: sympy.MatAdd) -> Ink:
    signed = [(isinstance(term, sympy.MatMul) and is_negative(term.args[0]), term) for term in node.args]
    terms = ordered_terms(signed, pen.notation)
    return pen.write(written.Terms(*(written.Negated(_unsigned(term)) if minus else term for minus, term in terms)))


def _unsigned(term: sympy.MatMul) -> Expr:
    return written.Factors(-term.args[0], *term.args[1:])


def _entry(pen: Pen, node: MatrixElement) -> Ink:
    matrix, row, column = node.args
    if matrix.shape == (1, 1):
        return pen.write(matrix)
    index = ink.joined([pen.small(position + 1) for position in ((row,) if matrix.shape[1] == 1 else (row, column))])
    lowered = Math("_" + ink.group(index.latex), ink.subscript(index.text.replace(" ", "")))
    shown = pen.write(matrix)
    return ink.affixed(ink.NOTHING, ink.bracketed(shown) if "_" in shown.latex else at_least(shown, ATOM), lowered)


RULES: dict[type, Rule] = {
    sympy.ImmutableMatrix: lambda pen, matrix: _array(pen, matrix.tolist()),
    _Dots: lambda pen, dots: Ink(f"\\{dots.name}", "⋮" if dots == _DOWN else "…"),
    written.Vector: _vector,
    sympy.MatrixSymbol: lambda pen, node: name_ink(node.name, pen.notation),
    **dict.fromkeys((written.Transposed, sympy.Transpose), _transposed),
    sympy.MatMul: _product,
    sympy.MatAdd: _sum,
    sympy.MatPow: lambda pen, node: raised(pen.write(node.base), pen.small(node.exp)),
    sympy.Inverse: lambda pen, node: raised(pen.write(node.args[0]), pen.small(S.NegativeOne)),
    sympy.Determinant: lambda pen, node: ink.applied(Math(r"\det", "det"), [pen.write(node.args[0])]),
    sympy.Trace: lambda pen, node: ink.applied(ink.upright("tr"), [pen.write(node.args[0])]),
    sympy.Identity: lambda pen, node: Ink("I", "I"),
    sympy.ZeroMatrix: lambda pen, node: Ink("0", "0"),
    MatrixElement: _entry,
}
