"""What an index may be: the ranges of labels and of a question's free letters, and the members that a line may use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import AtMost, InRange
from symbayes.algebra.nodes import At, Element, by_name, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Slice
from symbayes.algebra.samples import ends_of, has_indices, index_of
from symbayes.algebra.written import plain, rewritten
from symbayes.derive.context import Context
from symbayes.derive.engine import Engine
from symbayes.errors import InputError, SymbayesError
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.model import Model
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in, places_of
from symbayes.problem.reading.members import ranges_of, slice_ends
from symbayes.problem.reading.scope import Scope
from symbayes.problem.reading.sums import AGGREGATES


def with_free_positions(statement: Statement, scope: Scope, context: Context) -> Context:
    """A free letter in `theta[j]` or `w[k]` is assumed to lie in the range that it indexes.

    That any other index does, as in `theta[j + 1]`, is a condition on the answer.
    """
    if not (scope.axes or scope.arrays) or not ({"[", "$"} & {*statement.text} or scope.definitions):
        return context
    ranges: dict[Symbol, Expr] = {}
    others: list[Expr] = []
    evident: list[Expr] = []
    for member, letters, span in _spans_in(statement, scope):
        place = span.args[0]
        if place.is_symbol and place.name in letters:
            ranges.setdefault(place, span)
        elif isinstance(member, At) and (random := context.model.random_in(place)):
            others += _label_needs(span, random[0], context.model.law_of(random[0]))
        elif isinstance(member, At) and scope.is_random(member.owner) and not scope.is_chain(member.owner):
            is_open = symbols_of(context.data.put_in(place)) and not contains(place, (At, Element))
            others += [span] if is_open else []
            if place.is_Integer and context.model.is_indexed and span.args[2].is_symbol and not has_indices(span):
                evident.append(AtMost(place, span.args[2]))  # to ask for `theta[2]` is to say that there is one
    for span in _counted_labels(statement, scope, context.model):
        ranges.setdefault(span.args[0], span)
    known = context.facts().also(*ranges.values()) if others else None
    for span in others:
        if isinstance(span, InRange) and known and known.sign(span.args[0] - span.args[2]) == 1:
            advice = "for a further observation, declare a variable of its own"
            raise InputError(f"the index {{}} is outside its range, which ends at {{}}: {advice}", *span.args[::2])
    needs = [need for need in dict.fromkeys(others) if known and known.holds(need) is None]
    if not (assumed := (*ranges.values(), *dict.fromkeys(need for need in evident if need.left > 1), *needs)):
        return context
    model = context.model
    wider = context.remembered(assumed, lambda _: model.assuming(*assumed))
    context = Engine(wider, context.data, context.memory)
    context.provide(needs)
    return context


def _counted_labels(statement: Statement, scope: Scope, model: Model) -> Iterator[Expr]:
    """The free `k` of `I(z[i] = k)` has the range of the labels."""
    lowering, waiting = ScopeLowering(scope, statement.text), list(statement.items)
    labels = {name.name: v.law for name, v in model.variables.items() if v.plates and v.law.traits.space == "category"}
    while labels and waiting:
        waiting += tree.children(node := waiting.pop())
        match node:
            case tree.Call("I", (tree.Compare((tree.Call(name), tree.Name() as value), ("=",)),)) if name in labels:
                if lowering.is_index_letter(value):
                    yield InRange(symbol(value.name), *map(plain, labels[name].support[:2]))


def _spans_in(statement: Statement, scope: Scope) -> Iterator[tuple[Expr, set[str], Expr]]:
    """For each index of a question: its member, the free letters there, and that the index lies in its range."""
    lowering = ScopeLowering(scope, statement.text)
    reached = scope.reached_from(names_in(*statement.items))
    tops = [(node, set[str]()) for node in statement.items]
    tops += [(found.body, {*(found.parameters or ())}) for found in map(scope.definitions.get, reached) if found]
    tabled = {*names_in(*statement.ranges)} if statement.keyword == "derive" else set()
    for top, parameters in tops:
        for node, letters, bound in _indexings(top, set(), lowering):
            spans = []
            with suppress(SymbayesError):  # reported when the question is read
                member = plain(lowering.binding({letter: symbol(letter) for letter in letters}).lower(node))
                spans = _ranges(member, lowering)
            for span in spans:
                names = {name.name for name in symbols_of(span.args[0])}
                if span.args[0].is_symbol and names <= letters or names.isdisjoint(parameters | tabled | bound):
                    yield member, letters, span


def _indexings(node: Node, bound: set[str], lowering: ScopeLowering) -> Iterator[tuple[Node, set[str], set[str]]]:
    """Each member or entry outside a sum over all members, with the free letters among its indices, and the bound."""
    if isinstance(node, tree.Call) and node.name in (*AGGREGATES, "integral", "limit"):
        if len(node.arguments) == 1:
            return
        bound = bound | {*names_in(*node.arguments[1:2])}
    places = places_of(node, lowering.is_call)
    ends = [end for place in places for end in slice_ends(place) or (place,)]
    letters = {end.name for end in ends if isinstance(end, tree.Name) and lowering.is_index_letter(end)} - bound
    if places:
        yield node, letters, bound
    for child in tree.children(node):
        yield from _indexings(child, bound, lowering)


def _ranges(member: Expr, lowering: ScopeLowering) -> list[Expr]:
    if isinstance(member, Slice):
        return [InRange(end, S.One, lowering.size_of(member.variable)) for end in member.args[1:]]
    if isinstance(member, At):
        return ranges_of(member, lowering)
    if hasattr(member, "whole"):
        return [
            InRange(place, S.One, S(size)) for place, size in zip(member.args[1:], member.whole.shape, strict=False)
        ]
    return []


def label_ranges(formula: Expr, lowering: ScopeLowering, laws: Callable[[Symbol], Sequence[Law]]) -> Iterator[Expr]:
    """What `theta[g[i]]` asks of `g`. `laws` are those that a random label may have, and none for a constant."""
    members = [node for node in subexpressions(formula) if isinstance(node, At) or hasattr(node, "whole")]
    for span in dict.fromkeys(span for member in members for span in _ranges(member, lowering)):
        label, _, last = span.args
        names = sorted(_outermost(label), key=by_name)
        if random := [name for name in names if laws(name)]:
            yield from (need for law in laws(random[0]) for need in _label_needs(span, random[0], law))
        elif any(isinstance(name, Element | At) for name in names):
            yield InRange(label, S.One, last)


def _outermost(label: Expr) -> set[Symbol]:
    return {label} if label.is_symbol else {name for part in label.args for name in _outermost(part)}


def _label_needs(span: Expr, name: Symbol, law: Law) -> list[Expr]:
    """A random label must have no value outside the range. Where that rests on sizes, it is a condition on them."""
    label, _, last = span.args
    offset = label - name
    if not law.is_discrete or any(not plain(point).is_Integer for point, _ in law.atoms):
        raise InputError("{} is used as a label, so it must be a whole number from 1", label)
    if not offset.is_Integer:
        return []
    low, high = (plain(end) + offset for end in law.support[:2])
    if low.is_Number and low < 1:
        raise InputError("{} is used as a label, so it must be a whole number from 1, but it can be {}", label, low)
    if (room := last - high).is_Number and room < 0 or high is S.Infinity:
        raise InputError("the label {} can be outside the range 1..{} that it indexes", label, last)
    return [] if room.is_Number or has_indices(room) else [AtMost(high, last)]


def refuse_bad_member(member: At, own: Symbol, plates: Sequence[Expr], lowering: ScopeLowering, facts: Facts) -> None:
    """`own` is the general member that a line declares, along these plates."""
    scope, ends = lowering.scope, {index_of(plate): ends_of(plate) for plate in plates}
    if member.sample == getattr(own, "sample", None) and plates:
        gaps = [place - mine for place, mine in zip(member.indices, own.indices, strict=True)]
        if not (all(gap.is_Integer and gap <= 0 for gap in gaps) and any(gaps)):
            raise InputError("{} can depend only on earlier members, not on {}, or the model is circular", own, member)
    for span in ranges_of(member, lowering):
        (offset, position), last = span.args[0].as_coeff_Add(), span.args[2]
        if type(position) is Symbol and _is_stray_letter(position.name, scope):
            raise InputError(f"the index {position.name} has no range on this line: sum over it, or give it one")
        if position not in ends:
            continue
        if ends[position][0] + offset < 0:
            before = rewritten(member, {position: ends[position][0]})
            raise InputError("{} is before the range: a chain starts from member 0, so start this line later", before)
        if not facts.at_most(ends[position][1] + offset, last):
            beyond = rewritten(member, {position: ends[position][1]})
            raise InputError("{} is outside the range of {}, which ends at {}", beyond, symbol(member.owner), last)


def _is_stray_letter(name: str, scope: Scope) -> bool:
    """Whether it is another line's index, and no size, variable or name with a value."""
    return scope.is_letter(name) and name not in scope.hidden and not scope.is_in_size(name)
