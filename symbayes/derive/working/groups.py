"""Names for the counts and sums of the groups that labels make: `n_k`, and `n_k ȳ_k`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sympy import Expr, Mul, Symbol, Tuple

from symbayes.algebra.conditions import AllOf, Equal, Indicator
from symbayes.algebra.nodes import At, Element, contains, index, symbol, symbols_of
from symbayes.algebra.queries import Distribution
from symbayes.algebra.samples import Total, along_each, index_of, varies
from symbayes.algebra.written import Named, Subscripts, plain, rewritten
from symbayes.model.model import Model
from symbayes.model.working import Sentence, Working


class _Group(NamedTuple):
    """A sum over the positions at which labels have certain values. `places` are all that it leaves free."""

    total: Expr
    labels: tuple[Expr, ...]  # the equations
    member: Symbol | None  # that is summed; None in a count
    places: tuple[Expr, ...]

    def at(self, letters: Collection[Expr]) -> _Group:
        """With these in its places. Two of those may be the same number, so each label is set by itself."""
        own = dict(zip(self.places, letters, strict=False)) if len(self.places) > len(self.labels) else {}
        free = dict(list(own.items())[: len(self.places) - len(self.labels)])
        values = list(letters)[len(self.places) - len(self.labels) :]
        labels = [Equal(rewritten(old.left, free), value) for old, value in zip(self.labels, values, strict=True)]
        moved = _replaced(self.total, dict(zip(self.labels, labels, strict=True)), free)
        return _Group(moved, tuple(labels), self.member and rewritten(self.member, free), tuple(letters))


@contextmanager
def naming_groups(work: Working, model: Model) -> Iterator[None]:
    """Working that is added inside calls group counts and sums by name, and opens with the names that are new."""
    start = len(work.blocks)
    yield
    symbols = {name for variable in model.variables.values() for name in (variable.symbol, *variable.law.symbols)}
    namer = _Namer(work, symbols | symbols_of(Tuple(*(p for v in model.variables.values() for p in v.plates))))
    work.map_from(start, namer.named)
    work.blocks[start:start] = namer.definitions


class _Namer:
    def __init__(self, work: Working, symbols: set[Symbol]) -> None:
        self.work, self.definitions = work, list[Sentence]()
        self.plain_names = {name.name for name in symbols}
        self.indexed = {name.name.partition("[")[0] for name in symbols if isinstance(name, At | Element)}
        self.indexed |= {name.name for name in symbols if name.is_Matrix}
        self.indexed |= {name[0] for name in self.plain_names if name[1:2].isdigit() or name[1:2] == "_"}

    def named(self, expr: Expr) -> Expr:
        if not contains(expr, Indicator) or not expr.args or isinstance(expr, Named):
            return expr
        if (group := _as_group(expr)) and (name := self._name(group)):
            return Named(expr, name, Subscripts(*group.places))
        if hasattr(expr, "applyfunc") and expr.is_Matrix and hasattr(expr, "tolist"):
            return expr.applyfunc(self.named)
        hidden = int(isinstance(expr, Distribution))
        args = [*expr.args[:hidden], *map(self.named, expr.args[hidden:])]
        return expr if tuple(args) == expr.args else expr.func(*args)

    def _name(self, group: _Group) -> str | None:
        """The same for every group of one kind, throughout a problem."""
        kind = group.at([symbol(f"place {k}") for k in range(len(group.places))])
        labels = tuple(_owner(label.left) for label in kind.labels)
        known = {entry[1]: entry[2] for entry in self.work.shown if isinstance(entry, tuple) and entry[0] == "group"}
        key = _in_fixed_letters(kind.total)
        if key in known:
            return str(known[key])
        if group.member is None:
            used = {name for other, name in known.items()}
            name = next((letter for letter in "nmcN" if letter not in used | self.indexed), None)
        else:
            count = self._name(_counting(group))
            name = count and f"{count} {_owner(group.member)}_bar"
        if name and labels:
            self.work.shown.add(("group", key, name))
            self.definitions.append(self._definition(group, name))
        return name

    def _definition(self, group: _Group, name: str) -> Sentence:
        taken = self.plain_names | {place.name for place in group.places if type(place) is Symbol}
        spare = (symbol(letter) for letter in "klvrsuabcefgh" if letter not in taken)
        general = group.at([place if type(place) is Symbol else next(spare) for place in group.places])
        equation = Equal(Named(general.total, name, Subscripts(*general.places)), general.total)
        if group.member is None:
            return Sentence("Let {} count the cases with {}.", (equation, AllOf.of(general.labels)))
        mean = Named(general.total, name.split()[1], Subscripts(*general.places))
        template = "Let {} be the mean of the {} with {}, so that {}."
        return Sentence(template, (mean, general.member, AllOf.of(general.labels), equation))


def _as_group(expr: Expr) -> _Group | None:
    plates, body = [], expr
    while isinstance(body, Total):
        plates, body = [*plates, body.plate], body.body
    if not plates:
        return None

    def runs(part: Expr) -> bool:
        return any(varies(part, plate) for plate in plates)

    factors = _factors(plain(body))
    labels = [factor.args[0] for factor in factors if isinstance(factor, Indicator)]
    others = [factor for factor in factors if not isinstance(factor, Indicator)]
    if not labels or len(others) > 1 or not all(isinstance(label, Equal) and not runs(label.right) for label in labels):
        return None
    members = [*(label.left for label in labels), *others]
    if not all(isinstance(member, At | Element) and runs(member) for member in members):
        return None
    labels.sort(key=lambda label: (not label.right.is_Symbol or label.right.is_Dummy, str(label.left)))
    free = dict.fromkeys(at for member in members if isinstance(member, At) for at in member.indices if not runs(at))
    return _Group(expr, tuple(labels), others[0] if others else None, (*free, *(label.right for label in labels)))


def _factors(product: Expr) -> list[Expr]:
    is_product = product.is_Mul or hasattr(product, "is_product")
    return [inner for part in product.args for inner in _factors(part) if inner != 1] if is_product else [product]


def _counting(group: _Group) -> _Group:
    def emptied(node: Expr) -> Expr:
        is_sum = isinstance(node, Total)
        return Total.over(emptied(node.body), node.plate) if is_sum else Mul(*map(Indicator, group.labels))

    return group._replace(total=emptied(group.total), member=None)


def _replaced(total: Expr, labels: dict[Expr, Expr], free: dict[Expr, Expr]) -> Expr:
    if isinstance(total, Total):
        return Total(_replaced(total.body, labels, free), rewritten(total.plate, free))
    return rewritten(plain(total), labels | free)


def _in_fixed_letters(total: Expr, depth: int = 0) -> Expr:
    """So that sums which differ only in their letters are equal."""
    if not isinstance(total, Total) or not total.bound:
        return total
    inner = _in_fixed_letters(total.body, depth + 1)
    if (simple := along_each(inner, total.plate)) is not None:
        return Total(simple, total.size)
    return Tuple(rewritten(inner, {index_of(total.plate): index(f"at {depth}")}), total.size)


def _owner(member: Symbol) -> str:
    return str(member.sample.name)
