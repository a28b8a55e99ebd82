"""Sums, products and extremes over an index: what each runs over, and which factors it covers."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from symbayes.errors import InputError, LimitExceeded
from symbayes.notation import tree
from symbayes.notation.latex import build, sequences
from symbayes.notation.latex.build import Factor
from symbayes.notation.latex.layout import Box, limits_in
from symbayes.notation.latex.probability import DENSITIES
from symbayes.notation.latex.tokens import MAX_TOKENS
from symbayes.notation.tree import Node

if TYPE_CHECKING:
    from symbayes.notation.latex.meaning import Reader
    from symbayes.notation.latex.products import Run

MAX_TERMS = 50


def operator(reader: Reader, piece: Box, run: Run) -> list[Factor] | None:
    """If the piece runs over an index, it with what it reaches, and then any factors that it does not reach."""
    nucleus = piece.nucleus
    word = nucleus.text if nucleus.kind == "WORD" else ""
    if nucleus.text in ("Sigma", "Pi") and (_has_index_range(piece) or _stands_before_member(reader, piece, run)):
        word = "\\sum" if nucleus.text == "Sigma" else "\\prod"
    over_index = word in ("min", "max") and any(script.kind == "sub" for script in piece.scripts)
    if word in ("\\sum", "\\prod") or over_index:
        return _series(reader, word.lstrip("\\"), piece, run)
    if nucleus.kind == "fence" and nucleus.text in ("{}", "()") and _has_index_range(piece):
        return [Factor(" ", _whole_sample(reader, piece))]
    return None


def _has_index_range(piece: Box) -> bool:
    return any(script.kind == "sub" and script.inside.kind == "comparison" for script in piece.scripts)


def _stands_before_member(reader: Reader, piece: Box, run: Run) -> bool:
    """`\\Sigma x_i`, where the model has no such name."""
    is_free = not any(name.startswith(piece.nucleus.text) for name in reader.vocabulary.names)
    return is_free and bool(run) and run[0].nucleus.text in reader.vocabulary.samples and bool(run[0].scripts)


def _series(reader: Reader, name: str, piece: Box, run: Run) -> list[Factor]:
    if name in ("sum", "prod") and (picked := _picked_series(reader, name, piece, run)):
        return picked
    index, ends = index_and_ends(reader, piece)
    outer = reader.indices
    reader.indices = outer | {index.name} if index else outer
    found = reader.factors_after(piece, run)
    reader.indices = outer
    index = index or _implied_index(reader, found)
    reach = max((k + 1 for k, factor in enumerate(found) if _varies(reader, factor.node, index)), default=len(found))
    if name == "prod":
        reach = reach if _is_of_another_law(reader, found, reach) else _reach_of_product(found, reach, ends)
    body = reader.multiplied(found[:reach])
    span = build.across(piece.span, body.span)
    if _runs_over_sample(reader, body, index, ends):
        node: Node = build.call(name, span, body)
    elif index and name in ("sum", "prod") and (terms := _numbered_terms(reader, body, index, ends)):
        join, sign = (tree.Sum, "+") if name == "sum" else (tree.Product, "*")
        node = tree.Group((join(terms, (sign,) * (len(terms) - 1), span),), span)
    elif index is None or name in ("min", "max"):
        raise InputError("cannot tell what this runs over: give it limits, as in _{i=1}^n, over a sample", span=span)
    else:
        node = build.call(name, span, body, index, *(ends or _implied_ends(reader, body, index)))
    return [Factor(" ", node), *found[reach:]]


def _picked_series(reader: Reader, name: str, piece: Box, run: Run) -> list[Factor] | None:
    """Over the members that meet a condition, as in `_{i: z_i = k}` and `_{j \\ne i}`, or over two indices."""
    lower, upper = limits_in(piece.scripts)
    if lower is None or upper is not None:
        return None
    letters, conditions = _letters_and_conditions(list(map(reader.read, lower.listed("items"))))
    if not letters or len(letters) == 1 and not conditions:
        return None
    outer, reader.indices = reader.indices, reader.indices | {letter.name for letter in letters}
    found = reader.factors_after(piece, run)
    reader.indices = outer
    varying = (k + 1 for k, factor in enumerate(found) if any(_varies(reader, factor.node, at) for at in letters))
    reach = max(varying, default=len(found))
    reach = _reach_of_product(found, reach, ()) if name == "prod" else reach
    node = reader.multiplied(found[:reach])
    span = build.across(piece.span, node.span)
    if not any(_members(reader, part) for part in (node, *conditions)):
        raise InputError("cannot read these limits: write them as in _{i=1}^n", span=piece.span)
    for weight in (build.call("I", span, condition) for condition in conditions):
        node = (build.times if name == "sum" else build.power)(tree.Group((node,), span), weight)
    for letter in letters:
        node = build.call(name, span, node, letter)
    return [Factor(" ", node), *found[reach:]]


def _letters_and_conditions(items: list[Node]) -> tuple[list[tree.Name], list[Node]]:
    letters: list[tree.Name] = []
    for position, item in enumerate(items):
        match item:
            case tree.Name():
                letters.append(item)
            case tree.Compare((tree.Binary(":", tree.Name() as letter, left), right)):
                return [*letters, letter], [item._replace(operands=(left, right)), *items[position + 1 :]]
            case tree.Compare((tree.Call(_, (tree.Name() as letter,), square=True), _), ("=",)) if len(items) == 1:
                return [letter], items
            case tree.Compare((tree.Name() as letter, _), ("<" | "<=" | ">" | "!=",)) if len(items) == 1:
                return [letter], items
            case _:
                return [], []
    return letters, []


def index_and_ends(reader: Reader, piece: Box) -> tuple[tree.Name | None, tuple[Node, ...]]:
    lower, upper = (box and reader.read(box) for box in limits_in(piece.scripts))
    match lower, upper:
        case (None, None) | (tree.Name(), None):
            return lower, ()  # type: ignore[return-value]
        case tree.Compare((tree.Name() as index, first), ("=",)), last if last:
            return index, (first, last)
        case tree.Compare((first, tree.Name() as index, last), ("<=", "<=")), None:
            return index, (first, last)
        case tree.Compare((tree.Name() as index, first), (">=",)), None:
            return index, (first, tree.Name("inf", piece.span))
        case tree.Binary("in", tree.Name() as index, tree.Binary("..", first, last)), None:
            return index, (first, last)
        case tree.Binary("in", tree.Name() as index, tree.Listing(values)), None if sequences.in_ones(values):
            return index, (values[0], values[-1])
        case tree.Number() as first, last if last:
            return None, (first, last)
        case tree.Name() as index, last if last:
            return index, (build.number(1, piece.span), last)
    raise InputError("cannot read these limits: write them as in _{i=1}^n", span=piece.span)


def _members(reader: Reader, node: Node) -> list[tree.Call]:
    owners = (*reader.vocabulary.samples, *reader.vocabulary.vectors)
    return [part for part in build.loose(node) if isinstance(part, tree.Call) and part.square and part.name in owners]


def _implied_index(reader: Reader, found: list[Factor]) -> tree.Name | None:
    places = [place for factor in found for member in _members(reader, factor.node) for place in member.arguments]
    sizes = reader.vocabulary.samples.values()
    names = [place for place in places if isinstance(place, tree.Name) and place.name not in (*reader.indices, *sizes)]
    return names[0] if len({name.name for name in names}) == 1 else None


def _numbered_terms(reader: Reader, body: Node, index: tree.Name, ends: tuple[Node, ...]) -> tuple[Node, ...]:
    """`\\sum_{j=1}^3 a_j`, where the model has `a1`, `a2` and `a3`, term by term."""
    first, last = map(build.integer, ends) if ends else (None, None)
    names = reader.vocabulary.names

    def at(k: int, node: Node) -> Node | None:
        is_indexed = (
            isinstance(node, tree.Call) and node.square and list(map(build.atom_text, node.arguments)) == [index.name]
        )
        if is_indexed and f"{node[0]}{k}" in names:
            return tree.Name(f"{node[0]}{k}", node.span)
        return build.number(k, node.span) if isinstance(node, tree.Name) and node.name == index.name else None

    if first is None or last is None or not 0 < last - first < MAX_TERMS:
        return ()
    if not any(isinstance(part, tree.Call) and at(first, part) for part in tree.walk(body)):
        return ()
    if any(isinstance(part, tree.Call) and part.name in build.AGGREGATES for part in tree.walk(body)):
        return ()  # it might bind the same index
    terms = tuple(tree.rewritten(body, partial(at, k)) for k in range(first, last + 1))
    if sum(1 for term in terms for _ in tree.walk(term)) > MAX_TOKENS:
        raise LimitExceeded(f"written out, this is past the limit of {MAX_TOKENS} tokens", span=body.span)
    return terms


def _implied_ends(reader: Reader, body: Node, index: tree.Name) -> tuple[Node, ...]:
    """An index with no limits runs over the sample that it indexes."""
    samples = reader.vocabulary.samples
    members = _members(reader, body)
    for member in members if all(_is_simple(reader, member) for member in members) else ():
        if (size := samples.get(member.name)) and build.atom_text(member.arguments[0]) == index.name:
            return build.number(1, index.span), (tree.Number if size.isdigit() else tree.Name)(size, index.span)
    return ()


def _is_simple(reader: Reader, member: tree.Call) -> bool:
    return len(member.arguments) == 1 and member.name not in reader.vocabulary.chains


def _varies(reader: Reader, node: Node, index: tree.Name | None) -> bool:
    return build.mentions(node, index.name) if index else build.has_sample(node, reader.vocabulary)


def _reach_of_product(found: list[Factor], reach: int, ends: tuple[Node, ...]) -> int:
    """Factors free of the index belong to a product that they touch, unless they are plainly of the whole sample."""
    if reach == len(found):
        return reach
    trailing = found[reach:]
    if _is_of_whole(trailing[0].node) or reach == 1 and _is_closed_off(found[0].node):
        return reach
    size = (build.atom_text(ends[1]) if ends else None) or "n"
    if any(
        factor.operator != " " or _is_of_whole(factor.node) or build.mentions(factor.node, size) for factor in trailing
    ):
        cause = "cannot tell whether the product covers this: put brackets round what it does"
        raise InputError(cause, span=trailing[0].node.span)
    return len(found)


def _is_of_another_law(reader: Reader, found: list[Factor], reach: int) -> bool:
    """Whether a `\\cdot` is followed by a name that the law of the members does not have, as a prior's would be."""
    uses = reader.vocabulary.uses
    samples = [
        member.name for factor in found[:reach] for member in _members(reader, factor.node) if member.name in uses
    ]
    if reach == len(found) or found[reach].operator != "*" or not samples:
        return False
    names = {part.name for factor in found[reach:] for part in tree.walk(factor.node) if isinstance(part, tree.Name)}
    own = {name for sample in samples for name in uses[sample]}
    others = {name for variable, used in uses.items() if variable in own for name in used}
    return bool(names & others - own - {*reader.vocabulary.definitions})


def _is_closed_off(node: Node) -> bool:
    """A member's density, or brackets that serve only to show what the product covers."""
    is_needless = isinstance(node, tree.Group) and not isinstance(node.items[0], tree.Sum)
    return is_needless or isinstance(node, tree.Call) and node.name in ("p", "f")


def _is_of_whole(node: Node) -> bool:
    """Whether it holds a density or a statistic, which nobody repeats for each member."""
    calls = (part for part in tree.walk(node) if isinstance(part, tree.Call))
    return any(build.is_aggregate(call) or call.name in DENSITIES for call in calls)


def _runs_over_sample(reader: Reader, body: Node, index: tree.Name | None, ends: tuple[Node, ...]) -> bool:
    samples = reader.vocabulary.samples
    members = [member for member in _members(reader, body) if member.name in samples]
    whole = [part.name for part in build.loose(body) if isinstance(part, tree.Name) and part.name in samples]
    if index is None:
        sizes = {samples[name] for name in whole} if not members else set()
    else:
        uses = sum(isinstance(part, tree.Name) and part.name == index.name for part in build.loose(body))
        at_index = (_is_simple(reader, m) and build.atom_text(m.arguments[0]) == index.name for m in members)
        regular = uses == len(members) and all(at_index)
        sizes = {samples[member.name] for member in members} if regular and not whole else set()
    return len(sizes) == 1 and (not ends or list(map(build.atom_text, ends)) == ["1", *sizes])


def _whole_sample(reader: Reader, piece: Box) -> Node:
    """`\\{x_i\\}_{i=1}^n`."""
    member = reader.read(piece.nucleus.inside)
    if (
        isinstance(member, tree.Call)
        and member.square
        and _runs_over_sample(reader, member, *index_and_ends(reader, piece))
    ):
        return tree.Name(member.name, piece.span)
    raise InputError("cannot read these limits: they must run over a whole sample", span=piece.span)
