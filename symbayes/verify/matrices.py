"""Verdicts on claims with vectors and matrices: proofs by their normal form, and trials at small sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice, product
from typing import Any

from sympy import Expr, Integer, Rational, Symbol, Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import described, fits, inverse, is_listable
from symbayes.algebra.matrices.entries import explicit, finished, stacked
from symbayes.algebra.matrices.nodes import COUNTS, DEFINITE, REAL, SIMPLEX, Entry, shape_of
from symbayes.algebra.matrices.words import is_equal, normal_number
from symbayes.algebra.nodes import Element, by_name, has_arrays, subexpressions, symbols_of
from symbayes.algebra.written import Approximate, plain
from symbayes.derive.context import Context
from symbayes.derive.laws.several import member_as
from symbayes.derive.working.wording import article, listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.spaces.powers import closed, opened, varying_in
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.working import Sentence
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.points import sample_points
from symbayes.verify import formulas, laws
from symbayes.verify.claims import CONFIRMED, PROVED, REFUTED, UNDECIDED, Finding, LawClaim, Link, weakest

DIGITS = 30
POINTS = 8
_SIZES = ((2,), (3,), (1,), (2, 3), (3, 2), (4, 2, 3), (1, 3, 2), (3, 1, 4), (2, 2, 3), (4,), (5,))
_SCALES = (Integer(-1), Integer(40), Rational(1, 40), Integer(-40), Integer(0))
_SPOKEN = {"cov": "covariance", "var": "variance", "df": "number of degrees of freedom", "alpha": "parameter"}
_HOLDS = {"=": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


def judge_link(link: Link, context: Context) -> Finding:
    sides = [plain(link.left), plain(link.right)]
    if link.relation == "=" and not isinstance(sides[0], Tuple) and sides[0].is_Matrix and sides[1] == 0:
        sides[1] = sides[0] * 0
    if link.relation == "=" and (clash := _clash(*sides)):
        return Finding(REFUTED, evidence=clash)
    if link.relation != "=" and any(side.is_Matrix for side in sides):
        raise InputError("vectors and matrices can be compared only with =")
    data = context.data.without(link.varying)
    left, right = (finished(data.put_in(side)) for side in sides)
    if link.relation == "=" and any(
        is_equal(*pair) for pair in (sides, (left, right)) if not isinstance(pair[0], Tuple)
    ):
        return Finding(PROVED)
    pairs = list(zip(_cells(left), _cells(right), strict=False))
    if len(_cells(left)) == len(_cells(right)) and not any(has_arrays(cell) for pair in pairs for cell in pair):
        return weakest(formulas.judge_link(link._replace(left=a, right=b), context, False) for a, b in pairs)
    if link.relation == "∝" and _is_proportional(left, right, link.varying, context):
        return Finding(PROVED)
    return _tried(left, link.relation, right, link.varying, link.where, context)


def judge_law(claim: LawClaim, context: Context) -> Finding:
    law, claimed = claim.law, claim.claimed
    if claimed is law:
        return Finding(PROVED)
    if claimed is None:
        return _judge_family(claim)
    names = list(law.variable) if isinstance(law.variable, Tuple) else [law.variable]
    data = context.data.without(names)
    if (
        law.member
        and claimed.member
        and law.family != claimed.family
        and law.support == claimed.support
        and (member := member_as(claimed, str(law.family), context.all_facts().also(*claim.needs)))
    ):
        claimed = MemberLaw(claimed.variable, member)
    if law.family == claimed.family and law.member and claimed.member and _same_parameters(law, claimed, data):
        return Finding(PROVED)
    known = [part.mapped(lambda expr: finished(data.put_in(plain(expr)))) for part in (law, claimed)]
    if not any(part.shape or has_arrays(plain(part.density_everywhere())) for part in known) and len(names) == 1:
        return laws.judge_law(claim._replace(law=known[0], claimed=known[1]), context, False)
    if isinstance(law.variable, Tuple) and claimed.family != "MVNormal" and claimed.shape:
        return Finding(UNDECIDED, evidence=Sentence("A joint distribution can be compared only with a normal one."))
    if isinstance(law.variable, Tuple) and not claimed.shape or law.is_discrete != claimed.is_discrete:
        return Finding(REFUTED, evidence=Sentence("The two are not distributions of the same kind of quantity."))
    inside = [] if law.shape or len(names) > 1 else [plain(law.support.condition(law.variable))]
    densities = [plain(part.density_everywhere()) for part in known]
    finding = _tried(densities[0], "=" if law.normalised else "∝", densities[1], names, inside, context, "density")
    return finding._replace(slip=_slip(law, claimed, context)) if finding.verdict == REFUTED else finding


def _judge_family(claim: LawClaim) -> Finding:
    law = claim.law
    if any(law.family == family.name for family in claim.families):
        return Finding(PROVED)
    if law.member and law.shape or law.family and isinstance(law.variable, Tuple):
        title = law.member.family.title if law.member else law.family
        return Finding(REFUTED, evidence=Sentence(f"It is {article(str(title))} distribution."))
    if law.member and law.family != "Categorical":
        return Finding(
            UNDECIDED,
            evidence=Sentence(
                f"It is {article(law.member.family.title)} distribution, which may be a special case of that."
            ),
        )
    return Finding(UNDECIDED, evidence=Sentence("Its density is in no family that is recognised."))


def _clash(left: Expr, right: Expr) -> Sentence | None:
    if isinstance(left, Tuple) or isinstance(right, Tuple):
        return None
    if left.is_Matrix == right.is_Matrix and all(map(fits, shape_of(left), shape_of(right))):
        return None
    return Sentence(f"The left is {described(left)}, and the right is {described(right)}.")


def _cells(side: Expr) -> list[Expr]:
    if isinstance(side, Tuple):
        return [cell for part in side for cell in _cells(part)]
    return list(concrete.entries_of(side)) if concrete.is_concrete(side) else [side]


def _same_parameters(law: Law, claimed: Law, data: Data) -> bool:
    assert law.member and claimed.member

    def same(left: Expr, right: Expr) -> bool:
        return are_the_same(left, right) or law.family == "StudentT" and _same_roots(left, right)

    pairs = zip(law.member.standard.values(), claimed.member.standard.values(), strict=True)
    return all(same(a, b) or same(*(finished(data.put_in(part)) for part in (a, b))) for a, b in pairs)


def are_the_same(left: Expr, right: Expr) -> bool:
    is_square = left.is_Matrix and right.is_Matrix and left.shape[1] != 1 and left.shape[0] == left.shape[1]
    return is_equal(left, right) or is_square and is_equal(inverse(left), inverse(right))


def _same_roots(left: Expr, right: Expr) -> bool:
    """Of two square roots, each of which is positive as it is written."""
    return all(side.is_Pow and side.exp * 2 == 1 for side in (left, right)) and is_equal(left.base, right.base)


def _is_proportional(left: Expr, right: Expr, varying: Sequence[Symbol], context: Context) -> bool:
    facts = context.all_facts()
    factors = [(normal_number(base), normal_number(e).expand(deep=False)) for base, e in opened(left / right, facts)]
    rest = [(base, facts.tidy(exponent)) for base, exponent in varying_in(factors, varying)]
    return not symbols_of(closed(rest)).intersection(varying)


def _points(
    exprs: Sequence[Expr], conditions: Sequence[Expr], data: Data, context: Context, seed: int = 0
) -> Iterator[Data]:
    for values in islice(sample_points(exprs, context.model, data, [*context.provided, *conditions], seed), POINTS * 2):
        own = {name: x for name, x in values.items() if name.is_symbol and name not in data.summarised}
        samples = {name: x for name, x in own.items() if isinstance(name, Element)}
        yield Data({name: x for name, x in own.items() if name not in samples}, samples, data.summaries)


def _points_of_each_size(exprs: Sequence[Expr], where: Sequence[Expr], data: Data, context: Context) -> Iterator[Data]:
    """One point for each way to size the arrays: small and larger, equal and unequal, wide and tall."""
    model, names = context.model, symbols_of(Tuple(*exprs))
    identities = (node for expr in exprs for node in subexpressions(expr) if node.is_Matrix)
    lengths = sorted(symbols_of(Tuple(*(n for a in identities for n in shape_of(a)))) - data.symbols, key=by_name)
    least = 2 if any(name.is_Matrix and name.space in (SIMPLEX, COUNTS) for name in (*names, *model.variables)) else 1
    tests = [*model.assumptions, *context.provided, *where]
    entries = (node for expr in (*exprs, *tests) for node in subexpressions(expr) if isinstance(node, Entry))
    places = (place for node in entries if symbols_of(Tuple(*shape_of(node.whole))) for place in node.args[1:])
    least = max([least, *(int(place) for place in places if place.is_Integer)])
    patterns = dict.fromkeys(tuple(max(k, least) for k in islice(cycle(row), len(lengths))) for row in _SIZES)
    for seed, pattern in enumerate(patterns if lengths else (), 1):
        sized = data.with_numbers(dict(zip(lengths, map(Integer, pattern), strict=True)))
        if all(Facts((), sized).holds(test) is not False for test in tests if symbols_of(test) <= sized.symbols):
            yield from islice(_points(exprs, where, sized, context, seed), 1)


def _rescaled(
    point: Data, exprs: Sequence[Expr], where: Sequence[Expr], data: Data, context: Context
) -> Iterator[Data]:
    """With one array, or all, made large, small, opposite or zero, as far as the model allows: for an inequality."""
    arrays = sorted((name for name in symbols_of(Tuple(*exprs)) - data.symbols if name.is_Matrix), key=by_name)
    arrays = [name for name in arrays if name in point.numbers and name.space in (REAL, DEFINITE)]
    tests = [*context.model.assumptions, *context.provided, *where]
    for factor, names in product(_SCALES, [*([name] for name in arrays), arrays][: len(arrays) + (len(arrays) > 1)]):
        if factor > 0 or all(name.space == REAL for name in names):
            other = point.with_numbers({name: point.numbers[name] * factor for name in names})
            if all(Facts((), other).holds(test) for test in tests if symbols_of(test).intersection(names)):
                yield other


def _values(side: Expr, point: Data) -> list[Any]:
    value = finished(point.put_in(side))
    value = explicit(value) if value.is_Matrix and is_listable(value) else value
    return [evaluate(cell, point.values, DIGITS + 5) for cell in _cells(value)]


def _tried(
    left: Expr,
    relation: str,
    right: Expr,
    varying: Sequence[Symbol],
    where: Sequence[Expr],
    context: Context,
    what: str = "",
) -> Finding:
    data, passed, exprs = context.data.without(varying), 0, [left, right, *varying]
    points = chain(
        islice(_points(exprs, where, data, context), POINTS // 2),
        _points_of_each_size(exprs, where, data, context),
        islice(_points(exprs, where, data, context, seed=len(_SIZES) + 1), POINTS // 2),
    )
    if relation not in "=∝":
        points = chain.from_iterable((point, *_rescaled(point, exprs, where, data, context)) for point in points)
    try:
        for point in points:
            try:
                sides = [_values(side, point) for side in (left, right)]
                if relation == "∝":
                    other = next(
                        _points([left, right, *varying], where, point.without(varying), context, seed=passed + 1)
                    )
                    sides = [[a[0] / _values(side, other)[0]] for side, a in zip((left, right), sides, strict=True)]
            except (DoesNotExist, ZeroDivisionError):
                continue
            signs = (_sign(a, b) for a, b in zip(*sides, strict=True))
            if not all(sign in _HOLDS.get(relation, (0,)) for sign in signs):
                return Finding(REFUTED, evidence=_counterexample(left, relation, right, point, data, what))
            passed += 1
    except (CannotDerive, StopIteration):
        passed = 0
    if passed >= POINTS and relation != "!=":  # sides that differ at every point tried may well meet between them
        how = f"There is no proof, but it holds to {DIGITS} digits at {passed} points, in small dimensions."
        return Finding(CONFIRMED, evidence=Sentence(how))
    return Finding(UNDECIDED, evidence=Sentence("There is no proof, and it could not be worked out at enough points."))


def _sign(left: Any, right: Any) -> int:
    return 0 if abs(left - right) <= max(abs(left), abs(right)) / 10**DIGITS else 1 if left > right else -1


def _counterexample(left: Expr, relation: str, right: Expr, point: Data, given: Data, what: str) -> Sentence:
    names = sorted(
        symbols_of(Tuple(left, right)) & point.symbols - given.symbols, key=lambda n: (n.is_Matrix, by_name(n))
    )
    shown = [
        Equal(name, point.numbers[name])
        if name in point.numbers
        else Equal(Symbol(name.name), stacked(point.samples[name]))
        for name in names
    ]
    place = f"At {listed(len(shown))}, " if shown else "At the given values, "
    if relation == "∝":
        return Sentence(place + "the ratio of the two sides changes when only the variable does.", tuple(shown))
    values = [Approximate(finished(point.put_in(side))) for side in (left, right)]
    ending = f"the {what} is {{}} and the claimed one is {{}}." if what else "the left is {} and the right is {}."
    return Sentence(place + ending, (*shown, *values))


def _slip(law: Law, claimed: Law, context: Context) -> Sentence | None:
    """Which parameters are wrong, where the family is right."""
    if law.family != claimed.family or not law.member or not claimed.member:
        return None
    wrong = []
    for name, right in law.member.in_form(claimed.member.form).parameters.items():
        stated = claimed.member.parameters[name]
        if not is_equal(right, stated) and not _tried(right, "=", stated, (), (), context).holds:
            if stated.is_Matrix and stated.shape[1] != 1 and _tried(inverse(right), "=", stated, (), (), context).holds:
                return Sentence(f"the claim gives the inverse of the {_SPOKEN.get(name, name)}")
            wrong.append(_SPOKEN.get(name, name))
    return Sentence(f"the family is right, but not its {' or its '.join(wrong)}") if wrong else None
