"""Members of samples and vectors: `x[1]`, `y[i, j]`, `y[1..t]` and `z[-i]`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import Expr, Integer, S, Symbol, Tuple

from symbayes.algebra.conditions import InRange
from symbayes.algebra.nodes import EACH, At, Element, Index, by_name, element, index, symbols_of
from symbayes.algebra.queries import Ends, Others, Quoted, Slice
from symbayes.algebra.samples import ends_of, loose_elements, plate_of, reindexed
from symbayes.algebra.written import plain
from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.reading.lines import names_in

if TYPE_CHECKING:
    from symbayes.problem.reading.expressions import ScopeLowering
    from symbayes.problem.reading.scope import Scope


def indexed(node: tree.Index, lowering: ScopeLowering) -> Expr:
    apart = f"{getattr(node.base, 'name', '')}[{getattr(node.indices[0], 'text', '')}]"
    if apart in lowering.scope.declarations:
        lowering.used.add(apart)
        return lowering.variable(apart)
    written = lowering.lower(node.base)
    base, index = plain(written), node.indices[0]
    if isinstance(base, Element) and (isinstance(node.base, tree.Name) or not base.is_Matrix):
        return _member(base, node, lowering)
    if base.is_Matrix:
        from symbayes.algebra.matrices import functions

        return functions.indexed(written, [plain(lowering.scalar(place)) for place in node.indices])
    if (general := loose_elements(base)) and len(node.indices) == 1 and isinstance(node.base, tree.Name):
        return reindexed(written, {EACH: _member(min(general, key=by_name), node, lowering).indices[0]})
    if not isinstance(base, Ends | Tuple) or len(node.indices) > 1:
        query = "; the queries are E[...], Var[...] and SD[...]" if lowering.asking else ""
        raise InputError(f"only a sample or a vector can be indexed, and {{}} is neither{query}", written)
    position = lowering.value(lowering.scalar(index))
    _refuse_position_outside(position, S.One, Integer(len(base.args)), index)
    if not position.is_Integer:
        raise InputError("which end this is depends on {}, which needs a given value", position, span=index.span)
    return base.args[position - 1]


def _member(sample: Element, node: tree.Index, lowering: ScopeLowering) -> Expr:
    scope, name = lowering.scope, sample.name
    count = len(scope.axes.get(name, "i"))
    if len(node.indices) != count:
        entry = "; for an entry of one member write x[1][2]" if len(node.indices) > count else ""
        raise InputError(
            f"{name} takes {('one index', 'two indices', 'three indices')[count - 1]}{entry}", span=node.span
        )
    place = node.indices[0]
    if ends := slice_ends(place):
        if count > 1:
            raise InputError("only a sample with one index can be sliced", span=node.span)
        return _slice(sample, ends, lowering)
    is_unbound = count == 1 and isinstance(place, tree.Name) and place.name not in lowering.local
    is_over_all = lowering.is_in_sum and not any(isinstance(at, Index) for at in lowering.local.values())
    if is_unbound and (is_over_all or lowering.asking is None) and lowering.is_index_letter(place):
        return sample
    return _member_at(sample, node.indices, lowering)


def _member_at(sample: Element, places: Sequence[Node], lowering: ScopeLowering) -> Symbol:
    scope, is_chain = lowering.scope, lowering.scope.is_chain(sample.name)
    member = sample.at(*(plain(lowering.scalar(place)) for place in places))
    if isinstance(member, At) and not is_chain and not any(map(scope.is_random, names_in(*places))):
        known = sample.at(*map(lowering.value, member.indices))
        member = known if known.is_numbered else member
    for at, plate, node in zip(
        member.indices, plates_in_order(sample.name, member.indices, lowering), places, strict=True
    ):
        _refuse_position_outside(
            lowering.value(at), _earliest(sample.name, scope), lowering.value(ends_of(plate)[1]), node
        )
    return member


def _earliest(name: str, scope: Scope) -> Expr:
    """A chain has members before its range, which are declared apart or are constants."""
    return S.Zero if scope.is_chain(name) or f"{name}[0]" in scope.declarations else S.One


def _slice(sample: Element, ends: tuple[Node, Node], lowering: ScopeLowering) -> Expr:
    first, last = (plain(lowering.scalar(end)) for end in ends)
    low, high, size = map(lowering.value, (first, last, lowering.size_of(sample)))
    _refuse_position_outside(high, S.Zero, size, ends[1])
    _refuse_position_outside(low, _earliest(sample.name, lowering.scope), S.Infinity, ends[0])
    if (gap := low - high).is_Number and gap > 1:
        raise InputError("this part runs backwards: write its first position first", span=ends[0].span)
    return Slice(Quoted(sample), first, last)


def all_but_one(node: Node, lowering: ScopeLowering) -> Others | None:
    """`z[-i]`, as a condition."""
    match node:
        case tree.Call(name, (tree.Unary("-", first), *others), (), True) if name in lowering.scope.axes:
            member = lowering.lower(node._replace(arguments=(first, *others)))
            return Others(Quoted(member))
    return None


def _refuse_position_outside(position: Expr, first: Expr, last: Expr, node: Node) -> None:
    if position.is_Number and not (position.is_Integer and position >= first):
        raise InputError("an index is a whole number from 1, or the letter of `for i in 1..n`", span=node.span)
    if position.is_Integer and last.is_Integer and position > last:
        raise InputError(f"index out of range: there is no member {position}, but only {last}", span=node.span)


def slice_ends(node: Node) -> tuple[Node, Node] | None:
    return (node.left, node.right) if isinstance(node, tree.Binary) and node.operator == ".." else None


def plates_at(name: str, indices: Sequence[Expr], lowering: ScopeLowering) -> tuple[Expr, ...]:
    """The plates of a sample, with these as its indices; one whose end depends on another comes first."""
    plates = plates_in_order(name, indices, lowering)
    return tuple(sorted(plates, key=lambda plate: symbols_of(plate).isdisjoint(indices)))


def plates_in_order(name: str, indices: Sequence[Expr], lowering: ScopeLowering) -> list[Expr]:
    if not (axes := lowering.scope.axes.get(name)):
        return [plate_of(_running(indices[0]), S.One, lowering.size_of(element(name)))]
    at = {axis.letter: place for axis, place in zip(axes, indices, strict=True)}
    lasts = (plain(lowering.reading(axis.statement).binding(at).scalar(axis.last)) for axis in axes)
    return [
        plate_of(_running(place), S(axis.first), last) for axis, place, last in zip(axes, indices, lasts, strict=True)
    ]


def _running(place: Expr) -> Index:
    return place if isinstance(place, Index) else index("position")


def ranges_of(member: At, lowering: ScopeLowering) -> list[Expr]:
    """That each index of a member lies in its declared range."""
    plates = plates_in_order(member.owner, member.indices, lowering)
    return [InRange(place, *ends_of(plate)) for place, plate in zip(member.indices, plates, strict=True)]
