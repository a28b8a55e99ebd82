"""The kernels of a vector of probabilities and of a vector of counts, which go entry by entry."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr, Integer, S

from symbayes.algebra.conditions import Equal, Indicator
from symbayes.algebra.matrices.entries import at_position, entry, entrywise, vector_from
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry, J
from symbayes.algebra.matrices.polynomials import NotPolynomial
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.special import Factorial, GammaFunction
from symbayes.algebra.written import power
from symbayes.families.array_family import ArrayKernel
from symbayes.kernels.products import Factor
from symbayes.kernels.spaces.kernel import Collected
from symbayes.kernels.spaces.powers import opened, reclosed
from symbayes.model.facts import Facts


def of_probabilities(powers: list[Factor], x: ArraySymbol) -> Collected:
    if any(not (isinstance(base, Entry) and base.whole == x) or x in symbols_of(e) for base, e in powers):
        raise NotPolynomial
    exponents = _vector([(J, S.One), *((base.args[1], exponent) for base, exponent in powers)], x)
    if x.shape[0].is_Integer and all(base.args[1] != J for base, _ in powers):
        places = [Integer(k + 1) for k in range(x.shape[0])]
    else:
        places = [J]
    varying = [(entry(x, place), entry(exponents, place) - 1) for place in places]
    return Collected(ArrayKernel(x, {"exponents": exponents}), varying, [], [])


def one_draw(factors: Sequence[Factor], x: ArraySymbol, facts: Facts) -> tuple[Expr, list[Factor]] | None:
    """If some factors are just `x[z]`, the probability of one label, then that label and the other factors."""
    draws: dict[Expr, list[Factor]] = {}
    others = []
    for factor in (factor for base, exponent in factors for factor in opened(power(base, exponent), facts)):
        base, exponent = factor
        test = exponent.args[0] if isinstance(exponent, Indicator) else None
        if isinstance(base, Entry) and base.whole == x and isinstance(test, Equal) and test.right == base.args[1]:
            draws.setdefault(test.left, []).append(factor)
        else:
            others.append(factor)
    if len(draws) != 1:
        return None
    ((label, powers),) = draws.items()
    places = [base.args[1] for base, _ in powers]
    is_whole = places == [J] or J not in places and len(places) == len(set(places)) == x.shape[0]
    return (label, reclosed(others, facts)) if is_whole else None


def of_counts(powers: list[Factor], x: ArraySymbol) -> Collected:
    factorials, shifts = [], []
    ratios: dict[Expr, Expr] = {}
    for base, exponent in powers:
        counts = {
            node
            for part in (base, exponent)
            for node in subexpressions(part)
            if isinstance(node, Entry) and node.whole == x
        }
        if len(counts) != 1:
            raise NotPolynomial
        place = (count := counts.pop()).args[1]
        if base == Factorial(count) and exponent == -1:
            factorials.append(place)
        elif isinstance(base, GammaFunction) and exponent == 1 and x not in symbols_of(base.args[0] - count):
            shifts.append((place, base.args[0] - count))
        elif x not in symbols_of(base) and x not in symbols_of(exponent / count):
            ratios[place] = ratios.get(place, S.One) * power(base, exponent / count)
        else:
            raise NotPolynomial
    if any(
        _vector([(place, S.One) for place, *_ in found], x) != _vector([(J, S.One)], x)
        for found in (zip(factorials), shifts or ratios.items())
    ):
        raise NotPolynomial
    statistics = {
        name: _vector(list(found), x) for name, found in (("ratio", ratios.items()), ("log_gamma", shifts)) if found
    }
    return Collected(ArrayKernel(x, statistics), powers, [], [])


def _vector(values: list[tuple[Expr, Expr]], x: ArraySymbol) -> Expr:
    """The vector that has the sum of these values at each place. `J` is every place."""
    length = x.shape[0]
    general = Add(
        *(
            value if place == J else value * Indicator(Equal(place, J))
            for place, value in values
            if not (place.is_Integer and length.is_Integer)
        )
    )
    if not length.is_Integer:
        return entrywise(general, length)
    places = [Integer(k + 1) for k in range(length)]
    return vector_from(
        [at_position(general, k) + Add(*(value for place, value in values if place == k)) for k in places]
    )
