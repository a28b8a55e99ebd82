"""An outcome for the terminal. The command's parent process uses this, so it imports nothing heavy."""

from __future__ import annotations

import os
import re
import unicodedata

from symbayes.outcome import Block, Display, Line, Math, Outcome, Paragraph, Prose, Table
from symbayes.render.latex_blocks import block_latex, prose_latex

INDENT = "    "
RESULT_MARK = "  ◀"
WIDEST = 100

_BETWEEN_EQUATIONS = re.compile(r"(?<=,)    |  (?=(?:and|where)  )")


def as_text(outcome: Outcome, columns: int | None = None) -> str:
    """The question and its working, aligned and wrapped to `columns`, by default the terminal's."""
    columns = columns or _terminal_columns()
    parts = [_wrapped(_words(outcome.question, columns), columns)] if outcome.question else []
    parts += [_block(block, columns) for block in outcome.blocks]
    if not outcome.blocks and (answer := outcome.full_answer):
        parts.append([INDENT + answer.text + RESULT_MARK])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def as_latex(outcome: Outcome) -> str:
    """The question and its working, to paste into a document that loads amsmath and amssymb."""
    parts = [prose_latex(outcome.question) + "\n"] if outcome.question else []
    parts += map(block_latex, outcome.blocks)
    if not outcome.blocks and (answer := outcome.full_answer):
        parts.append(rf"\[ \boxed{{{answer.latex}}} \]")
    return "\n".join(filter(None, parts)).rstrip()


def prose_text(prose: Prose) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in prose)


def _terminal_columns() -> int:
    try:
        return max(40, min(WIDEST, os.get_terminal_size().columns or WIDEST))
    except OSError:
        return WIDEST


def _block(block: Block, columns: int) -> list[str]:
    if isinstance(block, Paragraph):
        return _wrapped(_words(block.prose, columns), columns)
    if isinstance(block, Display):
        return _display(block, columns)
    if isinstance(block, Table):
        return _table(block)
    return [f"{INDENT}(a plot of {prose_text(block.y_label)} against {prose_text(block.x_label)}: `build` draws it)"]


def _display(display: Display, columns: int) -> list[str]:
    left = display.lines[0].left
    margin = INDENT + " " * (_cells(left.text) + 1 if left else 0)
    if left and len(margin) > 0.6 * columns and len(margin) + _cells(display.lines[0].right.text) + 5 > columns:
        below = display._replace(lines=(display.lines[0]._replace(left=None), *display.lines[1:]))
        return [*_wrapped(_terms(left.text, columns - 8), columns, INDENT, 2 * INDENT), *_display(below, columns)]
    rows = [_row(line, number == 0, margin, columns) for number, line in enumerate(display.lines)]
    reasons = [prose_text(line.reason) for line in display.lines]
    ends = [_cells(row[-1]) + 4 if row else columns for row in rows]
    pairs = list(zip(ends, reasons, strict=True))
    reason_column = max((end for end, reason in pairs if reason and end + _cells(reason) + 2 <= columns), default=0)
    lines = []
    for row, (end, reason) in zip(rows, pairs, strict=True):
        lines += row
        if not reason:
            continue
        if end <= reason_column and reason_column + _cells(reason) + 2 <= columns:
            lines[-1] += " " * (reason_column - _cells(lines[-1])) + f"[{reason}]"
        else:
            lines += _wrapped(f"[{reason}]".split(), columns, margin + INDENT, margin + INDENT)
    return lines


def _row(line: Line, is_first: bool, margin: str, columns: int) -> list[str]:
    if not line.right.text:
        return []
    start = f"{INDENT}{line.left.text} " if line.left else margin
    start += f"{line.relation.text} " if line.relation else "" if is_first else INDENT
    mark = RESULT_MARK if r"\boxed" in line.right.latex else ""
    first, *others = _BETWEEN_EQUATIONS.split(line.right.text)
    if others and _cells(start + line.right.text + mark) > columns:
        rest = (Line(None, None, Math("", equation)) for equation in others)
        lines = _row(line._replace(right=line.right._replace(text=first)), is_first, margin, columns)
        return lines + [row for each in rest for row in _row(each, True, INDENT, columns)]
    steps = _wrapped(_steps(line.right.text), columns - len(mark), start, margin)
    lines = []
    for step in steps:
        indent = step[: len(step) - len(step.lstrip())]
        terms = _terms(step.lstrip(), columns - len(margin) - 8)
        lines += _wrapped(terms, columns - len(mark), indent, margin + INDENT)
    return [*lines[:-1], lines[-1] + mark]


def _steps(row: str) -> list[str]:
    """A row of several steps, cut before each relation that is outside all brackets."""
    steps, level = [""], 0
    for word in row.split(" "):
        if word in ("=", "≈") and not level:
            steps.append("")
        steps[-1] += " " + word if steps[-1] else word
        level += _brackets_opened(word) + (word == "for" and not level)  # a range is no further step
    return steps


def _terms(formula: str, room: int, depth: int = 0) -> list[str]:
    """The formula cut at spaces, inside as few brackets as will make every piece fit, and never after an operator."""
    if _cells(formula) <= room or depth > 3:
        return [formula] if depth <= 3 else formula.split(" ")
    pieces, level = [""], 0
    for word in formula.split(" "):
        if pieces[-1] and level <= depth and pieces[-1][-2:] not in (" +", " -", " ·", " ×", " =", " ≈", *"+-·×=≈"):
            pieces.append(word)
        else:
            pieces[-1] += " " + word if pieces[-1] else word
        level += _brackets_opened(word)
    return [part for piece in pieces for part in _terms(piece, room, depth + 1)]


def _brackets_opened(word: str) -> int:
    return sum(map(word.count, "([{")) - sum(map(word.count, ")]}"))


def _table(table: Table) -> list[str]:
    rows = [[prose_text(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(_cells, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["─" * width for width in widths])
    padded = ([cell + " " * (width - _cells(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows)
    return [(INDENT + "   ".join(row)).rstrip() for row in padded]


def _words(prose: Prose, columns: int) -> list[str]:
    """A formula counts as one word, unless it would fill most of a line."""
    words = [""]
    for part in prose:
        first, *rest = part.split(" ") if isinstance(part, str) else _terms(part.text, columns * 2 // 3)
        words[-1] += first
        words += rest
    return [word for word in words if word]


def _wrapped(words: list[str], columns: int, start: str = "", margin: str = "") -> list[str]:
    lines = [start + words[0]] if words else []
    for word in words[1:]:
        if _cells(lines[-1]) + 1 + _cells(word) <= columns:
            lines[-1] += " " + word
        else:
            lines.append(margin + word)
    return lines


def _cells(text: str) -> int:
    """The width on a terminal: an accent takes no cell, and a CJK character two."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
