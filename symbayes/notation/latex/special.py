"""Special functions that books write as one letter."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.tree import Node

if TYPE_CHECKING:
    from symbayes.notation.latex.calls import Head


def function(head: Head) -> Node | None:
    word, span = head.word, head.span
    if word == "\\infty":
        return head.reader.scripted(tree.Name("inf", head.piece.span), head.piece.scripts)
    if word == "gamma" and head.sub and head.sub.flat() == "E":  # Euler's constant
        constant = tree.Unary("-", build.call("digamma", span, build.number(1, span)), span)
        return head.reader.scripted(
            tree.Group((constant,), span), tuple(s for s in head.piece.scripts if s.kind != "sub")
        )
    if word == "chi" and head.sub and head.bracket and not head.sup:
        return indicator(head)
    if word == "I":
        return _letter_i(head)
    if head.inside is None:
        return None
    count = len(head.inside.listed("items"))
    if word in ("psi", "Psi"):
        return _polygamma(head)
    if word == "phi" and not head.sub and not head.holds_no_factor:
        return head.finished(_normal_density(head.call("phi").arguments, head))
    if word == "B" and count == 2:
        return head.finished(head.call("B"))
    if word in ("gamma", "Gamma") and count == 2:
        share = head.call("lower_gamma" if word == "gamma" else "upper_gamma")
        return head.finished(tree.Group((build.times(build.call("Gamma", span, share.arguments[0]), share),), span))
    if head.sub and word in ("K", "T") and count == 1:
        arguments = (head.reader.read(head.sub), *head.call(word).arguments)
        name, arguments = ("besselk", arguments) if word == "K" else ("student_cdf", arguments[::-1])
        return head.finished(build.call(name, span, *arguments), "sub")
    return None


def _letter_i(head: Head) -> Node | None:
    """An indicator, a Bessel or incomplete beta function, or the identity matrix."""
    sub = head.sub
    is_set = sub is not None and (sub.kind != "run" or sub.parts[0].nucleus.kind == "fence") and sub.kind != "sum"
    if is_set or head.bracket and not sub:
        return indicator(head)
    is_matrix = head.font == "bold" or not head.bracket
    if sub and is_matrix:
        identity = build.call("Identity", head.piece.span, head.reader.read(sub))
        return head.reader.scripted(identity, tuple(script for script in head.piece.scripts if script.kind != "sub"))
    if sub is None:
        return None
    arguments = head.call("I").arguments
    name = "besseli" if len(arguments) == 1 else "incomplete_beta"
    return head.finished(build.call(name, head.span, head.reader.read(sub), *arguments), "sub")


def indicator(head: Head) -> Node:
    """`\\mathbf{1}\\{x > 0\\}`, `I_{\\{x > 0\\}}` and `I_{[0, \\theta]}(x)`."""
    reader, sub = head.reader, head.sub
    fence = sub.parts[0].nucleus if sub and sub.sole_piece() and not sub.parts[0].scripts else None
    event = fence.inside if fence and fence.kind == "fence" else sub
    if event and event.kind in ("comparison", "both", "either"):
        head.bracket, conditions = None, [reader.read(event)]
    elif sub and head.inside:
        conditions = [reader.membership(reader.read(head.inside), sub)]
    elif head.holds_no_factor and head.inside:
        conditions = list(reader.items(head.inside))
    else:
        cause = "an indicator needs a condition, as in I(x > 0); information is written with the query fisher"
        raise InputError(cause, span=head.span)
    return head.finished(build.call("I", head.span, build.joined("and", conditions)), "sub")


def _polygamma(head: Head) -> Node:
    raised = head.sup.flat() if head.sup else ""
    in_brackets = raised.startswith("(")
    orders = [text for text in (head.marks, head.sub and head.sub.flat(), in_brackets and raised.strip("()")) if text]
    name = {"": "digamma", "0": "digamma", "1": "trigamma", "'": "trigamma"}.get("".join(orders))
    if name is None:
        raise InputError("of the polygamma functions, only \\psi and \\psi' can be read", span=head.piece.span)
    return head.finished(head.call(name), "sub", "marks", *["sup"] * in_brackets)


def _normal_density(arguments: tuple[Node, ...], head: Head) -> Node:
    span, two = head.span, build.number(2, head.span)
    square = build.power(tree.Group(arguments, span), two)
    top = build.call("exp", span, build.over(tree.Unary("-", square, span), two, span))
    return build.over(top, build.call("sqrt", span, build.times(two, tree.Name("pi", span))), span)
