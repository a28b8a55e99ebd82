"""Formulas to be shown as they were written: no query is answered, and no `let` is expanded."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from sympy import Expr, Integer, S, Symbol, Tuple

from symbayes.algebra import queries
from symbayes.algebra.calculus import DerivativeOf, IntegralOf, LimitOf, SumOf
from symbayes.algebra.conditions import AllOf
from symbayes.algebra.nodes import Element, Inert, element, symbol
from symbayes.algebra.queries import Conditions, Distribution, Quoted, labelled, observed
from symbayes.algebra.written import Named, plain
from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.tree import Node, as_named, named_arguments
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import DENSITY_LETTERS
from symbayes.problem.reading.query_record import MOMENTS
from symbayes.problem.reading.sums import AGGREGATES

_CALCULUS = {("integral", 4): IntegralOf, ("sum", 4): SumOf, ("limit", 3): LimitOf, ("derivative", 3): DerivativeOf}
_SIGNED_OPTIONS = {"level", "p", "to"}  # those that a summary's usual sign has a place for


class Applied(Inert):
    """`(name, *arguments)`: a call whose meaning is not looked up."""

    def written(self) -> Expr:
        return Named(S.One, *self.args)


class Quoting(ScopeLowering):
    def name(self, node: tree.Name) -> Expr:
        is_opaque = node.name in self.scope.definitions or node.name in self.scope.broken
        return symbol(node.name) if is_opaque and node.name not in self.local else super().name(node)

    def call(self, node: tree.Call) -> Expr:
        name = node.name
        if name not in self.scope.definitions:
            if name in AGGREGATES and len(node.arguments) == 1:
                with suppress(InputError):  # the sample may be declared on a later line
                    return super().call(node)
            elif name in self.scope.queries:
                return self._query(node)
            elif name in (*self.functions, "I", "min", "max"):
                return super().call(node)
            elif name == "Identity":
                return symbol("I")
        return Applied(name, *map(self.lower_any, node.arguments))

    def other(self, node: Node) -> Expr:
        if isinstance(node, tree.Given):
            return queries.subject(self._one(node.subjects), self.conditions(node.conditions))
        if isinstance(node, tree.Index) and isinstance(node.base, tree.Name):
            letters = [getattr(index, "name", "") for index in node.indices]
            if letters != [axis.letter for axis in self.scope.axes.get(node.base.name, ())] or len(letters) > 1:
                return element(node.base.name).at(*(plain(self.lower(index)) for index in node.indices))
        if isinstance(node, tree.Index) and isinstance(node.base, tree.Call) and node.base.name == "Identity":
            return element("I").at(*(plain(self.lower(index)) for index in node.indices))
        return super().other(node)

    def conditions(self, nodes: Sequence[Node]) -> Conditions:
        conditions: Conditions = Conditions(*(observed(self.indexed(node)) for node in nodes))
        return conditions

    def titled(self, title: str, arguments: Sequence[Node], first: Sequence[Expr] = ()) -> Expr:
        """An upright name, and its arguments under the names that they were given."""
        pairs = [as_named(argument) or ("", argument) for argument in arguments]
        shown = [*(("", value) for value in first), *((label, self.lower_any(value)) for label, value in pairs)]
        return Distribution(S.One, Quoted(S.One), title, *labelled(shown))

    def indexed(self, node: Node) -> Expr:
        """As a subject or a condition, where `x[i]` keeps its index and `x` is the whole sample."""
        lowered = self.lower_any(node)
        if isinstance(lowered, Element) and not isinstance(node, tree.Name):
            return member(lowered.name, self.scope.letter_of(lowered.name))
        return lowered

    def _one(self, nodes: Sequence[Node]) -> Expr:
        parts = [self.lower_any(node) for node in nodes]
        return parts[0] if len(parts) == 1 else Tuple(*parts)

    def _query(self, node: tree.Call) -> Expr:
        name = node.name
        arguments, given, options = self._split(node)
        conditions = self.conditions(given)
        if name in MOMENTS:
            return MOMENTS[name](self._one(arguments), conditions)
        if name in ("P", "Pr"):
            return queries.ProbabilityOf(AllOf(*map(self.lower_any, arguments)), conditions)
        if name in (*DENSITY_LETTERS, "F"):
            return Applied(name, queries.subject(Tuple(*map(self.indexed, arguments)), conditions))
        if (name, len(arguments)) in _CALCULUS:
            return _CALCULUS[name, len(arguments)](*map(self.lower, arguments))
        if name == "derivative" and len(arguments) == 2:
            return DerivativeOf(*map(self.lower, arguments), S.One)
        about = [queries.subject(self._one(arguments), conditions)] if arguments else []
        named = named_arguments(options)
        if about and named.keys() <= _SIGNED_OPTIONS and name != "mle":
            return queries.summary(name, about[0], **{key: self.lower_any(value) for key, value in named.items()})
        return self.titled(name, options, about)

    def _split(self, node: tree.Call) -> tuple[Sequence[Node], Sequence[Node], Sequence[Node]]:
        """The arguments, the conditions and the options."""
        last = node.conditions or node.arguments
        first = 0 if node.conditions or not self.scope.queries[node.name].has_subject else 1
        named = ((place, as_named(part)) for place, part in enumerate(last) if place >= first)
        cut = next((place for place, pair in named if pair and not self.scope.is_random(pair[0])), len(last))
        return (node.arguments, last[:cut], last[cut:]) if node.conditions else (last[:cut], (), last[cut:])


def member(name: str, *indices: str) -> Symbol:
    """A symbol that prints with this subscript wherever it stands."""
    return element(name).at(*(Integer(place) if place.isdigit() else symbol(place) for place in indices))
