"""The kernel of a real vector, by completing the square."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol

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
from symbayes.algebra.matrices.nodes import ArraySymbol, Identity, ShortArray, Squares, shortened
from symbayes.algebra.matrices.polynomials import NotPolynomial, affine_in, quadratic_in, split_off
from symbayes.algebra.matrices.statistics import scatter
from symbayes.algebra.matrices.words import multiplied_out
from symbayes.algebra.nodes import Element, contains, symbols_of
from symbayes.algebra.rational import factorised
from symbayes.algebra.samples import Aggregate, Total, loose_elements
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import substitute
from symbayes.families.array_family import ArrayKernel
from symbayes.kernels.products import Factor, factors_of
from symbayes.kernels.spaces.kernel import Collected, Completed, Singular, need_definite, number_and_rest
from symbayes.kernels.spaces.powers import common_factor, summands
from symbayes.model.facts import Facts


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
    number, whole = number_and_rest(gathered(matrix) if len(parts) > 1 else matrix)
    squares = [_square(term, x) for term in varying]
    if len(squares) == 1 and squares[0] and squares[0].is_centred:
        precision, centre = matrix, squares[0].centre
    else:
        precision = times(
            number, shortened(whole, "Lambda_n" if mark == "n" else "P") if isinstance(whole, nodes.ArraySum) else whole
        )
        centre = _centre(precision, linear, f"{x.name.partition('[')[0]}_{mark}")
    arrays = {name for name in unknown if name.is_Matrix}
    left = _remainder(varying, x, constant, precision, centre, arrays, facts)
    remainder = Add(left, *(term for term in centred if x not in symbols_of(term)))
    return Completed(x, scale, terms, centred, matrix, linear, constant, precision, centre, remainder, provided)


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
    number, rest = number_and_rest(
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


def of_vector(
    powers: list[Factor], terms: list[Expr], x: ArraySymbol, facts: Facts, unknown: Collection[Symbol], mark: str
) -> Collected:
    if not powers:
        if not terms:
            raise Singular("nothing bounds {}, so the integral over it is infinite", x)
        square = completed([-2 * term for term in terms], x, facts, unknown, mark)
        kernel = ArrayKernel(x, {"centre": square.centre, "square": times(square.scale, square.precision)})
        exponents = (
            -square.scale * square.square / 2,
            Add(*(-square.scale * part / 2 for part in Add.make_args(square.remainder))),
        )
        return Collected(kernel, [(S.Exp1, exponents[0])], [(S.Exp1, exponents[1])], square.provided, square)
    if terms or len(powers) > 1 or x in symbols_of(powers[0][1]):
        raise NotPolynomial
    (base, exponent), constant = powers[0], []
    if isinstance(base, nodes.Det):
        determinant, base = _by_determinant_lemma(base.args[0], x)
        constant = factors_of(determinant, facts, exponent)
    parts = summands(base)
    square = completed([part for part in parts if x in symbols_of(part)], x, facts, unknown, mark)
    floor = Add(*(part for part in parts if x not in symbols_of(part)), square.scale * square.remainder)
    if facts.side(floor) == -1:
        raise Singular("the kernel is infinite at {}, and has no finite integral", square.centre)
    form = times(facts.tidy(square.scale / floor), square.precision)
    kernel = ArrayKernel(x, {"centre": square.centre, "form": form, "power": exponent})
    provided = [*square.provided, *([Greater(floor, S.Zero)] if facts.sign(floor) != 1 else [])]
    return Collected(kernel, [(1 + square.about(form), exponent)], [*constant, (floor, exponent)], provided, square)


def _by_determinant_lemma(matrix: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """`det(A + c u u')` is `det(A)` times `1 + c u' A^-1 u`."""
    varying = [term for term in terms_of(matrix) if x in symbols_of(term)]
    coefficient, chain = scaled_chain(varying[0])
    if len(varying) != 1 or len(chain) != 2 or chain[0].shape[1] != 1 or len(terms_of(matrix)) < 2:
        raise NotPolynomial
    rest = added(*(term for term in terms_of(matrix) if term not in varying))
    return det(rest), 1 + times(coefficient, chain[1], inverse(rest), chain[0])
