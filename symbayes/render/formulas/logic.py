"""Rules for conditions, cases and sets."""

from __future__ import annotations

from sympy import Expr, Integer, S, Tuple

from symbayes.algebra import conditions as cond
from symbayes.algebra.conditions import Stated
from symbayes.algebra.queries import ClosedEnds, Ends, Pieces
from symbayes.algebra.written import Terms
from symbayes.outcome import Math
from symbayes.render.formulas import ink
from symbayes.render.formulas.ink import ATOM, CONDITION, NO_GLUE, OPEN, RELATED, Glue, Ink
from symbayes.render.formulas.nodes import Dots
from symbayes.render.formulas.pen import Pen, Rule
from symbayes.render.formulas.rounding import shows_rounding

_DOTS = Ink(r"\ldots", "…")
_AND, _OR = ink.word("and"), ink.word("or")
_IN = ink.operator(r"\in", "∈")


def _relation(pen: Pen, node: cond.Relation) -> Ink:
    is_rounded = node.operator == "=" and shows_rounding(node, pen.notation.values, pen.settings.digits)
    return ink.joined(pen.each(node.args), RELATED["≈" if is_rounded else node.operator])


def _range(pen: Pen, node: cond.InRange) -> Ink:
    value, lower, upper = node.args
    if lower is S.NegativeInfinity:
        if upper is S.Infinity:
            return ink.joined([pen.write(value), Ink(r"\mathbb{Z}", "ℤ")], _IN)
        members = [_DOTS, *pen.each((upper - 1, upper))]
    elif upper is S.Infinity:
        members = [*pen.each(_after(lower, step) for step in range(3 if lower.is_Integer else 2)), _DOTS]
    elif lower.is_Integer and upper.is_Integer and 0 <= upper.p - lower.p <= 3:
        members = pen.each(lower + step for step in range(upper.p - lower.p + 1))
    else:
        members = [*pen.each((lower, lower + 1) if lower is S.Zero else (lower,)), _DOTS, pen.write(upper)]
    return ink.joined([pen.write(value), ink.joined(members)], RELATED["="])


def _indicator(pen: Pen, node: cond.Indicator) -> Ink:
    event = node.args[0]
    if isinstance(event, cond.InRange) and event.args[1] is S.NegativeInfinity and event.args[2] is not S.Infinity:
        event = cond.AtMost(event.args[0], event.args[2])  # the mass function beside it says that the value is whole
    return ink.applied(Math("I", "I"), [pen.write(event)])


def _after(start: Expr, step: int) -> Expr:
    return Terms(start, Integer(step)) if step and start.is_Symbol else start + step


def _all(pen: Pen, node: cond.AllOf) -> Ink:
    if not node.args:
        return Ink(r"\text{true}", "true")
    parts: list[tuple[Glue, Ink]] = []
    conditions = _facing_one_way(cond.conjuncts(node))
    for before, condition in zip((None, *conditions), conditions, strict=False):
        if _goes_on(before, condition):
            parts.append((RELATED[condition.operator], pen.write(condition.right)))
        else:
            shown = pen.write(condition)
            parts.append((_AND if parts else NO_GLUE, ink.bracketed(shown) if _is_choice(condition) else shown))
    return ink.run(parts, CONDITION)


def _facing_one_way(conditions: list[Expr]) -> list[Expr]:
    """`x > 0 and x < 1` becomes `0 < x and x < 1`."""
    turned = list(conditions)
    for position, (first, second) in enumerate(zip(conditions, conditions[1:], strict=False)):
        if _direction(first) == ">" and _direction(second) == "<" and first.left == second.left:
            turned[position] = cond.relation(first.right, cond.MIRRORED[first.operator], first.left)
    return turned


def _direction(condition: Expr | None) -> str | None:
    return condition.operator[0] if isinstance(condition, cond.Relation) else None


def _goes_on(before: Expr, condition: Expr) -> bool:
    direction = _direction(condition)
    return direction in ("<", ">", "=") and _direction(before) == direction and before.right == condition.left


def _is_choice(condition: Expr) -> bool:
    return isinstance(condition, cond.AnyOf) and len(condition.args) > 1 and not _is_listing(condition)


def _is_listing(node: cond.AnyOf) -> bool:
    return all(isinstance(part, cond.Equal) and part.left == node.args[0].args[0] for part in node.args)


def _any(pen: Pen, node: cond.AnyOf) -> Ink:
    if not node.args:
        return Ink(r"\text{false}", "false")
    if len(node.args) > 1 and _is_listing(node):
        members = ink.bracketed(ink.joined(pen.each(part.right for part in node.args)), "{")
        return ink.joined([pen.write(node.args[0].left), members], _IN)
    return ink.joined(pen.each(node.args), _OR)


def _cases(pen: Pen, node: cond.Cases) -> Ink:
    rows = []
    rest: Expr = node
    while isinstance(rest, cond.Cases):
        then, condition, rest = rest.args
        rows.append((pen.write(then), ink.affixed(Math(r"\text{if } ", "if "), pen.write(condition))))
    rows.append((pen.write(rest), Ink(r"\text{otherwise}", "otherwise")))
    body = r" \\ ".join(f"{value.latex} & {condition.latex}" for value, condition in rows)
    spaced = Glue(Math(r" \quad ", " "), ink.NOTHING, ink.NOTHING)
    flat = ink.bracketed(ink.joined([ink.joined(row, spaced) for row in rows], ink.SEMICOLON), "{")
    return Ink(rf"\begin{{cases}} {body} \end{{cases}}", flat.text, OPEN, ATOM, True, flat.parts)


def _tuple(pen: Pen, node: Expr) -> Ink:
    return ink.bracketed(listed(pen.each(node.args)))


def listed(entries: list[Ink]) -> Ink:
    """Entries with commas, and more space after each unless all are short."""
    return ink.joined(entries, ink.COMMA if all(len(entry.text) <= 3 for entry in entries) else ink.WIDE_COMMA)


def _closed_ends(pen: Pen, node: ClosedEnds) -> Ink:
    ends = list(dict.fromkeys(node.args))
    return ink.bracketed(listed(pen.each(ends)), "[" if len(ends) > 1 else "{")


def _pieces(pen: Pen, node: Pieces) -> Ink:
    if not node.args:
        return Ink(r"\varnothing", "∅")
    return ink.joined(pen.each(node.args), ink.operator(r"\cup", "∪"), ink.SUM)


RULES: dict[type, Rule] = {
    cond.Relation: _relation,
    cond.Follows: lambda pen, node: ink.joined(pen.each(node.args), RELATED["~"]),
    Stated: lambda pen, node: ink.joined(pen.each(node.args[:2]), RELATED[node.args[2].name]),
    Dots: lambda pen, node: _DOTS,
    cond.InRange: _range,
    cond.AllOf: _all,
    cond.AnyOf: _any,
    cond.Indicator: _indicator,
    cond.Cases: _cases,
    **dict.fromkeys((Tuple, Ends), _tuple),
    ClosedEnds: _closed_ends,
    Pieces: _pieces,
}
