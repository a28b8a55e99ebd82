"""The signs that follow from conditions on the symbols.

SymPy's assumptions cannot hold `y <= n` or `a > 1`. Here a sign is proved by replacing one quantity after another by
a bound on it, until every term has that sign.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, cached_property, reduce
from typing import Any, Self

from sympy import Abs, Add, Expr, S, Symbol, exp, log
from sympy.core.numbers import Infinity

from symbayes.algebra import special
from symbayes.algebra.calculus import IntegralOf, SumOf
from symbayes.algebra.conditions import (
    Cases,
    Condition,
    Equal,
    Extreme,
    Indicator,
    InRange,
    Largest,
    Least,
    Relation,
    Unequal,
    conjuncts,
)
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Element, Index, Label, OfArrays, by_name, contains, symbols_of
from symbayes.algebra.operations import multiplied
from symbayes.algebra.queries import CdfOf, DensityOf, MeanOf, ProbabilityOf, VarianceOf
from symbayes.algebra.rational import Ring, factorised, is_irreducible, line_in_generator
from symbayes.algebra.samples import (
    Aggregate,
    Mean,
    ProductOver,
    SampleMax,
    SampleMin,
    SampleVariance,
    Total,
    loose_elements,
    reindexed,
    total,
)
from symbayes.algebra.written import Raised, plain, quotient
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.data import Data
from symbayes.numeric.evaluate.values import evaluate

Signs = frozenset[int]
POSITIVE, NEGATIVE, ZERO = frozenset((1,)), frozenset((-1,)), frozenset((0,))
NOT_NEGATIVE, NOT_POSITIVE, ANY = POSITIVE | ZERO, NEGATIVE | ZERO, frozenset((-1, 0, 1))
MAX_DEPTH = 7

_PROBABILITIES = (special.Phi, special.LowerGamma, special.UpperGamma, special.IncompleteBeta, special.StudentCdf)
_ALWAYS_POSITIVE = (exp, special.BesselI, special.BesselK, VarianceOf, *_PROBABILITIES)
_NEVER_NEGATIVE = (Indicator, SampleVariance, DensityOf, CdfOf, ProbabilityOf)


class SignProver:
    """Immutable. Questions are decided at the given values, where there are any."""

    def __init__(self, conditions: Iterable[Expr] = (), data: Data | None = None, for_show: bool = True) -> None:
        self.for_show = for_show  # false where what is derived is only evaluated, and so need not be short
        self.conditions = tuple(dict.fromkeys(part for condition in conditions for part in conjuncts(condition)))
        self.data = data or Data()
        self._known: dict[Expr, Signs] = {}
        self._partly_known: dict[tuple[Expr, int], Signs] = {}  # from searches of less than the full depth
        self._within: dict[tuple[Symbol, Support], Any] = {}
        self._margins_by_symbol: dict[Symbol, list[tuple[Expr, Signs]]] = {}

    def also(self, *conditions: Expr) -> Self:
        if all(condition in self.conditions for condition in conditions):
            return self
        wider = type(self)((*self.conditions, *conditions), self.data, self.for_show)
        wider._known = {expr: signs for expr, signs in self._known.items() if len(signs) == 1}
        return wider

    def within(self, variable: Symbol, support: Support) -> Self:
        """With the variable free to range over the support, whatever was known or given of it before."""
        if (key := (variable, support)) not in self._within:
            others = (condition for condition in self.conditions if variable not in symbols_of(condition))
            data = self.data.without((variable,))
            self._within[key] = type(self)((*others, support.condition(variable)), data, self.for_show)
        inside: Self = self._within[key]
        return inside

    def signs(self, expr: Expr) -> Signs:
        """The signs that the plain expression may have."""
        try:
            return self._signs(self.data.put_in(expr), MAX_DEPTH)
        except DoesNotExist:
            return ANY

    def sign(self, expr: Expr) -> int | None:
        signs = self.signs(expr)
        return next(iter(signs)) if len(signs) == 1 else None

    def side(self, expr: Expr) -> int | None:
        """1 if it is never negative, -1 if never positive."""
        signs = self.signs(expr)
        return 1 if signs <= NOT_NEGATIVE else -1 if signs <= NOT_POSITIVE else None

    def at_most(self, left: Expr, right: Expr) -> bool:
        return self._gap(left, right) <= NOT_NEGATIVE

    def is_whole(self, expr: Expr) -> bool:
        if expr.is_Add or expr.is_Mul:
            return all(map(self.is_whole, expr.args))
        if isinstance(expr, Total):
            return self.is_whole(expr.body)
        about = self._about(expr) if isinstance(expr, Element | At) and expr not in self._whole else ()
        if any(isinstance(fact, InRange) and fact.args[0] == expr for fact in about):
            return True
        return bool(
            expr.is_Integer
            or isinstance(expr, Index | Indicator)
            or expr in self._whole
            or self.data.numbers.get(expr, S.Half).is_Integer
        )

    @cached_property
    def _whole(self) -> frozenset[Expr]:
        return frozenset(condition.args[0] for condition in self.conditions if isinstance(condition, InRange))

    def _margins(self, name: Symbol) -> list[tuple[Expr, Signs]]:
        """The facts about a symbol, as expressions with their signs."""
        if name not in self._margins_by_symbol:
            about = map(self.data.put_in, self._about(name))
            self._margins_by_symbol[name] = [margin for condition in about for margin in self._margins_of(condition)]
        return self._margins_by_symbol[name]

    def _about(self, name: Symbol) -> Iterator[Expr]:
        """The conditions on a symbol. What holds of the general member of a sample holds of each."""
        yield from (condition for condition in self.conditions if name in symbols_of(condition))
        for general, condition in self._of_general_members.get(getattr(name, "sample", None), ()):
            if general != name and len(general.indices) == len(name.indices):
                yield plain(reindexed(condition, dict(zip(general.indices, name.indices, strict=True))))

    @cached_property
    def _of_general_members(self) -> dict[Symbol | None, list[tuple[Symbol, Expr]]]:
        found: dict[Symbol | None, list[tuple[Symbol, Expr]]] = {}
        for condition in self.conditions:
            for name in symbols_of(condition) if contains(condition, Index) else loose_elements(condition):
                if isinstance(name, Element | At) and all(isinstance(place, Index) for place in name.indices):
                    found.setdefault(name.sample, []).append((name, condition))
        return found

    def _margins_of(self, condition: Expr) -> Iterator[tuple[Expr, Signs]]:
        if isinstance(condition, InRange):
            value, lower, upper = condition.args
            if lower is not S.NegativeInfinity:
                yield minus(value, lower), NOT_NEGATIVE
            if upper is not S.Infinity:
                yield upper - value, NOT_NEGATIVE
        elif isinstance(condition, Relation) and not contains(condition, (Label, Infinity)):
            left, right = condition.args
            if isinstance(condition, Equal | Unequal):
                yield from ((margin, frozenset(condition.holds_for_signs)) for margin in (left - right, right - left))
                return
            margin = minus(right, left) if -1 in condition.holds_for_signs else minus(left, right)
            strict = 0 not in condition.holds_for_signs
            if strict and self._whole and self.is_whole(margin):
                yield margin - 1, NOT_NEGATIVE
            else:
                yield margin, POSITIVE if strict else NOT_NEGATIVE

    def _gap(self, lower: Expr, upper: Expr) -> Signs:
        """The signs of `upper - lower`."""
        if lower == upper:
            return ZERO
        return POSITIVE if lower is S.NegativeInfinity or upper is S.Infinity else self.signs(minus(upper, lower))

    def _signs(self, expr: Expr, depth: int) -> Signs:
        if expr.is_Number:
            size = expr.p if expr.is_Rational else float(expr)
            return POSITIVE if size > 0 else NEGATIVE if size < 0 else ZERO if size == 0 else ANY
        if expr not in self._known:
            if (expr, depth) in self._partly_known:
                return self._partly_known[expr, depth]
            self._known[expr] = ANY  # a proof may not rest on itself
            signs = self._by_structure(expr, depth)
            if len(signs) > 1 and depth:
                signs &= self._by_value(expr) if self.data.is_numeric(expr) else self._by_bounds(expr, depth - 1)
            if len(signs) > 1 and depth < MAX_DEPTH:
                del self._known[expr]  # a search that starts here may get further
                self._partly_known[expr, depth] = signs
                return signs
            self._known[expr] = signs or ANY
        return self._known[expr]

    def _by_value(self, expr: Expr) -> Signs:
        try:
            value = evaluate(expr, self.data.values, 6)
        except (CannotDerive, DoesNotExist):
            return ANY
        return POSITIVE if value > 0 else NEGATIVE if value < 0 else ZERO

    def _by_structure(self, expr: Expr, depth: int) -> Signs:
        def of(part: Expr) -> Signs:
            return self._signs(part, depth)

        if expr.is_Add:
            infinite = [term for term in expr.args if term is S.Infinity or term is S.NegativeInfinity]
            return reduce(_sum, map(of, infinite or expr.args))
        if expr.is_Mul:
            return reduce(_product, map(of, expr.args))
        if expr.is_Pow or isinstance(expr, Raised):
            base, exponent = of(expr.args[0]), expr.args[1]
            if base == ZERO and not exponent.is_Number and of(exponent) != POSITIVE:
                return NOT_NEGATIVE  # 0^0 is 1
            if not (exponent.is_Integer and exponent % 2) and (exponent.is_Number or base <= NOT_NEGATIVE):
                base = frozenset(map(abs, base))
            elif not exponent.is_Number:
                return ANY
            return base - ZERO or ANY if exponent.is_Number and exponent < 0 else base
        if isinstance(expr, Index):
            return POSITIVE
        if isinstance(expr, _ALWAYS_POSITIVE) or expr.is_NumberSymbol:
            return POSITIVE
        if not expr.is_Matrix and isinstance(expr, OfArrays) and hasattr(expr, "numeric_value"):
            from symbayes.algebra.matrices.signs import signs

            return signs(expr, of)
        if isinstance(expr, _NEVER_NEGATIVE):
            return NOT_NEGATIVE
        if isinstance(expr, special.GammaFunction) or isinstance(expr, special.Polygamma) and expr.args[0] == 1:
            return POSITIVE if of(expr.args[-1]) <= NOT_NEGATIVE else ANY
        if isinstance(expr, special.GammaRatio):  # a pole above leaves it undefined, and one below makes it vanish
            is_positive = all(of(arg) <= (NOT_NEGATIVE if sign > 0 else POSITIVE) for arg, sign in expr.gammas())
            return POSITIVE if is_positive else ANY
        if isinstance(expr, Abs):
            return frozenset(map(abs, of(expr.args[0])))
        if isinstance(expr, log):
            return of(expr.args[0] - 1)
        if isinstance(expr, Extreme):
            pick = max if isinstance(expr, Largest) else min
            return reduce(lambda a, b: frozenset(pick(i, j) for i in a for j in b), map(of, expr.args))
        if isinstance(expr, Cases):
            return of(expr.args[0]) | of(expr.args[2])
        if isinstance(expr, Aggregate | MeanOf):
            body = of(expr.body)
            if isinstance(expr, MeanOf) and len(body) == 2 and 0 in body and not contains(expr.body, Condition):
                return body - ZERO
            return body if body <= NOT_NEGATIVE or body <= NOT_POSITIVE and not isinstance(expr, ProductOver) else ANY
        if isinstance(expr, IntegralOf | SumOf) and not self.data.is_numeric(expr):
            support = Support(expr.args[2], expr.args[3], isinstance(expr, SumOf))
            if not self.at_most(*support[:2]):
                return ANY
            body = self.within(expr.variable, support).signs(plain(expr.body))
            return body if len(body) == 1 or 0 in body and len(body) == 2 else ANY
        return ANY

    def _by_bounds(self, expr: Expr, depth: int) -> Signs:
        signs = ANY
        for margin, known in self._facts_about(expr):
            if margin == expr:
                signs &= known
        if len(signs) == 1 or expr.is_Mul or expr.is_Pow:
            return signs
        if not expr.is_Add:
            return signs & self._by_generator(expr, expr, depth)
        if not is_irreducible(expr):
            number, factors = factorised(expr)
            parts = [self._signs(factor**degree, depth) for factor, degree in factors]
            return signs & reduce(_product, parts, self._signs(number, depth))
        for generator in Ring(expr).generators:
            if len(signs) == 1:
                break
            found = self._by_generator(expr, generator, depth)
            signs &= found
            if len(signs) < 3 and depth < MAX_DEPTH - 1:
                break
            if found == ANY and depth < MAX_DEPTH - 2 and self._bounds(generator, depth):
                break  # deep in a search, one line of attack is enough
        return signs

    def _by_generator(self, expr: Expr, generator: Expr, depth: int) -> Signs:
        """`slope g + rest` is `slope (g - bound)`, whose sign is known, plus its value at the bound."""
        line = (S.One, S.Zero) if expr is generator else line_in_generator(expr, generator)
        signs = ANY
        if line is None or (slope := self._signs(line[0], depth)) == ANY:
            return signs
        for bound, gap in self._bounds(generator, depth):
            signs &= _sum(_product(slope, gap), self._signs(_on_line(*line, bound), depth))
            if len(signs) == 1:
                break
        return signs

    def _facts_about(self, expr: Expr) -> list[tuple[Expr, Signs]]:
        return list(
            dict.fromkeys(fact for name in sorted(symbols_of(expr), key=by_name) for fact in self._margins(name))
        )

    def _bounds(self, generator: Expr, depth: int) -> list[tuple[Expr, Signs]]:
        """Each bound on the generator, with the signs of the generator less the bound."""
        bounds = []
        for margin, known in self._facts_about(generator):
            line = (S.One, S.Zero) if margin == generator else line_in_generator(margin, generator)
            if (
                line
                and len(slope := self._signs(line[0], min(depth, 1))) == 1
                and slope != ZERO
                and len(known - ZERO) != 2
            ):
                bounds.append((quotient(-line[1], line[0]), _product(known, slope)))
        if generator.is_symbol:
            bounds += [(S.One, NOT_NEGATIVE)] if isinstance(generator, Index) else []
            return sorted(bounds, key=lambda bound: not bound[0].is_Number)
        if (own := self._by_structure(generator, depth)) != ANY:
            bounds.append((S.Zero, own))
        if isinstance(generator, _PROBABILITIES):
            bounds.append((S.One, NEGATIVE))
            if isinstance(generator, special.Phi | special.StudentCdf):
                bounds.append((S.Half, self._signs(generator.args[0], depth)))
        elif isinstance(generator, CdfOf | ProbabilityOf | Indicator):
            bounds.append((S.One, NOT_POSITIVE))
        elif isinstance(generator, exp):
            bounds.append((S.One, self._signs(generator.args[0], depth)))
        elif generator.is_Pow and self._signs(generator.base, depth) == POSITIVE:
            bounds.append((S.One, _product(self._signs(generator.base - 1, depth), self._signs(generator.exp, depth))))
        elif isinstance(generator, Largest | Least):
            bounds += [
                (arg, NOT_NEGATIVE if isinstance(generator, Largest) else NOT_POSITIVE) for arg in generator.args
            ]
        elif isinstance(generator, log) and generator.args[0].is_symbol:
            inner = self._bounds(generator.args[0], depth)
            bounds += [(log(bound), gap) for bound, gap in inner if self._signs(bound, depth) == POSITIVE]
        elif isinstance(generator, Total) and generator.body.is_Pow and generator.body.exp == 2:
            bounds.append((total(generator.body.base, generator.plate) ** 2 / generator.size, NOT_NEGATIVE))
        elif isinstance(generator, MeanOf) and generator.body.is_symbol:
            bounds += self._bounds(generator.body, depth)
        elif isinstance(generator, Total | Mean | SampleMin | SampleMax) and len(generator.body.args) < 2:
            inner = self._bounds(generator.body, depth)
            bounds += [(generator.func(bound, generator.plate).reduced(), gap) for bound, gap in inner]
        if isinstance(generator, SampleMin):
            above = (Total(*generator.args) / generator.size, Mean(*generator.args), SampleMax(*generator.args))
            bounds += [(bound, NOT_POSITIVE) for bound in above]
        elif isinstance(generator, SampleMax):
            bounds += [(Total(*generator.args) / generator.size, NOT_NEGATIVE), (Mean(*generator.args), NOT_NEGATIVE)]
        return [(bound, gap) for bound, gap in bounds if gap != ANY]


def minus(left: Expr, right: Expr) -> Expr:
    return left if right is S.Zero else left - right


def _on_line(slope: Expr, intercept: Expr, at: Expr) -> Expr:
    return intercept if at is S.Zero else Add(multiplied(slope, at), intercept)


@cache
def _sum(left: Signs, right: Signs) -> Signs:
    if 1 in left and -1 in right or -1 in left and 1 in right:
        return ANY
    return frozenset(i or j for i in left for j in right)


@cache
def _product(left: Signs, right: Signs) -> Signs:
    return frozenset(i * j for i in left for j in right)
