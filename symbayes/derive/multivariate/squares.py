"""Completing the square in a vector."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sympy import Add, Expr, Integer, Mul, S, Symbol

from symbayes.algebra.conditions import Greater
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import (
    added,
    det,
    gathered,
    inverse,
    is_mirrored,
    scaled_chain,
    terms_of,
    times,
    trace,
    transposed,
)
from symbayes.algebra.matrices.nodes import Identity, ShortArray, Squares, shortened
from symbayes.algebra.matrices.polynomials import affine_in, is_nothing, quadratic_in, split_off
from symbayes.algebra.matrices.signs import POSITIVE, definiteness
from symbayes.algebra.matrices.statistics import scatter
from symbayes.algebra.matrices.words import multiplied_out
from symbayes.algebra.nodes import Element, contains, subexpressions, symbols_of
from symbayes.algebra.rational import factorised
from symbayes.algebra.samples import Aggregate, Total, loose_elements
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import Factors, Negated, Transposed, substitute
from symbayes.derive.multivariate.factors import common_factor
from symbayes.derive.working.wording import side_by_side, sum_of
from symbayes.errors import DoesNotExist
from symbayes.model.facts import Facts
from symbayes.model.working import Chain


class Square(NamedTuple):
    """`r' weight r`, where `r = slope x + shift`."""

    slope: Expr
    shift: Expr
    weight: Expr

    @property
    def is_centred(self) -> bool:
        """Whether it is a square of `x` less some point."""
        return isinstance(scaled_chain(self.slope)[1][0], Identity)

    @property
    def centre(self) -> Expr:
        number = -1 / scaled_chain(self.slope)[0]
        return added(self.shift * 0, *(times(number, term) for term in terms_of(self.shift)))


class Completed(NamedTuple):
    """`sum(terms) = scale ((x - centre)' precision (x - centre) + remainder)`."""

    x: Symbol
    scale: Expr
    terms: list[Expr]  # over the scale
    centred: list[Expr]  # the same, with each sum over a sample taken about its mean
    matrix: Expr  # the precision, written out
    linear: Expr
    constant: Expr
    precision: Expr
    centre: Expr
    remainder: Expr
    provided: list[Expr]

    @property
    def square(self) -> Expr:
        return self.about(self.precision)

    def about(self, weight: Expr) -> Expr:
        deviation = added(self.x, *(-term for term in terms_of(self.centre)))
        return times(transposed(deviation), weight, deviation)

    @property
    def is_trivial(self) -> bool:
        return len(self.terms) == 1 and self.centred == self.terms and self.remainder == 0


def completed(
    terms: Sequence[Expr], x: Symbol, facts: Facts, unknown: Collection[Symbol] = (), mark: str = "n"
) -> Completed:
    """`unknown` are the other variables whose kernels are still to be read. Raises `NotPolynomial`."""
    scale = common_factor(terms)
    terms = sorted((term / scale for term in terms), key=lambda term: _is_likelihood(term, x))
    centred = [part for term in terms for part in _centred(term, x)]
    varying = [term for term in centred if x in symbols_of(term)]
    parts = [quadratic_in(term, x) for term in varying]
    matrix = added(*(part.second for part in parts))
    linear = added(*(times(-S.Half, term) for part in parts for term in terms_of(part.first)), x * 0)
    constant = Add(*(part.constant for part in parts))
    provided = need_definite(matrix, x, facts)
    number, whole = _number_and_rest(gathered(matrix) if len(parts) > 1 else matrix)
    squares = [_square(term, x) for term in varying]
    if len(squares) == 1 and squares[0] and squares[0].is_centred:
        precision, centre = matrix, squares[0].centre
    else:
        precision = times(
            number, shortened(whole, "Lambda_n" if mark == "n" else "P") if isinstance(whole, nodes.ArraySum) else whole
        )
        centre = _centre(precision, linear, f"{x.name}_{mark}")
    arrays = {name for name in unknown if name.is_Matrix}
    left = _remainder(varying, x, constant, precision, centre, arrays, facts)
    remainder = Add(left, *(term for term in centred if x not in symbols_of(term)))
    return Completed(x, scale, terms, centred, matrix, linear, constant, precision, centre, remainder, provided)


def need_definite(matrix: Expr, x: Symbol, facts: Facts) -> list[Expr]:
    """The condition for a kernel with this matrix to have a finite integral, if the facts do not settle it."""
    if definiteness(matrix, facts.signs) == POSITIVE:
        return []
    known = facts.data.put_in(matrix)
    if is_nothing(known) or not symbols_of(known) and definiteness(known, facts.signs) != POSITIVE:
        cause = "the matrix {} is not positive definite, so the integral over {} is infinite"
        raise Singular(cause, matrix, x)
    whole = _number_and_rest(matrix)[1]
    if (determinant := det(whole)).is_number and facts.sign(determinant) != 1 or facts.sign(determinant) == 0:
        raise Singular("the matrix {} is singular, so the integral over {} is infinite", matrix, x)
    return [] if facts.sign(determinant) == 1 else [Greater(determinant, S.Zero)]


class Singular(DoesNotExist):
    """A kernel that is flat, or grows, in some direction."""


def show_square(chain: Chain, square: Completed) -> None:
    """Goes on from the sum of the terms, as an identity."""
    _show_centring(chain, square, sum_of, "=")
    free = [term for term in square.centred if square.x not in symbols_of(term)]
    if len(square.centred) - len(free) > 1 or square.remainder != Add(*free):
        constants = [*Add.make_args(square.constant), *free]
        chain.equals(
            sum_of([*_expanded(square), *filter(None, constants)]), "expand; collect the terms in {}", square.x
        )
    chain.equals(sum_of([square.square, *filter(None, Add.make_args(square.remainder))]), "complete the square")


def show_square_in_exponent(chain: Chain, square: Completed, wrap: Callable[[Expr], Expr]) -> None:
    """Goes on from a kernel that is the exponential of the terms. `wrap` makes that kernel from a sum."""
    _show_centring(chain, square, lambda terms: wrap(sum_of([t for t in terms if square.x in symbols_of(t)])), "∝")
    if (
        sum(square.x in symbols_of(term) for term in square.centred) > 1
        or square.remainder != 0
        and square.centred == square.terms
    ):
        chain.proportional(wrap(sum_of(_expanded(square))), "expand; drop terms free of {}", square.x)
        chain.proportional(wrap(square.square), "complete the square")


def _show_centring(chain: Chain, square: Completed, line: Callable[[list[Expr]], Expr], relation: str) -> None:
    if square.centred != square.terms:
        mean = next(node for node in subexpressions(Add(*square.centred)) if isinstance(node, nodes.ArrayMean))
        chain.then(relation, line(square.centred), "add and subtract {}; the cross terms sum to zero", mean)


def _expanded(square: Completed) -> list[Expr]:
    x = square.x
    second = _between(x, square.matrix, x)
    return [second] if is_nothing(square.linear) else [second, Negated(Factors(Integer(2), _between(x, square.linear)))]


def _between(x: Symbol, array: Expr, *last: Expr) -> Expr:
    number, rest = _number_and_rest(array) if not isinstance(array, nodes.ArraySum) else (S.One, array)
    return side_by_side(number, Transposed(x), *[rest] * (not isinstance(rest, Identity)), *last)


def _number_and_rest(array: Expr) -> tuple[Expr, Expr]:
    number, chain = scaled_chain(array)
    return number, times(*chain)


def _is_likelihood(term: Expr, x: Symbol) -> tuple[bool, bool, int]:
    """For putting the prior's term first: it is the one in `x` less something."""
    core = split_off(term, x)[1]
    deviation = core.args[-1] if isinstance(core, nodes.Inner) else core
    return contains(core, Aggregate), terms_of(deviation)[:1] != (x,), len(symbols_of(term))


def _centred(term: Expr, x: Symbol) -> list[Expr]:
    """`Σ (x_i - m)' W (x_i - m)` is `tr(W S) + n (x̄ - m)' W (x̄ - m)`."""
    coefficient, core = split_off(term, x)
    if not (
        isinstance(core, Total)
        and not core.bound
        and isinstance(core.body, nodes.Inner)
        and is_mirrored(core.body.args)
    ):
        return [term]
    *_, deviation = core.body.args
    middle, members = core.body.args[1:-1], [part for part in terms_of(deviation) if loose_elements(part)]
    if len(members) != 1 or not isinstance(member := members[0], Element) or any(map(loose_elements, middle)):
        return [term]
    about_mean = substitute(core.body, {member: nodes.ArrayMean(member, core.size)})
    within = trace(times(*middle, ShortArray(scatter(member, core.size), "S")))
    return [coefficient * core.size * about_mean, coefficient * within]


def _square(term: Expr, x: Symbol) -> Square | None:
    coefficient, core = split_off(term, x)
    if core.is_Pow and core.exp == 2:
        return Square(*affine_in(core.base, x), coefficient)
    if not (isinstance(core, nodes.Inner) and is_mirrored(core.args)):
        return None
    if any(x in symbols_of(factor) for factor in core.args[1:-1]):
        return None
    residual = core.args[-1]
    weight = times(coefficient, *core.args[1:-1], Identity(nodes.shape_of(residual)[0]))
    return Square(*affine_in(residual, x), weight)


def _centre(precision: Expr, linear: Expr, name: str) -> Expr:
    """The shortest of a few ways to write `precision^-1 linear`."""
    spread = inverse(precision)
    forms = [times(spread, gathered(linear)), times(spread, linear)]
    forms.append(gathered(added(linear * 0, *(times(spread, term) for term in terms_of(linear)))))
    forms = [times(tidy(scaled_chain(form)[0]), *scaled_chain(form)[1]) for form in forms]
    return shortened(min(forms, key=size), name)


def _remainder(
    terms: list[Expr], x: Symbol, constant: Expr, precision: Expr, centre: Expr, unknown: set[Symbol], facts: Facts
) -> Expr:
    """The least value of the sum, in a form that shows it to be a square where there is one."""
    squares = [_square(term, x) for term in terms]
    is_sum_of_squares = all(facts.side(term) == 1 for term in terms)
    if None not in squares:
        known = sorted(filter(None, squares), key=lambda square: not square.is_centred)
        if len(known) == 1 and known[0].is_centred:
            return S.Zero
        is_predicted = any(symbols_of(square.shift) & unknown or not square.shift.is_Matrix for square in known)
        if len(known) == 2 and known[0].is_centred and (known[1].is_centred or is_predicted):
            return _of_pair(known[0], known[1], unknown, facts)
        if len(known) == 1 and not symbols_of(centre) & unknown:
            residual = added(known[0].shift, times(known[0].slope, centre))
            return _named(times(transposed(residual), known[0].weight, residual), unknown)
    if symbols_of(centre) & unknown:
        centre = centre.args[0] if isinstance(centre, ShortArray) else centre
    left = constant - times(transposed(centre), precision, centre)
    return _named(left, unknown) if is_sum_of_squares else left


def _of_pair(first: Square, second: Square, unknown: set[Symbol], facts: Facts) -> Expr:
    """Two squares combine into one in the gap between their centres, whose variance is the sum of theirs."""
    variance = times(scaled_chain(first.slope)[0] ** -2, inverse(first.weight))
    gap = added(second.shift, times(second.slope, first.centre))
    if gap.is_Matrix:
        gap = _turned(multiplied_out(gap) if second.is_centred else gap, unknown)
    variance = added(inverse(second.weight), times(second.slope, variance, transposed(second.slope)))
    if not gap.is_Matrix:
        return gap**2 / facts.tidy(variance)
    number, rest = _number_and_rest(
        gathered(variance) if len({scaled_chain(t)[0] for t in terms_of(variance)}) == 1 else variance
    )
    content, factors = factorised(1 / number)
    return Mul(content, *(factor**degree for factor, degree in factors)) * times(transposed(gap), inverse(rest), gap)


def _turned(gap: Expr, unknown: set[Symbol]) -> Expr:
    """A difference or its negative, whichever has a plus before its unknown, or else before its first term."""
    terms = sorted(terms_of(gap), key=lambda term: not symbols_of(term) & unknown)
    signs = [scaled_chain(term)[0].could_extract_minus_sign() for term in terms]
    return added(*(-term for term in terms_of(gap))) if signs and signs[0] else gap


def _named(left: Expr, unknown: set[Symbol]) -> Expr:
    return left if symbols_of(left) & unknown or left == 0 else Squares(left, "Q_n").reduced()
