"""What the lines so far declare, still as written. Lines may come in any order, so their meaning is settled later."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any, NamedTuple

from symbayes.algebra.lowering import FUNCTIONS
from symbayes.errors import InputError, suggestion
from symbayes.families import all_families, families_named
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement, as_assignment, as_named, as_relation, walk
from symbayes.notation.vocabulary import Vocabulary

DENSITY_LETTERS = ("p", "f", "pi")


class Convention(NamedTuple):
    names: tuple[str, ...]
    options: Mapping[str, str]


class Declaration(NamedTuple):
    """`names relation right for ranges`, the relation being `~`, `=` or `∝`. A square is named like `sigma^2`."""

    names: tuple[str, ...]
    conditions: tuple[Node, ...]
    relation: str
    right: Node
    ranges: tuple[Node, ...]
    size: Node | None
    conventions: Mapping[str, Convention]
    statement: Statement

    @property
    def is_of_arrays(self) -> bool:
        """Whether it names a family that has a vector or a matrix as a parameter."""
        families = families_named(getattr(self.right, "name", "")) if self.relation == "~" else []
        return any(hasattr(family, "arrays") for family in families)

    @property
    def is_unspecified(self) -> bool:
        return isinstance(self.right, tree.Name | tree.Call) and self.right.name == "any"


class Definition(NamedTuple):
    """A `let`. `part` says which end of an interval the name takes."""

    parameters: tuple[str, ...] | None
    body: Node
    part: tuple[int, int] | None
    statement: Statement


class Assigned(NamedTuple):
    """A `given`. The value is a node, or a Python number or sequence."""

    target: Node
    value: Any
    statement: Statement


class Scope:
    def __init__(self) -> None:
        self.declarations: dict[str, Declaration] = {}
        self.definitions: dict[str, Definition] = {}
        self.assumptions: list[tuple[Node, Statement]] = []
        self.givens: dict[str, Assigned] = {}  # under the name, or `name statistic` for a summary; oldest first
        self.conventions: dict[str, Convention] = {}
        self.spellings: dict[str, str] = {}
        self.sizes: dict[str, tuple[Node, Statement]] = {}  # of samples, and of vectors that are indexed like them
        self.indices: dict[str, str] = {}
        self.shapes: dict[str, tuple[tuple[Node, ...], Statement]] = {}  # from `is vector(k)` and `is matrix(n, k)`
        self.arrays: dict[str, Any] = {}  # the symbol of each vector and matrix, once the shapes are worked out
        self.hidden: set[str] = set()  # built-in names that the user has taken
        self.bare: set[str] = set()  # names that stand somewhere without a bracket after them
        self.known: dict[str, None] = {}  # every name, in order of appearance
        self.invented: dict[str, str] = {}  # the letters of each conjugate prior, with its variable
        self.broken: dict[str, int] = {}  # names whose line could not be read, with that line
        self.unusable: dict[str, int] = {}  # names whose given value was refused, with that line

    def copy(self) -> Scope:
        twin = Scope()
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        return twin

    @property
    def may_have_arrays(self) -> bool:
        values = (given.value for given in self.givens.values())
        firsts = (next(iter(getattr(v, "items", v)), 0) for v in values if isinstance(v, tree.Listing | list) or type(v) is tuple)
        has_rows = any(isinstance(first, tree.Listing | list) or type(first) is tuple for first in firsts)
        return bool(self.shapes or self.arrays) or has_rows or any(d.is_of_arrays for d in self.declarations.values())

    def is_random(self, name: str) -> bool:
        return name in self.declarations or f"{name}^2" in self.declarations or name in self.observed_only

    @property
    def observed_only(self) -> list[str]:
        """The `x` of `theta | x ~ any`."""
        below = (node for d in self.declarations.values() if d.is_unspecified for node in d.conditions)
        return [node.name for node in below if isinstance(node, tree.Name) and node.name not in self.declarations]

    def vocabulary(self, macros: Mapping[str, Any]) -> Vocabulary:
        sizes = {name: statement.text[slice(*node.span)] for name, (node, statement) in self.sizes.items()}
        return Vocabulary(
            names={name for name in self.known if name in self.bare or name in self.hidden or not _is_built_in(name)},
            random={name.partition("^")[0] for name in (*self.declarations, *self.observed_only)},
            samples=sizes,
            vectors={name for name, array in self.arrays.items() if array.cols == 1},
            matrices={name for name, array in self.arrays.items() if array.cols != 1},
            functions={name for name, definition in self.definitions.items() if definition.parameters is not None},
            spellings=self.spellings,
            macros=macros,
        )

    def add(self, statement: Statement) -> None:
        """Any statement that is not a question."""
        if statement.ranges and statement.keyword:
            raise InputError(f"`{statement.keyword}` takes no `for`", span=statement.ranges[0].span)
        if statement.keyword in ("", "assume", "let", "given"):
            self.note_names(statement)
        if not statement.keyword:
            self._declare(statement)
        elif statement.keyword == "let":
            self._define(statement)
        else:
            for node in statement.items:
                getattr(self, f"_{statement.keyword}")(node, statement)

    def note_names(self, statement: Statement) -> None:
        for node in (inner for top in (*statement.items, *statement.ranges) for inner in walk(top)):
            if isinstance(node, tree.Name | tree.Call):
                self.known[node.name] = None
                if isinstance(node, tree.Name):
                    self.bare.add(node.name)

    def give(self, target: Node, value: Any, statement: Statement) -> None:
        name = variable_name(target)
        if name is None:
            samples = [inner.name for inner in walk(target) if isinstance(inner, tree.Name)]
            if not isinstance(target, tree.Call | tree.Index) or not samples and not getattr(target, "square", False):
                raise InputError("give a value to a name, or to a summary such as mean(x)", span=target.span)
            key = " ".join([*samples[:1], "".join(statement.text[slice(*target.span)].split())])
            self.givens.pop(samples[0] if samples else key, None)
        else:
            key = name
            self.drop_value(name)
            self.hidden.add(name)
        self.givens.pop(key, None)
        self.givens[key] = Assigned(target, value, statement)
        self.unusable.pop(key.partition(" ")[0].partition("^")[0], None)

    def drop_value(self, name: str) -> None:
        root = name.partition("^")[0]
        self.givens = {k: v for k, v in self.givens.items() if k.partition(" ")[0].partition("^")[0] != root}

    def remove(self, name: str) -> None:
        """Whatever was declared or defined under this name, with any partners in a joint density."""
        for old in [self.declarations.get(spelling) for spelling in (name, f"{name}^2")]:
            for replaced in old.names if old else ():
                self.declarations.pop(replaced, None)
                self.sizes.pop(replaced, None)
        self.definitions.pop(name, None)
        self.broken.pop(name, None)

    def _declare(self, statement: Statement) -> None:
        subjects, conditions, relation, right = _sides(statement)
        letters = {node.arguments[0].name for node in subjects if _is_indexed(node)}  # type: ignore[union-attr]
        names = tuple(variable_name(node, indexed=True) or _not_a_variable(node) for node in subjects)
        ranges, size = [], None
        for node in statement.ranges:
            if isinstance(node, tree.Binary) and node.operator == "in" and getattr(node.left, "name", "") in letters:
                size = _size(node)
            else:
                ranges.append(node)
        if letters and size is None:
            letter = min(letters)
            raise InputError(f"say how many there are: add `for {letter} in 1..n`", span=subjects[0].span)
        declaration = Declaration(
            names, conditions, relation, right, tuple(ranges), size, dict(self.conventions), statement
        )
        for name in names:
            root = name.partition("^")[0]
            self.remove(root)
            self.hidden.add(root)
        self.declarations.update(dict.fromkeys(names, declaration))
        for node in (inner for top in (*statement.items, *ranges) for inner in walk(top)) if size else ():
            if _is_indexed(node) and (letter := node.arguments[0].name) in letters:  # type: ignore[union-attr]
                self.sizes[node.name], self.indices[node.name] = (size, statement), letter  # type: ignore[union-attr,assignment]

    def _define(self, statement: Statement) -> None:
        waiting: list[Node] = []
        for node in statement.items:
            sides = as_assignment(node)
            waiting.append(sides[0] if sides else node)
            if sides is None:
                continue
            targets = list(waiting[0].items) if isinstance(waiting[0], tree.Group) else waiting
            for position, target in enumerate(targets):
                part = (position, len(targets)) if len(targets) > 1 else None
                name, parameters = _signature(target)
                self.remove(name)
                self.definitions[name] = Definition(parameters, sides[1], part, statement)
                self.hidden.add(name)
            waiting = []
        if waiting:
            raise InputError("write `let name = formula` or `let K(t, theta) = formula`", span=waiting[0].span)

    def _assume(self, node: Node, statement: Statement) -> None:
        if isinstance(node, tree.Binary) and node.operator == "is":
            kind = node.right
            counts = {"vector": 1, "matrix": 2}
            if not (
                isinstance(node.left, tree.Name)
                and isinstance(kind, tree.Call)
                and counts.get(kind.name) == len(kind.arguments)
            ):
                raise InputError("write `m is vector(k)` or `X is matrix(n, k)`", span=node.span)
            self.shapes[node.left.name] = (kind.arguments, statement)
        else:
            self.assumptions.append((node, statement))
        sides = (
            node.operands if isinstance(node, tree.Compare) else (node.left,) if isinstance(node, tree.Binary) else ()
        )
        self.hidden.update(side.name for side in sides if isinstance(side, tree.Name) and side.name != "inf")

    def _given(self, node: Node, statement: Statement) -> None:
        sides = as_assignment(node)
        if sides is None:
            raise InputError("write `given name = value`", span=node.span)
        self.give(*sides, statement)

    def _forget(self, node: Node, statement: Statement) -> None:
        name = variable_name(node)
        if name is None or name.partition("^")[0] not in self.known:
            raise InputError(f"there is no such name to forget{suggestion(name or '', self.known)}", span=node.span)
        self.drop_value(name)
        self.unusable.pop(name, None)

    def _convention(self, node: Node, statement: Statement) -> None:
        if not isinstance(node, tree.Call):
            raise InputError("write a family with its argument names, such as Gamma(shape, rate)", span=node.span)
        variants = families_named(node.name)
        if not variants:
            raise unknown_family(node.name, node)
        options = {
            pair[0]: pair[1].value for pair in map(as_named, node.arguments) if pair and isinstance(pair[1], tree.Text)
        }
        names = tuple(argument.name for argument in node.arguments if isinstance(argument, tree.Name))
        forms = [form.names for family in variants for form in family.forms]
        if len(names) + len(options) != len(node.arguments) or not any(set(names) <= set(form) for form in forms):
            choices = " or ".join(dict.fromkeys(f"{variants[0].name}({', '.join(form)})" for form in forms))
            raise InputError(f"these are not its arguments: write {choices}", span=node.span)
        self.conventions[variants[0].name] = Convention(names, options)

    def _notation(self, node: Node, statement: Statement) -> None:
        named = as_named(node)
        if named is None or not isinstance(named[1], tree.Latex):
            raise InputError(r"write a name and its LaTeX, such as `notation s2 = $\sigma^2$`", span=node.span)
        self.spellings[named[0]] = named[1].source.strip()
        self.known[named[0]] = None


def variable_name(node: Node, indexed: bool = False) -> str | None:
    """The name in `theta` or `sigma^2`, or with `indexed` in `x[i]`."""
    if isinstance(node, tree.Name) or indexed and _is_indexed(node):
        return node.name  # type: ignore[union-attr]
    match node:
        case tree.Binary("^", tree.Name(name), tree.Number("2")):
            return f"{name}^2"
    return None


def names_in(*nodes: Node) -> Iterator[str]:
    return (inner.name for node in nodes for inner in walk(node) if isinstance(inner, tree.Name | tree.Call))


def unknown_family(name: str, node: Node) -> InputError:
    choices = [*(family.name for family in all_families()), "flat", "table", "curve", "conjugate", "jeffreys", "maxent"]
    return InputError(f"there is no family called {name}{suggestion(name, choices)}", span=node.span)


def _is_built_in(name: str) -> bool:
    return name in FUNCTIONS or len(name) > 1 and name[0].isupper() and bool(families_named(name))


def _is_indexed(node: Node) -> bool:
    return (
        isinstance(node, tree.Call)
        and node.square
        and len(node.arguments) == 1
        and isinstance(node.arguments[0], tree.Name)
    )


def _sides(statement: Statement) -> tuple[tuple[Node, ...], tuple[Node, ...], str, Node]:
    first = statement.items[0]
    if len(statement.items) == 1 and isinstance(first, tree.Distributed):
        left = first.subject
        subjects, conditions = (left.subjects, left.conditions) if isinstance(left, tree.Given) else ((left,), ())
        if len(subjects) > 1 or isinstance(subjects[0], tree.Group):
            raise InputError("declare one variable on each line", span=left.span)
        return subjects, conditions, "~", first.distribution
    relation = as_relation(first) if len(statement.items) == 1 else None
    if relation and len(relation.operators) == 1 and relation.operators[0] in ("=", "∝"):
        density = relation.operands[0]
        if isinstance(density, tree.Call) and density.name in (*DENSITY_LETTERS, "P") and density.arguments:
            return density.arguments, density.conditions, relation.operators[0], relation.operands[1]
    advice = "`given` for a value, `let` for a name, `assume` for a condition, or `derive` or `check` for a question"
    raise InputError(f"this is not a declaration like `theta ~ Beta(a, b)`; start the line with {advice}")


def _size(node: tree.Binary) -> Node:
    match node.right:
        case tree.Binary("..", tree.Number("1"), size):
            return size
    raise InputError("a sample is indexed from 1, as in `for i in 1..n`", span=node.right.span)


def _signature(target: Node) -> tuple[str, tuple[str, ...] | None]:
    if isinstance(target, tree.Name):
        return target.name, None
    if isinstance(target, tree.Call) and not target.conditions:
        parameters = tuple(variable_name(argument) or _not_a_variable(argument) for argument in target.arguments)
        return target.name, parameters
    raise InputError("only a name or a function such as K(t, theta) can be defined", span=target.span)


def _not_a_variable(node: Node) -> str:
    raise InputError("expected the name of a variable here, such as theta, sigma^2 or x[i]", span=node.span)
