"""Builds the model from the declarations, parents first, and redoes only what a new line touches."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from sympy import Expr, Symbol

from symbayes.algebra.nodes import element, has_arrays, symbol, symbols_of
from symbayes.algebra.written import plain
from symbayes.errors import InputError, SymbayesError
from symbayes.model.facts import Facts
from symbayes.model.model import Model, Variable
from symbayes.notation import tree
from symbayes.notation.tree import Statement
from symbayes.problem.declarations import DERIVED_PRIORS, Built, DeclarationReader
from symbayes.problem.expressions import ScopeLowering
from symbayes.problem.scope import Declaration, Scope

Fault = tuple[Statement, SymbayesError]


class Skipped(InputError):
    """Something that this needs is broken, and that has been reported on its own line."""


class ModelBuilder:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._built: dict[Statement, Built] = {}
        self._assumed: dict[tuple[tree.Node, Statement], tuple[Expr, set[str]]] = {}
        self._model: Model | None = None
        self._visiting: list[Statement] = []
        self.faults: list[Fault] = []  # found, and not yet reported

    def copy(self, scope: Scope) -> ModelBuilder:
        twin = copy(self)
        twin.scope, twin._built, twin._assumed, twin.faults = scope, dict(self._built), dict(self._assumed), []
        return twin

    def touch(self, names: Iterable[str]) -> None:
        """Forget whatever was built on the earlier meaning of these names."""
        changed, self._model = set(names), None
        self._assumed = {key: entry for key, entry in self._assumed.items() if not entry[1] & changed}
        while stale := [line for line, built in self._built.items() if built.used & changed]:
            changed = {
                variable.symbol.name.partition("^")[0] for line in stale for variable in self._built.pop(line).variables
            }

    def model(self) -> Model:
        if self._model is None:
            assumed = self.assumed()
            variables: dict[Symbol, Variable] = {}
            parts: dict[Statement, Built] = {}
            for declaration in list(self.scope.declarations.values()):
                self._collect(declaration, parts)
            for built in parts.values():
                variables.update((variable.symbol, variable) for variable in built.variables)
            self._model = Model(
                list(variables.values()), [*assumed, *(c for built in parts.values() for c in built.assumptions)]
            )
        return self._model

    def requirements(self) -> list[Expr]:
        """What given values must satisfy."""
        live = {declaration.statement for declaration in self.scope.declarations.values()}
        return [
            *self.assumed(),
            *(c for line, built in self._built.items() if line in live for c in built.requirements),
        ]

    def random_symbols(self) -> set[Symbol]:
        scope = self.scope
        return {
            scope.arrays[name] if name in scope.arrays else element(name) if name in scope.sizes else symbol(name)
            for name in (*scope.declarations, *scope.observed_only)
        }

    def assumed(self) -> list[Expr]:
        for entry in [entry for entry in self.scope.assumptions if entry not in self._assumed]:
            node, statement = entry
            lowering = ScopeLowering(self.scope, statement.text)
            try:
                condition = plain(lowering.condition(node))
                if has_arrays(condition):
                    from symbayes.problem.array_declarations import assumed_of_arrays

                    condition = assumed_of_arrays(condition)
                related = [known for known, _ in self._assumed.values() if symbols_of(known) & symbols_of(condition)]
                if Facts(related).holds(condition) is False:
                    raise InputError("this cannot hold, given what is assumed above", span=node.span)
                self._assumed[entry] = condition, lowering.used
            except SymbayesError as error:
                self.scope.assumptions.remove(entry)
                self.faults.append((statement, error))
        return [condition for condition, _ in self._assumed.values()]

    def facts_above(self, declaration: Declaration) -> Facts:
        """The assumptions, with the ranges and the assumptions of all that the declaration depends on."""
        parts: dict[Statement, Built] = {}
        for parent in self._parents(declaration):
            if not self._collect(parent, parts):
                raise Skipped(f"{parent.names[0]} is not available, because line {parent.statement.line} has an error")
        ranges = (c for built in parts.values() for v in built.variables for c in v.law.range_conditions())
        return Facts(
            [*self.assumed(), *(c for built in parts.values() for c in built.assumptions), *map(plain, ranges)]
        )

    def _collect(self, declaration: Declaration, parts: dict[Statement, Built]) -> bool:
        """Adds the declaration to `parts` after its ancestors; false if it is broken."""
        statement = declaration.statement
        if statement not in parts:
            built = self._build(declaration)
            if built is None or not all(self._collect(parent, parts) for parent in self._parents(declaration)):
                return False
            parts[statement] = built
        return True

    def _build(self, declaration: Declaration) -> Built | None:
        statement = declaration.statement
        if statement in self._built or declaration.names[0] not in self.scope.declarations:
            return self._built.get(statement)
        if statement in self._visiting:
            raise InputError(f"{declaration.names[0]} depends on itself, through the lines that it refers to")
        self._visiting = [*self._visiting, statement]
        try:
            built = DeclarationReader(declaration, self, self.facts_above(declaration)).built()
            self._built[statement] = built._replace(
                used=built.used | {name.partition("^")[0] for name in declaration.names}
            )
        except SymbayesError as error:
            first = min(
                (self.scope.broken[name] for name in self._mentioned(declaration) if name in self.scope.broken),
                default=None,
            )
            for name in declaration.names:
                self.scope.declarations.pop(name, None)
                self.scope.broken[name.partition("^")[0]] = first or statement.line
            if first is None:
                self.faults.append((statement, error))
        finally:
            self._visiting = self._visiting[:-1]
        return self._built.get(statement)

    def _mentioned(self, declaration: Declaration) -> list[str]:
        """The names on the right, through any `let`. A derived prior does not depend on the data that it is for."""
        right = declaration.right
        from_likelihood = isinstance(right, tree.Call) and right.name in DERIVED_PRIORS[:2]
        nodes = [*([] if from_likelihood else [right]), *declaration.ranges, *filter(None, [declaration.size])]
        names = dict.fromkeys(_used_names(*nodes, *declaration.conditions if declaration.is_unspecified else ()))
        waiting = list(names)
        while waiting:
            if definition := self.scope.definitions.get(waiting.pop()):
                new = [
                    n for n in _used_names(definition.body) if n not in names and n not in (definition.parameters or ())
                ]
                names.update(dict.fromkeys(new))
                waiting += new
        return [name for name in names if name not in {own.partition("^")[0] for own in declaration.names}]

    def _parents(self, declaration: Declaration) -> list[Declaration]:
        declarations = self.scope.declarations
        found = (declarations.get(name) or declarations.get(f"{name}^2") for name in self._mentioned(declaration))
        return [parent for parent in found if parent]


def _used_names(*nodes: tree.Node) -> list[str]:
    """Leaves out the labels of named arguments, so that `rate=2` does not depend on a variable called `rate`."""
    labels = set()
    for call in (inner for node in nodes for inner in tree.walk(node) if isinstance(inner, tree.Call)):
        if call.name not in ("I", "P"):
            labels.update(
                pair[0] for pair in map(tree.as_assignment, call.arguments) if pair and isinstance(pair[0], tree.Name)
            )
    inner = (inner for node in nodes for inner in tree.walk(node))
    return [node.name for node in inner if isinstance(node, tree.Name | tree.Call) and node not in labels]
