"""A formula broken into rows that fit the page."""

from __future__ import annotations

import math

from symbayes.outcome import Math
from symbayes.render.formulas.ink import NO_GLUE, Glue, Ink
from symbayes.render.working.measure import width


def broken(formula: Ink, first_room: float, room: float) -> list[Math]:
    """Rows, broken at the outermost places that will do. A part that has no such place stays whole."""
    rows: list[Math] = []
    pending: list[tuple[Glue, Ink]] = [(NO_GLUE, formula)]
    used = 0.0
    while pending:
        glue, part = pending.pop()
        limit = (first_room if len(rows) < 2 else room) - 0.3  # for a comma
        extent = width(part.latex)
        joining = width("{}" + glue.between.latex + "{}")
        if used + joining + extent <= limit:
            rows[-1:] = [_joined(*rows[-1:], glue.between, part.math)]
            used += joining + extent
            continue
        starting = width(glue.row_start.latex)
        if part.parts and (not rows or starting + extent > room - 0.3):
            (_, first), *rest = part.parts()
            pending += [*reversed(rest), (glue, first)]
            if rows and used > limit / 3 and width(first.latex) < room:
                used = math.inf  # a part that is itself broken starts on a row of its own
        elif rows:
            rows[-1:] = [_joined(rows[-1], glue.row_end), _joined(glue.row_start, part.math)]
            used = starting + extent
        else:
            rows, used = [part.math], extent
    return rows


def boxed(rows: list[Math]) -> Math:
    """The rows in one box. As text they are one row, which a terminal wraps for itself."""
    if len(rows) == 1:
        return Math(rf"\boxed{{{rows[0].latex}}}", rows[0].text)
    body = r" \\ &\qquad ".join(row.latex for row in rows)
    return Math(rf"\boxed{{\begin{{aligned}} &{body} \end{{aligned}}}}", " ".join(row.text for row in rows))


def _joined(*parts: Math) -> Math:
    return Math("".join(part.latex for part in parts), "".join(part.text for part in parts))
