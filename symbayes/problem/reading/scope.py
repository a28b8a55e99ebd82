"""What the lines so far declare, still as written. Lines may come in any order, so their meaning is settled later."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any

from symbayes.algebra.lowering import CONSTANTS
from symbayes.errors import InputError, LimitExceeded, suggestion
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement, as_assignment, as_named, walk
from symbayes.notation.vocabulary import Convention
from symbayes.problem.reading import lines
from symbayes.problem.reading.axes import axes_of
from symbayes.problem.reading.lines import DENSITY_LETTERS, Axis, names_in, root_of, variable_name
from symbayes.problem.reading.probabilities import remainders
from symbayes.problem.reading.query_record import Query
from symbayes.problem.reading.records import Assigned, Declaration, Definition

MAX_VARIABLES = 2000


class Unavailable(InputError):
    """Something that this needs has an error, which is reported on its own line."""

    def __init__(self, name: str, line: int) -> None:
        super().__init__(f"{name} is not available, because line {line} has an error")
        self.cause_line = line


def _squared(*formulas: Node) -> Iterator[str]:
    names = (variable_name(node) for formula in formulas for node in walk(formula))
    return (root_of(name) for name in names if name and name != root_of(name))


class Scope:
    def __init__(self, queries: Mapping[str, Query]) -> None:
        self.queries = queries
        self.declarations: dict[str, Declaration] = {}
        self.definitions: dict[str, Definition] = {}
        self.assumptions: list[tuple[Node, Statement]] = []
        self.givens: dict[str, Assigned] = {}  # under the name, or `name statistic` for a summary; oldest first
        self.conventions: dict[str, Convention] = {}
        self.spellings: dict[str, str] = {}
        self.axes: dict[str, tuple[Axis, ...]] = {}  # of samples, and of constants that are indexed like them
        self.shapes: dict[str, tuple[tuple[Node, ...], Statement]] = {}  # from `is vector(k)` and `is matrix(n, k)`
        self.remainders: dict[str, tuple[str, ...]] = {}  # each probability that is assumed to be 1 less these others
        self.arrays: dict[str, Any] = {}  # the symbol of each vector and matrix, once the shapes are worked out
        self.transposes = False  # whether a question has transposed a given list, which makes such lists vectors
        self.squares: set[str] = set()  # constants that stand for the root of their square, which a question is about
        self.hidden: set[str] = set()  # built-in names that the user has taken
        self.bare: set[str] = set()  # names that stand somewhere without a bracket after them
        self.known: dict[str, None] = {}  # every name, in order of appearance
        self.invented: dict[str, str] = {}  # the letters of each conjugate prior, with its variable
        self.broken: dict[str, int] = {}  # names whose line could not be read, with that line
        self.suspended: dict[str, Declaration | Definition] = {}  # those of them that a later line may yet mend
        self.unusable: dict[str, int] = {}  # names whose given value was refused, with that line

    def copy(self) -> Scope:
        twin = Scope(self.queries)
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        return twin

    def factors_behind(self, node: Node) -> tree.Call | None:
        """The call of `mean_field` that this is, or names."""
        definition = self.definitions.get(node.name) if isinstance(node, tree.Name) else None
        call = definition.body if definition else node
        query = (
            self.queries.get(call.name) if isinstance(call, tree.Call) and call.name not in self.definitions else None
        )
        return call if query and query.factors else None  # type: ignore[return-value]

    def gives_distribution(self, node: Node | None) -> bool:
        """Whether this is a subject with its conditions, or a query such as `laplace`, but for `laplace(p(x))`."""
        query = self.queries.get(node.name) if isinstance(node, tree.Call) else None
        if query and query.reply and isinstance(first := next(iter(getattr(node, "arguments", ())), None), tree.Call):
            query = None if first.name in DENSITY_LETTERS and first.name not in self.hidden else query
        return isinstance(node, tree.Given) or bool(query and query.distribution)

    @property
    def may_have_arrays(self) -> bool:
        values = (given.value for given in self.givens.values())
        firsts = (
            next(iter(getattr(v, "items", v)), 0)
            for v in values
            if isinstance(v, tree.Listing | list) or type(v) is tuple
        )
        has_rows = any(isinstance(first, tree.Listing | list) or type(first) is tuple for first in firsts)
        is_declared = any(declaration.is_of_arrays for declaration in self.declarations.values())
        return bool(self.shapes or self.arrays or self.transposes) or has_rows or is_declared

    def refuse_broken(self, name: str) -> None:
        if name in self.broken:
            raise Unavailable(name, self.broken[name])

    def suspend(self, name: str, line: int) -> None:
        """Takes a declaration or a definition out of use, because of the error on this line."""
        self.suspended[name] = (self.declarations if name in self.declarations else self.definitions).pop(name)
        self.broken[root_of(name)] = line

    def revive(self) -> list[str]:
        """Puts back all that was suspended, to be tried again."""
        revived, self.suspended = self.suspended, {}
        for name, entry in revived.items():
            self.broken.pop(root_of(name), None)
            if isinstance(entry, Declaration):
                self.declarations[name] = entry
            else:
                self.definitions[name] = entry
        return list(map(root_of, revived))

    def reached_from(self, names: Iterable[str]) -> list[str]:
        """These names, and those behind any `let` among them."""
        found = dict.fromkeys(names)
        waiting = list(found)
        while waiting:
            if definition := self.definitions.get(waiting.pop()):
                own = definition.parameters or ()
                new = [name for name in lines.used_names(definition.body) if name not in found and name not in own]
                found.update(dict.fromkeys(new))
                waiting += new
        return list(found)

    def model_lines(self) -> list[Statement]:
        """The declarations and definitions that are in force."""
        return [*(d.statement for d in self.declarations.values()), *(d.statement for d in self.definitions.values())]

    def is_in_model(self, name: str) -> bool:
        """Whether any line but a `given` has it."""
        found = [*self.model_lines(), *(entry.statement for entry in self.suspended.values())]
        found += [*(line for _, line in self.assumptions), *(line for _, line in self.shapes.values())]
        return name in self.invented or any(name in names_in(*line.items, *line.ranges) for line in found)

    def squares_asked_about(self, statement: Statement) -> set[str]:
        """The constants that the model has only as squares, and whose squares are a question's parameters."""
        reached = self.reached_from(names_in(*statement.items))
        behind = (self.definitions[name].body for name in reached if name in self.definitions)
        calls = (node for top in (*statement.items, *behind) for node in walk(top) if isinstance(node, tree.Call))
        asking = (call for call in calls if call.name in self.queries and self.queries[call.name].is_of_parameters)
        if not (asked := {*_squared(*(part for call in asking for part in call.arguments))} - self.squares):
            return set()
        model = [part for line in self.declarations.values() for part in (*line.statement.items, *line.ranges)]
        squared, used = [*_squared(*model)], [*names_in(*model)]
        constants = (name for name in asked if not (self.is_random(name) or name in (*self.definitions, *self.axes)))
        return {name for name in constants if 0 < squared.count(name) == used.count(name)}

    def labels_of(self, name: str) -> list[str]:
        """The values of a variable that is declared by a table of labels, or as one label."""
        right = self.declarations[name].right if name in self.declarations else None
        if not isinstance(right, tree.Call) or right.name != "table":
            return []
        keys = (row.left for row in right.arguments if isinstance(row, tree.Binary))
        return [key.value for key in keys if isinstance(key, tree.Text)]

    def is_random(self, name: str) -> bool:
        return name in self.declarations or f"{name}^2" in self.declarations or name in self.observed_only

    @property
    def observed_only(self) -> list[str]:
        """The `x` of `theta | x ~ any`."""
        below = (node for d in self.declarations.values() for node in d.conditions if d.is_unspecified)
        return [node.name for node in below if isinstance(node, tree.Name) and node.name not in self.declarations]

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
        if statement.keyword in ("", "assume", "let") and self.assumptions:
            laws = [line.right for line in self.declarations.values() if line.has_indices]
            taken = self.declarations.keys() | self.definitions.keys() | self.axes.keys()
            self.remainders = remainders((node for node, _ in self.assumptions), laws, taken)

    def note_names(self, statement: Statement) -> None:
        for node in (inner for top in (*statement.items, *statement.ranges) for inner in walk(top)):
            if isinstance(node, tree.Name | tree.Call):
                self.known[node.name] = None
                if isinstance(node, tree.Name):
                    self.bare.add(node.name)

    def give(self, target: Node, value: Any, statement: Statement) -> None:
        name = variable_name(target)
        if name is None:
            key = self._summary_key(target, statement)
            if not key.endswith("[0]"):  # that one comes before the sample's list
                self.givens.pop(root_of(key), None)
        else:
            key = name
            self.drop_value(name)
            self.hidden.add(name)
            self._drop_earlier_size(name, statement)
        self.givens.pop(key, None)
        self.givens[key] = Assigned(target, value, statement)
        self.unusable.pop(root_of(key), None)

    def drop_value(self, name: str) -> None:
        self.givens = {
            key: given for key, given in self.givens.items() if root_of(key) != root_of(name) or key.endswith("[0]")
        }

    def remove(self, name: str) -> None:
        """Whatever was declared or defined under this name, with any partners in a joint density."""
        for spelling in (name, f"{name}^2"):
            old = self.suspended.pop(spelling, None) or self.declarations.get(spelling)
            for replaced in old.names if isinstance(old, Declaration) else ():
                self.declarations.pop(replaced, None)
                self.suspended.pop(replaced, None)
                self.broken.pop(root_of(replaced), None)
            if isinstance(old, Declaration) and old.axes:
                self._note_samples()
        self.definitions.pop(name, None)
        self.broken.pop(name, None)

    def _summary_key(self, target: Node, statement: Statement) -> str:
        """The sample's name, and then the summary as it was typed."""
        names = [
            node.name
            for node in walk(target)
            if isinstance(node, tree.Name) or isinstance(node, tree.Call) and node.square
        ]
        if not names:
            raise InputError("give a value to a name, or to a summary such as mean(x)", span=target.span)
        sample = next((name for name in names if name in self.axes), names[0])
        return f"{sample} {''.join(statement.text[slice(*target.span)].split())}"

    def _drop_earlier_size(self, name: str, statement: Statement) -> None:
        """A sample's length replaces the size, unless the summaries of another sample rest on that."""
        for size in (variable_name(axis.last) or "" for axis in self.axes.get(name, ())):
            if size in self.givens and self.givens[size].statement != statement and not self.is_size_of_summaries(size):
                del self.givens[size]

    def is_size_of_summaries(self, name: str) -> bool:
        summarised = (root_of(key) for key in self.givens if " " in key)
        return any(variable_name(self.axes[sample][0].last) == name for sample in summarised if sample in self.axes)

    def _declare(self, statement: Statement) -> None:
        sides = lines.sides_of(statement)
        names = tuple(lines.declared_name(node, indexed=True) for node in sides.subjects)
        if len({*map(root_of, names)}) < len(names):
            raise InputError("this density has the same variable twice", span=sides.subjects[-1].span)
        axes, ranges = lines.axes_and_ranges(sides, statement)
        declaration = Declaration(names, *sides[1:], ranges, axes, dict(self.conventions), statement)
        self._refuse_member_twice(declaration)
        for name in map(root_of, names):
            for prior in self._priors_left_behind(name, declaration):
                self.remove(root_of(prior))
            self.remove(name)
            self.hidden.update((name, name.partition("[")[0]))
        if len(self.declarations) >= MAX_VARIABLES:
            raise LimitExceeded(f"a model has a limit of {MAX_VARIABLES} variables; a sample x[i] counts as one")
        self.declarations.update(dict.fromkeys(names, declaration))
        if declaration.has_indices:
            self._note_samples()

    def _priors_left_behind(self, data: str, new: Declaration) -> list[str]:
        """Those derived from the likelihood that this line replaces, if it no longer has their parameter."""
        if data not in self.declarations:
            return []
        used = {*self.reached_from(names_in(new.right, *new.ranges))}
        derived = (it for it in self.declarations.values() if it.is_from_likelihood and data in names_in(it.right))
        return [prior.names[0] for prior in derived if used.isdisjoint(map(root_of, prior.names))]

    def _refuse_member_twice(self, new: Declaration) -> None:
        """A member with a line of its own comes before the range of its sample's line."""
        sample = new.names[0].partition("[")[0]
        whole = new if new.axes else self.declarations.get(sample)
        apart = [name for name in (self.declarations if new.axes else new.names) if name.startswith(f"{sample}[")]
        for name in apart if whole and whole.axes else ():
            assert whole is not None
            if len(whole.axes) > 1 or int(name[len(sample) + 1 : -1]) >= whole.axes[0].first:
                advice = "a member with a line of its own comes before the range, as x[1] does before `t in 2..T`"
                raise InputError(f"{name} is declared twice, by itself and in the range of {sample}: {advice}")

    def _note_samples(self) -> None:
        entries = {entry.statement: entry for entry in (*self.declarations.values(), *self.suspended.values())}
        indexed = [entry for entry in entries.values() if isinstance(entry, Declaration) and entry.has_indices]
        self.axes = axes_of(indexed, self.shapes, self.declarations.keys() | self.definitions.keys())

    def letter_of(self, sample: str) -> str:
        """Of its first index, as declared."""
        return self.axes[sample][0].letter if sample in self.axes else "i"

    def is_letter(self, name: str) -> bool:
        return any(axis.letter == name for axes in self.axes.values() for axis in axes)

    def is_in_size(self, name: str) -> bool:
        """Whether the range of some index ends at a formula that has it."""
        return name in names_in(*(axis.last for axes in self.axes.values() for axis in axes))

    def is_chain(self, name: str) -> bool:
        """Whether some line looks back at its earlier members."""
        formulas = (declaration.right for declaration in self.declarations.values() if declaration.axes)
        return any(offset < 0 for formula in formulas for offset in lines.offsets_of(name, formula))

    def members_apart(self, name: str) -> list[str]:
        """Those of a sample that have a line of their own, like `x[0]`."""
        return [other for other in self.declarations if other.startswith(f"{name}[")] if name in self.axes else []

    def _define(self, statement: Statement) -> None:
        for targets, body in lines.definitions_in(statement):
            for position, target in enumerate(targets):
                part = (position, len(targets)) if len(targets) > 1 else None
                name, parameters = lines.signature(target)
                self.remove(name)
                self.drop_value(name)
                self.unusable.pop(name, None)
                self.definitions[name] = Definition(parameters, body, part, statement)
                self.hidden.add(name)

    def _assume(self, node: Node, statement: Statement) -> None:
        if isinstance(node, tree.Binary) and node.operator == "is":
            kind = node.right
            counts = {"vector": 1, "matrix": 2}
            if not (
                isinstance(node.left, tree.Name)
                and isinstance(kind, tree.Call)
                and counts.get(kind.name) == len(kind.arguments)
            ):
                others = "`a > 0` for positive, `k in 0..inf` for an integer"
                raise InputError(f"write {others}, `m is vector(k)` or `X is matrix(n, k)`", span=node.span)
            self.shapes[node.left.name] = (kind.arguments, statement)
            self._note_samples()
        else:
            self.assumptions.append((node, statement))
        self.hidden.update(_assumed_names(node))

    def _given(self, node: Node, statement: Statement) -> None:
        sides = as_assignment(node)
        if sides is None:
            other = (
                "; a condition goes after `assume`, or after the bar of a query"
                if isinstance(node, tree.Compare)
                else ""
            )
            raise InputError(
                lines.comma_advice(node, statement) or f"write `given name = value`{other}", span=node.span
            )
        earlier = self.givens.get(name := variable_name(sides[0]) or "")
        if earlier and earlier.statement is statement:
            raise InputError(f"{name} is given twice on this line", span=sides[0].span)
        self.give(*sides, statement)

    def _forget(self, node: Node, statement: Statement) -> None:
        name = variable_name(node)
        if name is None:
            self.givens.pop(self._summary_key(node, statement), None)
            return
        if root_of(name) not in self.known and root_of(name) not in self.unusable:
            raise InputError(f"no line above has {name}{suggestion(name, self.known)}", span=node.span)
        self.drop_value(name)
        self.unusable.pop(root_of(name), None)

    def _convention(self, node: Node, statement: Statement) -> None:
        if not isinstance(node, tree.Call):
            raise InputError("write a family with its argument names, such as Gamma(shape, rate)", span=node.span)
        variants = lines.variants_of(node)
        options = {
            pair[0]: pair[1].value for pair in map(as_named, node.arguments) if pair and isinstance(pair[1], tree.Text)
        }
        names = tuple(argument.name for argument in node.arguments if isinstance(argument, tree.Name))
        forms = [form.names for family in variants for form in family.forms]
        if not any(options.items() <= family.options.items() for family in variants):
            known = " or ".join(f'{key}="{value}"' for family in variants for key, value in family.options.items())
            raise InputError(f"{variants[0].name} has {known or 'no such option'}", span=node.span)
        if len(set(names)) + len(options) != len(node.arguments) or not any(set(names) <= set(form) for form in forms):
            choices = " or ".join(dict.fromkeys(f"{variants[0].name}({', '.join(form)})" for form in forms))
            raise InputError(f"these are not its arguments: write {choices}", span=node.span)
        self.conventions[variants[0].name] = Convention(names, options, node.name)

    def _notation(self, node: Node, statement: Statement) -> None:
        named = as_named(node)
        if named is None or not isinstance(named[1], tree.Latex):
            raise InputError(r"write a name and its LaTeX, such as `notation s2 = $\sigma^2$`", span=node.span)
        self.spellings[named[0]] = named[1].source.strip()
        self.known[named[0]] = None


def _assumed_names(node: Node) -> set[str]:
    """Those that stand alone in an assumption. In `0 < t < pi`, the constant is only a bound on another name."""
    if isinstance(node, tree.Binary) and node.operator == "and":
        return _assumed_names(node.left) | _assumed_names(node.right)
    sides = node.operands if isinstance(node, tree.Compare) else (node.left,) if isinstance(node, tree.Binary) else ()
    names = {side.name for side in sides if isinstance(side, tree.Name)} - {"inf"}
    if sides and {*names_in(node)} - {*CONSTANTS}:
        return names - ({*CONSTANTS} - {variable_name(sides[(len(sides) - 1) // 2])})
    return names
