"""Statistics of a sample, whose size may be a symbol."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from sympy import Add, Basic, Expr, Mul, S, Symbol, log

from symbayes.algebra.conditions import Equal, Indicator, Largest, Least
from symbayes.algebra.nodes import (
    EACH,
    At,
    Element,
    Index,
    Inert,
    contains,
    index,
    occurs_in,
    split_factors,
    subexpressions,
    symbols_of,
)
from symbayes.algebra.written import Terms, plain, power, rebuilt, rewritten, substitute


class Plate(Inert):
    """`(letter, lower, upper)`: a named index with its range. Where `EACH` runs from 1, the size alone is the plate."""


def plate_of(position: Index, lower: Expr, upper: Expr) -> Expr:
    return upper if position == EACH else Plate(position.name, lower, upper)


def index_of(plate: Expr) -> Index:
    return index(plate.args[0].name) if isinstance(plate, Plate) else EACH


def ends_of(plate: Expr) -> tuple[Expr, Expr]:
    return (plate.args[1], plate.args[2]) if isinstance(plate, Plate) else (S.One, plate)


def count_of(plate: Expr) -> Expr:
    return plate.args[2] - plate.args[1] + 1 if isinstance(plate, Plate) else plate


def varies(expr: Basic, plate: Expr) -> bool:
    """Whether the expression differs from one position of the plate to the next."""
    return index_of(plate) in symbols_of(expr) if isinstance(plate, Plate) else bool(loose_elements(expr))


class Aggregate(Inert):
    """`(expression, plate)`: a statistic of the expression's values along the plate."""

    @classmethod
    def over(cls, body: Expr, plate: Expr) -> Expr:
        """Along `EACH` wherever that can say it, so that equal statistics meet whatever their letters."""
        simple = along_each(body, plate)
        return cls(body, plate) if simple is None else cls(simple, count_of(plate))

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def plate(self) -> Expr:
        return self.args[1]

    @property
    def size(self) -> Expr:
        return count_of(self.args[1])

    @property
    def bound(self) -> frozenset[Symbol]:
        return frozenset((index_of(self.plate),)) if isinstance(self.plate, Plate) else frozenset()

    def reduced(self) -> Expr:
        return self.over(*self.args) if varies(*self.args) else self.body


class Total(Aggregate):
    def reduced(self) -> Expr:
        """Sums are split, and factors that are the same for every member come out."""
        if self.body.is_Matrix:
            return self
        terms = []
        for term in Add.make_args(self.body):
            common, varying = split_common(_about_the_mean(term) if contains(term, Mean) else term, self.plate)
            if varying is S.One:
                terms.append(common * self.size)
            elif picked := _picked_terms(varying):
                terms += [common * total(part, self.plate) for part in picked]
            else:
                terms.append(common * (total if varying.is_Add else Total.over)(varying, self.plate))
        return Add(*terms)

    def _eval_derivative(self, variable: Symbol) -> Expr:
        return total(self.body.diff(variable), self.plate)


class Mean(Aggregate):
    def _eval_derivative(self, variable: Symbol) -> Expr:
        return total(self.body.diff(variable), self.plate) / self.size


class SampleVariance(Aggregate):
    """With divisor `n - 1`. Its square root prints as `s`."""

    def reduced(self) -> Expr:
        return super().reduced() if varies(*self.args) else S.Zero


class ProductOver(Aggregate):
    def reduced(self) -> Expr:
        return super().reduced() if varies(*self.args) else power(self.body, self.size)

    def _eval_derivative(self, variable: Symbol) -> Expr:
        return self * total(self.body.diff(variable) / self.body, self.plate)


class SampleMin(Aggregate):
    pass


class SampleMax(Aggregate):
    pass


def total(summand: Expr, plate: Expr) -> Expr:
    return Total(summand, plate).reduced()


def _about_the_mean(term: Expr) -> Expr:
    """With each deviation as `x[i] - x̄`, and not the other way round."""
    factors = []
    for factor in Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        is_turned = any(isinstance(part, Mean) and base == part - part.body for part in base.args if base.is_Add)
        factors += [S.NegativeOne**exponent, (-base) ** exponent] if is_turned and exponent.is_Integer else [factor]
    return term if len(factors) == len(Mul.make_args(term)) else Mul(*factors)


def _picked_terms(product: Expr) -> list[Expr]:
    """`(a + b) I(...)` as two terms, where the indicator only picks positions or a label's members."""
    tests = [factor for factor in Mul.make_args(product) if isinstance(factor, Indicator)]
    others = [factor for factor in Mul.make_args(product) if factor not in tests]
    if len(others) != 1 or not others[0].is_Add or not tests:
        return []
    picks = all(isinstance(test.args[0], Equal) or contains(test, Index) for test in tests)
    return [Mul(term, *tests) for term in others[0].args] if picks else []


def split_common(term: Expr, plate: Expr = S.One) -> tuple[Expr, Expr]:
    """The factors that are the same all along the plate, and the rest."""
    return split_factors(term, lambda factor: varies(factor, plate))


@lru_cache(maxsize=4096)
def loose_elements(expr: Basic) -> frozenset[Element]:
    """The `Element`s that no aggregate inside the expression runs over."""
    if isinstance(expr, Element):
        return frozenset((expr,))
    if isinstance(expr, Aggregate) and not isinstance(expr.plate, Plate) or getattr(expr, "is_of_whole_samples", False):
        return frozenset()
    whole = isinstance(expr, Inert) and expr.takes_samples_whole
    parts = expr.indices if isinstance(expr, At) else expr.args
    return frozenset().union(*(loose_elements(arg) for arg in parts if not (whole and isinstance(arg, Element))))


def reindexed(expr: Expr, places: Mapping[Expr, Expr]) -> Expr:
    """A written formula at other positions. `EACH` may be among the indices that are replaced."""
    values = {name: place for name, place in places.items() if name != EACH}
    if EACH in places:
        own = (node for node in subexpressions(expr) if isinstance(node, Aggregate) and not node.bound)
        values |= {node: node.func(*(rewritten(arg, values) for arg in node.args)) for node in own}
        values |= {member: member.at(places[EACH]) for member in loose_elements(expr)}
    return rewritten(expr, values)


def along_each(body: Expr, plate: Expr) -> Expr | None:
    """The body in `Element`s, if the plate starts at 1 and its index does no more than pick members like `x[i]`."""
    position = index_of(plate)
    if not isinstance(plate, Plate) or ends_of(plate)[0] != 1 or loose_elements(body):
        return None
    if occurs_in(position, body, Aggregate):
        return None
    members = {name: name.sample for name in symbols_of(body) if isinstance(name, At) and name.indices == (position,)}
    simple = rewritten(body, members)
    return simple if members and position not in symbols_of(simple) else None


def has_indices(expr: Basic) -> bool:
    """Whether it has any index but `EACH` and the number of a single member."""
    members = (name for name in symbols_of(expr) if isinstance(name, At)) if contains(expr, At) else ()
    return contains(expr, (Plate, Index)) or not all(member.is_numbered for member in members)


@lru_cache(maxsize=4096)
def in_totals(expr: Basic) -> Expr:
    """The plain expression with means, variances and sums of powers spelled out in totals of monomials.

    Two ways of writing one statistic then meet, and summaries can be matched against it.
    """
    if not contains(expr, Aggregate):
        return expr
    args = [in_totals(arg) for arg in expr.args]
    if isinstance(expr, log) and isinstance(args[0], ProductOver):
        return total(log(args[0].body), args[0].plate)
    if not isinstance(expr, Total | Mean | SampleVariance):
        return rebuilt(expr, args)
    body, plate = args
    size = count_of(plate)
    if isinstance(expr, SampleVariance):
        return (_expanded_total(body**2, plate) - _expanded_total(body, plate) ** 2 / size) / (size - 1)
    return _expanded_total(body, plate) / (size if isinstance(expr, Mean) else 1)


def _expanded_total(summand: Expr, plate: Expr) -> Expr:
    return Add(*(total(term, plate) for term in _monomials(summand, plate)))


def _monomials(expr: Expr, plate: Expr) -> list[Expr]:
    if not varies(expr, plate):
        return [expr]
    if expr.is_Add:
        return [term for arg in expr.args for term in _monomials(arg, plate)]
    if expr.is_Pow and expr.exp.is_Integer and 1 < expr.exp <= 8:
        factors = [expr.base] * int(expr.exp)
    elif expr.is_Mul:
        factors = list(expr.args)
    else:
        return [expr]
    terms = [S.One]
    for factor in factors:
        terms = list(Add.make_args(Add(*(left * right for left in terms for right in _monomials(factor, plate)))))
    return terms


def term_at(body: Expr, position: Index, place: Expr) -> Expr:
    """A plain term of a sum. Where an indicator rules the place out, the other factors need not be defined."""
    guards = (factor for factor in Mul.make_args(body) if isinstance(factor, Indicator))
    if any(plain(reindexed(guard, {position: place})) == 0 for guard in guards):
        return S.Zero
    return plain(reindexed(body, {position: place})) if position == EACH else substitute(body, {position: place})


def combined_terms(node: Aggregate, terms: list[tuple[Expr, int]], count: int) -> Expr:
    """The statistic of these values, each of which stands so many times."""
    if isinstance(node, ProductOver):
        return Mul(*(power(term, S(times)) for term, times in terms))
    if isinstance(node, SampleMin | SampleMax):
        return (Least if isinstance(node, SampleMin) else Largest)(*(term for term, _ in terms)).reduced()
    whole = Terms(*(term * times for term, times in terms)).reduced()
    if isinstance(node, SampleVariance):
        return Add(*((term - whole / count) ** 2 * times for term, times in terms)) * power(S(count - 1), S(-1))
    return whole if isinstance(node, Total) else whole / count
