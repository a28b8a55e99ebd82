"""What goes without saying in statistics: a bar, a prime, a complement, and the operators that are integrals."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.names import is_greek, small
from symbayes.proofread.reading.notes import Fact, Notes, function_key

_DIVERGENCE = re.compile(r"@(KL|D|D_KL)")
_LIKELIHOODS = ("@L", "@Lik", "@lik")
_OPPOSITES = {">": "<=", ">=": "<", "!=": "="}


def unsaid(node: Node, key: str, notes: Notes, sides: Sequence[Node]) -> Iterator[Fact]:
    """That a bar is a sample's mean, `n_k` the size of a subset, `L` a likelihood, and a prime a derivative."""
    if of_a_group := _of_a_group(node, sides):
        yield of_a_group
    elif isinstance(node, tree.Name) and "_bar" in key and "power" not in key:
        index = marks.name("i")
        member = tree.Call(re.sub("_bar(_n$)?", "", key), (index,), (), True, marks.NOWHERE)
        count = marks.product([member, member], "/")
        yield Fact(marks.product([marks.call("sum", part, index) for part in (member, count)], "/"))
    elif marks.is_kind(node, marks.APPLIED) and node.name in _LIKELIHOODS and _is_of_parameters(node):
        yield Fact(tree.Call(f"{marks.APPLIED}p", node.conditions, node.arguments, False, node.span), is_kernel=True)
    elif marks.is_kind(node, marks.APPLIED) and node.name.endswith("'") and len(node.arguments) == 1:
        variable = node.arguments[0] if isinstance(node.arguments[0], tree.Name) else marks.name("t")
        function = node._replace(name=node.name[:-1], arguments=(variable,))
        if notes.has(function_key(function)):
            yield Fact(marks.call("derivative", function, variable), (variable.name,))


def _is_of_parameters(call: tree.Call) -> bool:
    """As `L(θ | y)` is, and `L(y | θ)` is not."""
    own, given = (marks.letters_in(*parts) for parts in (call.arguments, call.conditions))
    return bool(given) and any(map(is_greek, own)) and not any(map(is_greek, given))


def _of_a_group(node: Node, sides: Sequence[Node]) -> Fact | None:
    """The mean or the size of the one group that the link runs over: a subset, or a row of a table."""
    if not (isinstance(node, tree.Name) or marks.is_member(node)):
        return None
    name, places = str(node[0]), marks.letters_in(*marks.children(node))
    is_size = bool(re.fullmatch(r"[nN](_\w+|\d)", name) or places and name in ("n", "N"))
    if not (is_size or "_bar" in name):
        return None
    parts = [part for side in sides for part in marks.parts(side) if isinstance(part, tree.Call)]
    weights = {part.name: part for part in parts if part.name.startswith(marks.AMONG)}
    if len(weights) == 1 and (is_size or places or not name.endswith("_bar")):
        (weight,) = weights.values()
        count = marks.call("sum", weight, *weight.arguments)
        member = tree.Call(name.partition("_bar")[0], weight.arguments, (), True, marks.NOWHERE)
        total = marks.call("sum", marks.product([weight, member]), *weight.arguments)
        return Fact(count if is_size else marks.product([total, count], "/"))
    for series in (part for part in parts if part.name in ("sum", "prod") and len(places) == 1 and not is_size):
        body, index, *ends = series.arguments
        for cell in filter(marks.is_member, marks.parts(body)):
            own = sorted(str(place[0]) for place in cell.arguments)
            if cell.name == name.partition("_bar")[0] and own == sorted([*places, str(index[0])]):
                sums = [marks.call("sum", part, index, *ends) for part in (cell, marks.product([cell, cell], "/"))]
                return Fact(marks.product(sums, "/"), tuple(places))
    return None


@marks.remembered
def complement_of(probability: tree.Call) -> Node | None:
    """One less the probability of the opposite event, so that the two are one unknown."""
    match probability.arguments:
        case (tree.Unary("not", event),):
            pass
        case (tree.Compare(_, (sign,)) as event,) if sign in _OPPOSITES:
            event = event._replace(operators=(_OPPOSITES[sign],))
        case _:
            return None
    return marks.total([marks.number(1), probability._replace(arguments=(event,))], "-")


def is_total(node: Node) -> bool:
    """An integral, or a sum over a set that is only named."""
    is_over_a_set = isinstance(node, tree.Call) and node.name == "sum" and len(node.arguments) == 2
    return marks.is_integral(node) or is_over_a_set and not any(map(marks.is_member, marks.parts(node)))


def is_whole(total: tree.Call) -> bool:
    """Whether its range may be all of a support."""
    return all(marks.letters_in(end) in ([], ["inf"]) for end in total.arguments[2:]) and (
        len(total.arguments) == 2 or "inf" in marks.letters_in(total.arguments[-1])
    )


def densities_in(total: tree.Call) -> list[tree.Call]:
    """The functions and families in its body that are of its variable alone."""
    variable = tree.form(total.arguments[1:2])
    calls = (part for part in marks.parts(total.arguments[0]) if marks.is_kind(part, marks.APPLIED, marks.LAW))
    return [call for call in calls if tree.form(call.arguments) == variable]


def in_common_terms(*sides: Node) -> list[Node]:
    """With averages, entropies and divergences as integrals, where a side has an integral of their density."""
    totals = [part for side in sides for part in marks.parts(side) if isinstance(part, tree.Call) and is_total(part)]
    densities = [(total, density) for total in totals for density in densities_in(total)]

    def as_integral(node: Node) -> Node | None:
        for total, density in densities if marks.is_kind(node, marks.APPLIED) else ():
            assert isinstance(node, tree.Call)
            if (factor := _integrated_against(density, node, total)) is not None:
                return total._replace(arguments=(marks.product([density, factor]), *total.arguments[1:]))
        return None

    return [tree.rewritten(side, as_integral) if densities else side for side in sides]


def _integrated_against(density: tree.Call, node: tree.Call, total: tree.Call) -> Node | None:
    if (named := re.match(r"@E_([a-z]+)(?:\((\w+)\)$|\(|$)", node.name)) and not node.conditions:
        is_its_law = marks.is_kind(density, marks.LAW) and named[2] == total.arguments[1][0]
        value = partial(_as_value, total.arguments[1])
        return (
            tree.rewritten(marks.product(node.arguments), value) if named[1] == density.name[1:] or is_its_law else None
        )
    if node.name == "@E" and node.conditions and tree.form(node.conditions) == tree.form(density.conditions):
        is_its_variable = marks.variable_of(total.arguments[1]) in marks.letters_in(*node.arguments)
        is_alone = marks.is_density(density) and len(densities_in(total)) == 1
        return marks.product(node.arguments) if is_its_variable and is_alone and is_whole(total) else None
    if len(node.arguments) != 1 or node.conditions or _has_other_base(total):
        return None
    (subject,) = node.arguments
    if node.name in ("@H", "@h") and _is_name_of(subject, density):
        return tree.Unary("-", marks.call("log", density), node.span)
    if _DIVERGENCE.fullmatch(node.name) and marks.is_kind(subject, marks.UNREAD) and subject.conditions:
        first, second = subject.conditions
        other = next((each for each in densities_in(total) if _is_name_of(second, each)), None)
        if other and _is_name_of(first, density):
            return marks.call("log", marks.product([density, other], "/"))
    return None


def _as_value(variable: Node, node: Node) -> Node | None:
    return variable if isinstance(node, tree.Name) and small(node.name) == variable[0] else None


def _is_name_of(node: Node, density: tree.Call) -> bool:
    """As `f(x)`, `f` and `F` are of `f(x)`."""
    if isinstance(node, tree.Name):
        return small(node.name) == density.name[1:] and not density.conditions
    readings = node.arguments if marks.is_kind(node, marks.EITHER) else (node,)
    return tree.form(density) in map(tree.form, readings)


def _has_other_base(total: tree.Call) -> bool:
    """Whether information may be counted in bits."""
    return any(part[0] == "log" and not marks.letters_in(part) for part in marks.parts(total))


def without_antiderivative(left: Node, right: Node) -> tuple[Node, Node]:
    """`∫ f dx = F`, where `F` has `x`, as `f = F'`."""
    match left, right:
        case tree.Call("integral", (body, tree.Name(letter) as variable)), other if marks.has_free(other, letter):
            if not any(marks.is_integral(part) or marks.is_average(part) for part in marks.parts(other)):
                return body, marks.call("derivative", other, variable)
    return left, right
