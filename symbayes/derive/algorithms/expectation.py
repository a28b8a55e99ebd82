"""The mean of a formula in unknowns whose laws are left open: a formula in their moments."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import Any

from sympy import Add, Expr, Mul, S, Symbol, Tuple, log

from symbayes.algebra.conditions import AllOf, Equal, Greater, Indicator, Less
from symbayes.algebra.moments import Meaning, Under, meaning_of, moments_in, place, query_of
from symbayes.algebra.nodes import EACH, At, Element, contains, element, index, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, CovarianceOf, MeanOf, ProbabilityOf, VarianceOf
from symbayes.algebra.samples import Mean, Total, index_of, total
from symbayes.algebra.written import rewritten, substitute
from symbayes.derive.algorithms.assignments import with_named_index
from symbayes.derive.algorithms.log_joint import JointInLogs
from symbayes.derive.algorithms.log_terms import Piece, cases_of, is_binary, is_label
from symbayes.errors import CannotDerive
from symbayes.kernels.products import factors_of
from symbayes.model.relevance import every_node, places_in
from symbayes.model.schemes import Assignment
from symbayes.model.working import Sentence


class Expectation:
    """Different `blocks` are independent, and so are the members of a sample. With no blocks, nothing is."""

    def __init__(
        self, joint: JointInLogs, name: str, blocks: Sequence[Sequence[Symbol]] = (), held: Collection[Symbol] = ()
    ) -> None:
        self.joint, self.name, self.blocks, self.held = joint, name, blocks, held

    def holding(self, held: Collection[Symbol]) -> Expectation:
        return Expectation(self.joint, self.name, self.blocks, held)

    def unknown_in(self, expr: Expr) -> list[Symbol]:
        names = self.joint.model.random_in(expr)
        return [name for name in names if self.joint.is_unknown(name) and name not in self.held]

    def of_piece(self, piece: Piece) -> Piece:
        if self._are_tied(piece.weight, Tuple(*piece.summands)):
            return piece._replace(weight=S.One, summands=tuple(self.of(piece.weight * s) for s in piece.summands))
        return piece._replace(weight=self.of(piece.weight), summands=tuple(map(self.of, piece.summands)))

    def of(self, expr: Expr) -> Expr:
        if not (names := self.unknown_in(expr)):
            return expr
        if expr.is_Add:
            return Add(*map(self.of, expr.args))
        if isinstance(expr, Total | Mean) and not expr.is_Matrix:
            body, plate = with_named_index(expr)
            return total(self.of(body), plate) / (expr.size if isinstance(expr, Mean) else 1)
        if len(groups := self._independent(Mul.make_args(expr))) > 1:
            return Mul(*map(self.of, groups))
        if (by_cases := self._by_cases(expr, names)) is not None:
            return by_cases
        if expr.is_Pow and expr.exp == 2 and (spread := self.covariance(expr.base, expr.base)) is not None:
            return self.of(expr.base) ** 2 + spread
        if expr.is_Mul and len(expr.args) == 2 and (shared := self.covariance(*expr.args)) is not None:
            return Mul(*map(self.of, expr.args)) + shared
        if (opened := self._opened(expr)) != expr:
            return self.of(opened)
        if any(name.is_Matrix and name.space in ("real", "definite") for name in names) and not isinstance(expr, log):
            return self._of_arrays(expr, names)
        return self._moment(expr, names)

    def covariance(self, left: Expr, right: Expr) -> Expr | None:
        """Of two formulas that are linear in the unknowns; else None."""
        sides: list[list[Any]] = [list(self._slopes(side)) for side in (left, right)]
        if any(slope is None for side in sides for slope, *_ in side):
            return None
        terms = []
        for a, x, plate in sides[0]:
            for b, z, other in sides[1]:
                if plate is None and other is None:
                    terms.append(a * b * self._shared(x, z))
                elif (x, plate) == (z, other) and self.blocks:
                    terms.append(total(a * b * self._shared(x, x), plate))
                elif not self.blocks or self.joint.model.owner(x) == self.joint.model.owner(z):
                    return None
        return Add(*terms)

    def symbol_for(self, body: Expr, kind: type = MeanOf) -> Symbol:
        """The same sample of moments, whichever members the body names."""
        general, indices = _generalised(body, self.unknown_in(body))
        conditions, is_share = Conditions(Under(self.name)), kind is MeanOf and self._is_share(body)
        query = kind(general, conditions)
        if kind is MeanOf and all(isinstance(factor, Indicator) for factor in Mul.make_args(general)):
            tests = sorted((factor.args[0] for factor in Mul.make_args(general)), key=_earliest_first)
            data = () if self.name or is_share else self.joint.conditions.observed  # else it would read as a prior one
            seen = (name for name in data if isinstance(name, Element) and self.joint.model.variables[name].parents)
            query = ProbabilityOf(AllOf.of(tests), conditions.also(*seen))
        name = Meaning(query, self._letter(self.unknown_in(body)[0]) if is_share else "")
        if body.is_Matrix:
            from symbayes.algebra.matrices.nodes import DEFINITE, ArrayElement, ArraySymbol

            rows = body.shape[0]
            space = DEFINITE if kind is VarianceOf or self.unknown_in(body)[0].space == DEFINITE else "real"
            array = (ArrayElement if indices else ArraySymbol)(
                name, body.shape if kind is MeanOf else (rows, rows), space
            )
            return array.at(*indices) if indices else array
        return element(name).at(*indices) if indices else symbol(name)

    def ranges_in(self, expr: Expr) -> list[Expr]:
        """What every law makes true of these moments, said of their general members."""
        tests = []
        for moment in (name for name in moments_in(expr) if not name.is_Matrix):
            count = len(getattr(moment, "indices", ()))
            general = moment.sample.at(*([EACH] if count == 1 else map(index, "ikl"[:count]))) if count else moment
            query, facts = query_of(general), self.joint.facts
            if (
                isinstance(query, VarianceOf | ProbabilityOf)
                or isinstance(query, MeanOf)
                and facts.side(query.body) == 1
            ):
                tests.append(Greater(general, S.Zero))
            if isinstance(query, ProbabilityOf) or isinstance(query, MeanOf) and facts.side(1 - query.body) == 1:
                tests.append(Less(general, S.One))
        return list(dict.fromkeys(tests))

    def plugged_in(self, moments: Sequence[Symbol]) -> Iterator[tuple[Sentence, list[Assignment]]]:
        """Two slips: to take the mean of a square, or of any function, for that function of the mean."""
        moments = list({meaning_of(moment): moment for moment in moments}.values())
        spreads = [name for name in moments if isinstance(query_of(name), VarianceOf | CovarianceOf)]
        for some in ([name] for name in spreads if isinstance(query_of(name), VarianceOf) and spreads[1:]):
            yield (
                Sentence("{} is left out; the mean of a square is more than the square of the mean", (some[0],)),
                _zero(some),
            )
        if spreads:
            yield (
                Sentence("the variance is left out; the mean of a square is more than the square of the mean"),
                _zero(spreads),
            )
        curved = []
        for name in (name for name in moments if isinstance(query_of(name), MeanOf)):
            body = query_of(name).body
            parts = [node for node in subexpressions(body) if hasattr(node, "whole")] or self.unknown_in(body)
            if body not in parts:
                curved.append(Assignment(name, substitute(body, {part: self.of(part) for part in parts})))
        for some in [*([each] for each in curved if curved[1:]), curved] if curved else ():
            yield (
                Sentence("a function of the mean for the mean of the function ({} should be {})", some[0][1::-1]),
                some,
            )

    def _is_share(self, body: Expr) -> bool:
        """Whether its mean is the probability of one value of one label."""
        name = body.args[0].left if isinstance(body, Indicator) and isinstance(body.args[0], Equal) else body
        if not (isinstance(name, At | Element) and self.unknown_in(body) == [name]):
            return False
        law = self.joint.model.law_of(name)
        return is_label(law) if name != body else is_binary(law) and not self.name

    def _letter(self, label: Symbol) -> str:
        model = self.joint.model
        taken = {getattr(n, "sample", n).name for v in model.variables.values() for n in (v.symbol, *v.law.symbols)}
        labels = [name for name in self.joint.unknown if isinstance(name, Element) and is_label(model.law_of(name))]
        spare = [letter for letter in ("r", "gamma", "phi", "rho", "kappa") if letter not in {*taken, self.name}]
        return dict(zip(labels, spare, strict=False)).get(label.sample, "")

    def _moment(self, expr: Expr, names: Sequence[Symbol]) -> Expr:
        if len(self._independent(names)) > 1 or contains(expr, Total) and self.blocks:
            raise CannotDerive(
                "the mean of {} does not split into moments of the factors, so there is no closed form", expr
            )
        return self.symbol_for(expr)

    def _are_tied(self, left: Expr, right: Expr) -> bool:
        return any(self._may_depend(x, z) for x in self.unknown_in(left) for z in self.unknown_in(right))

    def _may_depend(self, x: Symbol, z: Symbol) -> bool:
        owners = {self.joint.model.owner(name) for name in (x, z)}
        if x == z or not self.blocks:
            return True
        if len(owners) > 1:
            return any(owners <= set(block) for block in self.blocks)
        gaps = [a - b for a, b in zip(x.indices, z.indices, strict=True)]
        if not any(gap.is_Integer and gap != 0 for gap in gaps):
            raise CannotDerive("{} and {} stand in one product, and may be the same member", x, z)
        return False

    def _independent(self, factors: Sequence[Expr]) -> list[Expr]:
        """The product, cut into independent parts and a constant."""
        groups = [[factor for factor in factors if not self.unknown_in(factor)]]
        for factor in (factor for factor in factors if self.unknown_in(factor)):
            tied = [group for group in groups if self._are_tied(factor, Tuple(*group))]
            groups = [
                *(group for group in groups if group not in tied),
                [factor, *(f for group in tied for f in group)],
            ]
        return [group[0] if len(group) == 1 else Mul(*group) for group in groups if group]

    def _by_cases(self, expr: Expr, names: Sequence[Symbol]) -> Expr | None:
        """Where a label does more than switch the formula on."""
        for label in (name for name in names if is_label(self.joint.model.law_of(name))):
            law, factors = self.joint.model.law_of(label), Mul.make_args(expr)
            own = [factor for factor in factors if label in symbols_of(factor)]
            test = own[0].args[0] if isinstance(own[0], Indicator) else None
            is_picked = isinstance(test, Equal) and test.left == label and not self.unknown_in(test.right)
            if len(own) > 1 or not (own[0] == label if is_binary(law) else is_picked):
                cases = cases_of(label, law, expr, ())
                return Add(*(reduce(total, more, self.of(w * substitute(expr, {label: at}))) for at, w, more in cases))
        return None

    def _opened(self, expr: Expr) -> Expr:
        """With one bracket multiplied out, or a logarithm or an exponential taken apart."""
        factors = list(Mul.make_args(expr))
        for position, factor in enumerate(factors):
            base, times = factor.args if factor.is_Pow else (factor, S.One)
            if (
                times.is_Integer
                and 0 < times <= 4
                and (base.is_Add or isinstance(base, Total) and expr.is_Mul and times == 1)
            ):
                rest = [*factors[:position], base ** (times - 1), *factors[position + 1 :]]
                if base.is_Add:
                    return Add(*(Mul(term, *rest) for term in base.args))
                body, plate = with_named_index(base, Mul(*rest))
                return Total(Mul(body, *rest), plate)
        if isinstance(expr, log) and expr.args[0].is_Mul | expr.args[0].is_Pow:
            return Add(*(power * log(base) for base, power in factors_of(expr.args[0], self.joint.facts)))
        return expr

    def _slopes(self, expr: Expr) -> Iterator[tuple[Expr | None, Symbol, Expr | None]]:
        """For each unknown term: its coefficient, or None if it is not linear; its unknown; and any plate."""
        for term in Add.make_args(expr):
            if not (names := self.unknown_in(term)):
                continue
            (common, own), plate = _split(term, names), None
            if own.is_Add:
                yield from ((None if by is None else common * by, x, over) for by, x, over in self._slopes(own))
                continue
            if isinstance(own, Total) and not own.is_Matrix:
                body, plate = with_named_index(own)
                inner, own = _split(body, self.unknown_in(body))
                common = common * inner if index_of(plate) in getattr(own, "indices", ()) else None
            is_linear = own.is_symbol and len(self.unknown_in(own)) == 1 and not own.is_Matrix
            yield common if is_linear else None, own, plate

    def _shared(self, x: Symbol, z: Symbol) -> Expr:
        if not self._may_depend(x, z):
            return S.Zero
        if x != z:
            return self.symbol_for(Tuple(*self.joint.model.random_in(Tuple(x, z))), CovarianceOf)
        if is_binary(self.joint.model.law_of(x)):
            return self.of(x) * (1 - self.of(x))
        return self.symbol_for(x, VarianceOf)

    def _of_arrays(self, expr: Expr, names: Sequence[Symbol]) -> Expr:
        """At most quadratic in each vector, and linear in each matrix or in its inverse."""
        from symbayes.algebra.matrices.nodes import Det, Inverse
        from symbayes.derive.moments.quadratics import mean_of_quadratic

        if any(self._may_depend(*pair) for pair in combinations(names, 2)) or not all(n.is_Matrix for n in names):
            raise CannotDerive("the mean of {} is not found from the moments of its parts", expr)
        if vector := next((name for name in names if name.space == "real"), None):
            return self.of(mean_of_quadratic(expr, vector, lambda kind: self.symbol_for(vector, kind))[0])
        parts = [
            node
            for node in subexpressions(expr)
            if node in names or isinstance(node, Inverse | Det) and self.unknown_in(node)
        ]
        if len(parts) != 1 and parts != [Inverse(names[0]), names[0]]:
            return self._moment(expr, names)
        return substitute(expr, {parts[0]: self.symbol_for(parts[0])})


def _zero(moments: Sequence[Symbol]) -> list[Assignment]:
    return [Assignment(name, 0 * name) for name in moments]


def _split(term: Expr, names: Sequence[Symbol]) -> tuple[Expr, Expr]:
    own = [factor for factor in Mul.make_args(term) if symbols_of(factor).intersection(names)]
    return Mul(*(factor for factor in Mul.make_args(term) if factor not in own)), Mul(*own)


def _generalised(body: Expr, unknown: Sequence[Symbol]) -> tuple[Expr, list[Expr]]:
    """The body with a `place` for each of its positions and labels' values; and what stands in those places.

    Neighbours in a chain share a place, which is that of the later one.
    """
    indices: list[Expr] = []
    members = sorted((name for name in symbols_of(body) if isinstance(name, At | Element)), key=_latest_first(unknown))
    general: dict[Expr, Expr] = {}

    def placed(at: Expr, shares: bool) -> Expr:
        near = (k for k, other in enumerate(indices) if shares and (at - other).is_Integer)
        if (number := next(near, None)) is None:
            indices.append(at)
            number = len(indices) - 1
        return place(number) + at - indices[number]

    picking = symbols_of(Tuple(*(at for node in every_node(body) for at in places_in(node))))
    for member in members:
        if member not in picking:
            general[member] = member.sample.at(*(placed(at, bool(general)) for at in member.indices))
    for node in sorted(
        {node for node in subexpressions(body) if isinstance(node, Equal) or hasattr(node, "whole")}, key=str
    ):
        is_entry = hasattr(node, "whole") and getattr(node.whole, "space", "") == "simplex" and len(node.args) == 2
        if is_entry or isinstance(node, Equal) and node.left in unknown and isinstance(body, Indicator | Mul):
            general[node] = node.func(rewritten(node.args[0], general), placed(node.args[1], False))
    return rewritten(body, general), indices


def _latest_first(unknown: Sequence[Symbol]) -> Callable[[Symbol], tuple[bool, list[Expr], str]]:
    return lambda name: (name not in unknown, [-at.as_coeff_Add()[0] for at in name.indices], name.name)


def _earliest_first(test: Expr) -> tuple[list[Expr], str]:
    return [at.as_coeff_Add()[0] for at in getattr(test.args[0], "indices", ())], str(test)
