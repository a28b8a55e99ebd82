"""Looks for the one token that, put right, makes a failing link hold. That is the evidence that it was meant to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from symbayes.errors import CannotDerive
from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.tree import Node
from symbayes.proofread.judging import events
from symbayes.proofread.judging.binders import INTEGRALS, NoFormula
from symbayes.proofread.judging.meanings import CONSTANTS, Circular, kind_of
from symbayes.proofread.judging.readings import HOLDS, Reading
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.names import small, stem_of
from symbayes.proofread.reading.notes import key_of

MAX_WORK = 20_000  # nodes closed
DERIVATION = 700  # what one costs, in nodes
MAX_LETTERS = 14
LONG, LONG_WITH_STRAY = 14, 8
SIGN, POWER, FACTOR, BY_ONE, LETTER, NUMBER, EXTRA = (
    "a wrong sign",
    "a wrong power",
    "a wrong factor",
    "off by one",
    "a wrong symbol",
    "a wrong number",
    "a factor that only one side has",
)
FUNCTION, COPIED, NO_INDEX = "a function too many", "a term was copied and not changed", "the index is missing"
INVERTED, SWAPPED = "a factor is the wrong way up", "the arguments are swapped"
_ONE, _TWO = marks.number(1), marks.number(2)


class Site(NamedTuple):
    """A part of a side. `put` gives the side with another in its place."""

    node: Node
    holder: Node | None
    put: Callable[[Node], Node]


_Edits = Callable[[Site], Iterator[tuple[str, Node]]]


class Repair(NamedTuple):
    side: int
    slip: str
    site: Site
    new: Node
    closed: list[Node]  # both sides, once it is made


def repairs_of(reading: Reading) -> Iterator[Repair]:
    """The likeliest first. The edits leave their traces in the reading."""
    setting, meaning = reading.setting, reading.meaning
    most = meaning.work + DERIVATION * meaning.derivations + MAX_WORK
    sites = [list(_sites(Site(side, None, lambda new: new), reading)) for side in setting.sides]
    letters = _letters(reading)
    kinds: list[_Edits] = [_signs, _powers, _numbers, _factors, _inversions]
    strays = {meaning.kin[name] for name in reading.strays}
    if any("«" in name for name in reading.strays):
        return
    symbols = partial(_symbols, letters=letters, reading=reading)
    lettered: list[_Edits] = [symbols, _surplus] if len(strays) <= 2 else []
    meaning.opens_new = set(map(kind_of, meaning.used))
    throughout: _Edits = partial(_throughout, letters=letters)
    for kind in (throughout, *([] if strays else kinds), *lettered):
        for side in (1, 0) if setting.k is not None else (1,):
            letters.sort(key=lambda letter: letter[0] not in marks.letters_in(setting.sides[side]))
            edits = (
                (site, slip, new)
                for site in sites[side]
                if kind is symbols or not _is_in_unknown(site)
                for slip, new in kind(site)
            )
            for site, slip, new in takewhile(lambda _: meaning.work + DERIVATION * meaning.derivations < most, edits):
                closed = list(reading.sides)
                try:
                    closed[side] = meaning.side(site.put(new))
                except (CannotDerive, Circular, NoFormula):
                    continue
                if reading.outcome(*reading.compared(closed)) == HOLDS and not _is_hollow(slip, reading, closed[side]):
                    yield Repair(side, slip, site, new, closed)


def _is_hollow(slip: str, reading: Reading, closed: Node) -> bool:
    """Whether nothing is left to vary in a `∝`, or a one was added to something too small to be seen beside it."""
    is_checked = slip == BY_ONE or reading.setting.relation == "∝" and all(map(marks.letters_in, reading.setting.sides))
    return is_checked and any(reading.symbols) and bool(np.allclose(reading.values(closed), 1, equal_nan=True))


def _sites(site: Site, reading: Reading) -> Iterator[Site]:
    node = site.node
    if marks.is_kind(node, marks.EITHER):
        chosen = node.arguments[reading.meaning.chosen.get(node.name, 0)]
        yield from _sites(site._replace(node=chosen), reading)
        return
    yield site
    for field, position in _open_places(node, reading):
        old = getattr(node, field)

        def put(new: Node, field: str = field, position: int | None = position, old: tuple[Node, ...] = old) -> Node:
            value = new if position is None else (*old[:position], new, *old[position + 1 :])
            return site.put(node._replace(**{field: value}))  # type: ignore[arg-type]

        yield from _sites(Site(old if position is None else old[position], node, put), reading)


def _open_places(node: Node, reading: Reading) -> list[tuple[str, int | None]]:
    """Not an index. In a short link, not what a density is of: it may state a symmetry."""
    match node:
        case tree.Sum(parts) | tree.Product(parts) | tree.Group(parts):
            return [(node._fields[0], k) for k in range(len(parts))]
        case tree.Compare(parts) if events.EVENTS in reading.meaning.stand_ins:
            return [("operands", k) for k in range(len(parts))]
        case tree.Call() if events.EVENTS in reading.meaning.stand_ins and (
            events.is_bounded(node) or events.is_cdf(node)
        ):
            return [("arguments", 0)]
        case tree.Unary():
            return [("operand", None)]
        case tree.Binary("^"):
            return [("left", None), ("right", None)]
        case tree.Call(name, arguments, conditions, False) if name[0] != marks.UNREAD:
            if name[0] == marks.APPLIED and marks.head_of(node) not in marks.AVERAGES:
                fields = (("arguments", arguments), ("conditions", conditions))
                is_odd = _has_own_argument(node, reading) or any(_lost_square(part, reading) for part in arguments)
                is_long = reading.setting.size >= (
                    LONG_WITH_STRAY if is_odd or key_of(node) in reading.meaning.used else LONG
                )
                return [
                    (field, k)
                    for field, parts in fields
                    for k, part in enumerate(parts)
                    if is_long and isinstance(part, tree.Name)
                ]
            kept = [k for k in range(len(arguments)) if k != 1 or name not in marks.BINDERS]
            if marks.is_integral(node) and INTEGRALS in reading.meaning.stand_ins:
                kept = [0]  # the limits are idle
            parameters = range(len(conditions) if name[0] == marks.LAW else 0)
            return [*(("arguments", k) for k in kept), *(("conditions", k) for k in parameters)]
    return []


def _has_own_argument(call: Node | None, reading: Reading) -> bool:
    """Whether it is a marginal density of a letter that is no variable, and that the link has nowhere else."""
    if call is None or not marks.is_density(call) or len(call.arguments) != 1 or call.conditions:
        return False
    if small(str(call.arguments[0][0])) in reading.setting.models[0].declared:
        return False
    return sum(part[0] == call.arguments[0][0] for part in reading.setting.parts) == 1


def _lost_square(letter: Node, reading: Reading) -> bool:
    """Whether the link has it squared everywhere else."""
    parts = reading.setting.parts
    squares = sum(marks.is_square(part) and part.left[0] == letter[0] for part in parts)
    return isinstance(letter, tree.Name) and sum(part[0] == letter.name for part in parts) - 1 == squares > 0


def _is_in_unknown(site: Site) -> bool:
    holder = site.holder
    return holder is not None and marks.is_kind(holder, marks.APPLIED) and marks.head_of(holder) not in marks.AVERAGES


def _is_whole(site: Site) -> bool:
    """Whether it is all of a bracket, an argument, an exponent, a side, or a fraction's top or bottom."""
    holder = site.holder
    if isinstance(holder, tree.Binary):
        return site.node is holder.right
    return not isinstance(holder, tree.Sum | tree.Unary | tree.Product) or holder[1] == ("/",)


def _signs(site: Site) -> Iterator[tuple[str, Node]]:
    node = site.node
    if isinstance(node, tree.Sum):
        for k, sign in enumerate(node.operators):
            yield SIGN, node._replace(operators=(*node.operators[:k], "+-"[sign == "+"], *node.operators[k + 1 :]))
    if isinstance(node, tree.Unary) and node.operator == "-":
        yield SIGN, node.operand
    elif (
        isinstance(site.holder, tree.Sum)
        and node is site.holder.terms[0]
        or _is_whole(site)
        and not isinstance(node, tree.Sum)
    ):
        yield SIGN, tree.Unary("-", node, node.span)


def _numbers(site: Site) -> Iterator[tuple[str, Node]]:
    node = site.node
    if isinstance(node, tree.Product):
        yield from ((FACTOR, _without_factor(node, k)) for k, factor in enumerate(node.factors) if factor[0] == "2")
    if _is_whole(site) and site.holder is not None and not isinstance(node, tree.Number):
        terms, signs = node[:2] if isinstance(node, tree.Sum) else ((node,), ())
        yield from ((BY_ONE, tree.Sum((*terms, _ONE), (*signs, sign), node.span)) for sign in "+-")
    if isinstance(node, tree.Number) and (value := build.integer(node)) is not None:
        others = {value - 1, value + 1, 2 * value, value // 2} - {value, 0, -1}
        yield from ((NUMBER, marks.number(other)) for other in sorted(others))


def _powers(site: Site) -> Iterator[tuple[str, Node]]:
    node = site.node
    if isinstance(node, tree.Binary) and node.operator == "^":
        yield POWER, node.left
    elif isinstance(node, tree.Name | tree.Group | tree.Call | tree.Number) and node[0] not in marks.BINDERS:
        yield POWER, build.power(node, _TWO)
    if isinstance(node, tree.Call) and node.name == "sqrt":
        yield POWER, node.arguments[0]
    elif isinstance(node, tree.Call) and node.name in ("log", "exp", "derivative"):
        yield FUNCTION, node.arguments[0]


def _factors(site: Site) -> Iterator[tuple[str, Node]]:
    if isinstance(site.holder, tree.Sum) or _is_whole(site):
        yield FACTOR, marks.product([_TWO, site.node])
        yield FACTOR, marks.product([site.node, _TWO], "/")


def _inversions(site: Site) -> Iterator[tuple[str, Node]]:
    node = site.node
    if isinstance(node, tree.Product):
        for k, sign in enumerate(node.operators):
            is_repeated = [*map(tree.form, node.factors)].count(tree.form(node.factors[k + 1])) > 1
            if not (is_repeated or isinstance(node.factors[k + 1], tree.Number)):  # nobody meant a/a
                signs = (*node.operators[:k], "*/"[sign == "*"], *node.operators[k + 1 :])
                yield INVERTED, node._replace(operators=signs)
    if isinstance(node, tree.Product) and node.operators == ("/",):
        top, bottom = node.factors
        yield INVERTED, bottom if top[0] == "1" else node._replace(factors=(bottom, top))
    elif site.holder is not None and marks.is_kind(site.holder, marks.LAW):
        yield INVERTED, marks.product([_ONE, node], "/")
    if marks.is_kind(node, marks.LAW) and len(node.conditions) == 2:
        yield SWAPPED, node._replace(conditions=node.conditions[::-1])


def _symbols(site: Site, letters: list[Node], reading: Reading) -> Iterator[tuple[str, Node]]:
    node = site.node
    if _is_in_unknown(site) and _lost_square(node, reading):
        yield POWER, build.power(node, _TWO)
    if isinstance(node, tree.Number) and len(node.text) > 1:
        yield from ((NUMBER, other) for other in letters if isinstance(other, tree.Number) and other.text != node.text)
    letters = [other for other in letters if not isinstance(other, tree.Number)]
    if isinstance(node, tree.Name) and node.name not in CONSTANTS or marks.is_member(node):
        is_listed = site.holder is not None and (isinstance(site.holder, tree.Sum) or _is_in_unknown(site))
        taken = [*map(tree.form, marks.children(site.holder) if site.holder and is_listed else [node])]
        if _is_in_unknown(site) and not _has_own_argument(site.holder, reading):  # it may be a step by independence
            letters = [other for other in letters if stem_of(str(other[0])) == stem_of(str(node[0]))]
        yield from ((LETTER, other) for other in letters if tree.form(other) not in taken)  # nobody meant a - a


def _throughout(site: Site, letters: list[Node]) -> Iterator[tuple[str, Node]]:
    """One symbol for another in all of a term that repeats the last, or of a sum's body that lacks its index."""
    node, holder = site.node, site.holder
    if isinstance(holder, tree.Sum) and marks.size(node) > 1:
        if [*map(tree.form, holder.terms)].count(tree.form(node)) > 1:
            others = [*letters, marks.number(0), _ONE]
            for old in _atoms(node):
                yield from ((COPIED, _replaced(node, old, new)) for new in others if type(new) is type(old))
    elif isinstance(holder, tree.Call) and holder.name in ("sum", "prod") and node is holder.arguments[0]:
        index = holder.arguments[1]
        atoms = [] if marks.has_free(node, str(index[0])) else _atoms(node)
        yield from ((NO_INDEX, _replaced(node, old, index)) for old in atoms if isinstance(old, tree.Name))


def _atoms(node: Node) -> list[Node]:
    return list({part[0]: part for part in marks.parts(node) if isinstance(part, tree.Name | tree.Number)}.values())


def _replaced(node: Node, old: Node, new: Node) -> Node:
    return tree.rewritten(node, lambda part: new if type(part) is type(old) and part[0] == old[0] else None)


def _surplus(site: Site) -> Iterator[tuple[str, Node]]:
    node = site.node
    if isinstance(node, tree.Product):
        for k, factor in enumerate(node.factors):
            if not isinstance(factor, tree.Number) and not any(map(_may_be_one, marks.parts(factor))):
                yield EXTRA, _without_factor(node, k)


def _without_factor(node: tree.Product, k: int) -> Node:
    rest = [pair for at, pair in enumerate(zip(("*", *node.operators), node.factors, strict=True)) if at != k]
    signs, factors = zip(*(rest if rest[0][0] != "/" else [("*", _ONE), *rest]), strict=True)
    return node._replace(factors=factors, operators=signs[1:]) if signs[1:] else factors[0]


def _may_be_one(node: Node) -> bool:
    return marks.is_kind(node, marks.APPLIED, marks.UNREAD) or node[0] in ("integral", "sum", "I")


def _letters(reading: Reading) -> list[Node]:
    """Those of the link, the reading's formulas and the chain, with their kin; then the link's longer numbers."""
    setting = reading.setting
    nodes = (
        *setting.sides,
        *(fact.body for fact in reading.meaning.used.values()),
        *setting.at.read_sides,
        *map(marks.name, reading.meaning.sizes),
    )
    found = (
        part for node in nodes for part in marks.parts(node) if isinstance(part, tree.Name) or marks.is_member(part)
    )
    named = {tree.form(part): part for part in found if part[0] not in (*CONSTANTS, "i", "j")}
    siblings = (name for letter in setting.letters for name in setting.notes.siblings(letter, setting.at))
    named |= {tree.form(part): part for part in map(marks.name, siblings) if tree.form(part) not in named}
    numbers = {part.text: part for part in setting.parts if isinstance(part, tree.Number)}
    return [*list(named.values())[:MAX_LETTERS], *(part for text, part in numbers.items() if len(text) > 1)]
