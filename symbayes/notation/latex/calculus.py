"""Integrals, derivatives, limits, evaluation bars and `arg max`."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from symbayes.errors import InputError, Span
from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.latex.layout import Box, limits_in
from symbayes.notation.latex.probability import DENSITIES
from symbayes.notation.tree import Node

if TYPE_CHECKING:
    from symbayes.notation.latex.meaning import Reader
    from symbayes.notation.latex.products import Run

MAX_ORDER = 10


def operator(reader: Reader, piece: Box, run: Run) -> Node | None:
    """If the piece is such an operator, it with what it reaches."""
    nucleus = piece.nucleus
    word = nucleus.text if nucleus.kind == "WORD" else ""
    if piece.kind == "integral":
        return _integral(reader, piece, run)
    if word == "lim":
        return _limit(reader, piece, run)
    if word in ("arg", "argmax", "argmin"):
        return _mode(reader, piece, run)
    if nucleus.text in ("[]", ".@") and reader.variable and _has_two_limits(piece):
        return _between_limits(reader, piece, reader.variable)
    if nucleus.kind == "fence" and nucleus.text == ".@":
        return _evaluated(reader, piece)
    if nucleus.kind == "fraction" and _is_derivative(reader, nucleus):
        return _derivative(reader, piece, run)
    return None


def _integral(reader: Reader, piece: Box, run: Run) -> Node:
    _, *scripts, integrand, differential = piece.parts
    lower, upper = limits_in(tuple(scripts))
    variable = tree.unbracketed(reader.product(deque([differential])))
    if integrand.kind != "nothing":
        body = reader.read(integrand)
    else:  # the differential comes first
        body = reader.product(run) if run and run[0].kind != "OPERATOR" else build.number(1, piece.span)
    if (
        run
        and run[0].nucleus.text == "()"
        and not any(tree.form(part) == tree.form(variable) for part in tree.walk(body))
    ):
        raise InputError("cannot read an integral against a measure: write its density", span=differential.span)
    span = build.across(piece.span, body.span)
    ends = (_value_of(reader, lower, variable), reader.read(upper)) if lower and upper else ()
    body, variable = _under_its_own_name(reader, body, variable)
    reader.variable = variable
    if ends:
        return build.call("integral", span, body, variable, *ends)
    if lower and lower.flat() == "R+":
        return build.call("integral", span, body, variable, build.number(0, span), tree.Name("inf", span))
    spaces = {"Theta", "X", "Y", "Omega"} - {*reader.vocabulary.names} | {*reader.vocabulary.random} & {"X", "Y"}
    if upper or lower and lower.flat() not in (*spaces, "R", differential.flat()):
        raise InputError("cannot read this range: give the integral both limits, or none", span=piece.span)
    endless = tree.Name("inf", span)
    whole_line = (tree.Unary("-", endless, span), endless) if lower and lower.flat() == "R" else ()
    return build.call("integral", span, body, variable, *whole_line)


def _under_its_own_name(reader: Reader, body: Node, variable: Node) -> tuple[Node, Node]:
    """In `\\int p(\\theta') d\\theta'` the mark only tells a random variable from its value outside the integral."""
    marked = build.atom_text(variable) or ""
    name = marked.removesuffix("_prime").removesuffix("_tilde").removesuffix("_star")
    if marked in reader.vocabulary.names or name not in reader.vocabulary.random or build.mentions(body, name):
        return body, variable

    def renamed(node: Node) -> Node | None:
        return tree.Name(name, node.span) if isinstance(node, tree.Name) and node.name == marked else None

    return tree.rewritten(body, renamed), tree.rewritten(variable, renamed)


def _value_of(reader: Reader, box: Box, variable: Node) -> Node:
    sides = tree.as_assignment(node := reader.read(box))
    return sides[1] if sides and tree.form(sides[0]) == tree.form(variable) else node


def _limit(reader: Reader, piece: Box, run: Run) -> Node:
    approach, upper = limits_in(piece.scripts)
    if (
        upper
        or approach is None
        or approach.kind != "comparison"
        or [mark.text for mark in approach.parts[1::2]] != ["to"]
    ):
        raise InputError("write a limit as \\lim_{n \\to \\infty}", span=piece.span)
    variable, _, point = approach.parts
    if point.flat() == "0+":  # a limit at 0 is taken from above
        point = point._replace(parts=(point.parts[0]._replace(parts=point.parts[0].parts[:1]),))
    body = reader.multiplied(reader.factors_after(piece, run))
    return build.call("limit", build.across(piece.span, body.span), body, reader.read(variable), reader.read(point))


def _mode(reader: Reader, piece: Box, run: Run) -> Node:
    """`\\arg\\max_\\theta p(\\theta \\mid y)`."""
    last = run.popleft() if piece.flat() == "arg" and run else piece
    variable, upper = limits_in(last.scripts)
    if last.nucleus.text in ("max", "argmax") and variable and not upper:
        body = reader.multiplied(reader.factors_after(piece, run))
        subject = tree.form((reader.read(variable),))
        if isinstance(body, tree.Call) and body.name in DENSITIES and tree.form(body.arguments) == subject:
            return body._replace(name="mode", span=build.across(piece.span, body.span))
        if isinstance(body, tree.Call) and body.name in ("p", "f") and tree.form(body.conditions) == subject:
            return build.call("mle", build.across(piece.span, body.span), *body.conditions, conditions=body.arguments)
    raise InputError("of all arg max and arg min, only a density's mode can be read: write the query", span=piece.span)


def _evaluated(reader: Reader, piece: Box) -> Node:
    lower, upper = limits_in(piece.scripts)
    sides = tree.as_assignment(reader.read(lower)) if lower and not upper else None
    if sides is None:
        raise InputError("write the point of an evaluation bar as in _{t = 0}, with no upper limit", span=piece.span)
    return build.call("limit", piece.span, reader.read(piece.nucleus.inside), *sides)


def _has_two_limits(piece: Box) -> bool:
    return sorted(script.kind for script in piece.scripts if script.kind != "MARK") == ["sub", "sup"]


def _between_limits(reader: Reader, piece: Box, variable: Node) -> Node:
    """`[F(u)]_a^b`, in the variable of the integral before it unless the lower limit names another."""
    lower, upper = (reader.read(box) for box in limits_in(piece.scripts) if box)
    variable, lower = tree.as_assignment(lower) or (variable, lower)
    upper, body = (tree.as_assignment(upper) or (variable, upper))[1], reader.read(piece.nucleus.inside)
    ends = tuple(build.call("limit", piece.span, body, variable, end) for end in (upper, lower))
    return tree.Group((tree.Sum(ends, ("-",), piece.span),), piece.span)


def _is_differential(reader: Reader, piece: Box) -> bool:
    sign = piece.nucleus
    return (
        sign.text == "\\partial"
        or sign[:2] == ("LETTER", "d")
        and not any(script.kind == "sub" for script in piece.scripts)
        and (bool(sign.font) or "d" not in reader.vocabulary.names)
    )


def _is_derivative(reader: Reader, fraction: Box) -> bool:
    top, bottom = fraction.parts[1:]
    if top.kind != "run" or bottom.kind != "run" or len(bottom.parts) < 2:
        return False
    bare = len(top.parts) == 1 and top.parts[0].nucleus.text == bottom.parts[0].nucleus.text == "d"
    return bare or _is_differential(reader, top.parts[0]) and _is_differential(reader, bottom.parts[0])


def _derivative(reader: Reader, piece: Box, run: Run) -> Node:
    (sign, *top), bottom = (list(part.parts) for part in piece.nucleus.parts[1:])
    lowered, raised = limits_in(sign.scripts)
    if lowered:
        raise InputError("cannot tell what the subscript means here", span=lowered.span)
    order = build.integer(reader.read(raised)) if raised else 1
    variables = _variables(reader, bottom, order or 0, piece.span)
    if top and top[0].kind != "OPERATOR":
        body = reader.product(deque(top))
        if build.atom_text(body) in reader.vocabulary.random and tree.form(body) not in map(tree.form, variables):
            cause = f"{build.atom_text(body)} is a variable of its own: write the formula that is to be differentiated"
            raise InputError(cause, span=body.span)
    elif top or piece.scripts:
        raise InputError("cannot read this derivative", span=piece.span)
    else:
        end = next((k for k, part in enumerate(run) if part[:2] == ("OPERATOR", "*")), len(run))
        body = reader.multiplied(reader.factors_after(piece, deque(run.popleft() for _ in range(end))))
    for variable in variables:
        body = build.call("derivative", build.across(piece.span, body.span), body, variable)
    return reader.scripted(body, piece.scripts)


def _variables(reader: Reader, bottom: list[Box], order: int, span: Span) -> list[Node]:
    """One for each differentiation. In a first derivative, `\\partial \\sigma^2` is by the square."""
    signs, pieces = bottom[::2], bottom[1::2]
    regular = len(signs) == len(pieces) and all(sign.flat() in ("d", "\\partial") for sign in signs)
    if regular and 0 < order <= MAX_ORDER and all(piece.kind == "piece" for piece in pieces):
        last = pieces[0].parts[-1]
        if len(pieces) == 1 and order > 1 and last.flat() == f"{{^{order}}}":
            pieces = [pieces[0]._replace(parts=pieces[0].parts[:-1])] * order
        if len(pieces) == order:
            return [tree.unbracketed(reader.product(deque([piece]))) for piece in pieces]
    raise InputError("cannot read this derivative: its order must be the same above and below", span=span)
