"""Integrates, or sums, a product over one variable by recognising kernels. What no rule fits stays an integral."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product as cartesian_product
from math import prod

from sympy import Add, Expr, Mul, S, Symbol, log

from symbayes.algebra.conditions import FALSE, TRUE, Cases, Extreme, Greater, Indicator, Relation, Unequal
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, subexpressions, symbol, symbols_of
from symbayes.algebra.rational import cancelled, linear_in, same
from symbayes.algebra.special import TABULATED, Phi
from symbayes.algebra.tidy import tidy
from symbayes.algebra.written import Absolute, Log, exponential, plain, power, substitute
from symbayes.errors import CannotDerive, Undefined
from symbayes.kernels.integrated import Integrated, added_up, written_down
from symbayes.kernels.inversion import INFINITIES, changed, invert
from symbayes.kernels.products import (
    Factor,
    factors_of,
    indicator,
    merged,
    partitioned,
    product,
    substituted,
    tidied,
    value_at,
)
from symbayes.kernels.recognise import Recognised, kernel_integral, recognise
from symbayes.kernels.regions import branches, flat_when, level_of, regions, switches
from symbayes.kernels.split import Split, Splitter, split
from symbayes.kernels.substitutions import centre_of, shifts, substitutions
from symbayes.kernels.tails import Diverges, convergence
from symbayes.model.facts import Facts

MAX_LISTED_TERMS = 12
MAX_EXPANDED_TERMS = 64
MAX_DERIVATIVES = 8
MAX_MOVING_KINKS = 3  # each one whose place is a symbol multiplies the number of cases
_PROBABILITIES = (Phi, *TABULATED)


def integrate(factors: Sequence[Factor], x: Symbol, support: Support, facts: Facts, depth: int = 0) -> Integrated:
    """Raises `Diverges` where the tails show the integral to be infinite."""
    factors = merged(factors)
    parts = []
    if not any(base is S.Zero and exponent.is_positive for base, exponent in factors):
        for region in regions(factors, x, support, facts):
            inside = facts.also(*region.conditions).within(x, region.support)
            part = _Smooth(region.factors, x, region.support, inside, depth).integral()
            parts.append(part.only_if(indicator(*region.conditions)))
    return parts[0] if len(parts) == 1 else added_up(parts, factors, x, support)


class _Smooth:
    """One integral with no indicator left to solve."""

    def __init__(self, factors: list[Factor], x: Symbol, support: Support, facts: Facts, depth: int) -> None:
        self.factors, self.x, self.support, self.facts, self.depth = factors, x, support, facts, depth
        self.constant, self.varying = partitioned(factors, x)
        self.provided: list[Expr] = []

    def integral(self) -> Integrated:
        if self.support.discrete and self._count() == 1:
            return self._listed()
        if ratios := [f for f in self.varying if self.x not in symbols_of(f[0]) and self.facts.sign(f[0]) == -1]:
            return self._alternating(ratios)
        self.split: Split = split(self.factors, self.x, self.support, self.facts)
        self.provided = convergence(self.split.kernel, self.facts)
        self.facts = self.facts.also(*self.provided)
        found = recognise(self.split.kernel, self.facts)
        rules: list[Callable[[], Integrated | None]] = [
            lambda: self._by_family(found) if found and not found.truncated else None,
            lambda: self._listed() if self.support.discrete and 0 < self._count() <= MAX_LISTED_TERMS else None,
            self._by_antiderivative,
            lambda: self._substituting(shifts(self.split.kernel, self.facts)) if found and found.truncated else None,
            lambda: self._by_family(found) if found and found.truncated else None,
            self._by_branches,
            self._by_flatness,
            lambda: self._by_expansion(most=1),
            self._by_derivatives,
            self._by_moments,
            lambda: self._by_expansion(most=MAX_LISTED_TERMS),
            lambda: self._substituting(substitutions(self.split.kernel)),
            self._by_parts,
            self._by_halves,
            self._by_cases,
        ]
        for rule in rules:
            if (result := rule()) and result.is_closed:
                return result
        numeric = written_down(self.varying, self.x, self.support)
        return self._result([*self.constant, (numeric, S.One)], "numeric")

    def _result(self, factors: list[Factor], method: str, parts: Sequence[Integrated] = ()) -> Integrated:
        provided = self.provided + [condition for part in parts for condition in part.provided]
        return Integrated(merged(factors), provided, method, self.support, self.factors, parts, variable=self.x)

    def _is_spurious(self, need: Expr) -> bool:
        """Whether a need of a whole family may well fail for a part of it that is finite, as at a count of 0."""
        names = symbols_of(self.facts.data.put_in(need))
        return self.support.discrete and self.support.is_bounded or any(map(self.facts.is_whole, names))

    def _count(self) -> int:
        count = self.support.upper - self.support.lower + 1
        return int(count) if count.is_Integer else 0

    def _listed(self) -> Integrated:
        terms = [value_at(self.varying, {self.x: self.support.lower + k}) for k in range(self._count())]
        listed = factors_of(Add(*terms), self.facts)
        return self._result([*self.constant, *listed], "listing")._replace(detail=terms)

    def _alternating(self, ratios: list[Factor]) -> Integrated:
        """A power of a negative number. Where the series converges absolutely, its formula holds for either sign."""
        x, support, others = self.x, self.support, [factor for factor in self.factors if factor not in ratios]
        if not support.discrete:
            raise Undefined("a negative number has no real power between whole numbers")
        if 0 < self._count() <= MAX_LISTED_TERMS:
            return self._listed()
        self.provided = integrate([*others, *((-b, k) for b, k in ratios)], x, support, self.facts).provided
        letters = {symbol(f"ratio {place}"): base for place, (base, _) in enumerate(ratios)}
        positive = self.facts.also(*(Greater(letter, S.Zero) for letter in letters))
        general = integrate([*others, *zip(letters, (k for _, k in ratios), strict=True)], x, support, positive)
        value = self.facts.tidy(substitute(positive.also(*general.provided).tidy(general.value), letters))
        if (
            not general.is_closed
            or value.has(S.ImaginaryUnit, S.NaN, S.ComplexInfinity)
            or contains(value, _PROBABILITIES)
        ):
            return self._result([*self.constant, (self._odd_and_even(ratios), S.One)], "numeric")
        return self._result([(value, S.One)], "series")

    def _odd_and_even(self, ratios: list[Factor]) -> Expr:
        """An endless alternating series as two of one sign each, which are smooth enough to be summed numerically."""
        x, (lower, upper, _) = self.x, self.support
        turns = Add(*(k for _, k in ratios))
        if lower in INFINITIES or upper not in INFINITIES or not turns.diff(x).is_Integer:
            return written_down(self.varying, x, self.support)
        sizes = [(-base, k) if (base, k) in ratios else (base, k) for base, k in self.varying]
        halves = ((start, substituted(sizes, {x: start + 2 * x}, self.facts)) for start in (lower, lower + 1))
        whole = Support(S.Zero, upper, True)
        return Add(*((-1) ** substitute(turns, {x: start}) * written_down(half, x, whole) for start, half in halves))

    def _by_family(self, found: Recognised) -> Integrated | None:
        if found.truncated and any(map(self._is_spurious, found.provided)):
            return None
        integral = kernel_integral(found, self.split.kernel, self.facts)
        if integral is None:
            return None
        result = self._result(tidied(self.split.constant + integral, self.facts.also(*found.provided)), "family")
        return result._replace(found=found, provided=result.provided + found.provided)

    def _by_antiderivative(self) -> Integrated | None:
        """A constant, a power of a linear function, or an exponential."""
        kernel, x = self.split.kernel, self.x
        if len(kernel.statistics) > 1:
            return None
        statistic, rate = next(iter(kernel.statistics.items()), (x, S.Zero))
        is_power = isinstance(statistic, Log) and not self.support.discrete
        if is_power and (line := linear_in(statistic.args[0], x)) and (slope := line[0]) in (1, -1):
            base, rate = statistic.args[0], self.facts.tidy(rate + 1)
            if self.facts.side(base) is None and not (rate.is_Integer and rate > 0):
                return None
            flat = self.facts.sign(rate) == 0
            antiderivative = slope * (log(base) if flat else power(base, rate) / rate)
        elif statistic == x:
            flat = self.facts.sign(rate) == 0
            step = exponential(rate) - 1 if self.support.discrete else rate
            antiderivative = x if flat else exponential(rate * x) / step
        else:
            return None
        ends = (self.support.lower, self.support.upper + 1 if self.support.discrete else self.support.upper)
        vanishing = (*INFINITIES, *([x - slope * base] if is_power and not flat else []))
        low, high = (S.Zero if end in vanishing else substitute(antiderivative, {x: end}) for end in ends)
        result = self._result(tidied([*self.split.constant, (high - low, S.One)], self.facts), "antiderivative")
        nonzero = [] if self.facts.sign(rate) is not None or self.provided else [Unequal(rate, S.Zero)]
        return result._replace(detail=[antiderivative], provided=result.provided + nonzero)

    def _by_branches(self) -> Integrated | None:
        kinks = {node for factor in self.varying for part in factor for node in switches(part, self.x)}
        moving = [node for node in kinks if symbols_of(node) - self.facts.data.symbols != {self.x}]
        halves = branches(self.factors, self.x, self.facts) if len(moving) <= MAX_MOVING_KINKS else None
        if halves is None:
            return None
        first = integrate(halves[0], self.x, self.support, self.facts, self.depth)
        if not first.is_closed:
            return None
        parts = [first, integrate(halves[1], self.x, self.support, self.facts, self.depth)]
        return self._sum_of([part for part in parts if part.value != 0])

    def _by_cases(self) -> Integrated | None:
        """Case by case, where the condition that chooses the formula is free of the variable."""
        switches = [node for node in subexpressions(product(self.varying)) if isinstance(node, Cases)]
        tests = list(dict.fromkeys(node.args[1] for node in switches if self.x not in symbols_of(node.args[1])))
        if not 0 < len(tests) <= MAX_MOVING_KINKS:
            return None
        parts = []
        for verdict, case in ((TRUE, tests[0]), (FALSE, tests[0].negated().reduced())):
            facts = self.facts.also(case)
            if product(factors := substituted(self.factors, {tests[0]: verdict}, facts)).has(tests[0]):
                return None
            try:
                part = integrate(factors, self.x, self.support, facts, self.depth)
            except Diverges:  # in a case that may never arise
                return None
            if part.provided or not part.is_closed:
                return None
            parts.append(part._replace(factors=[(facts.tidy(part.value), S.One)]))
        return self._result([(Cases(parts[0].value, tests[0], parts[1].value).reduced(), S.One)], "cases", parts)

    def _by_flatness(self) -> Integrated | None:
        """An event such as `k x < 1` can be solved for `x` once the case `k = 0` is set apart."""
        x, support, facts = self.x, self.support, self.facts
        events = [base.args[0] for base, _ in self.varying if isinstance(base, Indicator)]
        for event in (node for whole in events for node in subexpressions(whole) if isinstance(node, Relation)):
            margin = event.left - event.right
            flat = flat_when(margin, x, facts) if x in symbols_of(margin) else FALSE
            if flat != FALSE and (facts.holds(flat) or flat.negated().reduced() not in facts.conditions):
                steady = event.func(level_of(margin, x, support, flat), S.Zero).reduced()
                level = integrate(substituted(self.factors, {event: steady}, facts), x, support, facts, self.depth)
                if facts.holds(flat):
                    return level
                sloped = integrate(self.factors, x, support, facts.also(flat.negated().reduced()), self.depth)
                value = Cases(facts.tidy(level.value), flat, facts.tidy(sloped.value)).reduced()
                return self._result([(value, S.One)], "cases", [level, sloped])
        return None

    def _by_expansion(self, most: int) -> Integrated | None:
        """Multiplies out the sums that are raised to a whole power of at most `most`."""
        sums = [
            f
            for f in self.varying
            if f[0].is_Add and f[1].is_Integer and 0 < f[1] <= most and not self._is_native(f[0])
        ]
        if not sums or most > 1 and all(exponent == 1 for _, exponent in sums):
            return None
        choices = [self._terms(base, int(exponent)) for base, exponent in sums]
        if prod(map(len, choices)) > MAX_EXPANDED_TERMS:
            return None
        rest = [factor for factor in self.factors if factor not in sums]
        parts, divergent = [], []
        for term in self._grouped([Mul(*choice) for choice in cartesian_product(*choices)]):
            try:
                parts.append(integrate(rest + term, self.x, self.support, self.facts, self.depth))
            except Diverges as error:
                divergent.append(error)
            if parts and not parts[-1].is_closed:
                return None
        if len(divergent) == 1:
            raise divergent[0]
        return None if divergent else self._sum_of(parts)  # two infinite terms might cancel

    def _terms(self, base: Expr, exponent: int) -> list[Expr]:
        terms = [S.One]
        for _ in range(exponent):
            terms = list(Add.make_args(Add(*(term * other for term in terms for other in base.args))))
        return terms

    def _grouped(self, terms: list[Expr]) -> list[list[Factor]]:
        """The terms as products, with those that vary alike added up."""
        weights: dict[Expr, Expr] = {}
        for term in terms:
            weight, varying = term.as_independent(self.x, as_Add=False)
            weights[varying] = weights.get(varying, S.Zero) + weight
        return [
            factors_of(weight, self.facts) + factors_of(v, self.facts) for v, weight in weights.items() if weight != 0
        ]

    def _sum_of(self, parts: list[Integrated]) -> Integrated:
        added = parts[0] if len(parts) == 1 else added_up(parts, self.factors, self.x, self.support)
        return added._replace(provided=self.provided + added.provided)

    def _is_native(self, base: Expr) -> bool:
        """Whether it is a distance to a point that the kernel's family would take as an end of its support."""
        line = Splitter(self.x, self.facts).line(base)
        if line is None or self.support.discrete:
            return False
        root = -line[1] / line[0]
        return any(same(root, end) for end in self.support[:2]) or root in (0, 1) and self.facts.side(base) is not None

    def _by_derivatives(self) -> Integrated | None:
        """`∫ T^k K = d^k/ds^k ∫ exp(s T) K` at `s = 0`, where `exp(s T) K` is again a kernel."""
        whole = [(base, k) for base, k in self.varying if k.is_Integer and k > 0 and base is not S.Exp1]
        foreign = [factor for factor in whole if not self._is_native(factor[0]) and self._is_statistic(factor[0])]
        native = [factor for factor in whole if factor not in foreign and self._is_statistic(factor[0])]
        for chosen in [foreign, foreign + native] if foreign and native else [foreign or native]:
            if chosen and sum(k for _, k in chosen) <= MAX_DERIVATIVES and (result := self._differentiated(chosen)):
                return result
        return None

    def _is_statistic(self, base: Expr) -> bool:
        terms = Splitter(self.x, self.facts).combination(base)
        return all(key in (1, self.x, self.x**2) or isinstance(key, Log) or key.is_Function for key in terms) and (
            not contains(base, (Absolute,))
        )

    def _differentiated(self, chosen: list[Factor]) -> Integrated | None:
        tilts = [symbol(f"tilt {k}") for k in range(len(chosen))]
        zero = dict.fromkeys(tilts, S.Zero)
        facts = Facts(self.facts.conditions, self.facts.data.with_numbers(zero), self.facts.for_show)
        tilted = [factor for factor in self.factors if factor not in chosen]
        tilted += [(S.Exp1, tilt * base) for tilt, (base, _) in zip(tilts, chosen, strict=True)]
        try:
            part = _Smooth(tilted, self.x, self.support, facts, self.depth).family_integral()
            if part is None or part.found and part.found.truncated and sum(k for _, k in chosen) > 2:
                return None  # higher derivatives of a cdf are longer than they are worth
            constant: list[Factor] = []
            varying: list[Factor] = []
            for factor in part.factors:
                (varying if (symbols_of(factor[0]) | symbols_of(factor[1])) & zero.keys() else constant).append(factor)
            orders = [(tilt, int(k)) for tilt, (_, k) in zip(tilts, chosen, strict=True)]
            # A probability is zero far in a tail, so it is divided out only if the integrand already divides by it.
            divides = any(k == -1 and contains(base, _PROBABILITIES) for base, k in constant)
            masses = [(base, k) for base, k in varying if k == 1 and contains(base, _PROBABILITIES) and not divides]
            varying = [factor for factor in varying if factor not in masses]
            ratio = _derivative_ratio(product(masses), varying, orders, tidy if self.facts.for_show else cancelled)
        except (Diverges, CannotDerive):
            return None
        factors = [*constant, *substituted(varying, zero, self.facts), (substitute(ratio, zero), S.One)]
        factors = tidied(factors, self.facts) if self.facts.for_show else factors
        provided = [substitute(condition, zero) for condition in part.provided]
        return self._result(factors, "derivative")._replace(
            detail=[b for b, _ in chosen], provided=self.provided + provided, parts=[part]
        )

    def family_integral(self) -> Integrated | None:
        """By that rule alone. The others take a special path when a rate is zero, as a tilt is."""
        self.split = split(self.factors, self.x, self.support, self.facts)
        found = recognise(self.split.kernel, self.facts)
        return self._by_family(found) if found else None

    def _by_moments(self) -> Integrated | None:
        """A polynomial of degree at most two, times the kernel of a family that declares its mean and variance."""
        x, splitter = self.x, Splitter(self.x, self.facts)
        whole = [
            (base, k) for base, k in self.varying if k in (1, 2) and splitter.combination(base).keys() <= {1, x, x**2}
        ]
        terms = splitter.combination(product(whole))
        if not whole or not terms.keys() <= {1, x, x**2}:
            return None
        rest = _Smooth([f for f in self.factors if f not in whole], x, self.support, self.facts, self.depth)
        part = rest.family_integral()
        if part is None or part.found is None or part.found.truncated:
            return None
        moments = [part.found.member.moment(name) for name in (("mean", "variance") if x**2 in terms else ("mean",))]
        if not all(moments) or not all(self.facts.holds(need) for _, *needs in moments for need in needs):
            return None
        average = substitute(product(whole), {x: plain(moments[0][0])}) + terms.get(x**2, S.Zero) * plain(
            moments[-1][0]
        )
        return self._result(tidied([*part.factors, (average, S.One)], self.facts), "moments", [part])

    def _by_parts(self) -> Integrated | None:
        """A polynomial times an exponential."""
        x = self.x
        whole = [
            (base, k) for base, k in self.varying if k.is_Integer and 0 < k <= MAX_DERIVATIVES and base.is_polynomial(x)
        ]
        rest = split([factor for factor in self.factors if factor not in whole], x, self.support, self.facts)
        rate = rest.kernel.statistics.get(x)
        if not whole or rate is None or len(rest.kernel.statistics) > 1 or self.support.discrete:
            return None
        sign, (lower, upper, _) = self.facts.sign(rate), self.support
        if not sign or (upper if sign == 1 else lower) in INFINITIES:
            return None
        term, terms = product(whole) / rate, []
        while term != 0:
            terms.append(term)
            term = -term.diff(x) / rate
        antiderivative = Add(*terms) * exponential(rate * x)
        low, high = (S.Zero if end in INFINITIES else substitute(antiderivative, {x: end}) for end in (lower, upper))
        return self._result(tidied([*rest.constant, (high - low, S.One)], self.facts), "parts")

    def _by_halves(self) -> Integrated | None:
        """Each side of the centre of a quadratic by itself, as the square can be inverted there."""
        centre = centre_of(self.split.kernel)
        if centre is None or self.support != Support():
            return None
        halves = (Support(S.NegativeInfinity, centre), Support(centre, S.Infinity))
        return self._sum_of([integrate(self.factors, self.x, half, self.facts, self.depth) for half in halves])

    def _substituting(self, choices: Iterable[Expr]) -> Integrated | None:
        if any(isinstance(end, Extreme) and 0 in end.args for end in self.support[:2]):
            return None  # the new variable may be infinite at an end that is sometimes zero
        u = symbol("u" if self.depth == 0 else "w")
        taken = frozenset().union(*(symbols_of(part) for factor in self.factors for part in factor))
        while u in taken or any(u in symbols_of(condition) for condition in self.facts.conditions):
            u = symbol(f"{u.name}_prime")
        for g in dict.fromkeys(choices) if self.depth < 2 else ():
            change = changed(self.factors, self.x, self.support, g, u, self.facts) if g != self.x else None
            if change is None:
                continue
            try:
                part = integrate(change.factors, u, change.support, self.facts, self.depth + 1)
            except Diverges as error:  # the reader has not met the new variable
                inverse = invert(g, self.x, self.support, self.facts.within(self.x, self.support))
                if inverse is None or error.variable != u or error.end not in change.support[:2]:
                    raise
                is_lower = (error.end == change.support.lower) == inverse.increasing
                raise Diverges(self.split.kernel, self.support[0 if is_lower else 1], error.need) from None
            if part.is_closed:
                return self._result(part.factors, "substitution", [part])._replace(detail=[u, g])
        return None


def _derivative_ratio(
    ratio: Expr, factors: list[Factor], orders: list[tuple[Symbol, int]], shorten: Callable[[Expr], Expr]
) -> Expr:
    """A derivative of `ratio` times the product, over the product, which keeps large powers out of the algebra."""
    for tilt, order in orders:
        slope = Add(*(e.diff(tilt) * log(base) + e * base.diff(tilt) / base for base, e in factors))
        for _ in range(order):
            ratio = shorten(ratio.diff(tilt) + ratio * slope)
    return ratio
