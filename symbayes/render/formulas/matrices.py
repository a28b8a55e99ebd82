"""Rules for vectors and matrices."""

from __future__ import annotations

import sympy
from sympy import Expr, Symbol

from symbayes.algebra import written
from symbayes.outcome import Math
from symbayes.render.formulas import ink
from symbayes.render.formulas.ink import ATOM, POWER, Ink, at_least
from symbayes.render.formulas.pen import Pen, Rule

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


RULES: dict[type, Rule] = {
    sympy.ImmutableMatrix: lambda pen, matrix: _array(pen, matrix.tolist()),
    _Dots: lambda pen, dots: Ink(f"\\{dots.name}", "⋮" if dots == _DOWN else "…"),
    written.Vector: _vector,
    written.Transposed: _transposed,
}
