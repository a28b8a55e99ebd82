"""What an index may be: the ranges of labels and of a question's free letters, and the members that a line may use."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import InRange
from symbayes.algebra.nodes import At, Element, Index, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Slice
from symbayes.algebra.written import plain, rewritten
from symbayes.derive.context import Context
from symbayes.errors import InputError, SymbayesError
from symbayes.model.facts import Facts
from symbayes.model.model import Model
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in, places_of
from symbayes.problem.reading.members import ranges_of, slice_ends
from symbayes.problem.reading.scope import Scope
from symbayes.problem.reading.sums import AGGREGATES

MAX_LABELS = 10**6


def with_free_positions(statement: Statement, scope: Scope, context: Context) -> Context:
    """A free letter in `theta[j]` or `w[k]` is assumed to lie in the range that it indexes."""
    if not (scope.axes or scope.arrays) or not ({"[", "$"} & {*statement.text} or scope.definitions):
        return context
    lowering = ScopeLowering(scope, statement.text)
    reached = scope.reached_from(names_in(*statement.items))
    bodies = (scope.definitions[name].body for name in reached if name in scope.definitions)
    ranges: dict[Symbol, Expr] = {}
    for node, letters in (found for top in (*statement.items, *bodies) for found in _indexings(top, set(), lowering)):
        with suppress(SymbayesError):  # reported when the question is read
            member = lowering.binding({letter: symbol(letter) for letter in letters}).lower(node)
            for span in _ranges(plain(member), lowering):
                if span.args[0].is_symbol and span.args[0].name in letters:
                    ranges.setdefault(span.args[0], span)
    if not ranges:
        return context
    model, axes = context.model, tuple(ranges.values())
    wider = context.remembered(axes, lambda _: Model(list(model.variables.values()), [*model.assumptions, *axes]))
    return Context(wider, context.data, context.memory)


def _indexings(node: Node, bound: set[str], lowering: ScopeLowering) -> Iterator[tuple[Node, set[str]]]:
    """Each member or entry outside a sum over all members, with the free letters among its indices."""
    if isinstance(node, tree.Call) and node.name in (*AGGREGATES, "integral", "limit"):
        if len(node.arguments) == 1:
            return
        bound = bound | {*names_in(*node.arguments[1:2])}
    places = places_of(node, lowering.is_call)
    ends = [end for place in places for end in slice_ends(place) or (place,)]
    if letters := {end.name for end in ends if lowering.is_index_letter(end)} - bound:
        yield node, letters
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


def label_ranges(formula: Expr, lowering: ScopeLowering, facts: Facts) -> Iterator[Expr]:
    """What `theta[g[i]]` asks of `g`. A random label must have no value outside the range."""
    members = [node for node in subexpressions(formula) if isinstance(node, At) or hasattr(node, "whole")]
    for span in dict.fromkeys(span for member in members for span in _ranges(member, lowering)):
        label, first, last = span.args
        names = [
            name for name in symbols_of(label) if isinstance(name, Element | At) or lowering.scope.is_random(name.name)
        ]
        if not names:
            continue
        if not any(lowering.scope.is_random(getattr(name, "sample", name).name) for name in names):
            yield InRange(label, S.One, last)
        elif (
            not (facts.is_whole(label) and facts.at_most(S.One, label))
            and facts.conditions
            and not contains(label, Index)
        ):
            raise InputError("{} is used as a label, so it must be a whole number from 1", label)
        elif last.is_Integer and not facts.at_most(label, last) and facts.at_most(label, last + MAX_LABELS):
            raise InputError("the label {} can be outside the range 1..{} that it indexes", label, last)


def refuse_bad_member(member: At, own: Symbol, ends: Mapping[Index, Expr], lowering: ScopeLowering) -> None:
    """`own` is the general member that a line declares, and `ends` are the last values of its indices."""
    if member.sample == getattr(own, "sample", None):
        gaps = [place - mine for place, mine in zip(member.indices, own.indices, strict=True)]
        if not (all(gap.is_Integer and gap <= 0 for gap in gaps) and any(gaps)):
            raise InputError("{} can depend only on earlier members, not on {}, or the model is circular", own, member)
    for span in ranges_of(member, lowering):
        offset, position = span.args[0].as_coeff_Add()
        if position in ends and (offset > 0 or ends[position] != span.args[2]):
            raise InputError(
                "{} is outside the range of {}, which ends at {}",
                rewritten(member, {position: ends[position]}),
                symbol(member.owner),
                span.args[2],
            )
