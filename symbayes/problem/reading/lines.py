"""Takes apart a line of the model, and names the usual slips in its form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeGuard

from symbayes.errors import InputError, suggestion
from symbayes.families import all_families, families_named
from symbayes.families.family import Family
from symbayes.notation import tree
from symbayes.notation.names import canonical
from symbayes.notation.tree import Node, Statement, as_assignment, as_relation, walk

MAX_INDICES = 3
DENSITY_LETTERS = ("p", "f", "pi")
SUMS = {"sum", "prod", "mean"}
FROM_LIKELIHOOD = ("conjugate", "jeffreys")
DERIVED_PRIORS = (*FROM_LIKELIHOOD, "maxent", "fit")
_SPECIAL_PRIORS = ("flat", "any", "table", "curve", *DERIVED_PRIORS)
_NAME = r"[^\W\d]\w*"


class Sides(NamedTuple):
    subjects: tuple[Node, ...]
    conditions: tuple[Node, ...]
    relation: str
    right: Node


def variable_name(node: Node, indexed: bool = False) -> str | None:
    """The name in `theta` or `sigma^2`, or with `indexed` in `x[i]`."""
    match node:
        case tree.Name(name):
            return name
        case tree.Call(name) if indexed and letters_of(node):
            return name
        case tree.Call(name, (tree.Number(position),), (), True) if indexed and position.isdigit():
            return f"{name}[{int(position)}]"
        case tree.Binary("^", tree.Name(name), tree.Number("2")):
            return f"{name}^2"
    return None


def declared_name(node: Node, indexed: bool = False) -> str:
    if name := variable_name(node, indexed):
        return name
    if indexed and isinstance(node, tree.Call | tree.Product | tree.Binary) and not getattr(node, "square", False):
        advice = "give it a name, as in `tau ~ Gamma(...)`, and then write `let sigma2 = 1/tau`"
        raise InputError(f"a function of a variable cannot be declared: {advice}", span=node.span)
    if indexed and isinstance(node, tree.Call):
        cause = "an index here is a letter, as in `x[i] ~ ... for i in 1..n`, or one number, as in `x[0] ~ ...`"
        raise InputError(cause, span=node.span)
    raise InputError("expected the name of a variable here, such as theta, sigma^2 or x[i]", span=node.span)


def variants_of(node: tree.Name | tree.Call) -> list[Family]:
    """Those of the family that it names, which must exist."""
    if variants := families_named(node.name):
        return variants
    choices = [*(family.name for family in all_families()), "flat", "table", "curve", "conjugate", "jeffreys", "maxent"]
    raise InputError(f"there is no family called {node.name}{suggestion(node.name, choices)}", span=node.span)


def root_of(key: str) -> str:
    """The name that `sigma^2`, or the key of a summary, is about."""
    return key.partition(" ")[0].partition("^")[0]


def names_in(*nodes: Node) -> Iterator[str]:
    return (inner.name for node in nodes for inner in walk(node) if isinstance(inner, tree.Name | tree.Call))


@lru_cache(maxsize=4096)
def used_names(*nodes: Node) -> tuple[str, ...]:
    """Leaves out the labels of named arguments, so that `rate=2` does not depend on a variable called `rate`."""
    named = [inner for node in nodes for inner in walk(node) if isinstance(inner, tree.Name | tree.Call)]
    calls = (node for node in named if isinstance(node, tree.Call) and node.name not in ("I", "P", *DENSITY_LETTERS))
    labels = {pair[0] for call in calls for pair in map(as_assignment, call.arguments) if pair}
    return tuple(node.name for node in named if isinstance(node, tree.Call) or node not in labels)


def is_indexed(node: Node) -> TypeGuard[tree.Call]:
    """Whether it is written like `x[i]`."""
    return (
        isinstance(node, tree.Call)
        and node.square
        and len(node.arguments) == 1
        and isinstance(node.arguments[0], tree.Name)
        and not node.conditions
    )


def letters_of(node: Node) -> tuple[str, ...]:
    """The indices of something written like `y[i, j]`, if all are letters."""
    if not (isinstance(node, tree.Call) and node.square) or node.conditions:
        return ()
    letters = tuple(place.name for place in node.arguments if isinstance(place, tree.Name))
    return letters if len(letters) == len(node.arguments) else ()


def shifted_letter(node: Node) -> tuple[str, int] | None:
    """The letter and the offset of an index like `t - 1`."""
    match node:
        case tree.Name(letter):
            return letter, 0
        case tree.Group((inner,)):
            return shifted_letter(inner)
        case tree.Sum((tree.Name(letter), tree.Number(offset)), (sign,)) if offset.isdigit():
            return letter, int(sign + offset)
    return None


def offsets_of(name: str, formula: Node) -> list[int]:
    """How far each index of this sample in the formula is from a letter: -1 for `x[t-1]`."""
    uses = (node for node in walk(formula) if isinstance(node, tree.Call) and node.square and node.name == name)
    return [shift[1] for node in uses for shift in map(shifted_letter, node.arguments) if shift]


def places_of(node: Node, is_call: Callable[[tree.Call], bool]) -> tuple[Node, ...]:
    """The indices of a member or an entry; none for any other node."""
    if isinstance(node, tree.Call):
        return node.arguments if node.square and not is_call(node) else ()
    return node.indices if isinstance(node, tree.Index) else ()


def letter_of(node: tree.Call) -> str:
    return getattr(node.arguments[0], "name", "")


def sides_of(statement: Statement) -> Sides:
    first = statement.items[0]
    if len(statement.items) == 1 and isinstance(first, tree.Distributed):
        left, right = first.subject, first.distribution
        subjects, conditions = (left.subjects, left.conditions) if isinstance(left, tree.Given) else ((left,), ())
        if isinstance(subjects[0], tree.Group) and getattr(right, "name", "").lower() == "jeffreys":
            subjects = (*subjects[0].items, *subjects[1:])
        elif len(subjects) > 1 or isinstance(subjects[0], tree.Group):
            raise InputError("declare one variable on each line", span=left.span)
        if isinstance(right, tree.Name | tree.Call) and right.name.lower() in _SPECIAL_PRIORS:
            right = right._replace(name=right.name.lower())
        if isinstance(right, tree.Call) and right.name == "flat" and not right.arguments:
            right = tree.Name("flat", right.span)
        return Sides(subjects, conditions, "~", right)
    relation = as_relation(first) if len(statement.items) == 1 else None
    if relation and len(relation.operators) == 1 and relation.operators[0] in ("=", "∝"):
        density = relation.operands[0]
        if isinstance(density, tree.Call) and density.name in (*DENSITY_LETTERS, "P") and density.arguments:
            return Sides(density.arguments, density.conditions, relation.operators[0], relation.operands[1])
    if tree.as_named(first) and len(typed := statement.text.partition("#")[0].strip()) < 50:
        raise InputError(f"this line needs a keyword: write `given {typed}` for a value, or `let {typed}` for a name")
    advice = "`given` for a value, `let` for a name, `assume` for a condition, or `derive` or `check` for a question"
    raise InputError(f"this is not a declaration like `theta ~ Beta(a, b)`; start the line with {advice}")


class Axis(NamedTuple):
    """`letter in first..last`, on a line."""

    letter: str
    first: int
    last: Node
    statement: Statement


def axes_and_ranges(sides: Sides, statement: Statement) -> tuple[tuple[Axis, ...], tuple[Node, ...]]:
    """What follows `for`: the range of each index, in the order of the subject's brackets, and the other conditions."""
    brackets = {letters_of(node) for node in sides.subjects}
    if len(brackets) > 1:
        raise InputError("the members of one line share one index", span=sides.subjects[-1].span)
    letters, axes, ranges = brackets.pop(), {}, []
    if len(letters) > MAX_INDICES or len({*letters}) < len(letters):
        raise InputError(f"a sample has up to {MAX_INDICES} indices, each its own letter", span=sides.subjects[0].span)
    for node in map(_as_membership, statement.ranges):
        if isinstance(node, tree.Binary) and node.operator == "in" and getattr(node.left, "name", "") in letters:
            if (axis := _axis(node, statement)).letter in axes:
                raise InputError(f"the index {axis.letter} has two ranges", span=node.span)
            axes[axis.letter] = axis
        else:
            ranges.append(node)
    for letter in letters:
        if letter not in axes:
            cause = f"the index {letter} has no range: say how many there are, with `for {letter} in 1..n`"
            raise InputError(cause, span=sides.subjects[0].span)
    for axis in axes.values():
        outer = {other.letter for other in axes.values() if axis.letter not in names_in(other.last)} - {axis.letter}
        if {*names_in(axis.last)} & {*names_in(*sides.subjects)} - outer:
            raise InputError("the size of a sample cannot depend on its members or its index", span=axis.last.span)
    for node in walk(sides.right) if letters and not SUMS & {*names_in(sides.right)} else ():
        if stray := {"i", "j"}.intersection(letters_of(node)).difference(letters):
            raise InputError(f"the index of this line is {letters[0]}, not {min(stray)}", span=node.span)
    _refuse_idle_ranges(sides, ranges)
    return tuple(map(axes.__getitem__, letters)), tuple(ranges)


def definitions_in(statement: Statement) -> Iterator[tuple[list[Node], Node]]:
    """The targets and the right side of each part of a `let`."""
    items, waiting = list(statement.items), list[Node]()
    if isinstance(whole := items[0], tree.Given) and (sides := as_assignment(whole.subjects[0])):
        subject = tree.Given((sides[1], *whole.subjects[1:]), whole.conditions, (sides[1].span[0], whole.span[1]))
        yield [sides[0]], subject
        return
    for node in items:
        sides = as_assignment(node)
        waiting.append(sides[0] if sides else node)
        if sides:
            yield list(waiting[0].items) if isinstance(waiting[0], tree.Group) else waiting, sides[1]
            waiting = []
    if waiting:
        usage = "write `let name = formula` or `let K(t, theta) = formula`"
        raise InputError(comma_advice(waiting[0], statement) or usage, span=waiting[0].span)


def signature(target: Node) -> tuple[str, tuple[str, ...] | None]:
    if isinstance(target, tree.Name):
        return target.name, None
    if not isinstance(target, tree.Call) or target.conditions:
        raise InputError("only a name or a function such as K(t, theta) can be defined", span=target.span)
    if target.square:
        cause = f"formulas act on a sample member by member, so leave out the index: `let {target.name} = ...`"
        raise InputError(cause, span=target.span)
    parameters = tuple(map(declared_name, target.arguments))
    if len(set(parameters)) < len(parameters):
        raise InputError(f"{target.name} has the same parameter twice", span=target.span)
    return target.name, parameters


def comma_advice(node: Node, statement: Statement) -> str:
    """For a number that a comma has cut off from the one before it."""
    found = re.search(r"(\d+),( *)$", statement.text[: node.span[0]])
    if not found or not isinstance(node, tree.Number):
        return ""
    if found[2]:
        return "a list goes in square brackets, like [3, 1, 4]"
    whole = f"{found[1]}{node.text} without separators, or " if len(node.text) == 3 else ""
    return f"a comma separates items: write {whole}{found[1]}.{node.text} with a decimal point"


def names_meant(keyword: str, rest: str) -> list[str]:
    """The names that a statement was to set, guessed from its text, as it may not parse."""
    rest = rest.partition("#")[0]
    if keyword == "given":
        found = re.findall(rf"({_NAME})(?:\^2|\[\w+\])?\)*\s*=", rest) or re.findall(_NAME, rest)[:1]
    elif keyword == "vary":
        found = re.findall(rf"(?:^|,)\s*(?:\w+\()?({_NAME})", rest)
    elif keyword == "convention":
        found = [family.name for name in re.findall(rf"({_NAME}) *\(", rest) for family in families_named(name)]
    elif keyword == "let":
        while (flat := re.sub(r"[(\[][^()\[\]]*[)\]]", "", rest)) != rest and not rest.startswith("("):
            rest = flat
        found = re.findall(rf"(?:^\(?|,)\s*({_NAME})(?=[\w\s,)]*=)", rest)
    elif keyword == "" and re.search(r"[~∼=∝]|propto", rest):
        density = re.match(r"(?:p|f|pi|P)\(([^|)]*)", rest)
        parts = density[1].split(",") if density else [rest]
        found = [name[1] for part in parts if (name := re.match(rf"\s*({_NAME})", part))]
    else:
        found = []
    return [canonical(name.removesuffix("²")) for name in found]


def _as_membership(node: Node) -> Node:
    """`i = 1..n` as `i in 1..n`."""
    match node:
        case tree.Compare((left, tree.Binary("..") as right), ("=",)):
            return tree.Binary("in", left, right, node.span)
    return node


def _axis(node: tree.Binary, statement: Statement) -> Axis:
    match node:
        case tree.Binary(_, tree.Name(letter), tree.Binary("..", first, last)) if _whole_number(first):
            return Axis(letter, _whole_number(first), last, statement)
    advice = "a chain may start later, as in `for t in 2..T`, and a member before it is declared apart"
    raise InputError(f"a sample is indexed from 1, as in `for i in 1..n`; {advice}", span=node.right.span)


def _whole_number(node: Node) -> int:
    """Or else 0."""
    return int(node.text) if isinstance(node, tree.Number) and node.text.isdigit() and len(node.text) < 10 else 0


def _refuse_idle_ranges(sides: Sides, ranges: list[Node]) -> None:
    """A `for` is about the variable, or else about a parameter that the line has."""
    own = list(dict.fromkeys(root_of(declared_name(node, indexed=True)) for node in sides.subjects))
    others = {*names_in(sides.right, *sides.conditions)}
    if sides.relation != "~" and not {*own} & {*others, *names_in(*ranges)}:
        others = {*names_in(*sides.conditions)}
    others.update(name for node in ranges if {*own} & {*names_in(node)} for name in names_in(node))
    for node in ranges:
        names = list(names_in(node))
        if {*own, *others}.intersection(names):
            continue
        name = names[0] if names else ""
        if isinstance(node, tree.Binary) and name in ("i", "j", "k", "t") and not letters_of(sides.subjects[0]):
            sample = own[0].removesuffix(f"_{name}")
            raise InputError(f"a sample has its index in square brackets: write {sample}[{name}]", span=node.span)
        cause = f"this range is {f'of {name}, ' if name else ''}not of {own[0]}, which the line declares"
        raise InputError(cause + suggestion(name, own), span=node.span)


def cases_of(node: Node | None) -> list[Node]:
    """The branches of `a if c else b`; any other formula alone."""
    if node is None:
        return []
    node = tree.unbracketed(node)
    return [*cases_of(node.then), *cases_of(node.otherwise)] if isinstance(node, tree.Choice) else [node]
