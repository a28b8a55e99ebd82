"""Statistics of a sample of vectors, and their values from the members or from summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from sympy import Basic, Expr, Mul, Rational, S

from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import added, scaled_chain, terms_of, times, transposed
from symbayes.algebra.matrices.entries import explicit
from symbayes.algebra.matrices.nodes import ArrayMean, ArrayTotal, Zero, shape_of
from symbayes.algebra.nodes import Element, by_name, subexpressions, symbols_of
from symbayes.algebra.samples import Aggregate, Mean, ProductOver, Total, loose_elements, split_common, total, varies
from symbayes.algebra.written import plain, power, rebuilt, substitute
from symbayes.errors import CannotDerive

Samples = Mapping[Element, Sequence[Any]]


def sample_total(body: Expr, plate: Expr) -> Expr:
    """Sums are split, and the factors at either end that are the same for every member come out."""
    if not body.is_Matrix:
        return total(body, plate)
    parts = [Zero(*shape_of(body))]
    for term in terms_of(body):
        coefficient, chain = scaled_chain(term)
        common, varying = split_common(coefficient, plate)
        inside = [k for k, factor in enumerate(chain) if varies(factor, plate)]
        if not inside:
            parts.append(times(total(coefficient, plate), *chain))
            continue
        summand = times(varying, *chain[inside[0] : inside[-1] + 1])
        summed = ArrayTotal.over(summand, plate) if summand.shape[0] != 1 else ArrayTotal.over(summand.T, plate).T
        parts.append(times(common, *chain[: inside[0]], summed, *chain[inside[-1] + 1 :]))
    return added(*parts)


def scatter(member: Expr, size: Expr) -> Expr:
    """The sum of the outer products of the deviations from the sample mean."""
    deviation = added(member, -ArrayMean(member, size))
    return ArrayTotal(times(deviation, transposed(deviation)), size)


def over_members(node: Aggregate, body: Expr, samples: Samples) -> Expr:
    """The statistic of samples that are listed. `body` is the node's, with all other values put in."""
    members = sorted(loose_elements(body), key=by_name)
    if (found := _of_outer_products(body, samples) if isinstance(node, ArrayTotal) else None) is not None:
        return found
    rows = Counter(zip(*(samples[member] for member in members), strict=True))
    values = ({member: _exactly(cell) for member, cell in zip(members, row, strict=True)} for row in rows)
    terms = [(substitute(body, row), S(count)) for row, count in zip(values, rows.values(), strict=True)]
    if isinstance(node, ProductOver):
        return Mul(*(power(term, count) for term, count in terms))
    if not isinstance(node, Total | Mean):
        return node
    whole = added(*(times(count, term) for term, count in terms))
    return whole if isinstance(node, Total) else times(Rational(1, rows.total()), whole)


def at_values(expr: Expr, values: Mapping[Basic, Any]) -> Expr:
    """A number that is made from arrays, as an ordinary expression."""
    expr = plain(expr)
    numbers = {name: _exactly(values[name]) for name in symbols_of(expr) - _samples_in(expr) if name in values}

    def put_in(part: Expr) -> Expr:
        if part in values and not isinstance(part, Element):
            return _exactly(values[part])
        if not part.args:
            return part
        if isinstance(part, Aggregate) and loose_elements(part.body) <= values.keys():
            return over_members(part, put_in(part.body), values)
        return (
            part if concrete.is_concrete(part) and not symbols_of(part) else rebuilt(part, list(map(put_in, part.args)))
        )

    found = put_in(substitute(expr, numbers) if not _samples_in(expr) else expr)
    if found == expr or any(node.is_Matrix for node in subexpressions(found)):
        raise CannotDerive("{} has no value", expr)
    return found


def _samples_in(expr: Expr) -> set[Element]:
    return {name for name in symbols_of(expr) if isinstance(name, Element)}


def _exactly(value: Any) -> Expr:
    return value if isinstance(value, Basic) else Rational(str(value))


def _of_outer_products(body: Expr, samples: Samples) -> Expr | None:
    """`Σ (x - a)(y - b)'` or `Σ x`, as one product of the matrices that have the members as their rows."""
    coefficient, chain = scaled_chain(body)
    if loose_elements(coefficient) or len(chain) > 2 or chain[0].shape[1] != 1:
        return None
    sides = [_as_rows(side, samples) for side in (chain[0], *map(transposed, chain[1:]))]
    if None in sides:
        return None
    count = sides[0].shape[0]  # type: ignore[union-attr]
    right = sides[1] if len(sides) == 2 else concrete.matrix(count, 1, [S.One] * count)
    return times(coefficient, concrete.product(concrete.transposed(sides[0]), right))


def _as_rows(vector: Expr, samples: Samples) -> Expr | None:
    terms = terms_of(vector)
    fixed = [term for term in terms if not loose_elements(term)]
    member = next(term for term in terms if term not in fixed) if len(terms) - len(fixed) == 1 else None
    if member is None or member not in samples or any(map(symbols_of, fixed)):
        return None
    rows = samples[member]
    width = rows[0].shape[0]
    shift = concrete.entries_of(explicit(added(Zero(S(width), S.One), *fixed)))
    cells = [cell + offset for row in rows for cell, offset in zip(concrete.entries_of(row), shift, strict=True)]
    return concrete.matrix(len(rows), width, cells)
