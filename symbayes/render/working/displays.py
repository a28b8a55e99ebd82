"""A printed chain as rows that fit the page."""

from __future__ import annotations

from symbayes.outcome import Display, Line, Math, Prose
from symbayes.render.formulas.ink import NOTHING, RELATIONS
from symbayes.render.working.breaking import boxed, broken
from symbayes.render.working.links import Link, PrintedChain
from symbayes.render.working.measure import GAP, INDENT, RELATION, SLACK, prose_width, width

_BOX = 0.7  # ems


def display(chain: PrintedChain, page_width: float, punctuation: str = "") -> Display:
    room = page_width * SLACK - 0.3 * bool(punctuation)
    start, links = chain.start, chain.links
    if not links or len(links) == 1 and chain.boxed:
        lines = _statement(chain, room)
    else:
        widest = max(width(link.right.latex) + _BOX * link.boxed for link in links)
        beside = width(start.latex)
        if beside + RELATION + widest <= room or beside <= room / 4:
            first, *rest = _rows(links, chain.inline, room - beside)
            lines = [first._replace(left=start.math), *rest]
        else:
            lines = [Line(None, None, row) for row in broken(start, room, room - INDENT)]
            lines += _rows(links, chain.inline, room - 1)
    lines[-1] = last = _with_range(lines[-1], room if len(lines) == 1 else 0)
    if punctuation and not (links[-1].boxed if links else chain.boxed):
        snug = r"\!" if last.right.latex.endswith((r"\right)", r"\right]")) else ""
        lines[-1] = last._replace(right=last.right._replace(latex=last.right.latex + snug + punctuation))
    return Display(tuple(_with_reasons_placed(lines, room)), chain.boxed)


def beside(first: Display, word: str, second: Display, page_width: float) -> Display | None:
    """Two displays of one row each as one row, with the word between them, if that fits."""
    lines = (*first.lines, *second.lines)
    if len(lines) != 2 or any(line.reason for line in lines) or first.is_result != second.is_result and word != "where":
        return None
    left, right = lines[0].right, _whole(lines[1])
    if word:
        left = left._replace(latex=left.latex.removesuffix(",").removesuffix(r"\!"))
    glue = Math(rf" \quad\text{{{word}}}\quad ", f"  {word}  ") if word else Math(r" \qquad ", ",    ")
    row = lines[0]._replace(right=Math(*map("".join, zip(left, glue, right, strict=True))))
    if width(_whole(row).latex) + 2 * _BOX > page_width * SLACK - INDENT:
        return None
    return Display((row,), first.is_result)


def _whole(line: Line) -> Math:
    parts = [part for part in (line.left, line.relation, line.right) if part]
    return Math(*map(" ".join, zip(*parts, strict=True)))


def _with_range(line: Line, room: float) -> Line:
    """A range like `for x > 0` belongs to its formula, not to the margin."""
    if len(line.reason) != 2 or line.reason[0] != "for " or not isinstance(inside := line.reason[1], Math):
        return line
    right = Math(rf"{line.right.latex} \quad\text{{for }} {inside.latex}", f"{line.right.text}  for {inside.text}")
    joined = line._replace(right=right, reason=())
    return joined if width(_whole(joined).latex) + _BOX <= room else line


def _statement(chain: PrintedChain, room: float) -> list[Line]:
    """A formula on its own, or a result of one step, which is boxed whole."""
    whole, reason = chain.in_one_row, chain.links[-1].reason if chain.links else ()
    spread = whole.latex.replace(r"\text{ and }", r"\quad\text{and}\quad")
    if not chain.links and width(spread) + _BOX + 0.3 <= room:
        whole = whole._replace(latex=spread)
    if chain.boxed:
        return [Line(None, None, boxed(broken(whole, room - _BOX, room - _BOX - INDENT)), reason)]
    return [Line(None, None, row) for row in broken(whole, room, room - INDENT)]


def _rows(links: list[Link], inline: bool, room: float) -> list[Line]:
    lines: list[Line] = []
    may_go_on = False
    for link in links:
        relation = RELATIONS[link.relation]
        if link.boxed:
            inside = room - RELATION - _BOX
            rows = [boxed(broken(link.right, inside, inside - INDENT))]
        else:
            rows = broken(link.right, room - RELATION, room - INDENT - 0.5)
        is_number = not any(map(str.isalpha, link.right.text)) and not link.reason
        if may_go_on and len(rows) == 1 and (inline or is_number):
            last = lines[-1]
            right = Math(*(f"{a} {b} {c}" for a, b, c in zip(last.right, relation, rows[0], strict=True)))
            if RELATION + width(right.latex) + (GAP + prose_width(link.reason) if link.reason else 0) <= room:
                lines[-1], may_go_on = last._replace(right=right, reason=link.reason), not link.reason
                continue
        lines += [Line(None, None if number else relation, row) for number, row in enumerate(rows)]
        lines[-1] = lines[-1]._replace(reason=link.reason)
        may_go_on = len(rows) == 1 and not link.reason
    return lines


def _with_reasons_placed(lines: list[Line], room: float) -> list[Line]:
    """A reason that is wider than the page gets rows of its own."""
    placed = []
    for line in lines:
        if prose_width(line.reason) <= room - INDENT:
            placed.append(line)
        else:
            placed.append(line._replace(reason=()))
            placed += [Line(None, None, NOTHING, row) for row in _wrapped(line.reason, room - INDENT)]
    return placed


def _wrapped(prose: Prose, room: float) -> list[Prose]:
    rows: list[Prose] = [()]
    for part in prose:
        for piece in [part] if isinstance(part, Math) else [word + " " for word in part.split(" ")]:
            if rows[-1] and prose_width((*rows[-1], piece)) > room and piece[0] not in (",", ";", ".", " "):
                rows.append(())
            rows[-1] += (piece,)
        if isinstance(part, str):
            rows[-1] = (*rows[-1][:-1], str(rows[-1][-1])[:-1])
    return rows
