"""Factors side by side: which are functions, and how far each function, sum or derivative reaches."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from symbayes.errors import InputError, Span
from symbayes.notation import tree
from symbayes.notation.latex import build, calculus, calls, letters, sequences, sums
from symbayes.notation.latex.build import Factor
from symbayes.notation.latex.layout import Box
from symbayes.notation.tree import Node

if TYPE_CHECKING:
    from symbayes.notation.latex.meaning import Reader

Run = deque[Box]


def product(reader: Reader, run: Run) -> Node:
    return multiplied(reader, factors(reader, run))


def factors(reader: Reader, run: Run) -> list[Factor]:
    found: list[Factor] = []
    while run:
        operator = run.popleft().text if run[0].kind == "OPERATOR" else " "
        sign = run.popleft() if run[0].kind == "SIGN" else None
        first, *more = next_factors(reader, run)
        node = first.node
        if operator == "/" and found and not isinstance(found[-1].node, tree.Number):
            node = _with_the_rest_below(reader, node, run)
        if sign and sign.text == "-":
            node = tree.Unary("-", node, build.across(sign.span, node.span))
        found += [Factor(operator, node), *more]
    return found


def factors_after(reader: Reader, piece: Box, run: Run) -> list[Factor]:
    """All that the operator `piece` might reach."""
    if not run or run[0].kind == "OPERATOR":
        raise InputError("what this applies to should follow it; a sign there needs brackets", span=piece.span)
    return reader.factors(run)


def _with_the_rest_below(reader: Reader, first: Node, run: Run) -> Node:
    """`x^2/2\\sigma^2`: a number and the letters that touch it, up to the end of the term, are all below the line."""
    touching = all(piece.nucleus.kind == "LETTER" and not piece.spaced for piece in run)
    if not (isinstance(first, tree.Number) and run and touching):
        return first
    below = multiplied(reader, [Factor(" ", first), *factors(reader, run)])
    return tree.Group((below,), below.span)


def next_factors(reader: Reader, run: Run) -> list[Factor]:
    """One factor; after a sum or a product, also those that it does not reach."""
    if (phrase := _phrase(reader, run)) is not None:
        return [Factor(" ", phrase)]
    piece = run.popleft()
    if (reached := sums.operator(reader, piece, run)) is not None:
        return reached
    return [Factor(" ", calculus.operator(reader, piece, run) or _factor(reader, piece, run))]


def _phrase(reader: Reader, run: Run) -> Node | None:
    for marks, name in reader.phrases.items():
        if len(marks) <= len(run) and all(run[k].flat() == mark for k, mark in enumerate(marks)):
            taken = [run.popleft() for _ in marks]
            return tree.Name(name, build.across(taken[0].span, taken[-1].span))
    return None


def _factor(reader: Reader, piece: Box, run: Run) -> Node:
    letter = letters.letter_of(piece)
    known = letters.known(reader, piece, letter) if letter else None
    if (applied := calls.application(reader, piece, known, run)) is not None:
        return applied
    if letter is None or known is None and "bar" in letter.spelling.accents and piece.nucleus.inside.parts[0].scripts:
        return reader.scripted(reader.nucleus(piece.nucleus), piece.scripts)
    return reader.scripted(*(known or letters.unknown(piece, letter)))


def multiplied(reader: Reader, found: list[Factor]) -> Node:
    found = with_numbers_whole(found)
    while len(found) > 1 and (at := sequences.find_dots([factor.node for factor in found])) is not None:
        start, member = sequences.over_sample([factor.node for factor in found], at, reader.vocabulary)
        if any(factor.operator == "/" for factor in found[start : at + 2]):
            raise sequences.unreadable_dots(found[at].node.span)
        found[start : at + 2] = [Factor(found[start].operator, build.call("prod", member.span, member))]
    if len(found) > 1 and not (reader.vocabulary.vectors or reader.vocabulary.matrices):
        found = _with_inner_products(_with_binomials(found, reader.columns), reader)
    if len(found) == 1:
        return found[0].node
    for left, right in zip(found, found[1:], strict=False):
        if right.operator == " ":
            _refuse_ambiguity(left, right.node)
    operators = tuple(factor.operator.replace(" ", "*") for factor in found[1:])
    return tree.Product(
        tuple(factor.node for factor in found), operators, build.across(found[0].node.span, found[-1].node.span)
    )


def _with_binomials(found: list[Factor], columns: set[Span]) -> list[Factor]:
    """In a model of numbers alone, a column of two that multiplies something is a binomial coefficient."""
    for position, (operator, node) in enumerate(found):
        column = tree.unbracketed(node)
        if isinstance(column, tree.Listing) and len(column.items) == 2 and column.span in columns:
            found[position] = Factor(operator, build.call("binomial", node.span, *column.items))
    return found


def _with_inner_products(found: list[Factor], reader: Reader) -> list[Factor]:
    """`x^\\top x`, of a sample."""
    for position, ((operator, left), (between, right)) in enumerate(zip(found, found[1:], strict=False)):
        is_row = isinstance(left, tree.Unary) and left.operator == "'" and between != "/"
        if is_row and all(build.is_list_of_numbers(side, reader.vocabulary) for side in (left, right)):
            total = Factor(operator, build.inner_product(tree.children(left)[0], right, reader.vocabulary))
            return [*found[:position], total, *_with_inner_products(found[position + 2 :], reader)]
    return found


def with_numbers_whole(found: list[Factor]) -> list[Factor]:
    """`1.2 \\times 10^{-5}` is one number, whose digits matter to `≈`."""
    match found:
        case [
            Factor(" ", tree.Number(digits) as first),
            Factor("*", tree.Binary("^", tree.Number("10"), exponent)),
            *rest,
        ]:
            if (whole := build.integer(exponent)) is not None:
                return [Factor(" ", tree.Number(f"{digits}e{whole}", build.across(first.span, exponent.span))), *rest]
    return found


def _refuse_ambiguity(left: Factor, right: Node) -> None:
    span = build.across(left.node.span, right.span)
    if left.operator == "/":
        raise InputError("this has two readings, as in a/(b c) or (a/b) c: use \\frac or brackets", span=span)
    if isinstance(left.node, tree.Number):
        leading = right.left if isinstance(right, tree.Binary) else right
        if isinstance(leading, tree.Number):
            raise InputError("two numbers stand side by side: join them, or put \\cdot between them", span=span)
        if isinstance(right, tree.Product) and all(isinstance(part, tree.Number) for part in right.factors):
            raise InputError("this may be a mixed number or a product: put + or \\cdot before the fraction", span=span)
