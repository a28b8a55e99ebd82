"""The shortest of a few equal forms of a formula: the one that a person would write down."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from sympy import Add, Basic, Expr, Integer, Mul, Rational, S, exp, log

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.gammas import (
    divides_by_gamma_of_a_tail,
    has_gamma_above,
    with_gammas_cancelled,
    with_gammas_evaluated,
)
from symbayes.algebra.nodes import OfArrays, contains, subexpressions
from symbayes.algebra.operations import multiplied
from symbayes.algebra.queries import Query
from symbayes.algebra.rational import Polynomial, Ring, factor_list, factored, lowest_terms
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.special import GammaFunction, GammaRatio
from symbayes.algebra.written import power, rebuilt
from symbayes.errors import LimitExceeded, Undefined

Sign = Callable[[Expr], int | None]
"""The sign of an expression, where it is known."""

SMALL_ARGUMENT = 12  # B(2, 8) is 1/72, but B(20, 80) is better left alone
MOST_PEELED = 150  # terms: a longer numerator takes seconds to regroup, and is never the short form
MOST_PEELED_FROM = 16  # generators, each of which costs a factorisation at every level
_INFINITE = (type(S.Infinity), type(S.NegativeInfinity))


def _remembered(rewrite: Callable[[Expr, Sign], Expr]) -> Callable[[Expr, Sign], Expr]:
    """An earlier result serves again wherever the signs that it asked for are the same."""
    earlier: Callable[[Expr], list[tuple[dict[Expr, int | None], Expr]]] = lru_cache(maxsize=4096)(lambda _: [])

    def rewritten(expr: Expr, sign: Sign) -> Expr:
        for asked, result in earlier(expr):
            if all(sign(part) == known for part, known in asked.items()):
                return result
        asked = {}
        result = rewrite(expr, lambda part: asked.setdefault(part, sign(part)))
        earlier(expr).append((asked, result))
        return result

    return rewritten


def tidy(expr: Expr, sign: Sign = lambda _: None) -> Expr:
    """Cancel, factor and collect a plain expression. `sign` turns each factor the way that makes it positive."""
    if not expr.args or isinstance(expr, Aggregate | Binder | Query | Computed | OfArrays) or expr.is_Matrix:
        return expr
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow and expr.exp.is_Integer):
        args = [tidy(arg, sign) for arg in expr.args]
        if isinstance(expr, log) and args[0].is_Pow and not args[0].exp.is_Number and sign(args[0].base) == 1:
            return args[0].exp * log(args[0].base)
        if isinstance(expr, log) and (powers := [f for f in Mul.make_args(args[0]) if isinstance(f, exp)]):
            rest = Mul(*(f for f in Mul.make_args(args[0]) if f not in powers))
            logarithm = -log(1 / rest) if rest.as_numer_denom()[0] == 1 else log(rest)
            return tidy(Add(*(f.args[0] for f in powers), logarithm), sign)
        if expr.is_Pow and expr.exp in (S.Half, -S.Half) and (roots := _whole_roots(args[0], sign)) != 1:
            return power(roots, 2 * expr.exp) * power(args[0] / roots**2, expr.exp)
        return expr if args == list(expr.args) else rebuilt(expr, args)
    return _shortest(expr, sign)


@_remembered
def _shortest(expr: Expr, sign: Sign) -> Expr:
    if _is_simple(expr) or any(arg.is_Matrix or isinstance(arg, _INFINITE) for arg in expr.args):
        return expr
    expr = _inside_generators(expr, sign)
    forms = [_arranged(expr, sign), expr]
    if contains(expr, (GammaFunction, GammaRatio)):
        small = with_gammas_evaluated(expr, largest=SMALL_ARGUMENT)
        with suppress(Undefined):  # a ratio may stand at a pole of Γ, in a case that does not apply
            others = dict.fromkeys((with_gammas_cancelled(small), small))
            forms[:0] = [_arranged(form, sign) for form in others if form != expr]
    if expr.is_Add:
        forms.append(Add(*(tidy(term, sign) for term in expr.args)))
    if divides_by_gamma_of_a_tail(expr):  # clearing `1/Γ(t)` would put a pole at t = 0
        forms = [form for form in forms if not has_gamma_above(form)]
    best = min(forms, key=lambda form: size(form) - _count_complements(form))
    if contains(best, GammaFunction) and (finished := with_gammas_evaluated(best, SMALL_ARGUMENT)) != best:
        return tidy(finished, sign)  # cancelling has left such as `Γ(3)`
    return min(best, _paired_powers(best), key=size) if best.is_Mul else best


@lru_cache(maxsize=4096)
def size(expr: Basic) -> float:
    """Roughly how much ink it takes."""
    if expr.is_Rational:
        return 0.1 if expr == -1 else 1.0 if expr.q == 1 or abs(expr.p) == 1 else 1.5
    if not expr.args or getattr(expr, "is_short", False):
        return 1.0
    extra = 0.4 if expr.is_Add else 0.0 if expr.is_Mul or expr.is_Pow else 2.0
    extra += 1.2 * bool(expr.is_Pow and expr.exp == -1 and _is_number_plus_reciprocal(expr.base))
    subtracted = [term for term in expr.args if term.could_extract_minus_sign()] if expr.is_Add else []
    extra += sum(
        1.6 if any(f.is_Pow and f.base.is_Add and f.exp.is_negative for f in Mul.make_args(term)) else 0.2
        for term in subtracted
    )
    return extra + sum(map(size, expr.args))


def _whole_roots(radicand: Expr, sign: Sign) -> Expr:
    """The root of its square factors, where their signs are known."""
    squares = [factor for factor in Mul.make_args(radicand) if factor.is_Pow and factor.exp.is_even]
    return Mul(*(power(side * f.base, f.exp / 2) for f in squares if (side := sign(f.base))))


def _count_complements(expr: Expr) -> int:
    """Of the weights `1 - r` in its sums, which say more than `r s + q - r q` does."""
    terms = (term for node in subexpressions(expr) if node.is_Add for term in node.args if term.is_Mul)
    return len(
        {
            term
            for term in terms
            if any(
                f.is_Add and f.args[0] is S.One and len(f.args) == 2 and _is_negated_atom(f.args[1]) for f in term.args
            )
        }
    )


def _is_number_plus_reciprocal(total: Expr) -> bool:
    """Books write `v/(v + 1)` for `1/(1/v + 1)`."""
    number, rest = total.as_coeff_Add()
    return bool(number.is_Integer and number and rest.is_Pow and rest.exp == -1 and rest.base.is_Atom)


def merged_powers(expr: Expr) -> Expr:
    """`x^a x^b` as one power."""
    exponents: dict[Expr, list[Expr]] = {}
    for factor in Mul.make_args(expr):
        base, exponent = (factor, S.One) if factor.is_Rational else factor.as_base_exp()
        exponents.setdefault(base, []).append(exponent)
    if all(len(parts) == 1 for parts in exponents.values()):
        return expr
    return Mul(*(power(base, Add(*parts)) for base, parts in exponents.items()))


def _paired_powers(product: Expr) -> Expr:
    """`b^s/(b + 1)^s` as `(b/(b + 1))^s`."""
    powers = {f.exp: f for f in product.args if f.is_Pow and not f.exp.is_Number and not f.base.is_Number}
    for exponent, above in powers.items():
        if not exponent.could_extract_minus_sign() and (below := powers.get(-exponent)) is not None:
            rest = (factor for factor in product.args if factor not in (above, below))
            return Mul(*rest, power(above.base / below.base, exponent))
    return product


def _is_simple(expr: Expr) -> bool:
    """Whole multiples of symbols, added up or multiplied together: already as short as it gets."""
    if expr.is_Add:
        return all(
            term.is_Atom and not term.is_Rational or term.is_Integer or _is_negated_atom(term) for term in expr.args
        )
    return all(arg.is_Atom for arg in expr.args)


def _is_negated_atom(term: Expr) -> bool:
    return bool(term.is_Mul and len(term.args) == 2 and term.args[0] == -1 and term.args[1].is_Atom)


def _inside_generators(expr: Expr, sign: Sign) -> Expr:
    if expr.is_Atom:
        return expr
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow and expr.exp.is_Integer):
        return tidy(expr, sign)
    args = [_inside_generators(arg, sign) for arg in expr.args]
    if expr.is_Pow and args[0].is_Add and _is_negative(args[0], sign):
        return multiplied((-1) ** expr.exp, _inside_generators(power(-args[0], expr.exp), sign))
    if expr.is_Pow and args[0].is_Add and len(args[0].args) < 3 and any(map(_has_fraction, args[0].args)):
        # SymPy spreads (k + n)/2 over its terms.
        return multiplied(*(power(part, expr.exp) for part in args[0].primitive()))
    result = expr if args == list(expr.args) else rebuilt(expr, args)
    return merged_powers(result) if result.is_Mul else result


def _has_fraction(term: Expr) -> bool:
    number = Mul.make_args(term)[0]
    return bool(number.is_Rational and number.q > 1)


def _is_negative(total: Expr, sign: Sign) -> bool:
    negative = [term.could_extract_minus_sign() for term in total.args]
    return all(negative) or any(negative) and sign(total) == -1 and sign(-total) == 1


@_remembered
def _arranged(expr: Expr, sign: Sign) -> Expr:
    ring = Ring(expr)
    try:
        return _Arranger(ring, sign).best(*ring.fraction(expr))
    except LimitExceeded:  # it is shorter as it stands
        return expr


class _Arranger:
    def __init__(self, ring: Ring, sign: Sign) -> None:
        self.ring, self.sign = ring, sign

    def best(self, top: Polynomial, bottom: Polynomial) -> Expr:
        if top.is_zero():
            return S.Zero
        number, factors = factor_list(top, bottom)
        whole = self._product(number, factors)
        is_worth_peeling = len(top) <= MOST_PEELED and not bottom.is_constant()
        is_shifted = len(top) == 2 and len(bottom) == 1  # as `m - c v/(2 n)` is
        if is_worth_peeling and (is_shifted or any(len(factor) > 3 and degree == 1 for factor, degree in factors)):
            peeled = self._peeled(top, bottom)
            if peeled is not None and size(peeled) < size(whole):
                return peeled
        return whole

    def _product(self, number: Rational, factors: list[tuple[Polynomial, int]]) -> Expr:
        turned = [(*self._oriented(factor), degree) for factor, degree in factors]
        if sum(degree for _, flipped, _, degree in turned if flipped) % 2:
            number = -number
        parts = []
        for factor, _, settled, degree in sorted(turned, key=lambda entry: -entry[3]):
            if number.p < 0 and not settled and degree % 2:
                number, factor = -number, -factor
            parts.append(power(self._polynomial(factor), Integer(degree)))
        return merged_powers(multiplied(number, *parts))

    def _oriented(self, factor: Polynomial) -> tuple[Polynomial, bool, bool]:
        """The factor or its negative; whether it was turned; and whether it must stay that way round."""
        negatives = sum(coefficient < 0 for coefficient in factor.coeffs())
        if not negatives:
            return factor, False, True
        known = self.sign(self.ring.expression(factor))
        turn = known == -1 if known else 2 * negatives > len(factor)
        return -factor if turn else factor, turn, bool(known)

    def _polynomial(self, polynomial: Polynomial) -> Expr:
        expanded = self.ring.expression(polynomial)
        if not 3 < len(polynomial) < 60:
            return expanded
        peeled = self._peeled(polynomial, self.ring.one)
        return peeled if peeled is not None and size(peeled) < size(expanded) - 0.5 else expanded

    def _peeled(self, top: Polynomial, bottom: Polynomial) -> Expr | None:
        """Split off the terms in one generator, so that `b + S/2 + k n (x - m)^2/(2 (k + n))` is found again."""
        if sum(degree > 0 for degree in top.degrees()) > MOST_PEELED_FROM:
            return None
        splits = []
        for position, (above, below) in enumerate(zip(top.degrees(), bottom.degrees(), strict=True)):
            rest = top.subs({position: 0}) if above > 0 and below == 0 else None
            if rest is not None and not rest.is_zero():
                halves = [lowest_terms(half, bottom) for half in (top - rest, rest)]
                splits.append((sum(_cost(*half) for half in halves), position, halves))
        return Add(*(self.best(*half) for half in min(splits)[2])) if splits else None


def _cost(top: Polynomial, bottom: Polynomial) -> int:
    factors = [factor for part in (top, bottom) for factor, _ in factored(part)[1]]
    return sum(max(1, sum(map(bool, degrees))) for factor in factors for degrees in factor.monoms())
