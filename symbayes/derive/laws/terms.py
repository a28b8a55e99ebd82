"""One factor of the joint density, and the parts of it that bear on one member of a sample."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import partial, reduce
from itertools import starmap
from typing import NamedTuple

from sympy import Add, Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import FALSE, TRUE, AllOf, AtLeast, AtMost, Cases, Equal, Greater, Indicator, InRange
from symbayes.algebra.nodes import (
    EACH,
    At,
    Element,
    Index,
    by_name,
    has_arrays,
    index,
    subexpressions,
    symbol,
    symbols_of,
)
from symbayes.algebra.queries import DensityOf, Observed, observed
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import (
    Aggregate,
    Mean,
    Plate,
    ProductOver,
    Total,
    ends_of,
    index_of,
    plate_of,
    reindexed,
    total,
    varies,
)
from symbayes.algebra.written import Raised, plain, rebuilt, rewritten, substitute
from symbayes.errors import CannotDerive
from symbayes.kernels.products import Factor, depends, factors_of, over_sample, raised, substituted
from symbayes.kernels.regions import as_cases
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, Rewrite
from symbayes.model.model import Model, Variable
from symbayes.model.working import Explain


class Term(NamedTuple):
    """For a sample, `written` and `factors` are the general member's, and stand for their product over the plates."""

    variable: Variable | None  # None for an event, or for what an integral has left
    label: Expr  # as in p(y | theta)
    written: Expr
    factors: list[Factor]
    plates: tuple[Expr, ...] = ()
    derivation: Explain | None = None  # of an event's probability
    each: Expr = S.One  # the general member's label, as in p(y[i] | theta[i])
    is_kernel: bool = False  # whether `written` leaves out a constant factor

    @property
    def whole(self) -> list[Factor]:
        return reduce(over_sample, self.plates, self.factors)

    @property
    def whole_written(self) -> Expr:
        return reduce(ProductOver.over, self.plates, self.written)

    @property
    def symbols(self) -> frozenset[Symbol]:
        return symbols_of(Tuple(self.written, self.each, *self.plates))

    def is_of(self, *names: Symbol) -> bool:
        """Whether it is the density of one of these variables."""
        return self.variable is not None and self.variable.symbol in names

    def mentions(self, name: Symbol) -> bool:
        if self.variable and name in (self.variable.symbol, *self.variable.partners):
            return True
        if self.variable and not self.factors:  # a table or a mixture that is summed over by its weights
            return name in self.symbols
        return any(depends(factor, name) for factor in self.factors)

    def vanishes(self, unknown: Collection[Symbol], data: Data) -> bool:
        """Whether given values make a factor zero whatever the unknowns are, as an exposure of 0 does for a count."""
        for base, exponent in self.factors:
            own = self.variable is not None and self.variable.law.variable in symbols_of(base)
            if (
                own
                or exponent.is_Number
                and exponent <= 0
                or not base.is_commutative
                or has_arrays(Tuple(base, exponent))
            ):
                continue
            free = [name for name in symbols_of(base) if getattr(name, "sample", name) in unknown]
            weights = [part.as_independent(*free, as_Add=False)[0] for part in Add.make_args(base)] if free else [base]
            if any(weight.is_number and weight != 0 for weight in weights):
                continue
            event = AllOf(*(Equal(weight, S.Zero) for weight in weights), Greater(exponent, S.Zero))
            count = data.without(unknown).put_in(reduce(total, self.plates, Indicator(event)))
            if Facts((), data.without(unknown)).sign(count) == 1:
                return True
        return False

    def where(self, condition: Expr, facts: Facts) -> Term:
        """With only the positions that meet the condition."""
        if condition == TRUE:
            return self
        weight = Indicator(condition)
        each = Raised(self.each, weight)
        label = reduce(ProductOver, self.plates, each)
        factors = raised(self.factors, weight, facts)
        return self._replace(label=label, written=Raised(self.written, weight), factors=factors, each=each)

    def with_named_index(self, taken: Collection[Symbol] = ()) -> Term:
        """With a letter in the place of `EACH`, and none of these indices."""
        term = self
        for place, plate in enumerate(self.plates):
            if index_of(plate) == EACH or index_of(plate) in taken:
                own = [self.variable.letter] if self.variable else []
                new = unused_index(own, {*taken, *map(index_of, term.plates)}, term.written)
                move = partial(reindexed, places={index_of(plate): new})
                plates = [move(other) if isinstance(other, Plate) else other for other in term.plates]
                plates[place] = plate_of(new, *ends_of(term.plates[place]))
                factors = [(plain(move(base)), plain(move(exponent))) for base, exponent in term.factors]
                each = _relabelled(term.each, move)
                term = term._replace(written=move(term.written), factors=factors, plates=tuple(plates), each=each)
        return term


def unused_index(wanted: Sequence[str], taken: Collection[Symbol], beside: Expr) -> Index:
    inner = (index_of(node) for node in subexpressions(beside) if isinstance(node, Plate))
    used = {*taken, *inner, *symbols_of(beside)}
    spare = "ilrsu" if has_arrays(beside) else "ijlrsu"  # entries run along j
    return next(index(letter) for letter in (*wanted, *spare, "i_prime", "j_prime") if index(letter) not in used)


class Blanket(NamedTuple):
    """A term as the `pieces` that hold one member, and the `remainder`, which does not."""

    pieces: list[Term]
    remainder: list[Term]
    is_shared: bool = False  # whether one factor holds this member and another of its sample


def blanket(term: Term, member: At, facts: Facts, own: bool = True) -> Blanket:
    """A label becomes an exponent: `p(y[i] | mu[g[i]])` holds `mu[k]` as `p(y[i] | mu[k])^I(g[i] = k)`.

    Without `own`, the member's own density is left out of the pieces.
    """
    if not any(getattr(name, "sample", None) == member.sample and name != member for name in term.symbols):
        return Blanket([term], []) if member in term.symbols else Blanket([], [term])
    term = term.with_named_index(symbols_of(member))
    running = set(map(index_of, term.plates))
    others = [name for name in term.symbols if getattr(name, "sample", None) == member.sample and name != member]
    outer = {name for name in others if _indices_in(name) <= running}
    if any(_runs_over(node, member.sample) for node in subexpressions(term.written)):
        if outer & symbols_of(term.written):
            raise CannotDerive("{} stands in one density both alone and in a sum", member.sample)
        written = set_apart(plain(term.written), member, facts)
        return Blanket([term._replace(written=written, factors=factors_of(written, facts))], [], True)
    matches = {name: _match(name, member, term.plates, facts) for name in sorted(outer, key=by_name)}
    matches = {name: match for name, match in matches.items() if match.condition != FALSE}
    if len(matches) > 1 and any(match.labels for match in matches.values()):
        raise CannotDerive("one density has {} at two places that may be the same", member.sample)
    itself = _own_member(term) if not own else None
    pieces = [_piece(term, name, member, match, facts) for name, match in matches.items() if name != itself]
    if member in term.symbols:
        return Blanket([term], [], bool(matches))
    elsewhere = AllOf(*(match.whole.negated() for match in matches.values())).reduced()
    return Blanket(pieces, [] if elsewhere == FALSE else [term.where(elsewhere, facts)], len(outer) > 1)


def picked_member(terms: Sequence[Term], sample: Element) -> tuple[At | None, list[Term]]:
    """The one member that is named outside any plate, as `phi[z[i]]` is once `z[i]` is set apart; and its terms."""
    named = [
        (term, {s for s in term.symbols if getattr(s, "sample", None) == sample}) for term in terms if not term.plates
    ]
    members = {member for _, found in named for member in found}
    if len(members) != 1 or _indices_in(member := members.pop()):
        return None, []
    return member, [term for term, _ in named]


def set_apart(expr: Expr, member: At, facts: Facts) -> Expr:
    """With each sum over the member's sample as that member's terms, plus a sum over the others."""
    if not any(_runs_over(node, member.sample) for node in subexpressions(expr)):
        return expr
    if not _runs_over(expr, member.sample):
        return rebuilt(expr, [set_apart(arg, member, facts) for arg in expr.args])
    if not isinstance(expr, Total | Mean):
        raise CannotDerive("{} cannot be set apart in {}", member, expr)
    plates, body = [expr.plate], expr.body
    while isinstance(body, Total) and isinstance(body.plate, Plate):
        plates, body = [body.plate, *plates], body.body
    found = blanket(Term(None, S.One, body, [], tuple(plates)), member, facts)
    parts = [reduce(total, part.plates, _weighted(part.written)) for part in (*found.pieces, *found.remainder)]
    return Add(*parts) / (expr.size if isinstance(expr, Mean) else 1)


def _weighted(written: Expr) -> Expr:
    """In a sum, a position is left out by a factor, where in a product it is by an exponent."""
    is_weight = isinstance(written, Raised) and isinstance(written.args[1], Indicator)
    return _weighted(written.args[0]) * plain(written.args[1]) if is_weight else plain(written)


def _runs_over(node: Basic, sample: Element) -> bool:
    if not isinstance(node, Aggregate):
        return False
    members = (name for name in symbols_of(node.body) if getattr(name, "sample", None) == sample)
    return any(varies(name, node.plate) for name in members)


def _indices_in(member: Symbol) -> set[Symbol]:
    """An `Element` that is left in a term with a named index is under a sum of its own."""
    return {
        EACH if isinstance(name, Element) else name for name in symbols_of(member) if isinstance(name, Index | Element)
    }


def _own_member(term: Term) -> Symbol | None:
    densities = (node for node in subexpressions(term.each) if isinstance(node, DensityOf))
    return next((node.points[-1].variable for node in densities), None)


class _Match(NamedTuple):
    """Where a member with running indices is one particular member."""

    places: dict[Expr, Expr]  # of the indices that this settles
    labels: dict[Expr, Expr]
    condition: Expr  # on the indices that still run
    whole: Expr  # on all of them


def _match(name: At, member: At, plates: Sequence[Expr], facts: Facts) -> _Match:
    places: dict[Expr, Expr] = {}
    labels: dict[Expr, Expr] = {}
    for at, wanted in zip(name.indices, member.indices, strict=True):
        offset, running = at.as_coeff_Add()
        if running in map(index_of, plates) and running not in places:
            places[running] = wanted - offset
        else:
            labels[at] = wanted
    equations = [Equal(substitute(at, places), wanted).reduced() for at, wanted in labels.items()]
    spans = (
        (places[index_of(plate)], *ends_of(reindexed(plate, places))) for plate in plates if index_of(plate) in places
    )
    bounds = [bound for at, first, last in spans for bound in (AtLeast(at, first), AtMost(at, last))]
    condition = Facts(facts.conditions).decided(plain(AllOf(*equations, *bounds)))
    whole = AllOf(*starmap(Equal, (*places.items(), *labels.items()))).reduced()
    return _Match(places, {at: wanted for at, wanted in labels.items() if not at.is_Number}, condition, whole)


def _piece(term: Term, name: At, member: At, match: _Match, facts: Facts) -> Term:
    def move(expr: Expr) -> Expr:
        return reindexed(rewritten(expr, {name: member, **match.labels}), match.places)

    plates = tuple(reindexed(plate, match.places) for plate in term.plates if index_of(plate) not in match.places)
    each, written = _relabelled(term.each, move, match.places), move(term.written)
    piece = Term(
        term.variable, reduce(ProductOver, plates, each), written, factors_of(written, facts), plates, each=each
    )
    return piece.where(match.condition, facts)


def _relabelled(label: Expr, move: Rewrite, places: Mapping[Expr, Expr] | None = None) -> Expr:
    """The names in a density are quoted, so a move has to be made inside them. A label that it sets keeps its name."""

    def moved(node: Observed) -> Expr:
        value = move(node.value)
        is_member = getattr(value, "sample", None) == getattr(node.variable, "sample", node.variable)
        return observed(value if is_member else reindexed(node.variable, places or {}), value)

    names = (node for node in subexpressions(label) if isinstance(node, Observed))
    indicators = (node for node in subexpressions(label) if isinstance(node, Indicator))
    return rewritten(label, {node: moved(node) for node in names} | {node: move(node) for node in indicators})


def by_cases(
    factors: list[Factor], variable: Variable, model: Model, unknown: Collection[Symbol], facts: Facts
) -> list[Factor]:
    """Where the members fall into two kinds, the factors of each kind, to the power of its indicator."""
    own = variable.law.variable
    arguments = Tuple(*variable.law.member.parameters.values()) if variable.law.member and variable.plates else ()
    switches = [node for top in arguments for node in subexpressions(top) if isinstance(node, Cases | Indicator)]
    factors = [part for factor in factors for part in _switched_on(factor, variable, facts)] if arguments else factors
    if len(switches) == 1 and _only_shifts(switches[0], variable.law):
        return factors
    for switch in switches:
        then, condition, otherwise = as_cases(switch)
        labels = (name for name in model.random_in(condition) if model.owner(name) in unknown)
        is_settled = all(model.law_of(name).is_discrete for name in labels) and own not in symbols_of(condition)
        if is_settled and any(varies(condition, plate) for plate in variable.plates):
            inside = [factor for factor in factors if Tuple(*factor).has(switch)]
            factors = [factor for factor in factors if factor not in inside]
            for value, weight in zip((then, otherwise), _weights(condition, facts), strict=True):
                factors += raised(substituted(inside, {switch: value}, facts), weight, facts)
    return factors


def _switched_on(factor: Factor, variable: Variable, facts: Facts) -> list[Factor]:
    """`1 - z p` is `(1 - p)^z`, where `z` is 0 or 1."""
    base = factor[0]
    labels = [z for z in symbols_of(base) if getattr(z, "sample", None) in variable.parents] if base.is_Add else []
    for z in sorted(labels, key=by_name):
        if symbols_of(base) != {z} and substitute(base, {z: S.Zero}) == 1 and facts.holds(InRange(z, S.Zero, S.One)):
            return raised(substituted([factor], {z: S.One}, facts), z, facts)
    return [factor]


def _only_shifts(switch: Expr, law: Law) -> bool:
    """In a normal mean like `mu + d I(i > k)`, the indicator is a regressor like any other."""
    if not (isinstance(switch, Indicator) and law.traits.is_gaussian and law.member and not law.shape):
        return False
    stand_in = symbol("the switch")
    centre = substitute(plain(law.member.arguments[0]), {switch: stand_in})
    return stand_in in symbols_of(centre) and linear_in(centre, stand_in) is not None


def _weights(condition: Expr, facts: Facts) -> tuple[Expr, Expr]:
    """The indicators of a condition and of its opposite. A variable that is 0 or 1 is its own."""
    if (
        isinstance(condition, Equal)
        and condition.right in (0, 1)
        and facts.holds(InRange(condition.left, S.Zero, S.One))
    ):
        z = condition.left
        return (z, 1 - z) if condition.right == 1 else (1 - z, z)
    return Indicator(condition), Indicator(condition.negated())
