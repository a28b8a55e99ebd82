"""Dots and sets: `x_1, \\ldots, x_n`, `y = 0, 1, \\ldots, n` and `x \\in (0, 1]`."""

from collections.abc import Sequence

from symbayes.errors import InputError, Span
from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.tree import Node
from symbayes.notation.vocabulary import Vocabulary

DOTS = "..."


def is_dots(node: Node) -> bool:
    return isinstance(node, tree.Name) and node.name == DOTS


def find_dots(nodes: Sequence[Node]) -> int | None:
    return next((k for k, node in enumerate(nodes) if is_dots(node)), None)


def unreadable_dots(span: Span) -> InputError:
    return InputError("cannot tell what these dots leave out: they must run over a whole sample, or in ones", span=span)


def over_sample(nodes: Sequence[Node], at: int, vocabulary: Vocabulary) -> tuple[int, Node]:
    """Where the run with dots at `at` starts, and its general member; it ends just after the dots."""
    for count in range(1, min(at, 4) + 1 if at + 1 < len(nodes) else 0):
        members = [_general(nodes[at - count + k], str(k + 1), vocabulary) for k in range(count)]
        members.append(_general(nodes[at + 1], None, vocabulary))
        if len(set(map(tree.form, members))) == 1 and tree.form(members[-1]) != tree.form(nodes[at + 1]):
            return at - count, members[0]._replace(span=build.across(members[0].span, members[-1].span))
    raise unreadable_dots(nodes[at].span)


def _general(member: Node, index: str | None, vocabulary: Vocabulary) -> Node:
    """With the entry at that index, or else the last, replaced by its whole sample or vector."""

    def whole(node: Node) -> Node | None:
        if not (isinstance(node, tree.Call) and node.square and len(node.arguments) == 1):
            return None
        place = node.arguments[0]
        if node.name in vocabulary.samples:
            fits = build.atom_text(place) == (index or vocabulary.samples[node.name])
        else:  # a vector's size is not known here
            fits = node.name in vocabulary.vectors and (
                build.atom_text(place) == index if index else isinstance(place, tree.Name)
            )
        return tree.Name(node.name, node.span) if fits else None

    return tree.rewritten(member, whole)


def listed(nodes: list[Node], vocabulary: Vocabulary, as_conditions: bool = False) -> tuple[Node, ...]:
    """Comma-separated items, with each run of dots and each `y = 0, 1, 2` made one."""
    done: list[Node] = []
    k = 0
    while k < len(nodes):
        node, end = nodes[k], k + 1
        if isinstance(node, tree.Compare) and node.operators == ("=",):
            end = next((j for j in range(k + 1, len(nodes)) if is_condition(nodes[j])), len(nodes))
            values = [node.operands[1], *nodes[k + 1 : end]]
            counted = all(build.integer(value) is not None for value in values)
            dotted = find_dots(values) is not None and not any(_is_member(value) for value in values)
            if len(values) > 1 and (dotted or counted or as_conditions):
                node = among(node.operands[0], values)
            else:
                end = k + 1
        elif is_dots(node):
            near = [*done[-4:], *nodes[k : k + 2]]
            start, node = over_sample(near, len(done[-4:]), vocabulary)
            del done[len(done) - len(done[-4:]) + start :]
            end = k + 2
        done.append(node)
        k = end
    return tuple(done)


def is_condition(node: Node) -> bool:
    return isinstance(node, tree.Compare) or isinstance(node, tree.Binary) and node.operator in ("in", "and", "or")


def _is_member(node: Node) -> bool:
    return isinstance(node, tree.Call) and node.square


def among(value: Node, members: Sequence[Node]) -> Node:
    span = build.across(value.span, members[-1].span)
    at = find_dots(members)
    if at is None:
        return tree.Binary("in", value, tree.Listing(tuple(members), span), span)
    leading, trailing = members[:at], members[at + 1 :]
    if find_dots(trailing) is not None or not (leading or trailing) or not (in_ones(leading) and in_ones(trailing)):
        raise unreadable_dots(members[at].span)
    endless = tree.Name("inf", span)
    lower, upper = leading[0] if leading else tree.Unary("-", endless, span), trailing[-1] if trailing else endless
    return tree.Binary("in", value, tree.Binary("..", lower, upper, span), span)


def in_ones(members: Sequence[Node]) -> bool:
    parts = [_with_offset(member) for member in members]
    return all(part == (parts[0][0], parts[0][1] + k) for k, part in enumerate(parts))


def _with_offset(node: Node) -> tuple[frozenset[object], int]:
    terms = zip(("+", *node.operators), node.terms, strict=True) if isinstance(node, tree.Sum) else [("+", node)]
    others, offset = set(), 0
    for sign, term in terms:
        if (whole := build.integer(term)) is None:
            others.add((sign, tree.form(term)))
        else:
            offset += whole if sign == "+" else -whole
    return frozenset(others), offset


def between(value: Node, ends: Sequence[Node], brackets: str) -> Node:
    """An infinite end says nothing, unless both are."""
    signs = tuple("<" if bracket in "()" else "<=" for bracket in brackets)
    span = build.across(value.span, ends[1].span)
    if build.atom_text(ends[1]) == "inf" and not _is_minus_infinity(ends[0]):
        return tree.Compare((value, ends[0]), (signs[0].replace("<", ">"),), span)
    if _is_minus_infinity(ends[0]) and build.atom_text(ends[1]) != "inf":
        return tree.Compare((value, ends[1]), signs[1:], span)
    return tree.Compare((ends[0], value, ends[1]), signs, span)


def _is_minus_infinity(node: Node) -> bool:
    return isinstance(node, tree.Unary) and build.atom_text(node.operand) == "inf"
