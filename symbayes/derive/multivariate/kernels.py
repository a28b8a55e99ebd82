"""Collects a product into the statistics of one vector or matrix, and names the family that has them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sympy import Add, Expr, Integer, S, Symbol

from symbayes.algebra.conditions import Equal, Greater, Indicator
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import added, det, inverse, scaled_chain, terms_of, times, trace
from symbayes.algebra.matrices.entries import at_position, entry, entrywise, vector_from
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry, Identity, J, ShortArray
from symbayes.algebra.matrices.polynomials import NotPolynomial, split_off
from symbayes.algebra.matrices.statistics import sample_total
from symbayes.algebra.matrices.words import expanded_chain, symmetrised
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.samples import Total
from symbayes.algebra.special import Factorial, GammaFunction
from symbayes.algebra.tidy import size
from symbayes.algebra.written import power
from symbayes.derive.multivariate.factors import summands
from symbayes.derive.multivariate.squares import Completed, Singular, completed, need_definite
from symbayes.families import all_families
from symbayes.families.array_family import ArrayFamily, ArrayKernel
from symbayes.families.family import Member
from symbayes.kernels.products import Factor, depends, factors_of, merged
from symbayes.model.array_laws import ArrayMember
from symbayes.model.facts import Facts

LONG_MATRIX = 32


class Collected(NamedTuple):
    """A product as `constant` times the kernel, whose factors are `varying`."""

    kernel: ArrayKernel
    varying: list[Factor]
    constant: list[Factor]
    provided: list[Expr]
    square: Completed | None = None


class Recognised(NamedTuple):
    member: ArrayMember
    collected: Collected
    provided: list[Expr]


def recognised(
    factors: Sequence[Factor],
    x: ArraySymbol,
    facts: Facts,
    unknown: Collection[Symbol] = (),
    like: Member | None = None,
    mark: str = "n",
    is_density: bool = True,
) -> Recognised | None:
    """In the parameterisation of `like`, if it is of that family. Raises `Singular` if the integral is infinite."""
    try:
        found = collected(factors, x, facts, unknown, mark)
    except NotPolynomial:
        return None
    for family in all_families():
        fits = isinstance(family, ArrayFamily) and family.space == x.space
        if fits and (parameters := family.recognise_array(found.kernel)):  # type: ignore[attr-defined]
            member = ArrayMember(family, parameters)
            member = member.in_form(like.form) if like and like.family is family else member
            member = member.mapped(lambda value: tidied(value, facts))
            needs = [*member.conditions, *_positive_entries(member, facts)] if is_density else []
            verdicts = {need: facts.holds(need) for need in needs if isinstance(need, Greater)}
            if failed := [need for need, verdict in verdicts.items() if verdict is False]:
                raise Singular("the integral over {} is finite only if {}", x, failed[0])
            return Recognised(member, found, [*found.provided, *(n for n, v in verdicts.items() if v is None)])
    return None


def _positive_entries(member: ArrayMember, facts: Facts) -> Iterator[Expr]:
    """What a parameter of positive entries asks of a sum of vectors, such as counts, where its length is known."""
    for name, value in member.parameters.items():
        if member.family.arrays.get(name) == nodes.POSITIVE:
            length = facts.data.put_in(S(value.shape[0]))
            if length.is_Integer:
                yield from (Greater(facts.tidy(entry(value, Integer(k + 1))), S.Zero) for k in range(length))


def tidied(value: Expr, facts: Facts) -> Expr:
    if not value.is_Matrix:
        return facts.tidy(value)
    return added(value * 0, *(times(facts.tidy(c), *chain) for c, chain in map(scaled_chain, terms_of(value))))


def collected(
    factors: Sequence[Factor], x: ArraySymbol, facts: Facts, unknown: Collection[Symbol] = (), mark: str = "n"
) -> Collected:
    """Raises `NotPolynomial` if the factors in `x` are not those of any kernel on its space."""
    powers: list[Factor] = []
    constant, terms = [], []
    for base, exponent in merged(factors):
        if base is S.Exp1:
            terms = [term for term in summands(exponent) if x in symbols_of(term)]
            constant.append((base, Add(*(term for term in summands(exponent) if x not in symbols_of(term)))))
        else:
            (powers if depends((base, exponent), x) else constant).append((base, exponent))
    if x.space == nodes.DEFINITE:
        found = _of_matrix(powers, terms, x, facts, unknown)
    elif x.space in (nodes.SIMPLEX, nodes.COUNTS):
        if terms:
            raise NotPolynomial
        found = _of_probabilities(powers, x) if x.space == nodes.SIMPLEX else _of_counts(powers, x)
    else:
        found = _of_vector(powers, terms, x, facts, unknown, mark)
    return found._replace(constant=merged([*constant, *found.constant]))


def _of_vector(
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
    provided = [*square.provided, *[Greater(floor, S.Zero)] * (facts.sign(floor) != 1)]
    return Collected(kernel, [(1 + square.about(form), exponent)], [*constant, (floor, exponent)], provided, square)


def _by_determinant_lemma(matrix: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """`det(A + c u u')` is `det(A)` times `1 + c u' A^-1 u`."""
    varying = [term for term in terms_of(matrix) if x in symbols_of(term)]
    coefficient, chain = scaled_chain(varying[0])
    if len(varying) != 1 or len(chain) != 2 or chain[0].shape[1] != 1 or len(terms_of(matrix)) < 2:
        raise NotPolynomial
    rest = added(*(term for term in terms_of(matrix) if term not in varying))
    return det(rest), 1 + times(coefficient, chain[1], inverse(rest), chain[0])


def _of_matrix(
    powers: list[Factor], terms: list[Expr], x: ArraySymbol, facts: Facts, unknown: Collection[Symbol]
) -> Collected:
    if any(base != nodes.Det(x) or x in symbols_of(exponent) for base, exponent in powers):
        raise NotPolynomial
    traces: dict[Expr, list[Expr]] = {}
    for term in sorted(terms, key=lambda term: _place_in_scale(term, x, unknown)):
        coefficient, core = split_off(-2 * term, x)
        for letter, partner in _partners(core, x):
            traces.setdefault(letter, []).append(times(coefficient, partner))
    if len(traces) != 1:
        raise NotPolynomial if traces else Singular("nothing bounds {}, so the integral over it is infinite", x)
    ((letter, parts),) = traces.items()
    matrix = _shortened(symmetrised(added(*parts)), letter != x, unknown)
    exponent = facts.tidy(Add(*(exponent for _, exponent in powers)))
    kernel = ArrayKernel(x, {"log_det": exponent, "linear" if letter == x else "inverse": matrix})
    varying = [(nodes.Det(x), exponent), (S.Exp1, -trace(times(matrix, letter)) / 2)]
    return Collected(kernel, varying, [], need_definite(matrix, x, facts))


def _place_in_scale(term: Expr, x: Symbol, unknown: Collection[Symbol]) -> tuple[bool, bool, int]:
    """The prior's scale comes first, then the data's."""
    core = split_off(term, x)[1]
    return (
        bool(symbols_of(core).intersection(unknown) - {x}),
        not isinstance(core, nodes.Trace),
        len(symbols_of(core)) + 9 * core.has(Total),
    )


def _partners(core: Expr, x: Symbol) -> list[tuple[Expr, Expr]]:
    """Each `(x or x^-1, A)` of a number that is a sum of traces of `A` times that."""
    if isinstance(core, Total):
        coefficient, inner = split_off(core.body, x)
        return [(letter, sample_total(times(coefficient, part), core.plate)) for letter, part in _partners(inner, x)]
    if not isinstance(core, nodes.Inner | nodes.Trace):
        raise NotPolynomial
    chain, found = core.args if isinstance(core, nodes.Inner) else scaled_chain(core.args[0])[1], []
    for coefficient, word in expanded_chain(chain, lambda part: x in symbols_of(part)):
        places = [k for k, letter in enumerate(word) if x in symbols_of(letter)]
        if len(places) != 1 or word[places[0]] not in (x, nodes.Inverse(x)) or x in symbols_of(coefficient):
            raise NotPolynomial
        k = places[0]
        found.append((word[k], times(coefficient, Identity(x.shape[0]), *word[k + 1 :], *word[:k])))
    return found


def _shortened(matrix: Expr, is_inverse: bool, unknown: Collection[Symbol]) -> Expr:
    """A name for the part of a long scale matrix that no unknown enters."""
    fixed = [term for term in terms_of(matrix) if not symbols_of(term).intersection(unknown)]
    others = [term for term in terms_of(matrix) if term not in fixed]
    if len(fixed) < 2 or size(matrix) < LONG_MATRIX and not others:
        return matrix
    return added(ShortArray(added(*fixed), "Psi_n" if is_inverse else "T_n").reduced(), *others)


def _of_probabilities(powers: list[Factor], x: ArraySymbol) -> Collected:
    if any(not (isinstance(base, Entry) and base.whole == x) or x in symbols_of(e) for base, e in powers):
        raise NotPolynomial
    exponents = _vector([(base.args[1], exponent) for base, exponent in powers], x)
    if x.shape[0].is_Integer and all(base.args[1] != J for base, _ in powers):
        places = [Integer(k + 1) for k in range(x.shape[0])]
    else:
        places = [J]
    varying = [(entry(x, place), entry(exponents, place)) for place in places]
    return Collected(ArrayKernel(x, {"log": exponents}), varying, [], [])


def _of_counts(powers: list[Factor], x: ArraySymbol) -> Collected:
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
