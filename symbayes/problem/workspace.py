"""A problem's state as its statements are run. It prints nothing; errors are raised."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import Any

from symbayes.algebra.lowering import CONSTANTS
from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.derive.engine import Engine
from symbayes.errors import InputError
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.notation import tree
from symbayes.notation.plain import parse_statement
from symbayes.notation.tree import KEYWORDS, Statement
from symbayes.problem.queries.catalogue import QUERIES
from symbayes.problem.questions.calls import Asking
from symbayes.problem.reading.building import Fault, ModelBuilder
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import DENSITY_LETTERS, names_in, names_meant, variable_name
from symbayes.problem.reading.positions import with_free_positions
from symbayes.problem.reading.scope import Scope
from symbayes.problem.reading.unknown_names import refuse_unknown_names
from symbayes.problem.reading.vocabulary import vocabulary_of
from symbayes.problem.values.columns import Columns
from symbayes.problem.values.givens import GivenReader

QUESTIONS = ("derive", "check", "refute", "show", "plot")
_OPENING = re.compile(rf"\s*(?:({'|'.join(KEYWORDS)}|{tree.SHOW})\b)?\s*(.*)", re.DOTALL)


def keyword_of(text: str) -> str:
    """Without parsing, and so even of a statement that cannot be read."""
    return _OPENING.match(text)[1] or ""  # type: ignore[index]


class Workspace:
    def __init__(self, folder: Path | None = None) -> None:
        self.scope = Scope(QUERIES)
        self.builder = ModelBuilder(self.scope)
        self.columns = Columns(folder or Path())
        self.macros: Mapping[str, Any] = {}
        self.statements: list[Statement] = []  # those that are not questions, for the printer's notation
        self.faults: list[Fault] = []  # found in earlier lines, and not yet reported
        self._state: tuple[Model, Data] | None = None
        self._memory: dict[Hashable, Any] = {}
        self._met: set[Hashable] = set()

    def copy(self) -> Workspace:
        twin = copy(self)
        twin.scope = self.scope.copy()
        twin.builder, twin.statements, twin.faults = self.builder.copy(twin.scope), list(self.statements), []
        return twin

    def without_values(self, names: Iterable[str], statement: Statement) -> Workspace:
        """A copy in which these names of the statement are symbols, whatever they were given."""
        twin = self.copy()
        twin.scope.note_names(statement)
        for name in names:
            twin.scope.drop_value(name)
        twin.changed(statement)
        return twin

    def parse(self, text: str, line: int = 1) -> Statement:
        """With any LaTeX in it read, by the names that the lines above have."""
        statement = parse_statement(text, line)
        if "$" not in text or statement.keyword == "notation":
            return statement
        from symbayes.notation.latex import read_latex, read_latex_with_ranges

        self._settle_shapes()
        vocabulary = vocabulary_of(self.scope, self.macros)

        def read(node: Any) -> Any:
            if isinstance(node, tree.Latex):
                return read_latex(node, vocabulary)
            if isinstance(node, tree.Distributed) and isinstance(node.distribution, tree.Latex):
                return tree.Distributed(read(node.subject), read_latex(node.distribution, vocabulary, True), node.span)
            if isinstance(node, tree.Node):
                return type(node)(*map(read, node[:-1]), node.span)  # type: ignore[call-arg]
            return tuple(map(read, node)) if isinstance(node, tuple) else node

        whole = statement.items[0] if len(statement.items) == 1 else None
        if isinstance(whole, tree.Latex) and statement.keyword in ("", "check", "refute", "show"):
            formula, ranges = read_latex_with_ranges(whole, vocabulary)
            return statement._replace(items=(formula,), ranges=(*ranges, *read(statement.ranges)))
        return statement._replace(items=read(statement.items), ranges=read(statement.ranges))

    def add(self, statement: Statement) -> None:
        """Any statement that is not a question. What it means is checked by `context`, once all lines are in."""
        before = self.scope.remainders
        self.scope.add(statement)
        if changed := before.items() ^ self.scope.remainders.items():
            self.builder.touch(name for name, _ in changed)
        self.statements.append(statement)
        self.changed(statement)
        if "$" in statement.text and not statement.keyword:
            self._adopt_first_members()

    def _adopt_first_members(self) -> None:
        """In LaTeX, `x_0` reads as a name of its own until a chain `x_t` is declared that starts from it."""
        scope = self.scope
        for sample in filter(scope.is_chain, list(scope.axes)):
            for name in (f"{sample}{position}" for position in range(scope.axes[sample][0].first)):
                if name in scope.declarations and (line := scope.declarations[name].statement).text.startswith("$"):
                    scope.remove(name)
                    scope.known.pop(name, None)
                    self.builder.touch([name])
                    self.add(self.parse(line.text, line.line))

    def set_aside(self, text: str, line: int) -> str:
        """Marks the names that a statement with an error was to set, and returns its keyword."""
        keyword, rest = _OPENING.match(text).groups("")  # type: ignore[union-attr]
        for name in names_meant(keyword, rest):
            if keyword in ("given", "vary"):
                self.scope.drop_value(name)
                self.scope.unusable[name] = line
            elif keyword == "convention":
                self.scope.conventions.pop(name, None)
            else:
                self.scope.remove(name)
                self.scope.broken[name] = line
                self.builder.touch([name])
        if keyword not in QUESTIONS:
            self._state, self._memory = None, {}
        return keyword

    def changed(self, statement: Statement) -> None:
        self._state, self._memory = None, {}
        if statement.keyword in ("", "assume", "let"):
            self.builder.touch({*_subjects_of(statement), *self.scope.revive()})
        elif hidden := {*CONSTANTS, *DENSITY_LETTERS, *"BEFIP"}.intersection(names_in(*statement.items)):
            self.builder.touch(hidden)

    def context(self) -> Context:
        """Validates the model and the given values. Lines with faults are set aside, and listed in `faults`."""
        if self._state is None:
            self._settle_shapes()
            model = self.builder.model()
            givens = GivenReader(self.scope, model, self.builder.requirements(), self.columns, self._met)
            self._state = model, givens.data()
            self.faults += self.builder.faults + givens.faults
            self.builder.faults = []
        return Engine(*self._state, self._memory)

    def _note_transposes(self, statement: Statement) -> None:
        marks = (node for top in statement.items for node in tree.walk(top) if getattr(node, "operator", "") == "'")
        if "'" in statement.text and not self.scope.may_have_arrays and self.scope.givens.keys() & names_in(*marks):
            self.scope.transposes, self._state, self._memory = True, None, {}

    def _settle_shapes(self) -> None:
        if self._state is None and self.scope.may_have_arrays:
            from symbayes.problem.reading.shapes import arrays_of

            before, self.scope.arrays = self.scope.arrays, arrays_of(self.scope, self.columns, self.faults)
            sizes = (size for array in self.scope.arrays.values() for size in array.shape if size.is_symbol)
            self.scope.known.update(dict.fromkeys(size.name for size in sizes))
            self.builder.touch({name for name, _ in before.items() ^ self.scope.arrays.items()})

    def lowering(self, statement: Statement, context: Context | None = None) -> ScopeLowering:
        """For the formulas of a question."""
        self._note_transposes(statement)
        if context is None and (twin := self._with_listed_samples(statement) or self._with_squares(statement)):
            return twin.lowering(statement, twin.context())
        asking = Asking(with_free_positions(statement, self.scope, context or self.context()))
        lowering = ScopeLowering(self.scope, statement.text, asking)
        refuse_unknown_names(statement, lowering)
        for node in (inner for top in statement.items for inner in tree.walk(top)):
            if isinstance(node, tree.Call) and node.name in DENSITY_LETTERS and lowering.is_call(node):
                for argument in node.arguments:
                    if isinstance(argument, tree.Name) and self._is_derived_variable(argument, lowering):
                        asking.record.held[argument.name] = symbol(argument.name)
        return lowering.binding(asking.record.held)

    def _with_listed_samples(self, statement: Statement) -> Workspace | None:
        """`theta | x = [1, 2]` is asked as if the sample were given, so the question may use it in no other way."""
        nodes = [node for top in statement.items for node in tree.walk(top)]
        pairs = (tree.as_named(part) for node in nodes for part in getattr(node, "conditions", ()))
        listed = [pair for pair in pairs if pair and pair[0] in self.scope.axes and isinstance(pair[1], tree.Listing)]
        if not listed:
            return None
        self.context()
        twin, names = self.copy(), list(names_in(*statement.items))
        for name, values in listed:
            if names.count(name) > 1 or any(name in self.scope.reached_from([other]) for other in {*names} - {name}):
                raise InputError(f"to use {name} more than once, put `given {name} = [...]` above", span=values.span)
            twin.scope.give(tree.Name(name, values.span), values, statement)
        twin._state, twin._memory = None, {}
        twin.context()
        if twin.faults:
            raise twin.faults[0][1]
        return twin

    def _with_squares(self, statement: Statement) -> Workspace | None:
        """`mle(sigma^2 | x)` after `var=sigma^2` takes that square as one parameter."""
        self.context()
        if not (squares := self.scope.squares_asked_about(statement)):
            return None
        twin = self.copy()
        twin.scope.squares |= squares
        twin.builder.touch(squares)
        twin._state, twin._memory = None, {}
        twin.context()
        return None if twin.faults else twin

    def _is_derived_variable(self, name: tree.Name, lowering: ScopeLowering) -> bool:
        assert lowering.asking is not None
        model = lowering.asking.context.model
        if name.name not in self.scope.definitions or model.is_unspecified or lowering.named_subject(name):
            return False
        return bool(model.random_in(plain(lowering.lower(name))))


def _subjects_of(statement: Statement) -> set[str]:
    """The names whose meaning, or range, a line may change."""
    if statement.keyword == "assume":
        return set(names_in(*statement.items))
    names: set[str] = set()
    for node in statement.items:
        if statement.keyword and isinstance(node, tree.Given):
            node = node.subjects[0]
        relation = tree.as_relation(node)
        left = node.subject if isinstance(node, tree.Distributed) else relation.operands[0] if relation else node
        if isinstance(left, tree.Given) or isinstance(left, tree.Call) and not statement.keyword and not left.square:
            names.update(names_in(*(left.subjects if isinstance(left, tree.Given) else left.arguments)))
        else:
            names.update(names_in(left))
    indexed = (inner for top in statement.items for inner in tree.walk(top) if isinstance(inner, tree.Call))
    apart = (variable_name(node, indexed=True) for top in statement.items for node in tree.walk(top))
    return names | {node.name for node in indexed if node.square} | {name for name in apart if name and "[" in name}
