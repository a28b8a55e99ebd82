"""The law of some members given others, and the density of those that are known, from the tables of the network."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from flint import arb, fmpq
from sympy import Add, Basic, Expr, Mul, S, Symbol, log

from symbayes.algebra.calculus import Values, computed
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Element, Index, contains, symbols_of
from symbayes.algebra.queries import Conditions, Others, Slice
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Approximate, Exp, Negated, Terms, exponential, plain, substitute
from symbayes.derive.context import Context
from symbayes.derive.stepwise.arithmetic import Formulas, Function, NeedsSymbols, Numbers, Value, as_expr, placeholders
from symbayes.derive.stepwise.elimination import Table
from symbayes.derive.stepwise.network import Network, key_of, leaves_of
from symbayes.derive.stepwise.pieces import (
    Collected,
    General,
    Key,
    NoClosedForm,
    Piece,
    Replay,
    Shape,
    X,
    general_factors,
    placed,
    separated,
    written_in,
)
from symbayes.derive.working.wording import side_by_side
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.families.family import Family, Form, Member
from symbayes.kernels.naming import Normalised
from symbayes.model.data import exactly
from symbayes.model.facts import Facts
from symbayes.model.grounding import Ground, SizeUnknown
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw
from symbayes.numeric.balls import MAX_PRECISION, bits_for, precision, real
from symbayes.numeric.evaluate.values import evaluate

T = TypeVar("T")
FIRST_BITS = 256
MAX_OPEN = 3  # conditions without a value that are carried along as variables
MAX_IN_SYMBOLS = 24  # densities, where the answer is a formula
SHORT_DENOMINATOR = 1000  # from here on a fraction is shown as a decimal
_SUM: Key = ("the sum", ())
Masses = list[tuple[tuple[Expr, ...], Expr]]
Number = Callable[[Value], Expr]
Solve = Callable[[Network, Number], T]
"""Finds a result, with each value in it turned into an expression by the function that it is given."""


class Marginal(NamedTuple):
    law: Law
    kernel: Expr | None = None  # of one piece
    cases: Sequence[tuple[tuple[Expr, ...], Expr, Law]] = ()  # the labels' values, their probability, the law


class Question:
    """What the conditions say, member by member. Raises `SizeUnknown` if they cannot be listed."""

    def __init__(self, conditions: Conditions, context: Context) -> None:
        self.conditions, self.context, self.ground = conditions, context, Ground(context.model, context.data)
        self.known = dict(self._observed())
        self.events = [plain(self.ground.formula(event)) for event in conditions.events]
        self._open = {key: value for key, value in self.known.items() if not value.is_Number and _is_own(key, value)}

    def formula(self, expr: Expr) -> Expr:
        """In single members, with the values of the conditions and the constants put in."""
        body = plain(self.ground.formula(plain(expr)))
        known = {leaf: self.known[key] for leaf in self._random(body) if (key := key_of(leaf)) in self.known}
        return self.context.data.without(self.context.model.variables).put_in(substitute(body, known))

    def unknowns(self, body: Expr) -> list[Expr]:
        return [leaf for leaf in self._random(body) if key_of(leaf) not in self.known]

    def points(self, name: Expr) -> list[Expr]:
        return self._network(FIRST_BITS).points(self.context.model.owner(name))

    @property
    def is_in_numbers(self) -> bool:
        model, data = self.context.model, self.context.data
        laws = [
            v.law for v in model.ancestry(self.conditions.observed.keys() | {p.variable for p in self.conditions.parts})
        ]
        constants = {
            getattr(n, "sample", n) for law in laws for n in law.symbols if model.owner(n) not in model.variables
        }
        lacking = {
            name for name in constants - data.symbols if not isinstance(name, Index) and name not in model.variables
        }
        return not lacking and not any(map(symbols_of, self.known.values()))

    def of_member(self, name: Expr, labels: Sequence[Expr] = ()) -> Marginal:
        if self.points(name):
            return Marginal(TableLaw(name, [(at[0], mass) for at, mass in self.of_labels([name])]))
        return self.of_sum(name, {name: S.One}, S.Zero, labels)

    def of_labels(self, labels: Sequence[Expr]) -> Masses:
        """The joint probabilities of finite unknowns."""

        def solve(network: Network, number: Number) -> Masses:
            table = self._reduced(network, labels)
            weights = self._shares(network, {at: pieces[0] for at, pieces in table.cells.items()}, table)
            order = sorted(weights, key=lambda at: [at[table.labels.index(key_of(name))] for name in labels])
            return [(self._values(table, labels, at), number(weights[at])) for at in order]

        return self._solved(solve)

    def of_sum(self, x: Symbol, slopes: dict[Expr, Expr], shift: Expr, labels: Sequence[Expr] = ()) -> Marginal:
        """The law of `x = shift + Σ slope · unknown`, with that given each value of the labels."""
        like = self.context.model.law_of(next(iter(slopes))).member

        def solve(network: Network, number: Number) -> Marginal:
            table, integrated = self._reduced(network, [*slopes, *labels]), network.eliminator.integrated
            key = key_of(*slopes) if [*slopes.values(), shift] == [1, 0] else _SUM
            pieces = {
                (at, k): piece if key != _SUM else _changed(piece, slopes, shift, network)
                for at in sorted(table.cells)
                for k, piece in enumerate(table.cells[at])
            }
            if len(pieces) > 1 and self._open and isinstance(network.arithmetic, Numbers):
                raise NeedsSymbols("the weights depend on {}", *self._open.values())
            weights = self._shares(network, {at: integrated(p, key) for at, p in pieces.items()}, None)
            laws = {at: self._recognised(piece, key, x, like, network, number) for at, piece in pieces.items()}
            if len(laws) == 1:
                (only,) = laws
                return Marginal(laws[only], self._kernel(Collected.of(pieces[only], key), x, number))
            cases = [(self._values(table, labels, at[0]), number(weights[at]), law) for at, law in laws.items()]
            return Marginal(MixtureLaw(x, [case[1:] for case in cases]), cases=cases)

        return self._solved(solve)

    def evidence(self, held: Sequence[Expr] = (), up_to_scale: bool = False) -> dict[tuple[Expr, ...], Expr]:
        """The density of all that is known, given the `held` members: for each value of them, if they are finite."""
        names = {key_of(name): name for name in held} | self._open

        def solve(network: Network, number: Number) -> dict[tuple[Expr, ...], Expr]:
            table, found = self._reduced(network, held, held=True), {}
            for at, pieces in table.cells.items():
                terms = (
                    _exponential(piece, names, number, up_to_scale) * (1 if up_to_scale else number(piece.scale))
                    for piece in pieces
                )
                found[self._values(table, [name for name in held if self.points(name)], at)] = Add(*terms)
            return found

        return self._solved(solve)

    def _reduced(self, network: Network, targets: Sequence[Expr], held: bool = False) -> Table:
        keys, known = list(map(key_of, targets)), self.known
        if isinstance(network.arithmetic, Numbers):
            if len(self._open) > MAX_OPEN or any(map(self.points, self._open.values())):
                raise NeedsSymbols("this needs a given value of {}", next(iter(self._open.values())))
            known = {key: value for key, value in known.items() if key not in self._open} if self._open else known
        tables = network.tables([*self.known, *keys], known, self.events, keys * held)
        if isinstance(network.arithmetic, Formulas) and len(tables) > MAX_IN_SYMBOLS:
            raise NeedsSymbols("")
        return network.eliminator.reduced(tables, {*keys, *self._open})

    def _shares(self, network: Network, pieces: dict[T, Piece], table: Table | None) -> dict[T, Value]:
        if table is not None and table.unknowns:
            raise NeedsSymbols("the probabilities depend on {}", *self._open.values())
        if not pieces:
            message = "the conditions {} are impossible under the model, with probability zero"
            raise DoesNotExist(message, self.conditions)
        total = sum(piece.scale for piece in pieces.values())
        return {at: network.arithmetic.short(piece.scale / total) for at, piece in pieces.items()}

    def _values(self, table: Table, labels: Sequence[Expr], at: tuple[int, ...]) -> tuple[Expr, ...]:
        return tuple(self.points(name)[at[table.labels.index(key_of(name))]] for name in labels)

    def _recognised(
        self, piece: Piece, key: Key, x: Symbol, like: Member | None, network: Network, number: Number
    ) -> Law:
        unknowns, shapes, values, _ = Collected.of(piece, key)
        supports = tuple(network.supports[key] for key in unknowns)
        general, member, arguments = _member(shapes, supports, like and like.family, like and like.form, network)
        general.test(values)
        names = [self._open[key] for key in unknowns[1:]]
        found = [Add(*(number(f(values)) * written_in(shape, names) for shape, f in terms)) for terms in arguments]
        return MemberLaw(x, Member(member.family, found, member.form))

    def _kernel(self, collected: Collected, x: Symbol, number: Number) -> Expr:
        names = {collected.unknowns[0]: x} | self._open
        statistics = {placed(shape, collected.unknowns): v for shape, v in zip(*collected[1:3], strict=True)}
        return _exponential(Piece(S.One, statistics), names, number, as_shown=True)

    def _solved(self, solve: Solve[T]) -> T:
        try:
            return self._in_numbers(solve)
        except NeedsSymbols as lacking:
            facts = self.context.facts(self.conditions)
            try:
                return solve(Network(self.context.model, self.context.data, Formulas(facts)), facts.tidy)
            except NeedsSymbols:
                raise lacking from None

    def _in_numbers(self, solve: Solve[T]) -> T:
        """A number that is not a short fraction is a node that solves again when more digits are asked of it."""
        runs: dict[int, list[Value]] = {FIRST_BITS: []}

        def compute(place: int, _: Values, digits: int) -> Value:
            bits = FIRST_BITS
            while True:
                if bits not in runs:
                    values: list[Value] = []
                    with precision(bits):
                        solve(self._network(bits), partial(number, values))
                    runs[bits] = values
                if isinstance(value := runs[bits][place], fmpq):
                    return as_expr(value)
                if value.rel_accuracy_bits() >= bits_for(digits):
                    return real(value)
                if value.contains(0) and value.rad() < arb(2) ** -(bits // 2) and bits > FIRST_BITS:
                    return S.Zero
                if (bits := 2 * bits) > MAX_PRECISION:
                    raise CannotDerive("this cannot be worked out numerically within the limit of precision")

        def number(values: list[Value], value: Value) -> Expr:
            values.append(value)
            if isinstance(value, fmpq) and (value.q < SHORT_DENOMINATOR or 10**6 % value.q == 0):
                return as_expr(value)
            return computed("", (), partial(compute, len(values) - 1))

        with precision(FIRST_BITS):
            return solve(self._network(FIRST_BITS), partial(number, runs[FIRST_BITS]))

    def _network(self, bits: int) -> Network:
        return self.context.remembered(("network", bits), lambda c: Network(c.model, c.data, Numbers(bits)))

    def _random(self, body: Expr) -> list[Expr]:
        model = self.context.model
        leaves = leaves_of(body)
        leaves += [label for leaf in leaves for place in getattr(leaf, "indices", ()) for label in leaves_of(place)]
        leaves = [leaf for leaf in dict.fromkeys(leaves) if model.owner(leaf) in model.variables]
        for leaf in leaves:
            places = (*getattr(getattr(leaf, "whole", leaf), "indices", ()), *leaf.args[1:])
            if not all(place.is_Integer for place in places):
                raise SizeUnknown("this needs the position of {} as a number", leaf)
        return sorted(leaves, key=key_of)

    def _observed(self) -> Iterator[tuple[Key, Expr]]:
        data = self.context.data
        for name, value in self.conditions.observed.items():
            if isinstance(name, Element):
                yield from self._whole(name).items()
            else:
                (member,) = self._random(self.ground.formula(name))
                yield from _entries(member, data.put_in(plain(value)))
        for part in self.conditions.parts:
            if isinstance(part, Others):
                (member,) = map(key_of, self._random(self.ground.formula(part.member)))
                whole = self._whole(part.variable).items()
                yield from ((key, value) for key, value in whole if key[1][: len(member[1])] != member[1])
            elif isinstance(part, Slice):
                first, last = ends = [data.put_in(plain(end)) for end in part.args[1:]]
                if not all(end.is_Integer for end in ends) or self.context.model.random_in(Add(*part.args[1:])):
                    raise SizeUnknown("this needs the ends of {} as numbers", part)
                yield from self._listed(part.variable, range(first, last + 1))

    def _whole(self, name: Element) -> dict[Key, Expr]:
        def listed(context: Context) -> dict[Key, Expr]:
            return dict(pair for m in self.ground.members(name) for pair in _entries(m, context.data.put_in(m)))

        return self.context.remembered(("members", name), listed)

    def _listed(self, name: Element, places: range) -> Iterator[tuple[Key, Expr]]:
        data = self.context.data
        column = () if data.withheld or name.is_Matrix else data.samples.get(name, ())
        for k in places:
            if 0 < k <= len(column):
                yield (name.name, (k,)), exactly(column[k - 1])
            elif self.context.model.owner(member := name.at(k)) in self.context.model.variables:
                yield from _entries(member, data.put_in(member))


def question_of(conditions: Conditions, context: Context) -> Question:
    return context.remembered(("question", conditions), lambda fresh: Question(conditions, fresh))


def as_number(expr: Expr) -> Expr:
    """A long sum of numbers, as the one number that it is."""
    if symbols_of(expr) or not expr.args or expr.is_Rational:
        return expr
    return computed("", (), lambda values, digits: evaluate(expr, values, digits))


def _is_own(key: Key, value: Expr) -> bool:
    return value.is_symbol and all(place.is_Integer for place in getattr(value, "indices", ())) and key_of(value) == key


def _entries(member: Expr, value: Expr) -> list[tuple[Key, Expr]]:
    if not member.is_Matrix:
        return [(key_of(member), value)]
    from symbayes.algebra.matrices.entries import cells_of

    if member.space != "real" or not all(size.is_Integer for size in member.shape):
        raise SizeUnknown("{} cannot be taken entry by entry here", member)
    return list(zip(map(key_of, cells_of(member)), cells_of(value), strict=True))


def _exponential(piece: Piece, names: dict[Key, Expr], number: Number, as_shown: bool) -> Expr:
    terms = [
        (Mul(*(substitute(plain(form), {X: names[key]}) for key, form in statistic)), value)
        for statistic, value in piece.statistics.items()
    ]
    if not as_shown or not terms or any(isinstance(value, Basic) or contains(s, log) for s, value in terms):
        return exponential(Add(*(number(value) * statistic for statistic, value in terms)))
    terms.sort(key=lambda term: -size(term[0]))
    sizes = [(side_by_side(in_decimals(number(abs(value))), statistic), value < 0) for statistic, value in terms]
    return Exp(Terms.of([Negated(term) if is_negative else term for term, is_negative in sizes]))


def in_decimals(number: Expr) -> Expr:
    return Approximate(number) if number.is_Rational and not number.is_Integer else number


def _changed(piece: Piece, slopes: dict[Expr, Expr], shift: Expr, network: Network) -> Piece:
    """As a function of the sum, which takes the place of its last unknown, with the others integrated out."""
    *others, last = keys = list(map(key_of, slopes))
    if any(network.supports[key] != Support() for key in keys):
        raise NoClosedForm
    network.supports[_SUM] = Support()
    unknowns, shapes, values, rest = Collected.of(piece, last)
    unknowns += [key for key in others if key not in unknowns]
    names, slots = placeholders("unknown", len(unknowns)), placeholders("slot", len(shapes))
    *weights, weight = slopes.values()
    before = Add(shift, *(w * names[unknowns.index(key)] for key, w in zip(others, weights, strict=True)))
    old = ((names[0] - before) / weight, *names[1:])
    exponent = Add(*(slot * written_in(shape, old) for slot, shape in zip(slots, shapes, strict=True)))
    supports = {name: network.supports[key] for name, key in zip(names, unknowns, strict=True)}
    replay = Replay([(S.Exp1, exponent)], supports, slots, network.arithmetic)
    piece = rest.times([replay([_SUM, *unknowns[1:]], values)], network.arithmetic)
    for key in others:
        piece = network.eliminator.integrated(piece, key)
    return piece


@lru_cache(maxsize=64)
def _member(
    shapes: tuple[Shape, ...], supports: tuple[Support, ...], family: Family | None, form: Form | None, network: Network
) -> tuple[General, Member, list[list[tuple[Shape, Function]]]]:
    """The family of a kernel, and each parameter as a sum over the statistics of the conditions that are open."""
    general = General(shapes, supports, network.arithmetic)
    family = None if hasattr(family, "space") else family  # that of a vector, where this is one of its entries
    like = Member(family, placeholders("parameter", len(form.names)), form) if family and form else None
    found = Normalised(general_factors(general.forms, supports[0]), X, supports[0], Facts(), like).found
    if found is None or found.truncated:
        raise CannotDerive("what is left after the other unknowns are integrated out is of no named family")
    general.need(found.provided)
    arguments = [substitute(plain(argument), general.meanings) for argument in found.member.arguments]
    terms = [separated(argument, general.names, general.facts).items() for argument in arguments]
    functions = [[(shape, network.arithmetic.function(v, general.slots)) for shape, v in part] for part in terms]
    return general, found.member, functions
