"""Sums, products, integrals and dots, where no model says what they run over or how far they reach."""

from __future__ import annotations

import re
from collections import deque
from typing import NamedTuple

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.latex import build, sequences, sums
from symbayes.notation.latex.build import Factor
from symbayes.notation.latex.layout import Box
from symbayes.notation.latex.meaning import Reader
from symbayes.notation.latex.products import Run
from symbayes.notation.tree import Node
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.writing import plain_text

MAX_READINGS = 4
INDEX = marks.name("i")


class Series(NamedTuple):
    """A range that is only a set, as in `x \\in \\mathcal{X}`, has no ends.

    Over a subset, as in `j \\ne i`, it runs over all, and each term has the weight `among`.
    """

    kind: str
    variable: tree.Name | None
    ends: tuple[Node, ...]
    among: Node | None = None

    def over(self, body: Node) -> Node:
        if self.among:
            body = marks.product([self.among, body]) if self.kind == "sum" else build.power(body, self.among)
        return build.call(self.kind, body.span, body, self._index([body]), *self.ends)

    def reaches(self, found: list[Factor]) -> list[int]:
        index = self._index([factor.node for factor in found]).name
        varying = (k + 1 for k, factor in enumerate(found) if marks.has_free(factor.node, index))
        least = max(varying, default=1)
        if self.kind == "sum" or not found:
            return [least] if found else []
        most = next((k for k in range(least, len(found)) if _is_series(found[k].node)), len(found))
        touching = next((k for k in range(least, most) if found[k].operator in "*,"), most)
        return list(dict.fromkeys((touching, least, most, *range(least, most))))[:MAX_READINGS]

    def _index(self, nodes: list[Node]) -> tree.Name:
        members = (part for node in nodes for part in marks.parts(node) if marks.is_member(part))
        places = (place for member in members for place in member.arguments if isinstance(place, tree.Name))
        free = (place for place in places if any(marks.has_free(node, place.name) for node in nodes))
        return self.variable or next(free, INDEX)


def series(reader: Reader, kind: str, piece: Box) -> Series | None:
    below = next((script.inside for script in piece.scripts if script.kind == "sub"), None)
    if below and (found := re.fullmatch(r"([xyz]|theta)in[A-Z]\w*", below.flat())):
        return Series(kind, marks.name(found[1]), ())
    try:
        return Series(kind, *sums.index_and_ends(reader, piece))
    except InputError:
        return _over_a_subset(kind, below) if below else None


def _over_a_subset(kind: str, condition: Box) -> Series | None:
    found = re.fullmatch(r"([i-mnst])(:|in|!=|\|)(.+)", condition.flat())
    if found is None:
        return None
    index, rest = marks.name(found[1]), re.sub(rf"\{{_{found[1]}\}}", "", found[3])
    others = map(marks.name, sorted({*re.findall(r"(?<![a-z])[i-m](?![a-z])", rest)} - {index.name}))
    label = re.sub(r"\W", "", rest.replace("!=", "not").replace(">", "over").replace("<", "under"))
    name = f"{marks.AMONG}_{'not_' * (found[2] == '!=')}{label}"
    return Series(kind, index, (), build.call(name, condition.span, index, conditions=tuple(others)))


def reaches_of_function(found: list[Factor]) -> list[int]:
    """Of `\\log` with no bracket: first the letters that touch its argument, as in `\\log 2\\pi`."""
    stops = (k for k in range(1, len(found)) if found[k].operator == "*" or _is_function(found[k].node))
    most = next(stops, len(found))
    touching = next((k for k in range(1, most) if found[k].operator != " " or not _is_letter(found[k].node)), most)
    likeliest = touching if found and _is_letter(found[0].node) else 1
    return list(dict.fromkeys((likeliest, 1, most))) if found else []


def _is_letter(node: Node) -> bool:
    return isinstance(node, tree.Number) or not isinstance(node, tree.Group) and marks.variable_of(node) is not None


def _is_function(node: Node) -> bool:
    node = node.arguments[0] if marks.is_kind(node, marks.EITHER) else node
    return isinstance(node, tree.Call) and node.name in ("log", "sin", "cos", "integral", "sum")


def _is_series(node: Node) -> bool:
    return any(isinstance(part, tree.Call) and part.name == "prod" for part in marks.parts(node))


def with_sums_extended(whole: tree.Sum) -> Node:
    """In `\\sum_i a_i + b_i` the sum covers each following term that has its index."""
    for start, term in enumerate(whole.terms[:-1]):
        last = term.factors[-1] if isinstance(term, tree.Product) else term
        if not (isinstance(last, tree.Call) and last.name == "sum") or start and whole.operators[start - 1] == "-":
            continue
        index = str(last.arguments[1][0])
        end = max((k for k in range(start + 1, len(whole.terms)) if marks.has_free(whole.terms[k], index)), default=0)
        if end and last is term:
            body = tree.Sum(
                (last.arguments[0], *whole.terms[start + 1 : end + 1]), whole.operators[start:end], last.span
            )
            terms = (
                *whole.terms[:start],
                last._replace(arguments=(body, *last.arguments[1:])),
                *whole.terms[end + 1 :],
            )
            wider = tree.Sum(terms, whole.operators[:start] + whole.operators[end:], whole.span)
            return marks.either(f"reach {whole.span}", [wider if terms[1:] else terms[0], whole])
    return whole


def integral(reader: Reader, piece: Box, run: Run) -> tree.Call:
    """A range that is only a set's name is left open."""
    _, *scripts, integrand, differential = piece.parts
    limits = {script.kind: script.inside for script in scripts}
    variable = tree.unbracketed(reader.product(deque([differential])))
    if run and run[0].nucleus.text == "()" and integrand.kind != "nothing":
        raise InputError("cannot read an integral against a measure")
    body = reader.read(integrand) if integrand.kind != "nothing" else reader.product(run) if run else marks.number(1)
    if marks.variable_of(variable) is None:  # a substitution, as in d(2u)
        letter = next((name for name in "uvwzyxt" if name in marks.letters_in(variable)), None)
        if letter is None:
            raise InputError("cannot read this differential")
        body, variable = (
            marks.product([body, marks.call("derivative", variable, marks.name(letter))]),
            marks.name(letter),
        )
    ends: tuple[Node, ...] = ()
    if limits.keys() == {"sub", "sup"}:
        lower = reader.read(limits["sub"])
        ends = ((tree.as_assignment(lower) or (lower, lower))[1], reader.read(limits["sup"]))
    elif limits and limits.get("sub", piece).flat() == "R":
        ends = (tree.Unary("-", marks.name("inf"), piece.span), marks.name("inf"))
    elif limits and not re.fullmatch(r"(Theta|Omega|[XYZR]|[a-z]+)(\{.*\}|\+)?", limits.get("sub", piece).flat()):
        raise InputError("cannot read this range")
    return build.call("integral", piece.span, body, variable, *ends)


def without_dots(found: list[Factor], kind: str = "prod") -> list[Factor]:
    """`y_1 + \\dots + y_n` as a sum, and likewise a product."""
    at = sequences.find_dots([factor.node for factor in found])
    for count in range(1, min(at, 3) + 1) if at and at + 1 < len(found) else ():
        assert at is not None
        run = found[at - count : at + 2]
        if (general := _general(run[0].node, run[-1].node)) and not {"-", "/"} & {sign for sign, _ in run}:
            whole = marks.call(kind, general[0], INDEX, marks.number(1), general[1])
            return without_dots([*found[: at - count], Factor(run[0].operator, whole), *found[at + 2 :]], kind)
    return found


def with_whole_samples(nodes: list[Node]) -> tuple[Node, ...]:
    """`y_1, \\dots, y_n` as `y`, and `Y_1 = y_1, \\dots, Y_n = y_n` likewise."""
    at = sequences.find_dots(nodes)
    for count in range(1, min(at, 3) + 1) if at and at + 1 < len(nodes) else ():
        assert at is not None
        if general := _general(nodes[at - count], nodes[at + 1]):
            member = general[0].operands[-1] if isinstance(general[0], tree.Compare) else general[0]
            if marks.is_member(member):
                return with_whole_samples([*nodes[: at - count], marks.name(member.name), *nodes[at + 2 :]])
    return tuple(nodes)


def _general(first: Node, last: Node) -> tuple[Node, Node] | None:
    """The general term of a run from member 1, and the number of the last."""
    sizes: set[str] = set()

    def from_first(node: Node) -> Node | None:
        found = re.fullmatch(r"(\D+\d?)1(\D*)", node.name) if isinstance(node, tree.Name) else None
        return tree.Call(found[1] + found[2], (INDEX,), (), True, node.span) if found else None

    general = tree.rewritten(first, from_first)
    stems = {part.name for part in marks.parts(general) if marks.is_member(part)}

    def from_last(node: Node) -> Node | None:
        if marks.is_member(node) and node.name in stems:
            stem, size = node.name, plain_text(node.arguments[0])
        else:
            found = re.fullmatch(r"(.+?)(?:_([A-Za-z])|(\d+))", node.name) if isinstance(node, tree.Name) else None
            stem, size = (found[1], found[2] or found[3]) if found else ("", "")
        sizes.update([size] if stem in stems else [])
        return tree.Call(stem, (INDEX,), (), True, node.span) if stem in stems else None

    fits = tree.form(tree.rewritten(last, from_last)) == tree.form(general)
    if not fits or len(sizes) != 1 or not (size := min(sizes)).isalnum():
        return None
    return general, marks.number(int(size)) if size.isdigit() else marks.name(size)


def with_inner_products(found: list[Factor], samples: frozenset[str]) -> list[Factor]:
    """`y^\\top y`, where `y` has members; and `X^\\top y`, where `X` has the rows `x_i`."""

    def member(node: Node) -> Node | None:
        names = (node.name, node.name.replace("X", "x")) if isinstance(node, tree.Name) else ()
        return next((tree.Call(name, (INDEX,), (), True, node.span) for name in names if name in samples), None)

    for k, ((operator, left), (between, right)) in enumerate(zip(found, found[1:], strict=False)):
        if isinstance(left, tree.Unary) and left.operator == "'" and between != "/":
            sides = [tree.rewritten(side, member) for side in (left.operand, right)]
            if sides[0] != left.operand and sides[1] != right:
                readings = [marks.call("sum", marks.product(sides), INDEX), marks.product([left, right])]
                whole = Factor(operator, marks.either("inner products", readings))
                return [*found[:k], whole, *with_inner_products(found[k + 2 :], samples)]
    return found


def multinomial(total: Node, counts: tree.Name) -> Node:
    each = tree.Unary("!", tree.Call(counts.name, (INDEX,), (), True, counts.span), counts.span)
    return marks.product([tree.Unary("!", total, total.span), marks.call("prod", each, INDEX)], "/")


def as_binomial(node: Node) -> Node:
    """A column of two, in round brackets."""
    column = tree.unbracketed(node)
    is_pair = isinstance(column, tree.Listing) and len(column.items) == 2 and "n" in marks.letters_in(column.items[0])
    return build.call("binomial", node.span, *column[0]) if is_pair else node
