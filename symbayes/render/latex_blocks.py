"""Printed blocks as LaTeX source that needs only amsmath and amssymb."""

from __future__ import annotations

from collections.abc import Callable

from symbayes.outcome import Block, Display, Line, Paragraph, Prose, Table
from symbayes.render.escape import latex_text

Escape = Callable[[str], str]


def prose_latex(prose: Prose, escape: Escape = latex_text) -> str:
    return "".join(escape(part) if isinstance(part, str) else f"${part.latex}$" for part in prose)


def display_latex(display: Display, environment: str = "align*", reason_style: str = r"\small ") -> str:
    """`align*` stands in a page, and `aligned` inside maths. `reason_style` holds the declarations for reasons."""
    indent = r"\quad " if display.lines[0].relation is None else ""
    rows = [_row(line, number == 0, indent, reason_style) for number, line in enumerate(display.lines)]
    body = " \\\\\n".join(rows)
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def table_latex(table: Table, escape: Escape = latex_text) -> str:
    """A `tabular`, with its header ruled off."""
    header, *rows = (" & ".join(prose_latex(cell, escape) for cell in row) for row in (table.header, *table.rows))
    # A row that starts with `[` or `*` would be read as an argument of the line break before it.
    body = "".join(f"{'{}' if row[:1] in '[*' else ''}{row} \\\\\n" for row in rows)
    columns = "c" * len(table.header)
    return f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{header} \\\\\n\\hline\n{body}\\hline\n\\end{{tabular}}"


def block_latex(block: Block) -> str:
    """Figures need a plotting package, and are left out."""
    if isinstance(block, Paragraph):
        return prose_latex(block.prose)
    if isinstance(block, Display):
        return display_latex(block)
    if isinstance(block, Table):
        return f"\\begin{{center}}\n\\renewcommand{{\\arraystretch}}{{1.3}}\n{table_latex(block)}\n\\end{{center}}"
    return ""


def _row(line: Line, is_first: bool, indent: str, reason_style: str) -> str:
    reason = f"\\text{{{reason_style}{prose_latex(line.reason)}}}" if line.reason else ""
    if not line.right.latex:
        return rf"&\qquad\quad {reason}"
    if line.relation is not None:
        row = f"{line.left.latex + ' ' if line.left else ''}&{indent}{line.relation.latex} {line.right.latex}"
    else:
        row = f"&{line.right.latex}" if is_first else rf"&\qquad {line.right.latex}"
    return f"{row} &&{reason}" if reason else row
