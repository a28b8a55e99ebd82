"""Gives a model's names their meaning inside formulas: samples, squares, `let`, sums and integrals, and queries."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from copy import copy
from typing import TYPE_CHECKING

from sympy import Expr, Integer, S, Symbol, Tuple

from symbayes.algebra.conditions import Condition
from symbayes.algebra.lowering import CONSTANTS, Lowering, is_array
from symbayes.algebra.moments import NextValues, meaning_of
from symbayes.algebra.nodes import Element, Index, Label, element, symbol, symbols_of
from symbayes.algebra.queries import Ends, Pieces
from symbayes.algebra.written import Answered, Named, Negated, Root, Terms, plain, rewritten
from symbayes.errors import InputError, LimitExceeded, SymbayesError
from symbayes.families import families_named
from symbayes.model.facts import Facts
from symbayes.notation import tree
from symbayes.notation.names import GREEK
from symbayes.notation.resolve import resolved
from symbayes.notation.tree import Node, Statement
from symbayes.problem.reading.lines import names_in
from symbayes.problem.reading.members import indexed
from symbayes.problem.reading.records import Definition
from symbayes.problem.reading.scope import Scope
from symbayes.problem.reading.sums import AGGREGATES, OF_DISTRIBUTIONS, aggregate, over_members

if TYPE_CHECKING:
    from symbayes.problem.questions.calls import Asking

MAX_EXPANSIONS = 20_000
MAX_NODES = 100_000
ARRAY_FUNCTIONS = ("det", "trace", "tr", "diag", "Identity", "Ones")
# Queries that give way to a constant of the same name.
_YIELDING = (
    *("F", "gibbs", "acceptance", "em", "elbo", "mean_field"),
    *("argmin", "argmax", "minimum", "maximum", "minimax", "natural_form", "unbiased_risk"),
)
_LETTER = re.compile(rf"([^\W\d]|{'|'.join(set(GREEK.values()) - {'gamma', 'psi'})})(\d*|_\w+)")


class ScopeLowering(Lowering):
    """Queries are answered through `asking`; in a declaration, through `answer_in_model`."""

    def __init__(self, scope: Scope, text: str, asking: Asking | None = None) -> None:
        super().__init__(text)
        self.scope, self.asking = scope, asking
        self.local: Mapping[str, Expr] = {}  # a function's parameters, and variables of integration
        self.parameters: Mapping[str, bool] = {}  # those of the function that this is in, and whether its body has each
        self.is_in_sum = False  # over a sample, so that `x[i]` in a `let` is the general member
        self.ranging: frozenset[str] = frozenset()  # the variables of the series and integrals that it stands in
        self.answer_in_model: Callable[[tree.Call, ScopeLowering], Expr] | None = None
        self.sizes: dict[int, tuple[Expr, int]] = {}  # how many nodes each expanded definition has, by its id
        self.expanding: tuple[str, ...] = ()
        self.used: set[str] = set()  # every name whose meaning was looked up

    def binding(self, names: Mapping[str, Expr]) -> ScopeLowering:
        inner = copy(self)
        inner.local = {**self.local, **names}
        return inner

    def unbinding(self, names: Collection[str]) -> ScopeLowering:
        """With these parameters as the model's own names again."""
        inner = copy(self)
        inner.local = {name: value for name, value in self.local.items() if name not in names}
        return inner

    def in_sum(self, letters: Mapping[str, Expr]) -> ScopeLowering:
        inner = self.binding(letters)
        inner.is_in_sum = True
        return inner

    def asking_within(self, asking: Asking) -> ScopeLowering:
        inner = copy(self)
        inner.asking = asking
        return inner

    def reading(self, statement: Statement) -> ScopeLowering:
        """For the nodes of another line."""
        other = copy(self)
        other.text, other.local, other.parameters = statement.text, {}, {}
        return other

    def is_call(self, node: tree.Call) -> bool:
        name, scope = node.name, self.scope
        if node.conditions or not node.arguments or self._function(name):
            return True
        if name in scope.hidden or name in self.local or name in scope.axes:
            return len(node.arguments) > 1 and not node.square or self._is_built_in_all_the_same(node)
        if (
            name in (*AGGREGATES, *ARRAY_FUNCTIONS)
            or name in scope.queries
            and (name not in _YIELDING or name not in scope.bare)
        ):
            return True
        return super().is_call(node) or not (node.square or name in scope.bare or _LETTER.fullmatch(name))

    def name(self, node: tree.Name) -> Expr:
        name, scope = node.name, self.scope
        if name in self.local:
            return self.local[name]
        if f"{name}^2" in self.local:
            return Root(self.local[f"{name}^2"])
        self.used.add(name)
        scope.refuse_broken(name)
        if name in scope.definitions:
            return self._defined(name, scope.definitions[name])
        if name in scope.remainders:
            return remainder(name, scope)
        if f"{name}^2" in scope.declarations or name in scope.squares:
            return Root(symbol(f"{name}^2"))
        if name == "I" and scope.arrays and name not in scope.hidden:
            from symbayes.algebra.matrices.nodes import ANY_SIZE, Identity

            return Identity(ANY_SIZE)
        if name in CONSTANTS and name not in scope.hidden and name not in scope.axes:
            return CONSTANTS[name]
        return self.variable(name)

    def variable(self, name: str) -> Symbol:
        """The symbol that a declaration or a `given` of this name is about."""
        arrays, (sample, _, position) = self.scope.arrays, name.removesuffix("]").partition("[")
        if name in arrays and not (position and sample in arrays and sample in self.scope.axes):
            return arrays[name]
        if position:
            member = arrays.get(sample, element(sample)).at(int(position))
            if name in arrays and (arrays[name].shape[0] - member.shape[0]).is_nonzero:
                raise InputError(f"{name} is not of the same size as the other members of {sample}")
            return member
        return element(name) if name in self.scope.axes or self._is_given_list(name) else symbol(name)

    def call(self, node: tree.Call) -> Expr:
        self.used.add(node.name)
        if node.name not in self.scope.queries:
            self.scope.refuse_broken(node.name)
        if definition := self._function(node.name):
            arguments = [self.lower(argument) for argument in self.arguments(node, len(definition.parameters or ()))]
            if node.conditions:
                raise InputError(f"{node.name} is a `let` function, and takes no conditions")
            value = self._applied(node.name, definition, arguments)
            return value if isinstance(value, Condition) else Named(value, node.name, *arguments)
        if node.name in OF_DISTRIBUTIONS and node.conditions:
            node = node._replace(name=OF_DISTRIBUTIONS[node.name])
        if node.name in AGGREGATES and len(node.arguments) == 1 and not node.conditions:
            return aggregate(node, self)
        if node.name in AGGREGATES and not node.conditions and (written_out := over_members(node, self)) is not None:
            return written_out
        if node.name in ARRAY_FUNCTIONS and not node.conditions:
            from symbayes.algebra.matrices import functions

            return functions.ARRAY_FUNCTIONS[node.name][1](self.operand(*self.arguments(node, 1)))
        if node.name in self.scope.queries:
            if self.asking:
                return self.asking.answer(node, self)
            if self.answer_in_model:
                return self.answer_in_model(node, self)
            raise InputError(f"{node.name}(...) is a question, and cannot stand here; name its answer with `let`")
        if node.conditions and families_named(node.name):
            return self._family_density(node)
        return super().call(node)

    def function_names(self) -> list[str]:
        own = filter(self._function, self.scope.definitions)
        return [*super().function_names(), *AGGREGATES, *ARRAY_FUNCTIONS, *self.scope.queries, *own]

    def unknown_function(self, node: tree.Call) -> InputError:
        if node.name[0].isupper() and families_named(node.name):
            advice = f"declare a variable with `x ~ {node.name}(...)`, and ask about x"
            return InputError(f"{node.name} is a distribution, not a function: {advice}", span=node.span)
        if node.name in OF_DISTRIBUTIONS:
            return InputError(f"{node.name} takes one sample, as in {node.name}(x)", span=node.span)
        return super().unknown_function(node)

    def non_number(self, expr: Expr) -> str:
        return "a label" if expr.is_symbol and self._labels(expr) else super().non_number(expr)

    def compared(self, left: Expr, operator: str, right: Expr) -> Expr:
        for variable, value in ((left, right), (right, left)):
            labels = self._labels(variable) if variable.is_symbol else []
            if labels and (value.text not in labels if isinstance(value, Label) else not symbols_of(value)):
                choices = ", ".join(f'"{label}"' for label in labels).replace("{", "{{").replace("}", "}}")
                raise InputError(f"{{}} is not one of the labels of {{}}, which are {choices}", value, variable)
            if isinstance(value, Label) and self.non_number(variable) == "" and self._is_number(variable):
                raise InputError("{} is a number, so it cannot equal a label", variable)
        return super().compared(left, operator, right)

    def named_subject(self, node: Node) -> Node | None:
        """What a name stands for after `let post = theta | y`, placed where the name is."""
        name = node.name if isinstance(node, tree.Name) and node.name not in self.local else ""
        body = self.scope.definitions[name].body if name in self.scope.definitions else None
        if self.scope.gives_distribution(body):
            return tree.placed(body, node.span)  # type: ignore[no-any-return]
        return None

    def function(self, node: Node, arguments: list[Expr]) -> Expr:
        """A `let` function that is passed by name, applied to these arguments: `K(t, theta)`."""
        self.scope.refuse_broken(name := getattr(node, "name", ""))
        definition = self._function(name) if isinstance(node, tree.Name) else None
        if definition is None or len(definition.parameters or ()) != len(arguments):
            example = "K(t, theta)" if len(arguments) == 2 else "w(d)"
            cause = (
                f"{name} is not a function of {len(arguments)} argument{'s' if len(arguments) > 1 else ''}: "
                if name
                else ""
            )
            raise InputError(f"{cause}expected the name of one defined like `let {example} = ...`", span=node.span)
        value = self._applied(name, definition, arguments)
        if isinstance(value, Condition) or self.non_number(value) or is_array(value):
            raise InputError(f"{name} must give one number; I(condition) is 1 where a condition holds", span=node.span)
        return Named(value, name, *arguments)

    def parameters_of(self, node: Node) -> tuple[str, ...]:
        definition = self._function(node.name) if isinstance(node, tree.Name) else None
        return definition and definition.parameters or ()

    def raised(self, base: Expr, exponent: Expr) -> Expr:
        if isinstance(base, Root) and exponent == 2 and getattr(base.args[0], "name", "").endswith("^2"):
            return base.args[0]
        return super().raised(base, exponent)

    def condition(self, node: Node) -> Expr:
        match node:
            case tree.Binary("in", tree.Name(name), tree.Listing((first, last))) if self._may_be_interval(node):
                low, high = (self.text[slice(*end.span)] for end in (first, last))
                readings = f"`{low} <= {name} <= {high}` for an interval, or `{name} = {low} or {name} = {high}`"
                raise InputError(f"a list holds single values, so this is ambiguous: write {readings}", span=node.span)
        return super().condition(node)

    def other(self, node: Node) -> Expr:
        if isinstance(node, tree.Index):
            return indexed(node, self)
        if isinstance(node, tree.Given):
            raise InputError("a bar makes a distribution, not a number; did you mean E[...] of it?")
        return super().other(node)

    def size_of(self, member: Element) -> Expr:
        if meaning := meaning_of(member):
            return self.size_of(meaning.about)
        if member.name not in self.scope.axes:
            return Integer(len(self.scope.givens[member.name].value.items))
        axis = self.scope.axes[member.name][0]
        return plain(self.reading(axis.statement).scalar(axis.last))

    def is_general_member(self, node: Node) -> bool:
        """Whether it is written like `x[i]`, as against the whole sample `x` or the member `x[1]`."""
        node = resolved(node, self.is_call)
        if not (isinstance(node, tree.Index) and isinstance(node.base, tree.Name) and len(node.indices) == 1):
            return False
        return node.base.name in self.scope.axes and self.is_index_letter(node.indices[0])

    def is_index_letter(self, node: Node) -> bool:
        """Whether it is a letter that stands for any position, as against a size or a name with a value."""
        scope = self.scope
        if not isinstance(node, tree.Name) or node.name in self.local:
            return isinstance(node, tree.Name) and isinstance(self.local[node.name], Index)
        name = node.name
        if scope.is_letter(name) and name not in scope.givens and not scope.is_random(name):
            return True
        return name not in scope.hidden and not scope.is_in_size(name)

    def value(self, expr: Expr) -> Expr:
        """With the given values put in, where a question is being asked."""
        return self.asking.context.data.put_in(plain(expr)) if self.asking else plain(expr)

    def _is_built_in_all_the_same(self, node: tree.Call) -> bool:
        """With `E` or `I` taken as a name, `E[theta]` and `I(x > 0)` can still mean only one thing."""
        name, first, scope = node.name, node.arguments[0], self.scope
        if name in ("I", "P"):
            return isinstance(first, tree.Compare)
        if name in AGGREGATES:
            return isinstance(first, tree.Name) and first.name in scope.axes
        return (
            name in ("E", "Var", "SD")
            and node.square
            and any(map(scope.is_random, scope.reached_from(names_in(first))))
        )

    def _labels(self, variable: Symbol) -> list[str]:
        return self.scope.labels_of(variable.name.partition("[")[0])

    def _is_number(self, expr: Expr) -> bool:
        """A fixed name may yet be given a label, and a mixture of points may have some."""
        declaration = self.scope.declarations.get(expr.name) if expr.is_symbol else None
        return bool(families_named(getattr(declaration.right, "name", ""))) if declaration else not expr.is_symbol

    def _may_be_interval(self, node: tree.Binary) -> bool:
        if any(isinstance(part, tree.Text) for part in tree.children(node.right)):
            return False
        if self.asking is None:
            return True
        variable = self.asking.context.model.variables.get(self.lower(node.left))
        return bool(variable and not variable.law.is_discrete)

    def _family_density(self, node: tree.Call) -> Expr:
        """`N(x | mu, s2)`: the family's density at `x`."""
        from symbayes.algebra.matrices.nodes import ArraySymbol
        from symbayes.problem.reading.distributions import DistributionReader

        at, x = self.operand(*self.arguments(node, 1)), symbol("#x")
        if plain(at).is_Matrix:  # so that a law of entries is written in those of a vector
            x = ArraySymbol("#x", plain(at).shape)
        reader = DistributionReader(x, self, self.scope.conventions, Facts())
        law = reader.law(node._replace(arguments=node.conditions, conditions=()))
        return rewritten(law.density_everywhere(), {x: at})

    def _is_given_list(self, name: str) -> bool:
        given = self.scope.givens.get(name)
        return bool(given and isinstance(given.value, tree.Listing) and not self._is_mentioned_by_model(name))

    def _is_mentioned_by_model(self, name: str) -> bool:
        lines = (declaration.statement for declaration in self.scope.declarations.values())
        named = (node for line in lines for top in (*line.items, *line.ranges) for node in tree.walk(top))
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
            query = value.args[1] if isinstance(value, Answered) else None
            is_listed = isinstance(query, NextValues) and len(query.args[1].quantity) == count
            value = (
                Answered(parts[position], query.part(position)) if query is not None and is_listed else parts[position]
            )
        return value if isinstance(value, Tuple | Condition) else Named(value, name)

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
        mentioned = set(names_in(definition.body))
        inner.parameters = {each: each in mentioned for each in definition.parameters or ()}
        try:
            value = inner.lower_any(definition.body)
        except SymbayesError as error:
            if type(error) is InputError and not error.names_its_definition:
                error.names_its_definition = True
                error.message += f", in the definition of {name} (line {definition.statement.line})"
            error.span = None
            raise
        if self._size(value) > MAX_NODES:
            raise LimitExceeded(f"written out, {name} is too large: the limit is {MAX_NODES:,} symbols")
        return value

    def _size(self, expr: Expr) -> int:
        """Parts are shared, so the count may be far above what is in memory."""
        if id(expr) not in self.sizes:
            self.sizes[id(expr)] = expr, 1 + sum(map(self._size, expr.args))
        return self.sizes[id(expr)][1]


def remainder(name: str, scope: Scope) -> Expr:
    return Named(Terms(S.One, *(Negated(symbol(other)) for other in scope.remainders[name])), name)
