"""Builds the model from the declarations, parents first, and redoes only what a new line touches."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from sympy import Expr, Symbol, sqrt

from symbayes.algebra.conditions import TRUE, Relation, Unequal
from symbayes.algebra.nodes import has_arrays, symbol, symbols_of
from symbayes.algebra.written import plain, substitute
from symbayes.errors import InputError, SymbayesError, as_error
from symbayes.model.facts import Facts
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.model import Model, Variable
from symbayes.notation import tree
from symbayes.notation.tree import Statement
from symbayes.problem.reading.declarations import Built, DeclarationReader
from symbayes.problem.reading.definitions import check_definition
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in, root_of, shifted_letter, used_names
from symbayes.problem.reading.records import Declaration
from symbayes.problem.reading.scope import Scope, Unavailable
from symbayes.problem.reading.soundness import Misplaced

Fault = tuple[Statement, SymbayesError]


class ModelBuilder:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._built: dict[Statement, Built] = {}
        self._assumed: dict[tuple[tree.Node, Statement], tuple[Expr, set[str]]] = {}
        self._defined: dict[str, set[str]] = {}  # each sound `let`, with the names that it uses
        self._model: Model | None = None
        self._visiting: list[Declaration] = []
        self._reported: frozenset[Statement] = frozenset()
        self.faults: list[Fault] = []  # found, and not yet reported

    def copy(self, scope: Scope) -> ModelBuilder:
        twin = copy(self)
        twin._defined = dict(self._defined)
        twin.scope, twin._built, twin._assumed, twin.faults = scope, dict(self._built), dict(self._assumed), []
        return twin

    def touch(self, names: Iterable[str]) -> None:
        """Forget whatever was built on the earlier meaning of these names."""
        changed, self._model = set(names), None
        self._defined = {name: used for name, used in self._defined.items() if not used & changed}
        self._assumed = {key: entry for key, entry in self._assumed.items() if not entry[1] & changed}
        while stale := [line for line, built in self._built.items() if built.used & changed]:
            changed = {root_of(variable.symbol.name) for line in stale for variable in self._built.pop(line).variables}

    def model(self) -> Model:
        while self._model is None:
            self._check_definitions()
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
            self._refuse_assumed_ranges(self._model)
        return self._model

    def _refuse_assumed_ranges(self, model: Model) -> None:
        """`assume theta > 0` does not truncate a prior, so nothing may be derived as if it did."""
        for entry, (condition, used) in list(self._assumed.items()):
            priors = [name for name in model.random_in(condition) if self._is_prior(model.owner(name), model)]
            if priors and not isinstance(condition, Unequal):
                ranges = (plain(c) for variable in model.variables.values() for c in variable.law.range_conditions())
                fixed = (c for c in model.assumptions if not model.random_in(c))
                if not Facts([*fixed, *ranges]).holds(condition):
                    advice = "to restrict its prior, put the range on that line after `for`"
                    self._report(entry[1], InputError(f"{priors[0].name} is random: {advice}", span=entry[0].span))
                    self._built, self._model, self._assumed[entry] = {}, None, (TRUE, used)

    def _is_prior(self, name: Symbol, model: Model) -> bool:
        variable = model.variables[name]
        if name.name not in self.scope.declarations or variable.parents and not model.is_unspecified:
            return False
        has_no_range = not variable.law.normalised or isinstance(variable.law, UnspecifiedLaw)
        return has_no_range or any(name in other.parents for other in model.variables.values())

    def requirements(self) -> list[Expr]:
        """What given values must satisfy."""
        live = {declaration.statement for declaration in self.scope.declarations.values()}
        return [
            *self.assumed(),
            *(c for line, built in self._built.items() if line in live for c in built.requirements),
        ]

    def random_symbols(self) -> set[Symbol]:
        return set(map(ScopeLowering(self.scope, "").variable, (*self.scope.declarations, *self.scope.observed_only)))

    def assumed(self) -> list[Expr]:
        for entry in [entry for entry in self.scope.assumptions if entry not in self._assumed]:
            node, statement = entry
            lowering = ScopeLowering(self.scope, statement.text)
            try:
                condition = _of_squares(plain(lowering.condition(node)), self.scope)
                if has_arrays(condition):
                    from symbayes.problem.reading.array_declarations import assumed_of_arrays

                    condition = assumed_of_arrays(condition)
                related = [known for known, _ in self._assumed.values() if symbols_of(known) & symbols_of(condition)]
                if Facts(related).holds(condition) is False:
                    cause = "this contradicts what is assumed above" if related else "this can never hold"
                    raise InputError(cause, span=node.span)
            except Exception as error:
                condition = TRUE
                self._report(statement, as_error(error))
            self._assumed[entry] = condition, lowering.used
        return [condition for condition, _ in self._assumed.values() if condition != TRUE]

    def model_above(self, declaration: Declaration) -> Model:
        """All that the declaration depends on."""
        parts: dict[Statement, Built] = {}
        for parent in self._parents(declaration):
            if not self._collect(parent, parts):
                self.scope.refuse_broken(root_of(parent.names[0]))
        assumptions = [*self.assumed(), *(c for built in parts.values() for c in built.assumptions)]
        return Model([variable for built in parts.values() for variable in built.variables], assumptions)

    def facts_above(self, declaration: Declaration) -> Facts:
        """The assumptions, with the ranges of all that the declaration depends on."""
        model = self.model_above(declaration)
        ranges = (c for variable in model.variables.values() for c in variable.law.range_conditions())
        return Facts([*model.assumptions, *map(plain, ranges)])

    def _check_definitions(self) -> None:
        for name, definition in list(self.scope.definitions.items()):
            try:
                if name not in self._defined:
                    self._defined[name] = check_definition(name, self.scope)
            except Exception as error:
                self.scope.suspend(name, self._report(definition.statement, as_error(error)))

    def _report(self, statement: Statement, error: SymbayesError) -> int:
        """Lists a fault once, on the line that has it, and returns that line."""
        if isinstance(error, Unavailable):
            return error.cause_line
        if isinstance(error, Misplaced) and (culprit := self.scope.declarations.get(error.culprit)):
            statement, error.span = culprit.statement, None
        if statement not in self._reported:
            self._reported |= {statement}
            self.faults.append((statement, error))
        return statement.line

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
        if declaration in self._visiting:
            raise _circular(self._visiting[self._visiting.index(declaration) :])
        self._visiting = [*self._visiting, declaration]
        try:
            mentioned = self._mentioned(declaration)
            for name in mentioned:
                self.scope.refuse_broken(name)
            built = DeclarationReader(declaration, self, self.facts_above(declaration)).built()
            used = {*built.used, *mentioned, *map(root_of, declaration.names)}
            self._built[statement] = built._replace(used=used, mentioned=mentioned)
        except Exception as error:
            line = self._report(statement, as_error(error))
            for name in dict.fromkeys((*declaration.names, *self._priors_derived_from(declaration))):
                self.scope.suspend(name, line)
        finally:
            self._visiting = self._visiting[:-1]
        return self._built.get(statement)

    def _priors_derived_from(self, data: Declaration) -> list[str]:
        priors = (other for other in self.scope.declarations.values() if other.is_from_likelihood)
        return [name for prior in priors if {*names_in(prior.right)} & {*data.names} for name in prior.names]

    def _mentioned(self, declaration: Declaration) -> list[str]:
        """The names in its line, through any `let`. A derived prior does not depend on the data that it is for."""
        right = declaration.right
        from_likelihood = declaration.is_from_likelihood
        nodes = [*([] if from_likelihood else [right]), *declaration.ranges, *(axis.last for axis in declaration.axes)]
        own = {*map(root_of, declaration.names)}
        if declaration.relation == "~" and isinstance(right, tree.Call) and not from_likelihood:
            nodes[0] = right._replace(name="")  # the family `t` is not the variable t
        names = self.scope.reached_from(used_names(*nodes, *declaration.conditions))
        apart = [member for name in (*own, *names) for member in self.scope.members_apart(name)]
        letters = {axis.letter for axis in declaration.axes}
        return [name for name in (*names, *apart) if name not in own and name not in letters]

    def _parents(self, declaration: Declaration) -> list[Declaration]:
        declarations = self.scope.declarations
        built = self._built.get(declaration.statement)
        names = built.mentioned if built else self._mentioned(declaration)
        found = (declarations.get(name) or declarations.get(f"{name}^2") for name in names)
        return [parent for parent in found if parent and not self._is_earlier_step(parent, declaration)]

    def _is_earlier_step(self, parent: Declaration, child: Declaration) -> bool:
        """Two chains may depend on each other, if one looks only at the steps before."""
        if not (parent.axes and child.axes):
            return False
        uses = [node for node in tree.walk(child.right) if getattr(node, "name", "") in parent.names]
        shifts = (shifted_letter(node.arguments[0]) if isinstance(node, tree.Call) else None for node in uses)
        if not uses or not all(shift and shift[1] < 0 for shift in shifts):
            return False
        reached, waiting = set[str](), [parent]
        while waiting:
            new = self.scope.declarations.keys() & set(self._mentioned(waiting.pop())) - reached
            reached |= new
            waiting += map(self.scope.declarations.__getitem__, new)
        return child.names[0] in reached


def _circular(cycle: list[Declaration]) -> Misplaced:
    """The fault is on the line that closes the circle."""
    last = max(cycle, key=lambda declaration: declaration.statement.line)
    name, others = last.names[0], ", ".join(each.names[0] for each in cycle if each is not last)
    advice = (
        "; a posterior is not declared, but asked for with `derive` or tested with `check`" if last.conditions else ""
    )
    return Misplaced(name, f"the model is circular: {name} depends on itself, through {others}{advice}")


def _of_squares(condition: Expr, scope: Scope) -> Expr:
    """`σ > 1` as `σ² > 1`, where a question takes that square for the parameter."""
    roots = {sqrt(symbol(f"{name}^2")) for name in scope.squares}
    bounds = (test for test in condition.atoms(Relation) if roots.intersection(test.args))
    plainly = (test for test in bounds if all(side in roots or side.is_nonnegative for side in test.args))
    return substitute(condition, {test: test.func(*(side**2 for side in test.args)) for test in plainly})
