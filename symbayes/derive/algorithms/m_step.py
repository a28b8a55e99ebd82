"""EM's M step: the maximum of Q, the expected log joint, over all the parameters together."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property

from sympy import Add, Expr, Mul, S, Symbol, Tuple, log

from symbayes.algebra.conditions import Equal, Greater, Indicator, InRange
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import EACH, Index, contains, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Quoted
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import Aggregate, Total, ends_of, in_totals, index_of, loose_elements, reindexed, varies
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Fraction, Log, plain, rebuilt, substitute
from symbayes.derive.algorithms.assignments import samples_in
from symbayes.derive.algorithms.expectation import Expectation
from symbayes.derive.algorithms.log_joint import free_letter
from symbayes.derive.algorithms.log_terms import Piece, as_factors, weight_of_entry, without_short_names, written_sum
from symbayes.derive.context import Context
from symbayes.derive.points.modes import peak
from symbayes.errors import CannotDerive, InputError
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import regions
from symbayes.kernels.split import split
from symbayes.kernels.tails import positive
from symbayes.model.facts import Facts


class Maximum:
    """Of Q over one parameter, or over its general member, with the others held. `ranges` are those of its letters."""

    def __init__(
        self, whole: Symbol, member: Symbol, ranges: tuple[Expr, ...], expectation: Expectation, context: Context
    ) -> None:
        self.whole, self.name, self.ranges, self._context = whole, member, ranges, context
        joint = expectation.joint
        pieces = [
            p.holding(lambda e: member in symbols_of(e)) for p in joint.pieces(joint.terms_with([member], ranges))
        ]
        self.pieces = [piece for piece in map(expectation.of_piece, pieces) if piece.summands]
        self.part = Add(*(piece.value for piece in self.pieces))
        if any(piece.gates for piece in pieces):
            cause = "the support of the complete data depends on {}, so Q is not smooth in it and EM does not apply"
            raise CannotDerive(cause, member)
        if member not in symbols_of(self.part):
            raise InputError("the likelihood does not depend on {}", Quoted(whole))
        self.facts = joint.facts.also(*ranges, *expectation.ranges_in(self.part))
        self.log_weight: Expr = S.Zero  # the coefficient of its logarithm
        self.entry: Expr | None = None
        self.multiplier: Expr | None = None
        if not member.is_Matrix:
            self.formula = self._of_number()
        elif member.space == "simplex":
            self.formula = self._of_probabilities(pieces, expectation)
        else:
            self.formula = self._of_array()

    def _of_number(self) -> Expr:
        """Each coefficient is called by a letter, so that sums come through whole."""
        x = self.name
        logs = (node.args[0] for node in subexpressions(self.part) if isinstance(node, log) and x in symbols_of(node))
        tests = [Greater(base, S.Zero) for base in logs if not loose_elements(base) and not contains(base, Index)]
        tests += [test for test in self.facts.conditions if symbols_of(test) == {x} and not isinstance(test, InRange)]
        spans = regions(indicator(*tests), x, Support(), self.facts.within(x, Support()))
        support = spans[0].support if len(spans) == 1 else Support()
        facts = self.facts.within(x, support)
        kernel = split(as_factors(self.pieces, [x], facts), x, support, facts).kernel
        self.log_weight = kernel.statistics.get(Log(x), S.Zero)
        statistics: dict[Expr, Expr] = {}
        meanings: dict[Expr, Expr] = {}
        signs: list[Expr] = []
        is_assumed = False
        for statistic, coefficient in kernel.statistics.items():
            side, letter = facts.side(coefficient), symbol(f"coefficient {len(meanings)}")
            if side is None and isinstance(statistic, Log):
                # Between two ends, a negative weight would make Q unbounded.
                side = -1 if not support.is_bounded and facts.tidy(coefficient).could_extract_minus_sign() else 1
                is_assumed = True
                self._context.provide([positive(facts.tidy(side * coefficient))])
            signs += [Greater(letter, S.Zero)] if side else []
            statistics[statistic], meanings[letter] = (side or 1) * letter, (side or 1) * coefficient
        top = (
            None
            if contains(Tuple(*statistics), Aggregate)
            else peak(kernel._replace(statistics=statistics), facts.also(*signs))
        )
        if top is None or top.slope is S.NaN or is_assumed and top.value in support[:2]:
            cause = "no closed form is found for the M step of {}, which has to solve {}"
            raise CannotDerive(cause, x, Equal(self.slope, S.Zero))
        self._context.provide(substitute(need, meanings) for need in top.provided)
        return shortest(substitute(top.value, meanings), facts)

    @property
    def target(self) -> Expr:
        """What the formula gives: of probabilities, the general entry."""
        return self.name if self.entry is None else self.entry

    @cached_property
    def slope(self) -> Expr:
        if self.entry is not None:
            return Fraction(self.count, self.entry)
        slopes = (p._replace(summands=tuple(s.diff(self.name) for s in p.summands)) for p in self.pieces)
        return written_sum([p._replace(summands=tuple(map(self.facts.tidy, p.summands))) for p in slopes])

    def _of_probabilities(self, pieces: Sequence[Piece], expectation: Expectation) -> Expr:
        from symbayes.algebra.matrices.entries import entry

        x = self.name
        trial = weight_of_entry(self.pieces, x, symbol("#"))  # for the indices of its sums
        k = free_letter(self._context, *getattr(x, "indices", ()), trial)
        self.entry, self.ranges = entry(x, k), (InRange(k, S.One, x.shape[0]), *self.ranges)
        self.count = weight_of_entry(self.pieces, x, k)
        if self.facts.also(*self.ranges).side(self.count) != 1:
            self._context.provide([Greater(self.count, S.Zero)])
        self.multiplier = Add(*(expectation.of_piece(_over_classes(piece, x)).value for piece in pieces))
        return self.count / self.multiplier

    def _of_array(self) -> Expr:
        from symbayes.kernels.spaces.collect import recognised, tidied

        x = self.name
        found = recognised(as_factors(self.pieces, [x], self.facts), x, self.facts, (), mark="hat", is_density=False)
        if found is None or not found.member.family.mode:
            raise CannotDerive("no closed form is found for the M step of {}", x)
        self.log_weight = S.NegativeOne if x.space == "definite" else S.Zero
        best = tidied(without_short_names(plain(found.member.moment("mode")[0])), self.facts)
        sums = {node: _with_plain_weights(node, self.facts) for node in subexpressions(best) if isinstance(node, Total)}
        return best if all(old == new for old, new in sums.items()) else tidied(substitute(best, sums), self.facts)


def _with_plain_weights(node: Total, facts: Facts) -> Expr:
    """`Σ (2 r - 2) y` as `-2 Σ (1 - r) y`."""
    from symbayes.algebra.matrices.arithmetic import times
    from symbayes.algebra.matrices.nodes import ArrayProduct

    if not node.is_Matrix or not isinstance(node.body, ArrayProduct) or not node.body.args[0].is_Add:
        return node
    content, weight = node.body.args[0].primitive()
    sign = facts.side(weight) or 1
    return times(sign * content, Total(times(sign * weight, *node.body.args[1:]), node.plate))


def _over_classes(piece: Piece, x: Symbol) -> Piece:
    """With 1 for each `log x[k]`. The indicators of a label's values then add up to 1."""
    logs = {
        node for s in piece.summands for node in subexpressions(s) if isinstance(node, log) and x in symbols_of(node)
    }
    piece = piece._replace(summands=_with_trials(tuple(_without(logs, s) for s in piece.summands)))
    for test in (factor for factor in Mul.make_args(piece.weight) if isinstance(factor, Indicator)):
        rest = Tuple(piece.weight / test, *piece.summands)
        own = [plate for plate in piece.plates if index_of(plate) == test.args[0].args[1] and not varies(rest, plate)]
        if own:
            piece = piece._replace(plates=tuple(p for p in piece.plates if p not in own), weight=rest[0])
    return piece


def _with_trials(summands: tuple[Expr, ...]) -> tuple[Expr, ...]:
    """The entries of a vector of counts add up to its number of trials."""
    from symbayes.algebra.matrices.entries import entry

    whole = Add(*summands)
    for counts in (name for name in symbols_of(whole) if getattr(name, "space", "") == "counts"):
        length, places = counts.shape[0], getattr(counts, "indices", ())
        if isinstance(whole, Total):
            is_all = whole.body == entry(counts, index_of(whole.plate)) and ends_of(whole.plate) == (1, length)
        else:
            is_all = length.is_Integer and whole == Add(*(entry(counts, S(k + 1)) for k in range(length)))
        if is_all and counts.total is not None and len(places) < 2:
            return (reindexed(counts.total, dict(zip([EACH], places, strict=False))),)
    return summands


def _without(logs: Collection[Expr], expr: Expr) -> Expr:
    if expr in logs:
        return S.One
    return rebuilt(expr, [_without(logs, arg) for arg in expr.args]) if contains(expr, log) else expr


def shortest(formula: Expr, facts: Facts) -> Expr:
    top, bottom = facts.tidy(formula).as_numer_denom()
    forms = (facts.tidy(a / b) for a in (top, in_totals(top)) for b in (bottom, in_totals(bottom)))
    return min(forms, key=size)


def in_order(maxima: Sequence[Maximum]) -> list[tuple[Maximum, Expr]]:
    """Each with a formula that holds only parameters before it. Those that depend on each other are solved together."""
    waiting, solved = {each: each.formula for each in maxima}, []

    def needs(each: Maximum) -> list[Maximum]:
        names = samples_in(waiting[each])
        return [other for other in waiting if other.whole in names]

    while waiting:
        if free := [each for each in waiting if not needs(each)]:
            solved.append((free[0], waiting.pop(free[0])))
            continue
        mutual = [(a, b) for a in waiting for b in needs(a) if a in needs(b)]
        first = mutual[0][0] if mutual else next(iter(waiting))
        partners = [b for a, b in mutual if a is first]
        formula = waiting[first]
        for other in partners or [first]:
            equation = in_totals(substitute(in_totals(waiting[other]), {first.name: formula}))
            line = (
                None
                if other is first or other.name.is_Matrix or first.name.is_Matrix
                else linear_in(equation, other.name)
            )
            names = samples_in(Tuple(*line or ()))
            if line is None or names & {first.whole, other.whole}:
                cause = "no closed form is found for {} and {} together; list one, and give the other a value"
                raise CannotDerive(cause, first.name, (needs(first) if other is first else [other])[0].name)
            waiting[other] = other.facts.tidy(line[1] / (1 - line[0]))
    return _uncoupled(solved, maxima)


def _uncoupled(solved: list[tuple[Maximum, Expr]], listed: Sequence[Maximum]) -> list[tuple[Maximum, Expr]]:
    """A number with those before it put in, where that is shorter. If none then needs another, they come as listed."""
    formulas: dict[Maximum, Expr] = {}
    for each, formula in solved:
        earlier = {other.name: f for other, f in formulas.items() if other.name in symbols_of(formula)}
        if earlier and not has_arrays(formula) and not contains(formula, Aggregate):
            formula = min(formula, each.facts.tidy(substitute(formula, earlier)), key=size)
        formulas[each] = formula
    names = samples_in(Tuple(*formulas.values()))
    return [(each, formulas[each]) for each in (listed if names.isdisjoint(m.whole for m in listed) else formulas)]
