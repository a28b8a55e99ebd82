"""Gives a model's names their meaning inside formulas: samples, squares, `let`, sums and integrals, and queries."""

from __future__ import annotations

import re
from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING

from sympy import Expr, Integer, Symbol, Tuple

from symbayes.algebra import samples
from symbayes.algebra.lowering import CONSTANTS, Lowering
from symbayes.algebra.nodes import Element, by_name, contains, element, has_arrays, item, symbol
from symbayes.algebra.queries import Ends, Pieces
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import Named, Root, Vector, plain, rewritten
from symbayes.errors import InputError, LimitExceeded, SymbayesError
from symbayes.families import families_named
from symbayes.model.facts import Facts
from symbayes.notation import tree
from symbayes.notation.names import GREEK
from symbayes.notation.resolve import resolved
from symbayes.notation.tree import Node, Statement
from symbayes.problem.queries import QUERY_MODULES
from symbayes.problem.scope import Definition, Scope

if TYPE_CHECKING:
    from symbayes.problem.asking import Asking

MAX_EXPANSIONS = 20_000
AGGREGATES = {
    "sum": samples.Total,
    "prod": samples.ProductOver,
    "mean": samples.Mean,
    "var": samples.SampleVariance,
    "sd": samples.SampleVariance,
    "min": samples.SampleMin,
    "max": samples.SampleMax,
}
ARRAY_FUNCTIONS = ("det", "trace", "tr", "diag", "Identity", "Ones")
_LETTER = re.compile(rf"([^\W\d]|{'|'.join(set(GREEK.values()) - {'gamma', 'psi'})})(\d*|_\w+)")


class ScopeLowering(Lowering):
    """Queries are answered through `asking`; a line of the model has none, and so may hold no query."""

    def __init__(self, scope: Scope, text: str, asking: Asking | None = None) -> None:
        super().__init__(text)
        self.scope, self.asking = scope, asking
        self.local: Mapping[str, Expr] = {}  # a function's parameters, and variables of integration
        self.expanding: tuple[str, ...] = ()
        self.used: set[str] = set()  # every name whose meaning was looked up

    def binding(self, names: Mapping[str, Expr]) -> ScopeLowering:
        inner = copy(self)
        inner.local = {**self.local, **names}
        return inner

    def asking_within(self, asking: Asking) -> ScopeLowering:
        inner = copy(self)
        inner.asking = asking
        return inner

    def reading(self, statement: Statement) -> ScopeLowering:
        """For the nodes of another line."""
        other = copy(self)
        other.text, other.local = statement.text, {}
        return other

    def is_call(self, node: tree.Call) -> bool:
        name, scope = node.name, self.scope
        if node.conditions or not node.arguments or self._function(name):
            return True
        if name in scope.hidden or name in self.local or name in scope.sizes:
            return len(node.arguments) > 1 and not node.square
        if name in (*AGGREGATES, *ARRAY_FUNCTIONS) or name in QUERY_MODULES and (name != "F" or name not in scope.bare):
            return True
        return super().is_call(node) or not (node.square or name in scope.bare or _LETTER.fullmatch(name))

    def name(self, node: tree.Name) -> Expr:
        name, scope = node.name, self.scope
        if name in self.local:
            return self.local[name]
        if f"{name}^2" in self.local:
            return Root(self.local[f"{name}^2"])
        self.used.add(name)
        if name in scope.broken:
            raise InputError(f"{name} is not available, because line {scope.broken[name]} has an error")
        if name in scope.definitions:
            return self._defined(name, scope.definitions[name])
        if f"{name}^2" in scope.declarations:
            return Root(symbol(f"{name}^2"))
        if name == "I" and scope.arrays and name not in scope.hidden:
            from symbayes.algebra.matrices.nodes import ANY_SIZE, Identity

            return Identity(ANY_SIZE)
        if name in CONSTANTS and name not in scope.hidden:
            return CONSTANTS[name]
        return self.variable(name)

    def variable(self, name: str) -> Symbol:
        """The symbol that a declaration or a `given` of this name is about."""
        if name in self.scope.arrays:
            return self.scope.arrays[name]
        return element(name) if name in self.scope.sizes or self._is_given_list(name) else symbol(name)

    def call(self, node: tree.Call) -> Expr:
        self.used.add(node.name)
        if definition := self._function(node.name):
            arguments = [self.lower(argument) for argument in self.arguments(node, len(definition.parameters or ()))]
            return Named(self._applied(node.name, definition, arguments), node.name, *arguments)
        if node.name in AGGREGATES and len(node.arguments) == 1 and not node.conditions:
            return self._aggregate(node)
        if node.name in ARRAY_FUNCTIONS and not node.conditions:
            from symbayes.algebra.matrices import functions

            return functions.ARRAY_FUNCTIONS[node.name][1](self.operand(*self.arguments(node, 1)))
        if node.name in QUERY_MODULES:
            if self.asking is None:
                raise InputError(f"{node.name}(...) is a question, and cannot be part of the model or of a `given`")
            return self.asking.answer(node, self)
        if node.conditions and families_named(node.name):
            return self._family_density(node)
        return super().call(node)

    def function_names(self) -> list[str]:
        return [*super().function_names(), *AGGREGATES, *QUERY_MODULES, *filter(self._function, self.scope.definitions)]

    def function(self, node: Node, arguments: list[Expr]) -> Expr:
        """A `let` function that is passed by name, applied to these arguments: `K(t, theta)`."""
        definition = self._function(node.name) if isinstance(node, tree.Name) else None
        if definition is None or len(definition.parameters or ()) != len(arguments):
            example = "K(t, theta)" if len(arguments) == 2 else "w(d)"
            raise InputError(f"expected the name of a function defined like `let {example} = ...`", span=node.span)
        assert isinstance(node, tree.Name)
        return Named(self._applied(node.name, definition, arguments), node.name, *arguments)

    def parameters_of(self, node: Node) -> tuple[str, ...]:
        definition = self._function(node.name) if isinstance(node, tree.Name) else None
        return definition and definition.parameters or ()

    def raised(self, base: Expr, exponent: Expr) -> Expr:
        if isinstance(base, Root) and exponent == 2 and getattr(base.args[0], "name", "").endswith("^2"):
            return base.args[0]
        return super().raised(base, exponent)

    def other(self, node: Node) -> Expr:
        if isinstance(node, tree.Index):
            return self._indexed(node)
        if isinstance(node, tree.Given):
            raise InputError("a bar makes a distribution, not a number; did you mean E[...] of it?")
        return super().other(node)

    def size_of(self, member: Element) -> Expr:
        if member.name not in self.scope.sizes:
            return Integer(len(self.scope.givens[member.name].value.items))
        node, statement = self.scope.sizes[member.name]
        return plain(self.reading(statement).lower(node))

    def is_general_member(self, node: Node) -> bool:
        """Whether it is written like `x[i]`, as against the whole sample `x` or the member `x[1]`."""
        node = resolved(node, self.is_call)
        if not (isinstance(node, tree.Index) and isinstance(node.base, tree.Name) and len(node.indices) == 1):
            return False
        index = node.indices[0]
        return node.base.name in self.scope.sizes and isinstance(index, tree.Name) and not self._has_value(index.name)

    def _family_density(self, node: tree.Call) -> Expr:
        """`N(x | mu, s2)`: the family's density at `x`."""
        from symbayes.problem.distributions import DistributionReader

        at, x = self.operand(*self.arguments(node, 1)), symbol("#x")
        reader = DistributionReader(x, self, self.scope.conventions, Facts())
        law = reader.law(node._replace(arguments=node.conditions, conditions=()))
        return rewritten(law.density_everywhere(), {x: at})

    def _is_given_list(self, name: str) -> bool:
        given = self.scope.givens.get(name)
        return bool(given and isinstance(given.value, tree.Listing) and not self._is_mentioned_by_model(name))

    def _is_mentioned_by_model(self, name: str) -> bool:
        lines = (declaration.statement for declaration in self.scope.declarations.values())
        named = (node for line in lines for top in line.items for node in tree.walk(top))
        return name in self.scope.shapes or any(getattr(node, "name", None) == name for node in named)

    def _function(self, name: str) -> Definition | None:
        definition = self.scope.definitions.get(name)
        return definition if definition and definition.parameters is not None else None

    def _defined(self, name: str, definition: Definition) -> Expr:
        if definition.parameters is not None:
            raise InputError(f"{name} is a function: write {name}({', '.join(definition.parameters)})")
        value = self._applied(name, definition, [])
        if definition.part:
            whole, (position, count) = plain(value), definition.part
            parts = list(whole) if whole.is_Matrix else whole.args if isinstance(whole, Ends | Tuple) else ()
            if len(parts) != count:
                what = "is in several pieces" if isinstance(whole, Pieces) else f"does not have {count} parts"
                raise InputError(f"{name} is not defined: the right of line {definition.statement.line} {what}")
            value = parts[position]
        return value if isinstance(value, Tuple) else Named(value, name)

    def _applied(self, name: str, definition: Definition, arguments: list[Expr]) -> Expr:
        if name in self.expanding:
            raise InputError(f"{name} is defined in terms of itself")
        self.used.add(f"expansion {len(self.used)}")
        if len(self.used) > MAX_EXPANSIONS:
            raise LimitExceeded(f"the definitions expand past the limit of {MAX_EXPANSIONS} uses in one statement")
        inner = self.reading(definition.statement).binding(
            dict(zip(definition.parameters or (), arguments, strict=True))
        )
        inner.expanding = (*self.expanding, name)
        try:
            return inner.lower(definition.body)
        except SymbayesError as error:
            if isinstance(error, InputError) and " (line " not in error.message:
                error.message += f", in the definition of {name} (line {definition.statement.line})"
            error.span = None
            raise

    def _indexed(self, node: tree.Index) -> Expr:
        written, index = self.lower(node.base), node.indices[0]
        base = plain(written)
        if isinstance(base, Element) and isinstance(index, tree.Name) and not self._has_value(index.name):
            return base
        if base.is_Matrix and not self.is_whole_sample(node.base, base):
            from symbayes.algebra.matrices.functions import indexed

            return indexed(written, [plain(self.lower(place)) for place in node.indices])
        if base.is_Matrix or len(node.indices) > 1:
            raise InputError("this takes no such index; for one member of a sample of vectors, declare a new variable")
        position = self._value(self.lower(index))
        if not position.is_Integer or position < 1:
            raise InputError("an index is a whole number from 1, or the letter of `for i in 1..n`", span=index.span)
        if isinstance(base, Element):
            entries, size = None, self._value(self.size_of(base))
        elif isinstance(base, Ends | Tuple):
            entries = base.args
            size = Integer(len(entries))
        else:
            raise InputError("only a sample or a vector can be indexed", span=node.base.span)
        if size.is_Integer and position > size:
            raise InputError(f"there is no member {position}: there are only {size}", span=index.span)
        return item(base.name, int(position)) if entries is None else entries[position - 1]

    def is_whole_sample(self, node: Node, value: Expr) -> bool:
        return isinstance(node, tree.Name) and isinstance(value, Element)

    def _has_value(self, name: str) -> bool:
        return name in self.local or name in self.scope.givens or self.scope.is_random(name)

    def _value(self, expr: Expr) -> Expr:
        return self.asking.context.data.put_in(plain(expr)) if self.asking else plain(expr)

    def _aggregate(self, node: tree.Call) -> Expr:
        body = self.lower(node.arguments[0])
        sizes = {self.size_of(member) for member in sorted(loose_elements(body), key=by_name)}
        if has_arrays(body) or contains(body, Vector):
            from symbayes.algebra.matrices.functions import aggregate_of_arrays

            if (found := aggregate_of_arrays(node.name, body, sizes)) is not None:
                return found
        if len(sizes) != 1:
            cause = "samples of different sizes" if sizes else "no sample; declare one like `x[i] ~ ... for i in 1..n`"
            raise InputError(f"{node.name}(...) runs over a sample, but here it has {cause}")
        result = AGGREGATES[node.name](body, sizes.pop())
        return Root(result) if node.name == "sd" else result
